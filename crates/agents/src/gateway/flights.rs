//! The way in for a call, and the ways back to one: by its key, and by its id.

use std::{collections::HashMap, time::Duration};

use reeve_contracts::{Digest, Json};
use reeve_engine::{Error, now};
use reeve_store::CallRecord;
use reeve_wire::{
    agents::Driver,
    gateway::{Answer, Refusal, RefusalCode, ToolInfo},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::{Agent, Call, Failure, decode, new_id, stages, tool};

const MAX_KEY_BYTES: usize = 256;
const MAX_NAME_CHARS: usize = 128;
const WAIT: &str = "wait";

/// Resume a call that answered `{"pending": CALL_ID}`. Gives its result, or `pending` again. It costs nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    call_id: String,
}

#[derive(Debug, Clone)]
pub enum Progress {
    Ended(Answer),
    /// The call with this id goes on.
    Pending(String),
}

impl Progress {
    /// What the agent is shown.
    pub fn shown(&self) -> Value {
        match self {
            Self::Ended(answer) => answer.shown(),
            Self::Pending(id) => serde_json::json!({ "pending": id }),
        }
    }
}

type Landing = watch::Receiver<Option<Result<Answer, Failure>>>;

/// An agent's calls that are not yet recorded, by id.
#[derive(Debug, Default)]
pub(super) struct Flights(watch::Sender<HashMap<String, Flight>>);

#[derive(Debug, Clone)]
struct Flight {
    id: String,
    /// Its key, and a digest of what was asked under it.
    claim: Option<(String, Digest)>,
    landing: Landing,
}

/// Takes a flight off the list however its task ends.
struct Listed(Agent, String);

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.0.flights.0.send_modify(|flights| _ = flights.remove(&self.1));
    }
}

impl Flights {
    pub(super) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub(super) async fn landed(&self) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.0.subscribe().wait_for(HashMap::is_empty).await;
    }

    /// Lists `flight`, unless another has its key: then that is returned.
    fn list(&self, flight: &Flight) -> Option<Flight> {
        let (mut twin, key) = (None, flight.claim.as_ref().map(|(key, _)| key));
        self.0.send_modify(|flights| {
            twin = key.and_then(|key| {
                flights.values().find(|it| it.claim.as_ref().is_some_and(|(it, _)| it == key)).cloned()
            });
            if twin.is_none() {
                flights.insert(flight.id.clone(), flight.clone());
            }
        });
        twin
    }
}

fn key_reused() -> Refusal {
    RefusalCode::Conflict.because("that idempotency key was used for another call")
}

impl Agent {
    /// The tools that it is offered now.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Failure> {
        self.check_live()?;
        let wait = (self.driver() != Driver::Runner).then(|| tool::describe::<Wait>(WAIT));
        Ok(self.offered().await?.into_iter().map(|tool| tool.info().clone()).chain(wait).collect())
    }

    /// Uses a tool. A refusal is an answer too; an error means that nothing was recorded.
    ///
    /// The call goes on if this is dropped. With the `key` of an earlier call that ran, it gives that one's answer.
    pub async fn call(&self, tool: &str, arguments: Value, key: Option<&str>) -> Result<Answer, Failure> {
        match self.call_within(tool, arguments, key, Duration::MAX).await? {
            Progress::Ended(answer) => Ok(answer),
            Progress::Pending(_) => Err(Error::Internal("a wait without a limit ended".into()).into()),
        }
    }

    /// [`call`](Self::call), waiting for at most `patience`.
    pub async fn call_within(
        &self,
        tool: &str,
        arguments: Value,
        key: Option<&str>,
        patience: Duration,
    ) -> Result<Progress, Failure> {
        if tool == WAIT && self.driver() != Driver::Runner {
            return self.await_call(&tool::parse::<Wait>(&arguments)?.call_id, patience).await;
        }
        if key.is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(RefusalCode::BadArguments
                .because(format!("an idempotency key is 1 to {MAX_KEY_BYTES} bytes"))
                .into());
        }
        let mut call =
            Call::new(self.clone(), new_id::<8>("call")?, format!("{tool:.MAX_NAME_CHARS$}"), arguments, now());
        call.key = key.map(str::to_owned);
        let claim =
            key.map(|key| (key.to_owned(), Digest::of(Json::new(&(tool, &call.arguments)).as_str().as_bytes())));
        let (land, landing) = watch::channel(None);
        let flight = Flight { id: call.id.clone(), claim, landing };
        match self.0.flights.list(&flight) {
            Some(twin) if twin.claim == flight.claim => return self.follow(twin, patience).await,
            Some(_) => return Err(key_reused().into()),
            None => {}
        }
        let listed = Listed(self.clone(), call.id.clone());
        drop(self.venue().custody.spawn(async move {
            let answer = replay_or_pass(call).await;
            drop(listed);
            land.send_replace(Some(answer));
            Ok(())
        }));
        self.follow(flight, patience).await
    }

    /// Where one of its own calls stands, after at most `patience`.
    pub async fn await_call(&self, id: &str, patience: Duration) -> Result<Progress, Failure> {
        let flight = self.0.flights.0.borrow().get(id).cloned();
        if let Some(flight) = flight {
            return self.follow(flight, patience).await;
        }
        let record = self.store().call(self.venue().name(), id).await?.filter(|record| record.agent == self.id());
        let record = record.ok_or_else(|| RefusalCode::BadArguments.because("you have made no call with that id"))?;
        Ok(self.hand_over(stored_answer(&record)?))
    }

    async fn follow(&self, Flight { id, mut landing, .. }: Flight, patience: Duration) -> Result<Progress, Failure> {
        let landed = async { landing.wait_for(Option::is_some).await.ok()?.clone() };
        let Ok(landed) = tokio::time::timeout(patience, landed).await else { return Ok(Progress::Pending(id)) };
        // Whoever is told that the episode is over finds it so, unless that would mean waiting for other calls.
        if self.ending().is_some() && (self.0.killed.is_cancelled() || self.0.flights.is_empty()) {
            let _ = self.closed().await;
        }
        let dropped = || {
            if self.venue().custody.is_over() { Error::TakenOver } else { Error::Internal("a call panicked".into()) }
        };
        landed.unwrap_or_else(|| Err(dropped().into())).map(|answer| self.hand_over(answer))
    }

    /// Somebody is there to take the answer, so the steering that it carries has arrived.
    pub(super) fn hand_over(&self, answer: Answer) -> Progress {
        self.0.state.send_if_modified(|state| {
            if let Some(count) = state.carried.remove(&answer.call_id) {
                state.noticed = count;
                state.carried.retain(|_, carried| *carried > count);
                // If this is lost, the steering is only told again.
                let (agent, write) =
                    (self.clone(), self.store().set_noticed(self.venue().name(), self.id(), count as u64));
                drop(self.venue().custody.spawn(async move { agent.write(vec![write]).await }));
            }
            false
        });
        Progress::Ended(answer)
    }
}

async fn replay_or_pass(call: Call) -> Result<Answer, Failure> {
    let agent = &call.agent;
    if let Some(key) = &call.key
        && let Some(first) = agent.store().call_by_key(agent.venue().name(), agent.id(), key).await?
    {
        let is_same = first.tool == call.tool && decode::<Value>(&first.request)? == call.arguments;
        return if is_same { Ok(stored_answer(&first)?) } else { Err(key_reused().into()) };
    }
    agent.check_live()?;
    stages::pass(call).await
}

/// Of a call that is not in flight. If it has no outcome, the write of that failed.
fn stored_answer(record: &CallRecord) -> Result<Answer, Error> {
    record.outcome.as_ref().map_or_else(|| Ok(stages::unknown_answer(&record.id)), decode)
}
