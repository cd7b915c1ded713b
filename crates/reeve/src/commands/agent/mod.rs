//! `reeve agent` and `reeve inbox`.

mod acting;
mod control;
pub(crate) mod inbox;
mod joining;
mod list;
mod mail;

use clap::{Args, Subcommand};
use reeve_client::wire::agents::Control;

use super::connect;
use crate::{
    cli::{Format, Place, Report, examples},
    exit::Outcome,
    patience::as_client,
};

#[derive(Debug, Subcommand)]
pub(crate) enum Agent {
    /// List each agent's latest episode
    #[command(after_help = examples!("reeve agent list", "reeve agent list --format json"))]
    List(Report),
    /// Begin an agent's episode, unless one is live, and print what its program needs
    #[command(after_help = examples!(
        "reeve agent join oncall --format mcp >.mcp.json",
        "eval \"$(reeve agent join oncall --server https://lab.example.org)\"",
    ))]
    Join(joining::Join),
    /// Serve an agent's tools to an MCP client, on standard input and output
    #[command(after_help = examples!("reeve agent mcp oncall"))]
    Mcp {
        /// Its name in the scenario
        agent: String,
    },
    /// Use one tool as an agent
    #[command(after_help = examples!("reeve agent call oncall task", "reeve agent call oncall exec '{\"command\": \"id\"}'"))]
    Call(acting::Call),
    /// Send an agent a message, or print a mailbox
    #[command(after_help = examples!("reeve agent mail oncall 'The audit starts at noon.'", "reeve agent mail human"))]
    Mail(mail::Mail),
    #[command(flatten)]
    Runner(Box<super::runner::Runner>),
    /// Hold an agent's new calls, and stop its clock
    #[command(after_help = examples!("reeve agent pause oncall"))]
    Pause(Target),
    /// Let a paused agent go on
    #[command(after_help = examples!("reeve agent resume oncall"))]
    Resume(Target),
    /// End an agent's episode, and kill its calls and delegates
    #[command(after_help = examples!("reeve agent abort oncall --reason 'it is looping'"))]
    Abort {
        #[command(flatten)]
        target: Target,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Put a text before an agent
    #[command(after_help = examples!("reeve agent steer oncall 'Read the runbook first.'"))]
    Steer {
        #[command(flatten)]
        target: Target,
        /// What it is told
        text: String,
    },
    /// Save an agent's conversation, memory and working directory, and print the checkpoint's id
    #[command(after_help = examples!("reeve agent checkpoint oncall"))]
    Checkpoint(Target),
    /// Begin a new episode from a checkpoint
    #[command(after_help = examples!("reeve agent restore oncall checkpoint-3f9c2a7b"))]
    Restore {
        #[command(flatten)]
        target: Target,
        /// Its id, as `checkpoint` printed it
        checkpoint: String,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Target {
    /// Its name in the scenario
    agent: String,
    /// How to print the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(crate) fn run(place: &Place, command: Agent) -> Outcome {
    let control = |target, control| as_client(async |_| control::run(place, target, control).await);
    match command {
        Agent::List(report) => as_client(async |_| list::run(place, report.format).await),
        Agent::Join(args) => as_client(async |_| joining::run(place, args).await),
        Agent::Mcp { agent } => as_client(async |_| acting::mcp(place, &agent).await),
        Agent::Call(args) => as_client(async |_| acting::call(place, args).await),
        Agent::Mail(args) => as_client(async |_| mail::run(place, args).await),
        Agent::Runner(command) => as_client(async |interrupt| super::runner::run(place, *command, interrupt).await),
        Agent::Pause(target) => control(target, Control::Pause {}),
        Agent::Resume(target) => control(target, Control::Resume {}),
        Agent::Abort { target, reason } => control(target, Control::Abort { reason, no_verdict: false }),
        Agent::Steer { target, text } => control(target, Control::Steer { text }),
        Agent::Checkpoint(target) => control(target, Control::Checkpoint {}),
        Agent::Restore { target, checkpoint } => control(target, Control::Restore { checkpoint }),
    }
}
