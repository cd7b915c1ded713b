use crate::{
    Details, Timestamp, WrittenTime,
    record::record,
    strict::{Checked, require, require_filled},
    vocabulary::constant,
};

constant!(pub(crate) Version = "participant-episode-state/v1");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum EpisodeStatus { Initializing = "initializing", Running = "running", Terminated = "terminated" }
}

crate::vocabulary! {
    /// Why an episode ended. None of these is a verdict on the participant's work.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum TerminalReason {
        /// The participant stopped, which does not say that it succeeded.
        Completed = "completed",
        TimedOut = "timed_out",
        Truncated = "truncated",
        #[default]
        Interrupted = "interrupted",
    }
}

crate::vocabulary! {
    /// What began an episode.
    #[non_exhaustive]
    pub enum ControlAction { Initialize = "initialize", Reset = "reset", Restart = "restart" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum EpisodeEventType {
        Initialized = "episode_initialized",
        Running = "episode_running",
        Completed = "episode_completed",
        TimedOut = "episode_timed_out",
        Truncated = "episode_truncated",
        Interrupted = "episode_interrupted",
        Reset = "episode_reset",
        Restarted = "episode_restarted",
    }
}

impl TerminalReason {
    pub const fn event(self) -> EpisodeEventType {
        match self {
            Self::Completed => EpisodeEventType::Completed,
            Self::TimedOut => EpisodeEventType::TimedOut,
            Self::Truncated => EpisodeEventType::Truncated,
            Self::Interrupted => EpisodeEventType::Interrupted,
        }
    }
}

impl ControlAction {
    pub const fn event(self) -> EpisodeEventType {
        match self {
            Self::Initialize => EpisodeEventType::Initialized,
            Self::Reset => EpisodeEventType::Reset,
            Self::Restart => EpisodeEventType::Restarted,
        }
    }
}

impl EpisodeEventType {
    pub fn terminal_reason(self) -> Option<TerminalReason> {
        TerminalReason::ALL.iter().copied().find(|reason| reason.event() == self)
    }

    fn control_action(self) -> Option<ControlAction> {
        ControlAction::ALL.iter().copied().find(|action| action.event() == self)
    }
}

record! {
    /// A participant's current episode (`participant-episode-state-envelope-v1`).
    pub struct Episode where validate {
        state_schema_version: Version,
        pub participant_address: String,
        pub episode_id: String,
        pub sequence_number: u64,
        pub status: EpisodeStatus,
        pub terminal_reason: Option<TerminalReason>,
        pub initialized_at: WrittenTime,
        pub updated_at: WrittenTime,
        pub terminated_at: Option<WrittenTime>,
        pub last_control_action: ControlAction,
        pub previous_episode_id: Option<String>,
    }

    /// One item of a `participant-episode-history-event-stream-v1`.
    pub struct EpisodeEvent where validate {
        pub event_type: EpisodeEventType,
        pub timestamp: WrittenTime,
        pub participant_address: String,
        pub episode_id: String,
        pub sequence_number: u64,
        pub terminal_reason: Option<TerminalReason>,
        pub control_action: Option<ControlAction>,
        #[serde(default)]
        pub details: Details,
    }
}

impl Episode {
    pub(super) fn running(
        participant: &str,
        id: String,
        action: ControlAction,
        after: Option<&Self>,
        at: Timestamp,
    ) -> Self {
        Self {
            state_schema_version: Version::Only,
            participant_address: participant.to_owned(),
            episode_id: id,
            sequence_number: after.map_or(0, |previous| previous.sequence_number.saturating_add(1)),
            status: EpisodeStatus::Running,
            terminal_reason: None,
            initialized_at: at.into(),
            updated_at: at.into(),
            terminated_at: None,
            last_control_action: action,
            previous_episode_id: after.map(|previous| previous.episode_id.clone()),
        }
    }

    /// Whether the participant may act.
    pub fn is_live(&self) -> bool {
        self.status != EpisodeStatus::Terminated
    }

    /// The event that says how this episode was last updated.
    pub(super) fn event(&self, event_type: EpisodeEventType, details: Details) -> EpisodeEvent {
        EpisodeEvent {
            event_type,
            timestamp: self.updated_at.clone(),
            participant_address: self.participant_address.clone(),
            episode_id: self.episode_id.clone(),
            sequence_number: self.sequence_number,
            terminal_reason: event_type.terminal_reason(),
            control_action: event_type.control_action(),
            details,
        }
    }

    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("participant_address", &self.participant_address), ("episode_id", &self.episode_id)])?;
        let agree = self.is_live() == self.terminal_reason.is_none() && self.is_live() == self.terminated_at.is_none();
        require(agree, "status", "a terminated episode has its reason and its time, and no other has either")?;
        let first = self.sequence_number == 0;
        let initialized = self.last_control_action == ControlAction::Initialize;
        require(first == initialized, "last_control_action", "the first episode is initialized, and no other is")?;
        let follows =
            self.previous_episode_id.as_ref().map_or(first, |id| !first && !id.is_empty() && *id != self.episode_id);
        require(follows, "previous_episode_id", "every episode but the first follows another")
    }
}

impl EpisodeEvent {
    pub(super) fn validate(&self) -> Checked {
        require_filled(&[("participant_address", &self.participant_address), ("episode_id", &self.episode_id)])?;
        let kind = self.event_type;
        require(self.terminal_reason == kind.terminal_reason(), "terminal_reason", "this does not fit the event")?;
        require(self.control_action == kind.control_action(), "control_action", "this does not fit the event")?;
        let in_turn = self
            .control_action
            .is_none_or(|action| (action == ControlAction::Initialize) == (self.sequence_number == 0));
        require(in_turn, "sequence_number", "the first episode is initialized, and no other is")
    }
}
