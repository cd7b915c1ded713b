//! A participant's status and history, as its routes serve them.

use super::behavior::Behavior;
use crate::{
    Address, DateTime, Details, OperationId, RuntimeSnapshot, Text, Timestamp, WrittenTime,
    episode::{ControlAction, Episode, EpisodeEvent, EpisodeEventType, EpisodeStatus, TerminalReason, Version},
    record::record,
    strict::{Checked, require},
};

/// What a view is made from: one participant, in one revision of a snapshot that holds at least its results.
#[derive(Debug, Clone, Copy)]
pub struct Viewpoint<'a> {
    snapshot: &'a RuntimeSnapshot,
    revision: u64,
    participant: &'a Address,
    at: Timestamp,
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Completeness { Complete = "complete", Truncated = "truncated", Filtered = "filtered" }
}

record! {
    /// What every view says of itself.
    pub struct ViewHeader {
        pub view_id: Text,
        pub participant_address: Text,
        pub episode_id: Option<Text>,
        pub generated_at: DateTime,
        pub source_snapshot_ref: Text,
        pub visibility_projection_ref: Text,
        #[serde(default)]
        pub marking_definition_refs: Vec<Text>,
        pub redaction_policy_ref: Option<Text>,
    }

    /// `participant-status-view-v1`.
    pub struct StatusView(header: ViewHeader) where validate {
        pub episode_state: Option<EpisodeView>,
        #[serde(default)]
        pub open_operation_refs: Vec<Text>,
    }

    /// `participant-history-view-v1`: one episode's events.
    pub struct HistoryView(header: ViewHeader) where validate {
        #[serde(default)]
        pub episode_history: Vec<EpisodeEventView>,
        #[serde(default)]
        pub behavior_history: Vec<Behavior>,
        pub completeness: Completeness,
        pub completeness_basis: Option<Text>,
    }

    /// An [`Episode`], without whose and which it is.
    pub struct EpisodeView {
        #[serde(default)]
        state_schema_version: Version,
        pub sequence_number: u64,
        pub status: EpisodeStatus,
        pub terminal_reason: Option<TerminalReason>,
        pub initialized_at: WrittenTime,
        pub updated_at: WrittenTime,
        pub terminated_at: Option<WrittenTime>,
        pub last_control_action: ControlAction,
        pub previous_episode_id: Option<String>,
    }

    /// An [`EpisodeEvent`], without whose it is.
    pub struct EpisodeEventView {
        pub event_type: EpisodeEventType,
        pub timestamp: WrittenTime,
        pub sequence_number: u64,
        pub terminal_reason: Option<TerminalReason>,
        pub control_action: Option<ControlAction>,
        #[serde(default)]
        pub details: Details,
    }
}

impl<'a> Viewpoint<'a> {
    pub const fn new(snapshot: &'a RuntimeSnapshot, revision: u64, participant: &'a Address, at: Timestamp) -> Self {
        Self { snapshot, revision, participant, at }
    }

    /// `None` until the participant's first episode. `open` are its unfinished operations.
    pub fn status(self, open: &[OperationId]) -> Option<StatusView> {
        let episode = self.episode();
        let header = self.header("status", episode.map(|episode| episode.episode_id.as_str()), "current")?;
        let open_operation_refs = open.iter().map(Text::known).collect();
        Some(StatusView { header, episode_state: episode.map(EpisodeView::from), open_operation_refs })
    }

    /// `None` if the participant has had no such episode.
    pub fn history(self, episode_id: &str) -> Option<HistoryView> {
        Some(HistoryView {
            header: self.header("history", Some(episode_id), "")?,
            episode_history: self.events(episode_id).map(EpisodeEventView::from).collect(),
            behavior_history: self.behavior(episode_id).cloned().collect(),
            completeness: Completeness::Complete,
            completeness_basis: None,
        })
    }

    /// `None` if the participant, or that episode, is unknown. A view of no episode is named for `otherwise`.
    pub(super) fn header(self, kind: &str, episode_id: Option<&str>, otherwise: &str) -> Option<ViewHeader> {
        let Self { snapshot, revision, participant, at } = self;
        let known = match episode_id {
            Some(id) => {
                self.episode().is_some_and(|episode| episode.episode_id == id)
                    || self.events(id).next().is_some()
                    || self.behavior(id).next().is_some()
            }
            None => {
                self.episode().is_some()
                    || snapshot.participant_episode_history.contains_key(participant.as_str())
                    || snapshot.participant_behavior_history.contains_key(participant.as_str())
            }
        };
        let name = episode_id.unwrap_or(otherwise);
        known.then(|| ViewHeader {
            view_id: Text::known(format!("runtime.participant-view.{kind}.{participant}.{name}")),
            participant_address: participant.into(),
            episode_id: episode_id.and_then(|id| id.parse().ok()),
            generated_at: at.into(),
            source_snapshot_ref: Text::known(format!("runtime.snapshot.revision.{revision}")),
            visibility_projection_ref: Text::known(format!("runtime.visibility-projection.{kind}.{participant}.v1")),
            marking_definition_refs: Vec::new(),
            redaction_policy_ref: None,
        })
    }

    fn episode(self) -> Option<&'a Episode> {
        self.snapshot.participant_episode_results.get(self.participant.as_str())
    }

    fn events(self, episode_id: &str) -> impl Iterator<Item = &'a EpisodeEvent> {
        let history = self.snapshot.participant_episode_history.get(self.participant.as_str());
        history.into_iter().flatten().filter(move |event| event.episode_id == episode_id)
    }

    fn behavior(self, episode_id: &str) -> impl Iterator<Item = &'a Behavior> {
        let history = self.snapshot.participant_behavior_history.get(self.participant.as_str());
        history.into_iter().flatten().filter(move |event| *event.episode_id == *episode_id).map(|event| &event.behavior)
    }
}

impl StatusView {
    fn validate(&self) -> Checked {
        require(
            self.episode_state.is_none() || self.header.episode_id.is_some(),
            "episode_id",
            "an episode needs its id",
        )
    }
}

impl HistoryView {
    fn validate(&self) -> Checked {
        let ViewHeader { participant_address, episode_id, .. } = &self.header;
        require(episode_id.is_some(), "episode_id", "a history is of one episode")?;
        let explained = self.completeness == Completeness::Complete || self.completeness_basis.is_some();
        require(explained, "completeness_basis", "a history that is not complete says why")?;
        let events = serde_json::json!([self.episode_history, self.behavior_history]);
        let ours = names_only(&events, "participant_address", participant_address)
            && episode_id.iter().all(|id| names_only(&events, "episode_id", id));
        require(ours, "", "an event speaks of another participant or episode")
    }
}

/// Whether every member called `field`, at any depth, is `name` if it is text.
fn names_only(value: &serde_json::Value, field: &str, name: &str) -> bool {
    let mut within =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Details::values));
    value[field].as_str().is_none_or(|found| found == name) && within.all(|inner| names_only(inner, field, name))
}

impl From<&Episode> for EpisodeView {
    fn from(episode: &Episode) -> Self {
        Self {
            state_schema_version: Version::Only,
            sequence_number: episode.sequence_number,
            status: episode.status,
            terminal_reason: episode.terminal_reason,
            initialized_at: episode.initialized_at.clone(),
            updated_at: episode.updated_at.clone(),
            terminated_at: episode.terminated_at.clone(),
            last_control_action: episode.last_control_action,
            previous_episode_id: episode.previous_episode_id.clone(),
        }
    }
}

impl From<&EpisodeEvent> for EpisodeEventView {
    fn from(event: &EpisodeEvent) -> Self {
        let EpisodeEvent { event_type, timestamp, sequence_number, terminal_reason, control_action, details, .. } =
            event.clone();
        Self { event_type, timestamp, sequence_number, terminal_reason, control_action, details }
    }
}
