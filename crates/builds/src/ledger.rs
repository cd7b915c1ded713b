//! What became of each contract. States are not stored: [`crate::status`] works them out from this.

use std::{collections::BTreeMap, sync::Arc};

use reeve_contracts::{Digest, Json};
use reeve_engine::Error;
use reeve_store::Store;
use reeve_wire::builds::{BuildRun, ContractOutcome};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::input::Unit;

/// An environment's name, and a build's.
pub(crate) type Key<'a> = (&'a str, &'a str);

/// Texts, by their paths from the output folder.
pub(crate) type Files = BTreeMap<String, String>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Ledger {
    pub(crate) entries: BTreeMap<String, Arc<Entry>>,
    /// What a person has written in the output folder.
    pub(crate) edits: Files,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// What last passed. A failure leaves it.
    pub(crate) built: Option<Built>,
    /// A contract that has changed since its tests ran. The mark is written with that change, so no crash loses it.
    pub(crate) owed: Option<String>,
    pub(crate) failure: Option<Failure>,
    pub(crate) latest: Option<ContractOutcome>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Built {
    pub(crate) unit: Unit,
    pub(crate) files: BTreeMap<String, Fingerprint>,
    pub(crate) realized_exports: Vec<String>,
    /// Of the commands that judged it.
    pub(crate) commands: Digest,
    pub(crate) written_by: Option<BuildRun>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub(crate) digest: Digest,
    /// Whether the text is a person's.
    pub(crate) edited: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    /// Of the contract as it was then.
    pub(crate) digest: Digest,
    pub(crate) reason: String,
}

impl Built {
    /// Declared or realized.
    pub(crate) fn exports(&self) -> &[String] {
        if self.realized_exports.is_empty() { &self.unit.contract.exports } else { &self.realized_exports }
    }

    /// All of it that can matter to a dependent.
    pub(crate) fn face(&self) -> impl PartialEq + '_ {
        let source = self.unit.paths.source.as_ref().and_then(|path| Some((path, self.files.get(path)?.digest)));
        (self.unit.digest, source, &self.realized_exports)
    }
}

impl Ledger {
    pub(crate) async fn read(store: &Store, key: Key<'_>, edits: Files) -> Result<Self, Error> {
        let rows = store.build_entries(key).await?.into_iter();
        let entries = rows.map(|(id, entry)| Ok((id, Arc::new(decode(&entry)?)))).collect::<Result<_, Error>>()?;
        Ok(Self { entries, edits })
    }

    pub(crate) fn entry(&self, id: &str) -> Option<&Entry> {
        self.entries.get(id).map(|entry| &**entry)
    }

    pub(crate) fn built(&self, id: &str) -> Option<&Built> {
        self.entry(id)?.built.as_ref()
    }

    /// Whether a person has written one of a contract's files since its tests last passed.
    pub(crate) fn is_newly_edited(&self, id: &str, path: &str) -> bool {
        let tested = self.fingerprint(id, path).map(|it| it.digest);
        self.edits.get(path).is_some_and(|text| Some(Digest::of(text.as_bytes())) != tested)
    }

    /// Whether it holds a person's text, new or not.
    pub(crate) fn is_edited(&self, id: &str, path: &str) -> bool {
        self.is_newly_edited(id, path) || self.fingerprint(id, path).is_some_and(|it| it.edited)
    }

    fn fingerprint(&self, id: &str, path: &str) -> Option<&Fingerprint> {
        self.built(id)?.files.get(path)
    }
}

/// Empty if the contract has never been built.
pub(crate) async fn files_of(store: &Store, key: Key<'_>, id: &str) -> Result<Files, Error> {
    Ok(store.build_files(key, id).await?.as_ref().map(decode).transpose()?.unwrap_or_default())
}

/// The parser's message could quote a secret, so it is dropped.
pub(crate) fn decode<T: DeserializeOwned>(document: &Json) -> Result<T, Error> {
    document.parse().map_err(|_| Error::Store("a record of a build cannot be read; is it a newer Reeve's?".into()))
}
