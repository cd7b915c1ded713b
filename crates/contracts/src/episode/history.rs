//! What ties a participant's episode, its history and its closure records together.

use super::{ControlAction, Episode, EpisodeEvent, TerminalReason};
use crate::{
    InvalidDocument, NonEmpty, Text, WrittenTime,
    record::record,
    strict::{Checked, require},
};

/// Checks all that RAES asks of one participant's episode and its history, which may be empty.
pub fn check(participant: &str, episode: Option<&Episode>, history: &[EpisodeEvent]) -> Result<(), InvalidDocument> {
    let mut previous = None;
    for (index, event) in history.iter().enumerate() {
        check_event(participant, previous, event).map_err(|error| error.within(format_args!("history[{index}]")))?;
        previous = Some(event);
    }
    let Some(episode) = episode else { return Ok(()) };
    episode.validate()?;
    require(episode.participant_address == participant, "participant_address", "this is another participant")?;
    let leads_here = |last: &EpisodeEvent| {
        (&last.episode_id, last.sequence_number, last.terminal_reason)
            == (&episode.episode_id, episode.sequence_number, episode.terminal_reason)
    };
    require(previous.is_none_or(leads_here), "history", "its last event does not lead to the episode")
}

fn check_event(participant: &str, previous: Option<&EpisodeEvent>, event: &EpisodeEvent) -> Checked {
    event.validate()?;
    require(event.participant_address == participant, "participant_address", "this is another participant")?;
    let Some(previous) = previous else { return Ok(()) };
    if event.sequence_number == previous.sequence_number {
        return require(event.episode_id == previous.episode_id, "episode_id", "a sequence number keeps one id");
    }
    let begins = matches!(event.control_action, Some(ControlAction::Reset | ControlAction::Restart));
    let rises = begins && event.sequence_number > previous.sequence_number;
    require(rises, "sequence_number", "it never falls, and rises only at a reset or a restart")
}

crate::vocabulary! {
    /// How a learning environment said that an episode was over.
    #[non_exhaustive]
    pub enum ClosureSignal { RlTermination = "rl_termination", RlTruncation = "rl_truncation" }
}

record! {
    /// On what grounds an episode was given its terminal reason.
    pub struct ClosureRecord where validate {
        #[serde(default = "closure_version")]
        pub record_schema_version: Text,
        pub participant_address: Text,
        pub episode_id: Text,
        pub sequence_number: u64,
        pub source_signal: ClosureSignal,
        pub mapped_terminal_reason: TerminalReason,
        pub deriving_authority: Text,
        pub evidence_refs: NonEmpty<Text>,
        pub derived_at: WrittenTime,
    }
}

fn closure_version() -> Text {
    Text::known("participant-episode-closure-record/v1")
}

impl ClosureRecord {
    fn validate(&self) -> Checked {
        let follows = matches!(
            (self.source_signal, self.mapped_terminal_reason),
            (ClosureSignal::RlTermination, TerminalReason::Completed)
                | (ClosureSignal::RlTruncation, TerminalReason::Truncated | TerminalReason::TimedOut)
        );
        require(follows, "mapped_terminal_reason", "this does not follow from the signal")
    }
}
