//! `reeve history`.

use reeve_client::{
    Client,
    wire::{HistoryEntry, Request},
};
use reeve_contracts::OperationState;
use serde_json::json;

use crate::{
    cli::{Format, History, Place},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    progress,
    terminal::{self, Table, style, words},
};

pub(crate) async fn run(place: &Place, args: History) -> Outcome {
    let operations = match place.connect_if_used().await? {
        Some(session) => awaiting("the history", newest(&session.client, args.limit)).await?,
        None => Vec::new(),
    };
    match args.report.format {
        Format::Json => drop(terminal::document(&json!({ "operations": operations }))?),
        Format::Text if operations.is_empty() => {
            terminal::say(format!("Nothing has happened in {}.", place.whereabouts()))
        }
        Format::Text => drop(terminal::result(table(&operations))?),
    }
    Ok(Exit::Done)
}

async fn newest(client: &Client, limit: u32) -> Result<Vec<HistoryEntry>, Failure> {
    let (mut operations, mut before, mut wanted) = (Vec::new(), None, limit);
    loop {
        let page = client.history(before, wanted).await?;
        wanted = wanted.saturating_sub(page.operations.len().try_into().unwrap_or(u32::MAX));
        before = page.next;
        operations.extend(page.operations);
        if wanted == 0 || before.is_none() {
            return Ok(operations);
        }
    }
}

fn table(operations: &[HistoryEntry]) -> Table<8> {
    let mut table =
        Table::with_headings(["WHEN (UTC)", "REQUEST", "STATE", "CHANGED", "REVISION", "BY", "OPERATION", "TOOK"]);
    for entry in operations {
        let status = &entry.status;
        let colour = match status.state {
            OperationState::Succeeded => style::GOOD,
            OperationState::Failed | OperationState::Indeterminate => style::BAD,
            _ => style::NOTICE,
        };
        let took = words::duration(words::between(status.submitted_at, status.updated_at));
        let resumed = if status.context.parent_operation_id.is_some() && entry.request != Request::Repair {
            " (resumed)"
        } else {
            ""
        };
        table.push([
            (style::PLAIN, words::moment(status.submitted_at)),
            (style::PLAIN, progress::request(entry) + resumed),
            (colour, status.state.to_string()),
            (style::PLAIN, status.changed_addresses.len().to_string()),
            (style::PLAIN, entry.revision.map(|revision| revision.to_string()).unwrap_or_default()),
            (style::PLAIN, status.context.actor_id.clone()),
            (style::DIM, status.operation_id.to_string()),
            (style::DIM, if status.state.is_terminal() { took } else { String::new() }),
        ]);
    }
    table
}
