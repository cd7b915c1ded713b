//! An operator's tools: `reset`, `stop`, `start`, `link`, `rollback` and `resolve`.

use std::time::Instant;

use clap::{Subcommand, ValueEnum};
use reeve_client::{
    Client,
    wire::{Resolution, Rollback},
};
use reeve_contracts::{OperationId, OperationState, Receipt};
use serde_json::json;

use crate::{
    cli::{Format, Place, Report, examples},
    exit::{Exit, Outcome},
    patience::{Interrupt, awaiting},
    progress,
    terminal::{self, words},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Tool {
    /// Delete one node and make it again as its scenario has it; its volumes stay
    #[command(after_help = examples!("reeve reset web"))]
    Reset {
        /// The node; all its instances are reset
        node: String,
        #[command(flatten)]
        report: Report,
    },
    /// End a node's processes and take it off its networks, until `start`; its files stay
    #[command(after_help = examples!("reeve stop db", "reeve stop web-2"))]
    Stop {
        /// A node, or one instance of it
        node: String,
        #[command(flatten)]
        report: Report,
    },
    /// Start a node that was stopped
    #[command(after_help = examples!("reeve start db"))]
    Start {
        /// A node, or one instance of it
        node: String,
        #[command(flatten)]
        report: Report,
    },
    /// Cut a node off from one of its networks, or join it again
    #[command(after_help = examples!("reeve link down web lan", "reeve link up web lan"))]
    Link {
        position: Position,
        /// A node, or one instance of it
        node: String,
        /// One of the node's `links`
        network: String,
        #[command(flatten)]
        report: Report,
    },
    /// Go back to the scenario of an earlier revision; files that were lost since stay lost
    #[command(after_help = examples!("reeve history       Shows the revisions", "reeve rollback 3"))]
    Rollback {
        /// A revision, as `history` shows it
        revision: u64,
        /// Delete and replace without asking
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        report: Report,
    },
    /// Put on record that the snapshot stands after an operation whose outcome is unknown
    #[command(after_help = examples!("reeve resolve 019b56c2-7a1e-7c3d-9f41-5b8e2d6a0c17"))]
    Resolve {
        /// An operation that `history` shows as indeterminate
        operation: OperationId,
        #[command(flatten)]
        report: Report,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum Position {
    Down,
    Up,
}

pub(crate) async fn run(place: &Place, tool: Tool, interrupt: &Interrupt) -> Outcome {
    let session = super::connect(place).await?;
    let client = &session.client;
    match tool {
        Tool::Reset { node, report } => {
            carry_out(client, client.reset(&node), &words::harmless(&node), "reset", report, interrupt).await
        }
        Tool::Stop { node, report } => {
            carry_out(client, client.stop_node(&node), &words::harmless(&node), "stopped", report, interrupt).await
        }
        Tool::Start { node, report } => {
            carry_out(client, client.start_node(&node), &words::harmless(&node), "started", report, interrupt).await
        }
        Tool::Link { position, node, network, report } => {
            let link = words::harmless(&format!("The link of {node} to {network}"));
            match position {
                Position::Down => {
                    carry_out(client, client.take_link_down(&node, &network), &link, "down", report, interrupt).await
                }
                Position::Up => {
                    carry_out(client, client.bring_link_up(&node, &network), &link, "up", report, interrupt).await
                }
            }
        }
        Tool::Rollback { revision, yes, report } => {
            let mut rollback = Rollback::to(revision);
            if !yes && terminal::is_attended() {
                let preview = awaiting("the plan", client.preview_rollback(&rollback)).await?;
                rollback.base_revision = super::up::consent_to(&preview).await?;
            }
            let subject = format!("The scenario of revision {revision}");
            carry_out(client, client.rollback(&rollback), &subject, "back", report, interrupt).await
        }
        Tool::Resolve { operation, report } => {
            // The same key each time, so that running the command twice resolves once.
            let keyed = client.with_key(&format!("resolve-{operation}"));
            let request = keyed.resolve(operation, Resolution::default());
            carry_out(client, request, &format!("Operation {operation}"), "resolved", report, interrupt).await
        }
    }
}

/// Follows a request to its end, and says whether `subject` is now `done`.
async fn carry_out(
    client: &Client,
    request: impl Future<Output = Result<Receipt, reeve_client::Error>>,
    subject: &str,
    done: &str,
    report: Report,
    interrupt: &Interrupt,
) -> Outcome {
    let (started, interrupted) = (Instant::now(), interrupt.defer());
    let receipt = progress::admitted("the plan", request, interrupted).await?;
    let followed = progress::follow(client, receipt, interrupted).await?;
    let revision = client.standing().await?.revision;
    if report.format == Format::Json {
        terminal::document(&json!({ "operation": followed.status, "revision": revision }))?;
    }
    if followed.status.state != OperationState::Succeeded {
        return Err(followed.failure(&format!("{subject} is not {done}"), None).with_hint("run the command again"));
    }
    if report.format == Format::Text {
        let summary = followed.tally.summary().unwrap_or_else(|| "no change".into());
        let took = words::duration(started.elapsed());
        terminal::result(format_args!("{subject} is {done}: {summary}, revision {revision}, {took}."))?;
    }
    Ok(Exit::Done)
}
