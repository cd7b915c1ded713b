//! What a participant attempted, what that changed, and what it then saw.

mod history;

pub use self::history::check_history;
use super::{
    action::ActionResult,
    attribution::{Attribution, Interpretation},
    event::{Admission, Phase, PhaseRealization},
    execution::PolicyProfile,
};
use crate::{
    Distinct, Names, Text, WrittenTime,
    record::record,
    strict::{Checked, require},
};

crate::vocabulary! {
    #[non_exhaustive]
    pub enum BehaviorKind {
        ActionAttempted = "action_attempted",
        StateTransitionRecorded = "state_transition_recorded",
        ObservationEmitted = "observation_emitted",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ObservationStatus { Terminal = "terminal", OrphanedAction = "orphaned_action" }
}

crate::vocabulary! {
    /// Where a native operation stands.
    #[non_exhaustive]
    pub enum Progress {
        Submitted = "submitted",
        Acknowledged = "acknowledged",
        Running = "running",
        Blocked = "blocked",
        Completed = "completed",
        Partial = "partial",
        Failed = "failed",
        TimedOut = "timed_out",
        Cancelled = "cancelled",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum InteractionClass {
        Coordination = "coordination",
        Contention = "contention",
        Interference = "interference",
        SharedStateChange = "shared_state_change",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum TimeDomain {
        EpisodeStep = "episode_step",
        ScenarioTime = "scenario_time",
        SimulationTime = "simulation_time",
        BackendTime = "backend_time",
        WallClockTime = "wall_clock_time",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum EventPoint {
        Submit = "submit",
        Start = "start",
        End = "end",
        Observed = "observed",
        Effective = "effective",
        Deadline = "deadline",
        WindowOpen = "window_open",
        WindowClose = "window_close",
        Reset = "reset",
        Replay = "replay",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Timing { Drawn = "drawn", NextOpening = "next_opening", Retry = "retry", Burst = "burst" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum DrawPurpose {
        ConditionAssignment = "condition-assignment",
        SamplingSelection = "sampling-selection",
        SchedulerTiebreak = "scheduler-tiebreak",
        AgentPolicy = "agent-policy",
        ObservationNoise = "observation-noise",
        Other = "other",
    }
}

record! {
    /// One item of a `participant-behavior-history-event-stream-v1`.
    pub struct BehaviorEvent(behavior: Behavior) {
        pub participant_address: Text,
        pub episode_id: Text,
    }

    /// A behavior event, without whose it is.
    pub struct Behavior where validate {
        pub event_type: BehaviorKind,
        pub timestamp: WrittenTime,
        pub action_instance_id: Text,
        pub action_contract_address: Option<Text>,
        pub observation_boundary_address: Option<Text>,
        pub observation_status: Option<ObservationStatus>,
        pub actor_provenance: Option<Text>,
        pub lifecycle_phase: Option<Phase>,
        pub phase_realization: Option<PhaseRealization>,
        pub admission_disposition: Option<Admission>,
        pub operation_ref: Option<Text>,
        pub operation_state: Option<Progress>,
        pub state_transition_kind: Option<Text>,
        pub post_state_digest: Option<Text>,
        pub joint_action_set_id: Option<Text>,
        pub realized_order: Option<u64>,
        pub interaction_class: Option<InteractionClass>,
        pub interaction_ref: Option<Text>,
        #[serde(default)]
        pub shared_state_refs: Names,
        pub action_result: Option<Box<ActionResult>>,
        #[serde(default)]
        pub attribution_edges: Vec<Attribution>,
        #[serde(default)]
        pub outcome_interpretations: Vec<Interpretation>,
        #[serde(default)]
        pub temporal_contexts: Vec<ActionTime>,
        pub activity_provenance: Option<Box<ActivityProvenance>>,
        #[serde(default)]
        pub details: Shown,
    }

    /// What an observation showed.
    #[derive(Default)]
    pub struct Shown {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub visible_refs: Vec<Text>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub disclosed_refs: Vec<Text>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub evidence_refs: Vec<Text>,
    }

    /// By which clock an action is timed.
    pub struct ActionTime {
        pub temporal_contract_id: Text,
        pub time_domain: TimeDomain,
        pub clock_authority: Text,
        pub event_points: Distinct<EventPoint, 1>,
        pub observation_point: Text,
        #[serde(default)]
        pub backend_disclosure_refs: Names,
        pub reset_boundary: Option<Text>,
        pub replay_boundary: Option<Text>,
    }

    /// Why a scheduler chose this action at this time.
    pub struct ActivityProvenance where validate {
        pub policy_address: Text,
        pub policy_profile: PolicyProfile,
        pub occurrence_id: Text,
        pub attempt_id: Text,
        pub predecessor_attempt_id: Option<Text>,
        pub candidate_id: Text,
        #[serde(default)]
        pub dependency_candidate_ids: Vec<Text>,
        pub timing_tick: u64,
        pub timing_disposition: Timing,
        pub burst_position: u64,
        pub random_control_id: Text,
        pub random_profile_id: Text,
        pub random_address: Draw,
        pub terminal_outcome: Text,
    }

    /// The place of one draw in a random stream.
    pub struct Draw {
        pub namespace: Text,
        pub policy_address: Text,
        pub participant_address: Text,
        pub time_segment: u64,
        pub occurrence_ordinal: u64,
        pub draw_purpose: DrawPurpose,
        pub local_coordinate: u64,
    }
}

impl Behavior {
    fn validate(&self) -> Checked {
        let phase = self.lifecycle_phase;
        require(
            phase.is_some() == self.phase_realization.is_some(),
            "phase_realization",
            "this and `lifecycle_phase` come together",
        )?;
        let admitted = (phase == Some(Phase::SelectionOrAdmission)) == self.admission_disposition.is_some();
        require(admitted, "admission_disposition", "the phase of admission has one, and no other has")?;
        let operates = self.operation_ref.is_some() || self.operation_state.is_some();
        require(
            !operates || phase == Some(Phase::ExecutionAttempt),
            "lifecycle_phase",
            "only execution has an operation",
        )?;
        let kind = phase.map(|phase| match phase {
            Phase::IntentOrProposal | Phase::SelectionOrAdmission | Phase::ExecutionAttempt => {
                BehaviorKind::ActionAttempted
            }
            Phase::StateUpdateCommit => BehaviorKind::StateTransitionRecorded,
            Phase::ObservationEmission => BehaviorKind::ObservationEmitted,
        });
        require(kind.is_none_or(|kind| kind == self.event_type), "lifecycle_phase", "this does not fit the event")
    }
}

impl ActivityProvenance {
    fn validate(&self) -> Checked {
        require(self.policy_profile != PolicyProfile::V1, "policy_profile", "the first profile makes no draws")?;
        let Draw { policy_address, participant_address, .. } = &self.random_address;
        let addressed = policy_address.starts_with("participant.autonomous-execution.")
            && participant_address.starts_with("participant.behavior.");
        require(addressed, "random_address", "expected the addresses of a policy and a participant")
    }
}
