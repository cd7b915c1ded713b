//! Drives an agent with a model.
//!
//! The log of turns is the state. `conversation` folds it and says what is due, `driver` does that through the
//! gateway and appends what happened, and a new engine does the same from the last entry.

mod asking;
mod atif;
mod audience;
mod context;
mod conversation;
mod driver;
mod history;
mod log;
mod mask;
mod pattern;
mod post;
mod review;
mod setup;
mod transcript;
mod trimmer;

use std::{collections::HashSet, panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;
use reeve_contracts::{Json, episode::TerminalReason};
use reeve_engine::{Actor, Environment, Error, Permission, Scene, now};
use reeve_sdl::side_file::Participant;
use reeve_store::Write;
use reeve_wire::{
    agents::{Driver, Ending, Join},
    runner::{AgentEvent, Models, RunnerStart},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

pub(crate) use self::setup::start_of;
pub use self::setup::{Keys, check_outsider, foresee, probe};
use self::{audience::Audience, log::Log, setup::Setup};
use crate::{Agent, Failure, Gateway, gateway::decode};

/// A store that is away is waited for, once a second, this many times.
const MOST_FAULTS: u32 = 60;

/// What the runners of one engine share.
#[derive(Debug, Default)]
pub(crate) struct Runners {
    audience: Audience,
    /// The agents whose logs may still grow.
    at_work: watch::Sender<HashSet<String>>,
}

/// Lists an agent as at work, however its task ends.
struct Shift(Agent);

impl Drop for Shift {
    fn drop(&mut self) {
        self.0.gateway().runners().at_work.send_modify(|agents| _ = agents.remove(self.0.id()));
    }
}

/// Before the episode of a participant that the runner is to drive. An error refuses the join.
pub(crate) fn check(
    scene: &Scene,
    participant: &str,
    settings: &Participant,
    join: &Join,
    delegator: Option<&Agent>,
) -> Result<(), Error> {
    Setup::of(scene.scenario(), participant, settings, start_of(join, delegator)).map(drop)
}

/// Sets the runner to work on an episode, unless it is at work there.
pub(crate) fn start(agent: &Agent) {
    if !agent.gateway().runners().at_work.send_if_modified(|agents| agents.insert(agent.id().to_owned())) {
        return;
    }
    let shift = Shift(agent.clone());
    drop(agent.venue().custody.spawn(async move {
        if AssertUnwindSafe(persist(&shift.0)).catch_unwind().await.is_err() {
            give_up(&shift.0, "a bug in Reeve's runner; the engine's log has it".into());
        }
        Ok(())
    }));
}

/// For a live episode that this engine has taken up from another. One that was only joined still waits to be started.
pub(crate) fn resume(agent: &Agent) {
    let own = agent.clone();
    drop(agent.venue().custody.spawn(async move {
        let entries = own.store().count_turns(own.venue().name(), own.id()).await;
        if own.parent().is_some() || own.assignment().is_some() || !matches!(entries, Ok(0)) {
            start(&own);
        }
        Ok(())
    }));
}

/// Starts again from the log after each fault of the store.
async fn persist(agent: &Agent) {
    for faults in 1..=MOST_FAULTS {
        let Err(Failure::Fault(error)) = driver::drive(agent).await else { return };
        match error {
            Error::ShuttingDown | Error::TakenOver => return,
            Error::StoreAway(_) | Error::StoreFull | Error::Busy if faults < MOST_FAULTS => {
                tracing::warn!(agent = agent.id(), "the runner waits: {error}");
                let _ = agent.while_live(tokio::time::sleep(Duration::from_secs(1))).await;
            }
            _ => return give_up(agent, error.to_string()),
        }
    }
}

/// Reeve's failure, or its model's, is not the agent's.
fn give_up(agent: &Agent, why: String) {
    let mut ending = Ending::new(TerminalReason::Interrupted, why, now());
    ending.no_verdict = true;
    agent.begin_ending(ending);
}

/// A log only grows, so its length names all that it was.
#[derive(Serialize, Deserialize)]
struct Saved {
    agent: String,
    entries: u64,
}

/// The conversation and the pattern's state, for a checkpoint.
pub(crate) async fn save(agent: &Agent) -> Result<Value, Error> {
    let entries = agent.store().count_turns(agent.venue().name(), agent.id()).await?;
    Ok(json!((entries > 0).then(|| Saved { agent: agent.id().to_owned(), entries })))
}

/// For a new episode, before it is started.
pub(crate) async fn load(agent: &Agent, saved: Value) -> Result<Vec<Write>, Error> {
    let Saved { agent: earlier, entries } = decode(&Json::new(&saved))?;
    Log::restore(agent, &earlier, entries).await
}

impl Gateway {
    /// Has the runner play a participant's live episode, or a new one. One that it already plays goes on as it was.
    pub async fn run(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        start: RunnerStart,
    ) -> Result<Agent, Error> {
        let (mut join, listens) = (Join::default(), start.listen);
        (join.driver, join.runner) = (Some(Driver::Runner), Some(start));
        let agent = self.join(actor, environment, participant, join).await?;
        if listens && !Setup::of_agent(&agent)?.listens {
            return Err(Error::Conflict(format!(
                "`{}` is at work on its task, and does not listen; steer it instead",
                agent.name()
            )));
        }
        agent.write(vec![log::first_entry(&agent)?]).await?;
        self::start(&agent);
        Ok(agent)
    }

    /// What the environment's runners do from now on. It has what nodes printed, so it takes the right to enter them.
    pub async fn watch(&self, actor: &Actor, environment: &Environment) -> Result<mpsc::Receiver<AgentEvent>, Error> {
        environment.authorize(actor, Permission::Enter, "watch agents").await?;
        Ok(self.runners().audience.join(environment.name().as_str()))
    }

    /// Dials each model of the scenario that is up.
    pub async fn models(&self, actor: &Actor, environment: &Environment) -> Result<Models, Error> {
        environment.authorize(actor, Permission::Enter, "list models").await?;
        let venue = self.venue(environment).await?;
        let Some(scenario) = venue.custody.desired().await? else { return Ok(Models::default()) };
        let scene = venue.scene(scenario).await?;
        let probes = scene.scenario().side_file().model.iter().map(|(name, model)| probe(name, model));
        Ok(Models { models: futures_util::future::join_all(probes).await })
    }
}
