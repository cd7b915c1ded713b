//! One backend call under its time limit.

use std::time::Duration;

use futures_util::FutureExt;
use reeve_backend::{Change, Holding, Presence, Realized};
use reeve_contracts::ResourceType;
use tracing::{Instrument, debug_span};

use super::patience::Setback;
use crate::substrate::Substrate;

pub(super) enum Flight {
    Apply(Change),
    Start(Change),
    Delete(Holding),
}

impl Flight {
    /// Its span is made now, so that it is the operation's child on whichever task it runs.
    pub(super) fn fly(self, substrate: Substrate, limit: Duration) -> impl Future<Output = Result<Realized, Setback>> {
        let span = match &self {
            Self::Apply(change) => debug_span!("apply", address = %change.intent.resource.address),
            Self::Start(change) => debug_span!("start", address = %change.intent.resource.address),
            Self::Delete(holding) => debug_span!("delete", address = %holding.latest().resource.address),
        };
        self.call(substrate, limit).instrument(span)
    }

    async fn call(self, substrate: Substrate, limit: Duration) -> Result<Realized, Setback> {
        let call = async {
            match &self {
                Self::Apply(change) => substrate.apply(change).await,
                Self::Start(change) => substrate.start(change).await,
                Self::Delete(holding) => substrate.delete(holding).await.map(|()| Realized::default()),
            }
        };
        match within(limit, call).await {
            Some(answer) => answer.map_err(Setback::Failed),
            None => within(limit, self.effect_seen(&substrate)).await.flatten().ok_or(Setback::TimedOut(limit)),
        }
    }

    /// It may be only the reply that is late. The call is past its deadline, so what is seen now counts.
    async fn effect_seen(&self, substrate: &Substrate) -> Option<Realized> {
        let intent = match self {
            // A node shows as present only once it has started.
            Self::Apply(change) if change.intent.resource.resource_type == ResourceType::Node => return None,
            Self::Apply(change) | Self::Start(change) => &change.intent,
            Self::Delete(holding) => holding.latest(),
        };
        match (self, substrate.observe(&[intent]).await.pop_first()?.1.presence) {
            (Self::Delete(_), Presence::Absent) => Some(Realized::default()),
            (Self::Apply(_) | Self::Start(_), Presence::Present(realized)) => Some(realized),
            _ => None,
        }
    }
}

/// Tokio would round no time at all up to its next tick.
pub(super) async fn within<T>(limit: Duration, call: impl Future<Output = T>) -> Option<T> {
    if limit.is_zero() { call.now_or_never() } else { tokio::time::timeout(limit, call).await.ok() }
}

pub(super) async fn rest(pause: Duration) {
    within(pause, std::future::pending::<()>()).await;
}
