//! `reeve run --repeat`: each copy has an environment of its own, which is forgotten afterwards.

use std::{
    collections::BTreeSet,
    fs::File,
    path::{Path, PathBuf},
    pin::pin,
    time::Instant,
};

use futures_util::{StreamExt, stream};
use reeve_client::{Client, Error, wire::PreviewDetail};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    follow, lab, output,
    run::{Args, defer},
    turn,
};
use crate::{
    build::Request,
    cast::{Cast, Voice, transcript},
    cli::Place,
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, LONGEST_SILENCE, awaiting},
    report::{Ground, Record, Report, Series, Sheet, Trial, styled},
    terminal::{
        self,
        style::{self, Paint},
        words,
    },
    waivers,
};

/// In a series' folder, and locked for as long as its command lives. A series that keeps its copies has none.
const LOCK: &str = "lock";
/// Of the name of a series, which its folder has too.
const PREFIX: &str = "repeat-";

pub(super) async fn run(
    place: &Place,
    client: &Client,
    mut request: Request,
    cast: &Cast,
    args: &Args,
    count: usize,
    interrupt: &Interrupt,
) -> Outcome {
    let standing = client.standing().await?;
    request.scenario.backend = request.scenario.backend.take().or(standing.scenario_name.and(standing.backend));
    request.scenario.directions.for_run = !args.keep;
    let name = format!("{PREFIX}{:08x}", fastrand::u32(..));
    // What stands in the way of every copy is told once.
    let first = client.clone().in_environment(&format!("{name}-1"));
    let preview = awaiting("the plan", first.preview(&request.scenario, PreviewDetail::Changes)).await?;
    if !preview.obstacles.is_empty() {
        return Err(request.explain_obstacles("the scenario cannot be built; nothing was changed", &preview.obstacles));
    }
    waivers::summarize(&preview.waivers, &place.command("plan", "FILE")).into_iter().for_each(terminal::say);

    let shelf = output::shelf(place);
    let folder = shelf.as_ref().map(|shelf| shelf.join(&name));
    let _alive = match folder.as_ref().filter(|_| !args.keep) {
        Some(folder) => Some(turn::lock(&folder.join(LOCK), &name).await?),
        None => None,
    };
    if let Some(shelf) = &shelf {
        awaiting("what an earlier series left to be removed", sweep(client, shelf)).await?;
    }

    let copies = Copies { client, request: &request, cast, args, name, folder, interrupted: defer(interrupt)? };
    let (series, left) = copies.run_all(count).await;
    let report = Report::Series(&series);
    let page = copies.folder.as_ref().and_then(|folder| output::shelve(folder, report));
    let written = args.output.write_files(report);
    args.output.print(report)?;
    if args.keep {
        terminal::say(format_args!("The copies stay up; `{}` names them.", place.command("env list", "")));
    }
    page.into_iter().for_each(|page| terminal::say(format_args!("Report: {}", page.display())));
    if let Some((environment, failure)) = left.first() {
        let why = failure.message.as_deref().unwrap_or_default();
        return Err(Failure::new(
            Exit::Failed,
            format!("{} could not be removed: {why}", words::count(left.len(), "lab")),
        )
        .with_hint(format!(
            "`{}` names them; take each down, as with `down --env {environment}`",
            place.command("env list", "")
        )));
    }
    written?;
    Ok(if copies.interrupted.is_cancelled() { Exit::Interrupted } else { series.outcome().into() })
}

/// For whoever looks for a copy's run where there is none: where the latest series left its reports, if one did.
pub(super) fn pointer(place: &Place) -> Option<String> {
    let folders = output::shelf(place)?.read_dir().ok()?.flatten();
    let series = folders.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)).map(|it| it.path());
    let (_, latest) =
        series.filter_map(|it| Some((it.join("report.json").metadata().ok()?.modified().ok()?, it))).max()?;
    Some(format!(
        "the reports and transcripts of the latest --repeat are in {}/; a copy's own environment, `{}-N`, stays only with --keep",
        latest.display(),
        latest.file_name()?.display(),
    ))
}

/// Gives the [`pointer()`] with a refusal that says that there is no such thing.
pub(crate) fn pointing(place: &Place, error: Error) -> Failure {
    let is_absent = matches!(&error, Error::Refused { status, .. } if *status == 404);
    let failure = Failure::from(error);
    Failure { hint: failure.hint.or_else(|| pointer(place).filter(|_| is_absent)), ..failure }
}

/// Removes the copies of each series whose command has died.
async fn sweep(client: &Client, shelf: &Path) -> Result<(), Failure> {
    let is_dead =
        |series: &str| File::open(shelf.join(series).join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_ok());
    for environment in client.environments().await?.environments {
        let copy = client.clone().in_environment(&environment.name);
        if environment.name.rsplit_once('-').is_some_and(|(series, _)| is_dead(series))
            && (environment.scenario_name.is_none() || lab::is_for_one_run(&copy).await?)
        {
            terminal::say(format_args!("Removing `{}`, which an earlier series left.", environment.name));
            remove(&copy).await?;
        }
    }
    Ok(())
}

async fn remove(copy: &Client) -> Result<(), Failure> {
    match copy.down().await {
        // Its build was never admitted.
        Err(Error::Refused { status, .. }) if status == 404 => return Ok(()),
        receipt => follow::carried_out(copy, receipt?).await?,
    }
    Ok(copy.remove_environment().await.map(drop)?)
}

struct Copies<'a> {
    client: &'a Client,
    request: &'a Request,
    cast: &'a Cast,
    args: &'a Args,
    name: String,
    folder: Option<PathBuf>,
    interrupted: CancellationToken,
}

struct Ended {
    copy: usize,
    trial: Trial,
    record: Option<Record>,
    removed: Result<(), Failure>,
}

impl Copies<'_> {
    /// Also returns the environments that could not be removed.
    async fn run_all(&self, count: usize) -> (Series, Vec<(String, Failure)>) {
        let (mut series, mut left, started) =
            (Series::new(&self.request.loaded.name, self.cast.owners.clone(), count), Vec::new(), Instant::now());
        let jobs = usize::from(self.args.jobs);
        let begun = stream::iter(1..=count).take_until(self.interrupted.cancelled());
        let mut ends = pin!(begun.map(|copy| self.run_one(copy)).buffer_unordered(jobs));
        let mut unended: BTreeSet<_> = (1..=count).collect();
        let say = |style, topic: &str, text: String| {
            terminal::say(format!(
                "  {:>5}  {:<10}  {text}",
                words::clock(started.elapsed()).paint(style::DIM),
                topic.paint(style)
            ));
        };
        loop {
            let Ok(next) = timeout(LONGEST_SILENCE, ends.next()).await else {
                let oldest = unended.first().unwrap_or(&count);
                say(style::NOTICE, "wait", format!("for copy {oldest}; {} of {count} have ended", series.ended()));
                continue;
            };
            let Some(Ended { copy, trial, record, removed }) = next else { return (series, left) };
            let (style, word) = styled(trial.sheet.outcome);
            let why = trial.sheet.reasons.first().and_then(|why| why.lines().next());
            let why = why.map(|why| format!(": {}", words::harmless(why))).unwrap_or_default();
            say(style, word, format!("copy {copy}, {}{why}", words::duration(trial.sheet.took)));
            left.extend(removed.err().map(|failure| (trial.environment.clone(), failure)));
            unended.remove(&copy);
            series.add(copy, trial, record);
        }
    }

    async fn run_one(&self, copy: usize) -> Ended {
        let environment = format!("{}-{copy}", self.name);
        let client = self.client.clone().in_environment(&environment);
        let (sheet, record) = match self.build_and_run(&client, &environment).await {
            Ok(record) => (record.sheet(), Some(record)),
            Err(failure) => (Sheet::unrun(&self.request.loaded.name, Vec::from_iter(failure.message)), None),
        };
        let folder = self.folder.as_ref().map(|folder| folder.join(copy.to_string()));
        if let Some((folder, record)) = folder.zip(record.as_ref())
            && output::shelve(&folder, Report::Run(record)).is_some()
        {
            transcript::shelve(&client, &folder, record.episodes.iter().map(|it| &it.agent)).await;
        }
        let removed = if self.args.keep { Ok(()) } else { remove(&client).await };
        Ended { copy, trial: Trial { environment, sheet }, record, removed }
    }

    async fn build_and_run(&self, client: &Client, environment: &str) -> Result<Record, Failure> {
        let receipt = client.up(&self.request.scenario).await?;
        let build = receipt.operation_id;
        if receipt.accepted && self.args.ttl.is_some() {
            client.set_ttl(self.args.ttl).await?;
        }
        let Some(built) = self.interrupted.run_until_cancelled(follow::carried_out(client, receipt)).await else {
            client.cancel(build).await?;
            return Err(Failure::new(Exit::Interrupted, "it was interrupted before the run began"));
        };
        built.map_err(|it| {
            Failure::new(it.exit, format!("it could not be built: {}", it.message.unwrap_or_default()))
        })?;
        let troupe = self.cast.enter(client, Voice::Silent, &self.interrupted).await?;
        let (run, ground) = match follow::start(client, self.args.speed, None).await {
            Ok(run) => (run.number, Ground::current(client).await?),
            Err(failure) => return Err(troupe.call_off(failure).await),
        };
        tokio::select! {
            followed = troupe.accompany(run, follow::in_silence(client, run)) => followed?,
            failure = follow::stop_when(client, run, !self.args.keep, &self.interrupted) => return Err(failure),
        }
        Ok(Record::read(client, environment, run, Some(ground)).await?.with_episodes(client, troupe.since()).await?)
    }
}
