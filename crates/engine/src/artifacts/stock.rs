//! What has been drawn at random for one artifact.

use std::collections::BTreeMap;

use reeve_contracts::{Digest, PlanScope};
use serde::{Deserialize, Serialize};

use crate::Error;

#[derive(Serialize, Deserialize)]
pub(super) struct Stock {
    pub(super) made_for: PlanScope,
    /// A digest of the declarations that it was made under.
    pub(super) basis: Digest,
    /// Each under a description of all that makes it valid.
    parts: BTreeMap<String, String>,
}

/// A new stock, which takes over those parts of the old one that are still asked for.
pub(super) struct Stocktaking {
    old: BTreeMap<String, String>,
    new: Stock,
}

impl Stocktaking {
    pub(super) fn new(made_for: PlanScope, basis: Digest, old: Option<&Stock>) -> Self {
        let old = old.map(|stock| stock.parts.clone()).unwrap_or_default();
        Self { old, new: Stock { made_for, basis, parts: BTreeMap::new() } }
    }

    /// The part that fits `description`, which is made if there is none.
    pub(super) fn part(
        &mut self,
        description: String,
        make: impl FnOnce() -> Result<String, Error>,
    ) -> Result<String, Error> {
        let found = self.new.parts.get(&description).or(self.old.get(&description));
        let part = found.cloned().map_or_else(make, Ok)?;
        self.new.parts.insert(description, part.clone());
        Ok(part)
    }

    pub(super) fn finish(self) -> Stock {
        self.new
    }
}
