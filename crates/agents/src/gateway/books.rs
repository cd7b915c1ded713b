//! Budgets: a tree of accounts, in which each pays for all that is spent below it. It has no clock and no I/O.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use reeve_sdl::side_file::Budget;
use reeve_store::Spending;

const MINUTE: Duration = Duration::from_secs(60);
const KINDS: [&str; 4] = ["calls", "model_calls", "tokens", "usd"];

/// In the order of [`KINDS`].
type Amounts = [u64; 4];

fn amounts(Spending { calls, model_calls, tokens, micro_usd }: Spending) -> Amounts {
    [calls, model_calls, tokens, micro_usd]
}

fn add(total: &mut Amounts, more: Spending) {
    total.iter_mut().zip(amounts(more)).for_each(|(total, more)| *total = total.saturating_add(more));
}

#[derive(Debug, Default)]
pub(super) struct Books(HashMap<String, Account>);

#[derive(Debug, Default)]
struct Account {
    /// What a message calls its holder.
    holder: String,
    payer: Option<String>,
    limits: [Option<u64>; 4],
    calls_per_minute: Option<usize>,
    /// Without what was spent below it.
    own: Amounts,
    used: Amounts,
    held: Amounts,
    /// When the calls of the last minute were made, if their rate is limited.
    recent: VecDeque<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Shortfall {
    Spent { holder: String, kind: &'static str },
    TooFast { holder: String, wait: Duration },
}

fn root(series: &str) -> String {
    format!("series of {series}")
}

impl Account {
    fn left(&self, kind: usize) -> Option<u64> {
        Some(self.limits[kind]?.saturating_sub(self.used[kind].saturating_add(self.held[kind])))
    }

    fn shortfall(&self, wanted: Spending, now: Instant) -> Option<Shortfall> {
        let (holder, wanted) = (|| self.holder.clone(), amounts(wanted));
        if let Some(kind) = (0..KINDS.len()).find(|kind| self.left(*kind).is_some_and(|left| wanted[*kind] > left)) {
            return Some(Shortfall::Spent { holder: holder(), kind: KINDS[kind] });
        }
        let oldest = self.recent.len().checked_sub(self.calls_per_minute.filter(|_| wanted[0] > 0)?)?;
        let wait = MINUTE.checked_sub(now.saturating_duration_since(self.recent[oldest]))?;
        Some(Shortfall::TooFast { holder: holder(), wait })
    }
}

impl Books {
    pub(super) fn has(&self, series: &str) -> bool {
        self.0.contains_key(&root(series))
    }

    /// With no `payer`, the series pays. It begins with what its `predecessor` had used.
    pub(super) fn open(&mut self, series: &str, id: &str, payer: Option<&str>, predecessor: Option<&str>) {
        self.0.entry(root(series)).or_default();
        let used = predecessor.and_then(|id| self.0.get(id)).map(|account| account.used).unwrap_or_default();
        let payer = Some(payer.map_or_else(|| root(series), str::to_owned));
        self.0.insert(id.to_owned(), Account { payer, used, ..Account::default() });
    }

    pub(super) fn limit(&mut self, id: &str, holder: &str, budget: &Budget) {
        let Some(account) = self.0.get_mut(id) else { return };
        let [calls, model_calls, tokens] = [budget.calls, budget.model_calls, budget.tokens].map(|it| Some(it? as u64));
        account.limits = [calls, model_calls, tokens, budget.usd.map(|usd| (usd * 1e6).round() as u64)];
        account.calls_per_minute = budget.calls_per_minute.map(|rate| rate as usize);
        account.holder = holder.to_owned();
    }

    pub(super) fn limit_series(&mut self, series: &str, budget: &Budget) {
        self.limit(&root(series), "the whole run", budget);
    }

    /// Holds `wanted` in an account and in each above it, or in none.
    pub(super) fn hold(&mut self, id: &str, wanted: Spending, now: Instant) -> Result<(), Shortfall> {
        if let Some(shortfall) = self.chain(id).find_map(|account| account.shortfall(wanted, now)) {
            return Err(shortfall);
        }
        self.each(id, |account| {
            add(&mut account.held, wanted);
            if let Some(rate) = account.calls_per_minute.filter(|_| wanted.calls > 0) {
                account.recent.push_back(now);
                account.recent.drain(..account.recent.len().saturating_sub(rate));
            }
        });
        Ok(())
    }

    pub(super) fn release(&mut self, id: &str, held: Spending) {
        self.each(id, |account| {
            account.held.iter_mut().zip(amounts(held)).for_each(|(total, held)| *total = total.saturating_sub(held));
        });
    }

    /// What was really used counts, even beyond a limit.
    pub(super) fn spend(&mut self, id: &str, used: Spending) {
        self.0.get_mut(id).into_iter().for_each(|account| add(&mut account.own, used));
        self.each(id, |account| add(&mut account.used, used));
    }

    pub(super) fn own(&self, id: &str) -> Spending {
        let [calls, model_calls, tokens, micro_usd] = self.0.get(id).map(|account| account.own).unwrap_or_default();
        Spending { calls, model_calls, tokens, micro_usd }
    }

    /// The least that any account in the chain has left, of calls, model calls, tokens and micro-dollars.
    pub(super) fn left(&self, id: &str) -> [Option<u64>; 4] {
        std::array::from_fn(|kind| self.chain(id).filter_map(|account| account.left(kind)).min())
    }

    fn chain(&self, id: &str) -> impl Iterator<Item = &Account> {
        std::iter::successors(self.0.get(id), |account| self.0.get(account.payer.as_ref()?))
    }

    fn each(&mut self, id: &str, mut change: impl FnMut(&mut Account)) {
        let mut next = Some(id.to_owned());
        while let Some(account) = next.and_then(|id| self.0.get_mut(&id)) {
            change(account);
            next = account.payer.clone();
        }
    }
}
