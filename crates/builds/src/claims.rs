//! The sole right to change a build, in the memory of its engine.

use std::{
    collections::{HashMap, hash_map},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use reeve_engine::Error;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::stored::Stored;

/// An environment's name, and a build's.
type Name = (String, String);

#[derive(Debug, Default)]
pub(crate) struct Claims {
    /// One that is being applied has the token that cancels that.
    held: Mutex<HashMap<Name, Option<CancellationToken>>>,
    /// Changes after each write of an apply, and when a claim ends.
    pub(crate) news: watch::Sender<()>,
}

pub(crate) struct Claim(Arc<Claims>, Name);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.held().remove(&self.1);
        self.0.news.send_replace(());
    }
}

impl Claims {
    /// Waits for any holder but an apply.
    pub(crate) async fn take(
        self: &Arc<Self>,
        build: Stored<'_>,
        token: Option<CancellationToken>,
    ) -> Result<Claim, Error> {
        let (name, mut news) = (name_of(build), self.news.subscribe());
        loop {
            let is_applied = match self.held().entry(name.clone()) {
                hash_map::Entry::Occupied(holder) => holder.get().is_some(),
                hash_map::Entry::Vacant(vacancy) => {
                    vacancy.insert(token);
                    return Ok(Claim(self.clone(), name));
                }
            };
            // An apply that has just ended lets go a moment later.
            if is_applied && build.store().applying_builds().await?.contains(&name) {
                return Err(Error::Conflict(format!("the build `{}` is being applied; wait, or cancel that", name.1)));
            }
            news.changed().await.map_err(|_| Error::ShuttingDown)?;
        }
    }

    pub(crate) fn cancel_apply(&self, build: Stored<'_>) {
        let token = self.held().get(&name_of(build)).cloned().flatten();
        token.inspect(CancellationToken::cancel);
    }

    fn held(&self) -> MutexGuard<'_, HashMap<Name, Option<CancellationToken>>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn name_of(build: Stored<'_>) -> Name {
    (build.environment.name().to_string(), build.name.to_owned())
}
