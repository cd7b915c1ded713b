//! How an episode ends. One task looks after each, so there is one way to end, whatever the cause.

use std::time::Duration;

use reeve_contracts::{
    Json, OperationState,
    episode::{Request, TerminalReason, Terminate},
};
use reeve_engine::{Actor, Error, Steer, now};
use reeve_store::Write;
use reeve_wire::{
    agents::{Driver, Ending},
    gateway::{Refusal, RefusalCode},
};

use super::{Agent, Failure, lock};
use crate::records;

/// After a fault of the store.
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// Stands for no limit.
const DAY: Duration = Duration::from_secs(86_400);
const MAX_DETAIL_CHARS: usize = 2000;

/// What a call gets once its episode has ended so.
pub(super) fn refusal(Ending { reason, detail, .. }: &Ending) -> Refusal {
    let code = if *reason == TerminalReason::Truncated { RefusalCode::BudgetSpent } else { RefusalCode::EpisodeOver };
    code.because(format!("the episode is over ({reason}): {detail}"))
}

impl Agent {
    /// Why its episode has ended, or is about to.
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.0.state.borrow().ending.clone()
    }

    /// Refuses new calls from now on, and has the episode terminated. The first reason stands.
    ///
    /// Calls in flight are killed, unless a budget is spent: then those that were paid for finish.
    pub(crate) fn begin_ending(&self, mut ending: Ending) {
        // It may quote a program's last line, and goes into reports and archives.
        ending.detail = self.scene().mask(&ending.detail);
        let kills = ending.reason != TerminalReason::Truncated;
        self.0.state.send_if_modified(|state| state.ending.is_none() && state.ending.replace(ending).is_none());
        if kills {
            self.0.killed.cancel();
        }
    }

    /// [Begins an ending](Self::begin_ending) that has no submission.
    pub(crate) fn cut_short(&self, reason: TerminalReason, detail: impl Into<String>) {
        self.begin_ending(Ending::new(reason, detail, now()));
    }

    /// Ends the episode, and waits until the snapshot says so. A tool uses `Call::end`.
    pub async fn end(&self, reason: TerminalReason, detail: impl Into<String>) -> Result<Ending, Error> {
        self.cut_short(reason, detail);
        self.closed().await
    }

    /// Resolves once the episode is terminated in the snapshot. It is safe to cancel.
    pub async fn closed(&self) -> Result<Ending, Error> {
        tokio::select! {
            biased;
            () = self.until(|state| state.is_closed) => self.ending().ok_or(Error::ShuttingDown),
            () = self.venue().custody.over() => Err(Error::ShuttingDown),
        }
    }

    pub(crate) fn check_live(&self) -> Result<(), Failure> {
        if self.venue().custody.is_over() {
            return Err(Error::ShuttingDown.into());
        }
        self.end_if_due();
        self.0.state.borrow().ending.as_ref().map_or(Ok(()), |ending| Err(refusal(ending).into()))
    }

    /// Awaits `work`, and drops it if the episode begins to end or this engine stops.
    pub async fn while_live<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.check_live()?;
        tokio::select! {
            biased;
            done = work => Ok(done),
            () = self.until(|state| state.ending.is_some()) => Err(self.halted()),
            () = self.venue().custody.over() => Err(Error::ShuttingDown.into()),
        }
    }

    /// Why a call was stopped.
    pub(super) fn halted(&self) -> Failure {
        self.end_if_due();
        self.ending().map_or(Error::ShuttingDown.into(), |ending| refusal(&ending).into())
    }

    pub(super) fn ending_write(&self, ending: &Ending) -> Result<Write, Error> {
        Ok(self.store().set_ending(self.venue().name(), self.id(), &Json::new(ending))?)
    }

    /// Lets it act.
    pub(super) fn launch(&self) {
        lock(&self.venue().agents).insert(self.name().to_owned(), self.clone());
        // Waiting is not work: an engine may leave while an outside agent is silent, and the next takes it up.
        tokio::spawn(self.clone().look_after());
    }

    async fn look_after(self) {
        let custody = &self.venue().custody;
        tokio::select! {
            biased;
            () = custody.over() => {}
            () = self.await_ending() => {
                while let Err(error) = custody.spawn(self.clone().close()).await && !custody.is_over() {
                    tracing::warn!(agent = self.id(), "cannot end its episode yet: {error}");
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
        self.leave();
    }

    async fn await_ending(&self) {
        let (mut commits, mut state) = (self.venue().custody.commits(), self.0.state.subscribe());
        // The time without an engine is not the agent's silence.
        let watched_since = now();
        loop {
            let has_looked = self.venue().live().await.is_ok();
            let silence_left = self.silence_left(watched_since);
            if silence_left == Some(Duration::ZERO) {
                self.cut_short(TerminalReason::Interrupted, "it was silent for longer than `lost_after`");
            }
            self.end_if_due();
            let is_paused = match &*state.borrow_and_update() {
                state if state.ending.is_some() => return,
                state => state.paused_at.is_some(),
            };
            let waits = [self.time_left().filter(|_| !is_paused), silence_left, (!has_looked).then_some(RETRY_PAUSE)];
            tokio::select! {
                () = tokio::time::sleep(waits.into_iter().flatten().min().unwrap_or(DAY)) => {}
                () = commits.next() => {}
                () = self.0.killed.cancelled() => {}
                _ = state.changed() => {}
            }
        }
    }

    fn end_if_due(&self) {
        if self.0.killed.is_cancelled() {
            self.cut_short(TerminalReason::Interrupted, "its delegator's episode ended");
        } else if self.time_left() == Some(Duration::ZERO) {
            self.cut_short(TerminalReason::TimedOut, "the `seconds` budget is spent");
        }
    }

    fn silence_left(&self, watched_since: reeve_contracts::Timestamp) -> Option<Duration> {
        let allowed = Duration::try_from_secs_f64(self.settings().lost_after?).ok()?;
        Some(allowed.saturating_sub(self.silence().min(now().saturating_duration_since(watched_since))))
    }

    /// How long ago it was last heard of. The runner, and whoever is in a call or paused, is heard all the time.
    pub(super) fn silence(&self) -> Duration {
        let is_heard = self.driver() == Driver::Runner || !self.0.flights.is_empty() || self.is_paused();
        if is_heard { Duration::ZERO } else { now().saturating_duration_since(*lock(&self.0.seen_at)) }
    }

    /// Each step may be done again, so a crash or a fault anywhere is mended by starting over.
    async fn close(self) -> Result<(), Error> {
        let Some(ending) = self.ending() else { return Ok(()) };
        self.write(vec![self.ending_write(&ending)?]).await?;
        self.0.flights.landed().await;
        self.0.killed.cancel();
        self.terminate(&ending).await?;
        let mut writes = records::ended(&self).await?;
        writes.push(self.store().set_ended(self.venue().name(), self.id(), now()));
        self.write(writes).await?;
        self.leave();
        self.0.state.send_modify(|state| state.is_closed = true);
        Ok(())
    }

    async fn terminate(&self, ending: &Ending) -> Result<(), Error> {
        let environment = self.environment();
        let episode = environment.episode(self.address()).await?;
        if !episode.is_some_and(|episode| episode.is_live() && episode.episode_id == self.episode_id()) {
            return Ok(());
        }
        let detail = format!("{:.MAX_DETAIL_CHARS$}", self.scene().mask(&ending.detail));
        // First, or the step that waits for the episode would judge.
        // What a stage's fault means to a run is for its pipeline to say.
        if ending.no_verdict
            && self.assignment().is_none()
            && let Some(run) = self.venue().run().await?
        {
            let steer = Steer::GiveUp(format!("the episode of `{}` broke off: {detail}", self.name()));
            environment
                .wait(environment.steer_run(&Actor::runner(), run.number, steer, None).await?.operation_id)
                .await?;
        }
        let request = Request::Terminate(Terminate::new(ending.reason, detail));
        let receipt = environment.move_episode(&Actor::runner(), self.address().clone(), request, None).await?;
        let state = environment.wait(receipt.operation_id).await?.state;
        // If another's request came first, or a `down` cancelled this one, the next try finds out which.
        if state == OperationState::Cancelled {
            Err(Error::Conflict("its termination was cancelled".into()))
        } else {
            Ok(())
        }
    }

    fn leave(&self) {
        lock(&self.venue().agents).retain(|_, agent| agent.id() != self.id());
    }
}
