//! The gateway's tables. Their documents are sealed in place, and opaque here.

mod blobs;
mod calls;
mod checkpoints;
mod inbox;
mod registry;
mod turns;

use reeve_contracts::Json;
use sqlx::{Row, any::AnyRow};

pub use self::{
    calls::{CallFilter, CallRecord},
    checkpoints::CheckpointRecord,
    inbox::InboxRecord,
    registry::{AgentRecord, Spending},
};
use crate::{
    Error, Store,
    sql::{Cell, damaged},
};

impl Store {
    /// The value for a sealed column. It opens only from a column of that name.
    pub(crate) fn seal_cell(&self, column: &str, plain: impl AsRef<[u8]>) -> Result<Cell, Error> {
        self.keys.seal(column, plain.as_ref()).map(Cell::Bytes)
    }

    pub(crate) fn open_cell(&self, row: &AnyRow, column: &str) -> Result<Option<Vec<u8>>, Error> {
        let sealed: Option<Vec<u8>> = row.try_get(column)?;
        sealed.map(|sealed| self.keys.unseal(column, &sealed).ok_or_else(|| damaged(column))).transpose()
    }

    pub(crate) fn open_optional_json(&self, row: &AnyRow, column: &str) -> Result<Option<Json>, Error> {
        self.open_cell(row, column)?
            .map(|plain| serde_json::from_slice(&plain).map_err(|_| damaged(column)))
            .transpose()
    }

    pub(crate) fn open_json(&self, row: &AnyRow, column: &str) -> Result<Json, Error> {
        self.open_optional_json(row, column)?.ok_or_else(|| damaged(column))
    }
}
