//! The whole of one operation's work, decided before any of it is done.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use reeve_backend::{
    Effect, Holding, Observed, Outage, Prepared, Presence, Proposal, Wanted,
    drive::{Facts, Need},
};
use reeve_contracts::{Address, ChangeAction, Domain, Json, Resource, Waiver};
use reeve_planner::{Baseline, Diff};
use reeve_store::Owed;

use super::{
    Obstacle, Step, TO_BE_REPLACED, Work, outages, preparation, targets,
    waivers::{self, Waivers},
};
use crate::{
    Actor, Directions, Environment, Error, Order, Permission, artifacts, drift,
    generation::{Generation, Loaded},
    stored::Stored,
    substrate::Substrate,
};

/// How much of a scenario an operation is for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Extent<'a> {
    /// The whole, or what an operator's directions pick from it. They name resources by address.
    Directed(&'a Directions),
    Domain(Domain),
    /// One domain, in which a recorded plan deletes these entries and leaves any that appeared since.
    Recorded(Domain, &'a BTreeSet<Address>),
    /// One node, which is to have these outages.
    Outages(&'a Address, &'a BTreeSet<Outage>),
}

impl Extent<'_> {
    fn covers(self, domain: Domain) -> bool {
        match self {
            Self::Directed(directions) => directions.targets.is_empty() || domain == Domain::Provisioning,
            Self::Domain(only) | Self::Recorded(only, _) => only == domain,
            Self::Outages(..) => domain == Domain::Provisioning,
        }
    }

    /// Why a resource needs work whatever its payload says, as far as the request and the records tell.
    fn owed<'s>(self, address: &Address, stored: &'s Stored) -> Option<&'s str> {
        let asked = matches!(self, Self::Directed(directions) if directions.replace.contains(address.as_str()));
        asked.then_some(TO_BE_REPLACED).or(stored.owed.get(address).map(String::as_str))
    }

    fn outages(self, resource: &Resource, stored: &Stored) -> BTreeSet<Outage> {
        match self {
            Self::Outages(_, outages) => outages.clone(),
            // Who asks for a node to be replaced wants it as its scenario has it.
            _ if self.owed(&resource.address, stored) == Some(TO_BE_REPLACED) => BTreeSet::new(),
            _ => outages::lasting(resource, stored.held.get(&resource.address)),
        }
    }

    fn spares(self, entry: &Address) -> bool {
        matches!(self, Self::Recorded(_, deletes) if !deletes.contains(entry))
    }
}

#[derive(Debug)]
pub(crate) struct Draft {
    /// The state of the environment that it was made against.
    pub(crate) sequence: u64,
    pub(crate) revision: u64,
    /// The first revision that had these entries.
    pub(super) entries_since: u64,
    pub(crate) substrate: Substrate,
    /// `None` when the environment is taken down.
    pub(crate) generation: Option<Arc<Generation>>,
    /// Every resource in its extent, changed or not: those that are wanted in plan order, then the deletes.
    pub(crate) steps: Vec<Step>,
    /// What the backend's `begin` is given.
    pub(crate) shared: Json,
    /// Whether the backend holds nothing once the work is done.
    pub(crate) empties: bool,
    pub(crate) waivers: Waivers,
    pub(crate) obstacles: Vec<Obstacle>,
    /// Why each resource that needs work whatever its payload says does so.
    pub(crate) owed: Owed,
    /// By address.
    pub(crate) directions: Directions,
    /// What was seen not to be as it was built.
    pub(crate) drifted: Owed,
    /// What needs no work as far as the records tell, with why the backend could not confirm that.
    pub(crate) unseen: BTreeMap<Address, String>,
    pub(super) diff: Diff,
    pub(super) entries: BTreeMap<Address, Resource>,
    disclosed: Waivers,
}

impl Environment {
    /// The draft for a scenario that a caller has just sent.
    pub(crate) async fn draft_request(&self, actor: &Actor, order: Order) -> Result<(Draft, Arc<Generation>), Error> {
        let (loaded, stored) = tokio::try_join!(Loaded::of(order.desired), self.stored())?;
        let substrate = self.substrate(&stored, loaded.desired.backend.as_deref()).await?;
        // An allowance hands a node the host, which is more than any role gives.
        let is_operators = |key: &&String| *key == "allow" || substrate.operator_options().contains(key);
        if let Some(key) =
            loaded.desired.backend_options.keys().find(is_operators).filter(|_| actor.token_id().is_some())
        {
            let why = match key.as_str() {
                "allow" => "only the server's own operator can allow a privilege, with `reeve serve --allow`".into(),
                _ => format!("only the server's own operator can set `{key}`, with `reeve serve --backend-option`"),
            };
            return Err(self.deny(actor, "allow", Error::Denied(why)).await);
        }
        let desired = stored.record.as_ref().and_then(|record| record.desired);
        let (draft, generation) = Draft::of_request(loaded, order.directions, substrate, stored).await?;
        // Otherwise an upload could send the server's keys anywhere. What is desired already was allowed before.
        if generation.scenario().side_file().reaches_beyond_nodes()
            && desired != Some(self.store().seal(&Json::new(&generation.desired))?.digest())
        {
            self.authorize(actor, Permission::NameEndpoints, "name-endpoints").await?;
        }
        Ok((draft, generation))
    }
}

impl Draft {
    pub(super) async fn of_request(
        loaded: Loaded,
        directions: Directions,
        substrate: Substrate,
        stored: Stored,
    ) -> Result<(Self, Arc<Generation>), Error> {
        let earlier = artifacts::Held::among(&stored.held).scope();
        let generation = Arc::new(Generation::compile(loaded, substrate.name(), substrate.target(), earlier).await?);
        if !(directions.targets.is_empty() && directions.replace.is_empty()) && substrate.applies_whole_plans() {
            let why = format!("{} applies only whole plans, so no resource can be singled out", substrate.name());
            return Err(Error::Conflict(why));
        }
        let directions = crate::directions::resolve(directions, &provisioned(&generation), &stored.held_resources())?;
        let draft = Self::converge(generation.clone(), substrate, stored, Extent::Directed(&directions)).await?;
        let stocked = draft.generation.clone().unwrap_or(generation);
        Ok((draft, stocked))
    }

    /// Removes everything. It reads no scenario and looks at nothing, so it can be made in any state.
    pub(crate) fn down(substrate: Substrate, stored: Stored) -> Self {
        let steps = deletes(&stored, |_| true);
        Self { steps, empties: true, ..Self::blank(substrate, stored) }
    }

    pub(crate) async fn converge(
        generation: Arc<Generation>,
        substrate: Substrate,
        stored: Stored,
        extent: Extent<'_>,
    ) -> Result<Self, Error> {
        let generation = if generation.generates() { Arc::new(generation.stocked(&stored).await?) } else { generation };
        let compiled = &generation.compiled;
        let baseline: Baseline = stored.entries.values().collect();
        let mut diff = compiled.diff(&baseline, &BTreeSet::new());
        let directions =
            if let Extent::Directed(directions) = extent { directions.clone() } else { Default::default() };
        let picked = match extent {
            Extent::Outages(node, _) => Some([node.clone()].into()),
            _ if directions.targets.is_empty() => None,
            _ => Some(targets::closure(&directions.targets, &provisioned(&generation), &stored.held_resources())),
        };
        let takes_in = |resource: &Resource| {
            extent.covers(resource.domain()) && picked.as_ref().is_none_or(|picked| picked.contains(&resource.address))
        };
        let goes = |held: &Resource| {
            let spared = stored.entries.contains_key(&held.address) && extent.spares(&held.address);
            takes_in(held) && compiled.resource(&held.address).is_none() && !spared
        };

        let provisioning = if extent.covers(Domain::Provisioning) {
            Provisioning::decide(&generation, &substrate, &stored, &diff, extent, &takes_in, &goes).await?
        } else {
            Provisioning { waivers: stored.disclosures.clone(), ..Default::default() }
        };
        let Provisioning { mut needs, shared, empties, waivers, obstacles, drifted, unseen } = provisioning;
        let owed = needs.iter_mut().filter_map(|(address, (need, _))| Some((address.clone(), need.owed.take()?)));
        let owed: Owed = owed.collect();
        if !owed.is_empty() {
            diff = compiled.diff(&baseline, &owed.keys().cloned().collect());
        }

        let wanted = diff.steps().iter().filter(|step| step.action != ChangeAction::Delete);
        let wanted = wanted.filter(|step| takes_in(&step.resource)).map(|step| {
            let (work, note) = match needs.remove(&step.resource.address) {
                Some((need, note)) => (need.work, note),
                None if step.action == ChangeAction::Unchanged => (Work::Nothing, None),
                None => (Work::Entry, None),
            };
            let is_nominal = step.cause == Some(reeve_planner::Cause::Credentials);
            Step { note, is_nominal, ..Step::new(step.resource.clone(), step.action, work) }
        });
        let steps = wanted.chain(deletes(&stored, goes)).collect();
        let waivers = match &picked {
            Some(picked) => waivers.within(picked, &stored.disclosures),
            None => waivers,
        };
        let (generation, blank) = (Some(generation), Self::blank(substrate, stored));
        Ok(Self {
            generation,
            steps,
            shared,
            empties,
            waivers,
            obstacles,
            owed,
            directions,
            drifted,
            unseen,
            diff,
            ..blank
        })
    }

    fn blank(substrate: Substrate, stored: Stored) -> Self {
        Self {
            sequence: stored.sequence(),
            revision: stored.revision(),
            entries_since: stored.record.as_ref().map_or(0, |record| record.entries_since),
            substrate,
            generation: None,
            steps: Vec::new(),
            shared: Json::default(),
            empties: false,
            waivers: Waivers::default(),
            obstacles: Vec::new(),
            owed: Owed::new(),
            directions: Directions::default(),
            drifted: Owed::new(),
            unseen: BTreeMap::new(),
            diff: Diff::default(),
            entries: stored.entries,
            disclosed: stored.disclosures,
        }
    }

    pub(crate) fn takes_down(&self) -> bool {
        self.generation.is_none()
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| step.is_change())
    }

    pub(crate) fn newly_disclosed(&self) -> Vec<Waiver> {
        self.waivers.without(&self.disclosed)
    }

    pub(crate) fn no_longer_disclosed(&self) -> Vec<Waiver> {
        self.disclosed.without(&self.waivers)
    }
}

/// The part of a draft that takes the backend's word.
#[derive(Default)]
struct Provisioning {
    /// With the backend's note.
    needs: BTreeMap<Address, (Need, Option<String>)>,
    shared: Json,
    empties: bool,
    waivers: Waivers,
    obstacles: Vec<Obstacle>,
    drifted: Owed,
    unseen: BTreeMap<Address, String>,
}

impl Provisioning {
    async fn decide(
        generation: &Generation,
        substrate: &Substrate,
        stored: &Stored,
        diff: &Diff,
        extent: Extent<'_>,
        takes_in: &(impl Fn(&Resource) -> bool + Sync),
        goes: &(impl Fn(&Resource) -> bool + Sync),
    ) -> Result<Self, Error> {
        let planned = diff.domain(Domain::Provisioning).iter().filter(|step| step.action != ChangeAction::Delete);
        let planned: Vec<_> = planned.filter(|step| takes_in(&step.resource)).collect();
        let mut wanted: Vec<_> =
            planned.iter().map(|step| Wanted::new(step.resource.clone(), generation.inputs(&step.resource))).collect();
        wanted.iter_mut().for_each(|wanted| wanted.inputs.outages = extent.outages(&wanted.resource, stored));
        // What stays without being part of this operation still has its addresses and names.
        let others = stored.held.values().map(Holding::latest).filter(|intent| {
            let held = &intent.resource;
            !goes(held) && generation.compiled.resource(&held.address).is_none_or(|wanted| !takes_in(wanted))
        });
        wanted.extend(others.map(|intent| Wanted::new(intent.resource.clone(), intent.inputs.clone())));
        let empties = wanted.is_empty();

        let observed = substrate.survey(&stored.held).await;
        let proposal =
            Proposal::new(&wanted, &stored.held, &observed).with_options(&generation.desired.backend_options);
        let Prepared { mut decisions, shared, shortfalls, errors, .. } = substrate.prepare(&proposal).await?;
        let (waivers, mut obstacles) = waivers::weigh(generation, shortfalls, errors);
        obstacles.extend(preparation::obstacles(generation, &wanted, &decisions, &waivers));

        // Plan order puts a node before all that is placed on it.
        let mut needs = BTreeMap::<Address, (Need, _)>::new();
        let mut unseen = BTreeMap::new();
        for (step, wanted) in planned.into_iter().zip(wanted) {
            let address = &step.resource.address;
            let node = step.resource.placed_on().and_then(|node| needs.get(node)).map(|(need, _)| &need.work);
            let mut decision = decisions.remove(address);
            let note = decision.as_mut().and_then(|decision| decision.note.take());
            let owed = extent.owed(address, stored);
            let presence = observed.get(address).map(|Observed { presence, .. }| presence);
            let facts = Facts {
                wanted,
                differs: step.action != ChangeAction::Unchanged,
                decision,
                holding: stored.held.get(address),
                presence,
                owed,
                node_is_rebuilt: matches!(node, Some(Work::Build { effect: Effect::Create | Effect::Replace, .. })),
                waivers_changed: !waivers.agree_on(&stored.disclosures, address),
            };
            let need = if owed == Some(TO_BE_REPLACED) { as_replacement(facts.need()) } else { facts.need() };
            if let (Work::Nothing, Some(Presence::Unknown(why))) = (&need.work, presence) {
                unseen.insert(address.clone(), why.clone());
            }
            needs.insert(address.clone(), (need, note));
        }
        Ok(Self { needs, shared, empties, waivers, obstacles, drifted: drift::drifted(stored, &observed), unseen })
    }
}

/// What is not there has only to be created.
fn as_replacement(mut need: Need) -> Need {
    if let Work::Build { effect, .. } = &mut need.work
        && *effect != Effect::Create
    {
        (*effect, need.owed) = (Effect::Replace, Some(TO_BE_REPLACED.into()));
    }
    need
}

fn provisioned(generation: &Generation) -> Vec<&Resource> {
    generation.compiled.resources().iter().filter(|resource| resource.domain() == Domain::Provisioning).collect()
}

/// The steps that remove each entry and each holding that `goes`.
fn deletes(stored: &Stored, goes: impl Fn(&Resource) -> bool) -> Vec<Step> {
    let strays = stored.held.iter().filter(|(address, _)| !stored.entries.contains_key(*address));
    let all = stored.entries.values().chain(strays.map(|(_, holding)| &holding.latest().resource));
    let going: BTreeMap<_, _> = all.filter(|held| goes(held)).map(|held| (&held.address, held)).collect();
    let step = |held: &&Resource| {
        let holding = stored.held.get(&held.address);
        // An attempt that did not finish may have put it on another node, which stays.
        let on_a_deleted_node = |resource: &Resource| resource.placed_on().is_some_and(|node| going.contains_key(node));
        let work = match holding {
            Some(holding) if !holding.intents().all(|intent| on_a_deleted_node(&intent.resource)) => {
                Work::Delete(holding.clone())
            }
            _ => Work::Entry,
        };
        Step {
            is_cleanup: !stored.entries.contains_key(&held.address),
            ..Step::new((*held).clone(), ChangeAction::Delete, work)
        }
    };
    going.values().map(step).collect()
}
