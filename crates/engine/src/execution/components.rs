//! A backend's own evaluator and orchestrator. They are handed their plans once all is provisioned.
//!
//! Nothing of their entries is written before the operation ends, so after a crash a child hands the plans over again.

use std::collections::BTreeSet;

use reeve_backend::Reports;
use reeve_contracts::{Address, ChangeAction, Diagnostic, Domain, Plan, Severity};
use reeve_planner::gate;
use reeve_store::ResultWrite;

use super::{
    Ledger, Verdict,
    flight::within,
    patience::{BUILD_TIMEOUT, Setback},
    stop::Stop,
};
use crate::{Error, Failure, planning::Draft, reports};

pub(super) enum Handover {
    /// What to write once the entries are entered.
    Taken(Vec<ResultWrite>),
    /// The ledger says why, unless the operation was stopped before the call.
    Failed,
    /// A call was given up, and nothing can show what it did.
    Unobservable,
}

pub(super) async fn hand_over(draft: &Draft, ledger: &mut Ledger<'_>, stop: &mut Stop) -> Result<Handover, Error> {
    let (mut writes, mut handed) = (Vec::new(), Vec::new());
    let substrate = &draft.substrate;
    // Workflows name objectives.
    for (domain, is_own) in
        [(Domain::Evaluation, substrate.evaluates()), (Domain::Orchestration, substrate.orchestrates())]
    {
        let first = draft.changes().find(|step| step.resource.domain() == domain);
        let Some(first) = first.filter(|_| is_own) else { continue };
        if stop.reason().is_some() {
            return Ok(withdraw(draft, handed, ledger, stop).await);
        }
        let plan = draft.plan_for_backend(domain, ledger.operation())?;
        ledger.waiting(first.address(), &format!("for the backend to take the {domain} plan"));
        ledger.commit().await?;
        let failures = match stop.or(within(BUILD_TIMEOUT, substrate.hand_over(&plan))).await {
            Some(Some(Ok(reports))) => judge(draft, domain, &reports, &mut writes),
            Some(Some(Err(error))) => vec![(None, error.into())],
            Some(None) => vec![(None, Setback::TimedOut(BUILD_TIMEOUT).into())],
            None => {
                ledger.diagnose(Verdict::Unobservable.diagnostic(first.address()));
                return Ok(Handover::Unobservable);
            }
        };
        if failures.is_empty() || failures.iter().any(|(_, failure)| failure.may_have_effect) {
            handed.push(plan);
        }
        if draft.takes_down() {
            // Releasing the backend comes next, and is the stronger means.
            failures.into_iter().for_each(|(_, failure)| warn(ledger, &failure));
        } else if !failures.is_empty() {
            failures.into_iter().for_each(|(address, failure)| ledger.fail(address.as_ref(), failure));
            return Ok(withdraw(draft, handed, ledger, stop).await);
        }
    }
    Ok(Handover::Taken(writes))
}

/// Adds the writes of the reports that pass the gate, and returns the breaches.
fn judge(
    draft: &Draft,
    domain: Domain,
    reports: &Reports,
    writes: &mut Vec<ResultWrite>,
) -> Vec<(Option<Address>, Failure)> {
    let loaded = draft.changes().filter(|step| step.resource.domain() == domain && step.action != ChangeAction::Delete);
    let mut breaches = Vec::new();
    if !reports.is_empty() {
        let asked: BTreeSet<_> = loaded.clone().map(|step| step.address()).collect();
        let unasked = reports.keys().find(|address| !asked.contains(address));
        breaches.extend(unasked.map(|address| (None, reports::unasked(address))));
    }
    let Some(generation) = &draft.generation else { return breaches };
    for step in loaded {
        let address = step.address();
        let judged = match reports.get(address) {
            Some(report) => reports::admit(generation, &step.resource, report, &[]),
            None if gate::needs_report(&step.resource) => Err(Failure::breach("the backend gave no result for it")),
            None => continue,
        };
        match judged {
            Ok(more) => writes.extend(more),
            Err(failure) => breaches.push((Some(address.clone()), failure)),
        }
    }
    breaches
}

/// No entry will record what these plans created, so no later plan would delete it.
async fn withdraw(draft: &Draft, handed: Vec<Plan>, ledger: &mut Ledger<'_>, stop: &mut Stop) -> Handover {
    for mut plan in handed.into_iter().rev() {
        let (operations, startup_order) = match &mut plan {
            Plan::Orchestration(plan) => (&mut plan.operations, &mut plan.startup_order),
            Plan::Evaluation(plan) => (&mut plan.operations, &mut plan.startup_order),
            _ => continue,
        };
        startup_order.clear();
        operations.retain(|operation| operation.action == ChangeAction::Create);
        operations.reverse();
        operations.iter_mut().for_each(|operation| operation.action = ChangeAction::Delete);
        if operations.is_empty() {
            continue;
        }
        if let Some(Err(error)) = stop.look(draft.substrate.hand_over(&plan)).await {
            warn(ledger, &error.into());
        }
    }
    Handover::Failed
}

fn warn(ledger: &mut Ledger<'_>, failure: &Failure) {
    let message = format!("the backend may still have what it was to unload: {}", ledger.quote(None, &failure.message));
    ledger.diagnose(Diagnostic::error(&failure.code, "runtime", "", message).with_severity(Severity::Warning));
}
