//! `reeve token`.

use std::time::Duration;

use clap::{Args, Subcommand};
use reeve_client::wire::{NewToken, Quota, TokenInfo, TokenState, Tokens};
use reeve_contracts::{Address, Role};

use super::operating::upkeep::span;
use crate::{
    cli::{self, Format, Place, Report, examples},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{self, Table, style, words},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Token {
    /// Make a token and print it; it cannot be shown again. With --env it holds for that environment alone
    #[command(after_help = examples!(
        "export REEVE_TOKEN=$(reeve token create --role operator --name ada)",
        "reeve token create --role backend --env staging --expires 12h --name ci",
        "reeve token create --role operator --name student --max-environments 2 --max-nodes 20 --max-lifetime 8h",
    ))]
    Create(Create),
    /// List the tokens that were made, without their secrets
    #[command(after_help = examples!("reeve token list", "reeve token list --format json"))]
    List(Report),
    /// End a token at once
    #[command(after_help = examples!("reeve token revoke 3f9c2a7be014"))]
    Revoke {
        /// Its id, as `reeve token list` shows it
        id: String,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Create {
    /// What its holder may do
    #[arg(long, value_parser = cli::one_of(Role::ALL, Role::as_str))]
    role: Role,
    /// Who holds it, as history and the audit trail will say
    #[arg(long)]
    name: Option<String>,
    /// How long it lasts, such as `30m`, `12h` or `7d`; or `never`
    #[arg(long, value_name = "TIME", default_value = "90d", value_parser = lifetime)]
    expires: Lifetime,
    /// Let it send control intents for this participant
    #[arg(long, value_name = "ADDRESS", requires = "controller")]
    participant: Option<Address>,
    /// The controller that it acts as there
    #[arg(long, value_name = "REF", requires = "participant")]
    controller: Option<String>,
    /// The most environments that it may have up at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_environments: Option<u64>,
    /// The most nodes that it may have up at once, in all its environments
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_nodes: Option<u64>,
    /// Take down what it brings up after this long
    #[arg(long, value_name = "TIME", value_parser = cli::lifetime)]
    max_lifetime: Option<Duration>,
}

/// In seconds, or for ever.
#[derive(Debug, Clone, Copy)]
struct Lifetime(Option<u64>);

fn lifetime(text: &str) -> Result<Lifetime, &'static str> {
    let seconds = || cli::duration(text).map(|time| time.as_secs().max(1));
    let seconds = (text != "never").then(seconds).transpose();
    seconds.map(Lifetime).map_err(|_| "write a time above zero, such as `30m`, `12h` or `7d`; or `never`")
}

pub(crate) async fn run(place: &Place, command: Token) -> Outcome {
    match command {
        Token::Create(args) => create(place, args).await?,
        Token::List(report) => list(place, report.format).await?,
        Token::Revoke { id } => revoke(place, &id).await?,
    }
    Ok(Exit::Done)
}

async fn create(place: &Place, args: Create) -> Result<(), Failure> {
    let mut wanted = NewToken::new(args.role);
    wanted.name = args.name;
    wanted.environment = place.names_env.then(|| place.env.to_string());
    wanted.expires_in_seconds = args.expires.0;
    if let Some((participant, controller)) = args.participant.zip(args.controller) {
        wanted = wanted.controlling(participant, controller);
    }
    let mut quota = Quota::default();
    (quota.environments, quota.nodes) = (args.max_environments, args.max_nodes);
    quota.lifetime_seconds = args.max_lifetime.map(|time| time.as_secs().max(1));
    wanted.quota = Some(quota).filter(|quota| *quota != Quota::default());
    let session = place.connect().await?;
    terminal::result(awaiting("the token", session.client.create_token(&wanted)).await?.token)
}

async fn list(place: &Place, format: Format) -> Result<(), Failure> {
    let mut listed = match place.connect_if_used().await? {
        Some(session) => awaiting("the list", session.client.tokens()).await?,
        None => Tokens::default(),
    };
    if place.names_env {
        listed.tokens.retain(|token| token.environment.as_ref().is_none_or(|name| name == place.env.as_str()));
    }
    format.list(&listed, table(&listed), format_args!("No token was made in {place}."))
}

async fn revoke(place: &Place, id: &str) -> Result<(), Failure> {
    let session = place.connect_if_used().await?;
    let session = session.ok_or_else(|| Failure::new(Exit::Refused, format!("no token was made in {place}")))?;
    let revoked = awaiting("the revocation", session.client.revoke_token(id)).await;
    let hint = || format!("`{}` shows the ids", place.command("token list", ""));
    let revoked =
        revoked.map_err(Failure::from).map_err(|it| Failure { hint: it.hint.or_else(|| Some(hint())), ..it })?;
    terminal::result(words::harmless(&format!("The token {} of {} is revoked.", revoked.id, revoked.name)))
}

/// Such as `environments 1/2, nodes 5/20, lifetime 8h`.
fn quota_of(token: &TokenInfo) -> String {
    let (quota, used) = (token.quota.unwrap_or_default(), token.used.unwrap_or_default());
    let limits = [
        quota.environments.map(|most| format!("environments {}/{most}", used.environments)),
        quota.nodes.map(|most| format!("nodes {}/{most}", used.nodes)),
        quota.lifetime_seconds.map(|seconds| format!("lifetime {}", span(Duration::from_secs(seconds)))),
    ];
    limits.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn table(listed: &Tokens) -> Table<8> {
    let mut table =
        Table::with_headings(["ID", "NAME", "ROLE", "ENVIRONMENT", "STATE", "EXPIRES (UTC)", "CONTROLS", "QUOTA"]);
    for token in listed.tokens.iter().cloned() {
        let quota = quota_of(&token);
        table.push([
            (style::ACCENT, token.id),
            (style::PLAIN, token.name),
            (style::PLAIN, token.role.to_string()),
            token.environment.map_or((style::DIM, "(all)".into()), |name| (style::PLAIN, name)),
            (if token.state == TokenState::Valid { style::GOOD } else { style::BAD }, token.state.to_string()),
            token.expires_at.map_or((style::DIM, "never".into()), |at| (style::PLAIN, words::moment(at))),
            (
                style::PLAIN,
                token.controls.map(|it| format!("{} as {}", it.participant, it.controller)).unwrap_or_default(),
            ),
            (style::PLAIN, quota),
        ]);
    }
    table
}
