//! How a request becomes an operation. Each is judged by its role, then its idempotency key, then its content.
//!
//! This file has the steps that all share: a request is a [`Candidate`], which is *replayed* if its key was seen,
//! and is otherwise *refused* or *admitted*. The modules below have the requests themselves.

mod cancel;
mod changes;
mod reverting;
mod submission;

use reeve_contracts::{
    AdmissionContext, Diagnostic, Digest, Json, OperationId, OperationKind, Receipt, request_commitment,
};
use reeve_store::{Admission, Claim, NewOperation, OperationRecord, Room, Sealed};
use serde_json::json;
use tracing::Instrument;

pub(crate) use self::cancel::CANCEL;
use crate::{Actor, Environment, Error, act::Petition, job::Job, now, planning::Draft, worker};

const MAX_KEY_BYTES: usize = 256;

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
            match objection.await {
                Ok(None) => self.admit(candidate, Job::Act(act).into()).await,
                Ok(Some(why)) => self.refuse(candidate, why).await,
                // Like a refusal, it may come of a twin's work.
                Err(error) => self.replay(&candidate).await?.ok_or(error),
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
