//! The [`Backend`] calls, each handed to the module of its kind of resource.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bollard::query_parameters::ListVolumesOptions;
use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{
    Address, Backend, Change, Command, Connection, Error, Hints, Holding, Intent, Json, LogStream, Observed, Prepared,
    Presence, Process, Proposal, Realized, ResourceType, Scope, Target, Window, async_trait,
};
use reeve_blueprint::{Design, own_part};
use tokio::sync::OnceCell;
use tokio_util::task::TaskTracker;

use crate::{
    Result,
    design::{self, NetworkPart, Shared},
    engine::{Answer, Engines},
    lab::{ADDRESS, Common, Lab, ROLE, label},
    networks::{self, Wire},
    node::{self, Node},
    router,
    settings::Settings,
    target, volumes, watch,
    wiring::Sight,
};

/// How many resources or containers one call works on together.
pub(crate) const AT_ONCE: usize = 16;

/// Builds scenarios from containers, on the Docker Engine that `DOCKER_HOST` names.
#[derive(Debug)]
pub struct DockerBackend {
    settings: Settings,
    engines: Engines,
    /// By the directory of each environment that has been called about since it was last released.
    labs: Mutex<HashMap<PathBuf, Arc<Common>>>,
    /// Each follows a command, and kills it if it is dropped.
    commands: TaskTracker,
}

impl Default for DockerBackend {
    fn default() -> Self {
        Self {
            settings: Settings::new(),
            engines: Engines::default(),
            labs: Mutex::default(),
            commands: TaskTracker::new(),
        }
    }
}

impl DockerBackend {
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets options for every scenario. Those that come with one are laid on top.
    pub fn with_options(self, options: &BTreeMap<String, String>) -> Result<Self, Error> {
        Ok(Self { settings: self.settings.with(options)?, ..self })
    }

    async fn lab(&self, scope: &Scope) -> Result<Lab> {
        let common = self
            .labs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(scope.directory.clone())
            .or_default()
            .clone();
        Lab::open(&self.engines, scope, common).await
    }
}

#[async_trait]
impl Backend for DockerBackend {
    fn target(&self) -> Target {
        target::target()
    }

    /// The tools image, which by default is made from `image`, runs with the right to change links and rules.
    fn operator_options(&self) -> Vec<String> {
        vec!["image".into(), "tools-image".into()]
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared> {
        let settings = self.settings.clone().with(proposal.options)?;
        design::prepare(&self.lab(scope).await?, proposal, &settings).await.map_err(Error::without_effect)
    }

    async fn fetch(&self, scope: &Scope, change: &Change) -> Result<()> {
        let Design::Node(design) = Design::of(&change.intent)? else { return Ok(()) };
        node::image(&self.lab(scope).await?, &Node::new(&change.intent, &design)?, &change.progress).await.map(drop)
    }

    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<()> {
        let lab = self.lab(scope).await?;
        let shared: Arc<Shared> =
            shared.parse().map_err(|error| Error::failed(format!("cannot read the layout: {error}")))?;
        lab.share(shared.clone());
        lab.keep_record(lab.record().names)?;
        router::converge(&lab).await?;
        lab.keep_record(node::tell_names(&lab, &shared).await?)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized> {
        let (lab, intent) = (self.lab(scope).await?, &change.intent);
        match Design::of(intent)? {
            Design::Network { spec, .. } => {
                let part: NetworkPart = own_part(intent)?;
                networks::put(&lab, &spec, &part).await?;
                if part.has_router {
                    router::converge(&lab).await?;
                }
            }
            Design::Volume { .. } => volumes::put(&lab, &intent.resource.address).await?,
            Design::Node(design) => node::build(&lab, &Node::new(intent, &design)?, &change.progress).await?,
            Design::Placement(design) => node::place(&lab, change, &design).await?,
            Design::Artifact(_) | Design::Unbuilt => {}
        }
        Ok(Realized::default())
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized> {
        let Design::Node(design) = Design::of(&change.intent)? else { return Ok(Realized::default()) };
        node::start(&self.lab(scope).await?, &Node::new(&change.intent, &design)?, &change.progress).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<()> {
        let (lab, resource) = (self.lab(scope).await?, &holding.latest().resource);
        let address = &resource.address;
        match resource.resource_type {
            ResourceType::Network => networks::delete(&lab, address).await,
            ResourceType::Node => node::delete(&lab, address, &[]).await,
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
        let unknown = |error: &Error| Observed::from(Presence::Unknown(error.to_string()));
        let opened = async {
            let lab = self.lab(scope).await?;
            Ok(Look { wires: networks::all(&lab).await?, lab, router: OnceCell::new() })
        };
        let look = match if intents.is_empty() { return Vec::new() } else { opened.await } {
            Ok(look) => look,
            Err(error) => return vec![unknown(&error); intents.len()],
        };
        let looks: Vec<_> = intents.iter().map(|intent| look.at(intent)).collect();
        stream::iter(looks).buffered(AT_ONCE).map(|seen| seen.unwrap_or_else(|error| unknown(&error))).collect().await
    }

    /// Volumes are left out: one that is retained is no orphan, and must never be taken for one.
    async fn list(&self, scope: &Scope) -> Result<Vec<Address>> {
        let lab = self.lab(scope).await?;
        let (wires, containers) = (networks::all(&lab).await?, lab.containers(&[]).await?);
        let labelled =
            wires.iter().map(|it| it.resource.as_str()).chain(containers.iter().map(|it| label(&it.labels, ADDRESS)));
        let addresses = labelled.filter_map(|address| address.parse().ok()).collect::<BTreeSet<_>>();
        Ok(addresses.into_iter().chain(node::placed(&lab).await?).collect::<BTreeSet<_>>().into_iter().collect())
    }

    async fn discard(&self, scope: &Scope, address: &Address) -> Result<()> {
        let lab = self.lab(scope).await?;
        node::delete(&lab, address, &[]).await?;
        networks::delete(&lab, address).await?;
        node::withdraw(&lab, address, None).await
    }

    async fn release(&self, scope: &Scope) -> Result<()> {
        let lab = self.lab(scope).await?;
        let containers = lab.containers(&[]).await?;
        let removals: Vec<_> = containers.iter().filter_map(|it| it.id.as_deref()).map(|id| lab.remove(id)).collect();
        stream::iter(removals).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        for wire in networks::all(&lab).await? {
            networks::remove(&lab, &wire).await?;
        }
        let mounted =
            lab.docker().list_volumes(Some(ListVolumesOptions { filters: lab.filter(&[(ROLE, "mount")]) })).await;
        let mounted = mounted.doing("list volumes")?.volumes.unwrap_or_default().into_iter().map(|it| it.name);
        for name in mounted.chain(volumes::condemned(&lab)) {
            volumes::remove(&lab, &name).await?;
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

    fn builds_outages(&self) -> bool {
        true
    }

    async fn watch(&self, scope: &Scope) -> Result<Hints> {
        Ok(watch::hints(&self.lab(scope).await?))
    }
}

/// One look at an environment, with what several resources need read once.
struct Look {
    lab: Lab,
    wires: Vec<Wire>,
    router: OnceCell<Option<Sight>>,
}

impl Look {
    async fn at(&self, intent: &Intent) -> Result<Observed> {
        let Self { lab, wires, router } = self;
        let difference = match Design::of(intent)? {
            Design::Node(design) => return node::observe(lab, &Node::new(intent, &design)?, wires).await,
            Design::Placement(design) => return Ok(node::check(lab, intent, &design).await?.into()),
            Design::Artifact(_) | Design::Unbuilt => None,
            Design::Volume { .. } if volumes::is_there(lab, &intent.resource.address).await? => None,
            Design::Volume { .. } => return Ok(Presence::Absent.into()),
            Design::Network { spec, acls } => {
                let Some(wire) = networks::named(lab, wires, &spec.name) else { return Ok(Presence::Absent.into()) };
                let part: NetworkPart = own_part(intent)?;
                if wire.shape != networks::shape(&spec, &part) {
                    Some("it was made with another subnet or boundary".into())
                } else if part.has_router {
                    router::difference(router.get_or_try_init(|| router::look(lab)).await?.as_ref(), wire, &spec, acls)
                } else {
                    None
                }
            }
        };
        Ok(difference.map_or(Presence::Present(Realized::default()), Presence::Different).into())
    }
}
