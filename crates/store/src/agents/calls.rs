//! The log of calls.

use reeve_contracts::{Json, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    Error, Store, Write,
    sql::{Columns, Statement, sql},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallRecord {
    pub id: String,
    pub agent: String,
    pub participant: String,
    pub tool: String,
    pub key: Option<String>,
    pub request: Json,
    pub started_at: Timestamp,
    /// `None` while it runs, and after a crash.
    pub outcome: Option<Json>,
}

#[derive(Debug, Clone, Copy)]
pub struct CallFilter<'a> {
    pub participant: &'a str,
    pub agent: Option<&'a str>,
    pub tool: Option<&'a str>,
    /// Only calls with a higher number.
    pub after: u64,
    pub limit: u64,
}

impl Store {
    /// Adds a call, with no outcome. It gets the environment's next number.
    pub fn open_call(&self, environment: &str, call: &CallRecord) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO agent_calls
             (environment, number, id, agent, participant, tool, idempotency_key, request, started_at)
             VALUES ($1, 1 + COALESCE((SELECT MAX(number) FROM agent_calls WHERE environment = $1), 0),
                     $2, $3, $4, $5, $6, $7, $8)",
            environment,
            call.id.as_str(),
            call.agent.as_str(),
            call.participant.as_str(),
            call.tool.as_str(),
            call.key.as_deref(),
            self.seal_cell("request", call.request.as_str())?,
            call.started_at,
        )))
    }

    pub fn settle_call(&self, environment: &str, id: &str, outcome: &Json) -> Result<Write, Error> {
        const SETTLE: &str = "UPDATE agent_calls SET outcome = $3 WHERE environment = $1 AND id = $2";
        Ok(Write::of(sql!(SETTLE, environment, id, self.seal_cell("outcome", outcome.as_str())?)))
    }

    pub async fn call(&self, environment: &str, id: &str) -> Result<Option<CallRecord>, Error> {
        let find = sql!("SELECT * FROM agent_calls WHERE environment = $1 AND id = $2", environment, id);
        Ok(self.find_calls(find).await?.pop().map(|(_, call)| call))
    }

    pub async fn call_by_key(&self, environment: &str, agent: &str, key: &str) -> Result<Option<CallRecord>, Error> {
        const FIND: &str = "SELECT * FROM agent_calls WHERE environment = $1 AND agent = $2 AND idempotency_key = $3";
        Ok(self.find_calls(sql!(FIND, environment, agent, key)).await?.pop().map(|(_, call)| call))
    }

    pub async fn unsettled_calls(&self, environment: &str, agent: &str) -> Result<Vec<CallRecord>, Error> {
        const FIND: &str = "SELECT * FROM agent_calls WHERE environment = $1 AND agent = $2 AND outcome IS NULL";
        let mut calls = self.find_calls(sql!(FIND, environment, agent)).await?;
        calls.sort_by_key(|(number, _)| *number);
        Ok(calls.into_iter().map(|(_, call)| call).collect())
    }

    /// Each with its number, oldest first.
    pub async fn calls(&self, environment: &str, filter: CallFilter<'_>) -> Result<Vec<(u64, CallRecord)>, Error> {
        const FIND: &str = "SELECT * FROM agent_calls WHERE environment = $1 AND participant = $2 AND number > $3
            AND agent = COALESCE($4, agent) AND tool = COALESCE($5, tool) ORDER BY number LIMIT $6";
        let CallFilter { participant, agent, tool, after, limit } = filter;
        self.find_calls(sql!(FIND, environment, participant, after, agent, tool, limit)).await
    }

    async fn find_calls(&self, find: Statement) -> Result<Vec<(u64, CallRecord)>, Error> {
        let read = |row: &AnyRow| {
            let call = CallRecord {
                id: row.text("id")?,
                agent: row.text("agent")?,
                participant: row.text("participant")?,
                tool: row.text("tool")?,
                key: row.optional_text("idempotency_key")?,
                request: self.open_json(row, "request")?,
                started_at: row.time("started_at")?,
                outcome: self.open_optional_json(row, "outcome")?,
            };
            Ok((row.number("number")?, call))
        };
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}
