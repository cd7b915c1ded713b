//! Runs: the journal that a run is recovered from, the log that it is followed by, and its report.

use reeve_contracts::{
    Digest, Json, OperationId, Timestamp,
    run::{RunEvent, RunReport, RunSummary},
};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    Error, Lease, NewEvidence, ResultWrite, Store, Write, evidence, results,
    sql::{Columns, row, sql, with_values},
};

#[derive(Debug, Clone)]
pub struct RunRecord {
    pub summary: RunSummary,
    /// The snapshot revision whose entries it follows.
    pub entries_since: u64,
    /// The number of its latest event.
    pub events: u64,
}

/// One record of a run's journal.
#[derive(Debug, Clone)]
pub struct RunInput {
    pub sequence: u64,
    pub at: Timestamp,
    pub operation: Option<OperationId>,
    pub input: Json,
}

/// Some inputs of a run, and all that follows from them.
#[derive(Debug)]
pub struct RunStep {
    pub summary: RunSummary,
    pub entries_since: u64,
    /// The sealed scenario that it follows. `None` leaves that as it is.
    pub scenario: Option<Digest>,
    pub inputs: Vec<RunInput>,
    pub events: Vec<RunEvent>,
    pub evidence: Vec<NewEvidence>,
    pub results: Vec<ResultWrite>,
    /// The cues that it has taken.
    pub cues: Vec<OperationId>,
    /// Set exactly when the run has ended.
    pub report: Option<Json>,
}

impl Store {
    /// Begins a run, or takes it further.
    pub async fn advance_run(&self, lease: &Lease, at: Timestamp, step: RunStep) -> Result<(), Error> {
        self.writer.write_under(lease, move |connection, lease| Box::pin(advance(connection, lease, at, step))).await
    }

    /// The run that is going on.
    pub async fn live_run(&self, environment: &str) -> Result<Option<RunRecord>, Error> {
        let find = sql!(
            "SELECT summary, entries_since, COALESCE((SELECT MAX(sequence) FROM run_events e
                 WHERE e.environment = r.environment AND e.run = r.number), 0) AS events
             FROM runs r WHERE environment = $1 AND ended_at IS NULL",
            environment,
        );
        let read = |row: AnyRow| {
            let (entries_since, events) = (row.number("entries_since")?, row.number("events")?);
            Ok(RunRecord { summary: row.json("summary")?, entries_since, events })
        };
        find.fetch_optional(&self.readers).await?.map(read).transpose()
    }

    /// The runs numbered below `before`, newest first.
    pub async fn runs(&self, environment: &str, before: Option<u64>, limit: u64) -> Result<Vec<RunSummary>, Error> {
        let find = sql!(
            "SELECT summary FROM runs WHERE environment = $1 AND number < $2 ORDER BY number DESC LIMIT $3",
            environment,
            before.unwrap_or(u64::MAX),
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| row.json("summary")).collect()
    }

    pub async fn run_summary(&self, environment: &str, run: u64) -> Result<Option<RunSummary>, Error> {
        let find = sql!("SELECT summary FROM runs WHERE environment = $1 AND number = $2", environment, run);
        find.fetch_optional(&self.readers).await?.map(|row| row.json("summary")).transpose()
    }

    pub async fn run_started_by(&self, environment: &str, operation: OperationId) -> Result<Option<RunSummary>, Error> {
        let find =
            sql!("SELECT summary FROM runs WHERE environment = $1 AND operation_id = $2", environment, operation);
        find.fetch_optional(&self.readers).await?.map(|row| row.json("summary")).transpose()
    }

    /// The report of a run that has ended.
    pub async fn run_report(&self, environment: &str, run: u64) -> Result<Option<RunReport>, Error> {
        let find = sql!("SELECT report FROM runs WHERE environment = $1 AND number = $2", environment, run);
        find.fetch_optional(&self.readers).await?.map_or(Ok(None), |row| row.optional_json("report"))
    }

    /// The sealed scenario that a run followed last, and the snapshot revision that has its latest results.
    pub async fn run_basis(&self, environment: &str, run: u64) -> Result<Option<(Digest, u64)>, Error> {
        let find = sql!(
            "SELECT scenario, revision FROM runs WHERE environment = $1 AND number = $2 AND scenario IS NOT NULL",
            environment,
            run,
        );
        let read = |row: AnyRow| Ok((row.parsed("scenario")?, row.number("revision")?));
        find.fetch_optional(&self.readers).await?.map(read).transpose()
    }

    pub async fn run_inputs(
        &self,
        environment: &str,
        run: u64,
        after: u64,
        limit: u64,
    ) -> Result<Vec<RunInput>, Error> {
        let find = sql!(
            "SELECT * FROM run_inputs WHERE environment = $1 AND run = $2 AND sequence > $3 ORDER BY sequence LIMIT $4",
            environment,
            run,
            after,
            limit,
        );
        let read = |row: &AnyRow| {
            let (sequence, operation) = (row.number("sequence")?, row.optional_parsed("operation_id")?);
            Ok(RunInput { sequence, at: row.time("at")?, operation, input: row.json("input")? })
        };
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }

    /// Whether the run that is going on has had an input from an operation.
    pub async fn run_has_heard(&self, environment: &str, operation: OperationId) -> Result<bool, Error> {
        let find =
            sql!("SELECT run FROM run_inputs WHERE environment = $1 AND operation_id = $2", environment, operation);
        Ok(find.fetch_optional(&self.readers).await?.is_some())
    }

    pub async fn run_events(
        &self,
        environment: &str,
        run: u64,
        after: u64,
        limit: u64,
    ) -> Result<Vec<RunEvent>, Error> {
        let find = sql!(
            "SELECT event FROM run_events WHERE environment = $1 AND run = $2 AND sequence > $3
             ORDER BY sequence LIMIT $4",
            environment,
            run,
            after,
            limit,
        );
        find.fetch_all(&self.readers).await?.iter().map(|row| row.json("event")).collect()
    }

    /// Records that what an operation creates or updates is to be started, once it has ended.
    pub async fn add_cue(&self, lease: &Lease, operation: OperationId) -> Result<(), Error> {
        let add = sql!("INSERT INTO run_cues VALUES ($1, $2) ON CONFLICT DO NOTHING", &*lease.environment, operation);
        self.write(lease, vec![Write::of(add)]).await
    }

    pub async fn drop_cue(&self, lease: &Lease, operation: OperationId) -> Result<(), Error> {
        self.write(lease, vec![Write::of(sql!(DROP_CUE, &*lease.environment, operation))]).await
    }

    pub async fn cues(&self, environment: &str) -> Result<Vec<OperationId>, Error> {
        let find = sql!("SELECT operation_id FROM run_cues WHERE environment = $1 ORDER BY operation_id", environment);
        find.fetch_all(&self.readers).await?.iter().map(|row| row.parsed("operation_id")).collect()
    }

    /// The environments where a run is going on, or is cued.
    pub async fn with_runs(&self) -> Result<Vec<String>, Error> {
        let find = sql!("SELECT environment FROM runs WHERE ended_at IS NULL UNION SELECT environment FROM run_cues");
        find.fetch_all(&self.readers).await?.iter().map(|row| row.text("environment")).collect()
    }

    /// Whether an environment's snapshot has a condition binding.
    pub async fn has_conditions(&self, environment: &str) -> Result<bool, Error> {
        let find = sqlx::AssertSqlSafe(format!("SELECT name FROM environments e WHERE name = $1 AND {HAS_CONDITIONS}"));
        Ok(sql!(find, environment).fetch_optional(&self.readers).await?.is_some())
    }

    /// The environments that are up and [have conditions](Self::has_conditions).
    pub async fn with_conditions(&self) -> Result<Vec<String>, Error> {
        let find = format!("SELECT name FROM environments e WHERE desired IS NOT NULL AND {HAS_CONDITIONS}");
        sql!(sqlx::AssertSqlSafe(find)).fetch_all(&self.readers).await?.iter().map(|row| row.text("name")).collect()
    }
}

/// Of the environment `e`.
pub(crate) const HAS_CONDITIONS: &str = "EXISTS (SELECT 1 FROM snapshot WHERE environment = e.name
    AND address > 'evaluation.condition.' AND address < 'evaluation.condition/')";
const DROP_CUE: &str = "DELETE FROM run_cues WHERE environment = $1 AND operation_id = $2";

async fn advance(connection: &mut AnyConnection, lease: &Lease, at: Timestamp, step: RunStep) -> Result<(), Error> {
    let RunStep { summary, entries_since, scenario, inputs, events, evidence, results, cues, report } = step;
    let (environment, run) = (lease.environment.as_str(), summary.number);
    results::publish(connection, lease, &results).await?;
    evidence::put(connection, environment, summary.ended_at.unwrap_or(at), &evidence).await?;
    sql!(
        "INSERT INTO runs (environment, number, operation_id, summary, entries_since, started_at, ended_at, report,
                           scenario, revision)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, (SELECT revision FROM environments WHERE name = $1))
         ON CONFLICT (environment, number) DO UPDATE SET
         summary = excluded.summary, entries_since = excluded.entries_since, ended_at = excluded.ended_at,
         report = excluded.report, scenario = COALESCE(excluded.scenario, runs.scenario), revision = excluded.revision",
        environment,
        run,
        summary.operation_id,
        &Json::new(&summary),
        entries_since,
        summary.started_at,
        summary.ended_at,
        report.as_ref(),
        scenario,
    )
    .execute(&mut *connection)
    .await?;
    for cue in cues {
        sql!(DROP_CUE, environment, cue).execute(&mut *connection).await?;
    }
    let events = events.iter().map(|event| row![environment, run, event.sequence, &Json::new(event)]).collect();
    with_values(connection, "INSERT INTO run_events (environment, run, sequence, event)", events, "").await?;
    if report.is_some() {
        sql!("DELETE FROM run_inputs WHERE environment = $1 AND run = $2", environment, run)
            .execute(connection)
            .await?;
        return Ok(());
    }
    let inputs = inputs.iter().map(|it| row![environment, run, it.sequence, it.at, it.operation, &it.input]);
    let head = "INSERT INTO run_inputs (environment, run, sequence, at, operation_id, input)";
    with_values(connection, head, inputs.collect(), "").await
}
