//! The loop that keeps one environment. An event says when to look, and never what to do.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{FutureExt, StreamExt, future::OptionFuture};
use reeve_wire::{Repair, RepairPolicy, Restraint, Setback};
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until, timeout},
};
use tracing::Instrument;

use super::{
    UpkeepConfig,
    pass::{Next, Reconciler},
    policy,
};
use crate::{Environment, lane::lock};

/// How long one call of `attend` counts.
const ATTENDANCE: Duration = Duration::from_secs(5);
/// However many hints arrive, passes are this far apart.
const BREATH: Duration = Duration::from_millis(20);
/// A backend that never stops hinting must not keep the keeper from looking.
const MOST_MERGED: usize = 4096;

/// The side of one environment's reconciler that requests can reach. All of it may be lost in a crash.
#[derive(Debug)]
pub(super) struct Keeper {
    pub(super) config: UpkeepConfig,
    bell: Notify,
    attended_until: Mutex<Option<Instant>>,
    pub(super) account: Mutex<Account>,
}

/// What the reconciler has to say of its work.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Account {
    pub(super) restraint: Option<Restraint>,
    pub(super) setback: Option<Setback>,
    pub(super) last_repair: Option<Repair>,
}

impl Keeper {
    pub(super) fn new(config: UpkeepConfig) -> Self {
        Self { config, bell: Notify::new(), attended_until: Mutex::default(), account: Mutex::default() }
    }

    /// Wake-ups merge: any number during one pass make one more.
    pub(super) fn wake(&self) {
        self.bell.notify_one();
    }

    pub(super) fn attend(&self) {
        let now = Instant::now();
        if lock(&self.attended_until).replace(now + ATTENDANCE).is_none_or(|until| until <= now) {
            self.wake();
        }
    }

    pub(super) fn policy(&self, own: Option<RepairPolicy>) -> RepairPolicy {
        policy::in_force(own, self.is_attended(), self.config.policy)
    }

    fn is_attended(&self) -> bool {
        lock(&self.attended_until).is_some_and(|until| Instant::now() < until)
    }

    /// Takes the wake-up, if there is one.
    pub(super) fn was_woken(&self) -> bool {
        self.bell.notified().now_or_never().is_some()
    }

    pub(super) async fn run(self: Arc<Self>, environment: Environment) {
        let span = tracing::info_span!("reconciler", environment = %environment.name);
        let mut reconciler = Reconciler::new(environment.clone(), self.clone());
        loop {
            let breathed = Instant::now() + BREATH;
            match reconciler.pass().instrument(span.clone()).await {
                // An engine that stands guard starts another at the next change.
                Next::WhenWoken if self.config.policy.is_some() && !self.is_attended() => {
                    if environment.dismiss(&self) {
                        return;
                    }
                }
                Next::WhenWoken => self.bell.notified().await,
                Next::AfterOperation => _ = timeout(self.config.interval, self.bell.notified()).await,
                Next::AtHint => tokio::select! {
                    () = self.bell.notified() => {}
                    Some(_) = OptionFuture::from(reconciler.hints().map(StreamExt::next)) => {}
                },
                Next::By(deadline) => tokio::select! {
                    () = self.bell.notified() => {}
                    Some(_) = OptionFuture::from(reconciler.hints().map(StreamExt::next)) => {}
                    () = sleep_until(deadline) => {}
                },
            }
            sleep_until(breathed).await;
            self.was_woken();
            if let Some(hints) = reconciler.hints() {
                (0..MOST_MERGED).map_while(|_| hints.next().now_or_never()?).for_each(drop);
            }
        }
    }
}
