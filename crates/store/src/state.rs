//! Reading what an environment holds now.

use reeve_contracts::{Address, Digest, Json, SnapshotEntry, Waiver};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    EnvironmentRecord, Error, Owed, Store, environments,
    snapshot::Revision,
    sql::{Columns, sql},
};

/// All that planning needs to know of an environment, as of one instant.
#[derive(Debug, Default)]
pub struct State {
    /// `None` before its first operation.
    pub environment: Option<EnvironmentRecord>,
    pub entries: Vec<SnapshotEntry>,
    /// By address, and oldest first within one.
    pub holdings: Vec<HoldingRecord>,
    pub owed: Owed,
    pub disclosures: Vec<Waiver>,
}

#[derive(Debug, Clone)]
pub struct HoldingRecord {
    pub address: Address,
    pub digest: Digest,
    /// The mark of the batch that last wrote it.
    pub mark: u64,
    pub settled: bool,
    /// Unsealed, if it was sealed.
    pub intent: Json,
}

impl Store {
    pub async fn state(&self, name: &str) -> Result<State, Error> {
        let mut read = self.readers.begin().await?;
        let Some(environment) = environments::find(&mut read, name).await? else { return Ok(State::default()) };
        let entries = self.read_entries(&mut read, name, Revision::Latest).await?;
        let holdings = sql!(
            "SELECT h.address, h.digest, h.sequence, h.settled, h.intent,
             CASE WHEN h.intent IS NULL THEN (SELECT ciphertext FROM sealed s WHERE s.digest = h.digest) END AS ciphertext
             FROM holdings h WHERE h.environment = $1",
            name,
        );
        let holdings = holdings.fetch_all(&mut *read).await?;
        let owed = sql!("SELECT address, reason FROM owed WHERE environment = $1", name).fetch_all(&mut *read).await?;
        let disclosures = disclosures(&mut read, name).await?;
        read.commit().await?;

        let mut holdings = holdings.iter().map(|row| self.read_holding(row)).collect::<Result<Vec<_>, _>>()?;
        holdings.sort_by(|a, b| (&a.address, a.mark).cmp(&(&b.address, b.mark)));
        let read_owed = |row: &AnyRow| Ok((row.parsed("address")?, row.text("reason")?));
        Ok(State {
            environment: Some(environment),
            entries,
            holdings,
            owed: owed.iter().map(read_owed).collect::<Result<_, Error>>()?,
            disclosures,
        })
    }

    pub async fn disclosures(&self, name: &str) -> Result<Vec<Waiver>, Error> {
        disclosures(&mut *self.readers.acquire().await?, name).await
    }

    /// Those of `addresses` that the snapshot lacks.
    pub async fn missing(&self, name: &str, addresses: Vec<Address>) -> Result<Vec<Address>, Error> {
        let mut connection = self.readers.acquire().await?;
        let mut missing = Vec::new();
        for address in addresses {
            let find = sql!("SELECT operation FROM snapshot WHERE environment = $1 AND address = $2", name, &address);
            if find.fetch_optional(&mut *connection).await?.is_none() {
                missing.push(address);
            }
        }
        Ok(missing)
    }

    fn read_holding(&self, row: &AnyRow) -> Result<HoldingRecord, Error> {
        Ok(HoldingRecord {
            address: row.parsed("address")?,
            digest: row.parsed("digest")?,
            mark: row.number("sequence")?,
            settled: row.number("settled")? != 0,
            intent: row.optional_json("intent")?.map_or_else(|| self.unseal_row(row), Ok)?,
        })
    }
}

async fn disclosures(connection: &mut AnyConnection, name: &str) -> Result<Vec<Waiver>, Error> {
    let find = sql!("SELECT * FROM disclosures WHERE environment = $1 ORDER BY address, concern", name);
    let read = |row: &AnyRow| Ok(Waiver::new(row.text("address")?, row.text("concern")?, row.text("reason")?));
    find.fetch_all(connection).await?.iter().map(read).collect()
}
