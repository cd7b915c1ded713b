//! Looking into an environment.

use axum::{body::Body, extract::State};
use futures_util::TryStreamExt;
use reeve_contracts::RuntimeSnapshot;
use reeve_wire::{EnvironmentStatus, LogLine, Standing};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Server,
    auth::{Caller, may},
    error::{Answer, BACKEND_FAILURES},
    extract::Query,
    reply::{AtRevision, Format, Formatted},
    route::Routes,
    translate,
};

pub(super) fn routes() -> Routes {
    Routes::tagged("views")
        .get("/snapshot", snapshot, "get_snapshot", "Read the runtime snapshot")
        .get("/apparatus/operational-summary", summary, "get_summary", "Count resources, operations and audit records")
        .get("/scenario", standing, "get_standing", "Read what is on record about the environment")
        .get("/status", status, "get_status", "Have the backend look at the environment now")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
        .get("/logs", logs, "get_logs", "Read what the processes of nodes have written")
        .at_owner()
        .may_fail(BACKEND_FAILURES)
}

/// RAES ignores a query here, so what is not known is no error.
#[derive(Deserialize, JsonSchema)]
struct SnapshotQuery {
    /// By default the latest.
    revision: Option<u64>,
}

async fn snapshot(
    caller: Caller<may::Read>,
    Query(query): Query<SnapshotQuery>,
) -> Answer<AtRevision<RuntimeSnapshot>> {
    let (revision, snapshot) = match query.revision {
        Some(revision) => (revision, caller.environment.snapshot_at(revision).await?),
        None => caller.environment.snapshot().await?,
    };
    Ok(AtRevision(revision, snapshot))
}

async fn summary(caller: Caller<may::Read>) -> Answer<AtRevision<reeve_contracts::Json>> {
    let (revision, summary) = caller.environment.summary().await?;
    Ok(AtRevision(revision, summary))
}

async fn status(caller: Caller<may::Read>) -> Answer<AtRevision<EnvironmentStatus>> {
    let status = translate::status(caller.environment.name(), caller.environment.status().await?);
    Ok(AtRevision(status.standing.revision, status))
}

async fn standing(caller: Caller<may::Read>) -> Answer<AtRevision<Standing>> {
    let standing = translate::status(caller.environment.name(), caller.environment.standing().await?).standing;
    Ok(AtRevision(standing.revision, standing))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LogsQuery {
    node: Option<String>,
    /// Go on with each line as it is written, until the environment is taken down.
    #[serde(default)]
    follow: bool,
}

struct LogLines;

impl Format for LogLines {
    const MEDIA_TYPE: Option<&str> = Some("application/x-ndjson");
    const DESCRIPTION: &str = "One JSON document a line";
    type Item = LogLine;
}

/// If the backend fails on the way, the reply is broken off, so that it cannot pass for whole.
async fn logs(
    State(server): State<Server>,
    Caller { actor, environment, .. }: Caller<may::Enter>,
    Query(LogsQuery { node, follow }): Query<LogsQuery>,
) -> Answer<Formatted<LogLines>> {
    let node = node.as_deref();
    let lines =
        if follow { environment.follow_logs(&actor, node).await } else { environment.logs(&actor, node).await }?;
    let lines = lines.map_ok(|line| {
        let text = String::from_utf8_lossy(&line.text).into_owned();
        format!(
            "{}\n",
            reeve_contracts::Json::new(&LogLine { node: line.instance, process: line.process, text }).as_str()
        )
    });
    Ok(Formatted::new(Body::from_stream(server.until_dismissal(actor, lines.err_into()))))
}
