//! Reeve's durable state. Every SQL statement is here, and no policy.
//!
//! Each method that writes is one transaction, and what it wrote survives a crash once it has returned. Writes
//! that arrive together share a commit. Reads never wait for a write, and each sees one instant.
//!
//! It is a part of Reeve, and no interface for others.
#![doc(hidden)]

mod agents;
mod audit;
mod backup;
mod builds;
mod catalogue;
mod charges;
mod dialect;
mod drift;
mod environments;
mod error;
mod evidence;
mod history;
mod journal;
mod keys;
mod leases;
mod lineage;
mod open;
mod operations;
mod pipelines;
mod plans;
mod publish;
mod removal;
mod results;
mod retention;
mod runs;
mod sealed;
mod snapshot;
mod sql;
mod state;
mod summary;
mod tokens;
mod upkeep;
mod versions;
mod webhooks;
mod write;
mod writer;

use std::sync::Arc;

pub use agents::{
    AgentRecord, CallFilter, CallRecord, CheckpointRecord, InboxRecord, MailExtent, Mind, SharedChange, SharedLock,
    Spending,
};
pub use audit::{AuditFilter, AuditRecord};
pub use backup::{Attachments, Backup, BackupSummary, Succession, write_privately};
pub use builds::BuildRecord;
pub use charges::{Charge, Charged, Excess, Nodes};
pub use drift::DriftRecord;
pub use environments::{EnvironmentRecord, FIRST_FENCE, Lease};
pub use error::Error;
pub use evidence::NewEvidence;
pub use journal::{Batch, JournalRecord, NewHolding, NewRecord, Outcome, Owed, Published};
pub use leases::{Adoption, Claimant, Membership, Notice, Ownership, ReplicaRecord, Vacancies};
pub use open::Postgres;
pub use operations::{Admission, Claim, NewOperation, OperationFilter, OperationNumber, OperationRecord, Room};
pub use pipelines::{PipelineLog, PipelineRecord};
pub use plans::{Commencement, DesiredScenario, RecordedPlan, Recording};
pub use publish::Conclusion;
use reeve_contracts::Digest;
pub use removal::Removal;
pub use results::{HistoryField, RecordField, ResultEvent, ResultWrite};
pub use retention::{Horizon, RetentionRecord};
pub use runs::{RunInput, RunRecord, RunStep};
pub use sealed::Sealed;
pub use state::{HoldingRecord, State};
pub use summary::Counts;
pub use tokens::TokenRecord;
pub use upkeep::{UpkeepEdit, UpkeepRecord};
pub use versions::Version;
pub use webhooks::{DeliveryRecord, HeardRecord};
pub use write::Write;

/// A handle on one database. Clones share it.
#[derive(Debug, Clone)]
pub struct Store {
    id: Arc<str>,
    keys: Arc<keys::Keys>,
    /// `None` if the records are in SQLite.
    postgres: Option<Arc<Postgres>>,
    readers: sqlx::AnyPool,
    writer: writer::Writer,
}

impl Store {
    /// Made at random with the store. Backends label what they build with it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether other processes may be using it too.
    pub fn is_shared(&self) -> bool {
        self.postgres.is_some()
    }

    pub(crate) fn dialect(&self) -> dialect::Dialect {
        if self.is_shared() { dialect::Dialect::Postgres } else { dialect::Dialect::Sqlite }
    }

    /// A digest that only the holder of this store's key can compute, so it may be taken of a secret.
    pub fn keyed_digest(&self, bytes: &[u8]) -> Digest {
        self.keys.digest(bytes)
    }

    /// Finishes the writes that are queued, and closes the database. Later calls fail.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
