//! A plan as the store keeps it: its changes and waivers, and a reference to its sealed scenario.
//!
//! Planning is pure, so payloads and authority are compiled again from the scenario when they are needed. A stored
//! plan therefore grows with what it changes, and holds no secret.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::Effect;
use reeve_contracts::{
    Address, ChangeAction, Diagnostic, Digest, Domain, Json, RealizationEnvelope, ResourceType, Waiver,
};
use serde::{Deserialize, Serialize};

use super::{Draft, Step, Work, coherence};
use crate::{Directions, Error, error::decode, generation::Generation};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoredPlan {
    /// The sealed scenario and its name; `None` for `down`.
    pub(crate) scenario: Option<(Digest, String)>,
    /// For a plan that waits to be submitted, a digest of what was compiled. A later Reeve may compile otherwise.
    compiled: Option<Digest>,
    pub(crate) changes: Vec<StoredChange>,
    pub(crate) waivers: Vec<Waiver>,
    /// Whether its last act is to release the backend.
    pub(crate) empties: bool,
    /// How a saved plan is to be gone about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) directions: Option<Directions>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredChange {
    pub(crate) address: Address,
    pub(crate) resource_type: ResourceType,
    pub(crate) action: ChangeAction,
    pub(crate) effect: Effect,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_cleanup: bool,
}

impl From<&Step> for StoredChange {
    fn from(step: &Step) -> Self {
        let (address, resource_type) = (step.address().clone(), step.resource.resource_type);
        Self { address, resource_type, action: step.action, effect: step.effect(), is_cleanup: step.is_cleanup }
    }
}

impl StoredPlan {
    /// The whole of a draft, as it is about to be executed.
    pub(crate) fn of(draft: &Draft, scenario: Option<Digest>) -> Self {
        Self {
            scenario: scenario.zip(draft.generation.as_ref().map(|generation| generation.name().to_owned())),
            compiled: None,
            changes: draft.changes().map(StoredChange::from).collect(),
            waivers: draft.waivers.all().to_vec(),
            empties: draft.empties,
            directions: None,
        }
    }

    /// One domain of a draft, for a client to submit later.
    pub(super) fn of_domain(draft: &Draft, generation: &Generation, scenario: Digest, domain: Domain) -> Self {
        let mut plan = Self::of(draft, Some(scenario));
        plan.changes.retain(|change| change.resource_type.domain() == domain && !change.is_cleanup);
        Self { compiled: Some(compiled_digest(generation, domain)), ..plan }
    }

    pub(crate) fn read(document: &Json) -> Result<Self, Error> {
        decode(document, "plan")
    }

    pub(crate) fn deletes(&self) -> BTreeSet<Address> {
        let deletes = self.changes.iter().filter(|change| change.action == ChangeAction::Delete);
        deletes.map(|change| change.address.clone()).collect()
    }

    /// Holds a fresh draft of `domain` to this plan, so that what runs is what was submitted and nothing more.
    pub(crate) fn govern(
        &self,
        draft: &mut Draft,
        domain: Domain,
        changed: &BTreeSet<Address>,
    ) -> Result<(), Diagnostic> {
        let touched = draft.steps.iter().filter(|step| !step.is_cleanup).map(Step::address);
        coherence::untouched(touched.chain(self.changes.iter().map(|change| &change.address)), changed)?;
        if draft.generation.as_ref().map(|generation| compiled_digest(generation, domain)) != self.compiled {
            return Err(coherence::stale("", "another version of Reeve or of the backend made the plan"));
        }
        let kept = draft.steps.iter().filter(|step| step.action != ChangeAction::Delete);
        let mut needed =
            kept.flat_map(|step| &step.resource.refresh_dependencies).filter(|needed| !domain.owns(needed));
        coherence::resolved(
            needed.find(|needed| coherence::must_precede(needed, domain) && !draft.entries.contains_key(*needed)),
        )?;

        let actions: BTreeMap<_, _> = self.changes.iter().map(|change| (&change.address, change.action)).collect();
        for step in draft.steps.iter_mut().filter(|step| step.action != ChangeAction::Delete) {
            step.action = actions.get(step.address()).copied().unwrap_or(ChangeAction::Unchanged);
            if domain != Domain::Provisioning {
                // A refresh from a sibling plan shows only in the recorded action, once that plan has run.
                step.work = if step.is_change() { Work::Entry } else { Work::Nothing };
            } else if !step.is_change() && !matches!(step.work, Work::Nothing) {
                let address = step.address().as_str();
                return Err(coherence::stale(address, &format!("{address} needs work that the plan does not have")));
            }
        }
        Ok(())
    }
}

fn compiled_digest(generation: &Generation, domain: Domain) -> Digest {
    let compiled = &generation.compiled;
    let resources = compiled.resources().iter().filter(|resource| resource.domain() == domain);
    let resources: Vec<_> =
        resources.map(|resource| (&resource.address, compiled.recorded(&resource.address))).collect();
    let envelope = compiled.target().envelope().map(RealizationEnvelope::identity);
    Digest::of(Json::new(&(resources, envelope)).as_str().as_bytes())
}
