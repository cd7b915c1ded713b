//! The scenario's clock, which stands still during a pause and while no engine runs.

use std::time::Duration;

use reeve_contracts::Timestamp;

#[derive(Debug)]
pub(super) struct Clock {
    /// When it would have read zero, had it never stood still.
    origin: Timestamp,
    paused_at: Option<Timestamp>,
}

impl Clock {
    pub(super) fn new(origin: Timestamp) -> Self {
        Self { origin, paused_at: None }
    }

    pub(super) fn read(&self, now: Timestamp) -> Duration {
        self.paused_at.unwrap_or(now).saturating_duration_since(self.origin)
    }

    /// When it will show `reading`, unless it is paused.
    pub(super) fn when(&self, reading: Duration) -> Option<Timestamp> {
        self.paused_at.is_none().then(|| self.origin.saturating_add(reading))
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    pub(super) fn pause(&mut self, now: Timestamp) {
        self.paused_at.get_or_insert(now);
    }

    pub(super) fn resume(&mut self, now: Timestamp) {
        if let Some(paused_at) = self.paused_at.take() {
            self.skip(paused_at, now);
        }
    }

    /// Leaves a stretch of real time uncounted.
    pub(super) fn skip(&mut self, from: Timestamp, to: Timestamp) {
        if !self.is_paused() {
            self.origin = self.origin.saturating_add(to.saturating_duration_since(from));
        }
    }
}
