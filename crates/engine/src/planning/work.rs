//! One resource's part in an operation.

use reeve_backend::{Effect, Holding, drive::Work};
use reeve_contracts::{Address, ChangeAction, Resource};

/// The reason of an owed mark that only a replacement pays. Being a mark, it outlives the operation that made it.
pub(crate) const TO_BE_REPLACED: &str = "it is to be replaced";
/// The reason of the owed mark that each call leaves until it is settled.
pub(crate) const UNFINISHED: &str = "its last change has not finished";

#[derive(Debug)]
pub(crate) struct Step {
    /// As planned, secrets included; for a delete, as it is held.
    pub(crate) resource: Resource,
    pub(crate) action: ChangeAction,
    pub(crate) work: Work,
    /// The backend's words for what it will do.
    pub(crate) note: Option<String>,
    /// It deletes what a failed attempt left behind, of which no snapshot or RAES plan knows.
    pub(crate) is_cleanup: bool,
    /// It is an update only because RAES never compares credentials.
    pub(crate) is_nominal: bool,
}

impl Step {
    pub(crate) fn new(resource: Resource, action: ChangeAction, work: Work) -> Self {
        Self { resource, action, work, note: None, is_cleanup: false, is_nominal: false }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.resource.address
    }

    pub(crate) fn is_change(&self) -> bool {
        self.action != ChangeAction::Unchanged
    }

    /// What the backend must delete: for good, or to make room for its replacement.
    pub(crate) fn doomed(&self) -> Option<&Holding> {
        match &self.work {
            Work::Delete(holding) => Some(holding),
            Work::Build { effect: Effect::Replace, previous, .. } => previous.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn effect(&self) -> Effect {
        match self.work {
            Work::Build { effect, .. } => effect,
            Work::Delete(_) => Effect::InPlace,
            Work::Nothing | Work::Entry | Work::Record { .. } => Effect::RecordOnly,
        }
    }
}
