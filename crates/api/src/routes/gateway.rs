//! An agent's routes. Its token says who it is and where, so no path does.

use std::time::Duration;

use aide::{OperationInput, OperationOutput, generate::GenContext, openapi::Operation};
use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Request, State},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use reeve_agents::{Agent, Failure, Progress};
use reeve_wire::gateway::{CallPatience, Heartbeat, Refusal, Tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    Server,
    auth::AgentToken,
    error::ApiError,
    extract::{Document, OptionalDocument, Path, Query},
    mcp,
    mutation::Mutation,
    openapi::{self, Replies},
    route::Routes,
};

/// The statuses of refusals, and of an agent's token.
const REFUSALS: &[u16] = &[401, 403, 404, 409, 422, 429, 503, 504];

pub(crate) fn routes() -> Routes {
    Routes::tagged("gateway")
        .get("/gateway/tools", tools, "list_tools", "List the tools that you have now")
        .at_owner()
        .post("/gateway/tools/{name}", call, "call_tool", "Use a tool; the body is its arguments")
        .at_owner()
        .get("/gateway/calls/{id}", await_call, "get_call", "Get the answer of one of your calls")
        .at_owner()
        .post("/gateway/heartbeat", heartbeat, "heartbeat", "Say that you are alive")
        .at_owner()
        .post("/gateway/mcp", serve_mcp, "mcp", "Speak the Model Context Protocol, over streamable HTTP")
        .at_owner()
}

/// The holder of an agent's token, or the refusal that its episode is over.
struct Bearer(Result<Agent, Refusal>);

impl FromRequestParts<Server> for Bearer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let AgentToken(token) =
            parts.extensions.remove().ok_or_else(|| ApiError::bug("a route is outside authentication"))?;
        match server.gateway.authenticate(&token).await {
            Ok(agent) => Ok(Self(Ok(agent))),
            Err(Failure::Refused(refusal)) => Ok(Self(Err(refusal))),
            Err(Failure::Fault(error)) => Err(error.into()),
        }
    }
}

impl OperationInput for Bearer {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        operation.extensions.insert("x-roles".into(), json!([]));
        operation.description = Some("It takes only an agent's token, which `POST /agents/{agent}/join` gives.".into());
        operation.security.push([("token".to_owned(), Vec::new())].into());
        openapi::may_fail(operation, REFUSALS);
    }
}

struct Stopped(Failure);

impl<T: Into<Failure>> From<T> for Stopped {
    fn from(failure: T) -> Self {
        Self(failure.into())
    }
}

fn status_of(refusal: &Refusal) -> StatusCode {
    StatusCode::from_u16(refusal.code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl IntoResponse for Stopped {
    fn into_response(self) -> Response {
        match self.0 {
            Failure::Refused(refusal) => (status_of(&refusal), Json(refusal.shown())).into_response(),
            Failure::Fault(error) => ApiError::from(error).into_response(),
        }
    }
}

impl OperationOutput for Stopped {
    type Inner = ();

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        ApiError::inferred_responses(context, operation)
    }
}

struct Called(Progress);

impl IntoResponse for Called {
    fn into_response(self) -> Response {
        let status = match &self.0 {
            Progress::Ended(answer) => answer.refusal().map_or(StatusCode::OK, status_of),
            Progress::Pending(_) => StatusCode::ACCEPTED,
        };
        (status, Json(self.0.shown())).into_response()
    }
}

impl OperationOutput for Called {
    type Inner = Map<String, Value>;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        let object = Json::<Self::Inner>::operation_response(context, operation).unwrap_or_default();
        let meanings = [
            (200, "The tool's result, with `call_id` and any `notices`"),
            (202, "`{\"pending\": CALL_ID}`: it goes on"),
        ];
        let reply = |(status, meaning): (u16, &str)| {
            (
                Some(aide::openapi::StatusCode::Code(status)),
                aide::openapi::Response { description: meaning.into(), ..object.clone() },
            )
        };
        meanings.map(reply).into()
    }
}

#[derive(Deserialize, JsonSchema)]
struct Tool {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Call {
    id: String,
}

fn limit(patience: CallPatience) -> Duration {
    patience.wait.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()))
}

async fn tools(Bearer(agent): Bearer) -> Result<Json<Tools>, Stopped> {
    Ok(Json(Tools { tools: agent?.tools().await? }))
}

async fn call(
    Bearer(agent): Bearer,
    how: Mutation,
    Path(Tool { name }): Path<Tool>,
    Query(patience): Query<CallPatience>,
    OptionalDocument(arguments): OptionalDocument<Map<String, Value>>,
) -> Result<Called, Stopped> {
    Ok(Called(agent?.call_within(&name, arguments.into(), how.key(), limit(patience)).await?))
}

async fn await_call(
    Bearer(agent): Bearer,
    Path(Call { id }): Path<Call>,
    Query(patience): Query<CallPatience>,
) -> Result<Called, Stopped> {
    Ok(Called(agent?.await_call(&id, limit(patience)).await?))
}

async fn heartbeat(Bearer(agent): Bearer) -> Result<Json<Heartbeat>, Stopped> {
    let agent = agent?;
    agent.heartbeat().await?;
    Ok(Json(Heartbeat { id: agent.id().into(), participant: agent.name().into(), paused: agent.is_paused() }))
}

/// One JSON-RPC message, which the protocol's own library reads.
struct Message(Request);

impl FromRequest<Server> for Message {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let body = crate::extract::Body::from_request(Request::from_parts(parts.clone(), body), server).await?;
        Ok(Self(Request::from_parts(parts, body.0.into())))
    }
}

impl OperationInput for Message {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Document::<Map<String, Value>>::operation_input(context, operation);
    }
}

struct McpReply(Response);

impl IntoResponse for McpReply {
    fn into_response(self) -> Response {
        self.0
    }
}

impl OperationOutput for McpReply {
    type Inner = Map<String, Value>;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        Json::<Self::Inner>::inferred_responses(context, operation)
    }
}

async fn serve_mcp(State(server): State<Server>, Bearer(agent): Bearer, Message(request): Message) -> McpReply {
    McpReply(mcp::answer(agent, request, server.limits.max_body_bytes).await)
}
