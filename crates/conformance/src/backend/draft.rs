//! The work that takes a scope from what it holds to a scenario.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use reeve_backend::{
    Change, Effect, Holding, Inputs, Intent, Prepared, Progress, Proposal, Realized, Shortfall, Wanted, WholePlan,
    drive::{Facts, Work},
};
use reeve_contracts::{
    Address, ChangeAction, Diagnostic, Domain, Json, OperationId, PlanOperation, Resource, Waiver,
    plan::ProvisioningPlan,
};
use reeve_planner::{Credentials, Diff, gate};
use serde::de::DeserializeOwned;

use super::lab::Lab;
use crate::{
    halt::{Fault, Halt, Judged},
    script::Wish,
};

pub(super) struct Draft {
    pub(super) wish: Arc<Wish>,
    pub(super) diff: Diff,
    pub(super) shared: Json,
    pub(super) work: WholePlan,
    /// New intents that what is there already meets.
    pub(super) records: Vec<Intent>,
    /// The planner's and the backend's.
    pub(super) waivers: Vec<Waiver>,
}

impl Draft {
    pub(super) fn empties(&self) -> bool {
        self.wish.compiled.resources().is_empty()
    }

    pub(super) fn intents(&self) -> impl Iterator<Item = &Intent> {
        self.work.builds.iter().map(|change| &change.intent).chain(&self.records)
    }

    /// Holds a backend's account of an intent to the plan's authority, and to what the backend chose beforehand.
    pub(super) fn gate(&self, what: &str, intent: &Intent, realized: &Realized) -> Judged {
        let (compiled, address, waivers) = (&self.wish.compiled, &intent.resource.address, &self.waivers);
        let (payload, seen) = (realized.payload.as_ref(), &realized.observations);
        let judged = match &intent.choice {
            Some(chosen) => gate::judge_delivery(compiled, address, chosen, payload, seen, waivers),
            None => gate::judge(compiled, address, payload, seen, waivers),
        };
        judged.map(drop).map_err(|breaches| outside_authority(what, address, &breaches))
    }

    /// The same operation, cut down to the deletion of one resource.
    pub(super) fn deletion_of(&self, holding: &Holding) -> WholePlan {
        let mut plan = self.work.plan.clone();
        plan.operations = vec![PlanOperation::new(ChangeAction::Delete, holding.latest().resource.clone())];
        plan.realization_authority.clear();
        plan.realization_constraints.clear();
        WholePlan::new(plan, vec![holding.clone()], Vec::new())
    }
}

/// One domain's plan, as a backend is handed it.
pub(super) fn plan_of<T: DeserializeOwned>(wish: &Wish, diff: &Diff, domain: Domain) -> Judged<T> {
    let document = Json::new(&wish.compiled.plans(diff, Credentials::Included).plan(domain));
    document.parse().map_err(|error| Fault::CaseInvalid.because(error))
}

impl Lab {
    /// With `owed`, every resource that is held needs work, as after drift.
    pub(super) async fn draft(&self, wish: Arc<Wish>, owed: Option<&str>) -> Judged<Draft> {
        let (compiled, baseline) = (&wish.compiled, self.entries.iter().collect());
        let diff = compiled.diff(&baseline, &BTreeSet::new());
        let planned = diff.domain(Domain::Provisioning).iter().filter(|step| step.action != ChangeAction::Delete);
        let wanted: Vec<_> =
            planned.clone().map(|step| Wanted::new(step.resource.clone(), Inputs::default())).collect();

        // As in the engine, taking everything down looks at nothing first.
        let (mut observed, mut prepared) = (BTreeMap::new(), Prepared::default());
        if !wanted.is_empty() {
            observed = self.survey().await?;
            let (wanted, held, observed) = (wanted.clone(), self.held.clone(), observed.clone());
            let answer = self.calls.ask("`prepare`", async move |backend, scope| {
                backend.prepare(&scope, &Proposal::new(&wanted, &held, &observed)).await
            });
            prepared = answer.await?.success()?;
        }
        let waivers = weigh(&wish, &prepared)?;

        let (mut builds, mut records) = (Vec::<Change>::new(), Vec::new());
        for (step, wanted) in planned.zip(wanted) {
            let Resource { address, .. } = &step.resource;
            let is_its_node = |change: &&Change| step.resource.placed_on() == Some(&change.intent.resource.address);
            let node = builds.iter().find(is_its_node);
            let facts = Facts {
                differs: step.action != ChangeAction::Unchanged,
                decision: prepared.decisions.remove(address),
                holding: self.held.get(address),
                presence: observed.get(address).map(|seen| &seen.presence),
                owed,
                node_is_rebuilt: node.is_some_and(|node| matches!(node.effect, Effect::Create | Effect::Replace)),
                ..Facts::of(wanted)
            };
            match facts.need().work {
                Work::Build { intent, effect, previous } => {
                    builds.push(Change::new(intent, effect, previous, Progress::default()));
                }
                Work::Record { intent, .. } => records.push(intent),
                _ => {}
            }
        }

        let goes = |address: &Address| compiled.resource(address).is_none();
        let goes_with_its_node =
            |holding: &Holding| holding.intents().all(|it| it.resource.placed_on().is_some_and(goes));
        let deletes = self.held.iter().filter(|(address, holding)| goes(address) && !goes_with_its_node(holding));
        let deletes = deletes.map(|(_, holding)| holding.clone()).collect();

        let diff = compiled.diff(&baseline, &builds.iter().map(|it| it.intent.resource.address.clone()).collect());
        let mut plan: ProvisioningPlan = plan_of(&wish, &diff, Domain::Provisioning)?;
        plan.operation_id = Some(OperationId::from(fastrand::u128(..)).to_string());
        Ok(Draft { diff, shared: prepared.shared, work: WholePlan::new(plan, deletes, builds), records, waivers, wish })
    }
}

fn weigh(wish: &Wish, prepared: &Prepared) -> Judged<Vec<Waiver>> {
    if let Some(error) = prepared.errors.first() {
        return Err(
            Fault::CallFailed.because(format!("`prepare` finds fault with a sound scenario: {}", error.message))
        );
    }
    let disclosed = prepared.shortfalls.iter().map(|shortfall| match shortfall {
        Shortfall::Disclosed(waiver) => Ok(waiver.clone()),
        Shortfall::Refused(it) => Err(Halt::Skipped(format!("it refuses `{}`: {}", it.concern, it.reason))),
    });
    let waivers = wish.waivers.iter().cloned().map(Ok).chain(disclosed).collect::<Judged<Vec<_>>>()?;
    for (address, decision) in &prepared.decisions {
        let why = format!("`prepare` decides on {address}, which the plan does not have");
        Fault::OutsideAuthority.unless(wish.compiled.resource(address).is_some(), why)?;
        if let Some(chosen) = &decision.choice {
            gate::judge_choice(&wish.compiled, address, chosen, &waivers)
                .map_err(|breaches| outside_authority("the choice for", address, &breaches))?;
        }
    }
    Ok(waivers)
}

fn outside_authority(what: &str, address: &Address, breaches: &[Diagnostic]) -> Halt {
    let messages: Vec<_> = breaches.iter().map(|breach| breach.message.as_str()).collect();
    Fault::OutsideAuthority.because(format!("{what} {address}: {}", messages.join("; ")))
}
