//! Typed parts of a request. Each is refused with an [`ApiError`], so that every error has one shape.

use aide::{
    OperationInput,
    generate::GenContext,
    openapi::{Operation, ReferenceOr},
    operation::ParamLocation,
};
use axum::{
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request, path::ErrorKind, rejection::PathRejection},
    http::{StatusCode, header, request::Parts},
};
use reeve_contracts::{InvalidDocument, strict};
use reeve_wire::Scenario;
use schemars::JsonSchema;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{Server, error::ApiError, openapi};

/// A path's parameters. One that cannot be read names nothing, so it is 404.
pub(crate) struct Path<T>(pub(crate) T);

impl<T: DeserializeOwned + Send> FromRequestParts<Server> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let found = axum::extract::Path::from_request_parts(parts, server).await;
        found.map(|path| Self(path.0)).map_err(|error| {
            let form = required_form(error).map(|form| format!(": {form}")).unwrap_or_default();
            ApiError::new(StatusCode::NOT_FOUND, format!("nothing has that name{form}"))
        })
    }
}

/// Unlike the rejection's own text, this does not repeat the parameter, which could be a token.
fn required_form(rejection: PathRejection) -> Option<String> {
    let PathRejection::FailedToDeserializePathParams(failure) = rejection else { return None };
    Some(match failure.into_kind() {
        ErrorKind::ParseErrorAtKey { key, expected_type: "u16", .. } => format!("`{key}` is a number up to 65535"),
        ErrorKind::ParseErrorAtKey { key, .. } => format!("`{key}` is a number"),
        ErrorKind::DeserializeError { key, message, .. } if message.contains("UUID") => format!("`{key}` is a UUID"),
        ErrorKind::InvalidUtf8InPathParam { key } => format!("`{key}` is UTF-8"),
        // The rule of a type such as an address or a digest.
        ErrorKind::Message(rule) => rule,
        _ => return None,
    })
}

impl<T: JsonSchema> OperationInput for Path<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::takes::<T>(context, operation, ParamLocation::Path);
        openapi::may_fail(operation, &[404]);
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequestParts<Server> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, ApiError> {
        let found = axum::extract::Query::try_from_uri(&parts.uri);
        found.map(|query| Self(query.0)).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            ApiError::unprocessable(format!("the query is not valid: {cause}"))
        })
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::takes::<T>(context, operation, ParamLocation::Query);
        openapi::may_fail(operation, &[422]);
    }
}

/// The number of the last server-sent event that a client has seen.
#[derive(JsonSchema)]
pub(crate) struct LastEventId {
    /// The `id` of the last event that was seen. The stream resumes after it.
    #[schemars(rename = "last-event-id")]
    pub(crate) seen: Option<u64>,
}

impl FromRequestParts<Server> for LastEventId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, ApiError> {
        let invalid = || ApiError::unprocessable("`Last-Event-ID` must be the id of an event, which is a number");
        let given = parts.headers.get("last-event-id").filter(|id| !id.is_empty());
        let seen = given.map(|id| id.to_str().ok().and_then(|id| id.parse().ok()).ok_or_else(invalid));
        Ok(Self { seen: seen.transpose()? })
    }
}

impl OperationInput for LastEventId {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        openapi::takes::<Self>(context, operation, ParamLocation::Header);
        openapi::may_fail(operation, &[422]);
    }
}

/// A body, within the server's limit.
pub(crate) struct Body(pub(crate) Bytes);

impl Body {
    pub(crate) async fn within(limit: usize, mut request: Request, server: &Server) -> Result<Self, ApiError> {
        DefaultBodyLimit::max(limit).apply(&mut request);
        let read = tokio::time::timeout(server.limits.body_timeout, Bytes::from_request(request, server)).await;
        let read = read.map_err(|_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"))?;
        read.map(Self).map_err(|error| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => ApiError::too_large(limit),
            status => ApiError::new(status, "the body could not be read"),
        })
    }

    /// Parses on another thread, since a body may be many megabytes.
    pub(crate) async fn parse<T: Send + 'static>(
        self,
        parse: impl FnOnce(&[u8]) -> Result<T, InvalidDocument> + Send + 'static,
    ) -> Result<T, ApiError> {
        let parsed = tokio::task::spawn_blocking(move || parse(&self.0)).await.map_err(reeve_engine::Error::from)?;
        parsed.map_err(|why| ApiError::unprocessable(format!("the body is not valid: {why}")))
    }
}

impl FromRequest<Server> for Body {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        Self::within(server.limits.max_body_bytes, request, server).await
    }
}

/// A body that is a closed JSON document.
pub(crate) struct Document<T>(pub(crate) T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<Server> for Document<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        Body::from_request(request, server).await?.parse(strict::from_slice).await.map(Self)
    }
}

impl<T: JsonSchema> OperationInput for Document<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        axum::Json::<T>::operation_input(context, operation);
        openapi::may_fail(operation, &[400, 408, 422]);
    }
}

/// A [`Document`] that may be left out, and is then `T`'s default.
pub(crate) struct OptionalDocument<T>(pub(crate) T);

impl<T: DeserializeOwned + Default + Send + 'static> FromRequest<Server> for OptionalDocument<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        let read = |bytes: &[u8]| if bytes.is_empty() { Ok(None) } else { strict::from_slice(bytes) };
        Ok(Self(Body::from_request(request, server).await?.parse(read).await?.unwrap_or_default()))
    }
}

impl<T: JsonSchema> OperationInput for OptionalDocument<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Document::<Option<T>>::operation_input(context, operation);
        if let Some(ReferenceOr::Item(body)) = &mut operation.request_body {
            body.required = false;
        }
    }
}

/// A [`Scenario`] if the body is declared as JSON, and otherwise the text of a scenario file, as `curl -T` sends it.
pub(crate) struct ScenarioBody(pub(crate) Scenario);

impl FromRequest<Server> for ScenarioBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        let declared = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media_type = declared.and_then(|value| value.split(';').next()).unwrap_or_default();
        if media_type.trim().eq_ignore_ascii_case("application/json") {
            let Document::<Scenario>(scenario) = Document::from_request(request, server).await?;
            if scenario.side_file.is_none() && scenario.files.keys().any(|path| path.ends_with(".reeve.toml")) {
                return Err(ApiError::unprocessable(
                    "a side file is not read from `files`; send its text as `side_file`",
                ));
            }
            return Ok(Self(scenario));
        }
        let Body(bytes) = Body::from_request(request, server).await?;
        if Body(bytes.clone()).parse(|bytes| Ok(is_wrapped(bytes))).await? {
            return Err(ApiError::unprocessable(
                "a JSON body with `sdl` needs the header `Content-Type: application/json`",
            ));
        }
        let text = String::from_utf8(bytes.into()).map_err(|_| ApiError::unprocessable("the scenario is not UTF-8"))?;
        Ok(Self(Scenario::new(text)))
    }
}

/// Whether this is a JSON object with `sdl`. A scenario file may be JSON too, but has no such field.
fn is_wrapped(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Wrapper {
        sdl: Option<IgnoredAny>,
    }
    strict::from_slice::<Wrapper>(body).is_ok_and(|wrapper| wrapper.sdl.is_some())
}

impl OperationInput for ScenarioBody {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Document::<Scenario>::operation_input(context, operation);
        if let Some(ReferenceOr::Item(body)) = &mut operation.request_body {
            body.content.insert("text/plain".into(), openapi::media(context.schema.subschema_for::<String>()));
        }
    }
}
