//! `reeve gc`.

use clap::Args;
use reeve_client::{Client, wire::Orphans};
use reeve_contracts::{Address, OperationState};
use serde::Serialize;
use serde_json::json;

use crate::{
    cli::{Format, Place, Report},
    exit::{Exit, Failure, Outcome},
    patience::{Interrupt, awaiting},
    progress,
    terminal::{self, Table, style, words},
};

#[derive(Debug, Args)]
pub(crate) struct Gc {
    /// Remove what is listed without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    report: Report,
}

#[derive(Serialize)]
struct Orphan {
    environment: String,
    address: Address,
    removed: bool,
}

pub(super) async fn run(place: &Place, args: Gc, interrupt: &Interrupt) -> Outcome {
    let session = place.connect_if_used().await?;
    let (mut orphans, mut exit) = (Vec::new(), Exit::Done);
    if let Some(session) = &session {
        (orphans, exit) = survey(place, &session.client).await?;
    }
    if args.report.format == Format::Text && orphans.is_empty() {
        terminal::say(format_args!("No orphan was found in {}.", place.whereabouts()));
    } else if args.report.format == Format::Text {
        terminal::result(table(&orphans))?;
    }

    if let Some(session) = session.filter(|_| !orphans.is_empty()) {
        let question = format!("Remove {}, with any files in them?", words::count(orphans.len(), "orphan"));
        let may_ask = args.report.format == Format::Text && terminal::is_attended();
        if args.yes || (may_ask && terminal::confirm(&question).await) {
            for group in orphans.chunk_by_mut(|one, next| one.environment == next.environment) {
                if !collect(&session.client, group, interrupt).await? {
                    exit = Exit::Failed;
                }
            }
            let removed = orphans.iter().filter(|orphan| orphan.removed).count();
            terminal::say(format_args!("Removed {}.", words::count(removed, "orphan")));
        } else {
            terminal::hint(format_args!("nothing was removed; `{}` removes them", place.command("gc", "--yes")));
        }
        session.close().await;
    }
    if args.report.format == Format::Json {
        terminal::document(&json!({ "orphans": orphans }))?;
    }
    Ok(exit)
}

/// The orphans of every environment, or of the one that is named. One whose backend cannot answer does not hide those of the others.
async fn survey(place: &Place, client: &Client) -> Result<(Vec<Orphan>, Exit), Failure> {
    let (mut orphans, mut exit) = (Vec::new(), Exit::Done);
    let names = awaiting("the list", client.environments()).await?.environments.into_iter().map(|it| it.name);
    for name in names.filter(|name| !place.names_env || name == place.env.as_str()) {
        match awaiting("the backend to look", client.clone().in_environment(&name).orphans()).await {
            Ok(Orphans { addresses, .. }) => {
                let orphan = |address| Orphan { environment: name.clone(), address, removed: false };
                orphans.extend(addresses.into_iter().map(orphan));
            }
            Err(error) => {
                let failure = Failure::from(error);
                terminal::warn(words::harmless(&format!(
                    "`{name}` was not searched: {}",
                    failure.message.unwrap_or_default()
                )));
                exit = failure.exit;
            }
        }
    }
    Ok((orphans, exit))
}

/// Removes the orphans of one environment, and returns whether all went well.
async fn collect(client: &Client, orphans: &mut [Orphan], interrupt: &Interrupt) -> Result<bool, Failure> {
    let Some(first) = orphans.first() else { return Ok(true) };
    let client = client.clone().in_environment(&first.environment);
    let asked = Orphans::new(orphans.iter().map(|orphan| orphan.address.clone()).collect());
    let receipt = awaiting("the engine", client.collect(&asked)).await?;
    let followed = progress::follow(&client, receipt, interrupt.defer()).await?;
    for orphan in orphans {
        orphan.removed = followed.status.changed_addresses.binary_search(&orphan.address).is_ok();
    }
    let succeeded = followed.status.state == OperationState::Succeeded;
    if !succeeded {
        terminal::explain(&followed.failure("not all was removed", None));
    }
    Ok(succeeded)
}

fn table(orphans: &[Orphan]) -> Table<2> {
    let mut table = Table::with_headings(["ENVIRONMENT", "ORPHAN"]);
    for Orphan { environment, address, .. } in orphans {
        table.push([(style::ACCENT, environment.clone()), (style::PLAIN, words::resource(address.as_str()))]);
    }
    table
}
