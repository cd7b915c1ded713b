//! The journal, as the engine writes it and as those who follow an operation read it.

use reeve_backend::Effect;
use reeve_contracts::{Address, ChangeAction, Json, OperationState, ResourceType, Timestamp};
use reeve_store::{JournalRecord, NewRecord};
use reeve_wire::Stage;
use serde::{Deserialize, Serialize};

use crate::{Error, error::decode};

/// One record of an operation's journal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Rises in commit order within an environment.
    pub sequence: u64,
    pub at: Timestamp,
    /// The resource that it concerns, if it concerns one.
    pub address: Option<Address>,
    pub happening: Happening,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
#[non_exhaustive]
pub enum Happening {
    /// The operation entered a state.
    Entered {
        state: OperationState,
    },
    /// It has its plan, and this many resources will end as `Settled`, `Failed` or `Skipped`.
    Planned {
        changes: usize,
    },
    /// The intent to call the backend. It is durable before the call.
    Begun {
        stage: Stage,
        resource_type: ResourceType,
        action: ChangeAction,
        effect: Effect,
    },
    /// A node is made, and waits for what is placed on it.
    Made,
    Waiting {
        note: String,
    },
    /// Its call failed as `reason` says, and is made again after a pause, for the `retry`th time of at most `of`.
    Retrying {
        retry: u32,
        of: u32,
        pause_ms: u64,
        reason: String,
    },
    /// The resource is as planned. Only a change that is not record-only was `Begun`.
    Settled {
        resource_type: ResourceType,
        action: ChangeAction,
        effect: Effect,
    },
    /// With no address, the whole operation could not go on.
    Failed(Failure),
    /// It was left undone, because of the failure at `because` or, with none, because the operation stopped.
    Skipped {
        because: Option<Address>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The code of its diagnostic in the operation's status.
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// Where the scenario declares the resource, as `FILE:LINE:COLUMN`.
    pub place: Option<String>,
    /// Whether the host is at fault, and not the scenario.
    pub host_lacks: bool,
    pub may_have_effect: bool,
}

impl Failure {
    /// The code of a failure whose words are a backend's.
    pub(crate) const CALL_FAILED: &str = "runtime.backend-call-failed";

    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        let (code, message) = (code.to_owned(), message.into());
        Self { code, message, hint: None, place: None, host_lacks: false, may_have_effect: false }
    }

    /// Of a result that the gate refused. What the call made is there all the same.
    pub(crate) fn breach(rule: impl Into<String>) -> Self {
        Self { may_have_effect: true, ..Self::new(reeve_planner::gate::BREACH, rule) }
    }
}

impl From<reeve_backend::Error> for Failure {
    fn from(error: reeve_backend::Error) -> Self {
        Self {
            hint: error.hint().map(str::to_owned),
            host_lacks: error.kind() == reeve_backend::ErrorKind::Host,
            may_have_effect: error.may_have_effect(),
            ..Self::new(Self::CALL_FAILED, error.to_string())
        }
    }
}

impl Happening {
    pub(crate) fn record(&self, address: Option<&Address>) -> NewRecord {
        let kind = match self {
            Self::Entered { state } => state.as_str(),
            Self::Planned { .. } => "planned",
            Self::Begun { .. } => "begun",
            Self::Made => "made",
            Self::Waiting { .. } => "waiting",
            Self::Retrying { .. } => "retrying",
            Self::Settled { .. } => "settled",
            Self::Failed(_) => "error",
            Self::Skipped { .. } => "skipped",
        };
        NewRecord { kind, address: address.cloned(), detail: Some(Json::new(self)) }
    }
}

impl Event {
    pub(crate) fn read(record: JournalRecord) -> Result<Self, Error> {
        // The store writes transitions itself, as the bare name of a state.
        let happening = match record.kind.parse() {
            Ok(state) => Happening::Entered { state },
            Err(_) => decode(&record.detail.unwrap_or_default(), "journal record")?,
        };
        Ok(Self { sequence: record.sequence, at: record.at, address: record.address, happening })
    }
}
