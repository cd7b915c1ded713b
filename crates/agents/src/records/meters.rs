//! The budgets for which RAES has a kind, as its states and events. Only those that an author has stated are recorded.
//!
//! The gateway's books enforce what the side file can say. What only a scenario can say is enforced here.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use reeve_contracts::participant::budget::{BudgetEvent, BudgetMove, BudgetOutcome, BudgetState};
use reeve_sdl::model::ResourceKind;
use reeve_store::{RecordField, ResultWrite, Write};
use serde_json::{Value, json};

use super::{checked, limits::Limit, merged};
use crate::gateway::lock;

/// One budget of one episode.
pub(super) struct Meter {
    pub(super) limit: Limit,
    generation: u64,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    held: u64,
    used: u64,
    rejected: u64,
    /// When the actions of the last window were taken.
    recent: VecDeque<Instant>,
    last_event: Option<String>,
}

/// An amount that is set aside for one operation. Dropping it gives it back.
pub(crate) struct Hold {
    meter: Arc<Meter>,
    operation: String,
    amount: u64,
}

impl Meter {
    /// It goes on from the counts of `earlier`.
    pub(super) fn new(limit: Limit, generation: u64, earlier: Option<BudgetState>) -> Arc<Self> {
        let counts = earlier.map(|it| Counts {
            used: it.cumulative_use,
            rejected: it.rejected,
            last_event: Some(it.last_event_ref.to_string()),
            ..Counts::default()
        });
        Arc::new(Self { limit, generation, counts: counts.unwrap_or_default().into() })
    }

    /// `None` if it is this meter's to enforce its limit, and that has no room.
    pub(super) fn hold(self: &Arc<Self>, operation: &str, amount: u64) -> Option<Hold> {
        let mut counts = lock(&self.counts);
        let taken = match self.limit.kind {
            ResourceKind::ActionRate => counts.within(self.limit.window),
            _ => counts.used.saturating_add(counts.held),
        };
        if self.limit.is_enforced_here && taken.saturating_add(amount) > self.limit.amount {
            return None;
        }
        counts.held += amount;
        counts.recent.extend(self.limit.window.map(|_| Instant::now()));
        Some(Hold { meter: self.clone(), operation: operation.into(), amount })
    }

    pub(super) fn reject(self: &Arc<Self>, operation: &str, requested: u64) -> Vec<Write> {
        lock(&self.counts).rejected += 1;
        self.event(operation, BudgetMove::Reject, requested, None).into_iter().chain([self.state()]).collect()
    }

    fn event(&self, operation: &str, transition: BudgetMove, requested: u64, measured: Option<u64>) -> Option<Write> {
        let id = |transition: BudgetMove| format!("{}.{operation}.{transition}", self.limit.state_ref());
        let disposition =
            BudgetMove::ALL.iter().zip(BudgetOutcome::ALL).find(|(it, _)| **it == transition).map(|(_, it)| it);
        let follows_reserve = matches!(transition, BudgetMove::Commit | BudgetMove::Release);
        let event = json!({
            "event_id": id(transition),
            "operation_id": operation,
            "budget_state_ref": self.limit.state_ref(),
            "execution_generation": self.generation,
            "transition": transition,
            "disposition": disposition,
            "requested": requested,
            "measured": measured,
            "predecessor_event_ref": follows_reserve.then(|| id(BudgetMove::Reserve)),
        });
        lock(&self.counts).last_event = Some(id(transition));
        let event = checked::<BudgetEvent>(&merged(event, self.limit.identity()))?;
        Some(ResultWrite::Put(RecordField::BudgetEvent, id(transition), event).into())
    }

    /// It is read as its transaction runs, so that of racing calls the last to commit writes the latest counts.
    pub(super) fn state(self: &Arc<Self>) -> Write {
        let meter = self.clone();
        Write::late(move || {
            let state = checked::<BudgetState>(&meter.reading())?;
            Some(ResultWrite::Put(RecordField::Budget, meter.limit.state_ref(), state))
        })
    }

    fn reading(&self) -> Value {
        let (limit, mut counts) = (&self.limit, lock(&self.counts));
        let (current, reserved) = match limit.kind {
            ResourceKind::ActionRate => (counts.within(limit.window), 0),
            ResourceKind::ConcurrentActions => (counts.held, 0),
            _ => (counts.used, counts.held),
        };
        // RAES allows no more than the limit here, so an overrun shows only in `cumulative_use`.
        let current = current.min(limit.amount);
        let state = json!({
            "state_ref": limit.state_ref(),
            "owner_kind": "participant",
            "accounting_mode": limit.accounting,
            "reset": limit.reset,
            "generation": self.generation,
            "limit": limit.amount,
            "configured_capacity": limit.amount,
            "reserved": reserved.min(limit.amount - current),
            "current_use": current,
            "cumulative_use": counts.used,
            "throttled": 0,
            "rejected": counts.rejected,
            "reconciliation_status": "reconciled",
            "last_event_ref": counts.last_event.clone().unwrap_or_else(|| format!("{}.opened", limit.state_ref())),
        });
        merged(state, limit.identity())
    }
}

impl Counts {
    fn within(&mut self, window: Option<Duration>) -> u64 {
        while self.recent.pop_front_if(|at| window.is_none_or(|window| at.elapsed() >= window)).is_some() {}
        self.recent.len() as u64
    }
}

impl Hold {
    pub(super) fn kind(&self) -> ResourceKind {
        self.meter.limit.kind
    }

    pub(super) const fn amount(&self) -> u64 {
        self.amount
    }

    pub(super) fn reserved(&self) -> Option<Write> {
        self.meter.event(&self.operation, BudgetMove::Reserve, self.amount, None)
    }

    pub(super) fn state(&self) -> Write {
        self.meter.state()
    }

    /// Commits what was `used` or, with `None`, releases it all.
    pub(super) fn settle(self, used: Option<u64>) -> impl Iterator<Item = Write> {
        let transition = if used.is_some() { BudgetMove::Commit } else { BudgetMove::Release };
        let event = self.meter.event(&self.operation, transition, self.amount, used);
        let mut counts = lock(&self.meter.counts);
        counts.used = counts.used.saturating_add(used.unwrap_or(0));
        drop(counts);
        event.into_iter().chain([self.state()])
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&self.meter.counts).held -= self.amount;
    }
}

impl std::fmt::Debug for Hold {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Hold").field(&self.operation).field(&self.amount).finish()
    }
}
