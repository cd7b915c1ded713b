//! Runs one environment's operations: those of each queue one at a time, in the order admitted.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use reeve_contracts::OperationState;
use reeve_store::OperationRecord;
use tracing::Instrument;

use crate::{
    Environment, Error, act,
    execution::Turn,
    job::{Job, Queue},
    lane::Lane,
    recovery,
};

/// Makes sure that a worker reads each of the environment's queues after this call.
pub(crate) fn wake(environment: &Environment) {
    [Queue::Plans, Queue::Acts].into_iter().for_each(|queue| summon(environment, queue, 0));
}

/// Another replica may have admitted something. If that is a `down`, the operation at work must hear of it now.
pub(crate) fn heed(environment: &Environment) {
    let owner = environment.clone();
    environment.spawn(async move {
        wake(&owner);
        if let Ok(queue) = owner.store().unfinished(owner.name.as_str()).await {
            notice_down(&owner.lane(), &queue);
        }
    });
}

/// A `down` that another engine admitted cancels what precedes it too.
fn notice_down(lane: &Lane, queue: &[OperationRecord]) {
    if let Some(down) = queue.iter().rfind(|queued| matches!(Job::of(queued), Ok(Job::Down { .. }))) {
        lane.take_down(down.number);
    }
}

fn summon(environment: &Environment, queue: Queue, earlier_faults: u32) {
    if !environment.is_owned() {
        return;
    }
    let lane = environment.lane();
    if !lane.summon(queue) {
        return;
    }
    let worker = environment.clone();
    environment.spawn(async move {
        let fault = loop {
            let drained = AssertUnwindSafe(drain(&worker, queue)).catch_unwind().await;
            // An operation that this leaves `running` is recovered when the worker is next woken.
            let fault = drained.unwrap_or_else(|_| Err(Error::Internal("an operation panicked".into()))).err();
            if let Some(fault) = fault.as_ref().filter(|fault| !matches!(fault, Error::ShuttingDown)) {
                tracing::error!(environment = %worker.name, "operations have stopped: {fault}");
            }
            if !lane.dismiss(queue, fault.clone()) {
                break fault;
            }
        };
        match fault {
            Some(fault) if fault.is_the_stores() => come_back(worker, queue, earlier_faults.saturating_add(1)),
            // The database knows better than this engine's clock, which stands still while its host sleeps.
            Some(Error::TakenOver) if !worker.tenure.is_sole() => worker.tenure.warrant.revoke(),
            _ => {}
        }
    });
}

/// The pause is not counted as work, so an engine that serves nobody leaves, and the next one takes the queue up.
fn come_back(environment: Environment, queue: Queue, faults: u32) {
    tokio::spawn(async move {
        let pause = tokio::time::sleep(environment.engine.config().store_backoff.pause(faults));
        if environment.engine.closing().run_until_cancelled(pause).await.is_some() {
            summon(&environment, queue, faults);
        }
    });
}

async fn drain(environment: &Environment, own: Queue) -> Result<(), Error> {
    let lane = environment.lane();
    loop {
        let mut queue = environment.store().unfinished(environment.name.as_str()).await?;
        let oldest = queue.first().map(|queued| queued.number);
        queue.retain(|queued| Job::of(queued).map_or(Queue::Plans, |job| job.queue()) == own);
        if queue.is_empty() {
            return Ok(());
        }
        if environment.engine.is_shutting_down() {
            return Err(Error::ShuttingDown);
        }
        notice_down(&lane, &queue);
        let next = queue.remove(0);
        lane.forget_before(oldest.unwrap_or(next.number));
        let span = tracing::info_span!("operation", environment = %environment.name, id = %next.status.operation_id);
        take_up(environment, next).instrument(span).await?;
        if own == Queue::Plans {
            environment.reconsider();
        }
    }
}

async fn take_up(environment: &Environment, record: OperationRecord) -> Result<(), Error> {
    let turn = Turn::new(environment, record).await?;
    if let Job::Act(act) = &turn.job {
        return act::take_up(&turn, act).await;
    }
    // Only this worker runs operations here, so one that is already `running` was interrupted.
    if turn.record.status.state == OperationState::Running { recovery::settle(&turn).await } else { turn.run().await }
}
