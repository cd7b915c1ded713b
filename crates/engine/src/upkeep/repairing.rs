//! Making one repair, as an operation like any other.

use std::sync::Arc;

use reeve_contracts::{Digest, OperationId, OperationKind, Status};
use reeve_store::{EnvironmentRecord, OperationRecord, Owed, Room};

use crate::{Environment, Error, generation::Generation, job::Job};

const PAGE: u64 = 32;

pub(super) enum Attempt {
    /// Something has happened since the look, so nothing was admitted.
    Overtaken,
    /// No repair would change anything, so none was admitted.
    TakesRequest,
    /// It was cancelled to make way for a request.
    Yielded(OperationId),
    /// With what it was for.
    Ended(Box<Status>, Owed),
}

/// Repairs what has drifted, provided that the environment is still exactly as `record` has it.
pub(super) async fn attempt(
    environment: &Environment,
    record: &EnvironmentRecord,
    scenario: Digest,
    generation: Arc<Generation>,
    parent: OperationId,
) -> Result<Attempt, Error> {
    let job = Job::Repair { scenario, name: generation.name().to_owned() };
    let draft = environment.draft_repair(generation).await?;
    if draft.changes().next().is_none() {
        return Ok(if draft.drifted.is_empty() { Attempt::Overtaken } else { Attempt::TakesRequest });
    }
    let drifted = draft.drifted.clone();
    let room = Room::Still(record.sequence);
    let Some(id) = environment.initiate("repair", job, Some(parent), room, Some(draft)).await? else {
        return Ok(Attempt::Overtaken);
    };
    tokio::select! {
        status = environment.wait(id) => Ok(Attempt::Ended(Box::new(status?), drifted)),
        yielded = make_way(environment, id) => yielded.map(|()| Attempt::Yielded(id)),
    }
}

/// Cancels the repair once a scenario waits behind it, which may be the very edit that mends what it cannot.
async fn make_way(environment: &Environment, repair: OperationId) -> Result<(), Error> {
    let lane = environment.lane();
    let mut progress = lane.progress();
    loop {
        progress.mark_unchanged();
        let queue = environment.store().unfinished(environment.name.as_str()).await?;
        let mut from_repair = queue.iter().skip_while(|queued| queued.status.operation_id != repair);
        if let Some(own) = from_repair.next()
            && from_repair.any(|later| provisions(later) && Job::of(later).is_ok_and(|job| job.scenario().is_some()))
        {
            lane.cancel(own.number);
            return Ok(());
        }
        progress.changed().await.map_err(|_| Error::ShuttingDown)?;
    }
}

fn provisions(operation: &OperationRecord) -> bool {
    operation.status.context.operation_kind == OperationKind::Provisioning
}

/// The latest operation that began to change what the backend holds.
pub(super) async fn last_change(environment: &Environment) -> Result<Option<OperationRecord>, Error> {
    let mut before = None;
    loop {
        let page = environment.store().operations(environment.name.as_str(), Default::default(), before, PAGE).await?;
        before = page.last().map(|oldest| oldest.number);
        let found = page.into_iter().find(|operation| provisions(operation) && operation.plan.is_some());
        if found.is_some() || before.is_none() {
            return Ok(found);
        }
    }
}

pub(super) fn why_it_failed(status: &Status) -> String {
    let errors = || status.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let first = errors().find(|error| !error.address.is_empty()).or_else(|| errors().next());
    first.map_or_else(|| format!("it ended {}", status.state), |error| error.message.clone())
}
