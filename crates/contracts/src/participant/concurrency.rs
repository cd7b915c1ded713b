//! Actions that several participants take together, and the time in which they do.

use std::{
    collections::{BTreeSet, HashMap},
    num::NonZeroU64,
};

use super::{
    event::{Header, OrderingBasis},
    shared_state::ConflictPolicy,
};
use crate::{
    NonEmpty, SomeNames, Text,
    record::record,
    strict::{Checked, require},
};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Conflict {
        None = "none",
        ReadWrite = "read_write",
        WriteWrite = "write_write",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Isolation {
        None = "none",
        Serializable = "serializable",
        Snapshot = "snapshot",
        Causal = "causal",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Atomicity {
        SingleObject = "single_object",
        MultiObject = "multi_object",
        CoordinationInterval = "coordination_interval",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum TimeMode {
        Display = "display",
        Pacing = "pacing",
        Lookahead = "lookahead",
        Rollback = "rollback",
        Devs = "devs",
        Fmi = "fmi",
        BackendSerialized = "backend_serialized",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum TimeClaim { Display = "display", Bounded = "bounded", Exact = "exact", Unsupported = "unsupported" }
}

record! {
    /// Actions that overlapped, and how their conflict was settled (`participant-joint-action-record-v1`).
    pub struct JointAction(header: Header) where validate {
        pub joint_action_set_id: Text,
        pub member_event_refs: SomeNames,
        pub access_sets: NonEmpty<AccessSet>,
        pub conflict_class: Conflict,
        pub conflict_policy: ConflictPolicy,
        pub isolation_guarantee: Isolation,
        pub atomicity_scope: Atomicity,
        #[serde(default)]
        pub realized_order: Vec<Text>,
        pub simultaneity_group_ref: Option<Text>,
        pub time_management_context_ref: Option<Text>,
        #[serde(default)]
        pub participant_observation_refs: Vec<Text>,
        #[serde(default)]
        pub rollback_event_refs: Vec<Text>,
        pub retry_limit: Option<u64>,
        pub timeout_policy_ref: Option<Text>,
        pub fairness_policy_ref: Option<Text>,
        #[serde(default)]
        pub unsupported_disclosure: bool,
        #[serde(default)]
        pub exact_concurrency_claim: bool,
    }

    /// What one member of a joint action touched.
    pub struct AccessSet {
        pub member_event_ref: Text,
        #[serde(default)]
        pub shared_state_read_refs: Vec<Text>,
        #[serde(default)]
        pub shared_state_write_refs: Vec<Text>,
        #[serde(default)]
        pub exclusive_resource_refs: Vec<Text>,
        #[serde(default)]
        pub visibility_effect_refs: Vec<Text>,
        #[serde(default)]
        pub evidence_stream_refs: Vec<Text>,
    }

    /// How time advances for joint actions (`participant-time-management-context-v1`).
    pub struct TimeManagement(header: Header) where validate {
        pub context_id: Text,
        pub mode: TimeMode,
        pub claim_strength: TimeClaim,
        pub basis: OrderingBasis,
        pub clock_ref: Option<Text>,
        pub lookahead: Option<u64>,
        pub advance_by: Option<NonZeroU64>,
        #[serde(default)]
        pub rollback_event_refs: Vec<Text>,
        #[serde(default)]
        pub unsupported_disclosure: bool,
        #[serde(default)]
        pub backend_serialized: bool,
    }
}

impl JointAction {
    fn validate(&self) -> Checked {
        let members: BTreeSet<_> = self.member_event_refs.iter().collect();
        let are_members = |names: Vec<&Text>| names.len() == members.len() && BTreeSet::from_iter(names) == members;
        let covered = are_members(self.access_sets.iter().map(|set| &set.member_event_ref).collect());
        require(covered, "access_sets", "expected one for each member")?;
        let ordered = !self.realized_order.is_empty();
        require(
            !ordered || are_members(self.realized_order.iter().collect()),
            "realized_order",
            "expected each member once",
        )?;
        let may_be_exact = !self.unsupported_disclosure && self.time_management_context_ref.is_some();
        require(
            may_be_exact || !self.exact_concurrency_claim,
            "exact_concurrency_claim",
            "this needs support and a time context",
        )?;

        let (conflict, rolled_back) = (self.conflict(), !self.rollback_event_refs.is_empty());
        let settled = match self.conflict_policy {
            ConflictPolicy::Unsupported => {
                return require(self.unsupported_disclosure, "conflict_policy", "`unsupported` must be disclosed");
            }
            ConflictPolicy::None => conflict == Conflict::None,
            ConflictPolicy::Serialize => ordered,
            ConflictPolicy::Retry => rolled_back && self.retry_limit.is_some(),
            _ => true,
        };
        require(settled, "conflict_policy", "the record does not show that this policy was followed")?;
        let classed =
            self.conflict_class == conflict || (self.unsupported_disclosure && self.conflict_class != Conflict::None);
        require(classed, "conflict_class", "this is not what the access sets show")?;
        require(
            ordered || self.isolation_guarantee != Isolation::Serializable,
            "realized_order",
            "serializability needs one",
        )?;
        let recoverable =
            self.atomicity_scope != Atomicity::MultiObject || conflict == Conflict::None || ordered || rolled_back;
        require(recoverable, "atomicity_scope", "a conflict over several objects needs an order or a rollback")
    }

    /// The worst collision between two members.
    fn conflict(&self) -> Conflict {
        let mut writers = HashMap::new();
        for (member, set) in self.access_sets.iter().enumerate() {
            let exclusive = set.exclusive_resource_refs.iter().map(|resource| format!("resource:{resource}"));
            for name in set.shared_state_write_refs.iter().map(Text::to_string).chain(exclusive) {
                if writers.insert(name, member).is_some_and(|other| other != member) {
                    return Conflict::WriteWrite;
                }
            }
        }
        let reads_anothers = |(member, set): (usize, &AccessSet)| {
            set.shared_state_read_refs
                .iter()
                .any(|name| writers.get(name.as_str()).is_some_and(|other| *other != member))
        };
        if self.access_sets.iter().enumerate().any(reads_anothers) { Conflict::ReadWrite } else { Conflict::None }
    }
}

impl TimeManagement {
    fn validate(&self) -> Checked {
        let (clocked, by_wall) = (self.clock_ref.is_some(), self.basis == OrderingBasis::WallClockOnly);
        let supported = match self.claim_strength {
            TimeClaim::Display => true,
            TimeClaim::Unsupported => !by_wall,
            TimeClaim::Bounded => !by_wall && clocked,
            TimeClaim::Exact => !by_wall && clocked && !self.unsupported_disclosure,
        };
        require(supported, "claim_strength", "the clock and the basis do not support this claim")?;
        let equipped = match self.mode {
            TimeMode::Display => true,
            TimeMode::Pacing => self.advance_by.is_some(),
            TimeMode::Lookahead => self.lookahead.is_some(),
            TimeMode::Rollback => !self.rollback_event_refs.is_empty(),
            TimeMode::Devs | TimeMode::Fmi => clocked && !by_wall,
            TimeMode::BackendSerialized => {
                clocked && self.backend_serialized && self.basis == OrderingBasis::SerializedBackendOrder
            }
            TimeMode::Unsupported => self.unsupported_disclosure,
        };
        require(equipped, "mode", "the context lacks what this mode needs")
    }
}
