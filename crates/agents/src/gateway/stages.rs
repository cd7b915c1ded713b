//! The stages of a call, in their order. Its token has authorized it.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use reeve_contracts::{Json, episode::TerminalReason};
use reeve_engine::{Error, now};
use reeve_sdl::{project::canonical, side_file::HookPoint};
use reeve_store::{CallRecord, Spending, Write};
use reeve_wire::{
    agents::{Driver, Ending},
    gateway::{Answer, Outcome, Refusal, RefusalCode},
};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::{Agent, Call, Failure, Tool, decode, tools};
use crate::records;

/// An agent that has spent all its calls can still say that it is done.
const FREE: &str = "submit";
/// Refusals before the budget cost nothing, and each is a row.
const MAX_STRAYS: u64 = 10_000;
/// How long a command may go on once the engine is stopping.
const GRACE: Duration = Duration::from_secs(10);
const ONE_CALL: Spending = Spending { calls: 1, model_calls: 0, tokens: 0, micro_usd: 0 };

pub(super) async fn pass(mut call: Call) -> Result<Answer, Failure> {
    let agent = call.agent.clone();
    // A write is never raced with a halt, so it is known whether it was made.
    let outcome = match agent.unless_halted(Duration::ZERO, admit(&mut call)).await {
        Ok(tool) => execute(&mut call, &*tool).await?,
        Err(Failure::Fault(error)) if !call.is_paid => return Err(error.into()),
        Err(failure) => Outcome::Refusal(failure.into()),
    };
    if !call.is_paid && agent.0.strays.fetch_add(1, Ordering::Relaxed) >= MAX_STRAYS {
        call.end(Ending::new(TerminalReason::Truncated, format!("{MAX_STRAYS} of its calls were refused"), now()));
    }
    let (notices, warnings) = (std::mem::take(&mut call.notices), std::mem::take(&mut call.warnings));
    let mut answer = Answer { call_id: call.id.clone(), outcome, ended_at: now(), notices, warnings };
    add_steering(&agent, &mut answer);
    Ok(record(call, answer).await?)
}

/// All that comes before the intent.
async fn admit(call: &mut Call) -> Result<Arc<dyn Tool>, Failure> {
    let agent = call.agent.clone();
    let tool = route(call).await?;
    sit_out_pause(call).await?;
    if call.tool != FREE {
        agent.take(ONE_CALL, Spending::default())?;
        call.is_paid = true;
    }
    let mut slot = take_slot(call).await?;
    records::permit(call).await?;
    if let Some(objection) = hook(call, HookPoint::PreTool, None).await {
        return Err(RefusalCode::HookRejected.because(objection).into());
    }
    let project = agent.scene().scenario().project();
    if agent.settings().approve.iter().any(|entry| tools::selects(project, entry, &call.tool)) {
        drop(slot);
        records::approve(call).await?;
        slot = take_slot(call).await?;
    }
    call.hold(slot);
    if call.shell.is_some() {
        call.hold(agent.begin_command().await);
    }
    Ok(tool)
}

/// Only a call in a node takes one, and not while it waits for anybody, or it could starve the call that it waits for.
async fn take_slot(call: &Call) -> Result<Option<OwnedSemaphorePermit>, Failure> {
    loop {
        sit_out_pause(call).await?;
        let slot = if call.shell.is_some() { call.agent.0.slots.clone().acquire_owned().await.ok() } else { None };
        if !call.agent.is_paused() {
            return Ok(slot);
        }
    }
}

async fn route(call: &mut Call) -> Result<Arc<dyn Tool>, Failure> {
    let limit = call.agent.settings().limits.argument_bytes;
    if Json::new(&call.arguments).as_str().len() as i64 > limit {
        call.arguments = Value::Null;
        return Err(RefusalCode::BadArguments.because(format!("a call's arguments may take {limit} bytes")).into());
    }
    let name = canonical(&call.tool);
    let tool = call.agent.offered().await?.into_iter().find(|tool| tool.info().name == name).cloned();
    let tool = tool.ok_or_else(|| RefusalCode::UnknownTool.because(format!("you have no tool `{}`", call.tool)))?;
    if !call.arguments.is_object() {
        return Err(RefusalCode::BadArguments.because("a call's arguments are a JSON object").into());
    }
    call.tool = name;
    call.shell = tool.route(&call.agent, &call.arguments)?;
    Ok(tool)
}

async fn sit_out_pause(call: &Call) -> Result<(), Failure> {
    let agent = &call.agent;
    if !agent.is_paused() {
        return Ok(());
    }
    let resumed =
        call.wait(agent.settings().limits.person_time(), agent.until(|state| state.paused_at.is_none())).await?;
    resumed.ok_or_else(|| RefusalCode::Paused.because("an operator has paused you; try again later").into())
}

async fn execute(call: &mut Call, tool: &dyn Tool) -> Result<Outcome, Error> {
    let agent = call.agent.clone();
    call.has_run = true;
    if !tool.is_atomic() {
        agent.write(intent(call)?).await?;
        call.is_open = true;
    }
    let grace = if call.shell.is_some() { GRACE } else { Duration::ZERO };
    let outcome = match agent.unless_halted(grace, tool.run(call)).await {
        Ok(result) => Outcome::Result(result),
        // Nothing has happened, so the same key may be tried again.
        Err(Failure::Fault(error)) if tool.is_atomic() => return Err(error),
        Err(Failure::Fault(Error::ShuttingDown)) => Outcome::Refusal(cut_off()),
        Err(failure) => Outcome::Refusal(failure.into()),
    };
    let hooked = async { Ok(hook(call, HookPoint::PostTool, Some(&outcome)).await) };
    let objection = agent.unless_halted(grace, hooked).await;
    call.notices.extend(objection.ok().flatten());
    Ok(outcome)
}

async fn hook(call: &mut Call, point: HookPoint, outcome: Option<&Outcome>) -> Option<String> {
    let event = || {
        let mut event = json!({ "call_id": call.id, "tool": call.tool, "arguments": spelt_out(call) });
        match outcome {
            Some(Outcome::Result(result)) => event["output"] = result.clone(),
            Some(Outcome::Refusal(refusal)) => event["refusal"] = json!(refusal),
            None => {}
        }
        event
    };
    let hooked = call.agent.hooks_in(call.shell.as_ref(), point, &call.tool, event).await;
    call.warnings.extend(hooked.warnings);
    hooked.objection
}

/// The arguments as hooks see them. Where a call can say one thing in two ways, or leave it unsaid, they get it under
/// every name, so that a policy which reads one name misses no call.
fn spelt_out(call: &Call) -> Value {
    let mut arguments = call.arguments.clone();
    let mut supply = |name: &str, value: Value| {
        if !value.is_null() && arguments[name].is_null() {
            arguments[name] = value;
        }
    };
    let given = &call.arguments;
    match tools::original_tool(&call.tool) {
        "exec" => {
            let words = given["argv"].as_array().into_iter().flatten().filter_map(Value::as_str);
            supply("command", json!(shlex::Quoter::new().allow_nul(true).join(words).ok()));
            supply("argv", json!(["/bin/sh", "-c", given["command"]]));
        }
        "edit_file" => ["old_text", "new_text"].into_iter().for_each(|name| supply(name, given["patch"].clone())),
        _ => {}
    }
    let project = call.agent.scene().scenario().project();
    let is_declared = project.commands().any(|(_, it)| it.name == call.tool && it.execute.command.is_some());
    let tool = call.agent.tool(&call.tool);
    for (name, schema) in tool.and_then(|tool| tool.info().input_schema["properties"].as_object()).into_iter().flatten()
    {
        supply(name, schema["default"].clone());
        if name == "node" && !is_declared {
            supply(name, json!(call.shell.as_ref().map(|shell| &shell.node)));
        }
    }
    arguments
}

/// A call that never ran does not use its key up.
fn intent(call: &Call) -> Result<Vec<Write>, Error> {
    let agent = &call.agent;
    let record = CallRecord {
        id: call.id.clone(),
        agent: agent.id().to_owned(),
        participant: agent.name().to_owned(),
        tool: call.tool.clone(),
        key: call.key.clone().filter(|_| call.has_run),
        request: Json::new(&call.arguments),
        started_at: call.started_at,
        outcome: None,
    };
    let spent = if call.is_paid { ONE_CALL } else { Spending::default() };
    Ok(vec![agent.store().open_call(agent.venue().name(), &record)?, agent.charge(spent)])
}

/// Every answer carries it until one has been [handed over](Agent::hand_over), since this one's caller may have hung up.
/// The runner reads its steering itself.
fn add_steering(agent: &Agent, answer: &mut Answer) {
    agent.0.state.send_if_modified(|state| {
        if agent.driver() != Driver::Runner && state.noticed < state.notices.len() {
            answer.notices.extend_from_slice(&state.notices[state.noticed..]);
            state.carried.insert(answer.call_id.clone(), state.notices.len());
        }
        false
    });
}

async fn record(mut call: Call, answer: Answer) -> Result<Answer, Error> {
    let agent = call.agent.clone();
    let mut writes = if call.is_open { Vec::new() } else { intent(&call)? };
    writes.push(agent.store().settle_call(agent.venue().name(), &call.id, &Json::new(&answer))?);
    records::settled(&mut call, &answer);
    writes.append(&mut call.writes);
    if let Some(ending) = call.ending.take() {
        agent.begin_ending(ending);
        writes.extend(agent.ending().map(|first| agent.ending_write(&first)).transpose()?);
    }
    agent.write(writes).await?;
    *super::lock(&agent.0.seen_at) = answer.ended_at;
    Ok(answer)
}

fn cut_off() -> Refusal {
    RefusalCode::Indeterminate
        .because("Reeve stopped during this call, which may or may not have had its effect; it is not run again")
}

pub(super) fn unknown_answer(call_id: &str) -> Answer {
    let (notices, warnings) = Default::default();
    Answer { call_id: call_id.to_owned(), outcome: Outcome::Refusal(cut_off()), ended_at: now(), notices, warnings }
}

impl Agent {
    /// Drops `work` when the agent's calls are killed, or `grace` after the engine has begun to stop.
    async fn unless_halted<T>(
        &self,
        grace: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let stopped = async {
            self.venue().custody.over().await;
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            biased;
            () = self.0.killed.cancelled() => Err(self.halted()),
            done = work => done,
            () = stopped => Err(Error::ShuttingDown.into()),
        }
    }

    /// Records as indeterminate the calls that an earlier engine began and did not end.
    pub(super) async fn settle_orphans(&self) -> Result<(), Error> {
        for orphan in self.store().unsettled_calls(self.venue().name(), self.id()).await? {
            let answer = unknown_answer(&orphan.id);
            let mut call = Call::new(self.clone(), orphan.id, orphan.tool, decode(&orphan.request)?, orphan.started_at);
            call.shell = self.tool(&call.tool).and_then(|tool| tool.route(self, &call.arguments).ok()).flatten();
            (call.is_paid, call.has_run, call.is_open) = (true, true, true);
            record(call, answer).await?;
        }
        Ok(())
    }
}
