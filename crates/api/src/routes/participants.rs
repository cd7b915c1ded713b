//! RAES's routes for participants: episodes, views and control.

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    extract::{FromRequest, Request as HttpRequest, State},
    http::StatusCode,
};
use reeve_contracts::{
    Address, Json,
    episode::{Initialize, Request, Reset, Restart, Terminate},
    participant::{
        context::ContextView,
        control::ControlIntent,
        execution::{ExecutionControl, ExecutionService},
        view::{HistoryView, StatusView},
    },
    strict,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, ApiError},
    extract::{Body, Document, OptionalDocument, Path, Query},
    mutation::{Admitted, Mutation},
    reply::AtRevision,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("participants")
        .post(
            "/participants/{participant}/episodes/initialize",
            initialize,
            "initialize_episode",
            "Begin a first episode",
        )
        .post("/participants/{participant}/episodes/reset", reset, "reset_episode", "Replace a running episode")
        .post("/participants/{participant}/episodes/restart", restart, "restart_episode", "Follow an ended episode")
        .post("/participants/{participant}/episodes/terminate", terminate, "terminate_episode", "End a running episode")
        .get("/participants/{participant}/status", status, "get_participant_status", "Read the current episode")
        .get(
            "/participants/{participant}/episodes/{episode}/history",
            history,
            "get_episode_history",
            "Read an episode's events",
        )
        .get("/participants/{participant}/context", context, "get_participant_context", "Read the references of a view")
        .may_fail(&[409])
        .post(
            "/participants/{participant}/control-occurrences",
            control,
            "control_participant",
            "Put a controller's intent to the `mixed_control` policy",
        )
        .post(
            "/participant-executions/{scope}/control",
            control_execution,
            "control_execution",
            "Start, pause, resume, drain, reset or tear down agents",
        )
        .at_owner()
        .get("/participant-executions/{scope}", execution, "get_execution", "Read the state of an execution service")
}

#[derive(Deserialize, JsonSchema)]
struct Participant {
    /// Any address. An agent `NAME` is `participant.behavior.NAME`.
    participant: String,
}

impl Participant {
    /// RAES answers a move with 409, and a view with 404, if the address is not canonical.
    fn address(&self, otherwise: StatusCode) -> Answer<Address> {
        self.participant.parse().map_err(|why| ApiError::new(otherwise, format!("that is no participant: {why}")))
    }
}

async fn make(caller: Caller<may::Submit>, of: Participant, how: Mutation, request: Request) -> Answer<Admitted> {
    let participant = of.address(StatusCode::CONFLICT)?;
    let receipt = caller.environment.move_episode(&caller.actor, participant, request, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

macro_rules! moves {
    ($($handler:ident: $move:ident;)+) => {$(
        async fn $handler(
            caller: Caller<may::Submit>,
            Path(of): Path<Participant>,
            how: Mutation,
            OptionalDocument(body): OptionalDocument<$move>,
        ) -> Answer<Admitted> {
            make(caller, of, how, Request::$move(body)).await
        }
    )+};
}

moves! {
    initialize: Initialize;
    reset: Reset;
    restart: Restart;
}

async fn terminate(
    caller: Caller<may::Submit>,
    Path(of): Path<Participant>,
    how: Mutation,
    Termination(body): Termination,
) -> Answer<Admitted> {
    make(caller, of, how, Request::Terminate(body)).await
}

/// An optional [`Terminate`], in which RAES answers an unknown reason with 400 and not 422.
struct Termination(Terminate);

impl FromRequest<Server> for Termination {
    type Rejection = ApiError;

    async fn from_request(request: HttpRequest, server: &Server) -> Answer<Self> {
        let read = |bytes: &[u8]| match strict::from_slice::<Option<Terminate>>(bytes) {
            _ if bytes.is_empty() => Ok(Ok(None)),
            Err(unknown) if unknown.at == "terminal_reason" => Ok(Err(unknown)),
            other => other.map(Ok),
        };
        let body = Body::from_request(request, server).await?.parse(read).await?;
        let body = body.map_err(|unknown| ApiError::new(StatusCode::BAD_REQUEST, unknown.to_string()))?;
        Ok(Self(body.unwrap_or_default()))
    }
}

impl OperationInput for Termination {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        OptionalDocument::<Terminate>::operation_input(context, operation);
    }
}

async fn status(caller: Caller<may::Read>, Path(of): Path<Participant>) -> Answer<AtRevision<StatusView>> {
    let (revision, view) = caller.environment.participant_status(&of.address(StatusCode::NOT_FOUND)?).await?;
    Ok(AtRevision(revision, view))
}

#[derive(Deserialize, JsonSchema)]
struct Episode {
    participant: Address,
    episode: String,
}

async fn history(caller: Caller<may::Read>, Path(of): Path<Episode>) -> Answer<AtRevision<HistoryView>> {
    let (revision, view) = caller.environment.episode_history(&of.participant, &of.episode).await?;
    Ok(AtRevision(revision, view))
}

/// A `ContextQuery` whose references may be empty, which RAES answers with 409 and not 422.
#[derive(Serialize, Deserialize, JsonSchema)]
struct References {
    view_ref: String,
    episode_id: Option<String>,
    derivation_basis_ref: Option<String>,
    payload_ref: Option<String>,
}

async fn context(
    caller: Caller<may::Read>,
    Path(of): Path<Participant>,
    Query(references): Query<References>,
) -> Answer<AtRevision<ContextView>> {
    let query = Json::new(&references).read().map_err(|why| ApiError::new(StatusCode::CONFLICT, why.to_string()))?;
    let (revision, view) = caller.environment.participant_context(&of.address(StatusCode::NOT_FOUND)?, query).await?;
    Ok(AtRevision(revision, view))
}

async fn control(
    caller: Caller<may::Submit>,
    Path(of): Path<Participant>,
    how: Mutation,
    Document(intent): Document<ControlIntent>,
) -> Answer<Admitted> {
    let receipt = caller.environment.control_participant(&caller.actor, &of.participant, &intent, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

#[derive(Deserialize, JsonSchema)]
struct Execution {
    scope: String,
}

async fn control_execution(
    State(server): State<Server>,
    caller: Caller<may::Submit>,
    Path(of): Path<Execution>,
    how: Mutation,
    Document(control): Document<ExecutionControl>,
) -> Answer<Admitted> {
    let receipt =
        server.gateway.control_execution(&caller.actor, &caller.environment, &of.scope, control, how.key()).await?;
    Ok(how.answer(&caller.environment, receipt).await)
}

async fn execution(caller: Caller<may::Read>, Path(of): Path<Execution>) -> Answer<AtRevision<ExecutionService>> {
    let (revision, state) = caller.environment.execution_service(&of.scope).await?;
    Ok(AtRevision(revision, state))
}
