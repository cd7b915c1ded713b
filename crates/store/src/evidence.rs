//! The records that results cite, by digest.

use std::collections::BTreeMap;

use reeve_contracts::{Digest, Json, Timestamp, run::Evidence};
use sqlx::AnyConnection;

use crate::{
    Error, Lease, ResultWrite, Store, Write, results,
    sql::{Columns, row, sql, with_values},
};

/// A record that is ready to be stored.
#[derive(Debug, Clone)]
pub struct NewEvidence {
    pub digest: Digest,
    pub document: Json,
}

impl From<&Evidence> for NewEvidence {
    fn from(evidence: &Evidence) -> Self {
        let document = Json::new(evidence);
        // Only a count of bytes beyond 2^53 has no canonical form.
        let digest = evidence.digest().unwrap_or_else(|_| Digest::of(document.as_str().as_bytes()));
        Self { digest, document }
    }
}

impl Store {
    /// Stores evidence, and the results that cite it.
    pub async fn add_evidence(
        &self,
        lease: &Lease,
        at: Timestamp,
        evidence: Vec<NewEvidence>,
        writes: Vec<ResultWrite>,
    ) -> Result<(), Error> {
        let write = self.writer.write_under(lease, move |connection, lease| {
            Box::pin(async move {
                results::publish(connection, lease, &writes).await?;
                put(connection, &lease.environment, at, &evidence).await
            })
        });
        write.await
    }

    /// For a transaction of a layer above the engine.
    pub fn put_evidence(&self, environment: &str, at: Timestamp, evidence: Vec<NewEvidence>) -> Write {
        let environment = environment.to_owned();
        Write::with(move |connection| Box::pin(async move { put(connection, &environment, at, &evidence).await }))
    }

    pub async fn evidence(&self, environment: &str, digest: Digest) -> Result<Option<Evidence>, Error> {
        let find = sql!("SELECT document FROM evidence WHERE environment = $1 AND digest = $2", environment, digest);
        find.fetch_optional(&self.readers).await?.map(|row| row.json("document")).transpose()
    }
}

pub(crate) async fn put(
    connection: &mut AnyConnection,
    environment: &str,
    at: Timestamp,
    evidence: &[NewEvidence],
) -> Result<(), Error> {
    let distinct: BTreeMap<_, _> = evidence.iter().map(|record| (record.digest, &record.document)).collect();
    let rows = distinct.into_iter().map(|(digest, document)| row![environment, digest, at, document]).collect();
    let head = "INSERT INTO evidence (environment, digest, recorded_at, document)";
    with_values(
        connection,
        head,
        rows,
        "ON CONFLICT (environment, digest) DO UPDATE SET recorded_at = excluded.recorded_at",
    )
    .await
}
