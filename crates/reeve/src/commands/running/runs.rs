//! `reeve runs`.

use clap::Subcommand;
use reeve_client::{Client, Error, wire::StopRun};
use reeve_contracts::{
    Receipt,
    run::{FiringState, RunHappening, RunOutcome, RunSummary},
    workflow::CancellationRequest,
};
use serde_json::json;

use super::{follow, output::Output, past, repeat};
use crate::{
    cli::{self, Format, Place, examples},
    commands::history,
    engine::Session,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    report::{Ground, Record, Report, styled},
    terminal::{self, Table, style, words},
};

const USUAL_LIMIT: u32 = 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: List,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List runs, newest first
    #[command(after_help = examples!("reeve runs list --limit 100 --format json"))]
    List(List),
    /// Print a run's report, as it stands or as it ended
    #[command(after_help = examples!("reeve runs show", "reeve runs show 3 --report run.html"))]
    Show(Look),
    /// Show what happens in a run until it ends, and exit as `run` would; Ctrl-C leaves it going
    #[command(after_help = examples!("reeve runs follow"))]
    Follow(Look),
    /// Stop the scenario's clock; workflows and probes go on
    #[command(after_help = examples!("reeve runs pause"))]
    Pause(Which),
    /// Let the scenario's clock go on
    #[command(after_help = examples!("reeve runs resume"))]
    Resume(Which),
    /// End a run early: cancel its workflows, let them compensate, and judge it as it stands
    #[command(after_help = examples!("reeve runs cancel", "reeve runs cancel --workflow rollout"))]
    Cancel {
        #[command(flatten)]
        which: Which,
        /// Neither compensate nor judge
        #[arg(long)]
        at_once: bool,
        /// Cancel only this workflow, and let the run go on
        #[arg(long, value_name = "NAME", conflicts_with = "at_once")]
        workflow: Option<String>,
    },
    /// Fire an inject now, and wait for it to end
    #[command(after_help = examples!("reeve runs fire outage"))]
    Fire {
        /// The inject's name in the scenario
        inject: String,
        #[command(flatten)]
        which: Which,
    },
}

#[derive(Debug, clap::Args)]
struct List {
    /// Show at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = USUAL_LIMIT, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    report: cli::Report,
}

#[derive(Debug, clap::Args)]
struct Look {
    /// The run's number [default: the latest]
    run: Option<u64>,
    #[command(flatten)]
    output: Output,
}

#[derive(Debug, clap::Args)]
struct Which {
    /// The run's number [default: the latest]
    run: Option<u64>,
    #[command(flatten)]
    report: cli::Report,
}

pub(super) async fn run(place: &Place, args: Args) -> Outcome {
    // The parser cannot refuse these without refusing the global options too.
    if args.command.is_some() && (args.list.limit, args.list.report.format) != (USUAL_LIMIT, Format::Text) {
        return Err(Failure::new(Exit::Usage, "--format and --limit go after the subcommand of `runs`"));
    }
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list(place, args).await,
        Command::Show(Look { run, output }) => {
            let (session, run) = find(place, run).await?;
            show(place, &session.client, &run, &output).await.map(|_| Exit::Done)
        }
        Command::Follow(Look { run, output }) => {
            let (session, run) = find(place, run).await?;
            follow::aloud(&session.client, &run).await?;
            Ok(show(place, &session.client, &run, &output).await?.unwrap_or(RunOutcome::NoVerdict).into())
        }
        Command::Pause(which) => {
            steer(place, which, "", async |client, run| ask(client, client.pause_run(run)).await).await
        }
        Command::Resume(which) => {
            steer(place, which, "", async |client, run| ask(client, client.resume_run(run)).await).await
        }
        Command::Cancel { which, workflow: Some(name), .. } => {
            let done = format!("Workflow {name} has ended. ");
            steer(place, which, &done, async |client, run| cancel_workflow(client, run, &name).await).await
        }
        Command::Cancel { which, at_once, .. } => {
            steer(place, which, "", async |client, run| stop(client, run, at_once).await).await
        }
        Command::Fire { inject, which } => {
            let done = format!("Fired {inject}. ");
            steer(place, which, &done, async |client, run| fire(client, run, &inject).await).await
        }
    }
}

/// The run of that number, or else the latest.
pub(super) async fn find(place: &Place, run: Option<u64>) -> Result<(Session, RunSummary), Failure> {
    let none = || {
        let hint =
            repeat::pointer(place).unwrap_or_else(|| format!("start one with `{}`", place.command("run", "FILE")));
        Failure::new(Exit::Refused, format!("there has been no run in {}", place.whereabouts())).with_hint(hint)
    };
    let session = place.connect_if_used().await?.ok_or_else(none)?;
    let summary = match run {
        Some(run) => {
            awaiting("the run", session.client.run(run)).await.map_err(|it| repeat::pointing(place, it))?.summary
        }
        None => awaiting("the run", session.client.runs(None, 1)).await?.runs.pop().ok_or_else(none)?,
    };
    Ok((session, summary))
}

async fn list(place: &Place, List { limit, report }: List) -> Outcome {
    let runs = history::newest(place, limit, async |client, before, limit| {
        client.runs(before, limit.try_into().unwrap_or(u32::MAX)).await.map(|page| (page.runs, page.next))
    });
    let runs = runs.await?;
    let none = format!("There has been no run in {}.", place.whereabouts());
    let pointer = (runs.is_empty() && report.format == Format::Text).then(|| repeat::pointer(place)).flatten();
    report.format.list(&json!({ "runs": runs }), table(runs), none)?;
    pointer.into_iter().for_each(terminal::hint);
    Ok(Exit::Done)
}

fn table(runs: Vec<RunSummary>) -> Table<6> {
    let mut table = Table::with_headings(["RUN", "SCENARIO", "STARTED (UTC)", "STATE", "OUTCOME", "TOOK"]);
    for run in runs {
        let took = run.ended_at.map(|end| words::duration(end.saturating_duration_since(run.started_at)));
        let (colour, outcome) = styled(run.outcome);
        table.push([
            (style::ACCENT, run.number.to_string()),
            (style::PLAIN, run.scenario_name),
            (style::PLAIN, words::moment(run.started_at)),
            (style::PLAIN, run.state.to_string()),
            (colour, outcome.into()),
            (style::DIM, took.unwrap_or_default()),
        ]);
    }
    table
}

async fn show(
    place: &Place,
    client: &Client,
    run: &RunSummary,
    output: &Output,
) -> Result<Option<RunOutcome>, Failure> {
    let read = async {
        let (ground, since) = match run.state.has_ended() {
            false => (Some(Ground::current(client).await?), None),
            true => match client.run_basis(run.number).await {
                Ok(basis) => {
                    let since = past::cast_since(client, run, &basis).await?;
                    (Some(Ground { backend: basis.backend, not_realized: basis.not_realized }), since)
                }
                // The reader's role may not know, or the history has forgotten.
                Err(Error::Refused { .. }) => (None, None),
                Err(error) => return Err(error),
            },
        };
        Record::read(client, place.env.as_str(), run.number, ground).await?.with_episodes(client, since).await
    };
    let record = awaiting("the report", read).await?;
    output.print(Report::Run(&record))?;
    output.write_files(Report::Run(&record))?;
    Ok(record.report.summary.outcome)
}

/// Does something to a run, and says what is `done` and how the run then stands.
async fn steer(
    place: &Place,
    which: Which,
    done: &str,
    act: impl AsyncFnOnce(&Client, u64) -> Result<(), Failure>,
) -> Outcome {
    let (session, run) = find(place, which.run).await?;
    awaiting("the run", act(&session.client, run.number)).await?;
    let run = session.client.run(run.number).await?.summary;
    match which.report.format {
        Format::Json => terminal::document(&run)?,
        Format::Text => {
            terminal::result(format_args!("{}Run {} is {}.", words::harmless(done), run.number, run.state))?
        }
    }
    Ok(Exit::Done)
}

async fn ask(client: &Client, request: impl Future<Output = Result<Receipt, Error>>) -> Result<(), Failure> {
    follow::carried_out(client, request.await?).await
}

async fn stop(client: &Client, run: u64, at_once: bool) -> Result<(), Failure> {
    let mut how = StopRun::default();
    how.at_once = at_once;
    ask(client, client.stop_run(run, &how)).await?;
    follow::in_silence(client, run).await
}

async fn cancel_workflow(client: &Client, run: u64, name: &str) -> Result<(), Failure> {
    let workflows = client.run(run).await?.workflows;
    let Some(workflow) = workflows.iter().find(|workflow| workflow.name == name) else {
        let names: Vec<_> = workflows.iter().map(|workflow| workflow.name.as_str()).collect();
        return Err(Failure::new(Exit::Refused, format!("run {run} has no workflow `{name}`"))
            .with_hint(format!("it has: {}", names.join(", "))));
    };
    let mut request = CancellationRequest::default();
    request.run_id = Some(workflow.result.run_id.clone());
    ask(client, client.cancel_workflow(&workflow.address, &request)).await
}

async fn fire(client: &Client, run: u64, inject: &str) -> Result<(), Failure> {
    let mut page = client.run_events_so_far(run, 0).await?;
    while !page.events.is_empty() {
        page = client.run_events_so_far(run, page.next).await?;
    }
    ask(client, client.fire_inject(run, inject)).await?;
    while !page.ended {
        page = client.run_events(run, page.next).await?;
        for event in &page.events {
            let RunHappening::Firing { firing } = &event.happening else { continue };
            match firing.state {
                _ if firing.script.is_some() || firing.name != inject => {}
                FiringState::Fired => return Ok(()),
                FiringState::Failed | FiringState::Skipped => {
                    let why = firing.why.as_deref().unwrap_or_default();
                    return Err(Failure::new(Exit::Failed, format!("`{inject}` failed: {why}")));
                }
                _ => {}
            }
        }
    }
    Err(Failure::new(Exit::Failed, format!("run {run} ended before `{inject}` did")))
}
