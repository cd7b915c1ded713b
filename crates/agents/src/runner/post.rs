//! What the runner asks of the gateway for itself. None of it is a call of the agent's, or needs a tool to be offered.

use reeve_engine::{Error, now};
use reeve_store::Write;
use reeve_wire::{
    agents::{Decision, Question},
    runner::Review,
};
use serde_json::Value;

use crate::{Agent, Call, Failure, gateway::new_id};

pub(super) struct Letter {
    pub(super) cursor: u64,
    pub(super) contact: String,
    pub(super) text: String,
}

pub(super) async fn next_letter(_: &Agent, _after: u64) -> Result<Letter, Failure> {
    Err(Error::Malformed("this build has no mail".into()).into())
}

pub(super) async fn answer(_: &Agent, _letter: u64, _text: &str) -> Result<Vec<Write>, Failure> {
    Ok(Vec::new())
}

pub(super) async fn memories(_: &Agent) -> Result<Vec<String>, Failure> {
    Ok(Vec::new())
}

pub(super) async fn checkpoint(_: &Agent) -> Result<(), Failure> {
    Ok(())
}

/// Asks a person about work that the reviewer still refuses.
pub(super) async fn escalate(agent: &Agent, review: &Review) -> Result<Option<Decision>, Failure> {
    let question = Question::Escalation {
        error_type: "review_cycles_exhausted".into(),
        description: format!("The reviewer still refuses the work: {}", review.rationale),
        recovery_attempts: (1..review.cycle_iteration).map(|cycle| format!("sent back after review {cycle}")).collect(),
        is_fatal: false,
    };
    Call::new(agent.clone(), new_id::<8>("review")?, "escalate".into(), Value::Null, now()).ask(question).await
}
