//! Runs and their evidence, and RAES's two workflow routes.

use axum::Json;
use reeve_contracts::{
    Digest, OperationId,
    run::{Evidence, RunReport},
    workflow::CancellationRequest,
};
use reeve_engine::Steer;
use reeve_wire::{NewRun, RunBasis, RunEvents, Runs, StopRun};
use schemars::JsonSchema;
use serde::Deserialize;

use super::operations::EventsQuery;
use crate::{
    auth::{Caller, may},
    error::Answer,
    extract::{OptionalDocument, Path, Query},
    mutation::{Admitted, Mutation},
    route::Routes,
};

pub(super) fn routes() -> Routes {
    let workflows = Routes::tagged("workflows")
        .post("/workflows/{workflow_address}/cancel", cancel, "cancel_workflow", "Cancel a workflow")
        .post("/workflows/reconcile-timeouts", reconcile, "reconcile_timeouts", "Time out the overdue workflows");
    Routes::tagged("runs")
        .post("/runs", start, "start_run", "Start every story and every root workflow")
        .get("/runs", list, "list_runs", "List runs, newest first")
        .get("/runs/{run}", report, "get_run", "Read a run's report, as it stands or as it ended")
        .at_owner()
        .get("/runs/{run}/events", events, "get_run_events", "Wait for the next events of a run")
        .get(
            "/runs/{run}/basis",
            basis,
            "get_run_basis",
            "Read the scenario, plans and snapshot of a run that has ended",
        )
        .may_fail(&[409])
        .post("/runs/{run}/stop", stop, "stop_run", "End a run early")
        .post("/runs/{run}/pause", pause, "pause_run", "Stop the scenario's clock")
        .post("/runs/{run}/resume", resume, "resume_run", "Let the scenario's clock go on")
        .post("/runs/{run}/injects/{inject}/fire", fire, "fire_inject", "Fire an inject by hand")
        .get("/evidence/{digest}", evidence, "get_evidence", "Read a record that a result cites")
        .and(workflows)
}

#[derive(Deserialize, JsonSchema)]
struct Workflow {
    workflow_address: String,
}

async fn cancel(
    caller: Caller<may::Submit>,
    Path(Workflow { workflow_address }): Path<Workflow>,
    how: Mutation,
    OptionalDocument(request): OptionalDocument<CancellationRequest>,
) -> Answer<Admitted> {
    let receipt = caller.environment.cancel_workflow(&caller.actor, &workflow_address, &request, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn reconcile(caller: Caller<may::Submit>, how: Mutation) -> Answer<Admitted> {
    let receipt = caller.environment.reconcile_timeouts(&caller.actor, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn start(
    caller: Caller<may::Submit>,
    how: Mutation,
    OptionalDocument(run): OptionalDocument<NewRun>,
) -> Answer<Admitted> {
    let receipt = caller.environment.start_run(&caller.actor, run.speed, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunsQuery {
    /// The `next` of the page that precedes.
    before: Option<u64>,
    limit: Option<u64>,
    /// Only the run that this operation started.
    operation: Option<OperationId>,
}

async fn list(caller: Caller<may::Read>, Query(query): Query<RunsQuery>) -> Answer<Json<Runs>> {
    Ok(Json(match query.operation {
        Some(id) => Runs { runs: caller.environment.run_started_by(id).await?.into_iter().collect(), next: None },
        None => caller.environment.runs(query.before, query.limit).await?,
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// Its number.
    run: u64,
}

async fn report(caller: Caller<may::Read>, Path(Run { run }): Path<Run>) -> Answer<Json<RunReport>> {
    Ok(Json(caller.environment.run(run).await?))
}

async fn basis(caller: Caller<may::Enter>, Path(Run { run }): Path<Run>) -> Answer<Json<RunBasis>> {
    Ok(Json(caller.environment.run_basis(&caller.actor, run).await?))
}

async fn events(
    caller: Caller<may::Read>,
    Path(Run { run }): Path<Run>,
    Query(query): Query<EventsQuery>,
) -> Answer<Json<RunEvents>> {
    Ok(Json(caller.environment.run_events(run, query.after, query.patience()).await?))
}

async fn stop(
    caller: Caller<may::Submit>,
    Path(Run { run }): Path<Run>,
    how: Mutation,
    OptionalDocument(stop): OptionalDocument<StopRun>,
) -> Answer<Admitted> {
    steer(caller, run, if stop.at_once { Steer::StopAtOnce } else { Steer::Stop }, how).await
}

async fn pause(caller: Caller<may::Submit>, Path(Run { run }): Path<Run>, how: Mutation) -> Answer<Admitted> {
    steer(caller, run, Steer::Pause, how).await
}

async fn resume(caller: Caller<may::Submit>, Path(Run { run }): Path<Run>, how: Mutation) -> Answer<Admitted> {
    steer(caller, run, Steer::Resume, how).await
}

#[derive(Deserialize, JsonSchema)]
struct Inject {
    run: u64,
    /// Its name in the scenario.
    inject: String,
}

async fn fire(
    caller: Caller<may::Submit>,
    Path(Inject { run, inject }): Path<Inject>,
    how: Mutation,
) -> Answer<Admitted> {
    steer(caller, run, Steer::Fire(inject), how).await
}

async fn steer(caller: Caller<may::Submit>, run: u64, steer: Steer, how: Mutation) -> Answer<Admitted> {
    let receipt = caller.environment.steer_run(&caller.actor, run, steer, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize, JsonSchema)]
struct Cited {
    digest: Digest,
}

async fn evidence(caller: Caller<may::Enter>, Path(Cited { digest }): Path<Cited>) -> Answer<Json<Evidence>> {
    Ok(Json(caller.environment.evidence(&caller.actor, digest).await?))
}
