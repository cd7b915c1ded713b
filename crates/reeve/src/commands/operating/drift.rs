//! `reeve drift`.

use reeve_client::wire::{Drift, ResourceStatus};

use crate::{
    cli::{Format, Place, Report},
    commands::status,
    exit::{Exit, Outcome},
    patience::awaiting,
    progress,
    terminal::{self, Table, style, words},
};

pub(super) async fn run(place: &Place, report: Report) -> Outcome {
    let drift = match place.connect_if_used().await? {
        Some(session) => awaiting("the backend to look", session.client.drift()).await?,
        None => Drift::default(),
    };
    match report.format {
        Format::Json => terminal::document(&drift)?,
        Format::Text if drift.scenario_name.is_none() && drift.resources == 0 => {
            terminal::say(format_args!("Nothing is up in {}.", place.whereabouts()));
        }
        Format::Text => {
            terminal::result(describe(place, &drift))?;
            advise(&drift);
        }
    }
    Ok(match (drift.drifted.len(), drift.unknown.len()) {
        (0, 0) => Exit::Done,
        (0, _) => Exit::Failed,
        _ => Exit::No,
    })
}

fn describe(place: &Place, drift: &Drift) -> String {
    let name = words::harmless(drift.scenario_name.as_deref().unwrap_or(place.env.as_str()));
    let looked_at = words::count(drift.resources, "resource");
    let Some(found) = words::tally(&[(drift.drifted.len(), "drifted"), (drift.unknown.len(), "could not be seen")])
    else {
        return format!("{name} has no drift in its {looked_at}.");
    };
    let mut table = Table::indented();
    for ResourceStatus { address, condition, note, .. } in drift.drifted.iter().chain(&drift.unknown) {
        let (resource, note) = (words::resource(address.as_str()), note.clone().unwrap_or_default());
        table.push([(style::PLAIN, resource), status::condition(*condition), (style::PLAIN, note)]);
    }
    format!("{name} has {looked_at}: {found}\n{table}")
}

fn advise(drift: &Drift) {
    match drift.operations.first() {
        _ if drift.drifted.is_empty() => {}
        Some(entry) => terminal::hint(words::harmless(&format!(
            "operation {} ({}) is still at work",
            entry.status.operation_id,
            progress::request(entry)
        ))),
        None => terminal::hint(
            "`reeve up` with the same options repairs it once; `reeve up --watch` and `reeve serve` keep it so",
        ),
    }
}
