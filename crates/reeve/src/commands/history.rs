//! `reeve history`.

use reeve_client::{
    Client,
    wire::{HistoryEntry, OperationQuery, PageQuery, Request, ResourceVersion},
};
use reeve_contracts::{Address, OperationState};
use serde_json::json;

use crate::{
    cli::{Place, Report},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    progress,
    terminal::{Table, style, words},
};

#[derive(Debug, clap::Args)]
pub(crate) struct History {
    /// Show what became of this resource instead, such as `web`, `content.page` or `provision.node.web`
    resource: Option<String>,
    /// Show at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(place: &Place, args: History) -> Outcome {
    if let Some(name) = &args.resource {
        return of_resource(place, name, &args).await;
    }
    let operations = newest(place, args.limit, async |client, before, limit| {
        client.operations(&OperationQuery::page(before, limit)).await.map(|page| (page.operations, page.next))
    });
    let operations = operations.await?;
    let none = format!("Nothing has happened in {}.", place.whereabouts());
    args.report.format.list(&json!({ "operations": operations }), table(&operations), none)?;
    Ok(Exit::Done)
}

async fn of_resource(place: &Place, name: &str, args: &History) -> Outcome {
    let session = super::connect(place).await?;
    let snapshot = awaiting("the snapshot", session.client.snapshot()).await?;
    let address = &address_of(name, snapshot.entries.keys())?;
    let versions = newest(place, args.limit, async |client, before, limit| {
        client.history_of(address, &PageQuery::new(before, limit)).await.map(|page| (page.versions, page.next))
    });
    let versions = versions.await?;
    args.report.format.print(&json!({ "versions": versions }), describe(&versions))?;
    Ok(Exit::Done)
}

/// What a name stands for, as with `--target`. What is no longer `held` takes its kind too, unless it was a node.
fn address_of<'a>(name: &str, held: impl Iterator<Item = &'a Address>) -> Result<Address, Failure> {
    let bears_it = |address: &&Address| {
        let tails = std::iter::successors(Some(address.as_str()), |tail| Some(tail.split_once('.')?.1));
        tails.take(3).any(|tail| tail == name)
    };
    let (bearers, node) = (held.filter(bears_it).collect::<Vec<_>>(), format!("provision.node.{name}"));
    let address = match bearers.as_slice() {
        [one] => one.to_string(),
        [] if words::kind_and_name(name).is_some() => name.to_owned(),
        [] if name.contains('.') => format!("provision.{name}"),
        [] => node,
        several if several.iter().any(|address| address.as_str() == node) => node,
        several => {
            let addresses: Vec<_> = several.iter().map(|address| address.as_str()).collect();
            let why = format!("`{name}` could be {}; give the address", addresses.join(" or "));
            return Err(Failure::new(Exit::Refused, why));
        }
    };
    address.parse().map_err(|_| Failure::new(Exit::Usage, format!("{name:?} is no resource's name or address")))
}

/// Up to `limit` rows of a list. `page` takes `before` and a limit, and gives rows and the next `before`.
pub(super) async fn newest<T>(
    place: &Place,
    limit: u32,
    page: impl AsyncFn(&Client, Option<u64>, u64) -> Result<(Vec<T>, Option<u64>), reeve_client::Error>,
) -> Result<Vec<T>, Failure> {
    let (mut rows, mut before) = (Vec::new(), None);
    let Some(session) = place.connect_if_used().await? else { return Ok(rows) };
    while let wanted @ 1.. = u64::from(limit).saturating_sub(rows.len() as u64) {
        let (more, next) = awaiting("the history", page(&session.client, before, wanted)).await?;
        rows.extend(more);
        before = next;
        if before.is_none() {
            break;
        }
    }
    Ok(rows)
}

/// The versions, and who chose the values of the latest.
fn describe(versions: &[ResourceVersion]) -> String {
    let mut table = Table::with_headings(["WHEN (UTC)", "REVISION", "ACTION", "BY", "OPERATION"]);
    for version in versions {
        table.push([
            (style::PLAIN, words::moment(version.at)),
            (style::PLAIN, version.revision.to_string()),
            (style::ACCENT, version.action.to_string()),
            (style::PLAIN, version.actor.clone()),
            (style::DIM, version.operation_id.to_string()),
        ]);
    }
    let Some(latest) = versions.first().filter(|it| !it.provenance.is_empty()) else { return table.to_string() };
    let mut choices = Table::with_headings(["FIELD", "REQUIREMENT", "ASKED AS", "CHOSEN"]);
    for it in &latest.provenance {
        let words = [&it.field_path, &it.requirement_kind, it.explicitness.as_str(), it.provenance.as_str()];
        choices.push(words.map(|word| (style::PLAIN, word.to_owned())));
    }
    format!("{table}\n\nAt revision {}:\n{choices}", latest.revision)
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
        let took = words::duration(status.updated_at.saturating_duration_since(status.submitted_at));
        let resumed = if status.context.parent_operation_id.is_some()
            && !matches!(entry.request, Request::Repair | Request::Resolve)
        {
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
