//! The time of day, and pauses that grow.

use std::time::Duration;

use reeve_contracts::Timestamp;

pub fn now() -> Timestamp {
    jiff::Timestamp::now().into()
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
