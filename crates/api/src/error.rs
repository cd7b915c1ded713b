//! The one shape of every error, and the status that each of the engine's errors has.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use reeve_client::wire::{ExecEnd, Problem};
use reeve_engine::{BackendErrorKind, Error};

use crate::translate;

pub(crate) type Answer<T> = Result<T, ApiError>;

#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    problem: Problem,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, problem: Problem::new(detail) }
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
        let status = status_of(&error);
        let mut problem = Problem::new(error.to_string());
        match error {
            Error::InvalidScenario(report) => problem.obstacles = translate::scenario_errors(&report),
            Error::Unbuildable(preview) => {
                problem.obstacles = preview.obstacles.iter().map(translate::obstacle).collect()
            }
            Error::Backend(error) => problem.hint = error.hint().map(str::to_owned),
            Error::Store(_) | Error::StoreFull | Error::Internal(_) => tracing::error!(%error, "a request failed"),
            _ => {}
        }
        Self { status, problem }
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::InvalidScenario(_) | Error::Unbuildable(_) | Error::Malformed(_) | Error::UnknownBackend(_) => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Error::Forbidden { .. } | Error::UnrecordedPlan => StatusCode::FORBIDDEN,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::Busy | Error::ShuttingDown | Error::Store(_) | Error::StoreFull | Error::TakenOver => {
            StatusCode::SERVICE_UNAVAILABLE
        }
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
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, HeaderValue::from(1))]),
            _ => None,
        };
        (self.status, advice, Json(self.problem)).into_response()
    }
}

impl From<ApiError> for ExecEnd {
    fn from(ApiError { status, problem }: ApiError) -> Self {
        Self::Error { status: status.as_u16(), problem }
    }
}

impl From<ApiError> for reeve_client::Error {
    fn from(ApiError { status, problem }: ApiError) -> Self {
        Self::Refused { status, problem: Box::new(problem) }
    }
}
