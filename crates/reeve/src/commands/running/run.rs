//! `reeve run`.

use std::time::Duration;

use reeve_agents::runner::Keys;
use reeve_client::Client;
use reeve_contracts::{
    OperationId, OperationState,
    run::{RunOutcome, RunSummary},
};
use tokio_util::sync::CancellationToken;

use super::{
    follow,
    lab::{self, Footing},
    output::{self, Output},
    repeat,
    turn::Turn,
};
use crate::{
    build::Request,
    cast::{self, Cast, Troupe, Voice, transcript},
    cli::{self, Build, Place},
    commands::operating::upkeep,
    directions::{Aim, Patience},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    progress,
    report::{Ground, Record, Report, Shape, Sheet},
    terminal, waivers,
};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    build: Build,
    #[command(flatten)]
    pub(super) aim: Aim,
    #[command(flatten)]
    patience: Patience,
    /// In a lab that is up, delete and replace without asking
    #[arg(long, short)]
    pub(super) yes: bool,
    /// Leave up what was built
    #[arg(long)]
    pub(super) keep: bool,
    /// Score agents in a lab that is up even if earlier episodes have acted there
    #[arg(long, conflicts_with = "repeat")]
    pub(super) as_is: bool,
    /// Take the lab down after this long, whatever becomes of this command
    #[arg(long, value_name = "TIME", value_parser = cli::lifetime)]
    pub(super) ttl: Option<Duration>,
    /// Play the timeline this many times faster; timeouts and probes keep their pace
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = speed)]
    pub(super) speed: f64,
    /// Run this many isolated copies, and give pass rates
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    repeat: Option<u16>,
    /// Have this many copies up at once
    #[arg(long, short, value_name = "J", default_value_t = 1, requires = "repeat")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    pub(super) jobs: u16,
    #[command(flatten)]
    pub(super) output: Output,
    #[command(flatten)]
    cast: cast::Args,
}

fn speed(text: &str) -> Result<f64, String> {
    let speeds = reeve_client::wire::NewRun::SPEEDS;
    let speed = text.parse().ok().filter(|speed| speeds.contains(speed));
    speed.ok_or_else(|| format!("write a number from {} to {}", speeds.start(), speeds.end()))
}

pub(super) async fn run(place: &Place, args: &Args, interrupt: &Interrupt) -> Outcome {
    let mut request = Request::gather(&args.build)?;
    request.check_buildable()?;
    let cast = Cast::gather(&args.cast, &request.loaded).await?;
    if cast.is_empty() {
        warn_without_side_file(&request);
    }
    request.scenario.directions = args.aim.directions(&args.patience);
    let choice = args.build.backend.choice(place)?;
    let session = place.connect().await?;
    if session.has_launched() {
        cast.check(&request.loaded, Keys::InThisProcess)?;
    }
    request.scenario.backend = choice.name_for(place, &session.client).await?;
    let outcome = match args.repeat {
        Some(copies) => repeat::run(place, &session.client, request, &cast, args, copies.into(), interrupt).await,
        None => once(place, &session.client, request, &cast, args, interrupt).await,
    };
    session.close().await;
    outcome
}

/// A side file under another name would otherwise show only as steps that fail, or as injects that do no harm.
fn warn_without_side_file(Request { source, loaded, .. }: &Request) {
    if source.bundle.side_file().is_none() && !(loaded.workflows.is_empty() && loaded.injects.is_empty()) {
        let name = terminal::words::harmless(&source.path_of(&source.bundle.side_file_name()));
        terminal::hint(format_args!("there is no {name}, so no step or inject runs a command"));
    }
}

/// From now on the first Ctrl-C only cancels the token, and so does the SIGTERM with which CI systems end a job.
pub(crate) fn defer(interrupt: &Interrupt) -> Result<CancellationToken, Failure> {
    let (interrupted, terminated) = (interrupt.defer().child_token(), engine::termination()?);
    let token = interrupted.clone();
    tokio::spawn(async move {
        terminated.await;
        token.cancel();
    });
    Ok(interrupted)
}

async fn once(
    place: &Place,
    client: &Client,
    request: Request,
    cast: &Cast,
    args: &Args,
    interrupt: &Interrupt,
) -> Outcome {
    let turn = Turn::take(place).await?;
    let (footing, caveats) = lab::survey(place, client, &request, cast, args, &turn).await?;
    let mut sitting = Sitting { place, client, request, cast, args, turn, interrupted: defer(interrupt)? };
    let ran = sitting.build_and_run(footing).await.map(|record| record.with_caveats(caveats));

    // The report is safe before the lab goes, however that turns out.
    let unrun;
    let mut transcripts = Vec::new();
    let (report, page) = match &ran {
        Ok(record) => {
            let folder = output::folder_of_run(place, record.report.summary.number);
            let page = folder.as_ref().and_then(|folder| output::shelve(folder, Report::Run(record)));
            if let Some(folder) = folder.filter(|_| page.is_some()) {
                transcripts = transcript::shelve(client, &folder, record.episodes.iter().map(|it| &it.agent)).await;
            }
            (Report::Run(record), page)
        }
        Err(failure) => {
            unrun = Sheet::unrun(&sitting.request.loaded.name, failure.message.iter().cloned().collect());
            (Report::Unrun(&unrun), None)
        }
    };
    let written = args.output.write_files(report);
    let fate = sitting.clear_away().await;
    if ran.is_ok() || args.output.format != Shape::Text {
        args.output.print(report)?;
    }
    let page = page.map(|page| format!("Report: {}", page.display()));
    let notes: Vec<_> = fate.iter().flatten().cloned().chain(page).collect();
    if !notes.is_empty() {
        terminal::say(notes.join(" "));
    }
    transcripts.iter().for_each(|file| terminal::say(format_args!("Transcript: {}", file.display())));
    // An engine that is lost fails both in the same words.
    let record = ran.inspect_err(|failure| {
        fate.as_ref().err().filter(|it| it.message != failure.message).into_iter().for_each(terminal::explain);
    })?;
    sitting.turn.settle().and(fate).and(written)?;
    let outcome = record.report.summary.outcome.unwrap_or(RunOutcome::NoVerdict);
    if outcome == RunOutcome::Failed {
        hint_at_players(cast, &record);
    }
    Ok(if sitting.interrupted.is_cancelled() { Exit::Interrupted } else { outcome.into() })
}

fn hint_at_players(cast: &Cast, record: &Record) {
    for name in cast.uncast.iter().filter(|name| record.episodes.iter().all(|it| it.agent.participant != **name)) {
        terminal::hint(format_args!("nobody played `{name}`; add --agent {name}=runner or --agent {name}=COMMAND"));
    }
}

/// One run in one lab.
struct Sitting<'a> {
    place: &'a Place,
    client: &'a Client,
    request: Request,
    cast: &'a Cast,
    args: &'a Args,
    turn: Turn,
    interrupted: CancellationToken,
}

impl<'a> Sitting<'a> {
    async fn build_and_run(&mut self, footing: Footing) -> Result<Record, Failure> {
        let (client, args) = (self.client, self.args);
        let (run, troupe) = match footing {
            Footing::Join(run) => {
                terminal::say(format_args!("Taking up run {}, which was begun earlier.", run.number));
                self.turn.owe_report(run.number)?;
                (run, self.cast.take_up(client, Voice::Aloud).await?)
            }
            Footing::Start { built_by } => {
                upkeep::set_ttl(self.client, self.args.ttl).await?;
                self.start(built_by).await?
            }
            Footing::Build { for_run, base_revision } => self.build_and_start(for_run, base_revision).await?,
            Footing::Rebuild => {
                terminal::say("Taking down what an earlier run left.");
                self.take_down().await?;
                self.build_and_start(!args.keep, None).await?
            }
        };
        let ground = Ground::current(client).await?;
        waivers::summarize(&ground.not_realized, &self.place.command("plan", "FILE"))
            .into_iter()
            .for_each(terminal::say);
        // Nothing needs undoing in a lab that is about to go.
        let at_once = self.is_to_go().await?;
        let stopping = async {
            self.interrupted.cancelled().await;
            terminal::say("Interrupted: stopping the run. Press Ctrl-C again to leave now.");
            follow::stop_when(client, run.number, at_once, &self.interrupted).await
        };
        tokio::select! {
            followed = troupe.accompany(run.number, follow::aloud(client, &run)) => followed?,
            failure = stopping => return Err(failure),
        }
        let record = awaiting("the report", Record::read(client, self.place.env.as_str(), run.number, Some(ground)));
        Ok(record.await?.with_episodes(client, troupe.since()).await?)
    }

    async fn build_and_start(
        &mut self,
        for_run: bool,
        base_revision: Option<u64>,
    ) -> Result<(RunSummary, Troupe<'a>), Failure> {
        (self.request.scenario.directions.for_run, self.request.scenario.base_revision) = (for_run, base_revision);
        if self.request.renews_with_each_run() {
            self.request.scenario.run_id = format!("run-{:016x}", fastrand::u64(..)).try_into().ok();
        }
        let (request, interrupted) = (&self.request, &self.interrupted);
        self.go_on()?;
        let receipt = progress::admitted("the plan", self.client.up(&request.scenario), interrupted).await;
        let receipt = receipt.map_err(|error| request.explain_refusal(error, "nothing was changed"))?;
        if receipt.accepted {
            upkeep::set_ttl(self.client, self.args.ttl).await?;
        }
        let followed = progress::follow(self.client, receipt, interrupted).await?;
        if followed.status.state != OperationState::Succeeded {
            let failure = followed.failure(&format!("{} is not ready", request.loaded.name), Some(&request.source));
            let may_look = for_run && failure.exit != Exit::Interrupted;
            return Err(if may_look {
                failure.with_hint("with --keep, what was built stays to be looked at")
            } else {
                failure
            });
        }
        self.start(for_run.then_some(followed.status.operation_id)).await
    }

    async fn start(&self, built_by: Option<OperationId>) -> Result<(RunSummary, Troupe<'a>), Failure> {
        self.go_on()?;
        let troupe = self.cast.enter(self.client, Voice::Aloud, &self.interrupted).await?;
        match self.start_run(built_by).await {
            Ok(run) => Ok((run, troupe)),
            Err(failure) => Err(troupe.call_off(failure).await),
        }
    }

    async fn start_run(&self, built_by: Option<OperationId>) -> Result<RunSummary, Failure> {
        self.go_on()?;
        self.turn.owe_report(self.client.runs(None, 1).await?.runs.pop().map_or(1, |latest| latest.number + 1))?;
        awaiting("the run to start", follow::start(self.client, self.args.speed, built_by)).await
    }

    fn go_on(&self) -> Result<(), Failure> {
        let interruption = || Failure::new(Exit::Interrupted, "it was interrupted before the run began");
        if self.interrupted.is_cancelled() { Err(interruption()) } else { Ok(()) }
    }

    /// It asks afresh, since an `up` in the meantime makes the lab somebody's.
    async fn is_to_go(&self) -> Result<bool, Failure> {
        Ok(!self.args.keep && lab::is_for_one_run(self.client).await?)
    }

    /// Takes the lab down if it is ours, and says what became of it.
    async fn clear_away(&self) -> Result<Option<String>, Failure> {
        if self.is_to_go().await? {
            return self.take_down().await.map(|()| Some("Torn down.".into()));
        }
        let is_up = self.client.standing().await?.scenario_name.is_some();
        Ok(is_up.then(|| format!("The lab stays up until `{}`.", self.place.command("down", ""))))
    }

    async fn take_down(&self) -> Result<(), Failure> {
        if self.place.server.is_none() {
            engine::reserve::spend_if_short(&self.place.state);
        }
        let receipt = awaiting("the engine", self.client.down()).await?;
        awaiting("the lab to go down", follow::carried_out(self.client, receipt)).await.map_err(|failure| {
            let why = format!("not all was removed: {}", failure.message.unwrap_or_default());
            Failure::new(Exit::Failed, why)
                .with_hint(format!("`{}` removes what is left", self.place.command("down", "")))
        })
    }
}
