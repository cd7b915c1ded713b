//! `reeve agent join`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use reeve_client::wire::agents::{self, Driver};
use serde_json::{Value, json};

use super::acting::{GATEWAY_VARIABLE, TOKEN_VARIABLE};
use crate::{
    cli::Place,
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    source,
    terminal::{self, words},
};

#[derive(Debug, Args)]
pub(crate) struct Join {
    /// Its name in the scenario
    agent: String,
    /// What to print
    #[arg(long, value_enum, default_value_t = Printed::Text)]
    format: Printed,
    /// The name of the program that plays the part, for the record
    #[arg(long)]
    name: Option<String>,
    /// That program's version
    #[arg(long, value_name = "VERSION")]
    client_version: Option<String>,
    /// That program's RAES implementation manifest, as JSON
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "client_version"])]
    manifest: Option<PathBuf>,
    /// Nobody watches the inbox: answer its questions so, and deny what needs approval
    #[arg(long)]
    unattended: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Printed {
    /// Variables, for a shell to evaluate
    Text,
    /// The agent, with its token
    Json,
    /// The configuration of an MCP client
    Mcp,
}

/// The request of a program other than the runner, whatever driver the side file names.
pub(super) fn from_outside() -> agents::Join {
    let mut join = agents::Join::default();
    join.driver = Some(Driver::External);
    join
}

pub(super) async fn run(place: &Place, args: Join) -> Outcome {
    let mut join = from_outside();
    (join.name, join.version, join.unattended) = (args.name, args.client_version, args.unattended);
    if let Some(file) = &args.manifest {
        let invalid = |error| Failure::because(Exit::Refused, format!("{} is not a manifest", file.display()), &error);
        let bytes = source::read_named(file)?;
        join.manifest = Some(
            reeve_contracts::strict::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
                .map_err(invalid)?,
        );
    }
    let joined = awaiting("the episode", super::connect(place).await?.client.join(&args.agent, &join)).await?;
    let gateway = place.server.as_ref().map(|url| format!("{}/gateway", url.trim_end_matches('/')));
    match args.format {
        Printed::Json => {
            let mut document = json!(joined);
            document["gateway"] = gateway.into();
            terminal::document(&document)?
        }
        Printed::Mcp => {
            let server = match gateway {
                Some(url) => {
                    json!({ "type": "http", "url": format!("{url}/mcp"), "headers": { "Authorization": format!("Bearer {}", joined.token) } })
                }
                None => bridge(place, &joined.agent.participant, &joined.token)?,
            };
            terminal::document(&json!({ "mcpServers": { "reeve": server } }))?
        }
        Printed::Text => {
            terminal::say(words::harmless(&format!("{} is in {}.", joined.agent.id, joined.agent.episode_id)));
            if gateway.is_none() {
                let call = place.command("agent call", &format!("{} task", words::quoted(&args.agent)));
                terminal::hint(format_args!(
                    "try `{call}`; --format mcp configures an MCP client, and --server gives a URL"
                ));
            }
            let variables = gateway.iter().map(|url| (GATEWAY_VARIABLE, url)).chain([(TOKEN_VARIABLE, &joined.token)]);
            let lines: Vec<_> =
                variables.map(|(name, value)| format!("export {name}={}", words::quoted(value))).collect();
            terminal::result(lines.join("\n"))?
        }
    }
    Ok(Exit::Done)
}

/// With no server there is no URL, so the client starts this program. It may do that in any directory.
fn bridge(place: &Place, agent: &str, token: &str) -> Result<Value, Failure> {
    let program = std::env::current_exe()
        .map_err(|error| Failure::because(Exit::Unable, "cannot find Reeve's own program", &error))?;
    let state = place.state_directory()?;
    let args = ["agent", "mcp", agent, "--state", &state.to_string_lossy(), "--env", place.env.as_str()];
    Ok(json!({ "type": "stdio", "command": program.to_string_lossy(), "args": args, "env": { TOKEN_VARIABLE: token } }))
}
