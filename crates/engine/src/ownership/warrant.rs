//! For how long this engine may act as an owner, by its own clock.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{Arc, Mutex},
    task::Poll,
};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::lane::lock;

/// It has no end until it is given one, and once it has lapsed it never holds again. Clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Warrant {
    until: Arc<Mutex<Option<Instant>>>,
    lapsed: CancellationToken,
}

impl Warrant {
    pub(crate) fn void() -> Self {
        let warrant = Self::default();
        warrant.revoke();
        warrant
    }

    /// It reads the clock, since a process that was paused may run any task before the one that would revoke it.
    pub(crate) fn holds(&self) -> bool {
        if self.until().is_some_and(|until| until <= Instant::now()) {
            self.revoke();
        }
        !self.lapsed.is_cancelled()
    }

    pub(super) fn until(&self) -> Option<Instant> {
        *lock(&self.until)
    }

    pub(super) fn extend(&self, until: Instant) {
        if self.holds() {
            *lock(&self.until) = Some(until);
        }
    }

    pub(crate) fn revoke(&self) {
        self.lapsed.cancel();
    }

    /// The result of `work`, which gets no further step once this has lapsed.
    pub(crate) async fn during<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        let step =
            poll_fn(|context| if self.holds() { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) });
        self.lapsed.run_until_cancelled(step).await.flatten()
    }
}
