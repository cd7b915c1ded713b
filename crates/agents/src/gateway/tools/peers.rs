//! Other agents: who they are, and handing one a task.

use std::{collections::BTreeSet, num::NonZeroU16, time::Duration};

use reeve_engine::{Actor, Error};
use reeve_sdl::side_file::Participant;
use reeve_wire::{
    agents::Join,
    gateway::{Refusal, RefusalCode},
    mail::Letter,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Agent, Builtin, Call, Failure, Shell,
    gateway::{joining::Origin, lock},
};

const LONGEST_WAIT: u16 = 3600;

/// List the agents that you may mail or delegate to, with their health.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Agents {}

impl Builtin for Agents {
    const NAME: &str = "agents";
    const IS_ATOMIC: bool = true;

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, mut peers) = (&call.agent, Vec::new());
        let Participant { talks_to, delegates_to, .. } = agent.settings();
        for name in talks_to.iter().chain(delegates_to).collect::<BTreeSet<_>>() {
            let Some(declared) = agent.scene().scenario().agents.get(name) else { continue };
            let status = match agent.venue().agent(name).await? {
                Some(live) => live.info().status.as_str(),
                None if agent.store().latest_agent(agent.venue().name(), name).await?.is_some() => "ended",
                None => "absent",
            };
            let (may_mail, may_delegate) = (talks_to.contains(name), delegates_to.contains(name));
            let description = &declared.description;
            peers.push(json!({ "name": name, "description": description, "status": status, "may_mail": may_mail, "may_delegate": may_delegate }));
        }
        Ok(json!({ "agents": peers }))
    }
}

/// Hand a task to another agent, and wait for its submission. What it spends comes out of your budget too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delegate {
    to: String,
    /// All that it needs to know: it does not see what you have seen.
    task: String,
    /// Seconds to wait, at most 3600.
    timeout: Option<NonZeroU16>,
}

/// That one participant waits for another, for as long as this lives.
struct Awaiting(Agent, (String, String));

impl Awaiting {
    /// Refuses a wait that could never end.
    fn begin(agent: &Agent, target: &str) -> Result<Self, Refusal> {
        let mut waits = lock(&agent.venue().waits);
        let (mut reached, mut next) = (BTreeSet::new(), vec![target]);
        while let Some(name) = next.pop() {
            if reached.insert(name) {
                next.extend(waits.iter().filter(|(from, _)| from == name).map(|(_, to)| to.as_str()));
            }
        }
        if reached.contains(agent.name()) || agent.lineage().any(|above| above.name() == target) {
            return Err(
                RefusalCode::TooDeep.because(format!("`{target}` is waiting for you, so that would be a cycle"))
            );
        }
        let edge = (agent.name().to_owned(), target.to_owned());
        waits.push(edge.clone());
        Ok(Self(agent.clone(), edge))
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        let mut waits = lock(&self.0.venue().waits);
        if let Some(index) = waits.iter().position(|edge| *edge == self.1) {
            waits.swap_remove(index);
        }
    }
}

impl Builtin for Delegate {
    const NAME: &str = "delegate";

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        let limit = agent.settings().limits.item_bytes;
        if !agent.settings().delegates_to.contains(&self.to) {
            return Err(
                RefusalCode::NotGranted.because("you may not delegate to that; `agents` lists those to whom you may")
            );
        }
        if self.task.trim().is_empty()
            || self.task.len() as i64 > limit
            || self.timeout.is_some_and(|it| it.get() > LONGEST_WAIT)
        {
            return Err(RefusalCode::BadArguments
                .because(format!("`task` is 1 to {limit} bytes, and `timeout` at most {LONGEST_WAIT}")));
        }
        match (1..).zip(agent.lineage()).find(|(depth, above)| *depth > above.settings().limits.depth) {
            Some((depth, _)) => Err(RefusalCode::TooDeep.because(format!("delegation may go {} deep", depth - 1))),
            None => Ok(None),
        }
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let Self { to, task, timeout } = self;
        let _awaiting = Awaiting::begin(&call.agent, &to)?;
        let cannot = |error| match error {
            Error::Conflict(why) | Error::Malformed(why) | Error::NotFound(why) => {
                RefusalCode::Failed.because(why).into()
            }
            fault => Failure::from(fault),
        };
        let finding = call.agent.venue().custody.spawn(find_or_start(call.agent.clone(), to.clone(), task.clone()));
        let (target, was_running) = finding.await.map_err(cannot)?;
        if was_running {
            crate::tools::mail::deliver(call, &to, Letter::new(task)).await?;
            call.commit().await?;
        }
        let seconds = timeout.map_or(LONGEST_WAIT, NonZeroU16::get);
        let Some(ending) = call.wait(Duration::from_secs(seconds.into()), target.closed()).await?.transpose()? else {
            return Err(RefusalCode::Timeout
                .because(format!("`{to}` has not finished after {seconds} s, and goes on"))
                .into());
        };
        Ok(
            json!({ "agent": to, "terminal_reason": ending.reason, "detail": ending.detail, "submission": ending.submission }),
        )
    }
}

async fn find_or_start(by: Agent, name: String, task: String) -> Result<(Agent, bool), Error> {
    let (_door, live) = by.venue().enter(&name).await?;
    if let Some(live) = live {
        return Ok((live, true));
    }
    let mut join = Join::default();
    join.unattended = by.client().unattended;
    let recruit = by.venue().enrol(&Actor::runner(), &name, join, Origin::Delegated { by: &by, task: &task }).await?;
    Ok((recruit.begin(Vec::new()).await?, false))
}
