//! The command line's grammar and help.

use std::{net::SocketAddr, num::NonZeroU32, path::PathBuf, time::Duration};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
    parser::ValueSource,
};
use reeve_engine::{EnvironmentName, LONGEST_TTL, RepairPolicy};

use crate::{backend::BackendArgs, terminal::style};

/// The text that ends a command's help.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("\x1b[1m\x1b[32mExamples:\x1b[0m", $("\n  ", $line),+) };
}
pub(crate) use examples;

const STYLES: clap::builder::Styles = clap::builder::Styles::plain()
    .header(style::GOOD.bold())
    .usage(style::GOOD.bold())
    .literal(style::ACCENT.bold())
    .placeholder(style::ACCENT)
    .error(style::ERROR);

/// Turns a RAES scenario file into a running environment.
#[derive(Debug, Parser)]
#[command(name = "reeve", version, styles = STYLES, after_help = examples!(
    "reeve up lab.sdl.yaml    Build it; after an edit, apply only the change",
    "reeve exec web -- id     Run a command in a node",
    "reeve down               Remove it all",
))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) place: Place,
}

/// Which environment a command is about, and where its engine is.
#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Place {
    /// The directory that holds Reeve's state
    #[arg(long, global = true, value_name = "DIR", env = "REEVE_STATE", default_value = ".reeve")]
    pub(crate) state: PathBuf,
    /// The environment; one state directory holds many
    #[arg(long, global = true, value_name = "NAME", default_value_t)]
    pub(crate) env: EnvironmentName,
    /// Use the `reeve serve` at this URL, with the token in REEVE_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) server: Option<String>,
    /// Trust an https:// server only if an authority in this PEM file vouches for it
    #[arg(long, global = true, value_name = "FILE", env = "REEVE_CA")]
    pub(crate) ca: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) database: crate::database::Database,
    /// Whether `--env` was given, even as `default`.
    #[arg(skip)]
    pub(crate) names_env: bool,
}

impl Cli {
    /// Reads the process's arguments, or exits with help or a usage error.
    pub(crate) fn read() -> Self {
        let matches = Self::command().get_matches();
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        cli.place.names_env = matches.value_source("env") == Some(ValueSource::CommandLine);
        cli
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Check a scenario, and show each mistake at its place
    #[command(after_help = examples!("reeve validate lab.sdl.yaml", "reeve validate --strict lab.sdl.yaml"))]
    Validate(Validate),
    /// Show what `up` would do now
    #[command(after_help = examples!(
        "reeve plan lab.sdl.yaml                         What would change, and why",
        "reeve plan lab.sdl.yaml --format json           RAES's dry run, from an empty snapshot",
        "reeve plan lab.sdl.yaml --format json --live    The real plan",
        "reeve plan lab.sdl.yaml --out lab.plan          Save it for review, and for `apply`",
    ))]
    Plan(Plan),
    /// Show what would change between two scenarios, reading no state
    #[command(after_help = examples!("reeve reconcile before.sdl.yaml after.sdl.yaml"))]
    Reconcile(Reconcile),
    /// Build a scenario, or apply what has changed, and leave it running
    #[command(after_help = examples!("reeve up lab.sdl.yaml", "reeve up lab.sdl.yaml --var cpus=2 --stand-in --yes", "reeve up lab.sdl.yaml --target web --retries 2 --timeout web=5m"))]
    Up(Up),
    /// Carry out a plan that `plan --out` saved, unless it is stale
    #[command(after_help = examples!("reeve plan lab.sdl.yaml --out lab.plan && reeve apply lab.plan"))]
    Apply(crate::commands::apply::Apply),
    #[command(flatten)]
    Running(crate::commands::running::Running),
    /// Let agents act in the environment, and control them
    #[command(subcommand, after_help = examples!("reeve agent join oncall --format mcp", "reeve agent list"))]
    Agent(crate::commands::agent::Agent),
    /// Check, run and follow a project's pipelines of agents and scripts
    #[command(subcommand, after_help = examples!("reeve pipeline validate", "reeve pipeline run review --input 'the parser'"))]
    Pipeline(crate::commands::pipeline::Pipeline),

    /// Build a program from contracts that say what each of its units must do
    #[command(subcommand, after_help = examples!("reeve build plan contracts.json", "reeve build apply contracts.json --out src"))]
    Build(crate::commands::builds::Build),
    /// Try a webhook's other end, or list what webhooks have sent
    #[command(subcommand, after_help = examples!("reeve webhook test lab.sdl.yaml", "reeve webhook deliveries"))]
    Webhook(crate::commands::webhook::Webhook),
    /// List the runner's models, or serve a scripted one
    #[command(subcommand, after_help = examples!("reeve model list", "reeve model serve fix.toml"))]
    Model(crate::commands::runner::Model),
    /// Show what agents wait for a person to decide, and decide it
    #[command(after_help = examples!("reeve inbox", "reeve inbox approve item-3f9c2a7b"))]
    Inbox(crate::commands::agent::inbox::Inbox),
    /// Remove all that `up` built
    #[command(after_help = examples!("reeve down", "reeve down --env staging"))]
    Down(Down),
    #[command(flatten)]
    Tool(crate::commands::tools::Tool),
    /// Look at each node now, and show what was not realized
    #[command(after_help = examples!("reeve status", "reeve status --format json"))]
    Status(Report),
    /// Print the RAES snapshot, as `GET /snapshot` gives it
    #[command(after_help = examples!("reeve snapshot | jq '.entries | keys'", "reeve snapshot --revision 3"))]
    Snapshot(Snapshot),
    /// Run a command in a node
    #[command(after_help = examples!(
        "reeve exec web -- bash",
        "reeve exec web -- cat /etc/hosts",
        "reeve exec --user alice --timeout 30s client -- sh <script.sh",
    ))]
    #[command(override_usage = "reeve exec [OPTIONS] <NODE> -- <COMMAND>...")]
    Exec(Exec),
    /// Copy a file or a directory into a node, or out of one
    #[command(after_help = examples!("reeve cp site web:/srv", "reeve cp web:/var/log/site.log ."))]
    Cp(crate::commands::cp::Cp),
    /// Make a node's TCP port reachable from this host, until interrupted
    #[command(after_help = examples!("reeve forward web:80", "reeve forward db:5432 --listen 15432"))]
    Forward(crate::commands::forward::Forward),
    /// Show what the nodes' processes have written
    #[command(after_help = examples!("reeve logs", "reeve logs -f web"))]
    Logs(Logs),
    /// List past operations, or the versions of one resource, newest first
    #[command(after_help = examples!("reeve history", "reeve history web", "reeve history --limit 100 --format json"))]
    History(History),
    #[command(flatten)]
    Operating(crate::commands::operating::Operating),
    #[command(flatten)]
    Authoring(crate::commands::authoring::Authoring),
    /// Judge a backend or a server against RAES's profiles and Reeve's own cases
    Conformance(crate::commands::conformance::Conformance),
    /// Serve the HTTP API until interrupted
    #[command(after_help = examples!("reeve serve", "reeve serve --listen 127.0.0.1:9000 --backend sim"))]
    Serve(Serve),
    /// Run a Python RAES backend as a `remote:` backend
    #[command(after_help = examples!(
        "reeve up lab.sdl.yaml --backend 'remote:reeve bridge raes_backend_stubs.stubs:create_stub_target'",
        "reeve up lab.sdl.yaml --backend 'remote:reeve bridge --python .venv/bin/python acme:create_target'",
    ))]
    Bridge(crate::commands::bridge::Args),
    /// List mutations and denials, newest first: the whole server's, or with --env one environment's
    #[command(after_help = examples!("reeve audit --denied", "reeve audit --env staging --actor ci"))]
    Audit(crate::commands::audit::Audit),
    /// Manage the API's bearer tokens
    #[command(subcommand, after_help = examples!("reeve token create --role operator", "reeve token list"))]
    Token(crate::commands::token::Token),
    /// Manage environments
    #[command(subcommand, after_help = examples!("reeve env list", "reeve env ttl 2h"))]
    Env(crate::commands::env::Env),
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
    #[command(name = crate::engine::ON_DEMAND_COMMAND, hide = true)]
    OnDemandEngine,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Debug, Args)]
pub(crate) struct Report {
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub(crate) format: Format,
}

#[derive(Debug, Args)]
pub(crate) struct Variables {
    /// Set one of the scenario's variables; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) values: Vec<(String, String)>,
    /// Take variables from a YAML or JSON mapping; may be repeated. Later files win, and --var wins over all
    #[arg(long = "var-file", value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
}

/// A scenario, and how it is to be built.
#[derive(Debug, Args)]
pub(crate) struct Build {
    /// The scenario file
    pub(crate) file: PathBuf,
    #[command(flatten)]
    pub(crate) variables: Variables,
    #[command(flatten)]
    pub(crate) backend: BackendArgs,
    /// Build what can be built where the backend would refuse, and disclose the rest
    #[arg(long)]
    pub(crate) stand_in: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Validate {
    /// The scenario file
    pub(crate) file: PathBuf,
    /// Refuse a file that has warnings
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Plan {
    #[command(flatten)]
    pub(crate) build: Build,
    #[command(flatten)]
    pub(crate) aim: crate::directions::Aim,
    /// Make a dry run for this backend-manifest-v2 file, from an empty snapshot
    #[arg(long, value_name = "FILE", conflicts_with_all = ["live", "backend", "stand_in", "target", "replace"])]
    pub(crate) manifest: Option<PathBuf>,
    /// With `--format json`, describe the real plan instead of the dry run
    #[arg(long)]
    pub(crate) live: bool,
    /// Save the real plan in this file, for `reeve apply`. It holds no secret
    #[arg(long, value_name = "FILE", conflicts_with = "manifest")]
    pub(crate) out: Option<PathBuf>,
    /// Exit 5 if `up` would change anything
    #[arg(long, conflicts_with = "manifest")]
    pub(crate) check: bool,
    /// Refuse a file that has warnings
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) report: Report,
}

impl Plan {
    /// `--format json` alone means what it means to RAES. A backend's options ask for the real plan.
    pub(crate) fn is_dry_run(&self) -> bool {
        let names_backend = self.live
            || self.check
            || self.out.is_some()
            || self.build.backend.is_named()
            || self.build.stand_in
            || self.aim.is_given();
        self.manifest.is_some() || (self.report.format == Format::Json && !names_backend)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Reconcile {
    /// The scenario whose plan stands for what exists
    pub(crate) baseline: PathBuf,
    /// The scenario to plan against it
    pub(crate) candidate: PathBuf,
    #[command(flatten)]
    pub(crate) variables: Variables,
    /// Plan for this backend-manifest-v2 file
    #[arg(long, value_name = "FILE")]
    pub(crate) manifest: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Up {
    #[command(flatten)]
    pub(crate) build: Build,
    #[command(flatten)]
    pub(crate) aim: crate::directions::Aim,
    #[command(flatten)]
    pub(crate) patience: crate::directions::Patience,
    /// Delete and replace without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Stay, apply each edit of the files as it is saved, and have drift repaired
    #[arg(long)]
    #[arg(conflicts_with = "replace")]
    pub(crate) watch: bool,
    /// Take the lab down after this long, such as `90m` or `2d`; `reeve env ttl` changes it
    #[arg(long, value_name = "TIME", value_parser = lifetime)]
    pub(crate) ttl: Option<Duration>,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Down {
    /// Give each delete this long, and then remove the environment as a whole [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) timeout: Option<Duration>,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Snapshot {
    /// As it was at this revision
    #[arg(long, value_name = "N")]
    pub(crate) revision: Option<u64>,
    /// Accepted as on other commands; a snapshot is always JSON
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Exec {
    /// Run as this user instead of root
    #[arg(long, short)]
    pub(crate) user: Option<String>,
    /// Kill the command and its children after this long: seconds, or such as `500ms` or `2m`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) timeout: Option<Duration>,
    /// Give the command a terminal. By default it has one if stdin, stdout and stderr all are one
    #[arg(long, short, overrides_with = "no_tty")]
    pub(crate) tty: bool,
    /// Give the command no terminal
    #[arg(long, short = 'T', overrides_with = "tty")]
    pub(crate) no_tty: bool,
    /// Accepted as by Docker; stdin is always passed on
    #[arg(long, short, hide = true)]
    interactive: bool,
    /// A node, or one instance of it, such as `web-2`
    pub(crate) node: String,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub(crate) command: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Logs {
    /// Only this node
    pub(crate) node: Option<String>,
    /// Go on with each line as it is written. With `--format json`, each line is a document
    #[arg(long, short)]
    pub(crate) follow: bool,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct History {
    /// Show what became of this resource instead, such as `web`, `content.page` or `provision.node.web`
    pub(crate) resource: Option<String>,
    /// Show at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) limit: u32,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Serve {
    /// The address to listen on, or a port of loopback; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7338", value_parser = crate::commands::forward::address)]
    pub(crate) listen: SocketAddr,
    #[command(flatten)]
    pub(crate) backend: BackendArgs,
    /// What to do about drift in an environment that has no policy of its own
    #[arg(long, value_name = "POLICY", default_value = "repair", value_parser = repair_policy())]
    pub(crate) drift: RepairPolicy,
    /// Look this often, at most, for the drift of which no event tells, such as a changed file
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = interval)]
    pub(crate) drift_interval: Duration,
    /// Refuse a request whose body is larger, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) max_body: u16,
    /// Refuse a mutation while an environment has this many pending
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(32..))]
    pub(crate) queue_depth: u16,
    /// Refuse a caller's requests past this many a second, after a burst of twice as many
    #[arg(long, value_name = "N", default_value_t = reeve_api::Limits::default().callers.per_second)]
    pub(crate) rate_limit: NonZeroU32,
    /// Speak TLS with the certificate in this PEM file, followed by any intermediates
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,
    /// The certificate's private key, as a PEM file
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) replica: crate::commands::replica::ReplicaArgs,
}

fn repair_policy() -> impl TypedValueParser<Value = RepairPolicy> {
    PossibleValuesParser::new(RepairPolicy::ALL.iter().map(|policy| policy.as_str()))
        .try_map(|name| name.parse::<RepairPolicy>())
}

pub(crate) fn lifetime(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|ttl| *ttl <= LONGEST_TTL).ok_or("write at most `3650d`")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| *time <= Duration::from_hours(24)).ok_or("write at most `1d`")
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let exact = |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
            text.parse().and_then(exact).ok().and_then(|signed| signed.try_into().ok())
        }
    };
    parsed.filter(|time| !time.is_zero()).ok_or("write a time above zero, such as `30`, `500ms` or `2m`")
}
