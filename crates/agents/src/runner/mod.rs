//! Drives an agent with a model.

use reeve_engine::{Error, Scene};
use reeve_store::Write;
use serde_json::Value;

use crate::Agent;

/// Before the episode of a participant that the runner is to drive. An error refuses the join.
pub(crate) fn check(_: &crate::Gateway, _: &Scene, _participant: &str) -> Result<(), Error> {
    Err(Error::Malformed("this build has no runner".into()))
}

/// For an episode that a delegation or a restore has begun.
pub(crate) fn start(_: &Agent) {}

/// For a live episode that this engine has taken up from another.
pub(crate) fn resume(_: &Agent) {}

/// The conversation and the pattern's state, for a checkpoint.
pub(crate) async fn save(_: &Agent) -> Result<Value, Error> {
    Ok(Value::Null)
}

/// For a new episode, before it is started.
pub(crate) async fn load(_: &Agent, _saved: Value) -> Result<Vec<Write>, Error> {
    Ok(Vec::new())
}
