//! `reeve webhook`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use reeve_client::wire::webhooks::{Deliveries, DeliveryState};

use crate::{
    cli::{self, Format, Place, Variables, examples},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    source::Source,
    terminal::{self, Table, style, words},
};

#[derive(Debug, Subcommand)]
pub(crate) enum Webhook {
    /// From here, send a webhook's test request and a signed ping; exit 5 if one fails
    #[command(after_help = examples!("reeve webhook test lab.sdl.yaml", "reeve webhook test lab.sdl.yaml tracker"))]
    Test {
        /// The scenario whose side file has the webhook
        file: PathBuf,
        /// A [webhook] table. By default, each
        name: Option<String>,
        #[command(flatten)]
        variables: Variables,
    },
    /// List the events that webhooks have sent or are to send, newest first
    #[command(after_help = examples!("reeve webhook deliveries", "reeve webhook deliveries --format json"))]
    Deliveries(cli::Report),
}

pub(crate) async fn run(place: &Place, command: Webhook) -> Outcome {
    match command {
        Webhook::Test { file, name, variables } => test(&file, name.as_deref(), &variables).await,
        Webhook::Deliveries(report) => deliveries(place, report.format).await,
    }
}

async fn test(file: &Path, name: Option<&str>, variables: &Variables) -> Outcome {
    let source = Source::read(file)?;
    let scenario = source.load(&source.parameters(variables)?)?;
    let (mut table, mut passes) = (Table::with_headings(["WEBHOOK", "REQUEST", "RESULT"]), Vec::new());
    for (name, webhook) in scenario.side_file().webhook.iter().filter(|(it, _)| name.is_none_or(|name| name == *it)) {
        for (request, result) in awaiting(name, reeve_webhooks::probe(&scenario, webhook)).await {
            passes.push(result.is_ok());
            let result = result.map_or_else(|why| (style::BAD, why), |status| (style::GOOD, status));
            table.push([(style::PLAIN, name.clone()), (style::PLAIN, request.into()), result]);
        }
    }
    if passes.is_empty() {
        let which = name.map_or_else(|| "[webhook] table".into(), |name| format!("[webhook.{name}]"));
        let why = format!("the side file has no {which} with a `url`, or whose integration has a `test`");
        return Err(Failure::new(Exit::Refused, why));
    }
    terminal::result(table)?;
    Ok(if passes.contains(&false) { Exit::No } else { Exit::Done })
}

async fn deliveries(place: &Place, format: Format) -> Outcome {
    let listed = match place.connect_if_used().await? {
        Some(session) => session.client.webhook_deliveries().await?,
        None => Deliveries::default(),
    };
    let mut table = Table::with_headings(["QUEUED (UTC)", "WEBHOOK", "EVENT", "STATE", "ATTEMPTS", "NOTE"]);
    for it in &listed.deliveries {
        let colour = match it.state {
            DeliveryState::Delivered => style::GOOD,
            DeliveryState::Pending => style::NOTICE,
            _ => style::BAD,
        };
        table.push([
            (style::DIM, words::moment(it.queued_at)),
            (style::PLAIN, it.webhook.clone()),
            (style::PLAIN, it.event.clone()),
            (colour, it.state.to_string()),
            (style::PLAIN, it.attempts.to_string()),
            (style::DIM, it.problem.clone().unwrap_or_default()),
        ]);
    }
    format.list(&listed, table, "No webhook has had anything to send.")?;
    Ok(Exit::Done)
}
