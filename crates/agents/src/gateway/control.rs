//! An operator's hand on an episode. Each control that has had its effect is an operation in the history.

use std::sync::Arc;

use reeve_contracts::{Json, OperationKind, episode::TerminalReason};
use reeve_engine::{Actor, Environment, Error, Permission, now};
use reeve_sdl::side_file::HookPoint;
use reeve_wire::agents::{AgentInfo, Checkpoint, Control, Controlled, Ending};
use serde_json::json;

use super::{Agent, Gateway, Venue, grants, lock};
use crate::records;

const ACTION: &str = "control-agent";

#[derive(Default)]
pub(crate) struct Report {
    checkpoint: Option<Checkpoint>,
    pub(super) notes: Vec<String>,
}

impl Gateway {
    pub async fn control(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        control: Control,
        key: Option<&str>,
    ) -> Result<Controlled, Error> {
        environment.authorize(actor, Permission::Enter, ACTION).await?;
        let (venue, actor, key) = (self.venue(environment).await?, actor.clone(), key.map(str::to_owned));
        let name = grants::name_of(participant).to_owned();
        // A commitment is public, and a text may hold a secret.
        let digest = venue.store().keyed_digest(Json::new(&control).as_str().as_bytes());
        let request = json!({ "participant": name, "action": control.action(), "control": digest });
        let controlled = venue.custody.clone().spawn(async move {
            let mut report = Report::default();
            let (asked, work) = (
                (ACTION, OperationKind::ParticipantControl, request),
                venue.control(&actor, &name, &control, &mut report),
            );
            let operation_id = venue.environment().attest(&actor, asked, key.as_deref(), work).await?.operation_id;
            venue.environment().wait(operation_id).await?;
            let agent = venue.describe(venue.latest(&name).await?, &actor).await?;
            Ok(Controlled { operation_id, agent, checkpoint: report.checkpoint, notes: report.notes })
        });
        controlled.await
    }

    /// Ends a participant's episode, if one is live. Unlike an abort, no hook and no policy can refuse this.
    pub async fn dismiss(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<AgentInfo, Error> {
        environment.authorize(actor, Permission::Enter, "dismiss-agent").await?;
        let (venue, name) = (self.venue(environment).await?, grants::name_of(participant));
        if let Some(agent) = venue.agent(name).await? {
            let work = async { agent.end(TerminalReason::Interrupted, "an operator dismissed it").await.map(drop) };
            let asked = (
                "dismiss-agent",
                OperationKind::ParticipantControl,
                json!({ "participant": name, "action": "dismiss" }),
            );
            environment.attest(actor, asked, None, work).await?;
        }
        venue.describe(venue.latest(name).await?, actor).await
    }
}

impl Venue {
    pub(crate) async fn control(
        self: &Arc<Self>,
        actor: &Actor,
        name: &str,
        control: &Control,
        report: &mut Report,
    ) -> Result<(), Error> {
        let mut agent = match self.agent(name).await? {
            Some(live) => live,
            None => self.recall(&self.latest(name).await?).await?,
        };
        if !matches!(control, Control::Restore { .. }) {
            agent.check_live()?;
        }
        let limit = agent.settings().limits.item_bytes;
        if Json::new(control).as_str().len() as i64 > limit.max(1024) {
            return Err(Error::Malformed(format!("a control may take {limit} bytes")));
        }
        let event = || json!({ "control": control, "actor": actor.id() });
        let before = agent.hooks(HookPoint::PreControl, control.action(), event).await;
        report.notes.extend(before.warnings);
        before.objection.map_or(Ok(()), |objection| Err(Error::Conflict(objection)))?;
        records::controlled(&agent, actor, control).await?;
        match control {
            Control::Pause {} => agent.set_paused(true).await?,
            Control::Resume {} => agent.set_paused(false).await?,
            Control::Steer { text } => agent.steer(text).await?,
            Control::Abort { reason, no_verdict } => {
                let mut ending = Ending::new(
                    TerminalReason::Interrupted,
                    reason.as_deref().unwrap_or("an operator aborted it"),
                    now(),
                );
                ending.no_verdict = *no_verdict;
                agent.begin_ending(ending);
                agent.closed().await?;
            }
            Control::Checkpoint {} => report.checkpoint = Some(agent.checkpoint().await?),
            Control::Restore { checkpoint } => agent = self.restore(actor, name, checkpoint, report).await?,
            _ => return Err(Error::Malformed("this server does not know that control".into())),
        }
        let after = agent.hooks(HookPoint::PostControl, control.action(), event).await;
        report.notes.extend(after.warnings.into_iter().chain(after.objection));
        Ok(())
    }
}

impl Agent {
    /// Its next result carries `text` or, for the runner, its next prompt.
    pub(crate) async fn steer(&self, text: &str) -> Result<(), Error> {
        let _helm = self.0.helm.lock().await;
        let (count, limit) = (self.0.state.borrow().notices.len(), self.settings().limits.items);
        if text.trim().is_empty() || count as i64 >= limit {
            return Err(Error::Malformed(format!("steering is a text, and an episode may have {limit} of them")));
        }
        self.write(vec![self.store().add_notice(self.venue().name(), self.id(), count as u64 + 1, text)?]).await?;
        self.0.state.send_modify(|state| state.notices.push(text.to_owned()));
        Ok(())
    }

    pub fn is_paused(&self) -> bool {
        self.0.state.borrow().paused_at.is_some()
    }

    async fn set_paused(&self, is_paused: bool) -> Result<(), Error> {
        let _helm = self.0.helm.lock().await;
        let (at, (since, earlier)) = (now(), {
            let state = self.0.state.borrow();
            (state.paused_at, state.paused_for)
        });
        let (paused_at, paused_for) = match since {
            None if is_paused => (Some(at), earlier),
            Some(since) if !is_paused => (None, earlier + at.saturating_duration_since(since).as_micros() as u64),
            _ => return Ok(()),
        };
        self.write(vec![self.store().set_pause(self.venue().name(), self.id(), paused_at, paused_for)]).await?;
        // A pause is not silence.
        *lock(&self.0.seen_at) = at;
        self.0.state.send_modify(|state| (state.paused_at, state.paused_for) = (paused_at, paused_for));
        self.write(records::lifecycle(self).await?).await
    }
}
