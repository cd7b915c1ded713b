//! Steps that a layer above the engine does. The engine learns only how they ended.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use reeve_contracts::{Digest, run::Evidence};

use crate::{Engine, Environment};

/// One attempt at a step.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Errand {
    /// Unique in its environment, and the same when it is asked for again after a crash.
    pub id: String,
    /// The number of its run.
    pub run: u64,
    pub scenario: Digest,
    pub workflow: String,
    pub step: String,
}

#[derive(Debug, Clone)]
pub struct ErrandDone {
    /// What went wrong. The step's objective decides all the same.
    pub problem: Option<String>,
    pub evidence: Option<Evidence>,
}

pub trait Contractor: fmt::Debug + Send + Sync {
    /// Dropping the future only ends the wait, as when the engine stops.
    fn perform(&self, environment: Environment, errand: Errand) -> BoxFuture<'static, ErrandDone>;

    /// Nobody wants it any more.
    fn abandon(&self, environment: Environment, errand: Errand);
}

impl Engine {
    /// Names who does the steps that the side file gives to a pipeline. Until then, such steps wait.
    ///
    /// It must not hold the engine, or neither would ever be dropped.
    pub fn engage(&self, contractor: Arc<dyn Contractor>) {
        self.engagement().send_replace(Some(contractor));
    }

    pub(super) async fn contractor(&self) -> Arc<dyn Contractor> {
        let mut engagement = self.engagement().subscribe();
        loop {
            if let Some(contractor) = engagement.borrow_and_update().clone() {
                return contractor;
            }
            // `self` holds the sender, so the wait cannot fail.
            let _ = engagement.changed().await;
        }
    }
}
