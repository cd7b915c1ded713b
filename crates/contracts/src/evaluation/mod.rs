//! The verdict on a condition binding or an objective (`evaluation-result-envelope-v1`), and its history.

mod contract;

use serde_json::Number;

pub use self::contract::{Contract, ExecutionContract, ResultContract};
use crate::{
    Details, InvalidDocument, ResourceType, Timestamp, WrittenTime,
    record::record,
    strict::{Checked, require, require_filled},
    vocabulary::constant,
};

constant!(Version = "evaluation-result-state/v1");

crate::vocabulary! {
    /// Whether there is a verdict yet. The verdict itself is [`EvaluationResult::passed`].
    #[non_exhaustive]
    pub enum EvaluationStatus {
        Pending = "pending",
        Running = "running",
        /// There is a verdict.
        Ready = "ready",
        /// No verdict could be reached.
        Failed = "failed",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum EvaluationEventType {
        Started = "evaluation_started",
        Updated = "evaluation_updated",
        Ready = "evaluation_ready",
        Failed = "evaluation_failed",
    }
}

record! {
    /// Where the evaluation of one resource stands.
    pub struct EvaluationResult where validate {
        state_schema_version: Version,
        pub resource_type: String,
        pub run_id: String,
        pub status: EvaluationStatus,
        pub observed_at: WrittenTime,
        pub updated_at: WrittenTime,
        pub passed: Option<bool>,
        pub score: Option<Number>,
        pub max_score: Option<i64>,
        pub detail: Option<String>,
        #[serde(default)]
        pub evidence_refs: Vec<String>,
    }

    /// One item of an `evaluation-history-event-stream-v1`.
    pub struct EvaluationEvent where validate {
        pub event_type: EvaluationEventType,
        pub timestamp: WrittenTime,
        pub status: EvaluationStatus,
        pub passed: Option<bool>,
        pub score: Option<Number>,
        pub max_score: Option<i64>,
        pub detail: Option<String>,
        #[serde(default)]
        pub evidence_refs: Vec<String>,
        #[serde(default)]
        pub details: Details,
    }
}

impl EvaluationResult {
    /// A result that waits for its turn.
    pub fn pending(resource_type: ResourceType, run_id: impl Into<String>, at: Timestamp) -> Self {
        Self {
            state_schema_version: Version::Only,
            resource_type: resource_type.to_string(),
            run_id: run_id.into(),
            status: EvaluationStatus::Pending,
            observed_at: at.into(),
            updated_at: at.into(),
            passed: None,
            score: None,
            max_score: None,
            detail: None,
            evidence_refs: Vec::new(),
        }
    }

    /// Moves to where `event` says that the evaluation stands.
    pub fn apply(&mut self, event: &EvaluationEvent) {
        self.status = event.status;
        self.observed_at = event.timestamp.clone();
        self.updated_at = event.timestamp.clone();
        self.passed = event.passed;
        self.score.clone_from(&event.score);
        self.max_score = event.max_score;
        self.detail.clone_from(&event.detail);
        self.evidence_refs.clone_from(&event.evidence_refs);
    }

    /// Checks the rules that need nothing but this result. One that was read has passed them.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        require_filled(&[("resource_type", &self.resource_type), ("run_id", &self.run_id)])?;
        validate_verdict(self.status, self.passed, self.score.as_ref(), self.max_score)?;
        let score = self.score.as_ref().and_then(Number::as_f64).zip(self.max_score);
        require(score.is_none_or(|(score, most)| score <= most as f64), "score", "this is above `max_score`")
    }
}

impl EvaluationEvent {
    fn new(event_type: EvaluationEventType, status: EvaluationStatus, at: Timestamp) -> Self {
        Self {
            event_type,
            timestamp: at.into(),
            status,
            passed: None,
            score: None,
            max_score: None,
            detail: None,
            evidence_refs: Vec::new(),
            details: Details::new(),
        }
    }

    pub fn started(at: Timestamp) -> Self {
        Self::new(EvaluationEventType::Started, EvaluationStatus::Running, at)
    }

    /// The evaluation goes on, with no verdict for now.
    pub fn updated(at: Timestamp) -> Self {
        Self::new(EvaluationEventType::Updated, EvaluationStatus::Running, at)
    }

    pub fn ready(at: Timestamp, passed: bool) -> Self {
        Self { passed: Some(passed), ..Self::new(EvaluationEventType::Ready, EvaluationStatus::Ready, at) }
    }

    pub fn failed(at: Timestamp, detail: impl Into<String>) -> Self {
        Self::new(EvaluationEventType::Failed, EvaluationStatus::Failed, at).with_detail(detail)
    }

    #[must_use]
    pub fn with_detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    #[must_use]
    pub fn with_evidence(self, evidence_refs: Vec<String>) -> Self {
        Self { evidence_refs, ..self }
    }

    fn validate(&self) -> Checked {
        validate_verdict(self.status, self.passed, self.score.as_ref(), self.max_score)
    }
}

fn validate_verdict(
    status: EvaluationStatus,
    passed: Option<bool>,
    score: Option<&Number>,
    most: Option<i64>,
) -> Checked {
    require(most.is_none() || score.is_some(), "max_score", "this comes with a score")?;
    let judged = passed.is_some() || score.is_some();
    require(judged == (status == EvaluationStatus::Ready), "status", "`ready` has a verdict, and no other status has")
}
