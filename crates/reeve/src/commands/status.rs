//! `reeve status`.

use reeve_client::wire::{Condition, EnvironmentStatus, Node, ResourceStatus, Standing};

use super::operating::upkeep;
use crate::{
    cli::{Format, Place, Report},
    exit::{Exit, Outcome},
    patience::awaiting,
    progress,
    terminal::{
        self, Table,
        style::{self, Paint, Style},
        words,
    },
    waivers,
};

pub(crate) async fn run(place: &Place, report: Report) -> Outcome {
    let session = place.connect_if_used().await?;
    let status = match &session {
        Some(session) => awaiting("the backend to look", session.client.status()).await?,
        None => {
            let standing = Standing { environment: place.env.to_string(), ..Standing::default() };
            EnvironmentStatus { standing, ..EnvironmentStatus::default() }
        }
    };
    let standing = &status.standing;
    if report.format == Format::Json {
        terminal::document(&status)?;
    } else if standing.scenario_name.is_none() && everything(&status).next().is_none() && standing.operations.is_empty()
    {
        super::say_nothing_is_up(place, session.as_ref().map(|session| &session.client)).await;
    } else {
        terminal::result(describe(place, &status))?;
        advise(place, &status);
    }
    Ok(Exit::Done)
}

fn everything(status: &EnvironmentStatus) -> impl Iterator<Item = &ResourceStatus> {
    status.nodes.iter().map(|node| &node.status).chain(&status.resources)
}

fn is_ready(resource: &ResourceStatus) -> bool {
    resource.condition == Condition::Ready
}

fn is_as_meant(resource: &ResourceStatus) -> bool {
    is_ready(resource) || resource.condition == Condition::Stopped
}

fn describe(place: &Place, status: &EnvironmentStatus) -> String {
    let operations = status.standing.operations.iter().map(|entry| {
        let (state, id, actor) = (entry.status.state, entry.status.operation_id, &entry.status.context.actor_id);
        words::harmless(&format!("Operation {id} ({}, by {actor}) is {state}.", progress::request(entry)))
    });
    let nodes = (!status.nodes.is_empty()).then(|| nodes(&status.nodes).to_string());
    let upkeep = status.upkeep.iter().flat_map(|it| [upkeep::hindrance(place, it), it.expires_at.map(upkeep::expiry)]);
    let head: Vec<_> = [headline(status)].into_iter().chain(operations).chain(upkeep.flatten()).chain(nodes).collect();
    let sections = [Some(head.join("\n")), unready(&status.resources), waivers::list(&status.standing.not_realized)];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn headline(status: &EnvironmentStatus) -> String {
    let Standing { environment, scenario_name, backend, revision, operations, .. } = &status.standing;
    let all = |condition| everything(status).all(|resource| resource.condition == condition);
    let is_cut = status.nodes.iter().flat_map(|node| &node.interfaces).any(|interface| interface.down);
    let verdict = match () {
        () if !operations.is_empty() => "changing".paint(style::NOTICE),
        () if all(Condition::Ready) && !is_cut => "ready".paint(style::GOOD),
        () if everything(status).all(is_as_meant) => "partly down on purpose".paint(style::NOTICE),
        () if all(Condition::Missing) => "missing".paint(style::BAD),
        () if all(Condition::Unknown) => "unknown".paint(style::NOTICE),
        () => "degraded".paint(style::BAD),
    };
    let (name, backend) = (scenario_name.as_ref().unwrap_or(environment), backend.as_deref().unwrap_or("no backend"));
    let subject = words::harmless(&format!("{name} on {backend}, revision {revision}:"));
    let ready = status.nodes.iter().filter(|node| is_ready(&node.status)).count();
    format!("{} {verdict}, {ready} of {} ready", subject.bold(), words::count(status.nodes.len(), "node"))
}

fn nodes(nodes: &[Node]) -> Table<5> {
    let mut table = Table::with_headings(["NODE", "STATE", "ADDRESSES", "SERVICES", "NOTE"]);
    for node in nodes {
        let addresses = node
            .interfaces
            .iter()
            .map(|it| format!("{} {}{}", it.network, it.address, if it.down { " (down)" } else { "" }));
        let services = node.services.iter().map(|service| {
            format!("{}:{}{}", service.name, service.port, if service.listening { "" } else { " (closed)" })
        });
        let services = services.chain(node.ports.iter().map(|it| format!("{}->{}/{}", it.host, it.port, it.protocol)));
        let restarted = node.processes.iter().filter(|process| process.restarts > 0);
        let restarted =
            restarted.map(|it| format!("{} restarted {}", it.name, words::count(it.restarts as usize, "time")));
        table.push([
            (style::ACCENT, node.name.clone()),
            condition(node.status.condition),
            (style::PLAIN, addresses.collect::<Vec<_>>().join(", ")),
            (style::PLAIN, services.collect::<Vec<_>>().join(", ")),
            (style::PLAIN, node.status.note.iter().cloned().chain(restarted).collect::<Vec<_>>().join("; ")),
        ]);
    }
    table
}

fn unready(resources: &[ResourceStatus]) -> Option<String> {
    let mut unready = resources.iter().filter(|resource| !is_ready(resource)).peekable();
    unready.peek()?;
    let mut table = Table::indented();
    for ResourceStatus { address, condition: found, note, .. } in unready {
        let note = note.clone().unwrap_or_default();
        table.push([(style::PLAIN, words::resource(address.as_str())), condition(*found), (style::PLAIN, note)]);
    }
    Some(format!("{}\n{table}", "Not ready:".bold()))
}

pub(super) fn condition(condition: Condition) -> (Style, String) {
    let colour = match condition {
        Condition::Ready => style::GOOD,
        Condition::Drifted | Condition::Missing => style::BAD,
        _ => style::NOTICE,
    };
    (colour, condition.to_string())
}

fn advise(place: &Place, status: &EnvironmentStatus) {
    if !status.standing.operations.is_empty() || everything(status).all(is_as_meant) {
        return;
    }
    let has_ended_process =
        |node: &&Node| !is_as_meant(&node.status) && node.processes.iter().any(|it| it.exit.is_some());
    if let Some(node) = status.nodes.iter().find(has_ended_process) {
        terminal::hint(format_args!("`{}` may say why", place.command("logs", &words::harmless(&node.name))));
    }
    // `up` leaves alone what cannot be seen.
    if everything(status).all(|it| is_as_meant(it) || it.condition == Condition::Unknown) {
        return;
    }
    match status.scenario_path.as_deref().map(words::harmless) {
        Some(file) => {
            terminal::hint(format_args!("to repair it, run `reeve up` on {file} again, with the same options"))
        }
        None => terminal::hint(format_args!("`{}` removes what is left", place.command("down", ""))),
    }
}
