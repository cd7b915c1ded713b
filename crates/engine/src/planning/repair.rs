//! Narrows a draft to what mends drift.

use std::{collections::BTreeSet, sync::Arc};

use reeve_backend::Effect;
use reeve_contracts::{Address, ChangeAction, Domain, ResourceType};

use super::{Draft, Extent, Step, Work};
use crate::{Environment, Error, generation::Generation};

impl Environment {
    /// The least that puts right what has drifted from `generation`. It deletes nothing and begins no edit.
    pub(crate) async fn draft_repair(&self, generation: Arc<Generation>) -> Result<Draft, Error> {
        let stored = self.stored().await?;
        let unfinished = stored.held.iter().filter(|(_, holding)| holding.as_settled().is_none());
        let unfinished = unfinished.map(|(address, _)| address.clone()).collect();
        let disclosed = stored.disclosures.clone();
        let substrate = self.substrate(&stored, Some(generation.backend())).await?;
        let mut draft = Draft::converge(generation, substrate, stored, Extent::Domain(Domain::Provisioning)).await?;
        confine(&mut draft, &unfinished);
        let mended = draft.changes().map(|step| step.address().clone()).collect();
        draft.waivers = draft.waivers.within(&mended, &disclosed);
        Ok(draft)
    }
}

fn confine(draft: &mut Draft, unfinished: &BTreeSet<Address>) {
    let Draft { steps, drifted, owed, empties, .. } = draft;
    steps.retain(|step| step.action != ChangeAction::Delete);
    *empties = false;

    let is_needed = |step: &Step| match &step.work {
        Work::Build { previous: Some(_), effect, .. } => {
            drifted.contains_key(step.address()) || *effect == Effect::Create
        }
        // What was never built is no drift, but a node must not start without it.
        Work::Build { previous: None, .. } => step.resource.placed_on().is_some_and(|node| unfinished.contains(node)),
        _ => false,
    };
    // A node and what is placed on it are mended together or not at all.
    let unit = |step: &Step| step.resource.placed_on().unwrap_or(step.address()).clone();
    let barred: BTreeSet<_> = steps.iter().filter(|step| is_needed(step) && takes_a_request(step)).map(unit).collect();
    for step in steps {
        if !is_needed(step) || barred.contains(&unit(step)) {
            (step.action, step.work) = (ChangeAction::Unchanged, Work::Nothing);
            owed.remove(step.address());
        }
    }
}

/// Whether a step would lose a volume's data, or make an edit that no operation has begun.
fn takes_a_request(step: &Step) -> bool {
    let Work::Build { intent, effect, previous: Some(held) } = &step.work else { return false };
    let built = held.latest();
    (step.resource.resource_type == ResourceType::PersistentVolume && *effect == Effect::Replace)
        || built.resource.payload != intent.resource.payload
        || built.inputs != intent.inputs
}
