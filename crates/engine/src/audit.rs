//! The record of every mutation and every denial.

use reeve_store::{AuditFilter, AuditRecord};
use reeve_wire::{AuditEntry, AuditQuery, AuditTrail};

use crate::{Actor, Engine, Environment, EnvironmentName, Error, now, views::Page};

/// The audit record of a request that makes no operation. It is a denial if there is a `reason`.
pub(crate) fn audit_record(
    actor: Option<&Actor>,
    environment: Option<&EnvironmentName>,
    action: &str,
    reason: Option<String>,
) -> AuditRecord {
    AuditRecord {
        at: now(),
        environment: environment.map(ToString::to_string),
        actor: actor.map(|actor| actor.id().to_owned()),
        action: action.to_owned(),
        allowed: reason.is_none(),
        operation_id: None,
        reason,
    }
}

impl Engine {
    /// Audits a request that was turned away. Of those with no actor, only the latest are kept.
    pub async fn record_denial(
        &self,
        actor: Option<&Actor>,
        environment: Option<&EnvironmentName>,
        action: &str,
        reason: &str,
    ) -> Result<(), Error> {
        let record = audit_record(actor, environment, action, Some(reason.to_owned()));
        match actor {
            Some(_) => Ok(self.store().audit(record).await?),
            None => Ok(self.store().audit_stranger(record, self.config().strangers_remembered).await?),
        }
    }

    /// A page of the records of one environment or, with none, of all and of the server itself.
    pub async fn audit(&self, environment: Option<&EnvironmentName>, query: &AuditQuery) -> Result<AuditTrail, Error> {
        let page = Page::new(query.before, query.limit);
        let environment = environment.map(EnvironmentName::as_str);
        let filter = AuditFilter { environment, actor: query.actor.as_deref(), allowed: query.allowed };
        let (records, next) = page.cut(self.store().audit_trail(filter, page.before, page.rows()).await?, |row| row.0);
        let entry = |(number, record)| {
            let AuditRecord { at, environment, actor, action, allowed, operation_id, reason } = record;
            AuditEntry { number, at, environment, actor, action, allowed, operation_id, reason }
        };
        Ok(AuditTrail { records: records.into_iter().map(entry).collect(), next })
    }
}

impl Environment {
    /// Audits a denial, and returns the error to answer with: the denial, unless it could not be audited.
    pub(crate) async fn deny(&self, actor: &Actor, action: &str, denial: Error) -> Error {
        let audited = self.engine.record_denial(Some(actor), Some(&self.name), action, &denial.to_string()).await;
        audited.err().unwrap_or(denial)
    }
}
