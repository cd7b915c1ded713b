//! `reeve pipeline run` and `resume`.

use std::{path::PathBuf, time::Duration};

use reeve_client::{
    Client,
    wire::pipelines::{NewPipelineRun, PipelineError, PipelineRun, PipelineStatus, ResumePipelineRun},
};
use reeve_contracts::Timestamp;
use reeve_engine::now;
use reeve_sdl::pipeline::Pipeline;
use tokio_util::sync::CancellationToken;

use super::{
    input::{self, Input},
    lab::{self, Furnished, Standing},
    project, show,
};
use crate::{
    backend::BackendArgs,
    build::Request,
    cast::model::Choice,
    cli::{Format, Place, Report},
    commands::running,
    exit::{Exit, Failure, Outcome},
    patience::Interrupt,
    terminal::{self, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct Start {
    /// The pipeline
    name: String,
    #[command(flatten)]
    input: Input,
    /// The node to run in, if the scenario has several
    #[arg(long)]
    node: Option<String>,
    #[command(flatten)]
    setting: Setting,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Resume {
    /// The run
    id: String,
    /// Run this stage or group again though it succeeded, and all that follows it
    #[arg(long, value_name = "STAGE")]
    from: Option<String>,
    #[command(flatten)]
    setting: Setting,
}

#[derive(Debug, clap::Args)]
struct Setting {
    /// The directory that has `.studio`, or the project's folder itself. A scenario that is up has its own
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// Copy this to /workspace in the node. A new node gets the pipeline's `repo`, or else the project's directory
    #[arg(long, value_name = "DIR", value_parser = directory)]
    workspace: Option<PathBuf>,
    /// After a success, copy the node's workspace here
    #[arg(long, value_name = "DIR", value_parser = directory_or_nothing)]
    out: Option<PathBuf>,
    /// Leave the node up after a success too
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    backend: BackendArgs,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    model: Choice,
}

impl Setting {
    /// One repository laid over another would take its branches. `pipeline` is known if the node is built for it.
    fn check_out(&self, pipeline: Option<&Pipeline>) -> Result<(), Failure> {
        let Some(out) = self.out.as_ref().filter(|out| out.join(".git").exists()) else { return Ok(()) };
        let home = pipeline.filter(|it| it.repo.is_none()).map(|_| project::home(&self.project));
        if self.workspace.as_deref().or(home).is_some_and(|it| it.canonicalize().ok() == out.canonicalize().ok()) {
            return Ok(());
        }
        let why = format!("{} is a git repository, and the workspace does not come from it", out.display());
        Err(Failure::new(Exit::Refused, why).with_hint("name another --out, or give this one as --workspace too"))
    }

    /// Archives have whole seconds. A copy that begins on one is told from all that a node writes after it.
    async fn time_of_copy(&self) -> Timestamp {
        if self.out.as_ref().is_some_and(|out| out.read_dir().is_ok_and(|mut files| files.next().is_some())) {
            // Files' times come from a clock that is a tick behind.
            tokio::time::sleep(Duration::from_micros(1_020_000 - now().as_micros().unsigned_abs() % 1_000_000)).await;
        }
        now()
    }
}

fn directory(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such directory")
}

fn directory_or_nothing(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir() || !path.exists()).ok_or("it is no directory")
}

fn definition<'a>(request: &'a Request, name: &str) -> Result<&'a Pipeline, Failure> {
    let unknown = || {
        Failure::new(Exit::Refused, format!("the project has no pipeline `{name}`"))
            .with_hint("`reeve pipeline list` shows those that it has")
    };
    request.loaded.project().pipelines.get(name).ok_or_else(unknown)
}

pub(super) async fn start(
    place: &Place,
    Start { name, input, node, setting }: &Start,
    interrupt: &Interrupt,
) -> Outcome {
    let (mut run, chosen) = (NewPipelineRun::new(name, input.read()?), setting.model.settle().await?);
    (run.node, run.model, run.endpoint) = (node.clone(), chosen.start.model.clone(), chosen.start.endpoint.clone());
    // A project with a mistake makes no state.
    let used = place.connect_if_used().await?;
    let standing = match &used {
        Some(session) => lab::standing(&session.client).await?,
        None => Standing::Empty,
    };
    let mut request = (standing != Standing::Somebodys).then(|| project::load(&setting.project)).transpose()?;
    let pipeline = request.as_ref().map(|request| definition(request, name)).transpose()?;
    setting.check_out(pipeline)?;
    if let Some(pipeline) = pipeline {
        input::ask_for_the_rest(pipeline, &mut run.input).await;
        // The engine would say so only after an earlier run's node has made way.
        let unfit = |why| Failure::new(Exit::Refused, format!("the input of `{name}` {why}"));
        pipeline.input_schema.complete(run.input.clone()).map_err(unfit)?;
    }
    let session = match used {
        Some(session) => session,
        None => place.connect().await?,
    };
    let client = &session.client;
    if standing == Standing::LeftOver {
        lab::require_idle(place, client).await?;
        lab::take_down(client).await?;
    }
    let sitting =
        Sitting { place, client, setting, is_ours: request.is_some(), interrupted: running::defer(interrupt)? };
    let begun = async {
        let furnished = sitting.prepare(request.as_mut(), name, node.as_deref(), true).await?;
        match client.start_pipeline(&run).await {
            Err(error) if !sitting.is_ours => Err(Failure::from(error).with_hint(
                "a scenario is up here, so its project was used; --env NAME runs this in a node of its own",
            )),
            started => Ok((started?.run_id, furnished)),
        }
    };
    let outcome = sitting.see_through(begun.await, true).await;
    session.close().await;
    outcome
}

pub(super) async fn resume(place: &Place, Resume { id, from, setting }: &Resume, interrupt: &Interrupt) -> Outcome {
    let (chosen, session) = (setting.model.settle().await?, show::connect(place).await?);
    let client = &session.client;
    let (earlier, standing) = (client.pipeline_run(id).await?, lab::standing(client).await?);
    let sitting = Sitting {
        place,
        client,
        setting,
        is_ours: standing != Standing::Somebodys,
        interrupted: running::defer(interrupt)?,
    };
    let begun = async {
        if earlier.summary.status == PipelineStatus::Running && from.is_none() {
            return Ok((id.clone(), Furnished::earlier(first_start(client, &earlier).await)));
        }
        let mut request = sitting.is_ours.then(|| project::load(&setting.project)).transpose()?;
        let pipeline = request.as_ref().map(|request| definition(request, &earlier.summary.pipeline)).transpose()?;
        let is_furnished = standing == Standing::Empty || setting.workspace.is_some();
        if is_furnished || pipeline.is_some_and(|it| it.repo.is_some()) {
            setting.check_out(pipeline)?;
        }
        if standing == Standing::LeftOver {
            lab::require_idle(place, client).await?;
        } else if standing == Standing::Empty {
            terminal::warn("the run's node is gone, and with it the files that its finished stages wrote");
        }
        let prepared = sitting
            .prepare(request.as_mut(), &earlier.summary.pipeline, Some(&earlier.node), standing == Standing::Empty)
            .await?;
        let furnished = if is_furnished { prepared } else { Furnished::earlier(first_start(client, &earlier).await) };
        let mut how = ResumePipelineRun::default();
        (how.from, how.model, how.endpoint) = (from.clone(), chosen.start.model.clone(), chosen.start.endpoint.clone());
        Ok((client.resume_pipeline_run(id, &how).await?.run_id, furnished))
    };
    let outcome = sitting.see_through(begun.await, standing == Standing::Empty).await;
    session.close().await;
    outcome
}

/// When the oldest run began that `run` resumes, as far as their records are kept.
async fn first_start(client: &Client, run: &PipelineRun) -> Timestamp {
    let mut oldest = run.summary.clone();
    while let Some(id) = &oldest.resumes
        && let Ok(earlier) = client.pipeline_run(id).await
    {
        oldest = earlier.summary;
    }
    oldest.started_at
}

/// One run in one lab.
struct Sitting<'a> {
    place: &'a Place,
    client: &'a Client,
    setting: &'a Setting,
    /// Whether the lab is there only for pipelines' runs.
    is_ours: bool,
    interrupted: CancellationToken,
}

impl Sitting<'_> {
    /// `request` is the project's, if the lab is ours. A node that `is_new` has no workspace yet.
    async fn prepare(
        &self,
        request: Option<&mut Request>,
        pipeline: &str,
        node: Option<&str>,
        is_new: bool,
    ) -> Result<Furnished, Failure> {
        let Self { place, client, setting, interrupted, .. } = self;
        let (mut workspace, mut cloned) = (setting.workspace.clone(), None);
        if let Some(request) = request {
            match (&definition(request, pipeline)?.repo, is_new && workspace.is_none()) {
                (Some(repo), true) => cloned = Some(lab::clone(repo).await?),
                (None, true) => workspace = Some(project::home(&setting.project).to_owned()),
                (_, false) => {}
            }
            lab::build(place, client, request, &setting.backend, interrupted).await?;
        } else if setting.backend.is_given() {
            terminal::warn("a scenario is up here and is used as it is, whatever --backend, --image and --allow say");
        }
        let since = setting.time_of_copy().await;
        let Some(workspace) = workspace.as_deref().or(cloned.as_ref().map(|it| it.path())) else {
            return Ok(Furnished::earlier(since));
        };
        let node = match node {
            Some(node) => node.to_owned(),
            None => lab::only_node(client).await?,
        };
        lab::furnish(place, client, workspace, &node, since).await
    }

    /// A node that `is_new` is of no use if no run has begun in it.
    async fn see_through(&self, begun: Result<(String, Furnished), Failure>, is_new: bool) -> Outcome {
        let Self { place, client, setting, .. } = self;
        if begun.is_err() && self.is_ours && is_new && lab::standing(client).await? == Standing::LeftOver {
            lab::take_down(client).await?;
        }
        let (id, furnished) = begun?;
        let run = self.follow(&id).await.map_err(|failure| {
            failure.with_hint(format!("`{}` takes the run up", place.command("pipeline resume", &id)))
        })?;
        let has_succeeded = run.summary.status == PipelineStatus::Success;
        match setting.report.format {
            Format::Json => terminal::document(&run)?,
            Format::Text if has_succeeded => terminal::document(&run.output)?,
            Format::Text => {}
        }
        if !has_succeeded {
            return Err(self.failure(&run));
        }
        let clashes = match setting.out.as_ref().zip(run.directory.as_ref()) {
            Some((out, directory)) => lab::bring_back(place, client, (&run.node, directory), out, furnished).await?,
            None => Vec::new(),
        };
        for path in &clashes {
            let warning = format!("{} may hold your work, so it is kept in place of the node's", path.display());
            terminal::warn(words::harmless(&warning));
        }
        if !clashes.is_empty() {
            terminal::say(format_args!("The node stays up, and `{}` gets its files.", place.command("cp", "")));
        } else if self.is_ours && !setting.keep {
            lab::take_down(client).await?;
        }
        Ok(Exit::Done)
    }

    async fn follow(&self, id: &str) -> Result<PipelineRun, Failure> {
        terminal::say(format_args!("Run {id}."));
        let stopping = async {
            self.interrupted.cancelled().await;
            terminal::say("Interrupted: cancelling the run. Press Ctrl-C again to leave now.");
            self.client.cancel_pipeline_run(id).await?;
            std::future::pending::<Result<(), Failure>>().await
        };
        tokio::select! {
            followed = show::narrate(self.client, id) => followed?,
            stopped = stopping => stopped?,
        }
        let run = self.client.pipeline_run(id).await?;
        terminal::say(show::headline(&run.summary));
        Ok(run)
    }

    fn failure(&self, PipelineRun { summary, reason, .. }: &PipelineRun) -> Failure {
        let exit = match summary.error {
            _ if self.interrupted.is_cancelled() => Exit::Interrupted,
            Some(PipelineError::Configuration) => Exit::Refused,
            Some(error) if error.is_fault() => Exit::Failed,
            None if summary.status == PipelineStatus::Cancelled => Exit::Failed,
            _ => Exit::No,
        };
        let code = summary.error.map(|error| format!(" ({error})")).unwrap_or_default();
        let mut hint = format!("`{}` runs what is left", self.place.command("pipeline resume", &summary.id));
        if self.is_ours {
            hint += &format!("; the node keeps its files until `{}` or the next run", self.place.command("down", ""));
        }
        Failure::new(exit, format!("{}{code}", reason.as_deref().unwrap_or_default())).with_hint(hint)
    }
}
