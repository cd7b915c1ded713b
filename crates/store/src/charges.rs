//! What counts against a token's quota. It is charged in the transaction that admits, so no race can pass a limit.

use std::collections::BTreeMap;

use reeve_contracts::{Address, Json, OperationState, Timestamp};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    Error, OperationNumber, Store,
    sql::{Columns, sql},
};

/// Each node's count of instances.
pub type Nodes = BTreeMap<Address, u64>;

/// What an operation may build, and the limits of the token that asks for it.
#[derive(Debug)]
pub struct Charge {
    pub token: String,
    pub nodes: Nodes,
    /// Whether its success leaves no other node in the environment.
    pub is_whole: bool,
    pub most_environments: Option<u64>,
    pub most_nodes: Option<u64>,
    /// The environment expires then, unless it has an earlier deadline.
    pub deadline: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Charged {
    pub environments: u64,
    pub nodes: u64,
}

/// The limit that an operation would pass, and what the token has in its other environments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Excess {
    Environments { most: u64, elsewhere: u64 },
    Nodes { most: u64, here: u64, elsewhere: u64 },
}

/// A charge that fits.
pub(crate) struct Cleared {
    charge: Charge,
    /// With those that were charged before.
    nodes: Nodes,
}

/// Far above any limit, and low enough to be summed in SQL.
const MOST_COUNTED: u64 = 1 << 40;

fn total(nodes: &Nodes) -> u64 {
    nodes.values().fold(0, |sum, count| count.saturating_add(sum)).min(MOST_COUNTED)
}

impl Store {
    /// By token. One that has nothing up is not there.
    pub async fn charged(&self) -> Result<BTreeMap<String, Charged>, Error> {
        let find = sql!(
            "SELECT token, COUNT(*) AS environments, CAST(SUM(total) AS BIGINT) AS nodes FROM charges GROUP BY token"
        );
        let read = |row: &AnyRow| Ok((row.text("token")?, Charged::read(row)?));
        find.fetch_all(&self.readers).await?.iter().map(read).collect()
    }
}

impl Charged {
    fn read(row: &AnyRow) -> Result<Self, Error> {
        Ok(Self { environments: row.number("environments")?, nodes: row.optional_number("nodes")?.unwrap_or(0) })
    }
}

impl Charge {
    pub(crate) async fn clear(
        self,
        connection: &mut AnyConnection,
        environment: &str,
    ) -> Result<Result<Cleared, Excess>, Error> {
        let token = self.token.as_str();
        // The token's other environments wait here until this commits.
        sql!("UPDATE tokens SET role = role WHERE id = $1", token).execute(&mut *connection).await?;
        let elsewhere = sql!(
            "SELECT COUNT(*) AS environments, CAST(SUM(total) AS BIGINT) AS nodes FROM charges
             WHERE token = $1 AND environment <> $2",
            token,
            environment,
        );
        let elsewhere = Charged::read(&elsewhere.fetch_one(&mut *connection).await?)?;
        let before = sql!("SELECT nodes FROM charges WHERE token = $1 AND environment = $2", token, environment);
        let before: Nodes = before.fetch_optional(connection).await?.map_or(Ok(Nodes::new()), |it| it.json("nodes"))?;

        let mut nodes = before.clone();
        for (node, count) in &self.nodes {
            nodes.entry(node.clone()).and_modify(|most| *most = *count.max(most)).or_insert(*count);
        }
        if let Some(most) = self.most_environments.filter(|most| elsewhere.environments >= *most) {
            return Ok(Err(Excess::Environments { most, elsewhere: elsewhere.environments }));
        }
        if let Some(most) = self.most_nodes {
            let fits = |nodes: &Nodes| total(nodes) + elsewhere.nodes <= most;
            // One scenario may take another's place, though both stand for a while. If that has failed halfway, it may
            // be tried again or undone, but nothing may be piled on top.
            let replaces = self.is_whole && (fits(&before) || nodes == before);
            let counted = if replaces { &self.nodes } else { &nodes };
            if !fits(counted) {
                return Ok(Err(Excess::Nodes { most, here: total(counted), elsewhere: elsewhere.nodes }));
            }
        }
        Ok(Ok(Cleared { charge: self, nodes }))
    }
}

impl Cleared {
    pub(crate) async fn put(
        self,
        connection: &mut AnyConnection,
        environment: &str,
        operation: OperationNumber,
    ) -> Result<(), Error> {
        let Self { charge, nodes } = self;
        let put = sql!(
            "INSERT INTO charges (environment, token, nodes, total, operation, left_after) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (environment, token) DO UPDATE SET nodes = excluded.nodes, total = excluded.total,
             operation = excluded.operation, left_after = excluded.left_after",
            environment,
            charge.token,
            &Json::new(&nodes),
            total(&nodes),
            operation.0,
            charge.is_whole.then(|| Json::new(&charge.nodes)).as_ref(),
        );
        put.execute(&mut *connection).await?;
        if let Some(deadline) = charge.deadline {
            let bound = sql!(
                "INSERT INTO upkeep (environment, deadline, expires_at) VALUES ($1, $2, $2)
                 ON CONFLICT (environment) DO UPDATE SET deadline = $2,
                 expires_at = CASE WHEN upkeep.expires_at < $2 THEN upkeep.expires_at ELSE $2 END
                 WHERE upkeep.deadline IS NULL OR upkeep.deadline > $2",
                environment,
                deadline,
            );
            bound.execute(connection).await?;
        }
        Ok(())
    }
}

/// Gives back what the end of an operation frees.
pub(crate) async fn settle(
    connection: &mut AnyConnection,
    environment: &str,
    operation: OperationNumber,
    state: OperationState,
) -> Result<(), Error> {
    let find = sql!("SELECT operation, left_after FROM charges WHERE environment = $1", environment);
    let charges = find.fetch_all(&mut *connection).await?;
    if charges.is_empty() {
        return Ok(());
    }
    for charge in charges {
        if state == OperationState::Succeeded
            && charge.number("operation")? == operation.0
            && let Some(left) = charge.optional_json::<Nodes>("left_after")?
        {
            let shrink = "UPDATE charges SET nodes = left_after, total = $3 WHERE environment = $1 AND operation = $2";
            sql!(shrink, environment, operation.0, total(&left)).execute(&mut *connection).await?;
        }
    }
    let free = sql!(
        "DELETE FROM charges WHERE environment = $1
         AND EXISTS (SELECT 1 FROM environments WHERE name = $1 AND desired IS NULL)
         AND NOT EXISTS (SELECT 1 FROM holdings WHERE environment = $1)
         AND NOT EXISTS (SELECT 1 FROM operations WHERE environment = $1 AND state IN ('accepted', 'running'))",
        environment,
    );
    if free.execute(&mut *connection).await?.rows_affected() > 0 {
        let lift =
            "UPDATE upkeep SET deadline = NULL, expires_at = NULL WHERE environment = $1 AND deadline IS NOT NULL";
        sql!(lift, environment).execute(connection).await?;
    }
    Ok(())
}
