//! The dashboard's files. They hold no data and need no token: the page is a client of the API, as any other is.

use axum::{
    Router,
    extract::{Path, rejection::PathRejection},
    http::{HeaderName, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use include_dir::{Dir, include_dir};

use crate::{Server, error::ApiError};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/dashboard");

const MEDIA_TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

/// The page may load and call only this server, may not be framed, and cannot turn a text into markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const PRECAUTIONS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::REFERRER_POLICY, "no-referrer"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub(crate) fn router() -> Router<Server> {
    // It is relative, so that it holds behind a proxy that adds a prefix.
    let to_page = get(async || Redirect::temporary("dashboard/"));
    let named = async |path: Result<Path<String>, PathRejection>| file(&path.map(|it| it.0).unwrap_or_default());
    Router::new()
        .route("/", to_page.clone())
        .route("/dashboard", to_page)
        .route("/dashboard/", get(async || file("index.html")))
        .route("/dashboard/{*path}", get(named))
}

fn file(path: &str) -> Response {
    match FILES.get_file(path).zip(MEDIA_TYPES.iter().find(|(ending, _)| path.ends_with(ending))) {
        Some((file, (_, kind))) => (PRECAUTIONS, [(header::CONTENT_TYPE, *kind)], file.contents()).into_response(),
        None => ApiError::new(StatusCode::NOT_FOUND, "the dashboard has no such file").into_response(),
    }
}
