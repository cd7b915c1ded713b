//! Finding an operation by what it did, or by what was done to it.

use reeve_contracts::{Digest, Json, OperationId};

use crate::{
    Error, OperationNumber, Store,
    sql::{Columns, sql},
};

impl Store {
    /// The latest plan that had been carried out when the snapshot was at `revision`. Pruning leaves gaps among the
    /// operations before the earliest revision, so there it is not known.
    pub async fn plan_behind(&self, environment: &str, revision: u64) -> Result<Option<Digest>, Error> {
        let find = sql!(
            "SELECT plan FROM operations WHERE environment = $1 AND revision <= $2 AND plan IS NOT NULL
             AND $2 >= (SELECT earliest_revision FROM environments WHERE name = $1)
             ORDER BY revision DESC LIMIT 1",
            environment,
            revision,
        );
        find.fetch_optional(&self.readers).await?.map(|row| row.parsed("plan")).transpose()
    }

    /// The first operation after `after` that has exactly this job, and has done it or may yet.
    pub async fn first_with_job(
        &self,
        environment: &str,
        after: OperationNumber,
        job: &Json,
    ) -> Result<Option<OperationId>, Error> {
        let find = sql!(
            "SELECT id FROM operations WHERE environment = $1 AND number > $2 AND job = $3
             AND state IN ('accepted', 'running', 'succeeded') ORDER BY number LIMIT 1",
            environment,
            after.0,
            job,
        );
        find.fetch_optional(&self.readers).await?.map(|row| row.parsed("id")).transpose()
    }

    /// Whether this is the latest action that the audit log has for an operation.
    pub async fn was_audited(&self, operation: OperationId, action: &str) -> Result<bool, Error> {
        let find = sql!("SELECT action FROM audit WHERE operation_id = $1 ORDER BY id DESC LIMIT 1", operation);
        Ok(find.fetch_optional(&self.readers).await?.map(|row| row.text("action")).transpose()?.as_deref()
            == Some(action))
    }
}
