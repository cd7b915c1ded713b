//! Admitting operations, moving them between states, and reading them back.

use reeve_contracts::{Digest, Json, OperationId, OperationKind, OperationState, Receipt, Status, Timestamp};
use sqlx::{AnyConnection, any::AnyRow};

use crate::{
    AuditRecord, Charge, Error, Excess, FIRST_FENCE, Lease, Sealed, Store, charges, sealed,
    sql::{Columns, Statement, sql},
};

/// An operation's place in its environment's order of admission.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperationNumber(pub u64);

/// An idempotency key, with a keyed digest of the request that used it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub key: String,
    pub request: Digest,
}

#[derive(Debug)]
pub struct NewOperation {
    pub environment: String,
    /// The backend to record, if this is the environment's first operation.
    pub backend: String,
    pub receipt: Receipt,
    /// What the engine needs to run it after a restart.
    pub job: Json,
    /// A document that the job names.
    pub sealed: Option<Sealed>,
    pub claim: Option<Claim>,
    /// What the audit log calls the request.
    pub action: String,
    pub room: Room,
    /// What it counts against a quota.
    pub charge: Option<Charge>,
}

/// What the environment's queue must look like for an operation to join it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Always,
    /// It has fewer unfinished operations than this.
    Below(u64),
    /// It has no unfinished operation after this one.
    RightAfter(OperationNumber),
    /// Nothing has happened in it since this journal record.
    Still(u64),
    /// It is still to be taken down at this time.
    ExpiringAt(Timestamp),
}

#[derive(Debug)]
#[must_use]
pub enum Admission {
    Stored(OperationNumber),
    /// Another request of the same actor holds the key, and nothing was written.
    KeyTaken(Box<OperationRecord>),
    NoRoom,
    OverQuota(Excess),
}

#[derive(Debug, Clone)]
pub struct OperationRecord {
    pub environment: String,
    pub number: OperationNumber,
    pub status: Status,
    pub job: Json,
    pub request: Option<Digest>,
    /// The stored plan that it carries out, once it has one.
    pub plan: Option<Digest>,
    /// The snapshot revision that it published, if it changed anything.
    pub revision: Option<u64>,
}

/// What is `None` matches every operation.
#[derive(Debug, Clone, Copy, Default)]
pub struct OperationFilter<'a> {
    pub state: Option<OperationState>,
    pub kind: Option<OperationKind>,
    pub actor: Option<&'a str>,
}

impl Room {
    pub(crate) async fn is_left(self, connection: &mut AnyConnection, environment: &str) -> Result<bool, Error> {
        let (after, limit) = match self {
            Self::Always => return Ok(true),
            Self::Below(depth) => (0, depth),
            Self::RightAfter(last) => (last.0, 1),
            Self::Still(sequence) => {
                let find =
                    sql!("SELECT name FROM environments WHERE name = $1 AND sequence = $2", environment, sequence);
                return Ok(find.fetch_optional(connection).await?.is_some());
            }
            Self::ExpiringAt(at) => {
                let find =
                    sql!("SELECT paused FROM upkeep WHERE environment = $1 AND expires_at = $2", environment, at);
                return Ok(find.fetch_optional(connection).await?.is_some());
            }
        };
        let count = sql!(
            "SELECT COUNT(*) AS waiting FROM operations
             WHERE environment = $1 AND state IN ('accepted', 'running') AND number > $2",
            environment,
            after,
        );
        Ok(count.fetch_one(connection).await?.number("waiting")? < limit)
    }
}

impl OperationRecord {
    /// The receipt that admitted it.
    pub fn receipt(&self) -> Receipt {
        Receipt::accepted(self.status.operation_id, self.status.submitted_at, self.status.context.clone())
    }

    pub(crate) fn read(row: &AnyRow) -> Result<Self, Error> {
        let receipt = Receipt::accepted(row.parsed("id")?, row.time("submitted_at")?, row.json("context")?);
        let (diagnostics, changed) = (row.json("diagnostics")?, row.json("changed_addresses")?);
        Ok(Self {
            environment: row.text("environment")?,
            number: OperationNumber(row.number("number")?),
            status: Status::new(receipt, row.parsed("state")?, row.time("updated_at")?, diagnostics, changed),
            job: row.json("job")?,
            request: row.optional_parsed("request_digest")?,
            plan: row.optional_parsed("plan")?,
            revision: row.optional_number("revision")?,
        })
    }
}

impl Store {
    /// Stores an operation as `accepted`, claims its key and audits it. Makes its environment if that is new.
    pub async fn admit(&self, operation: NewOperation) -> Result<Admission, Error> {
        self.writer.write_in(&operation.environment.clone(), |connection| Box::pin(admit(connection, operation))).await
    }

    /// [Admits](Self::admit) what an owner has decided on, unless it has been taken over since.
    pub async fn admit_as_owner(&self, lease: &Lease, operation: NewOperation) -> Result<Admission, Error> {
        let write = self.writer.write_under(lease, move |connection, lease| {
            Box::pin(async move {
                lease.revision(connection).await?;
                admit(connection, operation).await
            })
        });
        write.await
    }

    /// Moves an operation to `to` if it is still `accepted`, and returns the number of the record that says so.
    pub async fn leave_queue(
        &self,
        lease: &Lease,
        operation: OperationNumber,
        to: OperationState,
        at: Timestamp,
    ) -> Result<Option<u64>, Error> {
        let write = self.writer.write_under(lease, move |connection, lease| {
            Box::pin(async move {
                let sequence = transition(connection, lease, operation, OperationState::Accepted, to, at).await?;
                if to.is_terminal() {
                    charges::settle(connection, &lease.environment, operation, to).await?;
                }
                Ok(sequence)
            })
        });
        match write.await {
            Err(Error::Moved) => Ok(None),
            moved => moved.map(Some),
        }
    }

    pub async fn operation(&self, environment: &str, id: OperationId) -> Result<Option<OperationRecord>, Error> {
        let find = sql!("SELECT * FROM operations WHERE id = $2 AND environment = $1", environment, id);
        Ok(self.operations_where(find).await?.pop())
    }

    /// The operation that holds an actor's idempotency key.
    pub async fn claimed(&self, environment: &str, actor: &str, key: &str) -> Result<Option<OperationRecord>, Error> {
        Ok(self.operations_where(by_key(environment, actor, key)).await?.pop())
    }

    /// What is accepted or running, in the order admitted.
    pub async fn unfinished(&self, environment: &str) -> Result<Vec<OperationRecord>, Error> {
        let find = sql!(
            "SELECT * FROM operations WHERE environment = $1 AND state IN ('accepted', 'running') ORDER BY number",
            environment,
        );
        self.operations_where(find).await
    }

    /// The environments that have an operation that is accepted or running.
    pub async fn with_unfinished_work(&self) -> Result<Vec<String>, Error> {
        let find = sql!("SELECT DISTINCT environment FROM operations WHERE state IN ('accepted', 'running')");
        find.fetch_all(&self.readers).await?.iter().map(|row| row.text("environment")).collect()
    }

    /// An environment's operations before `before`, newest first.
    pub async fn operations(
        &self,
        environment: &str,
        filter: OperationFilter<'_>,
        before: Option<OperationNumber>,
        limit: u64,
    ) -> Result<Vec<OperationRecord>, Error> {
        let find = sql!(
            "SELECT * FROM operations WHERE environment = $1 AND number < $2 AND ($4 IS NULL OR state = $4)
             AND ($5 IS NULL OR kind = $5) AND ($6 IS NULL OR actor = $6) ORDER BY number DESC LIMIT $3",
            environment,
            before.map_or(u64::MAX, |number| number.0),
            limit,
            filter.state.map(OperationState::as_str),
            filter.kind.map(OperationKind::as_str),
            filter.actor,
        );
        self.operations_where(find).await
    }

    async fn operations_where(&self, find: Statement) -> Result<Vec<OperationRecord>, Error> {
        find.fetch_all(&self.readers).await?.iter().map(OperationRecord::read).collect()
    }
}

fn by_key(environment: &str, actor: &str, key: &str) -> Statement {
    sql!(
        "SELECT * FROM operations WHERE environment = $1 AND actor = $2 AND idempotency_key = $3",
        environment,
        actor,
        key
    )
}

pub(crate) async fn admit(connection: &mut AnyConnection, operation: NewOperation) -> Result<Admission, Error> {
    let NewOperation { environment, backend, receipt, job, sealed, claim, action, room, charge } = operation;
    let (actor, at) = (receipt.context.actor_id.as_str(), receipt.submitted_at);
    if let Some(claim) = &claim
        && let Some(row) = by_key(&environment, actor, &claim.key).fetch_optional(&mut *connection).await?
    {
        return Ok(Admission::KeyTaken(Box::new(OperationRecord::read(&row)?)));
    }
    if !room.is_left(connection, &environment).await? {
        return Ok(Admission::NoRoom);
    }
    let cleared = match charge {
        Some(charge) => match charge.clear(connection, &environment).await? {
            Ok(cleared) => Some(cleared),
            Err(excess) => return Ok(Admission::OverQuota(excess)),
        },
        None => None,
    };
    // Admission needs no lease: whoever owns the environment will find the operation.
    let next = sql!(
        "INSERT INTO environments (name, backend, fence, sequence, revision, created_at) VALUES ($1, $2, $3, 1, 0, $4)
         ON CONFLICT (name) DO UPDATE SET sequence = environments.sequence + 1, removed = 0 RETURNING sequence",
        environment.as_str(),
        backend,
        FIRST_FENCE,
        at,
    );
    let number = OperationNumber(next.fetch_one(&mut *connection).await?.number("sequence")?);
    sealed::put(connection, sealed.into_iter().collect()).await?;
    sql!(
        "INSERT INTO operations (id, environment, number, actor, context, job, idempotency_key, request_digest,
                                 submitted_at, state, updated_at, diagnostics, changed_addresses, kind)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'accepted', $9, '[]', '[]', $10)",
        receipt.operation_id,
        environment.as_str(),
        number.0,
        actor,
        &Json::new(&receipt.context),
        &job,
        claim.as_ref().map(|claim| claim.key.as_str()),
        claim.as_ref().map(|claim| claim.request),
        at,
        receipt.context.operation_kind.as_str(),
    )
    .execute(&mut *connection)
    .await?;
    journal_state(&environment, number, number.0, OperationState::Accepted, at).execute(&mut *connection).await?;
    if let Some(cleared) = cleared {
        cleared.put(connection, &environment, number).await?;
    }
    let audit = AuditRecord {
        at,
        environment: Some(environment),
        actor: Some(actor.to_owned()),
        action,
        allowed: true,
        operation_id: Some(receipt.operation_id),
        reason: None,
    };
    audit.put(connection).await?;
    Ok(Admission::Stored(number))
}

/// The only statement that changes a state, so no stored operation can leave the ADR-104 table.
pub(crate) async fn transition(
    connection: &mut AnyConnection,
    lease: &Lease,
    operation: OperationNumber,
    from: OperationState,
    to: OperationState,
    at: Timestamp,
) -> Result<u64, Error> {
    let environment = lease.environment.as_str();
    let sequence = lease.take_numbers(connection, 1).await? + 1;
    // A clock that steps back must not date a state before the one that it follows.
    let update = sql!(
        "UPDATE operations SET state = $4, updated_at = CASE WHEN updated_at > $5 THEN updated_at ELSE $5 END
         WHERE environment = $1 AND number = $2 AND state = $3",
        environment,
        operation.0,
        from.as_str(),
        from.advance(to)?.as_str(),
        at,
    );
    if update.execute(&mut *connection).await?.rows_affected() == 0 {
        return Err(Error::Moved);
    }
    journal_state(environment, operation, sequence, to, at).execute(connection).await?;
    Ok(sequence)
}

fn journal_state(
    environment: &str,
    operation: OperationNumber,
    sequence: u64,
    state: OperationState,
    at: Timestamp,
) -> Statement {
    sql!(
        "INSERT INTO journal (environment, operation, sequence, at, kind) VALUES ($1, $2, $3, $4, $5)",
        environment,
        operation.0,
        sequence,
        at,
        state.as_str(),
    )
}
