//! The snapshot's result fields: what workflows, evaluation and participants have come to.
//!
//! A write touches only the key that it names. Rows are closed and never rewritten, so every revision stays readable.

use reeve_contracts::{Json, RuntimeSnapshot};
use sqlx::{AnyConnection, AssertSqlSafe, any::AnyRow};

use crate::{
    Error, Lease, OperationNumber, Store,
    dialect::Dialect,
    history::CHANGED,
    sql::{Columns, damaged, indexable, sql},
};

/// Declares the fields once, for their names in SQL and for their places in a snapshot.
macro_rules! fields {
    (records { $($record:ident: $record_field:ident = $record_name:literal,)+ }
     singles { $($single:ident: $single_field:ident = $single_name:literal,)+ }
     histories { $($history:ident: $history_field:ident = $history_name:literal,)+ }) => {
        reeve_contracts::vocabulary! {
            /// A field with one current record for each key. One that is not a map has the empty key.
            pub enum RecordField { $($record = $record_name,)+ $($single = $single_name,)+ }
        }
        reeve_contracts::vocabulary! {
            /// A field with a list for each key.
            pub enum HistoryField { $($history = $history_name,)+ }
        }

        fn place(snapshot: &mut RuntimeSnapshot, row: &AnyRow) -> Result<(), Error> {
            match row.text("field")?.as_str() {
                $($record_name => _ = snapshot.$record_field.insert(row.parsed("key")?, row.json("document")?),)+
                $($single_name => snapshot.$single_field = Some(row.json("document")?),)+
                $($history_name => {
                    snapshot.$history_field.entry(row.parsed("key")?).or_default().push(row.json("document")?);
                })+
                _ => return Err(damaged("field")),
            }
            Ok(())
        }
    };
}

fields! {
    records {
        Workflow: orchestration_results = "orchestration_results",
        Evaluation: evaluation_results = "evaluation_results",
        Truth: proposition_truth_results = "proposition_truth_results",
        Episode: participant_episode_results = "participant_episode_results",
        AutonomousExecution: participant_autonomous_execution_states = "participant_autonomous_execution_states",
        ExecutionService: participant_execution_services = "participant_execution_services",
        Budget: participant_resource_budget_states = "participant_resource_budget_states",
        Pool: participant_resource_pool_states = "participant_resource_pool_states",
        BudgetEvent: participant_resource_budget_events = "participant_resource_budget_events",
        SharedState: shared_state_records = "shared_state_records",
        JointAction: joint_action_records = "joint_action_records",
        TimeManagement: time_management_contexts = "time_management_contexts",
        Metadata: metadata = "metadata",
    }
    singles {
        TimeModel: time_model_state = "time_model_state",
        Envelope: realization_envelope = "realization_envelope",
    }
    histories {
        Workflow: orchestration_history = "orchestration_history",
        Evaluation: evaluation_history = "evaluation_history",
        Episode: participant_episode_history = "participant_episode_history",
        EpisodeClosure: participant_episode_closure_records = "participant_episode_closure_records",
        Behavior: participant_behavior_history = "participant_behavior_history",
        Control: participant_control_history = "participant_control_history",
        Crossing: participant_crossing_history = "participant_crossing_history",
        InformationState: information_state_history = "information_state_history",
        SharedState: shared_state_history = "shared_state_history",
    }
}

/// One change to a result field. Writes take effect in order.
///
/// A workflow, evaluation or truth field is keyed by an entry of the snapshot. A write to one that is gone is dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ResultWrite {
    /// Replaces a key's record. The same text again is no change.
    Put(RecordField, String, Json),
    Append(HistoryField, String, Json),
    /// Empties a key's history, as when a workflow runs again. A participant's histories only grow.
    Clear(HistoryField, String),
}

/// One item of a history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResultEvent {
    /// Rises within its key and field, even across a clear.
    pub position: u64,
    /// The snapshot revision that first had it.
    pub revision: u64,
    pub document: Json,
}

impl Store {
    /// Writes results outside any operation. Returns the revision that this made, if it changed anything.
    pub async fn write_results(&self, lease: &Lease, writes: Vec<ResultWrite>) -> Result<Option<u64>, Error> {
        self.writer
            .write_under(lease, |connection, lease| Box::pin(async move { publish(connection, lease, &writes).await }))
            .await
    }

    /// A key's current record.
    pub async fn result(&self, environment: &str, field: RecordField, key: &str) -> Result<Option<Json>, Error> {
        let find = sql!(
            "SELECT document FROM results WHERE environment = $1 AND key = $2 AND field = $3 AND until IS NULL",
            environment,
            key,
            field.as_str(),
        );
        find.fetch_optional(&self.readers).await?.map(|row| row.json("document")).transpose()
    }

    /// The items of a key's current history after the one at `after`, in order.
    pub async fn result_history(
        &self,
        environment: &str,
        field: HistoryField,
        key: &str,
        after: u64,
        limit: u64,
    ) -> Result<Vec<ResultEvent>, Error> {
        let find = sql!(
            "SELECT position, since, document FROM results
             WHERE environment = $1 AND key = $2 AND field = $3 AND until IS NULL AND position > $4
             ORDER BY position LIMIT $5",
            environment,
            key,
            field.as_str(),
            after,
            limit,
        );
        let read = |row: &AnyRow| {
            let (position, revision) = (row.number("position")?, row.number("since")?);
            Ok(ResultEvent { position, revision, document: row.json("document")? })
        };
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    /// A snapshot that holds only the current results for one key.
    pub async fn results_of(&self, environment: &str, key: &str) -> Result<RuntimeSnapshot, Error> {
        let find = sql!(
            "SELECT key, field, document FROM results WHERE environment = $1 AND key = $2 AND until IS NULL
             ORDER BY field, position",
            environment,
            key,
        );
        snapshot_of(&find.fetch_all(&self.readers).await?)
    }

    /// The latest revision, and a snapshot with only one participant's current episode and the events of `episode`.
    pub async fn participant(
        &self,
        environment: &str,
        participant: &str,
        episode: Option<&str>,
    ) -> Result<(u64, RuntimeSnapshot), Error> {
        let mut read = self.readers.begin().await?;
        let revision = crate::environments::find(&mut read, environment).await?.map_or(0, |record| record.revision);
        let find = sql!(
            "SELECT key, field, position, document FROM results
             WHERE environment = $1 AND key = $2 AND field = $3 AND until IS NULL
             UNION ALL SELECT key, field, position, document FROM results
             WHERE environment = $1 AND key = $2 AND episode = $4 ORDER BY field, position",
            environment,
            participant,
            RecordField::Episode.as_str(),
            episode.map(indexable),
        );
        let rows = find.fetch_all(&mut *read).await?;
        read.commit().await?;
        Ok((revision, snapshot_of(&rows)?))
    }
}

/// A snapshot with the results in `rows`, whose histories are in order.
pub(crate) fn snapshot_of(rows: &[AnyRow]) -> Result<RuntimeSnapshot, Error> {
    let mut snapshot = RuntimeSnapshot::default();
    rows.iter().try_for_each(|row| place(&mut snapshot, row))?;
    // RAES wants a list beside each of these results, even before its first event.
    for workflow in snapshot.orchestration_results.keys() {
        snapshot.orchestration_history.entry(workflow.clone()).or_default();
    }
    for evaluated in snapshot.evaluation_results.keys() {
        snapshot.evaluation_history.entry(evaluated.clone()).or_default();
    }
    Ok(snapshot)
}

/// Checks the fence, and makes `writes` one revision if they change anything. It may be part of a larger write.
pub(crate) async fn publish(
    connection: &mut AnyConnection,
    lease: &Lease,
    writes: &[ResultWrite],
) -> Result<Option<u64>, Error> {
    let (environment, revision) = (lease.environment.as_str(), lease.revision(connection).await? + 1);
    if !write(connection, environment, revision, writes).await? {
        return Ok(None);
    }
    sql!("UPDATE environments SET revision = $2 WHERE name = $1", environment, revision).execute(connection).await?;
    Ok(Some(revision))
}

/// Returns whether anything changed. If so, the caller makes `revision` the environment's.
pub(crate) async fn write(
    connection: &mut AnyConnection,
    environment: &str,
    revision: u64,
    writes: &[ResultWrite],
) -> Result<bool, Error> {
    const CLOSE: &str = "UPDATE results SET until = $4
        WHERE environment = $1 AND key = $2 AND field = $3 AND until IS NULL AND document <> $5";
    // $6: whether the key must be an entry. $7: whether it has one row at a time.
    const ADD: &str = "INSERT INTO results (environment, key, field, position, since, document, episode)
        SELECT $1, $2, $3,
            1 + COALESCE((SELECT MAX(position) FROM results WHERE environment = $1 AND key = $2 AND field = $3), 0),
            $4, $5, $8
        WHERE ($6 = 0 OR EXISTS (SELECT 1 FROM snapshot WHERE environment = $1 AND address = $2))
        AND ($7 = 0 OR NOT EXISTS
            (SELECT 1 FROM results WHERE environment = $1 AND key = $2 AND field = $3 AND until IS NULL))";

    let mut rows = 0;
    for write in writes {
        let statements = match write {
            ResultWrite::Put(field, key, record) => {
                let of_entry = matches!(field, RecordField::Workflow | RecordField::Evaluation | RecordField::Truth);
                vec![
                    sql!(CLOSE, environment, key.as_str(), field.as_str(), revision, record),
                    sql!(
                        ADD,
                        environment,
                        key.as_str(),
                        field.as_str(),
                        revision,
                        record,
                        of_entry,
                        true,
                        None::<String>
                    ),
                ]
            }
            ResultWrite::Append(field, key, event) => {
                let of_entry = matches!(field, HistoryField::Workflow | HistoryField::Evaluation);
                let episode = if of_entry { None } else { episode_of(event) };
                vec![sql!(ADD, environment, key.as_str(), field.as_str(), revision, event, of_entry, false, episode)]
            }
            // No document is the empty text, so every row differs from it.
            ResultWrite::Clear(field, key) => {
                vec![sql!(CLOSE, environment, key.as_str(), field.as_str(), revision, "")]
            }
        };
        for statement in statements {
            rows += statement.execute(&mut *connection).await?.rows_affected();
        }
    }
    Ok(rows > 0)
}

fn episode_of(event: &Json) -> Option<String> {
    event.parse::<serde_json::Value>().ok()?["episode_id"].as_str().map(indexable)
}

/// Ends the results and histories of the entries that an operation changed or deleted.
pub(crate) async fn end_with_entries(
    connection: &mut AnyConnection,
    environment: &str,
    operation: OperationNumber,
    revision: u64,
) -> Result<(), Error> {
    let close = sql!(
        AssertSqlSafe(format!(
            "UPDATE results SET until = $3 WHERE environment = $1 AND until IS NULL AND key {}
             AND field IN ('orchestration_results', 'orchestration_history', 'evaluation_results', 'evaluation_history',
                           'proposition_truth_results')",
            Dialect::of(connection).among(CHANGED),
        )),
        environment,
        operation.0,
        revision,
    );
    close.execute(connection).await?;
    Ok(())
}
