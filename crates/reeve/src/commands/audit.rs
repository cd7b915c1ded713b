//! `reeve audit`.

use clap::Args;
use reeve_client::wire::{AuditEntry, AuditQuery};
use serde_json::json;

use super::history::newest;
use crate::{
    cli::{Place, Report},
    exit::{Exit, Outcome},
    terminal::{Table, style, words},
};

#[derive(Debug, Args)]
pub(crate) struct Audit {
    /// Only what the holders of this name did
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only what was denied
    #[arg(long)]
    denied: bool,
    /// Show at most this many
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    report: Report,
}

pub(crate) async fn run(place: &Place, args: Audit) -> Outcome {
    let records = newest(place, args.limit, async |client, before, limit| {
        let mut query = AuditQuery::default();
        (query.actor, query.allowed) = (args.actor.clone(), args.denied.then_some(false));
        (query.before, query.limit) = (before, Some(limit));
        let page = if place.names_env { client.audit(&query).await? } else { client.server_audit(&query).await? };
        Ok((page.records, page.next))
    });
    let records = records.await?;
    let none = format!("No such record is in {}.", place.whereabouts());
    args.report.format.list(&json!({ "records": records }), table(records), none)?;
    Ok(Exit::Done)
}

fn table(records: Vec<AuditEntry>) -> Table<5> {
    let mut table = Table::with_headings(["WHEN (UTC)", "ENVIRONMENT", "BY", "ACTION", "OUTCOME"]);
    for record in records {
        table.push([
            (style::PLAIN, words::moment(record.at)),
            (style::PLAIN, record.environment.unwrap_or_default()),
            record.actor.map_or((style::DIM, "anonymous".into()), |actor| (style::PLAIN, actor)),
            (style::PLAIN, record.action),
            match record.allowed {
                true => (style::GOOD, "allowed".into()),
                false => (style::BAD, format!("denied: {}", record.reason.unwrap_or_default())),
            },
        ]);
    }
    table
}
