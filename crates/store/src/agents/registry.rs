//! Who has joined, what each has spent, and what each has been told.

use reeve_contracts::{Digest, Json, Timestamp};
use sqlx::any::AnyRow;

use crate::{
    Error, Store, Write,
    sql::{Columns, Statement, sql},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spending {
    pub calls: u64,
    pub model_calls: u64,
    pub tokens: u64,
    pub micro_usd: u64,
}

/// One episode of one participant.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentRecord {
    pub environment: String,
    pub id: String,
    pub participant: String,
    pub series: String,
    pub scenario: Digest,
    pub enrolment: Json,
    pub joined_at: Timestamp,
    pub seen_at: Timestamp,
    pub spent: Spending,
    pub noticed: u64,
    pub paused_at: Option<Timestamp>,
    /// Microseconds.
    pub paused_for: u64,
    pub ending: Option<Json>,
    pub ended_at: Option<Timestamp>,
}

impl Store {
    /// Only what is known as it joins is written; the rest starts from nothing.
    pub fn enrol(&self, agent: &AgentRecord) -> Result<Write, Error> {
        Ok(Write::of(sql!(
            "INSERT INTO agents (environment, id, participant, series, scenario, enrolment, joined_at, seen_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $7)",
            agent.environment.as_str(),
            agent.id.as_str(),
            agent.participant.as_str(),
            agent.series.as_str(),
            agent.scenario,
            self.seal_cell("enrolment", agent.enrolment.as_str())?,
            agent.joined_at,
        )))
    }

    /// Adds to what an agent has spent, and notes that it was seen.
    pub fn charge(&self, environment: &str, agent: &str, spent: Spending, at: Timestamp) -> Write {
        Write::of(sql!(
            "UPDATE agents SET calls = calls + $3, model_calls = model_calls + $4, tokens = tokens + $5,
             micro_usd = micro_usd + $6, seen_at = $7 WHERE environment = $1 AND id = $2",
            environment,
            agent,
            spent.calls,
            spent.model_calls,
            spent.tokens,
            spent.micro_usd,
            at,
        ))
    }

    pub fn set_pause(&self, environment: &str, agent: &str, since: Option<Timestamp>, earlier: u64) -> Write {
        const SET: &str = "UPDATE agents SET paused_at = $3, paused_for = $4 WHERE environment = $1 AND id = $2";
        Write::of(sql!(SET, environment, agent, since, earlier))
    }

    /// The first that is written stands.
    pub fn set_ending(&self, environment: &str, agent: &str, ending: &Json) -> Result<Write, Error> {
        const SET: &str = "UPDATE agents SET ending = $3 WHERE environment = $1 AND id = $2 AND ending IS NULL";
        Ok(Write::of(sql!(SET, environment, agent, self.seal_cell("ending", ending.as_str())?)))
    }

    pub fn set_ended(&self, environment: &str, agent: &str, at: Timestamp) -> Write {
        Write::of(sql!("UPDATE agents SET ended_at = $3 WHERE environment = $1 AND id = $2", environment, agent, at))
    }

    pub fn add_notice(&self, environment: &str, agent: &str, number: u64, text: &str) -> Result<Write, Error> {
        const ADD: &str = "INSERT INTO agent_notices (environment, agent, number, content) VALUES ($1, $2, $3, $4)";
        Ok(Write::of(sql!(ADD, environment, agent, number, self.seal_cell("content", text)?)))
    }

    pub fn set_noticed(&self, environment: &str, agent: &str, number: u64) -> Write {
        const SET: &str = "UPDATE agents SET noticed = $3 WHERE environment = $1 AND id = $2 AND noticed < $3";
        Write::of(sql!(SET, environment, agent, number))
    }

    /// In order, so the first has the number 1.
    pub async fn notices(&self, environment: &str, agent: &str) -> Result<Vec<String>, Error> {
        const FIND: &str = "SELECT content FROM agent_notices WHERE environment = $1 AND agent = $2 ORDER BY number";
        let rows = sql!(FIND, environment, agent).fetch_all(&self.readers).await?;
        let text = |row| Ok(String::from_utf8_lossy(&self.open_cell(row, "content")?.unwrap_or_default()).into_owned());
        rows.iter().map(text).collect()
    }

    pub async fn agent(&self, environment: &str, id: &str) -> Result<Option<AgentRecord>, Error> {
        Ok(self.agents(sql!("SELECT * FROM agents WHERE environment = $1 AND id = $2", environment, id)).await?.pop())
    }

    /// Those whose episodes are not yet terminated, oldest first.
    pub async fn live_agents(&self, environment: &str) -> Result<Vec<AgentRecord>, Error> {
        const FIND: &str = "SELECT * FROM agents WHERE environment = $1 AND ended_at IS NULL ORDER BY joined_at";
        self.agents(sql!(FIND, environment)).await
    }

    /// Oldest first.
    pub async fn agents_of_series(&self, environment: &str, series: &str) -> Result<Vec<AgentRecord>, Error> {
        const FIND: &str = "SELECT * FROM agents WHERE environment = $1 AND series = $2 ORDER BY joined_at";
        self.agents(sql!(FIND, environment, series)).await
    }

    /// Those that were live at `since` or later, oldest first.
    pub async fn agents_since(&self, environment: &str, since: Timestamp) -> Result<Vec<AgentRecord>, Error> {
        const FIND: &str =
            "SELECT * FROM agents WHERE environment = $1 AND (ended_at IS NULL OR ended_at >= $2) ORDER BY joined_at";
        self.agents(sql!(FIND, environment, since)).await
    }

    /// The latest episode of each participant, by name.
    pub async fn latest_agents(&self, environment: &str) -> Result<Vec<AgentRecord>, Error> {
        const FIND: &str = "SELECT * FROM agents WHERE environment = $1 AND (participant, joined_at) IN
            (SELECT participant, MAX(joined_at) FROM agents WHERE environment = $1 GROUP BY participant)
            ORDER BY participant";
        self.agents(sql!(FIND, environment)).await
    }

    pub async fn latest_agent(&self, environment: &str, participant: &str) -> Result<Option<AgentRecord>, Error> {
        const FIND: &str =
            "SELECT * FROM agents WHERE environment = $1 AND participant = $2 ORDER BY joined_at DESC LIMIT 1";
        Ok(self.agents(sql!(FIND, environment, participant)).await?.pop())
    }

    /// How many episodes there have been, and what they spent together.
    pub async fn agent_totals(&self, environment: &str) -> Result<(u64, Spending), Error> {
        const SUM: &str = "SELECT COUNT(*) AS episodes, CAST(COALESCE(SUM(calls), 0) AS BIGINT) AS calls,
            CAST(COALESCE(SUM(model_calls), 0) AS BIGINT) AS model_calls,
            CAST(COALESCE(SUM(tokens), 0) AS BIGINT) AS tokens, CAST(COALESCE(SUM(micro_usd), 0) AS BIGINT) AS micro_usd
            FROM agents WHERE environment = $1";
        let row = sql!(SUM, environment).fetch_one(&self.readers).await?;
        Ok((row.number("episodes")?, spending(&row)?))
    }

    pub async fn with_live_agents(&self) -> Result<Vec<String>, Error> {
        let find = sql!("SELECT DISTINCT environment FROM agents WHERE ended_at IS NULL");
        find.fetch_all(&self.readers).await?.iter().map(|row| row.text("environment")).collect()
    }

    async fn agents(&self, find: Statement) -> Result<Vec<AgentRecord>, Error> {
        let read = |row: &AnyRow| {
            Ok(AgentRecord {
                environment: row.text("environment")?,
                id: row.text("id")?,
                participant: row.text("participant")?,
                series: row.text("series")?,
                scenario: row.parsed("scenario")?,
                enrolment: self.open_json(row, "enrolment")?,
                joined_at: row.time("joined_at")?,
                seen_at: row.time("seen_at")?,
                spent: spending(row)?,
                noticed: row.number("noticed")?,
                paused_at: row.optional_time("paused_at")?,
                paused_for: row.number("paused_for")?,
                ending: self.open_optional_json(row, "ending")?,
                ended_at: row.optional_time("ended_at")?,
            })
        };
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}

fn spending(row: &AnyRow) -> Result<Spending, Error> {
    Ok(Spending {
        calls: row.number("calls")?,
        model_calls: row.number("model_calls")?,
        tokens: row.number("tokens")?,
        micro_usd: row.number("micro_usd")?,
    })
}
