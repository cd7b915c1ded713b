//! Signed webhooks. A request that comes in starts a pipeline or becomes mail, and events go out from an outbox.
//! It is a part of Reeve's server, and no interface for others.
//!
//! Start at [`Webhooks`]. The gateway writes the outbox, in the transaction of each event.
#![doc(hidden)]

mod inbound;
mod outbound;
mod post;
mod probe;
mod signature;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use inbound::{MAX_BODY_BYTES, Refusal, Verified};
pub use probe::probe;
use reeve_engine::Engine;
use reeve_pipelines::Pipelines;

/// The webhooks of all of an engine's environments. Clones share it.
#[derive(Debug, Clone)]
pub struct Webhooks {
    pipelines: Pipelines,
    doors: Arc<inbound::Doors>,
    rounds: Arc<outbound::Rounds>,
}

impl Webhooks {
    /// An engine has one of these.
    pub fn new(pipelines: Pipelines) -> Self {
        let rounds = Arc::<outbound::Rounds>::default();
        pipelines.gateway().serve_outbox(rounds.clone());
        Self { pipelines, doors: Arc::default(), rounds }
    }

    fn engine(&self) -> &Engine {
        self.pipelines.gateway().engine()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
