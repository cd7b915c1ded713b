//! What all routes that make an operation share: the idempotency key, and the hold on the receipt.

use std::time::Duration;

use aide::{OperationInput, OperationOutput, generate::GenContext, openapi::Operation, operation::ParamLocation};
use axum::{
    Json,
    extract::FromRequestParts,
    http::{header, request::Parts},
    response::{IntoResponse, Response},
};
use reeve_contracts::Receipt;
use reeve_engine::{Environment, EnvironmentName};
use schemars::JsonSchema;
use tokio::time::Instant;

use crate::{
    Server,
    error::ApiError,
    openapi::{self, Replies},
};

/// RAES answers only once an operation has ended, so its clients may never poll. They are obliged for this long.
const HOLD: Duration = Duration::from_secs(10);

pub(crate) struct Mutation {
    server: Server,
    key: Option<String>,
    /// None if the caller prefers `respond-async`.
    hold_until: Option<Instant>,
}

impl FromRequestParts<Server> for Mutation {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let key = parts.headers.get("idempotency-key").filter(|key| !key.is_empty());
        let key = key.map(|key| str::from_utf8(key.as_bytes()).map(str::to_owned)).transpose();
        let key = key.map_err(|_| ApiError::unprocessable("the idempotency key is not UTF-8"))?;

        let preferences = parts.headers.get_all("prefer").into_iter().filter_map(|value| value.to_str().ok());
        let mut preferences = preferences.flat_map(|value| value.split([',', ';']));
        let polls = preferences.any(|preference| preference.trim().eq_ignore_ascii_case("respond-async"));
        Ok(Self { server: server.clone(), key, hold_until: (!polls).then(|| Instant::now() + HOLD) })
    }
}

impl OperationInput for Mutation {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        #[derive(JsonSchema)]
        #[schemars(rename_all = "kebab-case")]
        #[expect(dead_code, reason = "it only describes")]
        struct Headers {
            /// The same key and request from the same actor get the first receipt again. Up to 256 bytes.
            idempotency_key: Option<String>,
            /// With `respond-async` the receipt comes at once, and otherwise when the operation ends or after 10 s.
            prefer: Option<String>,
        }
        openapi::takes::<Headers>(context, operation, ParamLocation::Header);
        openapi::may_fail(operation, &[409, 422]);
    }
}

impl Mutation {
    pub(crate) fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub(crate) async fn answer(self, environment: &Environment, receipt: Receipt) -> Admitted {
        if let Some(deadline) = self.hold_until.filter(|_| receipt.accepted) {
            // The operation is durable, so the receipt is owed however the wait ends.
            let _ = self.server.within(deadline - Instant::now(), environment.wait(receipt.operation_id)).await;
        }
        Admitted { receipt, environment: environment.name().clone() }
    }
}

/// A receipt and, unless it is a refusal, the `Location` to poll.
pub(crate) struct Admitted {
    receipt: Receipt,
    environment: EnvironmentName,
}

impl IntoResponse for Admitted {
    fn into_response(self) -> Response {
        let Self { receipt, environment } = self;
        let status = format!("/environments/{environment}/operations/{}", receipt.operation_id);
        (receipt.accepted.then_some([(header::LOCATION, status)]), Json(receipt)).into_response()
    }
}

impl OperationOutput for Admitted {
    type Inner = Receipt;

    fn inferred_responses(context: &mut GenContext, operation: &mut Operation) -> Replies {
        let replies = Json::<Receipt>::inferred_responses(context, operation);
        openapi::with_header::<String>(context, replies, "location", "The path to poll, unless this is a refusal")
    }
}
