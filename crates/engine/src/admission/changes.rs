//! Reeve's own requests for a change: `up`, `down`, and taking a part down on purpose.

use std::sync::Arc;

use reeve_contracts::{Json, OperationKind, Receipt, request_commitment};
use serde_json::json;

use super::Work;
use crate::{
    Actor, Environment, Error, Order, Permission, Switch,
    job::{Job, Purpose},
    planning::{coherence, saved},
};

impl Environment {
    /// Makes a scenario the desired one, and takes it through its three plans as one operation.
    ///
    /// With a `base_revision`, it is refused or fails if an entry has changed since that revision.
    pub async fn up(
        &self,
        actor: &Actor,
        order: impl Into<Order>,
        base_revision: Option<u64>,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        self.authorize(actor, Permission::Plan, "up").await?;
        self.converge_on(actor, order.into(), Purpose::Up, base_revision, key).await
    }

    /// The actor has been authorized.
    pub(crate) async fn converge_on(
        &self,
        actor: &Actor,
        order: Order,
        purpose: Purpose,
        base_revision: Option<u64>,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        // A commitment is public and a scenario may hold secrets, so it commits to a keyed digest.
        let scenario =
            self.store().keyed_digest(Json::new(&(&order.desired, &order.directions, &purpose)).as_str().as_bytes());
        let request =
            json!({ "scenario": scenario, "base_revision": base_revision.map(|revision| revision.to_string()) });
        let kind = OperationKind::Provisioning;
        let commitment = request_commitment(kind, request)?;
        let context = self.context(actor, order.desired.run_id(), kind, commitment);
        let candidate = self.candidate(actor, purpose.action(), context, key, commitment)?;
        if let Some(first) = self.replay(&candidate).await? {
            return Ok(first);
        }

        let (draft, generation) = self.draft_request(actor, order).await?;
        if !draft.obstacles.is_empty() {
            return Err(Error::Unbuildable(Arc::new(draft.preview(&generation))));
        }
        if let Err(stale) = coherence::at_revision(base_revision, &draft).and(saved::as_reviewed(&purpose, &draft)) {
            return self.refuse(candidate, stale).await;
        }
        let sealed = self.store().seal(&Json::new(&generation.desired))?;
        let (name, directions) = (generation.name().into(), draft.directions.clone());
        let job = Job::Up { scenario: sealed.digest(), name, domain: None, base_revision, directions, purpose };
        self.admit(candidate, Work { job, scenario: Some(sealed), draft: Some(draft) }).await
    }

    /// Cancels whatever precedes it, and removes all that the environment holds. Its history stays.
    ///
    /// It fails with [`Error::NotFound`] in an environment that never had an operation, and makes none.
    pub async fn down(&self, actor: &Actor, key: Option<&str>) -> Result<Receipt, Error> {
        self.down_within(actor, None, key).await
    }

    /// [`down`](Self::down), giving each delete this long before the backend is released as a whole.
    pub async fn down_within(
        &self,
        actor: &Actor,
        timeout_ms: Option<u64>,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        self.authorize(actor, Permission::Plan, "down").await?;
        self.on_record().await?.ok_or_else(|| self.unknown())?;
        let kind = OperationKind::Provisioning;
        let commitment = request_commitment(kind, json!({ "scenario": null }))?;
        let candidate = self.candidate(actor, "down", self.context(actor, None, kind, commitment), key, commitment)?;
        self.admit(candidate, Job::Down { timeout_ms }.into()).await
    }

    /// Takes a node or a link down on purpose, or brings it back. While it is down, that is no drift.
    pub async fn switch(&self, actor: &Actor, switch: Switch, key: Option<&str>) -> Result<Receipt, Error> {
        let (kind, action) = (OperationKind::Provisioning, switch.request().as_str());
        self.authorize(actor, Permission::Plan, action).await?;
        let scenario = self.desired().await?.ok_or_else(|| self.nothing_up())?;
        let generation = Arc::new(self.generation(scenario).await?);
        let commitment = request_commitment(kind, json!({ "switch": switch }))?;
        let context = self.context(actor, generation.desired.run_id(), kind, commitment);
        let candidate = self.candidate(actor, action, context, key, commitment)?;
        if let Some(first) = self.replay(&candidate).await? {
            return Ok(first);
        }
        let draft = self.draft_switch(generation.clone(), &switch).await?;
        let job = Job::Switch { scenario, name: generation.name().into(), switch };
        self.admit(candidate, Work { draft: Some(draft), ..job.into() }).await
    }
}
