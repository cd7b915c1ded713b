//! What this crate is on a system without Linux namespaces.

use std::{collections::BTreeMap, process::ExitCode};

use reeve_backend::{
    Backend, Change, Error, Holding, Intent, Observed, Prepared, Presence, Proposal, Realized, Scope, async_trait,
};

/// Does nothing: only Linux has a supervisor.
pub fn run_if_supervisor() -> Option<ExitCode> {
    None
}

/// A backend that refuses every call, because this system is not Linux.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LocalBackend {}

impl LocalBackend {
    pub fn new() -> Self {
        Self::default()
    }

    /// Ignores them, so that only choosing this backend is an error.
    pub fn with_options(self, _: &BTreeMap<String, String>) -> Result<Self, Error> {
        Ok(self)
    }
}

fn unsupported() -> Error {
    Error::host("the `local` backend is unsupported here: it needs Linux", "choose another with `--backend`")
        .without_effect()
}

#[async_trait]
impl Backend for LocalBackend {
    fn target(&self) -> reeve_contracts::Target {
        let offer = reeve_backend::Offer::new("reeve-local", env!("CARGO_PKG_VERSION"), "operating-system-container");
        offer.build().expect("every term is one that RAES knows")
    }

    async fn prepare(&self, _: &Scope, _: &Proposal<'_>) -> Result<Prepared, Error> {
        Err(unsupported())
    }

    async fn apply(&self, _: &Scope, _: &Change) -> Result<Realized, Error> {
        Err(unsupported())
    }

    async fn delete(&self, _: &Scope, _: &Holding) -> Result<(), Error> {
        Err(unsupported())
    }

    async fn observe(&self, _: &Scope, _: &Intent) -> Observed {
        Presence::Unknown(unsupported().to_string()).into()
    }
}
