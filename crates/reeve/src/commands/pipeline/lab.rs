//! The environment that a pipeline runs in: somebody's scenario, or one that is built for the run.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use reeve_client::{
    Client,
    wire::{
        ExecRequest,
        pipelines::{NewPipelineRun, PipelineRunQuery, PipelineStatus},
    },
};
use reeve_contracts::{OperationId, OperationState, Timestamp};
use reeve_sdl::pipeline::{Repo, SCENARIO_FILE};
use tokio_util::sync::CancellationToken;

use super::project;
use crate::{
    backend::BackendArgs,
    build::Request,
    cli::Place,
    commands::{cp, running},
    exit::{Exit, Failure},
    patience::awaiting,
    progress,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Empty,
    /// An earlier run's node is still up.
    LeftOver,
    Somebodys,
}

pub(super) async fn standing(client: &Client) -> Result<Standing, Failure> {
    if client.standing().await?.scenario_name.is_none() {
        return Ok(Standing::Empty);
    }
    let is_ours = running::is_for_one_run(client).await?
        && client.status().await?.scenario_path.as_deref() == Some(SCENARIO_FILE);
    Ok(if is_ours { Standing::LeftOver } else { Standing::Somebodys })
}

/// Building would take the node from under a run that goes on.
pub(super) async fn require_idle(place: &Place, client: &Client) -> Result<(), Failure> {
    let runs = client.pipeline_runs(&PipelineRunQuery::default()).await?.runs;
    let Some(run) = runs.iter().find(|run| run.status == PipelineStatus::Running) else { return Ok(()) };
    let [resume, cancel] = ["pipeline resume", "pipeline cancel"].map(|verb| place.command(verb, &run.id));
    Err(Failure::new(Exit::Refused, format!("a run of `{}` is still going on; nothing was changed", run.pipeline))
        .with_hint(format!("`{resume}` takes it up, `{cancel}` ends it, and --env NAME runs this beside it")))
}

/// A node that is up already keeps its files.
pub(super) async fn build(
    place: &Place,
    client: &Client,
    request: &mut Request,
    backend: &BackendArgs,
    interrupted: &CancellationToken,
) -> Result<(), Failure> {
    request.check_buildable()?;
    request.scenario.backend = backend.choice(place)?.name_for(place, client).await?;
    (request.scenario.backend_options, request.scenario.directions.for_run) = (backend.for_scenarios(), true);
    let receipt = progress::admitted("the plan", client.up(&request.scenario), interrupted).await;
    let receipt = receipt.map_err(|error| request.explain_refusal(error, "nothing was changed"))?;
    let followed = progress::follow(client, receipt, interrupted).await?;
    if followed.status.state != OperationState::Succeeded {
        return Err(followed.failure("the pipeline's node is not ready", Some(&request.source)));
    }
    Ok(())
}

pub(super) async fn take_down(client: &Client) -> Result<(), Failure> {
    awaiting("the node to go down", async { running::carried_out(client, client.down().await?).await }).await
}

/// The node that a request with none would run in.
pub(super) async fn only_node(client: &Client) -> Result<String, Failure> {
    match &client.status().await?.nodes[..] {
        [only] => Ok(only.name.clone()),
        _ => Err(Failure::new(Exit::Usage, "the scenario does not have exactly one node")
            .with_hint("choose one with --node")),
    }
}

/// Reeve's state and Studio's configuration hold keys, so they neither go to a node nor come from one.
fn private_paths(place: &Place, root: &Path) -> Vec<PathBuf> {
    let is_the_project = root.join("pipelines").is_dir() && !root.join(project::FOLDER).is_dir();
    let mut paths = vec![root.join(project::FOLDER).join("config.yaml"), root.join(".reeve")];
    paths.extend(is_the_project.then(|| root.join("config.yaml")));
    paths.extend(place.state.canonicalize());
    paths
}

pub(super) async fn furnish(
    place: &Place,
    client: &Client,
    workspace: &Path,
    node: &str,
    since: Timestamp,
) -> Result<Furnished, Failure> {
    let root = workspace
        .canonicalize()
        .map_err(|error| Failure::because(Exit::Usage, format!("cannot read {}", workspace.display()), &error))?;
    let left_out = private_paths(place, &root);
    let make = ExecRequest::new(["mkdir", "-p", NewPipelineRun::WORKSPACE].map(str::to_owned).into());
    client.exec_to_end(node, &make).await?;
    let change = last_change(client).await?;
    let copy = cp::fill(client, root, left_out, node, NewPipelineRun::WORKSPACE);
    Ok(Furnished { since, sent: Some((awaiting("the copy of the workspace", copy).await?, change)) })
}

async fn last_change(client: &Client) -> Result<Option<OperationId>, Failure> {
    Ok(running::latest(client, |_| true).await?.map(|entry| entry.status.operation_id))
}

/// How a node got its workspace.
pub(super) struct Furnished {
    /// When the copy began.
    since: Timestamp,
    /// If this command made the copy: what it held, and the latest operation that had changed the lab by then.
    sent: Option<(cp::Sent, Option<OperationId>)>,
}

impl Furnished {
    pub(super) fn earlier(since: Timestamp) -> Self {
        Self { since, sent: None }
    }
}

/// Copies a node's directory to `out`, and spares what was done there `since`. Returns the clashes.
pub(super) async fn bring_back(
    place: &Place,
    client: &Client,
    (node, directory): (&str, &str),
    out: &Path,
    Furnished { since, sent }: Furnished,
) -> Result<Vec<PathBuf>, Failure> {
    let root = std::fs::create_dir_all(out)
        .and_then(|()| out.canonicalize())
        .map_err(|error| Failure::because(Exit::Unable, format!("cannot make {}", out.display()), &error))?;
    let spared = cp::Spared { paths: private_paths(place, &root), since: Some(since) };
    let sent = match sent {
        // A node that was made again meanwhile has lost files that no stage deleted.
        Some((sent, change)) if directory == NewPipelineRun::WORKSPACE && change == last_change(client).await? => sent,
        _ => cp::Sent::default(),
    };
    awaiting("the copy of the workspace", cp::fetch(client, node, directory, root, spared, sent)).await
}

pub(super) async fn clone(Repo { url, branch, .. }: &Repo) -> Result<tempfile::TempDir, Failure> {
    let unable =
        |error: std::io::Error| Failure::because(Exit::Unable, "cannot clone the pipeline's `repo` with git", &error);
    let directory = tempfile::tempdir().map_err(unable)?;
    let mut git = tokio::process::Command::new("git");
    git.args(["-c", "protocol.ext.allow=never", "clone", "--quiet"])
        .args(branch.iter().map(|branch| format!("--branch={branch}")));
    git.args(["--", url]).arg(directory.path()).stdout(Stdio::null()).kill_on_drop(true);
    if !awaiting("the clone", git.status()).await.map_err(unable)?.success() {
        return Err(Failure::new(Exit::Failed, "git could not clone the pipeline's `repo`")
            .with_hint("--workspace DIR stands in for it"));
    }
    Ok(directory)
}
