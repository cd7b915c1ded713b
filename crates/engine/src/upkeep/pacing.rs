//! When to look and when to repair. Time is an argument, so nothing here reads a clock.

use std::{collections::BTreeSet, time::Duration};

use reeve_contracts::Address;
use tokio::time::Instant;

use crate::Backoff;

/// This many repairs may follow each other at once. More mean that something undoes them, and are backed off.
const BURST: u32 = 30;
/// An environment that is sound this long after its last repair has a whole burst again.
const STEADY: Duration = Duration::from_secs(30);
/// Each interval pays for this much looking, so a large environment is looked at less often and costs no more...
const LOOK_PER_INTERVAL: Duration = Duration::from_millis(50);
/// ...unless drift would then go unnoticed for longer than this.
const LONGEST_BLINDNESS: Duration = Duration::from_secs(60);

/// The pause before the next look that no hint asks for, given how long the last one took.
pub(super) fn rest_after(look: Duration, interval: Duration) -> Duration {
    let intervals = u32::try_from(look.as_millis() / LOOK_PER_INTERVAL.as_millis()).unwrap_or(u32::MAX);
    interval.saturating_mul(intervals).min(LONGEST_BLINDNESS).max(interval)
}

/// The latest attempts to put one environment right.
#[derive(Debug, Default)]
pub(super) struct Streak {
    /// Those since it was last steady.
    attempts: u32,
    /// Those that failed since it was last sound.
    failures: u32,
    /// What those failures were for, and when the last attempt ended.
    last: Option<(BTreeSet<Address>, Instant)>,
}

impl Streak {
    pub(super) fn failures(&self) -> u32 {
        self.failures
    }

    pub(super) fn attempts(&self) -> u32 {
        self.attempts
    }

    pub(super) fn succeeded(&mut self, now: Instant) {
        *self = Self { attempts: self.attempts.saturating_add(1), failures: 0, last: Some((BTreeSet::new(), now)) };
    }

    pub(super) fn failed(&mut self, drifted: BTreeSet<Address>, now: Instant) {
        let (attempts, failures) = (self.attempts.saturating_add(1), self.failures.saturating_add(1));
        let tried = self.last.take().filter(|_| self.failures > 0).into_iter().flat_map(|(tried, _)| tried);
        *self = Self { attempts, failures, last: Some((tried.chain(drifted).collect(), now)) };
    }

    /// Notes that a look found no drift.
    pub(super) fn sound(&mut self, now: Instant) {
        self.failures = 0;
        if self.last.as_ref().is_some_and(|(_, ended)| now >= *ended + STEADY) {
            *self = Self::default();
        }
    }

    /// When `drifted` may be repaired, if not `now`. One resource that keeps failing does not delay another.
    pub(super) fn due(&self, drifted: &BTreeSet<Address>, backoff: Backoff, now: Instant) -> Option<Instant> {
        let (tried, ended) = self.last.as_ref()?;
        let strikes = match self.failures {
            0 => self.attempts.saturating_sub(BURST),
            failures if drifted.is_subset(tried) => failures,
            _ => 0,
        };
        (strikes > 0).then(|| *ended + backoff.pause(strikes)).filter(|due| *due > now)
    }
}
