//! What the reconciler keeps of an environment between passes, so that a quiet one reads next to nothing.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures_util::{StreamExt, stream};
use reeve_backend::{Hint, Hints, Observed};
use reeve_contracts::{Address, Digest};
use reeve_store::Owed;

use crate::{Environment, Error, drift, generation::Generation, stored::Stored, substrate::Substrate};

pub(super) struct View {
    /// It holds for as long as nothing is written.
    stored: Stored,
    substrate: Substrate,
    /// They never end: that the backend's have is the last hint.
    pub(super) hints: Hints,
    /// Whether the backend's have not ended, and tell of all drift.
    is_watched: Arc<AtomicBool>,
}

/// What one look found.
pub(super) struct Sight {
    pub(super) drifted: Owed,
    pub(super) observed: BTreeMap<Address, Observed>,
}

impl View {
    /// The backend is watched from before the first look, so that nothing falls between the two.
    pub(super) async fn open(environment: &Environment, stored: Stored) -> Result<Self, Error> {
        let substrate = environment.substrate(&stored, None).await?;
        let hints = substrate.watch().await;
        let is_watched = Arc::new(AtomicBool::new(hints.is_ok() && substrate.hints_at_all_drift()));
        let flag = is_watched.clone();
        let end = stream::iter([Hint::Anything]).inspect(move |_| flag.store(false, Ordering::Relaxed));
        let hints = stream::iter(hints.map(|hints| hints.chain(end))).flatten().chain(stream::pending()).boxed();
        Ok(Self { stored, substrate, hints, is_watched })
    }

    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    pub(super) fn sequence(&self) -> u64 {
        self.stored.sequence()
    }

    pub(super) async fn look(&mut self) -> Sight {
        let observed = self.substrate.survey(&self.stored.held).await;
        Sight { drifted: drift::drifted(&self.stored, &observed), observed }
    }
}

/// The desired scenario, compiled once.
#[derive(Default)]
pub(super) struct Compiled(Option<(Digest, Result<Arc<Generation>, Error>)>);

impl Compiled {
    pub(super) async fn of(&mut self, environment: &Environment, scenario: Digest) -> Result<Arc<Generation>, Error> {
        match &self.0 {
            Some((known, generation)) if *known == scenario => generation.clone(),
            _ => self.0.insert((scenario, environment.generation(scenario).await.map(Arc::new))).1.clone(),
        }
    }
}
