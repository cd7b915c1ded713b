//! What the gateway's work leaves in the RAES snapshot. The gateway commits what each function returns.
//!
//! Recording a call reads nothing and rewrites no history, so it costs the same however many came before.

mod behavior;
mod contract;
mod control;
mod execution;
mod execution_control;
mod ledger;
mod limits;
mod meters;
mod provenance;
mod shared;

use std::collections::BTreeSet;

use reeve_contracts::{Json, participant::action::PreconditionStatus};
use reeve_engine::{Error, Scene};
use reeve_sdl::{model::ResourceKind, side_file::Budget};
use reeve_store::Write;
use reeve_wire::gateway::{Answer, Outcome, RefusalCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::{
    behavior::{Action, Fate},
    contract::Contract,
    limits::Limit,
};
pub(crate) use self::{
    control::{approve, controlled},
    execution::lifecycle,
    ledger::{Ledger, hold_tokens, refuse_tokens, settle_tokens},
    meters::Hold,
    shared::{Change, Shared},
};
use crate::{
    Agent, Call, Failure,
    gateway::{Grants, decode},
    tools::{self, memory},
};

/// What a call's stages leave for its record.
#[derive(Default)]
pub(crate) struct Trace {
    shared_state: BTreeSet<String>,
    findings: Vec<(String, PreconditionStatus)>,
    holds: Vec<Hold>,
}

/// The tighter of the side file's budget and the scenario's.
pub(crate) fn budget(scene: &Scene, name: &str, mut budget: Budget) -> Budget {
    budget.tokens = declared(scene, name, ResourceKind::InferenceTokens).chain(budget.tokens).min();
    budget
}

pub(crate) fn calls_at_once(scene: &Scene, name: &str, own: i64) -> i64 {
    declared(scene, name, ResourceKind::ConcurrentActions).fold(own, i64::min)
}

fn declared(scene: &Scene, name: &str, kind: ResourceKind) -> impl Iterator<Item = i64> {
    Limit::declared(scene.scenario(), name).into_iter().filter(move |it| it.kind == kind).map(|it| it.amount as i64)
}

/// Before the episode begins. An error refuses the join.
pub(crate) async fn check(scene: &Scene, name: &str, grants: &Grants) -> Result<(), Error> {
    let (scenario, mut tools) = (scene.scenario(), grants.tools.iter().map(|tool| tool.info().name.as_str()));
    let is_unbound = |tool: &&str| {
        scenario.project().acts_in_node(tool) && grants.settings.binding(scenario.project(), tool).is_none()
    };
    if let Some(tool) = tools.find(is_unbound).filter(|_| scenario.has_action_contracts(name)) {
        let mend =
            format!("give it to one in the side file: `[participant.{name}] action.ACTION.tools = [\"{tool}\"]`");
        return Err(Error::Malformed(format!(
            "`{name}` acts only by its action contracts, and none has the tool `{tool}`; {mend}"
        )));
    }
    tools::check_binaries(scene, grants).await
}

pub(crate) async fn joined(agent: &Agent) -> Result<Vec<Write>, Error> {
    let mut writes = agent.open_ledger().await?;
    writes.extend(lifecycle(agent).await?);
    Ok(writes)
}

/// When an engine takes up an episode that an earlier one left live.
pub(crate) async fn resumed(agent: &Agent) -> Result<(), Error> {
    agent.open_ledger().await.map(drop)
}

/// After the budget and before the hooks.
pub(crate) async fn permit(call: &mut Call) -> Result<(), Failure> {
    call.hold_resources()?;
    call.check_preconditions().await
}

/// A call that a crash cut off comes here too, as `indeterminate`.
pub(crate) fn settled(call: &mut Call, answer: &Answer) {
    let (agent, mut writes) = (call.agent.clone(), call.settle_resources(answer));
    let fate = match &answer.outcome {
        Outcome::Result(result) => Fate::Answered(result["exit_code"].as_i64()),
        Outcome::Refusal(it) if it.code == RefusalCode::Indeterminate => Fate::Orphaned,
        Outcome::Refusal(it) if call.has_run && call.shell.is_some() => {
            Fate::Failed(it.code.failure_class(), it.code.as_str())
        }
        Outcome::Refusal(it) => Fate::Refused(it.code.failure_class(), it.code.as_str()),
    };
    let is_known =
        answer.refusal().is_none_or(|it| it.code != RefusalCode::UnknownTool) && agent.tool(&call.tool).is_some();
    let contract = Contract::of(&agent, &call.tool).filter(|_| is_known);
    if contract.is_some() || !agent.scene().scenario().has_action_contracts(agent.name()) {
        let action = Action {
            participant: agent.address().as_str(),
            episode: agent.episode_id(),
            call: &call.id,
            agent: agent.id(),
            tool: is_known.then_some(&call.tool),
            began: call.started_at,
            ended: answer.ended_at,
            fate,
            digest: agent.store().keyed_digest(Json::new(&answer.outcome).as_str().as_bytes()),
            shared_state: &call.trace.shared_state,
            findings: &call.trace.findings,
        };
        writes.extend(action.records(contract.as_ref()).into_iter().map(Write::from));
    }
    writes.into_iter().for_each(|write| call.write(write));
}

/// After the last call has settled. Its locks need no release, as each names its holder's episode.
pub(crate) async fn ended(agent: &Agent) -> Result<Vec<Write>, Error> {
    let mut writes = agent.budget_states();
    writes.extend((!agent.settings().keep_memory).then(|| agent.store().forget(memory::mind(agent))));
    writes.extend(lifecycle(agent).await?);
    Ok(writes)
}

#[derive(Serialize, Deserialize)]
struct Saved {
    memory: Vec<memory::Item>,
    mail_cursor: u64,
}

/// Memory and the mail cursor, for a checkpoint.
pub(crate) async fn save(agent: &Agent) -> Result<Value, Error> {
    let (mut memory, mut room) = (Vec::new(), agent.settings().limits.checkpoint_bytes);
    let keep = |item| {
        room -= Json::new(&item).as_str().len() as i64;
        memory.extend((room >= 0).then_some(item));
    };
    memory::each(agent, keep).await?;
    if room < 0 {
        return Err(Error::Conflict("its memory is larger than a checkpoint may be".into()));
    }
    Ok(json!(Saved {
        memory,
        mail_cursor: agent.store().mail_extent((agent.venue().name(), agent.name())).await?.read
    }))
}

pub(crate) async fn load(agent: &Agent, saved: Value) -> Result<Vec<Write>, Error> {
    let (Saved { memory, mail_cursor }, store, mind) =
        (decode(&Json::new(&saved))?, agent.store(), memory::mind(agent));
    let mut writes =
        vec![store.forget(mind), store.rewind_mail_cursor((agent.venue().name(), agent.name()), mail_cursor)];
    for item in memory {
        writes.push(store.remember(mind, &item.key, &Json::new(&item))?);
    }
    Ok(writes)
}

/// How a record cites a call's entry in the log, which has its arguments and its output.
fn log_entry(call: &str) -> String {
    format!("reeve.call.{call}")
}

/// One record that is no `T` would leave the whole snapshot unreadable, so such a bug costs only that record.
fn checked<T: DeserializeOwned>(record: &Value) -> Option<Json> {
    let read =
        T::deserialize(record).inspect_err(|why| tracing::error!("a bug in Reeve: a record is not valid: {why}"));
    read.is_ok().then(|| Json::new(record))
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
