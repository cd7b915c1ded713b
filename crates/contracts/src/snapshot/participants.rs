//! What ties a snapshot's records of participants to one another.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{RuntimeSnapshot, rules::Violations};
use crate::{
    Text,
    episode::{self, EpisodeEvent},
    participant::{
        budget::{ResourceKind, StandardResource},
        concurrency::{TimeClaim, TimeMode},
        event::Header,
        execution::{AutonomousState, ExecutionService},
    },
    strict::{Checked, require},
};

/// Fields that a backend might otherwise keep in `metadata`, out of reach of their rules.
const RESERVED: [&str; 6] = [
    "participant_episode_results",
    "participant_episode_history",
    "participant_behavior_history",
    "information_state_history",
    "shared_state_records",
    "shared_state_history",
];

impl RuntimeSnapshot {
    pub(super) fn check_participants(&self, found: &mut Violations) {
        for key in RESERVED {
            found.require(!self.metadata.contains_key(key), "metadata", key, "this belongs in the field of that name");
        }
        self.check_episodes(found);
        self.check_occurrences(found);
        self.check_shared_state(found);
        self.check_concurrency(found);

        check_keys(found, "participant_resource_budget_states", &self.participant_resource_budget_states, |it| {
            &it.state_ref
        });
        check_keys(found, "participant_resource_pool_states", &self.participant_resource_pool_states, |it| {
            &it.pool_state_ref
        });
        check_keys(found, "participant_resource_budget_events", &self.participant_resource_budget_events, |it| {
            &it.event_id
        });
        for (key, service) in &self.participant_execution_services {
            found.note("participant_execution_services", key, self.check_service(key, service));
        }
        for (key, state) in &self.participant_autonomous_execution_states {
            found.note("participant_autonomous_execution_states", key, self.check_schedule(key, state));
        }
    }

    fn episode_history(&self, participant: &str) -> &[EpisodeEvent] {
        self.participant_episode_history.get(participant).map_or(&[], Vec::as_slice)
    }

    fn check_episodes(&self, found: &mut Violations) {
        let episodes = &self.participant_episode_results;
        for key in episodes.keys().chain(self.participant_episode_history.keys()).collect::<BTreeSet<_>>() {
            found.note(
                "participant_episode_results",
                key,
                episode::check(key, episodes.get(key), self.episode_history(key)),
            );
        }
        for (key, records) in &self.participant_episode_closure_records {
            let events = self.episode_history(key).iter();
            let ends: HashSet<_> = events.map(|it| (&*it.episode_id, it.sequence_number, it.terminal_reason)).collect();
            let happened = records.iter().all(|it| {
                *it.participant_address == **key
                    && ends.contains(&(&it.episode_id, it.sequence_number, Some(it.mapped_terminal_reason)))
            });
            found.require(happened, "participant_episode_closure_records", key, "no episode ended as a record says");
        }
        for (key, events) in &self.participant_behavior_history {
            let earlier = self.episode_history(key).iter().map(|event| event.episode_id.as_str());
            let ids: HashSet<_> = earlier.chain(episodes.get(key).map(|episode| episode.episode_id.as_str())).collect();
            let ours = events
                .iter()
                .all(|it| *it.participant_address == **key && (ids.is_empty() || ids.contains(&*it.episode_id)));
            found.require(ours, "participant_behavior_history", key, "an event is of another participant or episode");
            let mut states = events.iter().flat_map(|event| &*event.behavior.shared_state_refs);
            let known = states.all(|name| self.has_shared_state(name));
            found.require(known, "participant_behavior_history", key, "an event names unknown shared state");
        }
    }

    fn check_occurrences(&self, found: &mut Violations) {
        let problem = "an event is of another participant, is repeated, or is out of turn";
        let is_new = |ids: &mut HashSet<Text>, key: &str, header: &Header| {
            header.participant_address.as_deref() == Some(key) && ids.insert(header.event_id.clone())
        };
        let mut ids = HashSet::new();
        for (key, events) in &self.participant_control_history {
            let mut turns = (1..).zip(events);
            let sound = turns
                .all(|(turn, it)| is_new(&mut ids, key, &it.header) && it.occurrence.occurrence_revision.get() == turn);
            found.require(sound, "participant_control_history", key, problem);
        }
        for (key, events) in &self.participant_crossing_history {
            let mut ids = HashSet::new();
            found.require(
                events.iter().all(|it| is_new(&mut ids, key, &it.header)),
                "participant_crossing_history",
                key,
                problem,
            );
        }
        let (mut ids, mut states) = (HashSet::new(), HashSet::new());
        for (key, records) in &self.information_state_history {
            let mut earlier = HashSet::new();
            let sound = records.iter().all(|it| {
                is_new(&mut ids, key, &it.header)
                    && it.ancestors().all(|name| earlier.contains(name))
                    && earlier.insert(&it.information_state_ref)
                    && states.insert(&it.information_state_ref)
            });
            found.require(sound, "information_state_history", key, problem);
        }
    }

    fn has_shared_state(&self, name: &str) -> bool {
        self.shared_state_records.contains_key(name) || self.shared_state_history.contains_key(name)
    }

    fn check_shared_state(&self, found: &mut Violations) {
        let problem = "a record or an access is of other state";
        for (key, record) in &self.shared_state_records {
            found.require(record.is_about(key), "shared_state_records", key, problem);
        }
        for (key, records) in &self.shared_state_history {
            found.require(records.iter().all(|record| record.is_about(key)), "shared_state_history", key, problem);
        }
    }

    fn check_concurrency(&self, found: &mut Violations) {
        let events = self.participant_behavior_history.values().flatten();
        let actions: HashSet<_> = events.map(|event| &event.behavior.action_instance_id).collect();
        check_keys(found, "joint_action_records", &self.joint_action_records, |it| &it.joint_action_set_id);
        for (key, joint) in &self.joint_action_records {
            let mut states = joint
                .access_sets
                .iter()
                .flat_map(|it| it.shared_state_read_refs.iter().chain(&it.shared_state_write_refs));
            let timed = joint.time_management_context_ref.as_deref().is_none_or(|name| {
                let context = self.time_management_contexts.get(name);
                context.is_some_and(|it| !joint.exact_concurrency_claim || it.claim_strength == TimeClaim::Exact)
            });
            let known = joint.member_event_refs.iter().all(|name| actions.contains(name))
                && states.all(|name| self.has_shared_state(name));
            found.require(known, "joint_action_records", key, "it names an unknown action or unknown shared state");
            found.require(
                timed,
                "joint_action_records",
                key,
                "its time context is unknown, or claims less than it does",
            );
        }
        check_keys(found, "time_management_contexts", &self.time_management_contexts, |it| &it.context_id);
        for (key, context) in self.time_management_contexts.iter().filter(|(_, it)| it.mode == TimeMode::Rollback) {
            let known = context.rollback_event_refs.iter().all(|name| actions.contains(name));
            found.require(known, "time_management_contexts", key, "it rolls back an unknown action");
        }
    }

    fn check_service(&self, key: &str, service: &ExecutionService) -> Checked {
        require(*service.execution_scope_ref == *key, "execution_scope_ref", "a record is under its own name")?;
        let named = service.resource_budget_state_refs.iter();
        let budgets: Vec<_> = named.filter_map(|name| self.participant_resource_budget_states.get(&**name)).collect();
        require(
            budgets.len() == service.resource_budget_state_refs.len(),
            "resource_budget_state_refs",
            "one is unknown",
        )?;
        let concurrency = ResourceKind::Standard(StandardResource::ConcurrentActions);
        let gauges = budgets.iter().filter(|budget| budget.pool.resource_kind == concurrency);
        let gauges: Vec<_> = gauges.map(|budget| (budget.limit, budget.reserved, budget.current_use)).collect();
        let agrees = gauges.is_empty() || gauges == [(service.capacity, service.reserved, service.in_flight)];
        require(agrees, "capacity", "the service's counts are those of its one budget of concurrent actions")
    }

    fn check_schedule(&self, key: &str, state: &AutonomousState) -> Checked {
        require(state.key() == key, "", "expected the key POLICY.state.PARTICIPANT")?;
        let clock = self.time_model_state.as_ref().and_then(|time| time.clocks.get(&state.clock_address));
        let in_step = clock.is_some_and(|clock| {
            clock.coordinate.segment == state.time_segment
                && (state.has_ended() || clock.state.as_str() == state.lifecycle_state.as_str())
        });
        require(in_step, "clock_address", "this clock is unknown, or in another segment or state")?;
        let episode = self.participant_episode_results.get(state.participant_address.as_str());
        require(
            episode.is_some_and(|it| it.is_live() && it.episode_id == *state.episode_id),
            "episode_id",
            "this is not the live episode",
        )
    }
}

fn check_keys<T>(found: &mut Violations, field: &str, records: &BTreeMap<String, T>, name: fn(&T) -> &Text) {
    for (key, record) in records {
        found.require(name(record).as_str() == key, field, key, "a record is under its own name");
    }
}
