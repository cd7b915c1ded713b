//! When a running operation has to stop.

use std::time::Duration;

use reeve_store::OperationNumber;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::patience::BUILD_TIMEOUT;
use crate::lane::Stops;

/// How long calls in flight may take to settle after a cancel or a shutdown. `down` gives them no time.
pub(super) const GRACE: Duration = Duration::from_secs(10);
/// How much longer than that a look at what they left may take.
const LAST_LOOK: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Down,
    Cancel,
    Shutdown,
}

#[derive(Debug)]
pub(crate) struct Stop {
    operation: OperationNumber,
    /// A `down` is never cut short by the next one.
    yields_to_down: bool,
    stops: watch::Receiver<Stops>,
    closing: CancellationToken,
    /// When a cancel or a shutdown was first seen.
    asked: Option<Instant>,
}

impl Stop {
    pub(super) fn new(
        operation: OperationNumber,
        yields_to_down: bool,
        stops: watch::Receiver<Stops>,
        closing: CancellationToken,
    ) -> Self {
        Self { operation, yields_to_down, stops, closing, asked: None }
    }

    /// Why nothing new may start, if that is so.
    pub(crate) fn reason(&self) -> Option<Reason> {
        let stops = self.stops.borrow();
        if self.yields_to_down && stops.takes_down(self.operation) {
            Some(Reason::Down)
        } else if stops.cancels(self.operation) {
            Some(Reason::Cancel)
        } else {
            self.closing.is_cancelled().then_some(Reason::Shutdown)
        }
    }

    /// Resolves when what is in flight must be given up. It is safe to cancel.
    pub(crate) async fn abandon(&mut self, patience: Duration) {
        loop {
            self.stops.mark_unchanged();
            match self.reason() {
                Some(Reason::Down) => return,
                Some(_) => _ = self.asked.get_or_insert_with(Instant::now),
                None => {}
            }
            tokio::select! {
                Ok(()) = self.stops.changed() => {}
                () = self.closing.cancelled(), if self.asked.is_none() => {}
                () = tokio::time::sleep_until(self.asked.unwrap_or_else(Instant::now) + patience), if self.asked.is_some() => return,
            }
        }
    }

    /// The result of a look at the backend, unless that is stuck. A stuck backend must not hold up a `down`.
    pub(crate) async fn look<T>(&mut self, look: impl Future<Output = T>) -> Option<T> {
        let enough = async {
            self.abandon(GRACE).await;
            tokio::time::sleep(LAST_LOOK).await;
        };
        tokio::select! {
            biased;
            seen = tokio::time::timeout(BUILD_TIMEOUT, look) => seen.ok(),
            () = enough => None,
        }
    }

    /// The result of `call`, unless it has to be given up first.
    pub(crate) async fn or<T>(&mut self, call: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            result = call => Some(result),
            () = self.abandon(GRACE) => None,
        }
    }
}
