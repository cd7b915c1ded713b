//! Reading what an environment holds now.

use reeve_contracts::{Address, Digest, Domain, Json, Provenance, RuntimeSnapshot, SnapshotEntry, Waiver};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    EnvironmentRecord, Error, Owed, Store, environments,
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
        let entries = entry_rows(&mut read, name).await?;
        let holdings = sql!(
            "SELECT h.address, h.digest, h.sequence, h.settled, h.intent, s.ciphertext
             FROM holdings h LEFT JOIN sealed s ON h.intent IS NULL AND s.digest = h.digest WHERE h.environment = $1",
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
            entries: entries.iter().map(|row| row.json("entry")).collect::<Result<_, _>>()?,
            holdings,
            owed: owed.iter().map(read_owed).collect::<Result<_, Error>>()?,
            disclosures,
        })
    }

    /// The latest published snapshot and its revision. An environment that does not exist is empty, at revision 0.
    pub async fn snapshot(&self, name: &str) -> Result<(u64, RuntimeSnapshot), Error> {
        let mut snapshot = RuntimeSnapshot::default();
        let mut read = self.readers.begin().await?;
        let Some(environment) = environments::find(&mut read, name).await? else { return Ok((0, snapshot)) };
        let entries = entry_rows(&mut read, name).await?;
        let provenance = sql!(
            "SELECT p.* FROM snapshot s CROSS JOIN provenance p
             WHERE s.environment = $1 AND p.environment = s.environment AND p.operation = s.operation
             AND p.address = s.address ORDER BY s.address, p.position",
            name,
        );
        let provenance = provenance.fetch_all(&mut *read).await?;
        read.commit().await?;

        for row in &entries {
            let entry: SnapshotEntry = row.json("entry")?;
            if let Some(result) = row.optional_json("result")? {
                let (results, histories) = match entry.domain {
                    Domain::Orchestration => (&mut snapshot.orchestration_results, &mut snapshot.orchestration_history),
                    _ => (&mut snapshot.evaluation_results, &mut snapshot.evaluation_history),
                };
                results.insert(entry.address.clone(), result);
                histories.insert(entry.address.clone(), Vec::new());
            }
            snapshot.entries.insert(entry.address.clone(), entry);
        }
        snapshot.realization_provenance = provenance.iter().map(read_provenance).collect::<Result<_, _>>()?;
        snapshot.realization_envelope = environment.envelope;
        Ok((environment.revision, snapshot))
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

/// `CROSS JOIN` makes SQLite start from the snapshot, so the cost does not grow with the history.
async fn entry_rows(connection: &mut AnyConnection, name: &str) -> Result<Vec<AnyRow>, Error> {
    let find = sql!(
        "SELECT h.entry, h.result FROM snapshot s CROSS JOIN history h
         WHERE s.environment = $1 AND h.environment = s.environment AND h.operation = s.operation
         AND h.address = s.address ORDER BY s.address",
        name,
    );
    Ok(find.fetch_all(connection).await?)
}

async fn disclosures(connection: &mut AnyConnection, name: &str) -> Result<Vec<Waiver>, Error> {
    let find = sql!("SELECT * FROM disclosures WHERE environment = $1 ORDER BY address, concern", name);
    let read = |row: &AnyRow| Ok(Waiver::new(row.text("address")?, row.text("concern")?, row.text("reason")?));
    find.fetch_all(connection).await?.iter().map(read).collect()
}

fn read_provenance(row: &AnyRow) -> Result<Provenance, Error> {
    let mut provenance = Provenance::new(
        row.parsed("address")?,
        row.text("field_path")?,
        row.text("requirement_kind")?,
        row.parsed("explicitness")?,
        row.parsed("provenance")?,
        row.optional_text("governing_scope")?,
    );
    provenance.domain = row.text("domain")?;
    Ok(provenance)
}
