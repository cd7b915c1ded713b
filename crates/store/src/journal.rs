//! What an operation writes while it runs: intents before effects, and outcomes as they arrive.

use std::collections::BTreeMap;

use reeve_contracts::{
    Address, ChangeAction, Digest, Json, OperationId, Provenance, ResourceType, SnapshotEntry, Timestamp,
    disclosure::ObservationDisclosure,
};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    Error, Lease, OperationNumber, Sealed, Store, sealed,
    sql::{Columns, row, sql, with_values},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewRecord {
    pub kind: &'static str,
    pub address: Option<Address>,
    pub detail: Option<Json>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JournalRecord {
    pub sequence: u64,
    pub at: Timestamp,
    /// A state's name for a transition; otherwise what was appended.
    pub kind: String,
    pub address: Option<Address>,
    pub detail: Option<Json>,
}

/// An intent whose effects may exist from now on.
#[derive(Debug, Clone)]
pub struct NewHolding {
    address: Address,
    digest: Digest,
    intent: Kept,
}

#[derive(Debug, Clone)]
enum Kept {
    Plain(Json),
    Sealed(Sealed),
}

impl NewHolding {
    pub fn plain(address: Address, intent: Json) -> Self {
        Self { address, digest: Digest::of(intent.as_str().as_bytes()), intent: Kept::Plain(intent) }
    }

    pub fn sealed(address: Address, intent: Sealed) -> Self {
        Self { address, digest: intent.digest(), intent: Kept::Sealed(intent) }
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }
}

/// Why an address needs work.
pub type Owed = BTreeMap<Address, String>;

/// A gated success. It reaches the snapshot when its operation ends.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub address: Address,
    pub resource_type: ResourceType,
    pub action: ChangeAction,
    /// The mark of the intent that it answers. Owed marks no newer than this are cleared.
    pub mark: u64,
    /// `None` for a delete.
    pub published: Option<Published>,
}

#[derive(Debug, Clone)]
pub struct Published {
    pub entry: SnapshotEntry,
    /// If the payload holds a secret, it is stored only in this form.
    pub sealed_payload: Option<Sealed>,
    /// The holding that is now the only one at this address, if a backend holds the resource.
    pub holding: Option<Digest>,
    pub authority: Option<Json>,
    pub provenance: Vec<Provenance>,
    pub observations: Vec<ObservationDisclosure>,
}

impl Published {
    fn entry_in_clear(&self) -> Json {
        let mut entry = self.entry.clone();
        if self.sealed_payload.is_some() {
            entry.payload = Json::default();
        }
        Json::new(&entry)
    }
}

/// What is committed together.
#[derive(Debug, Default)]
pub struct Batch {
    pub records: Vec<NewRecord>,
    pub holdings: Vec<NewHolding>,
    pub owed: Owed,
    pub outcomes: Vec<Outcome>,
    /// Addresses at which nothing was ever made, whose holdings and marks can go.
    pub retracted: Vec<Address>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        let Self { records, holdings, owed, outcomes, retracted } = self;
        records.is_empty() && holdings.is_empty() && owed.is_empty() && outcomes.is_empty() && retracted.is_empty()
    }
}

impl JournalRecord {
    fn read(row: &sqlx::any::AnyRow) -> Result<Self, Error> {
        Ok(Self {
            sequence: row.number("sequence")?,
            at: row.time("at")?,
            kind: row.text("kind")?,
            address: row.optional_parsed("address")?,
            detail: row.optional_json("detail")?,
        })
    }
}

impl Store {
    /// Returns the batch's mark: the number of its last journal record, which its holdings and owed marks carry.
    pub async fn append(
        &self,
        lease: &Lease,
        operation: OperationNumber,
        at: Timestamp,
        batch: Batch,
    ) -> Result<u64, Error> {
        self.writer
            .write_under(lease, move |connection, lease| Box::pin(append(connection, lease, operation, at, batch)))
            .await
    }

    /// An operation's records after the one numbered `after`, in order.
    pub async fn journal(
        &self,
        environment: &str,
        operation: OperationNumber,
        after: u64,
        limit: u64,
    ) -> Result<Vec<JournalRecord>, Error> {
        let find = sql!(
            "SELECT * FROM journal WHERE environment = $1 AND operation = $2 AND sequence > $3
             ORDER BY sequence LIMIT $4",
            environment,
            operation.0,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(JournalRecord::read).collect()
    }

    /// The records of all of an environment's operations after the one numbered `after`, in order.
    pub async fn whole_journal(
        &self,
        environment: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<(OperationId, JournalRecord)>, Error> {
        let find = sql!(
            AssertSqlSafe(format!(
                "SELECT o.id, j.* FROM journal j {} WHERE j.environment = $1 AND j.sequence > $2
                 ORDER BY j.sequence LIMIT $3",
                self.dialect().join("operations", "o", "o.environment = j.environment AND o.number = j.operation"),
            )),
            environment,
            after,
            limit,
        );
        let rows = find.fetch_all(&self.readers).await?;
        rows.iter().map(|row| Ok((row.parsed("id")?, JournalRecord::read(row)?))).collect()
    }
}

pub(crate) async fn append(
    connection: &mut AnyConnection,
    lease: &Lease,
    operation: OperationNumber,
    at: Timestamp,
    batch: Batch,
) -> Result<u64, Error> {
    let environment = lease.environment.as_str();
    let count = batch.records.len() as u64;
    let before = lease.take_numbers(connection, count).await?;
    let mark = before + count;

    let records = batch.records.iter().zip(before + 1..).map(|(record, sequence)| {
        row![environment, operation.0, sequence, at, record.kind, record.address.as_ref(), record.detail.as_ref()]
    });
    let head = "INSERT INTO journal (environment, operation, sequence, at, kind, address, detail)";
    with_values(connection, head, records.collect(), "").await?;

    put_holdings(connection, environment, mark, batch.holdings).await?;

    let owed = batch.owed.into_iter().map(|(address, reason)| row![environment, &address, mark, reason]);
    let tail = "ON CONFLICT (environment, address) DO UPDATE SET mark = excluded.mark, reason = excluded.reason";
    with_values(connection, "INSERT INTO owed (environment, address, mark, reason)", owed.collect(), tail).await?;

    put_outcomes(connection, environment, operation, &batch.outcomes).await?;

    for address in &batch.retracted {
        for delete in [
            "DELETE FROM holdings WHERE environment = $1 AND address = $2",
            "DELETE FROM owed WHERE environment = $1 AND address = $2",
        ] {
            sql!(delete, environment, address).execute(&mut *connection).await?;
        }
    }
    Ok(mark)
}

async fn put_holdings(
    connection: &mut AnyConnection,
    environment: &str,
    mark: u64,
    holdings: Vec<NewHolding>,
) -> Result<(), Error> {
    let (mut rows, mut secrets) = (BTreeMap::new(), Vec::new());
    for NewHolding { address, digest, intent } in holdings {
        let plain = match intent {
            Kept::Plain(intent) => Some(intent),
            Kept::Sealed(intent) => {
                secrets.push(intent);
                None
            }
        };
        let row = row![environment, &address, digest, mark, false, plain.as_ref()];
        rows.insert((address, digest), row);
    }
    sealed::put(connection, secrets).await?;
    let head = "INSERT INTO holdings (environment, address, digest, sequence, settled, intent)";
    let tail = "ON CONFLICT (environment, address, digest) DO UPDATE SET sequence = excluded.sequence, settled = 0";
    with_values(connection, head, rows.into_values().collect(), tail).await
}

async fn put_outcomes(
    connection: &mut AnyConnection,
    environment: &str,
    operation: OperationNumber,
    outcomes: &[Outcome],
) -> Result<(), Error> {
    let (mut history, mut provenance) = (Vec::with_capacity(outcomes.len()), Vec::new());
    for Outcome { address, resource_type, action, mark, published } in outcomes {
        let published = published.as_ref();
        history.push(row![
            environment,
            operation.0,
            address,
            action.as_str(),
            *mark,
            published.and_then(|published| published.holding),
            resource_type.as_str(),
            published.map(|published| published.entry.status.as_str()),
            published.map(Published::entry_in_clear).as_ref(),
            published.and_then(|published| published.sealed_payload.as_ref()).map(Sealed::digest),
            published.and_then(|published| published.authority.as_ref()),
        ]);
        provenance.extend(published.iter().flat_map(|published| &published.provenance).zip(0..).map(|(entry, n)| {
            row![
                environment,
                operation.0,
                address,
                n,
                entry.field_path.as_str(),
                entry.domain.as_str(),
                entry.requirement_kind.as_str(),
                entry.explicitness.as_str(),
                entry.provenance.as_str(),
                entry.governing_scope.as_deref(),
                entry.artifact_satisfaction.as_ref().map(Json::new).as_ref(),
            ]
        }));
    }
    let secrets = outcomes.iter().filter_map(|outcome| outcome.published.as_ref()?.sealed_payload.clone());
    sealed::put(connection, secrets.collect()).await?;
    let head = "INSERT INTO history
        (environment, operation, address, action, mark, holding, resource_type, status, entry, sealed_payload, authority)";
    with_values(connection, head, history, "").await?;
    let head = "INSERT INTO provenance (environment, operation, address, position, field_path, domain,
        requirement_kind, explicitness, provenance, governing_scope, artifact_satisfaction)";
    with_values(connection, head, provenance, "").await?;

    let observations = outcomes.iter().flat_map(|outcome| &outcome.published).flat_map(|it| &it.observations);
    let observations = observations.map(|seen| {
        let (scope, strength) = (seen.verification_scope.as_str(), seen.observation_strength.as_str());
        row![environment, operation.0, &seen.address, seen.requirement_kind.as_str(), scope, strength, &Json::new(seen)]
    });
    let head = "INSERT INTO observations
        (environment, operation, address, requirement_kind, verification_scope, observation_strength, document)";
    with_values(connection, head, observations.collect(), "").await
}
