//! Settles an operation that a crash interrupted. It only observes: what is left is done by a child operation.

use std::{collections::BTreeMap, sync::Arc};

use reeve_backend::Intent;
use reeve_contracts::{Address, ChangeAction, Diagnostic, OperationState};

use crate::{
    Error, Event, Failure, Happening,
    error::decode,
    execution::{Held, Ledger, Open, Turn, Verdict},
    planning::{StoredChange, StoredPlan},
};

/// Where the journal leaves one resource.
#[derive(Debug)]
enum Progress {
    /// A call was begun, and nothing says how it ended.
    Open,
    /// A node that was made, and whose start was never begun.
    Made,
    Settled,
    Failed(Failure),
}

pub(crate) async fn settle(turn: &Turn<'_>) -> Result<(), Error> {
    let job = turn.job.clone();
    let ((mut ledger, state), rest) = match turn.record.plan {
        Some(plan) => {
            let plan = StoredPlan::read(&turn.environment.store().plan(plan).await?)?;
            (examine(turn, plan).await?, job.remainder())
        }
        // No effect comes before the plan is stored, and no check has been passed, so the job is done over.
        None => ((Ledger::new(turn, None, Default::default()), OperationState::Failed), job),
    };
    if state != OperationState::Succeeded {
        let message = "the engine stopped before this operation had ended; a later operation does what is left";
        ledger.diagnose(Diagnostic::error("runtime.control-plane.interrupted", "runtime", "", message));
        turn.leave_to_a_child(rest).await?;
    }
    tracing::warn!(%state, "settled an operation that was interrupted");
    ledger.conclude(state).await
}

async fn examine<'a>(turn: &'a Turn<'a>, plan: StoredPlan) -> Result<(Ledger<'a>, OperationState), Error> {
    let mut generation = None;
    if let Some((scenario, _)) = plan.scenario {
        // Without its scenario no result passes the gate, but the operation must end all the same.
        generation = turn.environment.generation(scenario).await.ok().map(Arc::new);
    }
    let mut ledger = Ledger::new(turn, generation, plan.waivers.into_iter().collect());
    let mut journal = replay(turn).await?;
    let mut open = Vec::new();
    for change in &plan.changes {
        match journal.remove(&change.address) {
            Some(Progress::Settled) => ledger.recall_settled(change),
            Some(Progress::Failed(failure)) => ledger.recall_failure(Some(&change.address), &failure),
            Some(Progress::Open) => open.push(change),
            Some(Progress::Made) | None => {}
        }
    }

    let verdicts = observe(turn, &mut ledger, &open).await?;
    let all_there = !ledger.has_errors() && plan.changes.iter().all(|change| ledger.has_ended(&change.address));
    let state = if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Partial | Verdict::Unobservable)) {
        OperationState::Indeterminate
    } else if all_there && !plan.empties {
        OperationState::Succeeded
    } else {
        // Nothing records that the backend was released, so one that empties the environment is done again.
        OperationState::Failed
    };
    Ok((ledger, state))
}

/// Folds the operation's journal into each resource's last word.
async fn replay(turn: &Turn<'_>) -> Result<BTreeMap<Address, Progress>, Error> {
    let records = turn.environment.store().journal(&turn.record.environment, turn.record.number, 0, u64::MAX).await?;
    let mut resources = BTreeMap::new();
    for record in records {
        let Event { address: Some(address), happening, .. } = Event::read(record)? else { continue };
        let progress = match happening {
            Happening::Begun { .. } => Progress::Open,
            Happening::Made => Progress::Made,
            Happening::Settled { .. } => Progress::Settled,
            Happening::Failed(failure) => Progress::Failed(failure),
            Happening::Entered { .. }
            | Happening::Planned { .. }
            | Happening::Waiting { .. }
            | Happening::Skipped { .. } => continue,
        };
        resources.insert(address, progress);
    }
    Ok(resources)
}

async fn observe(turn: &Turn<'_>, ledger: &mut Ledger<'_>, changes: &[&StoredChange]) -> Result<Vec<Verdict>, Error> {
    let environment = turn.environment;
    let state = environment.store().state(&turn.record.environment).await?;
    // Holdings come oldest first, so this keeps the latest of each address: the intent of the open call.
    let latest: BTreeMap<_, _> = state.holdings.iter().map(|holding| (&holding.address, holding)).collect();
    let mut intents = Vec::new();
    for change in changes {
        let lost = || Error::Store(format!("the intent for {} is lost", change.address));
        let holding = latest.get(&change.address).ok_or_else(lost)?;
        let held =
            (change.action != ChangeAction::Delete).then_some(Held { digest: holding.digest, mark: holding.mark });
        intents.push((*change, decode::<Intent>(&holding.intent, "intent")?, held));
    }
    let open: Vec<_> =
        intents.iter().map(|(change, intent, held)| Open { change: (*change).clone(), intent, held: *held }).collect();

    let stored = crate::stored::Stored { record: state.environment, ..Default::default() };
    let backend = stored.record.as_ref().map(|record| record.backend.as_str());
    let verdicts = ledger.observe(&environment.substrate(&stored, backend).await?, &open).await;
    open.iter().zip(&verdicts).for_each(|(call, verdict)| ledger.diagnose(verdict.diagnostic(&call.change.address)));
    Ok(verdicts)
}
