//! The one shape of every error, and the status that each of the engine's errors has.

use std::time::Duration;

use aide::{OperationOutput, generate::GenContext, openapi::Operation};
use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use reeve_engine::{BackendErrorKind, Error};
use reeve_wire::{ExecEnd, Problem};

use crate::{
    openapi::{self, Replies},
    translate,
};

/// What each status of an error means, on every route.
pub(crate) const FAILURES: &[(u16, &str)] = &[
    (400, "The request is not of the kind that the route takes"),
    (401, "There is no token, or it is unknown, expired or revoked"),
    (403, "The token's role or scope does not allow it, or the plan was not recorded"),
    (404, "Something that the request names does not exist"),
    (408, "The body came too slowly"),
    (409, "The request conflicts with an earlier one, or with what is there"),
    (413, "The body is larger than the server's limit"),
    (422, "The body, the query or a header is not valid"),
    (429, "The caller has sent too many requests; see `Retry-After`"),
    (500, "A bug in Reeve"),
    (501, "The backend does not offer this, or its host lacks something"),
    (502, "The backend failed"),
    (503, "Too many operations are pending, the server is stopping, or its store failed; see `Retry-After`"),
    (504, "The command ran out of time"),
];

/// How a route that calls the backend while its caller waits can fail.
pub(crate) const BACKEND_FAILURES: &[u16] = &[404, 422, 501, 502];

pub(crate) type Answer<T> = Result<T, ApiError>;

#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    problem: Box<Problem>,
    /// When to try again, in seconds.
    retry_after: Option<u64>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some(1);
        Self { status, problem: Problem::new(detail).into(), retry_after }
    }

    pub(crate) fn too_many(detail: &str, wait: Duration) -> Self {
        Self { retry_after: Some(wait.as_secs() + 1), ..Self::new(StatusCode::TOO_MANY_REQUESTS, detail) }
    }

    pub(crate) fn unprocessable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than this server's limit of {limit} bytes"),
        )
    }

    pub(crate) fn bug(what: &str) -> Self {
        Error::Internal(what.into()).into()
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let mut refusal = Self::new(status_of(&error), error.to_string());
        let problem = &mut refusal.problem;
        match error {
            Error::InvalidScenario(report) => problem.obstacles = translate::scenario_errors(&report),
            Error::Unbuildable(preview) => problem.obstacles = preview.obstacles.iter().map(Into::into).collect(),
            Error::Backend(error) => problem.hint = error.hint().map(str::to_owned),
            Error::Store(_) | Error::StoreAway(_) | Error::StoreFull | Error::Internal(_) => {
                tracing::error!(%error, "a request failed")
            }
            _ => {}
        }
        refusal
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::InvalidScenario(_) | Error::Unbuildable(_) | Error::Malformed(_) | Error::UnknownBackend(_) => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Error::InvalidToken(_) => StatusCode::UNAUTHORIZED,
        Error::Denied(_) | Error::Forbidden { .. } | Error::UnrecordedPlan => StatusCode::FORBIDDEN,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::Busy
        | Error::ShuttingDown
        | Error::Store(_)
        | Error::StoreAway(_)
        | Error::StoreFull
        | Error::TakenOver
        | Error::Ownerless { .. } => StatusCode::SERVICE_UNAVAILABLE,
        Error::Backend(error) => match error.kind() {
            BackendErrorKind::NotFound => StatusCode::NOT_FOUND,
            BackendErrorKind::Host | BackendErrorKind::Unsupported => StatusCode::NOT_IMPLEMENTED,
            _ => StatusCode::BAD_GATEWAY,
        },
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let retry = self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)]);
        (self.status, challenge, retry, Json(self.problem)).into_response()
    }
}

impl OperationOutput for ApiError {
    type Inner = Problem;

    fn inferred_responses(_: &mut GenContext, operation: &mut Operation) -> Replies {
        openapi::may_fail(operation, &[500, 503]);
        Vec::new()
    }
}

impl From<ApiError> for ExecEnd {
    fn from(ApiError { status, problem, .. }: ApiError) -> Self {
        Self::Error { status: status.as_u16(), problem: *problem }
    }
}

impl From<ApiError> for reeve_client::Error {
    fn from(ApiError { status, problem, .. }: ApiError) -> Self {
        Self::refusal(status, *problem)
    }
}
