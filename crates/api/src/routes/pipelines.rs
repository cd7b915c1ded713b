//! Runs of the pipelines of the scenario that is up.

use axum::{Json, extract::State};
use reeve_wire::pipelines::{
    NewPipelineRun, PipelineEvents, PipelineHistory, PipelineReceipt, PipelineRun, PipelineRunQuery, PipelineRuns,
    PipelineSummary, ResumePipelineRun,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::operations::EventsQuery;
use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::{Document, OptionalDocument, Path, Query},
    mutation::Mutation,
    reply::Accepted,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("pipelines")
        .post("/pipeline-runs", start, "start_pipeline", "Start a pipeline of the scenario that is up")
        .may_fail(&[404])
        .may_fail(BACKEND_FAILURES)
        .at_owner()
        .get("/pipeline-runs", list, "list_pipeline_runs", "List pipeline runs, newest first")
        .get("/pipeline-runs/{id}", report, "get_pipeline_run", "Read a pipeline run's stages, attempts and output")
        .at_owner()
        .get(
            "/pipeline-runs/{id}/history",
            history,
            "get_pipeline_history",
            "Read a pipeline run as workflow histories",
        )
        .at_owner()
        .get("/pipeline-runs/{id}/events", events, "get_pipeline_events", "Wait for the next events of a pipeline run")
        .at_owner()
        .post("/pipeline-runs/{id}/cancel", cancel, "cancel_pipeline_run", "End a pipeline run, with its children")
        .at_owner()
        .post(
            "/pipeline-runs/{id}/resume",
            resume,
            "resume_pipeline_run",
            "Start a new run that reuses finished stages",
        )
        .may_fail(BACKEND_FAILURES)
        .at_owner()
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The run's id.
    id: String,
}

async fn start(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    how: Mutation,
    Document(run): Document<NewPipelineRun>,
) -> Answer<Accepted<PipelineReceipt>> {
    Ok(Accepted(server.pipelines.start(&actor, &environment, run, how.key()).await?))
}

async fn resume(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { id }): Path<Named>,
    how: Mutation,
    OptionalDocument(resumption): OptionalDocument<ResumePipelineRun>,
) -> Answer<Accepted<PipelineReceipt>> {
    Ok(Accepted(server.pipelines.resume(&actor, &environment, &id, resumption, how.key()).await?))
}

async fn cancel(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Submit>,
    Path(Named { id }): Path<Named>,
) -> Answer<Json<PipelineSummary>> {
    Ok(Json(server.pipelines.cancel(&actor, &environment, &id).await?))
}

async fn list(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Read>,
    Query(query): Query<PipelineRunQuery>,
) -> Answer<Json<PipelineRuns>> {
    Ok(Json(server.pipelines.runs(&actor, &environment, &query).await?))
}

async fn report(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { id }): Path<Named>,
) -> Answer<Json<PipelineRun>> {
    Ok(Json(server.pipelines.run(&actor, &environment, &id).await?))
}

async fn history(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Read>,
    Path(Named { id }): Path<Named>,
) -> Answer<Json<PipelineHistory>> {
    Ok(Json(server.pipelines.history(&actor, &environment, &id).await?))
}

async fn events(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Path(Named { id }): Path<Named>,
    Query(query): Query<EventsQuery>,
) -> Answer<Json<PipelineEvents>> {
    Ok(Json(server.pipelines.events(&actor, &environment, &id, query.after, query.patience()).await?))
}
