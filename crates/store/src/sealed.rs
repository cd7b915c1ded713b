//! Documents that may hold secret values. One is sealed either in the table `sealed`, where other tables name it by
//! keyed digest, or in place, in a column of its own row.

use reeve_contracts::{Digest, Json};
use sqlx::{AnyConnection, Row, any::AnyRow};

use crate::{
    Error, Store,
    sql::{Cell, Columns, damaged, sql, with_values},
};

/// A document that is ready to be stored.
#[derive(Debug, Clone)]
pub struct Sealed {
    digest: Digest,
    ciphertext: Vec<u8>,
}

impl Sealed {
    /// Equal for equal documents, so it tells whether a secret has changed.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Store {
    pub fn seal(&self, document: &Json) -> Result<Sealed, Error> {
        let bytes = document.as_str().as_bytes();
        let digest = self.keys.digest(bytes);
        Ok(Sealed { digest, ciphertext: self.keys.seal(&digest.to_string(), bytes)? })
    }

    pub async fn unseal(&self, digest: Digest) -> Result<Json, Error> {
        let find = sql!("SELECT digest, ciphertext FROM sealed WHERE digest = $1", digest);
        self.unseal_row(&find.fetch_one(&self.readers).await?)
    }

    pub(crate) fn unseal_row(&self, row: &AnyRow) -> Result<Json, Error> {
        let ciphertext: Vec<u8> = row.try_get("ciphertext")?;
        let plain = self.keys.unseal(&row.text("digest")?, &ciphertext);
        plain.and_then(|bytes| serde_json::from_slice(&bytes).ok()).ok_or_else(|| damaged("ciphertext"))
    }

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

pub(crate) async fn put(connection: &mut AnyConnection, mut documents: Vec<Sealed>) -> Result<(), Error> {
    // Environments share these rows, and two that add them in opposite orders would wait for each other.
    documents.sort_by_key(Sealed::digest);
    let rows = documents.into_iter().map(|sealed| [sealed.digest.into(), Cell::Bytes(sealed.ciphertext)]).collect();
    with_values(connection, "INSERT INTO sealed (digest, ciphertext)", rows, "ON CONFLICT DO NOTHING").await
}
