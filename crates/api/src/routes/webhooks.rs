//! Webhooks. A request to one has no token: its signature stands for that.

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Request, State},
    http::StatusCode,
};
use reeve_webhooks::{MAX_BODY_BYTES, Refusal, Verified};
use reeve_wire::webhooks::{Deliveries, WebhookReceipt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Server,
    auth::{self, Caller, may},
    error::{Answer, ApiError},
    extract::{Body, Document, Path},
    openapi,
    reply::Accepted,
    route::Routes,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("webhooks").get(
        "/webhook-deliveries",
        deliveries,
        "list_deliveries",
        "List the events that webhooks send",
    )
}

pub(super) fn signed() -> Routes {
    Routes::tagged("webhooks")
        .post("/webhooks/{name}", receive, "receive_webhook", "Start a pipeline or mail an agent, with a signed body")
        .at_owner()
        .may_fail(&[409])
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// That of a `[webhook]` table of the scenario that is up.
    name: String,
}

/// A request whose signature holds.
struct Signed(Verified);

impl FromRequest<Server> for Signed {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Answer<Self> {
        let limit = MAX_BODY_BYTES.min(server.limits.max_body_bytes);
        let (mut parts, body) = request.into_parts();
        let Path(Named { name }) = Path::from_request_parts(&mut parts, server).await?;
        let environment = server.engine.environment(auth::environment_name(&mut parts).await?);
        let Body(body) = Body::within(limit, Request::from_parts(parts.clone(), body), server).await?;
        match server.webhooks.verify(&environment, &name, &parts.headers, body.into()).await? {
            Ok(verified) => Ok(Self(verified)),
            Err(Refusal(why)) => {
                auth::record_stranger(server, Some(environment.name().clone()), &parts, &why).await?;
                Err(ApiError::new(StatusCode::UNAUTHORIZED, "the body is not signed for a webhook of that name"))
            }
        }
    }
}

impl OperationInput for Signed {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Path::<Named>::operation_input(context, operation);
        Document::<Value>::operation_input(context, operation);
        openapi::may_fail(operation, &[401, 429]);
    }
}

async fn receive(State(server): State<Server>, Signed(request): Signed) -> Answer<Accepted<WebhookReceipt>> {
    Ok(Accepted(server.webhooks.receive(request).await?))
}

async fn deliveries(State(server): State<Server>, by: Caller<may::Read>) -> Answer<Json<Deliveries>> {
    Ok(Json(server.webhooks.deliveries(&by.actor, &by.environment).await?))
}
