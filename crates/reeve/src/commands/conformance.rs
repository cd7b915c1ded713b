//! `reeve conformance`: judges a backend, a server, or RAES's published fixtures.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::ValueEnum;
use reeve_conformance::{Case, Error, Profile, Report, Suite, Verdict, fixtures};
use reeve_engine::EnvironmentName;
use tracing::Level;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    backend::BackendArgs,
    cli::{self, Place, examples},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    terminal::{self, words::harmless},
};

/// As in RAES, for fixtures that are judged with no manifest to choose by.
const USUAL_PROFILE: Profile = Profile::OrchestrationEvaluation;

#[derive(Debug, clap::Args)]
#[command(after_help = examples!(
    "reeve conformance --backend remote:./my-backend",
    "reeve conformance --url http://127.0.0.1:7338 --format junit >report.xml",
    "reeve conformance --corpus raes_contracts/_corpus --profile full-remote-control-plane",
))]
pub(crate) struct Conformance {
    #[command(flatten)]
    backend: BackendArgs,
    /// Judge the server at this URL instead of a backend, with an operator's token in REEVE_TOKEN
    #[arg(long, value_name = "URL", conflicts_with = "backend")]
    url: Option<String>,
    /// The profile to hold it to; by default, the widest that its manifest has the components for
    #[arg(long, value_parser = cli::one_of(Profile::ALL, Profile::as_str))]
    profile: Option<Profile>,
    /// Also judge the fixtures of this RAES corpus; with no --backend and no --url, only those
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Run only this group or case, such as `lifecycle` or `lifecycle/update`; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// After how long one call has hung
    #[arg(long, value_name = "TIME", value_parser = cli::duration, default_value = "2m")]
    timeout: Duration,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
}

pub(crate) async fn run(place: &Place, args: Conformance, interrupt: &Interrupt) -> Outcome {
    if args.url.is_some() && place.server.is_some() {
        return Err(Failure::new(Exit::Usage, "--url and --server both name the server to judge: give one"));
    }
    let url = args.url.as_deref().or(place.server.as_deref());
    if url.is_some() && args.backend.is_given() {
        let why = "a server is judged on the backend that it has: leave out --backend, --image and --allow";
        return Err(Failure::new(Exit::Usage, why));
    }
    // A corpus that cannot be read is found out now, and not after the long part.
    let published = args.corpus.as_deref().map(|corpus| judge_fixtures(corpus, args.profile.unwrap_or(USUAL_PROFILE)));
    let (mut report, shown) = match published.transpose()? {
        Some(_) if url.is_none() && !args.backend.is_given() && !args.only.is_empty() => {
            return Err(Failure::new(Exit::Usage, "--only chooses among the cases for a --backend or a --url"));
        }
        Some(published) if url.is_none() && !args.backend.is_given() => (published, 0),
        _ => {
            let live = judge_subject(place, &args, url, interrupt).await?;
            let shown = live.cases.len();
            (live, shown)
        }
    };
    if let Some(corpus) = args.corpus.as_deref().filter(|_| report.subject.is_some()) {
        report.extend(judge_fixtures(corpus, report.profile)?);
    }

    match args.format {
        Format::Text => {
            report.cases[shown..].iter().for_each(show);
            terminal::result(harmless(&report.summary().to_string()))?
        }
        Format::Json => terminal::document(&report)?,
        Format::Junit => terminal::result(report.to_junit().trim_end())?,
    }
    Ok(match report.verdict() {
        _ if interrupt.defer().is_cancelled() => Exit::Interrupted,
        Verdict::Passed => Exit::Done,
        Verdict::Failed => Exit::No,
        _ => Exit::Failed,
    })
}

async fn judge_subject(
    place: &Place,
    args: &Conformance,
    url: Option<&str>,
    interrupt: &Interrupt,
) -> Result<Report, Failure> {
    let mut suite = args.only.iter().fold(Suite::new().timeout(args.timeout), Suite::only);
    if let Some(profile) = args.profile {
        suite = suite.profile(profile);
    }
    if args.format == Format::Text {
        suite = suite.on_case(show);
    }
    let judged = match url {
        Some(url) => {
            let mut client = place.remote(url)?;
            if place.env != EnvironmentName::default() {
                client = client.in_environment(place.env.as_str());
            }
            awaiting("the cases to end", stoppable(suite, interrupt)?.judge_server(client)).await
        }
        None => {
            show_program_log();
            let opened = awaiting("the backend to start", args.backend.open()).await?;
            awaiting("the cases to end", stoppable(suite, interrupt)?.judge_backend(opened.backend)).await
        }
    };
    judged.map_err(unjudged)
}

/// A backend program's stderr goes to its engine's log, and here there is no engine.
fn show_program_log() {
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let lines = lines.without_time().with_level(false).with_target(false);
    let programs = Targets::new().with_target("reeve_backend_remote", Level::WARN);
    tracing_subscriber::registry().with(lines).with(programs).init();
}

/// Ctrl-C and SIGTERM both let the suite remove what it has made.
fn stoppable(suite: Suite, interrupt: &Interrupt) -> Result<Suite, Failure> {
    let (stop, terminated) = (interrupt.defer().clone(), engine::termination()?);
    let suite = suite.interrupted_by(stop.clone());
    tokio::spawn(async move {
        tokio::select! {
            () = stop.cancelled() => {}
            _ = terminated => stop.cancel(),
        }
        terminal::say("Stopping, once what the suite has made is removed.");
    });
    Ok(suite)
}

fn show(case: &Case) {
    // If stdout has failed, printing the summary says so.
    let _ = terminal::result(harmless(&case.to_string()));
}

fn judge_fixtures(corpus: &Path, profile: Profile) -> Result<Report, Failure> {
    fixtures::judge(corpus, profile).map_err(|error| Failure::because(Exit::Refused, "cannot judge the corpus", &error))
}

fn unjudged(error: Error) -> Failure {
    let failure = |exit| Failure::new(exit, error.to_string());
    match error {
        Error::UnknownCase(_) => failure(Exit::Usage).with_hint("a run without --only lists them all"),
        Error::Unauthorized(_) => failure(Exit::Refused).with_hint("put one in REEVE_TOKEN"),
        Error::Occupied(_) => failure(Exit::Refused)
            .with_hint("the suite deletes all that is where it works: name an empty environment or server"),
        Error::Host(ref host) => Failure { hint: host.hint().map(str::to_owned), ..failure(Exit::Unable) },
        Error::Unreachable(error) => error.into(),
        Error::NoManifest(_) => failure(Exit::Failed),
        Error::Interrupted => Failure::explained(Exit::Interrupted),
        _ => Failure::because(Exit::Unable, "cannot run the suite", &error),
    }
}
