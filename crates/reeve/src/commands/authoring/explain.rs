//! `reeve explain`.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use reeve_client::wire::{Cause, Change, Preview, PreviewDetail};
use reeve_contracts::{Address, AuthorityMode, AuthoritySource, PlanScope, Waiver};
use reeve_planner::{Compiled, Decision};
use serde::Serialize;

use crate::{
    build::{self, Request},
    cli::{Build, Place, Report, Variables},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{
        Table,
        style::{self, Paint},
        words,
    },
    waivers,
};

/// The most addresses that are offered in place of one that is unclear.
const MOST_CANDIDATES: usize = 8;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A resource, such as `provision.node.web`, `nodes.web` or `web`
    address: String,
    /// The scenario file, unless it is the only one here
    file: Option<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    /// Explain what `up --stand-in` would do
    #[arg(long)]
    stand_in: bool,
    #[command(flatten)]
    report: Report,
}

/// Has no value of the scenario's but those that a plan shows.
#[derive(Serialize)]
struct Explanation<'a> {
    address: &'a Address,
    /// `None` if the scenario no longer has it.
    declared_at: Option<String>,
    /// The snapshot's. `None` if there is no environment.
    revision: Option<u64>,
    /// Its own change, and then each that the one before is due to.
    changes: Vec<&'a Change>,
    depends_on: &'a [Address],
    needed_by: Vec<&'a Address>,
    authority: Vec<Located>,
    waivers: Vec<Waiver>,
}

#[derive(Serialize)]
struct Located {
    #[serde(flatten)]
    decision: Decision,
    place: Option<String>,
    through_variable: bool,
}

pub(super) async fn run(place: &Place, args: Args) -> Outcome {
    let Args { address, file, variables, stand_in, report } = args;
    let request =
        Request::gather(&Build { file: super::scenario(file)?, variables, backend: Default::default(), stand_in })?;
    let preview = match place.connect_if_used().await? {
        Some(session) => {
            Some(awaiting("the plan", session.client.preview(&request.scenario, PreviewDetail::Changes)).await?)
        }
        None => None,
    };
    // Who decides what is the scenario's doing, so any target will do.
    let plan = reeve_planner::compile(&request.loaded, &reeve_planner::default_target(), &PlanScope::default());
    let explanation = Explanation::of(find(&address, &plan, preview.as_ref())?, &request, &plan, preview.as_ref());
    report.format.print(&explanation, explanation.render())?;
    Ok(Exit::Done)
}

/// The one resource, wanted or about to be deleted, that has this address, this end of one, or this declaration.
fn find<'a>(name: &str, plan: &'a Compiled, preview: Option<&'a Preview>) -> Result<&'a Address, Failure> {
    let changed = preview.into_iter().flat_map(|preview| &preview.changes).map(|change| &change.address);
    let all: BTreeSet<_> = plan.resources().iter().map(|resource| &resource.address).chain(changed).collect();
    let (ending, pointer) = (format!(".{name}"), format!("/{}", name.replacen('.', "/", 1)));
    let is_named =
        |it: &Address| it.as_str() == name || it.as_str().ends_with(&ending) || plan.pointer(it) == Some(&*pointer);
    let offer = |addresses: &[&Address]| {
        let names: Vec<_> = addresses.iter().take(MOST_CANDIDATES).map(|address| address.as_str()).collect();
        format!("try {}", names.join(", "))
    };
    let found: Vec<_> = all.iter().copied().filter(|address| is_named(address)).collect();
    match found[..] {
        [address] => Ok(address),
        [] => Err(Failure::new(Exit::Refused, format!("the plan has no resource `{name}`"))
            .with_hint("`reeve graph --of plan` shows every address")),
        _ => Err(Failure::new(Exit::Refused, format!("`{name}` names several resources")).with_hint(offer(&found))),
    }
}

impl<'a> Explanation<'a> {
    fn of(address: &'a Address, request: &Request, plan: &'a Compiled, preview: Option<&'a Preview>) -> Self {
        let locate = |pointer: &str| Some(request.source.path_of(&request.loaded.locate(pointer)?.to_string()));
        let located = |decision: Decision| {
            let pointer = decision.pointer.as_deref();
            let written = pointer.and_then(|pointer| request.loaded.written().at(pointer));
            let through_variable = written.is_some_and(|written| written.has_variable());
            Located { place: pointer.and_then(locate), through_variable, decision }
        };
        let dependants = plan.resources().iter().filter(|resource| resource.ordering_dependencies.contains(address));
        let waivers = preview.into_iter().flat_map(|preview| &preview.waivers);
        Self {
            address,
            declared_at: plan.pointer(address).and_then(locate),
            revision: preview.map(|preview| preview.revision),
            changes: preview.map(|preview| chain_of_causes(address, preview)).unwrap_or_default(),
            depends_on: plan.resource(address).map(|it| it.ordering_dependencies.as_slice()).unwrap_or_default(),
            needed_by: dependants.map(|resource| &resource.address).collect(),
            authority: plan.decisions(address).into_iter().map(located).collect(),
            waivers: waivers.filter(|waiver| waiver.address == address.as_str()).cloned().collect(),
        }
    }

    fn render(&self) -> String {
        let place =
            self.declared_at.as_deref().map_or("no longer in the scenario".into(), |at| format!("declared at {at}"));
        let heading = format!("{}, {}", self.address.bold(), words::harmless(&place));
        let sections =
            [Some(heading), Some(self.change()), self.order(), self.decisions(), waivers::list(&self.waivers)];
        sections.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    fn change(&self) -> String {
        let Some(revision) = self.revision else { return "Nothing is up, so `up` would create it.".into() };
        if self.changes.is_empty() {
            return format!("Against revision {revision}, `up` would leave it as it is.");
        }
        let mut table = Table::indented();
        for row in self.changes.iter().map(|change| build::row(change)) {
            let mut reasons = row.reasons.into_iter().map(|reason| (style::DIM, reason));
            let (resource, effect) = (words::resource(row.address.as_str()), row.effect.to_owned());
            table.push([(style::PLAIN, resource), (style::NOTICE, effect), reasons.next().unwrap_or_default()]);
            reasons.for_each(|reason| table.push([Default::default(), Default::default(), reason]));
        }
        format!("{}\n{table}", format!("Against revision {revision}:").bold())
    }

    fn order(&self) -> Option<String> {
        let line = |lead: &str, addresses: Vec<&Address>| {
            let names: Vec<_> = addresses.iter().map(|address| words::resource(address.as_str())).collect();
            (!names.is_empty()).then(|| format!("{} {}", lead.bold(), names.join(", ")))
        };
        let lines =
            [line("Built after:", self.depends_on.iter().collect()), line("Built before:", self.needed_by.clone())];
        lines.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
    }

    /// What the author wrote has a line each; the many unwritten concerns have a line for each decider.
    fn decisions(&self) -> Option<String> {
        let mut groups: Vec<(&Located, usize)> = Vec::new();
        for located in &self.authority {
            let is_alike =
                |other: &Located| (other.decision.mode, other.decider()) == (located.decision.mode, located.decider());
            match groups.iter_mut().find(|(other, _)| !located.is_written() && is_alike(other)) {
                Some((_, count)) => *count += 1,
                None => groups.push((located, 1)),
            }
        }
        groups.sort_by_key(|(located, count)| (!located.is_written(), *count));
        let mut table = Table::indented();
        for (located, count) in groups {
            let subject = match located.decision.field.as_str() {
                _ if count > 1 => format!("{count} unwritten concerns"),
                "" => "all of it".into(),
                field => field.into(),
            };
            let freedom = match located.decision.mode {
                AuthorityMode::Exact => "as written",
                AuthorityMode::Constrained => "within bounds",
                AuthorityMode::Open => "the backend chooses",
                AuthorityMode::Closed => "the backend adds nothing",
            };
            table.push([(style::PLAIN, subject), (style::ACCENT, freedom.into()), (style::DIM, located.decider())]);
        }
        (!self.authority.is_empty()).then(|| format!("{}\n{table}", "Who decides:".bold()))
    }
}

impl Located {
    fn is_written(&self) -> bool {
        matches!(self.decision.source, AuthoritySource::AuthoredLeaf | AuthoritySource::ProcessorDerived)
    }

    fn decider(&self) -> String {
        let who = match (self.decision.source, &self.decision.governing_scope) {
            (AuthoritySource::AuthoredScope, Some(scope)) => format!("the author's `realization`, for {scope}"),
            (AuthoritySource::ApparatusDefault | AuthoritySource::LegacyDefault, _) => "the language's default".into(),
            _ if self.through_variable => "the author, through a variable".into(),
            _ => "the author".into(),
        };
        self.place.iter().fold(who, |who, place| format!("{who}, at {place}"))
    }
}

fn chain_of_causes<'a>(address: &Address, preview: &'a Preview) -> Vec<&'a Change> {
    let mut unseen: HashMap<_, _> = preview.changes.iter().map(|change| (change.address.as_str(), change)).collect();
    let first = unseen.remove(address.as_str());
    let cause = |change: &&'a Change| match &change.cause {
        Some(Cause::Refresh { address }) => unseen.remove(address.as_str()),
        _ => None,
    };
    std::iter::successors(first, cause).collect()
}
