//! An agent's side of its budgets.

use std::time::{Duration, Instant};

use reeve_contracts::episode::TerminalReason;
use reeve_engine::{Error, now};
use reeve_store::{Spending, Write};
use reeve_wire::gateway::{Refusal, RefusalCode};
use serde::Serialize;

use super::{Agent, Failure, books::Shortfall, lock, new_id};
use crate::records;

/// What an agent may still spend, given its own budget, its delegators' and the run's. `None` has no limit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Left {
    pub(crate) calls: Option<u64>,
    pub(crate) model_calls: Option<u64>,
    pub(crate) tokens: Option<u64>,
    pub(crate) micro_usd: Option<u64>,
    pub(crate) seconds: Option<f64>,
}

/// Tokens and money that are set aside for one call of a model. Dropping it gives them back.
#[derive(Debug)]
#[must_use]
pub(crate) struct Reservation {
    agent: Agent,
    held: Spending,
    holds: Vec<records::Hold>,
}

impl Agent {
    pub(crate) fn left(&self) -> Left {
        let [calls, model_calls, tokens, micro_usd] = lock(&self.venue().books).left(self.id());
        Left { calls, model_calls, tokens, micro_usd, seconds: self.time_left().map(|left| left.as_secs_f64()) }
    }

    /// Spends one model call, durably, and sets the rest aside. If a budget is short, the episode ends `truncated`.
    pub(crate) async fn reserve(&self, tokens: u64, micro_usd: u64) -> Result<Reservation, Failure> {
        self.check_live()?;
        let spent = Spending { model_calls: 1, ..Spending::default() };
        let held = Spending { tokens, micro_usd, ..Spending::default() };
        let operation = new_id::<8>("turn")?;
        if let Err(refusal) = self.take(spent, held) {
            self.write(records::refuse_tokens(self, &operation, tokens)).await?;
            return Err(refusal.into());
        }
        let (holds, mut writes) = records::hold_tokens(self, &operation, tokens);
        let reservation = Reservation { agent: self.clone(), held, holds };
        writes.push(self.charge(spent));
        self.write(writes).await?;
        Ok(reservation)
    }

    /// Spends and holds, both or neither. The caller writes the [charge](Self::charge).
    pub(super) fn take(&self, spent: Spending, held: Spending) -> Result<(), Refusal> {
        let wanted = Spending { tokens: held.tokens, micro_usd: held.micro_usd, ..spent };
        let mut books = lock(&self.venue().books);
        match books.hold(self.id(), wanted, Instant::now()) {
            Ok(()) => {
                books.release(self.id(), spent);
                books.spend(self.id(), spent);
                Ok(())
            }
            Err(Shortfall::TooFast { holder, wait }) => Err(RefusalCode::RateLimited
                .because(format!("{holder} is over its `calls_per_minute`; try again in {} s", wait.as_secs() + 1))),
            Err(Shortfall::Spent { holder, kind }) => {
                drop(books);
                let detail = format!("the `{kind}` budget of {holder} is spent");
                self.cut_short(TerminalReason::Truncated, &detail);
                Err(RefusalCode::BudgetSpent.because(detail))
            }
        }
    }

    /// It is a sign of life too.
    pub(super) fn charge(&self, spent: Spending) -> Write {
        let at = now();
        *lock(&self.0.seen_at) = at;
        self.store().charge(self.venue().name(), self.id(), spent, at)
    }

    /// Its delegators' time is not counted here: when theirs ends, so does its episode.
    pub(super) fn time_left(&self) -> Option<Duration> {
        let (enrolment, active) = (&self.0.enrolment, self.active_time());
        let carried = Duration::from_micros(enrolment.predecessor.as_ref().map_or(0, |(_, micros)| *micros));
        let budgets = [
            (self.0.grants.budget.seconds, carried),
            (
                self.scene().scenario().side_file().budget.seconds,
                self.joined_at().saturating_duration_since(enrolment.series_began_at),
            ),
        ];
        let left = |(seconds, before): (Option<f64>, _)| {
            Some(Duration::try_from_secs_f64(seconds?).ok()?.saturating_sub(active + before))
        };
        budgets.into_iter().filter_map(left).min()
    }
}

impl Reservation {
    /// Spends what was really used, which may be more, in one transaction with `writes`.
    pub(crate) async fn commit(mut self, tokens: u64, micro_usd: u64, mut writes: Vec<Write>) -> Result<(), Error> {
        let (agent, used) = (self.agent.clone(), Spending { tokens, micro_usd, ..Spending::default() });
        lock(&agent.venue().books).spend(agent.id(), used);
        writes.extend(records::settle_tokens(std::mem::take(&mut self.holds), Some(tokens)));
        writes.push(agent.charge(used));
        drop(self);
        agent.write(writes).await
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&self.agent.venue().books).release(self.agent.id(), self.held);
        if !self.holds.is_empty() {
            let (agent, writes) = (self.agent.clone(), records::settle_tokens(std::mem::take(&mut self.holds), None));
            drop(self.agent.venue().custody.spawn(async move { agent.write(writes).await }));
        }
    }
}
