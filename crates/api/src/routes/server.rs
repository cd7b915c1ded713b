//! The routes that concern no one environment.

use aide::{OperationOutput, generate::GenContext, openapi};
use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use reeve_engine::Error;
use reeve_wire::{Environments, Health, HealthStatus};

use crate::{
    Server,
    auth::{AnyCaller, ServerCaller, may},
    error::Answer,
    openapi::Replies,
    reply::{Format, Formatted},
    route::Routes,
};

pub(super) fn health() -> Routes {
    Routes::tagged("server").get("/health/live", live, "get_liveness", "Answer for as long as the server runs").get(
        "/health/ready",
        ready,
        "get_readiness",
        "Say whether the server can take work",
    )
}

pub(super) fn routes() -> Routes {
    Routes::tagged("server")
        .get("/environments", environments, "list_environments", "List the environments")
        .get("/metrics", metrics, "get_metrics", "Read the metrics, for Prometheus")
        .get("/openapi.json", description, "get_openapi", "Read this document")
}

async fn live() -> Json<Health> {
    Json(Health { status: HealthStatus::Live, reasons: Vec::new() })
}

/// Why the server can take no work, if it cannot.
struct Readiness(Option<&'static str>);

impl IntoResponse for Readiness {
    fn into_response(self) -> Response {
        let (code, status) = match self.0 {
            None => (StatusCode::OK, HealthStatus::Ready),
            Some(_) => (StatusCode::SERVICE_UNAVAILABLE, HealthStatus::Unready),
        };
        (code, Json(Health { status, reasons: self.0.into_iter().map(Into::into).collect() })).into_response()
    }
}

impl OperationOutput for Readiness {
    type Inner = Health;

    fn inferred_responses(context: &mut GenContext, operation: &mut openapi::Operation) -> Replies {
        let health = Json::<Health>::operation_response(context, operation).unwrap_or_default();
        [200, 503].map(|status| (Some(openapi::StatusCode::Code(status)), health.clone())).into()
    }
}

async fn ready(State(server): State<Server>) -> Readiness {
    if server.engine.is_shutting_down() {
        return Readiness(Some("shutting-down"));
    }
    if server.engine.lacks_lease() {
        return Readiness(Some("no-lease"));
    }
    if let Some(fault) = server.engine.stalls().first() {
        return Readiness(Some(match fault {
            Error::StoreFull => "store-full",
            Error::Store(_) | Error::StoreAway(_) => "store-unavailable",
            _ => "operations-stopped",
        }));
    }
    Readiness(server.engine.environment(Default::default()).revision().await.err().map(|_| "store-unavailable"))
}

struct OpenApi;

impl Format for OpenApi {
    const MEDIA_TYPE: Option<&str> = Some("application/json");
    const DESCRIPTION: &str = "An OpenAPI 3.1 document";
    type Item = serde_json::Value;
}

async fn description(_: AnyCaller) -> Formatted<OpenApi> {
    Formatted::new(crate::openapi())
}

async fn environments(State(server): State<Server>, AnyCaller(actor): AnyCaller) -> Answer<Json<Environments>> {
    let mut environments = server.engine.environments().await?;
    environments.retain(|environment| actor.reaches(Some(&environment.name)));
    Ok(Json(Environments { environments }))
}

struct OpenMetrics;

impl Format for OpenMetrics {
    const MEDIA_TYPE: Option<&str> = Some("application/openmetrics-text; version=1.0.0; charset=utf-8");
    const DESCRIPTION: &str = "The OpenMetrics text format";
    type Item = String;
}

async fn metrics(State(server): State<Server>, _: ServerCaller<may::Read>) -> Answer<Formatted<OpenMetrics>> {
    Ok(Formatted::new(crate::metrics::render(&server).await?))
}
