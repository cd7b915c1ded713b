//! What the gateway's work leaves in the RAES snapshot. The gateway commits what each function returns.

use reeve_engine::{Error, Scene};
use reeve_sdl::side_file::Budget;
use reeve_store::{Spending, Write};
use reeve_wire::{agents::Control, gateway::Answer};
use serde_json::Value;

use crate::{Agent, Call, Failure};

/// The tighter of the side file's budget and the scenario's.
pub(crate) fn budget(_: &Scene, _participant: &str, budget: Budget) -> Budget {
    budget
}

/// Before the episode begins. An error refuses the join.
pub(crate) async fn check(_: &Scene, _participant: &str, _: &crate::gateway::Grants) -> Result<(), Error> {
    Ok(())
}

pub(crate) async fn joined(_: &Agent) -> Result<Vec<Write>, Error> {
    Ok(Vec::new())
}

/// After the budget and before the hooks.
pub(crate) async fn permit(_: &mut Call) -> Result<(), Failure> {
    Ok(())
}

/// A call that a crash cut off comes here too, as `indeterminate`.
pub(crate) fn settled(_: &mut Call, _: &Answer) {}

/// A reservation for a call of a model: `None` as it is made, and then what was used of it.
pub(crate) fn reserved(_: &Agent, _held: Spending, _used: Option<Spending>) -> Vec<Write> {
    Vec::new()
}

/// Before a control has its effect. An error refuses it.
pub(crate) async fn controlled(_: &Agent, _: &reeve_engine::Actor, _: &Control) -> Result<(), Error> {
    Ok(())
}

/// After the last call has settled.
pub(crate) async fn ended(_: &Agent) -> Result<Vec<Write>, Error> {
    Ok(Vec::new())
}

/// Memory and the mail cursor, for a checkpoint.
pub(crate) async fn save(_: &Agent) -> Result<Value, Error> {
    Ok(Value::Null)
}

pub(crate) async fn load(_: &Agent, _saved: Value) -> Result<Vec<Write>, Error> {
    Ok(Vec::new())
}
