//! The layers that all requests pass through.

use std::any::Any;

use axum::{
    Router,
    extract::{DefaultBodyLimit, MatchedPath, Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use tower_http::{
    catch_panic::CatchPanicLayer,
    set_header::SetResponseHeaderLayer,
    trace::{DefaultOnResponse, OnResponse, TraceLayer},
};
use tracing::{Level, Span};

use crate::{
    Server,
    auth::{self, Gate, Subject},
    dashboard,
    error::ApiError,
    forwarding, metrics, routes,
};

/// What precedes the paths of any environment but the default one.
pub(crate) const ENVIRONMENT_PREFIX: &str = "/environments/{environment}";

pub(crate) fn router(server: Server, gate: Gate) -> Router {
    let wrong_method = async || ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method");
    let guard = |routes: Router<Server>, subject| {
        let authenticate = middleware::from_fn_with_state((server.clone(), gate, subject), auth::authenticate);
        routes.method_not_allowed_fallback(wrong_method).layer(authenticate)
    };
    let environment = routes::of_environment().into_router();
    let environments = guard(environment.clone().nest(ENVIRONMENT_PREFIX, environment), Subject::Environment);
    let unknown = async || ApiError::new(StatusCode::NOT_FOUND, "there is no such route");
    let whole_server = guard(routes::of_server().into_router().fallback(unknown), Subject::Server);
    let of_agents = routes::of_agents().into_router().method_not_allowed_fallback(wrong_method);
    let of_agents =
        of_agents.route_layer(middleware::from_fn_with_state((server.clone(), gate), auth::authenticate_agent));
    let open = routes::open().into_router().merge(dashboard::router()).method_not_allowed_fallback(wrong_method);
    let signed = routes::signed().into_router();
    let signed = signed.clone().nest(ENVIRONMENT_PREFIX, signed).method_not_allowed_fallback(wrong_method);

    // The last layer sees a request first.
    open.merge(environments)
        .merge(signed)
        .merge(of_agents)
        .merge(whole_server)
        .layer(middleware::from_fn_with_state(server.clone(), forwarding::receive))
        .layer(DefaultBodyLimit::max(server.limits.max_body_bytes))
        .layer(middleware::from_fn_with_state(server.limits.max_body_bytes, refuse_announced_excess))
        .layer(CatchPanicLayer::custom(|_: Box<dyn Any + Send>| ApiError::bug("a request panicked").into_response()))
        .layer(middleware::from_fn_with_state(server.traffic.clone(), metrics::measure))
        .layer(SetResponseHeaderLayer::overriding(header::CACHE_CONTROL, HeaderValue::from_static("no-store")))
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")))
        .layer(
            TraceLayer::new_for_http()
                .make_span_with(span)
                .on_response(|response: &Response, latency, span: &Span| {
                    crate::traces::note_status(span, response.status());
                    DefaultOnResponse::new().level(Level::INFO).on_response(response, latency, span);
                })
                .on_failure(()),
        )
        .with_state(server)
}

async fn refuse_announced_excess(State(limit): State<usize>, request: Request, next: Next) -> Response {
    let announced = request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    if announced.is_some_and(|bytes: u64| bytes > limit as u64) {
        return ApiError::too_large(limit).into_response();
    }
    next.run(request).await
}

/// Names the route and not the path, which is the caller's own text and could hold a token.
fn span(request: &Request) -> Span {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let span = tracing::info_span!("request", method = %request.method(), route, otel.kind = tracing::field::Empty);
    crate::traces::continue_callers(&span, request, route);
    span
}
