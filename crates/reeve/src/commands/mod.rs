//! The commands, in the order in which the help lists them. Each has a module, with its options.

mod agent;
mod apply;
mod audit;
mod authoring;
mod bridge;
mod builds;
mod completions;
mod conformance;
mod cp;
mod down;
mod dry_run;
mod env;
mod exec;
mod forward;
mod history;
mod logs;
mod man;
mod operating;
mod pipeline;
mod plan;
mod replica;
mod runner;
mod running;
mod serve;
mod snapshot;
mod status;
mod token;
mod tools;
mod up;
mod validate;
mod webhook;

use std::path::PathBuf;

use crate::{
    cli::{Cli, Place, Report, examples},
    engine,
    exit::{Exit, Failure, Outcome},
    patience::{as_client, as_engine},
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Check a scenario, and show each mistake at its place
    #[command(after_help = examples!("reeve validate lab.sdl.yaml", "reeve validate --strict lab.sdl.yaml"))]
    Validate(validate::Validate),
    /// Show what `up` would do now
    #[command(after_help = examples!(
        "reeve plan lab.sdl.yaml                         What would change, and why",
        "reeve plan lab.sdl.yaml --format json           RAES's dry run, from an empty snapshot",
        "reeve plan lab.sdl.yaml --format json --live    The real plan",
        "reeve plan lab.sdl.yaml --out lab.plan          Save it for review, and for `apply`",
    ))]
    Plan(plan::Plan),
    /// Show what would change between two scenarios, reading no state
    #[command(after_help = examples!("reeve reconcile before.sdl.yaml after.sdl.yaml"))]
    Reconcile(dry_run::Reconcile),
    /// Build a scenario, or apply what has changed, and leave it running
    #[command(after_help = examples!(
        "reeve up lab.sdl.yaml",
        "reeve up lab.sdl.yaml --var cpus=2 --stand-in --yes",
        "reeve up lab.sdl.yaml --target web --retries 2 --timeout web=5m",
    ))]
    Up(up::Up),
    /// Carry out a plan that `plan --out` saved, unless it is stale
    #[command(after_help = examples!("reeve plan lab.sdl.yaml --out lab.plan && reeve apply lab.plan"))]
    Apply(apply::Apply),
    #[command(flatten)]
    Running(running::Running),
    /// Let agents act in the environment, and control them
    #[command(subcommand, after_help = examples!("reeve agent join oncall --format mcp", "reeve agent list"))]
    Agent(agent::Agent),
    /// Check, run and follow a project's pipelines of agents and scripts
    #[command(subcommand, after_help = examples!("reeve pipeline validate", "reeve pipeline run review --input 'the parser'"))]
    Pipeline(pipeline::Pipeline),
    /// Build a program from contracts that say what each of its units must do
    #[command(subcommand, after_help = examples!("reeve build plan contracts.json", "reeve build apply contracts.json --out src"))]
    Build(builds::Build),
    /// Try a webhook's other end, or list what webhooks have sent
    #[command(subcommand, after_help = examples!("reeve webhook test lab.sdl.yaml", "reeve webhook deliveries"))]
    Webhook(webhook::Webhook),
    /// List the runner's models, or serve a scripted one
    #[command(subcommand, after_help = examples!("reeve model list", "reeve model serve fix.toml"))]
    Model(runner::Model),
    /// Show what agents wait for a person to decide, and decide it
    #[command(after_help = examples!("reeve inbox", "reeve inbox approve item-3f9c2a7b"))]
    Inbox(agent::inbox::Inbox),
    /// Remove all that `up` built, but the data of retained volumes
    #[command(after_help = examples!("reeve down", "reeve down --env staging"))]
    Down(down::Down),
    #[command(flatten)]
    Tool(tools::Tool),
    /// Look at each node now, and show what was not realized
    #[command(after_help = examples!("reeve status", "reeve status --format json"))]
    Status(Report),
    /// Print the RAES snapshot, as `GET /snapshot` gives it
    #[command(after_help = examples!("reeve snapshot | jq '.entries | keys'", "reeve snapshot --revision 3"))]
    Snapshot(snapshot::Snapshot),
    /// Run a command in a node
    #[command(after_help = examples!(
        "reeve exec web -- bash",
        "reeve exec web -- cat /etc/hosts",
        "reeve exec --user alice --timeout 30s client -- sh <script.sh",
    ))]
    #[command(override_usage = "reeve exec [OPTIONS] <NODE> -- <COMMAND>...")]
    Exec(exec::Exec),
    /// Copy a file or a directory into a node, or out of one
    #[command(after_help = examples!("reeve cp site web:/srv", "reeve cp web:/var/log/site.log ."))]
    Cp(cp::Cp),
    /// Make a node's TCP port reachable from this host, until interrupted
    #[command(after_help = examples!("reeve forward web:80", "reeve forward db:5432 --listen 15432"))]
    Forward(forward::Forward),
    /// Show what the nodes' processes have written
    #[command(after_help = examples!("reeve logs", "reeve logs -f web"))]
    Logs(logs::Logs),
    /// List past operations, or the versions of one resource, newest first
    #[command(after_help = examples!("reeve history", "reeve history web", "reeve history --limit 100 --format json"))]
    History(history::History),
    #[command(flatten)]
    Operating(operating::Operating),
    #[command(flatten)]
    Authoring(authoring::Authoring),
    /// Judge a backend or a server against RAES's profiles and Reeve's own cases
    Conformance(conformance::Conformance),
    /// Serve the HTTP API until interrupted
    #[command(after_help = examples!("reeve serve", "reeve serve --listen 127.0.0.1:9000 --backend sim"))]
    Serve(serve::Serve),
    /// Run a Python RAES backend as a `remote:` backend
    #[command(after_help = examples!(
        "reeve up lab.sdl.yaml --backend 'remote:reeve bridge raes_backend_stubs.stubs:create_stub_target'",
        "reeve up lab.sdl.yaml --backend 'remote:reeve bridge --python .venv/bin/python acme:create_target'",
    ))]
    Bridge(bridge::Args),
    /// List mutations and denials, newest first: the whole server's, or with --env one environment's
    #[command(after_help = examples!("reeve audit --denied", "reeve audit --env staging --actor ci"))]
    Audit(audit::Audit),
    /// Manage the API's bearer tokens
    #[command(subcommand, after_help = examples!("reeve token create --role operator", "reeve token list"))]
    Token(token::Token),
    /// Manage environments
    #[command(subcommand, after_help = examples!("reeve env list", "reeve env ttl 2h"))]
    Env(env::Env),
    /// Print the script with which a shell completes commands and options
    #[command(after_help = examples!(
        "source <(reeve completions bash)",
        "reeve completions zsh >~/.zfunc/_reeve",
        "reeve completions fish >~/.config/fish/completions/reeve.fish",
    ))]
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command
    #[command(after_help = examples!("reeve man ~/.local/share/man/man1"))]
    Man {
        /// Where to put them
        directory: PathBuf,
    },
    /// The engine that other commands start when none is running
    #[command(name = engine::ON_DEMAND_COMMAND, hide = true)]
    OnDemandEngine,
}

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
        Command::Snapshot(args) => as_client(async |_| snapshot::run(place, args).await),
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

/// For a command that needs a lab. A state directory that was never used has none, and is not made for asking.
async fn connect(place: &Place) -> Result<engine::Session, Failure> {
    place.connect_if_used().await?.ok_or_else(|| no_nodes(place))
}

fn no_nodes(place: &Place) -> Failure {
    Failure::new(Exit::Refused, format!("nothing is up in {}", place.whereabouts()))
        .with_hint(format!("build a scenario with `{}`", place.command("up", "FILE")))
}
