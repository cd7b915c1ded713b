//! The ways to ask for a change. Each checks the role, then the idempotency key, then the request itself.

use std::{collections::BTreeSet, sync::Arc};

use reeve_contracts::{
    Address, AdmissionContext, ChangeAction, Diagnostic, Digest, Domain, Json, OperationId, OperationKind,
    OperationState, Plan, Receipt, Status, request_commitment,
};
use reeve_store::{Admission, Claim, NewOperation, OperationRecord, Room, Sealed};
use serde_json::json;
use tracing::Instrument;

use crate::{
    Actor, Environment, Error, Order, Permission, Switch,
    act::Petition,
    job::{Job, Purpose},
    now, off_thread,
    planning::{Draft, StoredPlan, coherence, saved},
    worker,
};

const MAX_KEY_BYTES: usize = 256;
/// The audit action by which recovery knows that an interrupted operation is not to be finished.
pub(crate) const CANCEL: &str = "cancel";

/// A request whose caller and content are known, on its way to being an operation.
struct Candidate<'a> {
    actor: &'a Actor,
    action: &'static str,
    receipt: Receipt,
    claim: Option<Claim>,
}

/// What a candidate brings once it has passed its checks.
struct Work {
    job: Job,
    scenario: Option<Sealed>,
    draft: Option<Draft>,
}

impl From<Job> for Work {
    fn from(job: Job) -> Self {
        Self { job, scenario: None, draft: None }
    }
}

pub(crate) fn new_receipt(context: AdmissionContext) -> Receipt {
    Receipt::accepted(uuid::Uuid::now_v7().as_u128().into(), now(), context)
}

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
        if self.store().environment(self.name.as_str()).await?.is_none() {
            return Err(self.unknown());
        }
        let kind = OperationKind::Provisioning;
        let commitment = request_commitment(kind, json!({ "scenario": null }))?;
        let candidate = self.candidate(actor, "down", self.context(actor, None, kind, commitment), key, commitment)?;
        self.admit(candidate, Job::Down { timeout_ms }.into()).await
    }

    /// Takes a node or a link down on purpose, or brings it back. While it is down, that is no drift.
    pub async fn switch(&self, actor: &Actor, switch: Switch, key: Option<&str>) -> Result<Receipt, Error> {
        let (kind, action) = (OperationKind::Provisioning, switch.request().as_str());
        self.authorize(actor, Permission::Plan, action).await?;
        let desired = self.store().environment(self.name.as_str()).await?.and_then(|record| record.desired);
        let scenario = desired.ok_or_else(|| self.nothing_up())?;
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

    /// Submits one plan, as RAES's routes do. Unless it is empty, [`record_plans`](Self::record_plans) made it.
    pub async fn submit(&self, actor: &Actor, plan: Plan, key: Option<&str>) -> Result<Receipt, Error> {
        let (kind, action) = match plan.domain() {
            Domain::Provisioning => (OperationKind::Provisioning, "submit-provisioning"),
            Domain::Orchestration => (OperationKind::Orchestration, "submit-orchestration"),
            _ => (OperationKind::Evaluation, "submit-evaluation"),
        };
        self.authorize(actor, Permission::Submit, action).await?;
        let digest = move || Ok((plan.digest()?, request_commitment(kind, plan.redacted().normal_form())?, plan));
        let (form, commitment, plan) = off_thread(digest).await?;
        let candidate =
            self.candidate(actor, action, self.context(actor, plan.run_id(), kind, commitment), key, form)?;
        if let Some(first) = self.replay(&candidate).await? {
            return Ok(first);
        }
        if !plan.needs_authorization() {
            if matches!(&plan, Plan::Provisioning(plan) if plan.profile_authority.is_some()) {
                let why = "the plan claims authority over domain profiles, which the backend has not negotiated";
                let why = Diagnostic::error(reeve_planner::gate::BAD_PREPARATION, "runtime", "", why);
                return self.refuse(candidate, why).await;
            }
            return self.admit(candidate, Job::Nothing.into()).await;
        }

        let name = self.name.as_str();
        let Some(recorded) = self.store().recorded_plan(name, self.keyed_form(form)).await? else {
            let denial = Error::UnrecordedPlan;
            self.engine.record_denial(Some(actor), Some(&self.name), action, &denial.to_string()).await?;
            return Err(denial);
        };
        let changed = self.store().changed_since(name, recorded.revision).await?;
        let missing = self.store().missing(name, outside_dependencies(&plan)).await?;
        let touched = plan.operations().iter().map(|operation| &operation.address);
        if let Err(why) = coherence::untouched(touched, &changed).and(coherence::resolved(missing.first())) {
            return self.refuse(candidate, why).await;
        }
        let (scenario, name) = StoredPlan::read(&recorded.document)?.scenario.ok_or(Error::UnrecordedPlan)?;
        let job =
            Job::Apply { plan: recorded.digest, scenario, name, domain: plan.domain(), revision: recorded.revision };
        self.admit(candidate, job.into()).await
    }

    /// Admits an [act](crate::act). `objection` is awaited only for a request that is no retry, and refuses it.
    pub(crate) fn petition(
        &self,
        actor: &Actor,
        petition: Petition<'_>,
        key: Option<&str>,
        objection: impl Future<Output = Result<Option<Diagnostic>, Error>>,
    ) -> impl Future<Output = Result<Receipt, Error>> {
        // An `async fn` holds a future that it is given twice, and each caller that passes one on would double that.
        let objection = Box::pin(objection);
        Box::pin(async move {
            let Petition { act, action, permission, kind, request, run_id, parent } = petition;
            self.authorize(actor, permission, action).await?;
            let commitment = request_commitment(kind, request)?;
            let mut context = self.context(actor, run_id, kind, commitment);
            context.parent_operation_id = parent;
            let candidate = self.candidate(actor, action, context, key, commitment)?;
            if let Some(first) = self.replay(&candidate).await? {
                return Ok(first);
            }
            let Some(objection) = objection.await.transpose() else {
                return self.admit(candidate, Job::Act(act).into()).await;
            };
            // What is objected to may be the work of a twin that was admitted since the key was looked up.
            match self.replay(&candidate).await? {
                Some(first) => Ok(first),
                None => self.refuse(candidate, objection?).await,
            }
        })
    }

    /// Refuses a request of a kind that Reeve does not carry out. No key is used up, so none is looked at.
    pub(crate) async fn turn_away(
        &self,
        actor: &Actor,
        action: &'static str,
        (kind, request): (OperationKind, serde_json::Value),
        why: Diagnostic,
    ) -> Result<Receipt, Error> {
        let commitment = request_commitment(kind, request)?;
        let context = self.context(actor, None, kind, commitment);
        self.refuse(self.candidate(actor, action, context, None, commitment)?, why).await
    }

    /// Asks an operation to start nothing new and to settle what is in flight. Returns its status as it is now.
    pub async fn cancel(&self, actor: &Actor, id: OperationId) -> Result<Status, Error> {
        self.authorize(actor, Permission::Submit, "cancel").await?;
        let record = self.record(id).await?;
        let environment = self.store().environment(self.name.as_str()).await?;
        let Some(environment) = environment.filter(|_| !record.status.state.is_terminal()) else {
            return Ok(record.status);
        };
        self.require_ownership()?;
        if let Ok(job) = Job::of(&record) {
            self.may_cancel(actor, &job).await?;
        }
        let mut audit = crate::audit::audit_record(Some(actor), Some(&self.name), CANCEL, None);
        audit.operation_id = Some(id);
        self.store().audit(audit).await?;
        let lane = self.lane();
        lane.cancel(record.number);
        // One that is still queued need not wait for its turn to be cancelled.
        if self
            .store()
            .leave_queue(&lane.lease(&environment), record.number, OperationState::Cancelled, now())
            .await?
            .is_some()
        {
            lane.take_draft(id);
            lane.committed();
        }
        Ok(self.record(id).await?.status)
    }

    /// The digest of a plan that holds a secret could be used to guess it, so only a keyed one is stored.
    pub(crate) fn keyed_form(&self, form: Digest) -> Digest {
        self.store().keyed_digest(form.to_string().as_bytes())
    }

    fn context(&self, actor: &Actor, run: Option<&str>, kind: OperationKind, commitment: Digest) -> AdmissionContext {
        let mut context = AdmissionContext::new(actor.id(), actor.role(), self.name.as_str(), run, kind, commitment);
        context.authorization_scope = actor.authorization_scope();
        context
    }

    /// `content` is a digest of the whole request, secrets included, which a commitment need not be.
    fn candidate<'a>(
        &self,
        actor: &'a Actor,
        action: &'static str,
        context: AdmissionContext,
        key: Option<&str>,
        content: Digest,
    ) -> Result<Candidate<'a>, Error> {
        if key.is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
            return Err(Error::Malformed(format!("an idempotency key is 1 to {MAX_KEY_BYTES} bytes")));
        }
        let claim = key.map(|key| Claim {
            key: key.to_owned(),
            request: self.store().keyed_digest(format!("{action} {content}").as_bytes()),
        });
        Ok(Candidate { actor, action, receipt: new_receipt(context), claim })
    }

    /// The first receipt, if this is a retry.
    async fn replay(&self, candidate: &Candidate<'_>) -> Result<Option<Receipt>, Error> {
        let Some(claim) = &candidate.claim else { return Ok(None) };
        let holder = self.store().claimed(self.name.as_str(), candidate.actor.id(), &claim.key).await?;
        holder.map(|holder| candidate.as_retry_of(&holder)).transpose()
    }

    async fn refuse(&self, candidate: Candidate<'_>, why: Diagnostic) -> Result<Receipt, Error> {
        // What is objected to may be the work of a twin, which was admitted since the key was looked up.
        if let Some(first) = self.replay(&candidate).await? {
            return Ok(first);
        }
        self.engine.record_denial(Some(candidate.actor), Some(&self.name), candidate.action, &why.code).await?;
        let Receipt { operation_id, submitted_at, context, .. } = candidate.receipt;
        Ok(Receipt::refused(operation_id, submitted_at, context, why))
    }

    /// Admits a job of the engine's own, unless the environment no longer has that `room`.
    pub(crate) async fn initiate(
        &self,
        action: &'static str,
        job: Job,
        parent: Option<OperationId>,
        room: Room,
        draft: Option<Draft>,
    ) -> Result<Option<OperationId>, Error> {
        let (actor, kind) = (Actor::reconciler(), OperationKind::Provisioning);
        let commitment = request_commitment(kind, json!({ action: job.scenario() }))?;
        let generation = draft.as_ref().and_then(|draft| draft.generation.as_ref());
        let mut context = self.context(&actor, generation.and_then(|it| it.desired.run_id()), kind, commitment);
        context.parent_operation_id = parent;
        let candidate = self.candidate(&actor, action, context, None, commitment)?;
        match self.admit_into(room, candidate, Work { draft, ..job.into() }).await {
            Err(Error::Busy) => Ok(None),
            admitted => admitted.map(|receipt| Some(receipt.operation_id)),
        }
    }

    async fn admit(&self, candidate: Candidate<'_>, work: Work) -> Result<Receipt, Error> {
        let room = if matches!(work.job, Job::Down { .. }) {
            Room::Always
        } else {
            Room::Below(self.engine.config().queue_depth)
        };
        Box::pin(self.admit_into(room, candidate, work)).await
    }

    async fn admit_into(&self, room: Room, candidate: Candidate<'_>, work: Work) -> Result<Receipt, Error> {
        if self.engine.is_shutting_down() {
            return Err(Error::ShuttingDown);
        }
        let (config, id, is_down) =
            (self.engine.config(), candidate.receipt.operation_id, matches!(work.job, Job::Down { .. }));
        let charge = self.charge_for(candidate.actor, &work.job, work.draft.as_ref()).await?;
        let moves_expiry = is_down || charge.as_ref().is_some_and(|charge| charge.deadline.is_some());
        let operation = NewOperation {
            environment: self.name.to_string(),
            backend: work.draft.as_ref().map_or(config.default_backend(), |draft| draft.substrate.name()).to_owned(),
            receipt: candidate.receipt.clone(),
            job: Json::new(&work.job),
            sealed: work.scenario,
            claim: candidate.claim.clone(),
            action: candidate.action.to_owned(),
            room,
            charge,
        };
        let environment = self.clone();
        // A caller that hangs up between the commit and the wake-up must not strand the operation.
        let span = tracing::debug_span!("admission", environment = %self.name, operation = %id);
        let admitted = self.engine.spawn(
            async move {
                let store = environment.store();
                let admission = if is_down { store.admit_down(operation).await } else { store.admit(operation).await }?;
                if let Admission::Stored(number) = admission {
                    tracing::info!(environment = %environment.name, operation = %id, "admitted");
                    let lane = environment.lane();
                    if is_down {
                        lane.take_down(number);
                    }
                    if moves_expiry {
                        environment.engine.caretaker().expiry_changed();
                    }
                    if let Some(draft) = work.draft.filter(|draft| draft.substrate.is_warranted()) {
                        lane.offer_draft(id, draft);
                    }
                    worker::wake(&environment);
                    environment.find_an_owner().await;
                }
                Ok::<_, Error>(admission)
            }
            .instrument(span),
        );
        match admitted.await?? {
            Admission::Stored(_) => Ok(candidate.receipt),
            Admission::KeyTaken(holder) => candidate.as_retry_of(&holder),
            Admission::NoRoom => Err(Error::Busy),
            Admission::OverQuota(excess) => Err(self.over_quota(candidate.actor, candidate.action, excess).await),
        }
    }
}

impl Candidate<'_> {
    fn as_retry_of(&self, holder: &OperationRecord) -> Result<Receipt, Error> {
        let same_request = holder.request == self.claim.as_ref().map(|claim| claim.request);
        if same_request && holder.status.context == self.receipt.context {
            return Ok(holder.receipt());
        }
        Err(Error::Conflict("that idempotency key was used for another request".into()))
    }
}

/// What a plan needs the snapshot to hold already.
fn outside_dependencies(plan: &Plan) -> Vec<Address> {
    let inside: BTreeSet<_> = plan.operations().iter().map(|operation| &operation.address).collect();
    let kept = plan.operations().iter().filter(|operation| operation.action != ChangeAction::Delete);
    let needed =
        kept.flat_map(|operation| operation.ordering_dependencies.iter().chain(&operation.refresh_dependencies));
    let outside: BTreeSet<_> =
        needed.filter(|needed| !inside.contains(needed) && coherence::must_precede(needed, plan.domain())).collect();
    outside.into_iter().cloned().collect()
}
