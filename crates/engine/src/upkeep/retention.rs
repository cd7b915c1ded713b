//! Keeps history from growing for ever.

use std::time::Duration;

use reeve_store::Horizon;

use crate::{Actor, Engine, Error, Permission, audit::audit_record, now};

const DAY: Duration = Duration::from_hours(24);
const DEFAULT_PERIOD: Duration = Duration::from_hours(24 * 30);
/// A lab that is left alone for a long time can still be rolled back.
const NEWEST_OPERATIONS: u64 = 100;
const REVIEW_EVERY: Duration = Duration::from_hours(1);

pub(super) async fn enforce(engine: Engine) {
    loop {
        if let Err(error) = prune_if_due(&engine).await
            && !engine.is_shutting_down()
        {
            tracing::error!("cannot prune the history: {error}");
        }
        tokio::time::sleep(REVIEW_EVERY).await;
    }
}

async fn prune_if_due(engine: &Engine) -> Result<(), Error> {
    if engine.store().retention().await?.pruned_at.is_none_or(|at| now().saturating_duration_since(at) >= DAY) {
        // It counts as work, so that an engine that lives for one command gets to the end of it.
        let pruner = engine.clone();
        engine.spawn(async move { pruner.prune().await }).await??;
    }
    Ok(())
}

impl Engine {
    /// How long operations, plans, idempotency keys and audit records are kept.
    pub async fn retention(&self) -> Result<Duration, Error> {
        Ok(self.store().retention().await?.period.unwrap_or(DEFAULT_PERIOD))
    }

    /// Sets the [retention](Self::retention) and applies it at once. Returns how many operations it forgot.
    pub async fn set_retention(&self, actor: &Actor, period: Duration) -> Result<u64, Error> {
        let action = format!("retention {}s", period.as_secs());
        self.authorize(actor, Permission::Administer, None, &action).await?;
        if period < DAY {
            return Err(Error::Malformed(
                "history is kept for at least a day, as plans and idempotency keys are".into(),
            ));
        }
        self.store().set_retention(period, audit_record(Some(actor), None, &action, None)).await?;
        self.prune().await
    }

    async fn prune(&self) -> Result<u64, Error> {
        let (period, at) = (self.retention().await?, now());
        Ok(self.store().prune(Horizon { before: at.saturating_sub(period), newest: NEWEST_OPERATIONS }, at).await?)
    }
}
