//! What must hold whatever happens, and the little that has to be remembered to tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reeve_backend::{Backend, Effect, Inputs, Intent, Presence};
use reeve_contracts::{Address, Json, OperationId, OperationState, ResourceType, SnapshotEntry};
use reeve_engine::HistoryEntry;

use super::{
    puppet::{Ask, Puppet},
    records::Records,
    script::Scenario,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    /// Every operation moves only as ADR-104 allows, and ends.
    LegalTransitions,
    /// An acknowledged request stays on record and, unless the backend or an operator stands in its way, gets done.
    NothingIsLost,
    /// However often the engine dies, a request has each of its effects once.
    NothingIsDoubled,
    /// Each entry of the snapshot is in the world as it says, or is marked as owed.
    SnapshotIsTrue,
    /// After a success, the snapshot and the world are what was asked for.
    SuccessIsTrue,
    /// All that is in the world is on record, and `down` leaves neither.
    NothingLeaks,
}

pub(super) type Verdict = Result<(), (Rule, String)>;

macro_rules! require {
    ($rule:ident, $holds:expr, $($how:tt)+) => {
        if !$holds {
            return Err((Rule::$rule, format!($($how)+)));
        }
    };
}
pub(super) use require;

/// What an operation is for.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Goal {
    Whole(Scenario),
    Part(Scenario),
    /// It makes no scenario the desired one.
    Reset,
    Empty,
}

#[derive(Default)]
pub(super) struct Model {
    goals: HashMap<OperationId, Goal>,
    /// The scenario that was desired at each revision.
    scenarios: BTreeMap<u64, Option<Scenario>>,
    /// Where the world was changed behind the engine's back, and may still differ from its records.
    disturbed: BTreeSet<Address>,
    /// The number of the last operation that has been judged.
    judged: u64,
    pub(super) schedule: Schedule,
}

/// What has happened since the engine was last at rest.
#[derive(Default)]
pub(super) struct Schedule {
    acknowledged: Vec<OperationId>,
    /// Whether anything but crashes, shutdowns and failures of the store stood in the way.
    pub(super) hindered: bool,
    /// What the only request was to replace, of what was there.
    pub(super) to_replace: Vec<Address>,
    effects: Vec<(&'static str, Address)>,
}

impl Model {
    pub(super) fn acknowledge(&mut self, id: OperationId, goal: Goal) {
        self.schedule.acknowledged.push(id);
        self.goals.insert(id, goal);
    }

    pub(super) fn revision(&self) -> u64 {
        self.scenarios.last_key_value().map_or(0, |(revision, _)| *revision)
    }

    pub(super) fn scenario_at(&self, revision: u64) -> Option<&Scenario> {
        self.scenarios.get(&revision)?.as_ref()
    }

    pub(super) fn is_disturbed(&self) -> bool {
        !self.disturbed.is_empty()
    }

    pub(super) fn disturb(&mut self, addresses: impl IntoIterator<Item = Address>) {
        self.disturbed.extend(addresses);
    }

    /// Notes a call that is about to have its effect on a world that holds `existing`.
    pub(super) fn witness(&mut self, ask: &Ask, existing: &[Address]) {
        let kind = match ask {
            // A node that was made and never started is applied again, in place, on the way to its start.
            Ask::Apply(it)
                if it.intent.resource.resource_type == ResourceType::Node && it.effect == Effect::InPlace =>
            {
                return;
            }
            Ask::Apply(_) => "apply",
            Ask::Start(_) => "start",
            Ask::Delete(holding) if existing.contains(&holding.latest().resource.address) => "delete",
            Ask::Delete(_) | Ask::Release => return,
        };
        self.schedule.effects.extend(ask.address().map(|address| (kind, address.clone())));
    }

    /// This holds at every instant, and not only at rest.
    pub(super) async fn check_holdings(&self, puppet: &Puppet, records: &mut Records) -> Verdict {
        let held = records.held().await;
        for address in puppet.world.existing() {
            let known = held.contains(address.as_str()) || self.disturbed.contains(&address);
            require!(NothingLeaks, known, "{address} exists, and no intent is on record");
        }
        Ok(())
    }

    /// Judges a schedule once the engine has nothing left to do. Returns its operations, oldest first.
    pub(super) async fn check_at_rest(
        &mut self,
        mut operations: Vec<HistoryEntry>,
        puppet: &Puppet,
        records: &mut Records,
    ) -> Result<Vec<HistoryEntry>, (Rule, String)> {
        operations.retain(|entry| entry.number > self.judged);
        operations.reverse();
        let schedule = std::mem::take(&mut self.schedule);
        let mut endings = self.follow(&operations, &schedule)?;
        self.check_holdings(puppet, records).await?;
        if !schedule.hindered {
            self.check_done_once(&schedule, &endings)?;
        }

        let (mut listed, mut untrue, mut any_owed) = (BTreeSet::new(), BTreeSet::new(), false);
        for (entry, is_owed) in records.entries().await {
            let address = entry.address.clone();
            if !is_there(puppet, entry).await {
                require!(SnapshotIsTrue, is_owed || self.disturbed.contains(&address), "{address} is not as recorded");
                untrue.insert(address.clone());
            }
            any_owed |= is_owed;
            listed.insert(address.to_string());
        }
        let strays = puppet.world.existing().into_iter().filter(|address| !listed.contains(address.as_str()));
        let strays: BTreeSet<_> = strays.collect();
        match endings.pop().filter(|(state, _)| *state == OperationState::Succeeded).map(|(_, goal)| goal) {
            Some(Goal::Whole(scenario)) => {
                require!(SuccessIsTrue, listed == scenario.addresses, "the snapshot has {listed:?}");
                require!(SuccessIsTrue, !any_owed, "something is still owed");
                // What was disturbed after the plan was made, or out of the backend's sight, waits for the next one.
                let excused = |address| schedule.hindered && self.disturbed.contains(address);
                require!(SuccessIsTrue, untrue.iter().all(excused), "{untrue:?} is not as asked for");
                require!(NothingLeaks, strays.is_subset(&self.disturbed), "{strays:?} is left");
            }
            Some(Goal::Empty) => {
                require!(SuccessIsTrue, listed.is_empty() && records.held().await.is_empty(), "records are left");
                let excused = |address| schedule.hindered && self.disturbed.contains(address);
                require!(NothingLeaks, strays.iter().all(excused), "{strays:?} is left");
            }
            _ => {}
        }
        self.disturbed.retain(|address| untrue.contains(address) || strays.contains(address));
        Ok(operations)
    }

    /// Takes in the operations. Returns how each that had a goal ended.
    fn follow(
        &mut self,
        operations: &[HistoryEntry],
        schedule: &Schedule,
    ) -> Result<Vec<(OperationState, Goal)>, (Rule, String)> {
        let mut endings = Vec::new();
        for HistoryEntry { number, status, revision, .. } in operations {
            self.judged = *number;
            require!(NothingIsLost, status.state.is_terminal(), "operation {number} is still {}", status.state);
            let inherited = || self.goals.get(&status.context.parent_operation_id?);
            let Some(goal) = self.goals.get(&status.operation_id).or_else(inherited).cloned() else { continue };
            self.goals.insert(status.operation_id, goal.clone());
            match (&goal, revision) {
                (Goal::Whole(it) | Goal::Part(it), Some(at)) => _ = self.scenarios.insert(*at, Some(it.clone())),
                (_, Some(at)) => _ = self.scenarios.insert(*at, None),
                (_, None) => {}
            }
            endings.push((status.state, goal));
        }
        for id in &schedule.acknowledged {
            require!(NothingIsLost, operations.iter().any(|it| it.status.operation_id == *id), "a request is gone");
        }
        Ok(endings)
    }

    fn check_done_once(&self, schedule: &Schedule, endings: &[(OperationState, Goal)]) -> Verdict {
        let Some(goal) = schedule.acknowledged.last().map(|id| &self.goals[id]) else { return Ok(()) };
        let is_alone = schedule.acknowledged.len() == 1;
        // A reset gives way to a request that changes the scenario.
        if is_alone || *goal != Goal::Reset {
            let done =
                |(state, last): &(_, Goal)| *state == OperationState::Succeeded && last.scenario() == goal.scenario();
            let last = endings.iter().rfind(|(_, it)| is_alone || *it != Goal::Reset);
            require!(NothingIsLost, last.is_some_and(done), "the last request was not carried out");
        }
        if is_alone {
            let mut seen = BTreeSet::new();
            for effect in &schedule.effects {
                require!(NothingIsDoubled, seen.insert(effect), "{effect:?} happened twice");
            }
            for address in &schedule.to_replace {
                require!(NothingIsLost, seen.contains(&("apply", address.clone())), "{address} was not replaced");
            }
        }
        Ok(())
    }
}

impl Goal {
    fn scenario(&self) -> Option<&Scenario> {
        match self {
            Self::Whole(scenario) | Self::Part(scenario) => Some(scenario),
            Self::Reset | Self::Empty => None,
        }
    }
}

async fn is_there(puppet: &Puppet, entry: SnapshotEntry) -> bool {
    let Some(scope) = puppet.stage().scope.clone() else { return false };
    let intent = Intent::new(entry.into(), Inputs::default(), Json::default());
    matches!(puppet.world.observe(&scope, &intent).await.presence, Presence::Present(_))
}

pub(super) async fn check_transitions(records: &mut Records) -> Verdict {
    let query = "SELECT group_concat(state, ' ' ORDER BY sequence) FROM transitions GROUP BY operation_id";
    for moves in records.column(query).await {
        let mut states = moves.split(' ').map(|state| state.parse::<OperationState>().unwrap());
        let first = states.next().filter(|first| *first == OperationState::Accepted);
        let last = first.and_then(|first| states.try_fold(first, OperationState::advance).ok());
        require!(LegalTransitions, last.is_some_and(OperationState::is_terminal), "an operation went {moves}");
    }
    Ok(())
}
