//! What a request's span says to OpenTelemetry. None of it has an effect unless traces are sent.

use std::collections::HashMap;

use axum::{extract::Request, http::StatusCode};
use opentelemetry::trace::{Status, TraceContextExt};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// Makes the span a child of the one that the request's W3C `traceparent` names, if any.
pub(crate) fn continue_callers(span: &Span, request: &Request, route: Option<&str>) {
    let parent = request.headers().get("traceparent").and_then(|value| value.to_str().ok());
    let carrier: HashMap<_, _> = parent.map(|it| ("traceparent".to_owned(), it.to_owned())).into_iter().collect();
    let parent = opentelemetry::global::get_text_map_propagator(|propagator| propagator.extract(&carrier));
    if span.set_parent(parent).is_ok() {
        span.record("otel.kind", "server");
        span.context().span().update_name(format!("{} {}", request.method(), route.unwrap_or("other")));
    }
}

pub(crate) fn note_status(span: &Span, status: StatusCode) {
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.set_status(Status::error(""));
    }
}
