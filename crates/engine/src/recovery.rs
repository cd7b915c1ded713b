//! Settles an operation that a crash interrupted. It only observes: what is left is done by a child operation.

use std::{collections::BTreeMap, sync::Arc};

use reeve_backend::Intent;
use reeve_contracts::{Address, Diagnostic, OperationState};

use crate::{
    Error, Event, Failure, Happening, Stage,
    admission::CANCEL,
    error::decode,
    execution::{Held, Ledger, Open, Reason, Turn, Verdict},
    planning::{StoredChange, StoredPlan},
};

/// Where the journal leaves one resource.
#[derive(Debug)]
enum Progress {
    /// A call was begun, and nothing says how it ended.
    Open(Stage),
    /// A node that was made, and whose start was never begun.
    Made,
    Settled,
    Failed(Failure),
}

pub(crate) async fn settle(turn: &Turn<'_>) -> Result<(), Error> {
    let job = turn.job.clone();
    let ((mut ledger, mut state), rest) = match turn.record.plan {
        Some(plan) => {
            let plan = StoredPlan::read(&turn.environment.store().plan(plan).await?)?;
            (examine(turn, plan).await?, job.remainder())
        }
        // No effect comes before the plan is stored, and no check has been passed, so the job is done over.
        None => ((Ledger::new(turn, None, Default::default()), OperationState::Failed), job),
    };
    if state != OperationState::Succeeded {
        if !was_called_off(turn).await? {
            let message = "the engine stopped before this operation had ended; a later operation does what is left";
            ledger.diagnose(Diagnostic::error("runtime.control-plane.interrupted", "runtime", "", message));
            turn.leave_to_a_child(rest).await?;
        } else if state == OperationState::Failed {
            state = OperationState::Cancelled;
        }
    }
    tracing::warn!(%state, "settled an operation that was interrupted");
    ledger.conclude(state).await
}

/// A cancel is audited before it is acknowledged, so it outlives the engine that took it.
async fn was_called_off(turn: &Turn<'_>) -> Result<bool, Error> {
    let by_down = turn.stop().reason() == Some(Reason::Down);
    Ok(by_down || turn.environment.store().was_audited(turn.record.status.operation_id, CANCEL).await?)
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
            Some(Progress::Open(stage)) => open.push((change, stage)),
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
            Happening::Begun { stage, .. } => Progress::Open(stage),
            Happening::Made => Progress::Made,
            Happening::Settled { .. } => Progress::Settled,
            Happening::Failed(failure) => Progress::Failed(failure),
            Happening::Entered { .. }
            | Happening::Planned { .. }
            | Happening::Waiting { .. }
            | Happening::Retrying { .. }
            | Happening::Skipped { .. } => continue,
        };
        resources.insert(address, progress);
    }
    Ok(resources)
}

async fn observe(
    turn: &Turn<'_>,
    ledger: &mut Ledger<'_>,
    calls: &[(&StoredChange, Stage)],
) -> Result<Vec<Verdict>, Error> {
    let environment = turn.environment;
    let state = environment.store().state(&turn.record.environment).await?;
    // Holdings come oldest first, so this keeps the latest of each address: the intent of the open call.
    let latest: BTreeMap<_, _> = state.holdings.iter().map(|holding| (&holding.address, holding)).collect();
    let (mut intents, mut unseen) = (Vec::new(), Vec::new());
    for (change, stage) in calls {
        // Only damage loses an intent, and even then the operation must end, or no `down` could follow.
        let Some(holding) = latest.get(&change.address) else {
            ledger.diagnose(Verdict::Unobservable.diagnostic(&change.address));
            unseen.push(Verdict::Unobservable);
            continue;
        };
        let held = (*stage != Stage::Delete).then_some(Held { digest: holding.digest, mark: holding.mark });
        intents.push((*change, decode::<Intent>(&holding.intent, "intent")?, held));
    }
    let open: Vec<_> =
        intents.iter().map(|(change, intent, held)| Open { change: (*change).clone(), intent, held: *held }).collect();

    let stored = crate::stored::Stored { record: state.environment, ..Default::default() };
    let backend = stored.record.as_ref().map(|record| record.backend.as_str());
    let mut verdicts = None;
    // A backend that cannot be opened now must not keep the operation running for ever.
    if let Ok(substrate) = environment.substrate(&stored, backend).await {
        verdicts = turn.stop().look(ledger.observe(&substrate, &open)).await;
    }
    let verdicts = verdicts.unwrap_or_else(|| vec![Verdict::Unobservable; open.len()]);
    open.iter().zip(&verdicts).for_each(|(call, verdict)| ledger.diagnose(verdict.diagnostic(&call.change.address)));
    Ok([verdicts, unseen].concat())
}
