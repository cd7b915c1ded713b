//! A module for each command.

pub(crate) mod agent;
pub(crate) mod apply;
pub(crate) mod audit;
pub(crate) mod authoring;
pub(crate) mod bridge;
pub(crate) mod builds;
mod completions;
pub(crate) mod conformance;
pub(crate) mod cp;
mod down;
mod dry_run;
pub(crate) mod env;
mod exec;
pub(crate) mod forward;
mod history;
mod logs;
mod man;
pub(crate) mod operating;
pub(crate) mod pipeline;
mod plan;
pub(crate) mod replica;
pub(crate) mod runner;
pub(crate) mod running;
mod serve;
mod snapshot;
mod status;
pub(crate) mod token;
pub(crate) mod tools;
mod up;
mod validate;
pub(crate) mod webhook;

use crate::{
    cli::{Cli, Command, Place},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::{as_client, as_engine},
};

pub(crate) fn run(Cli { command, place }: Cli) -> Outcome {
    let place = &place;
    match command {
        Command::Validate(args) => validate::run(&args),
        Command::Plan(args) if args.is_dry_run() => dry_run::plan(&args),
        Command::Reconcile(args) => dry_run::reconcile(&args),
        Command::Plan(args) => as_client(async |_| plan::run(place, args).await),
        Command::Up(args) if args.watch => {
            as_client(async |interrupt| operating::watch::run(place, &args, interrupt).await)
        }
        Command::Up(args) => as_client(async |interrupt| up::run(place, &args, interrupt).await),
        Command::Apply(args) => as_client(async |interrupt| apply::run(place, args, interrupt).await),
        Command::Down(args) => as_client(async |interrupt| down::run(place, args, interrupt).await),
        Command::Tool(tool) => as_client(async |interrupt| tools::run(place, tool, interrupt).await),
        Command::Status(report) => as_client(async |_| status::run(place, report).await),
        Command::Snapshot(args) => as_client(async |_| snapshot::run(place, args.revision).await),
        Command::Exec(args) => as_client(async |_| exec::run(place, args).await),
        Command::Cp(args) => as_client(async |_| cp::run(place, args).await),
        Command::Forward(args) => as_client(async |_| forward::run(place, args).await),
        Command::Logs(args) => as_client(async |_| logs::run(place, args).await),
        Command::History(args) => as_client(async |_| history::run(place, args).await),
        Command::Audit(args) => as_client(async |_| audit::run(place, args).await),
        Command::Token(command) => as_client(async |_| token::run(place, command).await),
        Command::Env(command) => as_client(async |_| env::run(place, command).await),
        Command::Agent(command) => agent::run(place, command),
        Command::Pipeline(command) => pipeline::run(place, command),
        Command::Model(command) => as_client(async |interrupt| runner::model(place, command, interrupt).await),
        Command::Build(command) => as_client(async |interrupt| builds::run(place, command, interrupt).await),
        Command::Webhook(command) => as_client(async |_| webhook::run(place, command).await),
        Command::Inbox(args) => as_client(async |_| agent::inbox::run(place, args).await),
        Command::Operating(command) => operating::run(place, command),
        Command::Running(command) => running::run(place, command),
        Command::Authoring(command) => authoring::run(place, command),
        Command::Completions { shell } => completions::run(shell),
        Command::Man { directory } => man::run(&directory),
        Command::Bridge(args) => bridge::run(&args),
        Command::Conformance(args) => as_engine(async |interrupt| conformance::run(place, args, interrupt).await),
        Command::Serve(args) => as_engine(async |interrupt| serve::run(place, args, interrupt).await),
        Command::OnDemandEngine => as_engine(async |_| engine::run_on_demand(place).await),
    }
}

fn refused_as_strict() -> Failure {
    Failure::new(Exit::Refused, "--strict refuses a scenario that has warnings")
}

/// Whoever believes that a whole state directory is idle may delete it, and leave its other labs running.
async fn say_nothing_is_up(place: &Place, client: Option<&reeve_client::Client>) {
    // A token for one environment may not list the rest.
    let listed = match client {
        Some(client) => client.environments().await.unwrap_or_default().environments,
        None => Vec::new(),
    };
    match listed.iter().find(|it| it.name != place.env.as_str() && it.scenario_name.is_some()) {
        None => crate::terminal::say(format_args!("Nothing is up in {}.", place.whereabouts())),
        Some(other) => {
            crate::terminal::say(format_args!("Nothing is up in `{}` of {place}.", place.env));
            let name = crate::terminal::words::harmless(&other.name);
            crate::terminal::hint(format_args!("`reeve env list` shows what is, such as {name}; --env chooses one"));
        }
    }
}

fn no_nodes(place: &Place) -> Failure {
    Failure::new(Exit::Refused, format!("nothing is up in {}", place.whereabouts()))
        .with_hint(format!("build a scenario with `{}`", place.command("up", "FILE")))
}
