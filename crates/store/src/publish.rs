//! The terminal transaction, which turns an operation's outcomes into one snapshot revision.

use reeve_contracts::{Address, Diagnostic, Json, OperationState, Timestamp};
use sqlx::{AnyConnection, AssertSqlSafe};

use crate::{
    Batch, Error, Lease, OperationNumber, ResultWrite, Store, charges,
    dialect::Dialect,
    history::CHANGED,
    journal, operations, results,
    sql::{Columns, sql},
};

/// How an operation ended.
#[derive(Debug)]
pub struct Conclusion {
    pub state: OperationState,
    pub diagnostics: Vec<Diagnostic>,
    pub changed_addresses: Vec<Address>,
    /// Written after its outcomes are published, which ends the earlier results of the entries that they change.
    pub results: Vec<ResultWrite>,
    /// What is still to be written.
    pub batch: Batch,
}

impl Conclusion {
    /// A success that changes only results.
    pub fn succeeded(changed_addresses: Vec<Address>, results: Vec<ResultWrite>) -> Self {
        Self { changed_addresses, results, ..Self::unchanged(OperationState::Succeeded, Vec::new()) }
    }

    /// An ending that changes nothing.
    pub fn unchanged(state: OperationState, diagnostics: Vec<Diagnostic>) -> Self {
        Self { state, diagnostics, changed_addresses: Vec::new(), results: Vec::new(), batch: Batch::default() }
    }
}

/// Each takes the environment and the operation. Their number is fixed, and the rows that they touch follow the change.
fn publishing(dialect: Dialect) -> [String; 5] {
    let (changed, deleted) = (dialect.among(CHANGED), dialect.among(&format!("{CHANGED} AND entry IS NULL")));
    [
        format!("DELETE FROM snapshot WHERE environment = $1 AND address {deleted}"),
        "INSERT INTO snapshot (environment, address, operation)
         SELECT environment, address, operation FROM history WHERE environment = $1 AND operation = $2 AND entry IS NOT NULL
         ON CONFLICT (environment, address) DO UPDATE SET operation = excluded.operation"
            .to_owned(),
        format!(
            "DELETE FROM holdings WHERE environment = $1 AND address {changed}
             AND NOT EXISTS (SELECT 1 FROM history h WHERE h.environment = $1 AND h.operation = $2
                             AND h.address = holdings.address AND h.holding = holdings.digest LIMIT 1 OFFSET 0)"
        ),
        format!("UPDATE holdings SET settled = 1 WHERE environment = $1 AND address {changed}"),
        format!(
            "DELETE FROM owed WHERE environment = $1 AND address {changed}
             AND mark <= (SELECT h.mark FROM history h WHERE h.environment = $1 AND h.operation = $2
                          AND h.address = owed.address)"
        ),
    ]
}

impl Store {
    /// Ends a running operation and publishes its outcomes, whatever its state. The revision moves only on a change.
    pub async fn conclude(
        &self,
        lease: &Lease,
        operation: OperationNumber,
        at: Timestamp,
        conclusion: Conclusion,
    ) -> Result<(), Error> {
        self.writer
            .write_under(lease, move |connection, lease| {
                Box::pin(conclude(connection, lease, operation, at, conclusion))
            })
            .await
    }
}

pub(crate) async fn conclude(
    connection: &mut AnyConnection,
    lease: &Lease,
    operation: OperationNumber,
    at: Timestamp,
    conclusion: Conclusion,
) -> Result<(), Error> {
    let Conclusion { state, diagnostics, changed_addresses, results, batch } = conclusion;
    let environment = lease.environment.as_str();
    if !batch.is_empty() {
        journal::append(connection, lease, operation, at, batch).await?;
    }
    operations::transition(connection, lease, operation, OperationState::Running, state, at).await?;

    let advance = sql!(
        "UPDATE environments SET revision = revision + 1, entries_since = revision + 1
         WHERE name = $1 AND EXISTS (SELECT 1 FROM history WHERE environment = $1 AND operation = $2)
         RETURNING revision",
        environment,
        operation.0,
    );
    let revision = match advance.fetch_optional(&mut *connection).await? {
        Some(row) => {
            let revision = row.number("revision")?;
            for statement in publishing(Dialect::of(connection)) {
                sql!(AssertSqlSafe(statement), environment, operation.0).execute(&mut *connection).await?;
            }
            results::end_with_entries(connection, environment, operation, revision).await?;
            results::write(connection, environment, revision, &results).await?;
            Some(revision)
        }
        None if results.is_empty() => None,
        None => results::publish(connection, lease, &results).await?,
    };
    sql!(
        "UPDATE operations SET revision = $3, diagnostics = $4, changed_addresses = $5
         WHERE environment = $1 AND number = $2",
        environment,
        operation.0,
        revision,
        &Json::new(&diagnostics),
        &Json::new(&changed_addresses),
    )
    .execute(&mut *connection)
    .await?;
    charges::settle(connection, environment, operation, state).await
}
