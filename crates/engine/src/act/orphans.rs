//! What carries an environment's labels and has no holding, and the removal of an environment that holds nothing.

use std::collections::BTreeSet;

use reeve_contracts::{Address, Diagnostic, OperationKind, OperationState, Receipt};
use reeve_store::{Conclusion, Removal};
use serde_json::json;

use crate::{
    Actor, Environment, Error, Failure, Permission,
    act::{Act, Petition},
    audit::audit_record,
    stored::Stored,
    substrate::Substrate,
};

const MOST_FAILURES: usize = 100;

impl Environment {
    /// What the backend has under this environment's labels, and no operation is known to have made.
    pub async fn orphans(&self) -> Result<BTreeSet<Address>, Error> {
        let before = self.stored().await?;
        let Some(substrate) = self.last_substrate(&before).await? else { return Ok(BTreeSet::new()) };
        let listed = substrate.list().await?;
        // An operation may have deleted something since it was listed, or made something just before.
        let after = self.stored().await?;
        let is_held = |address: &Address| before.held.contains_key(address) || after.held.contains_key(address);
        Ok(listed.into_iter().filter(|address| !is_held(address)).collect())
    }

    /// Removes those of `addresses` that are still [orphans](Self::orphans) when the operation's turn comes.
    pub async fn collect(
        &self,
        actor: &Actor,
        addresses: BTreeSet<Address>,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        let request = json!({ "orphans": addresses });
        let petition = Petition::new(Act::Collect { addresses }, "gc", OperationKind::Provisioning, request);
        let exists = async { self.on_record().await?.map(|_| None).ok_or_else(|| self.unknown()) };
        self.petition(actor, Petition { permission: Permission::Plan, ..petition }, key, exists).await
    }

    /// Forgets an environment that is down, with its history. The audit trail stays.
    pub async fn remove(&self, actor: &Actor) -> Result<(), Error> {
        const ACTION: &str = "remove-environment";
        self.authorize(actor, Permission::Plan, ACTION).await?;
        let audit = audit_record(Some(actor), Some(&self.name), ACTION, None);
        match self.store().remove_environment(self.name.as_str(), audit).await? {
            Removal::Removed => {
                self.engine.caretaker().expiry_changed();
                Ok(())
            }
            Removal::Unknown => Err(self.unknown()),
            Removal::InUse => Err(Error::Conflict(format!(
                "the environment `{0}` is not down; `reeve down --env {0}` takes it down",
                self.name
            ))),
        }
    }

    /// The backend that the environment was last built on, even if it is down.
    async fn last_substrate(&self, stored: &Stored) -> Result<Option<Substrate>, Error> {
        let Some(record) = &stored.record else { return Ok(None) };
        self.substrate(stored, Some(&record.backend)).await.map(Some)
    }
}

/// It takes its turn among the plans, so no address can gain a holding meanwhile.
pub(super) async fn discard(environment: &Environment, asked: &BTreeSet<Address>) -> Result<Conclusion, Error> {
    let (orphans, stored) = (environment.orphans().await?, environment.stored().await?);
    let substrate = environment.last_substrate(&stored).await?.ok_or_else(|| environment.unknown())?;
    let mut doomed: Vec<_> = orphans.intersection(asked).cloned().collect();
    // A network or a volume may be in use until the nodes have gone.
    doomed.sort_by_key(|address| !address.as_str().starts_with("provision.node."));
    let (mut removed, mut diagnostics) = (Vec::new(), Vec::new());
    for address in doomed {
        match substrate.discard(&address).await {
            Ok(()) => removed.push(address),
            Err(error) => {
                let failure = Diagnostic::error(Failure::CALL_FAILED, "runtime", &address, error.to_string());
                diagnostics.push(failure.portable());
            }
        }
    }
    let is_down = stored.held.is_empty() && stored.record.is_some_and(|record| record.desired.is_none());
    if is_down && !removed.is_empty() && removed.len() == orphans.len() {
        substrate.release().await?;
    }
    removed.sort();
    diagnostics.truncate(MOST_FAILURES);
    let state = if diagnostics.is_empty() { OperationState::Succeeded } else { OperationState::Failed };
    Ok(Conclusion { changed_addresses: removed, ..Conclusion::unchanged(state, diagnostics) })
}
