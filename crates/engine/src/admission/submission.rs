//! RAES's way to ask for a change: one plan at a time, as the planner recorded it.

use std::collections::BTreeSet;

use reeve_contracts::{
    Address, ChangeAction, Diagnostic, Digest, Domain, OperationKind, Plan, Receipt, request_commitment,
};

use crate::{
    Actor, Environment, Error, Permission,
    job::Job,
    off_thread,
    planning::{StoredPlan, coherence},
};

impl Environment {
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
            return Err(self.deny(actor, action, Error::UnrecordedPlan).await);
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

    /// The digest of a plan that holds a secret could be used to guess it, so only a keyed one is stored.
    pub(crate) fn keyed_form(&self, form: Digest) -> Digest {
        self.store().keyed_digest(form.to_string().as_bytes())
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
