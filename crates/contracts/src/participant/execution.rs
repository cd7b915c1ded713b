//! Participants that a backend drives itself: the service that does so, and its schedule for each.

use std::{collections::BTreeMap, num::NonZeroU64};

use serde_json::{Value, json};

use crate::{
    Address, AnyDigest, Digest, Names, SomeNames, Text,
    record::record,
    strict::{Checked, require},
    vocabulary::constant,
};

constant!(ServiceVersion = "participant-execution-service-state/v1");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ExecutionAction {
        Start = "start",
        Pause = "pause",
        Resume = "resume",
        Drain = "drain",
        Reset = "reset",
        Teardown = "teardown",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Lifecycle {
        Stopped = "stopped",
        Starting = "starting",
        Running = "running",
        Pausing = "pausing",
        Paused = "paused",
        Draining = "draining",
        Quiescent = "quiescent",
        Resetting = "resetting",
        TearingDown = "tearing_down",
        Terminated = "terminated",
        Failed = "failed",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Health { Healthy = "healthy", Degraded = "degraded", Unhealthy = "unhealthy", Unknown = "unknown" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Readiness { Ready = "ready", NotReady = "not_ready", Unknown = "unknown" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ScheduleState { Running = "running", Paused = "paused", Completed = "completed", Failed = "failed" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum PolicyProfile {
        V1 = "participant-autonomous-execution/v1",
        V2 = "participant-autonomous-execution/v2",
        V3 = "participant-autonomous-execution/v3",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum NextTiming { Cadence = "cadence", Drawn = "drawn", NextOpening = "next_opening" }
}

record! {
    /// The body of `POST /participant-executions/{scope}/control`.
    pub struct ExecutionControl where validate {
        pub action: ExecutionAction,
        pub expected_generation: u64,
        /// For `drain`, and for nothing else.
        pub timeout_seconds: Option<NonZeroU64>,
    }

    /// `participant-execution-service-state-v1`.
    pub struct ExecutionService where validate {
        #[serde(default)]
        schema_version: ServiceVersion,
        pub execution_scope_ref: Text,
        pub policy_address: Text,
        pub desired_lifecycle: Lifecycle,
        pub observed_lifecycle: Lifecycle,
        pub generation: u64,
        pub observed_generation: u64,
        pub health: Health,
        pub readiness: Readiness,
        pub accepting_new_work: bool,
        pub draining: bool,
        pub quiescent: bool,
        pub resources_released: bool,
        pub policy_digest: AnyDigest,
        pub binding_digest: AnyDigest,
        pub time_declaration_digest: AnyDigest,
        #[serde(default)]
        pub scheduler_state_refs: Names,
        #[serde(default)]
        pub resource_budget_state_refs: Names,
        pub capacity: NonZeroU64,
        pub reserved: u64,
        pub in_flight: u64,
        pub last_transition_ref: Text,
        #[serde(default)]
        pub pacing_deviation_refs: Names,
        pub evidence_refs: SomeNames,
    }

    /// Where one participant stands in its policy. The fields from `profile` on are absent under the first profile.
    pub struct AutonomousState where validate {
        pub policy_address: Address,
        pub policy_digest: Digest,
        pub participant_address: Address,
        pub episode_id: Text,
        pub participant_implementation_ref: Address,
        pub clock_address: Address,
        pub time_segment: u64,
        pub lifecycle_state: ScheduleState,
        pub next_tick: u64,
        pub next_action_index: u64,
        pub attempted_actions: u64,
        pub succeeded_actions: u64,
        pub failed_actions: u64,
        #[serde(default)]
        pub in_flight: u64,
        pub last_action_instance_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub profile: Option<PolicyProfile>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub occurrence_ordinal: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub current_retry: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub burst_position: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub burst_size: Option<NonZeroU64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub next_timing_disposition: Option<NextTiming>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub last_candidate_id: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub completed_candidate_ids: Option<Names>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub candidate_cooldown_until: Option<BTreeMap<Text, i64>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub random_control_id: Option<Text>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub random_profile_id: Option<Text>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub random_namespace: Option<Text>,
    }
}

impl ExecutionControl {
    pub const fn new(action: ExecutionAction, expected_generation: u64, timeout_seconds: Option<NonZeroU64>) -> Self {
        Self { action, expected_generation, timeout_seconds }
    }

    /// What the [request commitment](crate::request_commitment) covers: a `participant-execution-control-v1`.
    pub fn committed(&self, scope: &str) -> Value {
        let mut request = json!(self);
        request["schema_version"] = "participant-execution-control/v1".into();
        request["execution_scope_ref"] = scope.into();
        crate::plan::drop_null_fields(&mut request);
        request
    }

    fn validate(&self) -> Checked {
        let timed = (self.action == ExecutionAction::Drain) == self.timeout_seconds.is_some();
        require(timed, "timeout_seconds", "`drain` has a timeout, and no other action has")
    }
}

impl ExecutionService {
    fn validate(&self) -> Checked {
        let (busy, seen) = (self.reserved.saturating_add(self.in_flight), self.observed_lifecycle);
        require(self.observed_generation <= self.generation, "observed_generation", "this is ahead of `generation`")?;
        require(busy <= self.capacity.get(), "capacity", "more than this is reserved or in flight")?;
        let able = matches!(seen, Lifecycle::Starting | Lifecycle::Running) && self.readiness == Readiness::Ready;
        require(able || !self.accepting_new_work, "accepting_new_work", "the service is not running and ready")?;
        let agree = self.draining == (seen == Lifecycle::Draining)
            && self.resources_released == (seen == Lifecycle::Terminated);
        require(agree, "observed_lifecycle", "`draining` or `resources_released` says otherwise")?;
        require(busy == 0 || !self.quiescent, "quiescent", "work is reserved or in flight")
    }
}

impl AutonomousState {
    /// Its key in a snapshot.
    pub fn key(&self) -> String {
        format!("{}.state.{}", self.policy_address, self.participant_address)
    }

    pub const fn has_ended(&self) -> bool {
        matches!(self.lifecycle_state, ScheduleState::Completed | ScheduleState::Failed)
    }

    fn validate(&self) -> Checked {
        let accounted = self.succeeded_actions.saturating_add(self.failed_actions).saturating_add(self.in_flight);
        require(
            accounted == self.attempted_actions,
            "attempted_actions",
            "each has succeeded, failed or is in flight",
        )?;
        require(self.in_flight == 0 || !self.has_ended(), "in_flight", "the schedule has ended")?;
        require(
            self.current_retry.unwrap_or(0) <= self.attempted_actions,
            "current_retry",
            "there were fewer attempts",
        )?;
        let draws = self.profile.is_some_and(|profile| profile != PolicyProfile::V1);
        let stream = [&self.random_control_id, &self.random_profile_id, &self.random_namespace];
        require(
            stream.iter().all(|part| part.is_some() == draws),
            "profile",
            "only the later profiles name a random stream, and they must",
        )
    }
}
