//! The three plans in RAES's form, and recording them so that a client may submit them.

use std::sync::Arc;

use reeve_contracts::{BackendManifest, Digest, Domain, Json, RealizationEnvelope, Waiver};
use reeve_planner::{Credentials, Diff};
use reeve_store::Recording;
use serde::{Serialize, Serializer};

use super::{Draft, StoredPlan};
use crate::{Actor, Desired, Environment, Error, Permission, audit::audit_record, generation::Generation, off_thread};

/// A scenario's plans against one snapshot. It serializes as the reply to `POST /plans`, without credentials.
#[derive(Debug, Clone)]
pub struct Plans {
    generation: Arc<Generation>,
    diff: Diff,
    waivers: Vec<Waiver>,
    /// What stops a build, beyond the planner's own diagnostics too.
    obstacles: Vec<reeve_contracts::Diagnostic>,
    revision: u64,
    credentials: Credentials,
}

impl Plans {
    pub(super) fn of(draft: &Draft, generation: &Arc<Generation>, credentials: Credentials) -> Self {
        Self {
            generation: generation.clone(),
            diff: draft.diff.clone(),
            waivers: draft.waivers.all().to_vec(),
            obstacles: draft.obstacles.iter().map(|obstacle| obstacle.diagnostic.clone()).collect(),
            revision: draft.revision,
            credentials,
        }
    }

    /// The snapshot revision that they were made against.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether no error is left that has not been waived.
    pub fn is_authorized(&self) -> bool {
        self.obstacles.is_empty()
    }

    /// The digests under which the plan of `domain` may be submitted: with its credentials, and without.
    fn forms(&self, domain: Domain) -> Result<Vec<Digest>, Error> {
        let plan = |credentials| self.generation.compiled.plans(&self.diff, credentials).plan(domain);
        let mut forms = vec![plan(Credentials::Redacted).digest()?];
        if self.diff.domain(domain).iter().any(|step| self.generation.is_private(&step.resource)) {
            forms.push(plan(Credentials::Included).digest()?);
            forms.dedup();
        }
        Ok(forms)
    }
}

impl Serialize for Plans {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Reply<'a> {
            #[serde(flatten)]
            plans: reeve_planner::Plans<'a>,
            authorized: bool,
            manifest: &'a BackendManifest,
            realization_envelope: Option<&'a RealizationEnvelope>,
            waivers: &'a [Waiver],
            obstacles: &'a [reeve_contracts::Diagnostic],
        }
        let compiled = &self.generation.compiled;
        let reply = Reply {
            plans: compiled.plans(&self.diff, self.credentials),
            authorized: self.is_authorized(),
            manifest: compiled.target().manifest(),
            realization_envelope: compiled.target().envelope(),
            waivers: &self.waivers,
            obstacles: &self.obstacles,
        };
        reply.serialize(serializer)
    }
}

impl Environment {
    /// Plans a scenario and, if nothing stops it, records its three plans so that each may be [submitted](Self::submit).
    ///
    /// It changes no resource, makes no operation, and leaves the desired scenario as it is.
    pub async fn record_plans(&self, actor: &Actor, desired: Desired) -> Result<Plans, Error> {
        const ACTION: &str = "plan";
        self.authorize(actor, Permission::Plan, ACTION).await?;
        let (draft, generation) = self.draft_request(actor, desired.into()).await?;
        let plans = Plans::of(&draft, &generation, Credentials::Redacted);
        if !plans.is_authorized() {
            return Ok(plans);
        }
        let (environment, audit) = (self.clone(), audit_record(Some(actor), Some(&self.name), ACTION, None));
        let prepare = move || {
            let scenario = environment.store().seal(&Json::new(&generation.desired))?;
            let mut stored = Vec::new();
            for domain in [Domain::Provisioning, Domain::Orchestration, Domain::Evaluation] {
                let document = Json::new(&StoredPlan::of_domain(&draft, &generation, scenario.digest(), domain));
                stored.push((
                    document,
                    plans.forms(domain)?.into_iter().map(|form| environment.keyed_form(form)).collect(),
                ));
            }
            let environment = environment.name.to_string();
            Ok((Recording { environment, revision: draft.revision, scenario, plans: stored, audit }, plans))
        };
        let (recording, plans) = off_thread(prepare).await?;
        self.store().record_plans(recording).await?;
        Ok(plans)
    }
}
