//! What the server measures, in the OpenMetrics text format that Prometheus reads.
//!
//! No label holds a caller's text, an address or an id, so the number of series is bounded by routes and environments.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request, State},
    http::Method,
    middleware::Next,
    response::Response,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use reeve_contracts::OperationState;

use crate::{
    Server,
    error::{Answer, ApiError},
    router::ENVIRONMENT_PREFIX,
};

type Labels = Vec<(&'static str, String)>;

#[derive(Debug, Clone)]
pub(crate) struct Traffic {
    requests: Family<Labels, Counter>,
    latency: Family<Labels, Histogram>,
}

impl Default for Traffic {
    fn default() -> Self {
        // From a millisecond to a minute, which is the longest poll.
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self { requests: Family::default(), latency: Family::new_with_constructor(histogram) }
    }
}

pub(crate) async fn measure(State(traffic): State<Traffic>, request: Request, next: Next) -> Response {
    let method = [Method::GET, Method::POST, Method::PUT, Method::DELETE].into_iter().find(|it| it == request.method());
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str);
    let mut labels = vec![
        ("method", method.map_or("other".into(), |method| method.to_string())),
        ("route", route.strip_prefix(ENVIRONMENT_PREFIX).unwrap_or(route).to_owned()),
    ];
    let started = Instant::now();
    let response = next.run(request).await;
    traffic.latency.get_or_create(&labels).observe(started.elapsed().as_secs_f64());
    labels.push(("status", response.status().as_str().to_owned()));
    traffic.requests.get_or_create(&labels).inc();
    response
}

/// What concerns environments is read from the store now, so it is right across restarts.
pub(crate) async fn render(server: &Server) -> Answer<String> {
    let [resources, revisions, operations]: [Family<Labels, Gauge>; 3] = Default::default();
    let set = |family: &Family<Labels, Gauge>, labels: Labels, value: u64| {
        family.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
    };
    for environment in server.engine.environments().await? {
        let name = ("environment", environment.name.clone());
        set(&resources, vec![name.clone()], environment.resources);
        set(&revisions, vec![name.clone()], environment.revision);
        let counts = server.engine.environment(environment.name.parse()?).operation_counts().await?;
        for state in OperationState::ALL {
            set(&operations, vec![name.clone(), ("state", state.to_string())], counts.get(state).copied().unwrap_or(0));
        }
    }
    let Traffic { requests, latency } = server.traffic.clone();
    let mut registry = Registry::with_prefix("reeve");
    registry.register("resources", "Entries of the snapshot", resources);
    registry.register("snapshot_revision", "The latest revision of the snapshot", revisions);
    registry.register("operations", "Operations on record", operations);
    registry.register("http_connections", "Open connections", ConstGauge::new(server.connections.open() as u64));
    registry.register("http_requests", "Requests answered", requests);
    registry.register_with_unit("http_request_duration", "Time until a reply began", Unit::Seconds, latency);
    let mut text = String::new();
    encode(&mut text, &registry).map_err(|_| ApiError::bug("a metric cannot be written"))?;
    Ok(text)
}
