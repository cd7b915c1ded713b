//! The leases of the replicas that share a PostgreSQL store, their claims on environments, and what they hear.

use std::time::Duration;

use sqlx::{
    AssertSqlSafe, Row,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};

use crate::{
    Error, Lease, Store,
    runs::HAS_CONDITIONS,
    sql::{Columns, sql},
};

/// The database's clock, which all replicas share, in microseconds since the Unix epoch.
const NOW: &str = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)";
/// The row of an ended lease is kept this long, so that a claim of its own that arrives late is still seen as vacant.
const DAY_MICROS: i64 = 86_400_000_000;

/// The environments `e` that have no owner and that the site `$1`, whose roaming backends are `$2`, may own.
///
/// One that holds nothing is free to move, whatever its backend. With `$3` false, only the site's own are meant.
const VACANT: &str = "
    e.removed = 0 AND (e.owner IS NULL OR e.owner = ANY (ARRAY(SELECT id FROM replicas WHERE ended = 1)))
    AND (e.site = $1 OR $3 AND (e.site IS NULL OR e.backend = ANY ($2) OR e.desired IS NULL
        AND NOT EXISTS (SELECT FROM holdings WHERE environment = e.name)
        AND NOT EXISTS (SELECT FROM operations WHERE environment = e.name AND state = 'running')))";
const HAS_WORK: &str =
    "EXISTS (SELECT FROM operations WHERE environment = e.name AND state IN ('accepted', 'running'))";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplicaRecord {
    /// Of one lease. An engine that has lost its lease takes another, under another id.
    pub id: String,
    pub url: Option<String>,
    pub certificate: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ownership {
    Held(ReplicaRecord),
    /// With the state directory of its last owner.
    Vacant {
        site: Option<String>,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Claimant<'a> {
    pub replica: &'a ReplicaRecord,
    pub site: &'a str,
    /// The backends whose environments it may take from another site.
    pub roaming: &'a [String],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Vacancies {
    /// Those that the claimant may take.
    pub environments: u64,
    /// Those that look for environments to take.
    pub replicas: u64,
}

/// An environment that was claimed, and what there is to take up in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Adoption {
    pub name: String,
    pub lease: Lease,
    pub is_up: bool,
    pub has_conditions: bool,
    pub has_work: bool,
    pub has_run: bool,
}

/// Something that a replica has committed, this one included.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    Changed(String),
    Admitted(String),
    ExpiryChanged,
    TokenRevoked,
    /// A lease has ended.
    Departed,
}

/// A connection of a replica's own, which no other work can hold up. After an error it is of no further use.
#[derive(Debug)]
pub struct Membership(PgListener);

impl Store {
    /// It hears of all that is committed from now on.
    pub async fn membership(&self) -> Result<Membership, Error> {
        let postgres = self.postgres.as_deref().ok_or_else(|| Error::Setup("a SQLite store has no replicas".into()))?;
        let options = PgConnectOptions::try_from(&postgres.options)?;
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(options)).await?;
        // Its owner must know of every gap in what it has heard.
        listener.eager_reconnect(false);
        // A claim must see the latest row, whatever the server's defaults.
        sqlx::raw_sql("SET default_transaction_isolation = 'read committed'; SET jit = off")
            .execute(&mut listener)
            .await?;
        let channel: String =
            sqlx::query_scalar("SELECT 'reeve_' || md5(current_schema())").fetch_one(&mut listener).await?;
        listener.listen(&channel).await?;
        Ok(Membership(listener))
    }

    /// `None` if there is no such environment.
    pub async fn ownership(&self, environment: &str) -> Result<Option<Ownership>, Error> {
        let find = sql!(
            "SELECT e.site, r.id, r.url, r.certificate FROM environments e
             LEFT JOIN replicas r ON r.id = e.owner AND r.ended = 0 WHERE e.name = $1 AND e.removed = 0",
            environment,
        );
        let Some(row) = find.fetch_optional(&self.readers).await? else { return Ok(None) };
        let (url, certificate) = (row.optional_text("url")?, row.optional_text("certificate")?);
        Ok(Some(match row.optional_text("id")? {
            Some(id) => Ownership::Held(ReplicaRecord { id, url, certificate }),
            None => Ownership::Vacant { site: row.optional_text("site")? },
        }))
    }

    /// Whether the lease of this id has not been ended.
    pub async fn is_member(&self, replica: &str) -> Result<bool, Error> {
        let find = sql!("SELECT id FROM replicas WHERE id = $1 AND ended = 0", replica);
        Ok(find.fetch_optional(&self.readers).await?.is_some())
    }
}

impl Membership {
    /// Makes a lease last for `period` from now, taking it if it is new. Returns false if it has been ended.
    pub async fn renew(&mut self, replica: &ReplicaRecord, period: Duration) -> Result<bool, Error> {
        let renew = sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO replicas (id, url, certificate, expires_at) VALUES ($1, $2, $3, {NOW} + $4)
             ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at WHERE replicas.ended = 0"
        )));
        let renew =
            renew.bind(&replica.id).bind(&replica.url).bind(&replica.certificate).bind(signed(period.as_micros()));
        Ok(renew.execute(&mut self.0).await?.rows_affected() == 1)
    }

    /// Ends the leases that have run out. A renewal locks the same row, so one of the two comes first.
    pub async fn end_expired(&mut self) -> Result<(), Error> {
        let end = sqlx::query(AssertSqlSafe(format!(
            "WITH forgotten AS (
                 DELETE FROM replicas r WHERE ended = 1 AND expires_at < {NOW} - {DAY_MICROS}
                 AND NOT EXISTS (SELECT FROM environments WHERE owner = r.id)
             )
             UPDATE replicas SET ended = 1
             WHERE id IN (SELECT id FROM replicas WHERE ended = 0 AND expires_at <= {NOW} FOR UPDATE SKIP LOCKED)"
        )));
        Ok(end.execute(&mut self.0).await.map(drop)?)
    }

    pub async fn resign(&mut self, replica: &str) -> Result<(), Error> {
        let end = sqlx::query("UPDATE replicas SET ended = 1 WHERE id = $1").bind(replica);
        Ok(end.execute(&mut self.0).await.map(drop)?)
    }

    pub async fn vacancies(&mut self, claimant: Claimant<'_>) -> Result<Vacancies, Error> {
        let count = sqlx::query(AssertSqlSafe(format!(
            "SELECT (SELECT COUNT(*) FROM environments e WHERE {VACANT}),
                    (SELECT COUNT(*) FROM replicas WHERE ended = 0 AND url IS NOT NULL)"
        )));
        let count = count.bind(claimant.site).bind(claimant.roaming).bind(claimant.replica.url.is_some());
        let row = count.fetch_one(&mut self.0).await?;
        let number = |column| row.try_get(column).map(i64::unsigned_abs);
        Ok(Vacancies { environments: number(0)?, replicas: number(1)? })
    }

    /// Takes at most `most` vacant environments, of those named or of all, and first those where work waits.
    ///
    /// It raises their fences, so no write of an earlier owner commits afterwards. It passes over one in which a write
    /// is under way.
    pub async fn claim(
        &mut self,
        claimant: Claimant<'_>,
        only: Option<&[String]>,
        most: u64,
    ) -> Result<Vec<Adoption>, Error> {
        let claim = sqlx::query(AssertSqlSafe(format!(
            "WITH chosen AS MATERIALIZED (
                 SELECT name FROM environments e WHERE {VACANT} AND ($5 OR name = ANY ($6))
                 ORDER BY {HAS_WORK} DESC LIMIT $7 FOR NO KEY UPDATE SKIP LOCKED
             )
             UPDATE environments e SET owner = $4, site = $1, fence = fence + CASE WHEN owner IS NULL THEN 0 ELSE 1 END
             FROM chosen WHERE e.name = chosen.name
             RETURNING e.name, fence, desired IS NOT NULL, {HAS_WORK},
                 EXISTS (SELECT FROM runs WHERE environment = e.name AND ended_at IS NULL)
                 OR EXISTS (SELECT FROM run_cues WHERE environment = e.name),
                 desired IS NOT NULL AND {HAS_CONDITIONS}"
        )));
        let claim =
            claim.bind(claimant.site).bind(claimant.roaming).bind(claimant.replica.url.is_some() || only.is_some());
        let claim = claim.bind(&claimant.replica.id).bind(only.is_none()).bind(only.unwrap_or_default());
        let rows = claim.bind(signed(most)).fetch_all(&mut self.0).await?;
        let read = |row: sqlx::postgres::PgRow| {
            let name: String = row.try_get(0)?;
            let lease = Lease { environment: name.clone(), fence: row.try_get::<i64, _>(1)?.unsigned_abs() };
            Ok(Adoption {
                name,
                lease,
                is_up: row.try_get(2)?,
                has_work: row.try_get(3)?,
                has_run: row.try_get(4)?,
                has_conditions: row.try_get(5)?,
            })
        };
        rows.into_iter().map(read).collect()
    }

    /// The environments of a replica that have an operation that is accepted or running.
    pub async fn with_work(&mut self, replica: &str) -> Result<Vec<String>, Error> {
        let find = AssertSqlSafe(format!("SELECT name FROM environments e WHERE owner = $1 AND {HAS_WORK}"));
        Ok(sqlx::query_scalar(find).bind(replica).fetch_all(&mut self.0).await?)
    }

    /// It is safe to cancel.
    pub async fn notice(&mut self) -> Result<Notice, Error> {
        loop {
            let lost = || sqlx::Error::Io(std::io::ErrorKind::ConnectionAborted.into());
            let heard = self.0.try_recv().await?.ok_or_else(lost)?;
            return Ok(match heard.payload().split_once(' ').unwrap_or((heard.payload(), "")) {
                ("changed", name) => Notice::Changed(name.to_owned()),
                ("admitted", name) => Notice::Admitted(name.to_owned()),
                ("expiry", _) => Notice::ExpiryChanged,
                ("revoked", _) => Notice::TokenRevoked,
                ("departed", _) => Notice::Departed,
                // A newer Reeve's.
                _ => continue,
            });
        }
    }
}

fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
