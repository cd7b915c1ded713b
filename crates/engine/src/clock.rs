//! The time of day, sums with it that cannot overflow, and pauses that grow.

use std::time::Duration;

use reeve_contracts::Timestamp;

pub fn now() -> Timestamp {
    jiff::Timestamp::now().into()
}

fn micros(time: Duration) -> i64 {
    time.as_micros().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn after(start: Timestamp, time: Duration) -> Timestamp {
    Timestamp::from_micros(start.as_micros().saturating_add(micros(time)))
}

pub(crate) fn before(end: Timestamp, time: Duration) -> Timestamp {
    Timestamp::from_micros(end.as_micros().saturating_sub(micros(time)))
}

/// Zero if `end` is not the later.
pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    Duration::from_micros(end.as_micros().saturating_sub(start.as_micros()).try_into().unwrap_or(0))
}

/// Pauses that double with each failure in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The pause after this many failures, of which there is at least one.
    pub fn pause(self, failures: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(self.longest)
    }
}
