//! The [`Backend`] calls, as calls to an environment's supervisor.

mod node;
mod placement;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use reeve_backend::{
    Backend, Change, Command, Connection, Error, Hints, Holding, Intent, LogStream, Observed, Prepared, Presence,
    Process, Proposal, Realized, Scope, Window, async_trait, layout::Ruleset,
};
use reeve_blueprint::{Allowance, Design};
use reeve_contracts::{Address, Json, ResourceType, Target};
use tokio::sync::watch;

use crate::{
    client::Client,
    design::{self, Part, Shared, Site},
    fault::{Context, Fault, Result},
    host,
    protocol::{Call, Difference, Facilities, Failure, NodeCall, Placement, Roster, Routing, Rules},
    target,
    warden::cgroups::Cgroups,
};

/// How many resources or instances one call works on together.
const AT_ONCE: usize = 16;

/// A node that takes longer than this to answer is not known to be anything.
const LOOK_PATIENCE: Duration = Duration::from_secs(60);

/// Builds scenarios from Linux namespaces and the host's own programs.
///
/// The program that uses it must call [`run_if_supervisor`](crate::run_if_supervisor) first in `main`.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LocalBackend {
    allowance: Allowance,
}

impl LocalBackend {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes `allow` from the options, for every scenario. What comes with one is added to it.
    pub fn with_options(self, options: &BTreeMap<String, String>) -> Result<Self, Error> {
        Ok(Self { allowance: self.allowance.with(options)? })
    }
}

#[async_trait]
impl Backend for LocalBackend {
    fn target(&self) -> Target {
        target::target()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let (client, allowance) = (Client::new(scope), self.allowance.clone().with(proposal.options)?);
        let fresh = || Facilities { ids: client.ids(), limiters: Cgroups::find().limiters(), ports: Vec::new() };
        let running = if proposal.held.is_empty() { None } else { client.call(Call::Facilities).await.ok() };
        let facilities = running.unwrap_or_else(fresh);
        if !facilities.ids.separates_accounts() {
            host::check_hidden(&scope.directory).map_err(|fault| Error::from(fault).without_effect())?;
        }
        design::prepare(proposal, &Site { facilities, allowance, directory: &scope.directory })
    }

    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<(), Error> {
        let Shared { hosts, router_rules, acls, way_out } = shared.parse().doing("read the environment's layout")?;
        let client = Client::new(scope);
        client.ensure_supervisor().await?;
        client.call::<()>(Call::Names(hosts)).await?;
        Ok(client.call(Call::Route(Routing { rules: with_nft(router_rules)?, acls, way_out })).await?)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let (client, resource) = (Client::new(scope), change.intent.resource.address.clone());
        match Design::of(&change.intent)? {
            Design::Network { spec, .. } => client.call(Call::PutNetwork(spec)).await,
            Design::Volume { retain } => client.call(Call::PutVolume { resource, retain }).await,
            Design::Node(design) => node::build(&client, &resource, &design, &Part::of(&change.intent)).await,
            Design::Placement(design) => placement::place(&client, change, &design).await,
            Design::Artifact(_) | Design::Unbuilt => Ok(()),
        }
        .map_err(after_effects)?;
        Ok(Realized::default())
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        match Design::of(&change.intent)? {
            Design::Node(design) => {
                node::start(&Client::new(scope), &design, &Part::of(&change.intent), &change.progress).await
            }
            _ => Ok(Realized::default()),
        }
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        let (client, resource) = (Client::new(scope), &holding.latest().resource);
        let address = resource.address.clone();
        let deleted = match resource.resource_type {
            ResourceType::Network => client.call(Call::DeleteNetwork(address)).await,
            ResourceType::PersistentVolume => client.call(Call::DeleteVolume(address)).await,
            ResourceType::Node => client.call(Call::DeleteNodes { resource: address, keep: Vec::new() }).await,
            _ => placement::withdraw(&client, holding, &[]).await,
        };
        match deleted {
            // `begin` would have failed, so this operation empties the environment, and `release` ends it all.
            Err(Fault::Incompatible(_)) => Ok(()),
            deleted => Ok(unless_absent(deleted)?),
        }
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        let seen = tokio::time::timeout(LOOK_PATIENCE, observe(Client::new(scope), intent)).await;
        seen.unwrap_or_else(|_| Presence::Unknown("the node does not answer".into()).into())
    }

    async fn observe_all(&self, scope: &Scope, intents: &[&Intent]) -> Vec<Observed> {
        let looks: Vec<_> = intents.iter().map(|intent| self.observe(scope, intent)).collect();
        stream::iter(looks).buffered(AT_ONCE).collect().await
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        let client = Client::new(scope);
        let Roster { resources, instances } = unless_absent(client.call(Call::List).await)?;
        let mut addresses = BTreeSet::from_iter(resources);
        for (instance, _) in instances {
            addresses.extend(unless_absent(client.ask::<Vec<Address>>(&instance, &NodeCall::List).await)?);
        }
        Ok(addresses.into_iter().collect())
    }

    /// Only the address is known, so each kind of thing that it could be is removed.
    async fn discard(&self, scope: &Scope, address: &Address) -> Result<(), Error> {
        let client = Client::new(scope);
        let nodes = Call::DeleteNodes { resource: address.clone(), keep: Vec::new() };
        for call in [nodes, Call::DeleteNetwork(address.clone()), Call::DeleteVolume(address.clone())] {
            unless_absent(client.call::<()>(call).await)?;
        }
        let Roster { instances, .. } = unless_absent(client.call(Call::List).await)?;
        let withdraw = NodeCall::Place(address.clone(), Placement::Nothing);
        for (instance, _) in instances {
            unless_absent(client.ask::<Option<Failure>>(&instance, &withdraw).await)?;
        }
        Ok(())
    }

    async fn watch(&self, scope: &Scope) -> Result<Hints, Error> {
        Ok(Client::new(scope).watch().await?)
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        Ok(Client::new(scope).release().await?)
    }

    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        Ok(Client::new(scope).exec(node, command).await?)
    }

    async fn exec_on_terminal(
        &self,
        scope: &Scope,
        node: &str,
        command: Command,
        window: watch::Receiver<Window>,
    ) -> Result<Process, Error> {
        Ok(Client::new(scope).exec_on_terminal(node, command, window).await?)
    }

    async fn connect(&self, scope: &Scope, node: &str, port: u16) -> Result<Connection, Error> {
        Ok(Client::new(scope).connect_to_port(node, port).await?)
    }

    async fn logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        Client::new(scope).logs(node).await
    }

    async fn follow_logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        Client::new(scope).follow_logs(node).await
    }

    fn builds_outages(&self) -> bool {
        true
    }
}

async fn observe(client: Client, intent: &Intent) -> Observed {
    let address = &intent.resource.address;
    let difference = match Design::of(intent) {
        Err(error) => return Presence::Unknown(error.to_string()).into(),
        Ok(Design::Node(design)) => return node::observe(&client, &design, &Part::of(intent)).await,
        Ok(Design::Network { spec, acls }) => {
            client.call(Call::CheckNetwork { spec, acls, has_way_out: Part::of(intent).has_way_out }).await
        }
        Ok(Design::Volume { retain }) => {
            let retained = client.call::<bool>(Call::CheckVolume(address.clone())).await;
            retained.map(|retained| (retained != retain).then(|| "its lifecycle differs".into()))
        }
        Ok(Design::Placement(design)) => placement::check(&client, address, &design).await,
        Ok(Design::Artifact(_) | Design::Unbuilt) => Ok(None),
    };
    presence(difference, Realized::default).into()
}

fn with_nft(ruleset: Option<Ruleset>) -> Result<Option<Rules>> {
    ruleset.map(|ruleset| Ok(Rules { nft: host::nft()?, ruleset })).transpose()
}

/// For calls to which "it is not there" is an empty answer.
fn unless_absent<T: Default>(answer: Result<T>) -> Result<T> {
    answer.or_else(|fault| if fault.is_absent() { Ok(T::default()) } else { Err(fault) })
}

/// A build that misses something halfway has still had its earlier effects.
fn after_effects(fault: Fault) -> Error {
    if fault.is_absent() { Error::failed(fault.to_string()) } else { fault.into() }
}

fn presence(difference: Result<Difference>, realized: impl FnOnce() -> Realized) -> Presence {
    match difference {
        Ok(None) => Presence::Present(realized()),
        Ok(Some(how)) => Presence::Different(how),
        Err(fault) if fault.is_absent() => Presence::Absent,
        Err(fault) => Presence::Unknown(fault.to_string()),
    }
}

/// One verdict for all the instances of a node. It is absent only if it is absent from each.
fn across_instances(mut seen: Vec<(&str, Result<Difference>)>) -> Result<Difference> {
    if seen.len() == 1 || seen.iter().all(|(_, seen)| seen.as_ref().is_err_and(Fault::is_absent)) {
        return seen.pop().map_or(Ok(None), |(_, seen)| seen);
    }
    let differences = seen.into_iter().filter_map(|(instance, seen)| match seen {
        Ok(difference) => difference.map(|how| Ok(format!("in {instance}, {how}"))),
        Err(fault) if fault.is_absent() => Some(Ok(format!("{instance} lacks it, or is gone"))),
        Err(fault) => Some(Err(fault)),
    });
    differences.collect::<Result<Vec<_>>>().map(|differences| differences.into_iter().next())
}
