//! Looking into an environment.

use axum::{
    Json,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use reeve_client::wire::{EnvironmentStatus, LogLine, Standing};
use reeve_contracts::RuntimeSnapshot;
use serde::{Deserialize, Serialize};

use crate::{
    auth::{Caller, may},
    error::Answer,
    extract::Query,
    translate,
};

/// A JSON document, with the snapshot revision that it was read at.
pub(super) struct AtRevision<T>(pub(super) u64, pub(super) T);

impl<T: Serialize> IntoResponse for AtRevision<T> {
    fn into_response(self) -> Response {
        ([("x-raes-snapshot-revision", self.0)], Json(self.1)).into_response()
    }
}

pub(super) async fn snapshot(caller: Caller<may::Read>) -> Answer<AtRevision<RuntimeSnapshot>> {
    let (revision, snapshot) = caller.environment.snapshot().await?;
    Ok(AtRevision(revision, snapshot))
}

pub(super) async fn summary(caller: Caller<may::Read>) -> Answer<AtRevision<reeve_contracts::Json>> {
    let (revision, summary) = caller.environment.summary().await?;
    Ok(AtRevision(revision, summary))
}

pub(super) async fn status(caller: Caller<may::Read>) -> Answer<AtRevision<EnvironmentStatus>> {
    let status = translate::status(caller.environment.name(), caller.environment.status().await?);
    Ok(AtRevision(status.standing.revision, status))
}

pub(super) async fn standing(caller: Caller<may::Read>) -> Answer<AtRevision<Standing>> {
    let standing = translate::status(caller.environment.name(), caller.environment.standing().await?).standing;
    Ok(AtRevision(standing.revision, standing))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LogsQuery {
    node: Option<String>,
}

/// One [`LogLine`] a line. If the backend fails on the way, the reply is broken off, so that it cannot pass for whole.
pub(super) async fn logs(caller: Caller<may::Enter>, Query(query): Query<LogsQuery>) -> Answer<Response> {
    let lines = caller.environment.logs(&caller.actor, query.node.as_deref()).await?;
    let lines = lines.map_ok(|line| {
        let text = String::from_utf8_lossy(&line.text).into_owned();
        format!(
            "{}\n",
            reeve_contracts::Json::new(&LogLine { node: line.instance, process: line.process, text }).as_str()
        )
    });
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}
