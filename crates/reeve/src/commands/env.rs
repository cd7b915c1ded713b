//! `reeve env`.

use reeve_client::wire::Environments;

use crate::{
    cli::{Env, Format, Place},
    exit::{Exit, Outcome},
    patience::awaiting,
    terminal::{self, Table, style},
};

pub(crate) async fn run(place: &Place, Env::List(report): Env) -> Outcome {
    let listed = match place.connect_if_used().await? {
        Some(session) => awaiting("the list", session.client.environments()).await?,
        None => Environments::default(),
    };
    match report.format {
        Format::Json => drop(terminal::document(&listed)?),
        Format::Text if listed.environments.is_empty() => terminal::say(format!("No environment is in {place}.")),
        Format::Text => drop(terminal::result(table(listed))?),
    }
    Ok(Exit::Done)
}

fn table(listed: Environments) -> Table<5> {
    let mut table = Table::with_headings(["NAME", "SCENARIO", "BACKEND", "REVISION", "RESOURCES"]);
    for environment in listed.environments {
        table.push([
            (style::ACCENT, environment.name),
            environment.scenario_name.map_or((style::DIM, "none".into()), |name| (style::PLAIN, name)),
            (style::PLAIN, environment.backend),
            (style::PLAIN, environment.revision.to_string()),
            (style::PLAIN, environment.resources.to_string()),
        ]);
    }
    table
}
