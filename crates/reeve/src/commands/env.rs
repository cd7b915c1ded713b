//! `reeve env`.

use std::time::Duration;

use clap::Subcommand;
use reeve_client::wire::Environments;
use reeve_engine::EnvironmentName;

use super::operating::upkeep;
use crate::{
    cli::{self, Place, Report, examples},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{self, Table, style},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Env {
    /// List the environments
    #[command(after_help = examples!("reeve env list", "reeve env list --format json"))]
    List(Report),
    /// Show or set what is done about drift in the environment
    #[command(after_help = examples!("reeve env policy report", "reeve env policy default --env staging"))]
    Policy {
        /// `default` leaves it to the server
        #[arg(value_parser = ["repair", "report", "off", "default"])]
        policy: Option<String>,
        #[command(flatten)]
        report: Report,
    },
    /// Show or set when the environment is taken down
    #[command(after_help = examples!("reeve env ttl 2h", "reeve env ttl off"))]
    Ttl {
        /// From now, such as `90m` or `2d`; or `off`
        #[arg(value_name = "TIME", value_parser = ttl)]
        ttl: Option<Ttl>,
        #[command(flatten)]
        report: Report,
    },
    /// Forget an environment that is down, with its history
    #[command(after_help = examples!("reeve env remove staging"))]
    Remove { name: EnvironmentName },
}

/// `None` is `off`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ttl(Option<Duration>);

fn ttl(text: &str) -> Result<Ttl, &'static str> {
    (text != "off").then(|| cli::lifetime(text)).transpose().map(Ttl)
}

pub(crate) async fn run(place: &Place, command: Env) -> Outcome {
    match command {
        Env::List(report) => list(place, report).await,
        Env::Policy { policy: None, report } | Env::Ttl { ttl: None, report } => {
            upkeep::change(place, report, async |client| client.upkeep().await).await
        }
        Env::Policy { policy: Some(policy), report } => {
            upkeep::change(place, report, async |client| client.set_repair_policy(policy.parse().ok()).await).await
        }
        Env::Ttl { ttl: Some(Ttl(ttl)), report } => {
            upkeep::change(place, report, async |client| client.set_ttl(ttl).await).await
        }
        Env::Remove { name } => remove(place, &name).await,
    }
}

async fn remove(place: &Place, name: &EnvironmentName) -> Outcome {
    let unknown = || Failure::new(Exit::Refused, format!("there is no environment `{name}` in {place}"));
    let session = place.connect_if_used().await?.ok_or_else(unknown)?;
    awaiting("the engine", session.client.clone().in_environment(name.as_str()).remove_environment()).await?;
    terminal::say(format_args!("Removed `{name}` and its history."));
    Ok(Exit::Done)
}

async fn list(place: &Place, report: Report) -> Outcome {
    let listed = match place.connect_if_used().await? {
        Some(session) => awaiting("the list", session.client.environments()).await?,
        None => Environments::default(),
    };
    report.format.list(&listed, table(&listed), format_args!("No environment is in {place}."))?;
    Ok(Exit::Done)
}

fn table(listed: &Environments) -> Table<5> {
    let mut table = Table::with_headings(["NAME", "SCENARIO", "BACKEND", "REVISION", "RESOURCES"]);
    for environment in listed.environments.iter().cloned() {
        table.push([
            (style::ACCENT, environment.name),
            environment.scenario_name.map_or((style::DIM, "none".into()), |name| (style::PLAIN, name)),
            (style::PLAIN, environment.backend),
            (style::PLAIN, environment.revision.to_string()),
            (style::PLAIN, environment.resources.to_string()),
        ]);
    }
    table
}
