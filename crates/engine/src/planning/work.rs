//! One resource's part in an operation.

use reeve_backend::{Effect, drive::Work};
use reeve_contracts::{Address, ChangeAction, Resource};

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
}

impl Step {
    pub(crate) fn new(resource: Resource, action: ChangeAction, work: Work) -> Self {
        Self { resource, action, work, note: None, is_cleanup: false }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.resource.address
    }

    pub(crate) fn is_change(&self) -> bool {
        self.action != ChangeAction::Unchanged
    }

    pub(crate) fn effect(&self) -> Effect {
        match self.work {
            Work::Build { effect, .. } => effect,
            Work::Delete(_) => Effect::InPlace,
            Work::Nothing | Work::Entry | Work::Record { .. } => Effect::RecordOnly,
        }
    }
}
