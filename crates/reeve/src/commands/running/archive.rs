//! The layout of a run's archive, which is a gzipped tar of plain files.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub(super) const FORMAT: &str = "reeve-run-archive/v1";

pub(super) const MANIFEST: &str = "manifest.json";
/// What `GET /runs/{n}` answers.
pub(super) const RUN: &str = "run.json";
/// Its log, an event on each line.
pub(super) const LOG: &str = "log.jsonl";
/// With every result, history and provenance record, as they were at its end.
pub(super) const SNAPSHOT: &str = "snapshot.json";
pub(super) const OPERATIONS: &str = "operations.json";
pub(super) const PARAMETERS: &str = "parameters.json";
pub(super) const NOT_REALIZED: &str = "not-realized.json";
/// The agents' episodes, if there were any. Their transcripts lie beside it.
pub(super) const EPISODES: &str = "episodes.json";
pub(super) const PAGE: &str = "report.html";
pub(super) const SCENARIO_FOLDER: &str = "scenario/";
pub(super) const PLANS_FOLDER: &str = "plans/";
pub(super) const EVIDENCE_FOLDER: &str = "evidence/";

/// Its own digest stands for the whole archive.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) format: String,
    pub(super) reeve_version: String,
    pub(super) environment: String,
    pub(super) backend: String,
    /// The snapshot's.
    pub(super) revision: u64,
    /// The SHA-256 of every other file.
    pub(super) files: BTreeMap<String, Digest>,
}

pub(super) fn evidence_path(digest: &Digest) -> String {
    format!("{EVIDENCE_FOLDER}{}.json", digest.hex())
}

/// Takes the digest of what is read through it.
pub(super) struct Hashing<R> {
    inner: R,
    hasher: Sha256,
}

impl<R> Hashing<R> {
    pub(super) fn new(inner: R) -> Self {
        Self { inner, hasher: Sha256::new() }
    }

    pub(super) fn digest(self) -> Digest {
        <[u8; 32]>::from(self.hasher.finalize()).into()
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.hasher.update(&buffer[..*count]))
    }
}
