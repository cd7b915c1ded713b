//! What the reconciler keeps of an environment between passes, so that a quiet one reads next to nothing.

use std::{collections::BTreeMap, sync::Arc};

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
}

/// What one look found.
pub(super) struct Sight {
    pub(super) drifted: Owed,
    pub(super) observed: BTreeMap<Address, Observed>,
}

impl View {
    /// The backend is watched from before the first look, so that nothing falls between the two.
    pub(super) async fn open(environment: &Environment) -> Result<Self, Error> {
        let stored = environment.stored().await?;
        let substrate = environment.substrate(&stored, None).await?;
        let hints = substrate.watch().await.map(|hints| hints.chain(stream::iter([Hint::Anything])));
        Ok(Self { stored, substrate, hints: stream::iter(hints).flatten().chain(stream::pending()).boxed() })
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
