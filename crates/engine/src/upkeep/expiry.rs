//! Takes down an environment whose time to live has passed.

use std::time::Duration;

use reeve_store::Room;

use crate::{Engine, Error, job::Job, now};

/// Timers stand still while a machine sleeps and the time of day does not, so that is read again this often.
const LONGEST_NAP: Duration = Duration::from_secs(30);

pub(super) async fn enforce(engine: Engine) {
    let mut changes = engine.caretaker().expiries.subscribe();
    loop {
        changes.mark_unchanged();
        let nap = expire_due(&engine).await.unwrap_or_else(|error| {
            if !engine.is_shutting_down() {
                tracing::error!("cannot take down what has expired: {error}");
            }
            Some(LONGEST_NAP)
        });
        match nap {
            Some(nap) => _ = tokio::time::timeout(nap.min(LONGEST_NAP), changes.changed()).await,
            None => _ = changes.changed().await,
        }
    }
}

/// Returns the time until the next expiry, if there is one.
async fn expire_due(engine: &Engine) -> Result<Option<Duration>, Error> {
    while let Some((name, at)) = engine.store().next_expiry().await? {
        let left = at.saturating_duration_since(now());
        if !left.is_zero() {
            return Ok(Some(left));
        }
        let environment = engine.environment(name.parse()?);
        if environment
            .initiate("expire", Job::Down { timeout_ms: None }, None, Room::ExpiringAt(at), None)
            .await?
            .is_some()
        {
            tracing::warn!(environment = name, "its time to live has passed, so it is taken down");
        }
    }
    Ok(None)
}

impl Engine {
    /// Whether some environment waits to be taken down, which only a running engine can do.
    pub async fn awaits_expiry(&self) -> bool {
        self.store().next_expiry().await.is_ok_and(|next| next.is_some())
    }

    /// Resolves once no environment [waits to be taken down](Self::awaits_expiry). It is safe to cancel.
    pub async fn nothing_expires(&self) {
        let mut changes = self.caretaker().expiries.subscribe();
        while self.awaits_expiry().await && changes.changed().await.is_ok() {}
    }
}
