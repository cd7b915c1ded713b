//! The [`Backend`] calls, each handed to the module of its kind of resource.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use reeve_backend::{
    Address, Backend, Change, Command, Connection, Error, Hints, Holding, Intent, Json, LogStream, Observed, Prepared,
    Presence, Process, Proposal, Realized, ResourceType, Scope, Target, Window, async_trait,
};
use reeve_blueprint::Design;
use tokio_util::task::TaskTracker;

use crate::{
    Result,
    cluster::{Clusters, Locator},
    design::{self, Node, Shared},
    enforcement,
    lab::{Common, Lab},
    look, networks, node,
    objects::{Kind, Object},
    settings::{self, Enforcement, Settings},
    target, volumes, watch,
};

/// How many pods one call works on together.
pub(crate) const AT_ONCE: usize = 16;

/// Builds scenarios from pods, on the cluster of the usual kubeconfig, or the one that it runs in.
#[derive(Debug)]
pub struct KubernetesBackend {
    settings: Settings,
    clusters: Clusters,
    /// By the directory of each environment that has been called about since it was last released, with its fence.
    labs: Mutex<HashMap<PathBuf, (u64, Arc<Common>)>>,
    /// Each follows a command, and kills it if it is dropped.
    commands: TaskTracker,
}

impl Default for KubernetesBackend {
    fn default() -> Self {
        let (clusters, labs, commands) = Default::default();
        Self { settings: Settings::new(), clusters, labs, commands }
    }
}

impl KubernetesBackend {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets options for every scenario. Those that come with one are laid on top.
    pub fn with_options(self, options: &BTreeMap<String, String>) -> Result<Self, Error> {
        Ok(Self { settings: self.settings.with(options)?, ..self })
    }

    /// Fails if the configuration names no cluster for new environments. It dials nothing.
    pub async fn check_configuration(&self) -> Result<(), Error> {
        Locator::usual(self.settings.context.clone()).check().await
    }

    async fn lab_in(&self, scope: &Scope, context: Option<&str>) -> Result<Lab> {
        let common = {
            let mut labs = self.labs.lock().unwrap_or_else(PoisonError::into_inner);
            let (fence, common) = labs.entry(scope.directory.clone()).or_default();
            // Another owner may have changed the nodes since they were last read.
            if *fence < scope.fence {
                (*fence, *common) = (scope.fence, Arc::default());
            }
            common.clone()
        };
        Lab::open(&self.clusters, scope, context, common).await
    }

    async fn lab(&self, scope: &Scope) -> Result<Lab> {
        self.lab_in(scope, self.settings.context.as_deref()).await
    }

    /// The lab, for a change.
    async fn claimed(&self, scope: &Scope) -> Result<Lab> {
        let lab = self.lab(scope).await?;
        lab.claim().await?;
        Ok(lab)
    }
}

#[async_trait]
impl Backend for KubernetesBackend {
    fn target(&self) -> Target {
        target::target()
    }

    fn operator_options(&self) -> Vec<String> {
        settings::OPERATORS.map(String::from).into()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared> {
        let settings = self.settings.clone().with(proposal.options)?;
        let lab = self.lab_in(scope, settings.context.as_deref()).await?;
        if let Some(is) = lab.cluster.locator.context.as_ref()
            && let Some(wanted) = proposal.options.get("context").filter(|wanted| *wanted != is)
        {
            let message = format!("this environment is in the context `{is}`, and not `{wanted}`");
            return Err(Error::failed(message).with_hint("run `reeve down` first").without_effect());
        }
        lab.own_namespace().await.and_then(|_| design::prepare(proposal, &settings)).map_err(Error::without_effect)
    }

    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<()> {
        let shared: Arc<Shared> =
            shared.parse().map_err(|error| Error::failed(format!("cannot read the layout: {error}")))?;
        let lab = self.lab_in(scope, shared.context.as_deref()).await?;
        let namespace = lab.found(shared.clone()).await?;
        match shared.enforcement {
            Enforcement::Verify => enforcement::verify(&lab, &namespace, &shared.default_image).await,
            Enforcement::Trusted | Enforcement::Unenforced => Ok(()),
        }
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized> {
        let (lab, intent) = (self.claimed(scope).await?, &change.intent);
        match Design::of(intent)? {
            Design::Network { spec, .. } => networks::put(&lab, &spec).await?,
            Design::Volume { .. } => volumes::put(&lab, &intent.resource).await?,
            Design::Node(design) => node::build(&lab, &Node::of(intent, &design)?, &change.progress).await?,
            Design::Placement(design) => node::place(&lab, change, &design).await?,
            Design::Artifact(_) | Design::Unbuilt => {}
        }
        Ok(Realized::default())
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized> {
        let Design::Node(design) = Design::of(&change.intent)? else { return Ok(Realized::default()) };
        node::start(&self.claimed(scope).await?, &Node::of(&change.intent, &design)?, &change.progress).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<()> {
        let (lab, resource) = (self.claimed(scope).await?, &holding.latest().resource);
        let address = &resource.address;
        match resource.resource_type {
            ResourceType::Network | ResourceType::Node => remove_all(&lab, Some(address)).await,
            ResourceType::PersistentVolume => match Design::of(holding.latest())? {
                Design::Volume { retain: true } => Ok(()),
                _ => volumes::delete(&lab, address).await,
            },
            _ => {
                for node in BTreeSet::from_iter(holding.intents().filter_map(|intent| intent.resource.placed_on())) {
                    node::withdraw(&lab, address, Some(node)).await?;
                }
                Ok(())
            }
        }
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.observe_all(scope, &[intent]).await.pop().unwrap_or(Presence::Absent.into())
    }

    async fn observe_all(&self, scope: &Scope, intents: &[&Intent]) -> Vec<Observed> {
        if intents.is_empty() {
            return Vec::new();
        }
        let seen = async { look::at_all(&self.lab(scope).await?, intents).await };
        seen.await.unwrap_or_else(|error| vec![Presence::Unknown(error.to_string()).into(); intents.len()])
    }

    /// Volumes are left out: one that is retained is no orphan, and must never be taken for one.
    async fn list(&self, scope: &Scope) -> Result<Vec<Address>> {
        let lab = self.lab(scope).await?;
        let mut addresses = BTreeSet::from_iter(node::placed(&lab).await?);
        for kind in [Kind::Pod, Kind::Service, Kind::Policy] {
            addresses.extend(lab.list(kind, None).await?.iter().filter_map(Object::address));
        }
        Ok(addresses.into_iter().collect())
    }

    async fn discard(&self, scope: &Scope, address: &Address) -> Result<()> {
        let lab = self.claimed(scope).await?;
        remove_all(&lab, Some(address)).await?;
        node::withdraw(&lab, address, None).await
    }

    async fn release(&self, scope: &Scope) -> Result<()> {
        let lab = self.lab(scope).await?;
        if let Some(namespace) = lab.claim().await? {
            remove_all(&lab, None).await?;
            let claims = lab.list(Kind::Claim, None).await?;
            let (retained, others): (Vec<_>, Vec<_>) = claims.into_iter().partition(volumes::is_retained);
            for claim in &others {
                lab.delete(Kind::Claim, claim).await?;
            }
            // A claim cannot outlive its namespace.
            if retained.is_empty() {
                lab.remove(Kind::Namespace, &[namespace]).await?;
            }
        }
        self.labs.lock().unwrap_or_else(PoisonError::into_inner).remove(&scope.directory);
        lab.drop_record()
    }

    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process> {
        node::exec(&self.lab(scope).await?, node, command, None, &self.commands).await
    }

    async fn drain(&self) {
        self.commands.close();
        self.commands.wait().await;
    }

    async fn exec_on_terminal(
        &self,
        scope: &Scope,
        node: &str,
        command: Command,
        window: tokio::sync::watch::Receiver<Window>,
    ) -> Result<Process> {
        node::exec(&self.lab(scope).await?, node, command, Some(window), &self.commands).await
    }

    async fn connect(&self, scope: &Scope, node: &str, port: u16) -> Result<Connection> {
        node::connect(&self.lab(scope).await?, node, port).await
    }

    async fn logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream> {
        node::logs(self.lab(scope).await?, node).await
    }

    async fn follow_logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream> {
        node::follow_logs(self.lab(scope).await?, node).await
    }

    async fn watch(&self, scope: &Scope) -> Result<Hints> {
        watch::hints(&self.lab(scope).await?).await
    }
}

/// Removes the objects of one network or node, or of all. No pod outlives its policy.
async fn remove_all(lab: &Lab, address: Option<&Address>) -> Result<()> {
    node::remove_pods(lab, &lab.list(Kind::Pod, address).await?).await?;
    lab.remove_secrets(address).await?;
    for kind in [Kind::Service, Kind::Policy] {
        for object in lab.list(kind, address).await? {
            lab.delete(kind, &object).await?;
        }
    }
    Ok(())
}
