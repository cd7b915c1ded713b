//! Review before apply. A saved plan says what would change; its scenario stays here, sealed.
//!
//! It is recorded under a keyed digest of its whole text, so what is applied is what was read and nothing else.

use reeve_contracts::{Diagnostic, Digest, Json, Receipt};
use reeve_store::Recording;
use reeve_wire::{PlanFormat, PreviewDetail, SavedPlan};

use super::{Draft, StoredPlan, coherence};
use crate::{Actor, Environment, Error, Order, Permission, audit::audit_record, job::Purpose};

impl Environment {
    /// Records what [`up`](Self::up) would do now, so that it may be [applied](Self::apply) once it is reviewed.
    pub async fn save_plan(&self, actor: &Actor, order: impl Into<Order>) -> Result<SavedPlan, Error> {
        const ACTION: &str = "save-plan";
        self.authorize(actor, Permission::Plan, ACTION).await?;
        let (draft, generation) = self.draft_request(actor, order.into()).await?;
        let preview = draft.preview(&generation);
        if !preview.obstacles.is_empty() {
            return Err(Error::Unbuildable(preview.into()));
        }
        let scenario = self.store().seal(&Json::new(&generation.desired))?;
        let mut plan = StoredPlan::of(&draft, Some(scenario.digest()));
        plan.directions = Some(draft.directions.clone());
        let document = Json::new(&plan);
        let saved = SavedPlan {
            format: PlanFormat::V1,
            environment: self.name.to_string(),
            id: self.store().keyed_digest(document.as_str().as_bytes()),
            preview: preview.in_detail(PreviewDetail::Changes),
        };
        let recording = Recording {
            environment: self.name.to_string(),
            revision: draft.revision,
            scenario,
            plans: vec![(document, vec![self.form_of(&saved)])],
            audit: audit_record(Some(actor), Some(&self.name), ACTION, None),
        };
        self.store().record_plans(recording).await?;
        Ok(saved)
    }

    /// Carries out a saved plan. It is refused, or fails before any effect, unless it would do just what it says.
    pub async fn apply(&self, actor: &Actor, saved: &SavedPlan, key: Option<&str>) -> Result<Receipt, Error> {
        const ACTION: &str = "apply";
        self.authorize(actor, Permission::Submit, ACTION).await?;
        let Some(recorded) = self.store().recorded_plan(self.name.as_str(), self.form_of(saved)).await? else {
            let why = format!(
                "the environment `{}` has no such plan: it was saved elsewhere or long ago, or has been edited since",
                self.name
            );
            return Err(self.deny(actor, ACTION, Error::Denied(why)).await);
        };
        let plan = StoredPlan::read(&recorded.document)?;
        let purpose = Purpose::Reviewed(work_of(&plan));
        let (scenario, _) = plan.scenario.ok_or(Error::UnrecordedPlan)?;
        let order = Order::new(self.sealed_scenario(scenario).await?, plan.directions.unwrap_or_default());
        self.converge_on(actor, order, purpose, Some(saved.preview.revision), key).await
    }

    fn form_of(&self, saved: &SavedPlan) -> Digest {
        self.store().keyed_digest(Json::new(saved).as_str().as_bytes())
    }
}

fn work_of(plan: &StoredPlan) -> Digest {
    Digest::of(Json::new(&(&plan.changes, &plan.waivers)).as_str().as_bytes())
}

/// Drift and failures change what a scenario needs without moving the revision.
pub(crate) fn as_reviewed(purpose: &Purpose, draft: &Draft) -> Result<(), Diagnostic> {
    match purpose {
        Purpose::Reviewed(work) if *work != work_of(&StoredPlan::of(draft, None)) => {
            Err(coherence::stale("", "the environment now needs other work than the plan lists"))
        }
        _ => Ok(()),
    }
}
