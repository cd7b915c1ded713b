//! Acting as an agent: `reeve agent call` and `reeve agent mcp`.

use std::io::Read;

use clap::Args;
use reeve_client::{Client, ToolReply, wire::agents::Driver};
use serde_json::{Map, Value};

use crate::{
    cli::Place,
    engine::Session,
    exit::{Exit, Failure, Outcome},
    terminal::{self, words},
};

pub(crate) const GATEWAY_VARIABLE: &str = "REEVE_GATEWAY";
pub(crate) const TOKEN_VARIABLE: &str = "REEVE_AGENT_TOKEN";

#[derive(Debug, Args)]
pub(crate) struct Call {
    /// Its name in the scenario
    agent: String,
    /// Such as `task` or `exec`
    tool: String,
    /// A JSON object, or `-` to read one from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// With the key of an earlier call, get that one's answer and run nothing
    #[arg(long)]
    key: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A client with the token in the environment, if one is there. It then needs no operator's.
async fn with_own_token(place: &Place) -> Result<Option<(Client, Option<Session>)>, Failure> {
    let Some(token) = variable(TOKEN_VARIABLE) else { return Ok(None) };
    let gateway =
        variable(GATEWAY_VARIABLE).map(|url| url.trim_end_matches('/').trim_end_matches("/gateway").to_owned());
    if let Some(url) = place.server.as_ref().or(gateway.as_ref()) {
        return Ok(Some((place.remote_as(url, &token)?, None)));
    }
    let session = super::connect(place).await?;
    Ok(Some((session.client.as_agent(&token)?, Some(session))))
}

/// A token decides who acts, so one of another agent's is a mistake. One whose episode is over is refused later.
async fn check_holder(client: &Client, agent: &str) -> Result<(), Failure> {
    match client.heartbeat().await {
        Ok(holder) if agent.strip_prefix("participant.behavior.").unwrap_or(agent) != holder.participant => {
            Err(Failure::new(Exit::Usage, format!("{TOKEN_VARIABLE} is the token of `{}`", holder.participant)))
        }
        Err(reeve_client::Error::Refused { status, problem, .. }) if status == 401 => {
            Err(Failure::new(Exit::Refused, format!("{TOKEN_VARIABLE} is of no use here: {}", problem.detail)))
        }
        _ => Ok(()),
    }
}

pub(super) async fn mcp(place: &Place, agent: &str) -> Outcome {
    let (client, _session) = match with_own_token(place).await? {
        Some(reached) => check_holder(&reached.0, agent).await.map(|()| reached)?,
        None => {
            let session = super::connect(place).await?;
            let joined = session.client.join(agent, &super::joining::from_outside()).await?;
            (session.client.as_agent(&joined.token)?, Some(session))
        }
    };
    reeve_api::bridge_mcp(client)
        .await
        .map_err(|error| Failure::because(Exit::Failed, "the MCP client left", &error))?;
    Ok(Exit::Done)
}

pub(super) async fn call(place: &Place, Call { agent, tool, mut arguments, key }: Call) -> Outcome {
    if arguments == "-" {
        arguments.clear();
        std::io::stdin()
            .read_to_string(&mut arguments)
            .map_err(|error| Failure::because(Exit::Usage, "cannot read the arguments", &error))?;
    }
    let arguments: Map<String, Value> = serde_json::from_str(arguments.trim_start_matches('\u{feff}'))
        .map_err(|error| Failure::because(Exit::Usage, "the arguments are not a JSON object", &error))?;
    let (client, _session) = match with_own_token(place).await? {
        Some(reached) => check_holder(&reached.0, &agent).await.map(|()| reached)?,
        None => in_latest_episode(place, &agent).await?,
    };
    let client = key.map_or(client.clone(), |key| client.with_key(&key));
    let (shown, exit) = match client.call_tool(&tool, &arguments.into(), None).await? {
        ToolReply::Accepted(shown) => (shown, Exit::Done),
        ToolReply::Refused(shown) => (shown, Exit::Refused),
    };
    terminal::document(&shown).map(|()| exit)
}

/// It begins only a first episode: a stray call must not renew a budget.
async fn in_latest_episode(place: &Place, agent: &str) -> Result<(Client, Option<Session>), Failure> {
    let (session, mut join) = (super::connect(place).await?, super::joining::from_outside());
    match session.client.agent(agent).await {
        Ok(latest) => {
            if let Some(ending) = latest.ending {
                let again = place.command("agent join", &words::quoted(agent));
                let failure =
                    Failure::new(Exit::Refused, format!("the episode is over ({}): {}", ending.reason, ending.detail));
                return Err(failure.with_hint(format!("`{again}` begins another")));
            }
            join.driver = Some(latest.driver);
        }
        Err(reeve_client::Error::Refused { status, .. }) if status == 404 => join.driver = Some(Driver::External),
        Err(error) => return Err(error.into()),
    }
    let token = session.client.join(agent, &join).await?.token;
    Ok((session.client.as_agent(&token)?, Some(session)))
}
