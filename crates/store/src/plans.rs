//! Plans, stored once by digest, and the moment at which an operation takes one up.

use std::collections::BTreeMap;

use reeve_contracts::{Digest, Json, Timestamp, Waiver};
use sqlx::AnyConnection;

use crate::{
    AuditRecord, Batch, Error, Lease, OperationNumber, Sealed, Store, journal, sealed,
    sql::{Columns, row, sql, with_values},
};

/// Plans that were made for a client to submit later.
#[derive(Debug)]
pub struct Recording {
    pub environment: String,
    /// The snapshot revision that they were made against.
    pub revision: u64,
    pub scenario: Sealed,
    /// Each plan, with the keyed digests of the wire forms that stand for it.
    pub plans: Vec<(Json, Vec<Digest>)>,
    pub audit: AuditRecord,
}

#[derive(Debug, Clone)]
pub struct RecordedPlan {
    pub digest: Digest,
    pub document: Json,
    /// The snapshot revision at its latest recording.
    pub revision: u64,
}

/// The scenario that an environment should match.
#[derive(Debug, Clone)]
pub struct DesiredScenario {
    /// A document that is already sealed in the store.
    pub scenario: Digest,
    pub name: String,
    pub backend: String,
}

/// What is written after planning and before the first effect.
#[derive(Debug)]
pub struct Commencement {
    pub plan: Json,
    /// `None` when the environment is being taken down.
    pub desired: Option<DesiredScenario>,
    pub disclosed: Vec<Waiver>,
    pub no_longer_disclosed: Vec<Waiver>,
    pub batch: Batch,
}

impl Store {
    pub async fn record_plans(&self, recording: Recording) -> Result<(), Error> {
        self.writer.write_in(&recording.environment.clone(), |connection| Box::pin(record(connection, recording))).await
    }

    /// The plan that was last recorded under a wire form.
    pub async fn recorded_plan(&self, environment: &str, form: Digest) -> Result<Option<RecordedPlan>, Error> {
        let find = sql!(
            "SELECT p.digest, p.document, f.revision FROM plan_forms f JOIN plans p ON p.digest = f.plan
             WHERE f.environment = $1 AND f.form = $2",
            environment,
            form,
        );
        let Some(row) = find.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(RecordedPlan {
            digest: row.parsed("digest")?,
            document: row.json("document")?,
            revision: row.number("revision")?,
        }))
    }

    pub async fn plan(&self, digest: Digest) -> Result<Json, Error> {
        sql!("SELECT document FROM plans WHERE digest = $1", digest).fetch_one(&self.readers).await?.json("document")
    }

    /// Ties a running operation to its plan, and makes the plan's scenario the desired one. Returns its batch's mark.
    pub async fn commence(
        &self,
        lease: &Lease,
        operation: OperationNumber,
        at: Timestamp,
        commencement: Commencement,
    ) -> Result<u64, Error> {
        self.writer
            .write_under(lease, move |connection, lease| {
                Box::pin(commence(connection, lease, operation, at, commencement))
            })
            .await
    }
}

async fn put(connection: &mut AnyConnection, document: &Json) -> Result<Digest, Error> {
    let digest = Digest::of(document.as_str().as_bytes());
    let put = sql!("INSERT INTO plans (digest, document) VALUES ($1, $2) ON CONFLICT DO NOTHING", digest, document);
    put.execute(connection).await?;
    Ok(digest)
}

async fn record(connection: &mut AnyConnection, recording: Recording) -> Result<(), Error> {
    let Recording { environment, revision, scenario, plans, audit } = recording;
    sealed::put(connection, vec![scenario]).await?;
    let mut plan_of = BTreeMap::new();
    for (document, forms) in plans {
        let plan = put(connection, &document).await?;
        plan_of.extend(forms.into_iter().map(|form| (form, plan)));
    }
    let rows =
        plan_of.into_iter().map(|(form, plan)| row![environment.as_str(), form, plan, revision, audit.at]).collect();
    let head = "INSERT INTO plan_forms (environment, form, plan, revision, recorded_at)";
    // Of two recordings that race, the one made against the later snapshot stands.
    let tail = "ON CONFLICT (environment, form) DO UPDATE
        SET plan = excluded.plan, revision = excluded.revision, recorded_at = excluded.recorded_at
        WHERE excluded.revision >= plan_forms.revision";
    with_values(connection, head, rows, tail).await?;
    audit.put(connection).await
}

async fn commence(
    connection: &mut AnyConnection,
    lease: &Lease,
    operation: OperationNumber,
    at: Timestamp,
    commencement: Commencement,
) -> Result<u64, Error> {
    let Commencement { plan, desired, disclosed, no_longer_disclosed, batch } = commencement;
    let environment = lease.environment.as_str();
    let mark = journal::append(connection, lease, operation, at, batch).await?;

    let plan = put(connection, &plan).await?;
    sql!("UPDATE operations SET plan = $3 WHERE environment = $1 AND number = $2", environment, operation.0, plan)
        .execute(&mut *connection)
        .await?;
    sql!(
        "UPDATE environments
         SET desired = $2, scenario_name = COALESCE($3, scenario_name), backend = COALESCE($4, backend)
         WHERE name = $1",
        environment,
        desired.as_ref().map(|desired| desired.scenario),
        desired.as_ref().map(|desired| desired.name.as_str()),
        desired.as_ref().map(|desired| desired.backend.as_str()),
    )
    .execute(&mut *connection)
    .await?;

    let gone = no_longer_disclosed.into_iter().map(|waiver| row![environment, waiver.address, waiver.concern]);
    with_values(connection, "DELETE FROM disclosures WHERE (environment, address, concern) IN (", gone.collect(), ")")
        .await?;
    let new = disclosed.into_iter().map(|waiver| row![environment, waiver.address, waiver.concern, waiver.reason]);
    with_values(connection, "INSERT INTO disclosures (environment, address, concern, reason)", new.collect(), "")
        .await?;
    Ok(mark)
}
