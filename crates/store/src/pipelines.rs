//! Runs of pipelines. Their documents are opaque here.

use reeve_contracts::{Digest, Json, Timestamp};
use sqlx::AssertSqlSafe;

use crate::{
    Error, Store, Write,
    sql::{Columns, sql},
};

/// Each takes the horizon. A run whose parent goes on may still be looked for.
pub(crate) const EXPIRE: [&str; 2] = [
    "DELETE FROM pipeline_events WHERE (environment, run) IN (SELECT environment, id FROM pipeline_runs WHERE ended_at < $1)",
    "DELETE FROM pipeline_runs WHERE ended_at < $1 AND NOT EXISTS (SELECT 1 FROM pipeline_runs p
       WHERE p.environment = pipeline_runs.environment AND p.id = pipeline_runs.parent AND p.ended_at IS NULL)",
];

#[derive(Debug, Clone)]
pub struct PipelineRecord {
    pub id: String,
    pub scenario: Digest,
    pub summary: Json,
    pub request: Json,
    /// `None` while it goes on.
    pub report: Option<Json>,
}

/// One of a run's two sequences of entries, which count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PipelineLog {
    Inputs,
    Events,
}

impl PipelineLog {
    fn table(self) -> &'static str {
        match self {
            Self::Inputs => "pipeline_inputs",
            Self::Events => "pipeline_events",
        }
    }
}

impl Store {
    /// One that has this id already stays as it is.
    pub fn open_pipeline_run(
        &self,
        environment: &str,
        parent: Option<&str>,
        run: &PipelineRecord,
    ) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO pipeline_runs (environment, number, id, parent, scenario, summary, request)
             VALUES ($1, 1 + COALESCE((SELECT MAX(number) FROM pipeline_runs WHERE environment = $1), 0), $2, $3, $4, $5, $6)
             ON CONFLICT (environment, id) DO NOTHING",
            environment,
            run.id.as_str(),
            parent.unwrap_or_default(),
            run.scenario,
            &run.summary,
            self.seal_cell("request", run.request.as_str())?,
        )))
    }

    pub fn set_pipeline_summary(&self, environment: &str, id: &str, summary: &Json) -> Write {
        Write::of(sql!(
            "UPDATE pipeline_runs SET summary = $3 WHERE environment = $1 AND id = $2",
            environment,
            id,
            summary
        ))
    }

    /// It drops the run's inputs. A run that succeeded can be found by `success`.
    pub fn close_pipeline_run(
        &self,
        (environment, id): (&str, &str),
        at: Timestamp,
        success: Option<Digest>,
        report: &Json,
    ) -> Result<[Write; 2], Error> {
        const CLOSE: &str =
            "UPDATE pipeline_runs SET ended_at = $3, success = $4, report = $5 WHERE environment = $1 AND id = $2";
        Ok([
            Write::of(sql!(CLOSE, environment, id, at, success, self.seal_cell("report", report.as_str())?)),
            Write::of(sql!("DELETE FROM pipeline_inputs WHERE environment = $1 AND run = $2", environment, id)),
        ])
    }

    pub fn add_pipeline_entry(
        &self,
        (environment, id): (&str, &str),
        log: PipelineLog,
        sequence: u64,
        entry: &Json,
    ) -> Result<Write, Error> {
        let add = format!("INSERT INTO {} (environment, run, sequence, entry) VALUES ($1, $2, $3, $4)", log.table());
        Ok(Write::of(sql!(AssertSqlSafe(add), environment, id, sequence, self.seal_cell("entry", entry.as_str())?)))
    }

    pub async fn pipeline_entries(
        &self,
        (environment, id): (&str, &str),
        log: PipelineLog,
        after: u64,
        limit: u64,
    ) -> Result<Vec<Json>, Error> {
        let table = log.table();
        let find = format!(
            "SELECT entry FROM {table} WHERE environment = $1 AND run = $2 AND sequence > $3 ORDER BY sequence LIMIT $4"
        );
        let rows = sql!(AssertSqlSafe(find), environment, id, after, limit).fetch_all(&self.readers).await?;
        rows.iter().map(|row| self.open_json(row, "entry")).collect()
    }

    pub async fn pipeline_run(&self, environment: &str, id: &str) -> Result<Option<PipelineRecord>, Error> {
        let find = sql!("SELECT * FROM pipeline_runs WHERE environment = $1 AND id = $2", environment, id);
        let Some(row) = find.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(PipelineRecord {
            id: row.text("id")?,
            scenario: row.parsed("scenario")?,
            summary: row.json("summary")?,
            request: self.open_json(&row, "request")?,
            report: self.open_optional_json(&row, "report")?,
        }))
    }

    /// The numbers and summaries of a run's children, or of the runs that have no parent, newest first.
    pub async fn pipeline_runs(
        &self,
        environment: &str,
        parent: Option<&str>,
        before: Option<u64>,
        limit: u64,
    ) -> Result<Vec<(u64, Json)>, Error> {
        const FIND: &str =
            "SELECT number, summary FROM pipeline_runs WHERE environment = $1 AND parent = $2 AND number < $3
            ORDER BY number DESC LIMIT $4";
        let find = sql!(FIND, environment, parent.unwrap_or_default(), before.unwrap_or(u64::MAX), limit);
        find.fetch_all(&self.readers)
            .await?
            .iter()
            .map(|row| Ok((row.number("number")?, row.json("summary")?)))
            .collect()
    }

    /// The id of the latest run that was closed with this `success`.
    pub async fn pipeline_success(&self, environment: &str, success: Digest) -> Result<Option<String>, Error> {
        const FIND: &str =
            "SELECT id FROM pipeline_runs WHERE environment = $1 AND success = $2 ORDER BY number DESC LIMIT 1";
        sql!(FIND, environment, success).fetch_optional(&self.readers).await?.map(|row| row.text("id")).transpose()
    }

    /// The environment and the id of each run that goes on.
    pub async fn live_pipeline_runs(&self) -> Result<Vec<(String, String)>, Error> {
        let find = sql!("SELECT environment, id FROM pipeline_runs WHERE ended_at IS NULL");
        find.fetch_all(&self.readers).await?.iter().map(|row| Ok((row.text("environment")?, row.text("id")?))).collect()
    }
}
