//! What a planned objective or condition binding promises about its result, and whether a result keeps that promise.

use serde::{Deserialize, Serialize};

use super::{EvaluationEvent, EvaluationEventType, EvaluationResult, EvaluationStatus, Version};
use crate::{
    InvalidDocument, Json, Text,
    strict::{Checked, require},
    timestamp::require_in_order,
};

/// A payload's `result_contract`: what a verdict consists of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ResultContract {
    #[serde(default)]
    state_schema_version: Version,
    pub resource_type: Text,
    #[serde(default)]
    pub supports_passed: bool,
    #[serde(default)]
    pub supports_score: bool,
    pub fixed_max_score: Option<u64>,
}

/// A payload's `execution_contract`: the statuses and events that may occur.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExecutionContract {
    #[serde(default)]
    state_schema_version: Version,
    pub resource_type: Text,
    #[serde(default = "every_status")]
    pub allowed_statuses: Vec<String>,
    #[serde(default = "every_event")]
    pub history_event_types: Vec<String>,
    #[serde(default = "crate::authority::yes")]
    pub requires_start_event: bool,
}

fn every_status() -> Vec<String> {
    EvaluationStatus::ALL.iter().map(ToString::to_string).collect()
}

fn every_event() -> Vec<String> {
    EvaluationEventType::ALL.iter().map(ToString::to_string).collect()
}

/// Both contracts of one resource.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Contract {
    pub result_contract: ResultContract,
    pub execution_contract: ExecutionContract,
}

impl Contract {
    /// Reads them from a payload. A proposition or an assertion has none, and so has no result.
    pub fn of(payload: &Json) -> Result<Self, InvalidDocument> {
        payload.read().map_err(|error| error.within("payload"))
    }

    /// Checks all that RAES asks of a result and its history, which may be empty.
    pub fn check(&self, result: &EvaluationResult, history: &[EvaluationEvent]) -> Result<(), InvalidDocument> {
        result.validate()?;
        self.result_contract.check(result)?;
        let contract = &self.execution_contract;
        let lists = |words: &[String], word: &str| words.iter().any(|listed| listed == word);
        require(lists(&contract.allowed_statuses, result.status.as_str()), "status", "the contract does not allow it")?;

        require_in_order(history.iter().map(|event| &event.timestamp))?;
        for (index, event) in history.iter().enumerate() {
            let allowed = lists(&contract.allowed_statuses, event.status.as_str())
                && lists(&contract.history_event_types, event.event_type.as_str());
            let checked = event.validate().and(require(allowed, "", "the contract does not allow this event"));
            checked.map_err(|error| error.within(format_args!("history[{index}]")))?;
        }
        let (Some(first), Some(last)) = (history.first(), history.last()) else { return Ok(()) };
        let started = !contract.requires_start_event || first.event_type == EvaluationEventType::Started;
        require(started, "history", "it begins with `evaluation_started`")?;
        let agrees = match result.status {
            EvaluationStatus::Pending => true,
            EvaluationStatus::Running => {
                !matches!(last.event_type, EvaluationEventType::Ready | EvaluationEventType::Failed)
            }
            EvaluationStatus::Ready => last.event_type == EvaluationEventType::Ready,
            EvaluationStatus::Failed => last.event_type == EvaluationEventType::Failed,
        };
        require(agrees, "history", "its last event does not lead to the status")
    }
}

impl ResultContract {
    fn check(&self, result: &EvaluationResult) -> Checked {
        let sound = self.supports_score || self.fixed_max_score.is_none();
        require(sound, "payload.result_contract.fixed_max_score", "this needs `supports_score`")?;
        require(result.resource_type == *self.resource_type, "resource_type", "this is not the entry's")?;
        let ready = result.status == EvaluationStatus::Ready;
        require(result.passed.is_some() == (ready && self.supports_passed), "passed", "the contract says otherwise")?;
        require(result.score.is_some() == (ready && self.supports_score), "score", "the contract says otherwise")?;
        let fixed = self.fixed_max_score.filter(|_| ready);
        let kept = fixed.is_none_or(|fixed| result.max_score.map(u64::try_from) == Some(Ok(fixed)));
        require(kept, "max_score", "the contract fixes another")
    }
}
