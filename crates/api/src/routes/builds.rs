//! Contract builds.

use axum::{Json, extract::State};
use reeve_wire::builds::{
    ApplyBuild, BuildFiles, BuildFilesQuery, BuildPlan, BuildProgress, BuildQuery, BuildSpec, BuildStatus,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Server,
    auth::{Caller, may},
    error::Answer,
    extract::{Document, OptionalDocument, Path, Query},
    reply::Accepted,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("builds")
        .put("/builds/{name}", set, "set_build", "Set the contracts that a build should match, and plan it")
        .at_owner()
        .may_fail(&[409])
        .get("/builds/{name}", status, "get_build", "Read the state of each contract, and of the latest apply")
        .at_owner()
        .get("/builds/{name}/plan", plan, "plan_build", "Say what applying a build would do")
        .post("/builds/{name}/preview", preview, "preview_build", "Plan contracts against a build, and set nothing")
        .post("/builds/{name}/apply", apply, "apply_build", "Start to carry out a build's plan")
        .at_owner()
        .may_fail(&[409])
        .post("/builds/{name}/cancel", cancel, "cancel_build", "End the apply that is going on")
        .at_owner()
        .get("/builds/{name}/contracts/{id}", contract, "get_build_contract", "Read a contract, in the nested form")
        .get("/builds/{name}/files", files, "get_build_files", "Read the files whose tests have passed")
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The build's name.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct NamedContract {
    /// The build's name.
    name: String,
    /// The contract's.
    id: String,
}

async fn set(
    State(server): State<Server>,
    by: Caller<may::Plan>,
    Path(it): Path<Named>,
    Document(spec): Document<BuildSpec>,
) -> Answer<Json<BuildPlan>> {
    Ok(Json(server.builds.set(&by.actor, &by.environment, &it.name, spec).await?))
}

async fn status(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
    Query(query): Query<BuildQuery>,
) -> Answer<Json<BuildStatus>> {
    Ok(Json(server.builds.status(&by.actor, &by.environment, &it.name, query).await?))
}

async fn plan(State(server): State<Server>, by: Caller<may::Read>, Path(it): Path<Named>) -> Answer<Json<BuildPlan>> {
    Ok(Json(server.builds.plan(&by.actor, &by.environment, &it.name).await?))
}

async fn preview(
    State(server): State<Server>,
    by: Caller<may::Plan>,
    Path(it): Path<Named>,
    Document(spec): Document<BuildSpec>,
) -> Answer<Json<BuildPlan>> {
    Ok(Json(server.builds.preview(&by.actor, &by.environment, &it.name, spec).await?))
}

async fn apply(
    State(server): State<Server>,
    by: Caller<may::Plan>,
    Path(it): Path<Named>,
    OptionalDocument(options): OptionalDocument<ApplyBuild>,
) -> Answer<Accepted<BuildProgress>> {
    Ok(Accepted(server.builds.apply(&by.actor, &by.environment, &it.name, options).await?))
}

async fn cancel(
    State(server): State<Server>,
    by: Caller<may::Plan>,
    Path(it): Path<Named>,
) -> Answer<Json<BuildStatus>> {
    Ok(Json(server.builds.cancel(&by.actor, &by.environment, &it.name).await?))
}

async fn contract(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<NamedContract>,
) -> Answer<Json<Value>> {
    Ok(Json(server.builds.contract(&by.actor, &by.environment, &it.name, &it.id).await?))
}

async fn files(
    State(server): State<Server>,
    by: Caller<may::Enter>,
    Path(it): Path<Named>,
    Query(query): Query<BuildFilesQuery>,
) -> Answer<Json<BuildFiles>> {
    Ok(Json(server.builds.files(&by.actor, &by.environment, &it.name, query).await?))
}
