//! One agent's episode in one lab, from joining to its end.

use std::pin::pin;

use futures_util::future::OptionFuture;
use reeve_client::{
    Client, Error,
    wire::{
        agents::{AgentInfo, Control, Driver, Join},
        runner::RunnerStart,
    },
};
use reeve_contracts::episode::{Request, TerminalReason, Terminate};
use tokio_util::sync::CancellationToken;

use super::{CLIENT, Part, Voice, program::Program, relay::Relay, transcript};
use crate::{
    exit::{Exit, Failure},
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
};

pub(super) struct Player<'a> {
    part: &'a Part,
    start: &'a RunnerStart,
    pub(super) agent: AgentInfo,
    token: String,
}

impl<'a> Player<'a> {
    pub(super) async fn join(client: &Client, part: &'a Part, start: &'a RunnerStart) -> Result<Self, Failure> {
        let mut join = Join::default();
        // Somebody at a terminal can answer the inbox from another.
        join.unattended = !terminal::is_attended();
        join.driver = Some(if part.command.is_some() { Driver::External } else { Driver::Runner });
        join.runner = Some(start.clone());
        (join.name, join.version) = (Some(CLIENT.into()), Some(part.signature.clone()));
        let cannot_begin = |error: Error| {
            let failure = Failure::from(error);
            let why = format!("`{}` cannot begin: {}", part.name, failure.message.as_deref().unwrap_or_default());
            Failure { message: Some(why), ..failure }
        };
        let joined = client.join(&part.name, &join).await.map_err(cannot_begin)?;
        Ok(Self { part, start, agent: joined.agent, token: joined.token })
    }

    /// None if it has no live episode.
    pub(super) async fn rejoin(
        client: &Client,
        part: &'a Part,
        start: &'a RunnerStart,
    ) -> Result<Option<Self>, Failure> {
        match client.agent(&part.name).await {
            Ok(agent) if agent.ending.is_some() => Ok(None),
            Ok(agent) if part.command.is_none() => Ok(Some(Self { part, start, agent, token: String::new() })),
            Ok(_) => Self::join(client, part, start).await.map(Some),
            Err(Error::Refused { status, .. }) if status == 404 => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns once the episode has ended. `stop` ends it, for the reason `why`.
    pub(super) async fn play(
        &self,
        client: &Client,
        voice: Voice,
        stop: &CancellationToken,
        why: &str,
    ) -> Result<(), Failure> {
        let mut ended = pin!(transcript::follow(client, &self.agent, |entry| {
            transcript::line(&self.agent, entry).filter(|_| voice == Voice::Aloud).into_iter().for_each(terminal::say);
            Ok(())
        }));
        let mut program = None;
        if !stop.is_cancelled() {
            match self.begin(client, voice).await {
                Ok(begun) => program = begun,
                Err(failure) => self.abort(client, &failure.message.unwrap_or_default(), true).await?,
            }
        }
        let has_ended = tokio::select! {
            ended = &mut ended => ended.map(|()| true)?,
            () = stop.cancelled() => self.abort(client, why, false).await.map(|()| false)?,
            Some(()) = OptionFuture::from(self.part.timeout.map(tokio::time::sleep)) => self.time_out(client).await.map(|()| false)?,
            Some(status) = async { Some(program.as_mut()?.0.exit().await) } => {
                if let Some((program, _relay)) = program.take() {
                    let departure = program.departure(status).await;
                    let never_ran = departure.never_ran && client.agent(&self.part.name).await?.usage.calls == 0;
                    self.abort(client, &departure.words, never_ran).await?;
                }
                false
            }
        };
        if !has_ended {
            ended.await?;
        }
        if let Some((program, _relay)) = program {
            program.dismiss().await;
        }
        Ok(())
    }

    /// Fails if the episode ended through no fault of the agent's.
    pub(super) async fn check_verdict(&self, client: &Client) -> Result<(), Failure> {
        match client.agent(&self.part.name).await?.ending.filter(|ending| ending.no_verdict) {
            Some(ending) => Err(Failure::new(Exit::Failed, format!("agent {}: {}", self.part.name, ending.detail))),
            None => Ok(()),
        }
    }

    /// It does nothing to an episode that has ended.
    pub(super) async fn abort(&self, client: &Client, why: &str, no_verdict: bool) -> Result<(), Failure> {
        if client.agent(&self.part.name).await?.ending.is_some() {
            return Ok(());
        }
        match client.control_agent(&self.part.name, &Control::Abort { reason: Some(why.to_owned()), no_verdict }).await
        {
            // A hook or a policy of control may refuse an operator, and the episode has to end all the same.
            Err(Error::Refused { status, .. }) if status == 409 => {
                self.terminate(client, TerminalReason::Interrupted, why).await
            }
            other => Ok(other.map(drop)?),
        }
    }

    async fn begin(&self, client: &Client, voice: Voice) -> Result<Option<(Program, Relay)>, Failure> {
        // Its time may have run out before its step came, and a runner goes on by itself after a crash.
        let now = client.agent(&self.part.name).await?;
        if now.ending.is_some() || now.usage.model_calls > 0 {
            return Ok(None);
        }
        let Some(command) = &self.part.command else {
            return Ok(client.run_agent(&self.part.name, self.start).await.map(|_| None)?);
        };
        let (relay, name) = (Relay::open(client).await?, self.part.name.clone());
        let variables =
            [("REEVE_GATEWAY", &*relay.url), ("REEVE_AGENT_TOKEN", &*self.token), ("REEVE_AGENT", &*self.part.name)];
        let echo = move |line: &str| {
            if voice == Voice::Aloud {
                terminal::say(format_args!("{} {line}", format!("{:>7}  {name:<9} |", "").paint(style::DIM)));
            }
        };
        let program = Program::start(command, variables, echo)
            .map_err(|error| Failure::because(Exit::Unable, "its program could not be started", &error))?;
        Ok(Some((program, relay)))
    }

    async fn time_out(&self, client: &Client) -> Result<(), Failure> {
        let allowed = words::duration(self.part.timeout.unwrap_or_default());
        self.terminate(
            client,
            TerminalReason::TimedOut,
            &format!("it had not submitted after {allowed}, its --agent-timeout"),
        )
        .await
    }

    async fn terminate(&self, client: &Client, reason: TerminalReason, why: &str) -> Result<(), Failure> {
        let address = format!("participant.behavior.{}", self.part.name).parse();
        let address = address.map_err(|error| Failure::because(Exit::Bug, "an agent's name is no address", &error))?;
        Ok(client.move_episode(&address, &Request::Terminate(Terminate::new(reason, why))).await.map(drop)?)
    }
}

impl std::fmt::Debug for Player<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Player").field("agent", &self.agent).finish_non_exhaustive()
    }
}
