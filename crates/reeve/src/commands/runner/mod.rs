//! The commands of the runner and its models.

mod chat;
mod model;

use clap::{Subcommand, ValueEnum};
use reeve_client::{
    Client, Error,
    wire::{
        agents::{AgentInfo, AgentQuery},
        runner::RunnerStart,
    },
};
use reeve_contracts::{Timestamp, episode::TerminalReason};

pub(crate) use self::model::{Model, run as model};
use crate::{
    cast::{
        model::Choice,
        transcript::{self, paragraph},
    },
    cli::{Place, examples},
    commands::running,
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    report,
    terminal::{self, Reader, words},
};

const MOST_HINTED: usize = 5;

#[derive(Debug, Subcommand)]
pub(crate) enum Runner {
    /// Have Reeve's runner play an agent in the lab that is up; exit 5 if it does not get as far as submitting
    #[command(after_help = examples!(
        "reeve agent run oncall",
        "reeve agent run oncall --model small --model-url http://127.0.0.1:8080/v1/",
    ))]
    Run {
        /// Its name in the scenario
        agent: String,
        /// Add this to its task
        #[arg(long, value_name = "TEXT")]
        instructions: Option<String>,
        /// Return at once, and leave it working
        #[arg(long, conflicts_with = "model_script")]
        detach: bool,
        #[command(flatten)]
        model: Choice,
    },
    /// Talk with an agent that the runner plays, a line at a time
    #[command(after_help = examples!("reeve agent chat oncall", "echo 'How full is the disk?' | reeve agent chat oncall"))]
    Chat(chat::Args),
    /// Show all that an agent was told, said and did in an episode
    #[command(after_help = examples!("reeve agent transcript oncall -f", "reeve agent transcript oncall --format atif"))]
    Transcript {
        /// Its name in the scenario
        agent: String,
        /// Go on until the episode ends
        #[arg(long, short)]
        follow: bool,
        /// How to print it
        #[arg(long, value_enum, default_value_t = Shape::Text)]
        format: Shape,
        /// An earlier episode, by its agent's id or its own
        #[arg(long, value_name = "ID")]
        id: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Shape {
    Text,
    /// An entry on each line, as `reeve model serve --replay` reads them
    Jsonl,
    /// The Agent Trajectory Interchange Format
    Atif,
}

pub(crate) async fn run(place: &Place, command: Runner, interrupt: &Interrupt) -> Outcome {
    let session = super::connect(place).await?;
    let outcome = carry_out(place, &session.client, command, interrupt).await;
    session.close().await;
    outcome
}

/// Has the runner play `agent`, or says how to end the episode that is in the way.
async fn start(place: &Place, client: &Client, agent: &str, start: &RunnerStart) -> Result<AgentInfo, Failure> {
    match client.run_agent(agent, start).await {
        Err(error @ Error::Refused { status, .. })
            if status == 409 && client.agent(agent).await.is_ok_and(|it| it.ending.is_none()) =>
        {
            let abort = place.command("agent abort", &words::quoted(agent));
            Err(Failure::from(error).with_hint(format!("`{abort}` ends that episode")))
        }
        other => Ok(other?),
    }
}

async fn episode(client: &Client, name: &str, id: &str) -> Result<AgentInfo, Failure> {
    let mut query = AgentQuery::default();
    query.since = Some(Timestamp::from_micros(0));
    let episodes = client.agents(query).await?.agents;
    let own = episodes.iter().rev().filter(|it| it.participant == name);
    own.clone().find(|it| it.id == id || it.episode_id == id).cloned().ok_or_else(|| {
        let latest = own.take(MOST_HINTED).map(|it| format!("{} ({})", it.id, words::moment(it.joined_at)));
        Failure::new(Exit::Refused, format!("`{name}` has had no such episode"))
            .with_hint(format!("its latest, newest first: {}", Vec::from_iter(latest).join(", ")))
    })
}

async fn carry_out(place: &Place, client: &Client, command: Runner, interrupt: &Interrupt) -> Outcome {
    match command {
        Runner::Run { agent, instructions, detach, model } => {
            let mut chosen = model.settle().await?;
            chosen.start.instructions = instructions;
            let agent = awaiting("the episode to begin", start(place, client, &agent, &chosen.start)).await?;
            if detach {
                return terminal::result(&agent.id).map(|()| Exit::Done);
            }
            let told = transcript::follow(client, &agent, |entry| {
                transcript::line(&agent, entry).into_iter().for_each(terminal::say);
                Ok(())
            });
            if interrupt.defer().run_until_cancelled(told).await.transpose()?.is_none() {
                let abort = place.command("agent abort", &words::quoted(&agent.participant));
                terminal::say(format_args!("It goes on working; `{abort}` ends the episode."));
                return Ok(Exit::Interrupted);
            }
            let agent = client.agent(&agent.participant).await?;
            terminal::result(report::agent_summary(&agent))?;
            Ok(match agent.ending {
                Some(ending) if ending.no_verdict => Exit::Failed,
                Some(ending) if ending.reason == TerminalReason::Completed => Exit::Done,
                _ => Exit::No,
            })
        }
        Runner::Chat(args) => chat::run(place, client, args).await,
        Runner::Transcript { agent, follow, format, id } => {
            let mut agent = client.agent(&agent).await.map_err(|error| running::pointing(place, error))?;
            if let Some(id) = id {
                agent = episode(client, &agent.participant, &id).await?;
            }
            let print = |entry: &_| {
                let reader = match format {
                    Shape::Text => paragraph(entry).map_or(Ok(Reader::Present), terminal::line)?,
                    Shape::Jsonl => terminal::document_on_a_line(entry)?,
                    Shape::Atif => Reader::Present,
                };
                if reader == Reader::Gone { Err(Failure::explained(Exit::Done)) } else { Ok(()) }
            };
            match (follow, format) {
                (true, _) => transcript::follow(client, &agent, print).await?,
                (false, Shape::Atif) => {}
                (false, _) => transcript::read(client, &agent, print).await?,
            }
            if format == Shape::Atif {
                terminal::document(&client.trajectory(&agent.participant, Some(&agent.id)).await?)?;
            }
            Ok(Exit::Done)
        }
    }
}
