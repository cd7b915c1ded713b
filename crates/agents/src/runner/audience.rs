//! Those who watch runners at work. None of them can delay one.

use std::sync::Mutex;

use reeve_wire::runner::{Activity, AgentEvent};
use tokio::sync::mpsc;

use crate::gateway::lock;

/// Events that may wait for one watcher. Tokens may fill only half of that.
const BACKLOG: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Audience(Mutex<Vec<(String, mpsc::Sender<AgentEvent>)>>);

impl Audience {
    /// A watcher that falls behind loses tokens. If it falls further, its stream ends, so it misses nothing else unawares.
    pub(crate) fn join(&self, environment: &str) -> mpsc::Receiver<AgentEvent> {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        let mut watchers = lock(&self.0);
        watchers.retain(|(_, watcher)| !watcher.is_closed());
        watchers.push((environment.to_owned(), sender));
        receiver
    }

    pub(super) fn show(&self, environment: &str, event: &AgentEvent) {
        let is_token = matches!(event.activity, Activity::Token { .. } | Activity::Thinking { .. });
        lock(&self.0).retain(|(watched, watcher)| {
            let is_spared = watched != environment || (is_token && watcher.capacity() < BACKLOG / 2);
            is_spared || watcher.try_send(event.clone()).is_ok()
        });
    }
}
