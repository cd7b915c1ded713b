//! Provisioning on a backend that applies only whole plans: every intent, one call, then every outcome.

use std::{collections::HashSet, time::Duration};

use reeve_backend::{Change, Progress, WholePlan};
use reeve_contracts::{Domain, Plan};

use super::{Held, Ledger, Open, Verdict, flight::within, patience::Setback, stop::Stop};
use crate::{
    Directions, Error, Happening, Stage,
    planning::{Draft, Step, UNFINISHED, Work},
};

/// Returns whether the call was given up, and what it left cannot be told.
pub(super) async fn provision(
    draft: &Draft,
    ledger: &mut Ledger<'_>,
    stop: &mut Stop,
    planned_mark: u64,
) -> Result<bool, Error> {
    let Plan::Provisioning(plan) = draft.plan_for_backend(Domain::Provisioning, ledger.operation())? else {
        return Ok(false);
    };
    let steps = || draft.changes().filter(|step| step.resource.domain() == Domain::Provisioning);
    let mut whole = WholePlan::new(*plan, Vec::new(), Vec::new());
    let mut open = Vec::new();
    for step in steps() {
        open.extend(intend(step, ledger, &mut whole)?);
    }
    if !open.is_empty() {
        let mark = ledger.commit().await?;
        open.iter_mut().flat_map(|call| &mut call.held).for_each(|held| held.mark = mark);
        // A whole plan may take any time, so only an operator's limit holds for it.
        let limit =
            draft.directions.timeout_ms.get(Directions::ALL).copied().map_or(Duration::MAX, Duration::from_millis);
        let mut answer = match stop.or(within(limit, draft.substrate.apply_plan(&whole))).await {
            Some(Some(answer)) => answer,
            Some(None) => {
                ledger.fail(None, Setback::TimedOut(limit).into());
                return Ok(observe(draft, ledger, stop, &open).await);
            }
            None => return Ok(observe(draft, ledger, stop, &open).await),
        };
        let newcomers = whole.builds.iter().filter(|build| build.previous.is_none());
        let newcomers: HashSet<_> = newcomers.map(|build| &build.intent.resource.address).collect();
        for Open { change, held, .. } in &open {
            let outcome = answer.as_mut().map_err(|error| error.clone()).and_then(|outcomes| {
                let silence = || Err(reeve_backend::Error::failed("the backend's result leaves this resource out"));
                outcomes.remove(&change.address).unwrap_or_else(silence)
            });
            match (outcome, held) {
                (Ok(realized), Some(held)) => _ = ledger.built(change, *held, &realized),
                (Ok(_), None) => ledger.enter(change),
                (Err(error), _) => {
                    if !error.may_have_effect() && newcomers.contains(&change.address) {
                        ledger.retract(&change.address);
                    }
                    ledger.fail(Some(&change.address), error.into());
                }
            }
        }
        if let Some((stray, _)) = answer.unwrap_or_default().pop_first() {
            ledger.fail(None, crate::reports::unasked(&stray));
        }
    }
    if !ledger.has_errors() {
        steps().try_for_each(|step| ledger.record_only(step, planned_mark).map(drop))?;
    }
    Ok(false)
}

/// Enters a step's intent and adds it to the call, if it needs the backend.
fn intend<'a>(step: &'a Step, ledger: &mut Ledger<'_>, whole: &mut WholePlan) -> Result<Option<Open<'a>>, Error> {
    let (stage, intent, held) = match &step.work {
        Work::Build { intent, effect, previous } => {
            whole.builds.push(Change::new(intent.clone(), *effect, previous.clone(), Progress::default()));
            (Stage::Apply, intent, Some(Held { digest: ledger.hold(intent)?, mark: 0 }))
        }
        Work::Delete(holding) => {
            whole.deletes.push(holding.clone());
            (Stage::Delete, holding.latest(), None)
        }
        Work::Nothing | Work::Entry | Work::Record { .. } => return Ok(None),
    };
    let (resource_type, action, effect) = (step.resource.resource_type, step.action, step.effect());
    ledger.journal(Some(step.address()), &Happening::Begun { stage, resource_type, action, effect });
    ledger.owe(step.address(), UNFINISHED);
    Ok(Some(Open { change: step.into(), intent, held }))
}

/// Finds out what became of calls that were given up. Returns whether any cannot be told.
pub(super) async fn observe(draft: &Draft, ledger: &mut Ledger<'_>, stop: &mut Stop, open: &[Open<'_>]) -> bool {
    let verdicts = stop.look(ledger.observe(&draft.substrate, open)).await;
    let verdicts = verdicts.unwrap_or_else(|| vec![Verdict::Unobservable; open.len()]);
    for (call, verdict) in open.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Unobservable) {
        ledger.diagnose(verdict.diagnostic(&call.change.address));
    }
    verdicts.contains(&Verdict::Unobservable)
}
