//! What `plan` and `up` share: the request that they make of a file, and the words for what comes back.

use std::path::Path;

use reeve_bundle::Sources;
use reeve_client::wire::{self, Cause, Change, Effect, FieldChange, Obstacle, Preview};
use reeve_contracts::ChangeAction;
use reeve_sdl::{Parameters, Report, model::RegenerationScope};

use crate::{
    changes::{self, Row},
    cli::Build,
    exit::{Exit, Failure},
    source::{self, Source},
    terminal::{self, words},
    waivers,
};

/// The most fields of one resource that a plan lists.
const MOST_FIELDS: usize = 6;
/// One fault often stands in the way of every node, and the first few say all.
const MOST_OBSTACLES: usize = 10;

/// A scenario that is known to load, ready to be sent.
#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) scenario: wire::Scenario,
    pub(crate) source: Source,
    pub(crate) loaded: reeve_sdl::Scenario,
}

impl Request {
    /// Reads the file here, so that its mistakes are shown with their lines, and need no engine to be found.
    pub(crate) fn gather(build: &Build) -> Result<Self, Failure> {
        let source = Source::read(&build.file)?;
        let parameters = source.parameters(&build.variables)?;
        let mut request = Self::of(&build.file, source, &parameters)?;
        request.scenario.stand_in = build.stand_in;
        request.scenario.backend_options = build.backend.for_scenarios();
        Ok(request)
    }

    /// `file` is where `source` stands, which tells where its content's files are.
    pub(crate) fn of(file: &Path, source: Source, parameters: &Parameters) -> Result<Self, Failure> {
        let loaded = source.load(parameters)?;

        let mut scenario = wire::Scenario::new(source.bundle.root_text());
        scenario.path = Some(source.bundle.root_name().into());
        scenario.files = source.bundle.files().map(|(path, text)| (path.into(), text.into())).collect();
        scenario.side_file = source.bundle.side_file().map(Into::into);
        scenario.parameters = Some(parameters.iter().map(|(name, value)| (name.into(), value.clone())).collect());
        let sources = Sources::read(file, &loaded).map_err(|error| source::unread(file, &error))?;
        scenario.sources = sources.content.into_iter().map(|(name, files)| (name, on_the_wire(files))).collect();
        let context = |it: reeve_bundle::Context| wire::BuildContext::new(it.dockerfile, on_the_wire(it.files));
        scenario.build_contexts = sources.builds.into_iter().map(|(node, it)| (node, context(it))).collect();
        Ok(Self { scenario, source, loaded })
    }

    /// Whether the scenario has a value that each run gets anew.
    pub(crate) fn renews_with_each_run(&self) -> bool {
        self.loaded.generated_artifacts.values().any(|it| it.regeneration_scope == Some(RegenerationScope::PerRun))
    }

    /// Whether it may have commands, hooks or rights, which are part of no resource.
    pub(crate) fn has_rules(&self) -> bool {
        self.scenario.side_file.is_some() || !self.loaded.agents.is_empty()
    }

    pub(crate) fn warnings(&self) -> &Report {
        self.loaded.warnings()
    }

    pub(crate) fn check_buildable(&self) -> Result<(), Failure> {
        if self.warnings().stops_build() {
            return Err(Failure::new(Exit::Refused, "the scenario cannot be built as it is; nothing was changed"));
        }
        Ok(())
    }

    /// The failure for an error of the server's, with the obstacles shown if it has any.
    pub(crate) fn explain_refusal(&self, error: reeve_client::Error, consequence: &str) -> Failure {
        match error {
            reeve_client::Error::Refused { problem, .. } if !problem.obstacles.is_empty() => {
                self.explain_obstacles(&format!("{}; {consequence}", problem.detail), &problem.obstacles)
            }
            other => other.into(),
        }
    }

    /// Shows each obstacle at its line, and returns the failure that sums them up.
    pub(crate) fn explain_obstacles(&self, summary: &str, obstacles: &[Obstacle]) -> Failure {
        let shown_already = |obstacle: &&Obstacle| {
            let mut warnings = self.warnings().problems.iter();
            warnings.any(|warning| obstacle.code == warning.code && obstacle.place == Some(warning.place.to_string()))
        };
        let news: Vec<_> = obstacles.iter().filter(|obstacle| !shown_already(obstacle)).collect();
        for Obstacle { code, message, address, place, hint, .. } in news.iter().take(MOST_OBSTACLES) {
            let subject = address.as_deref().filter(|address| words::kind_and_name(address).is_some());
            let message = subject.map_or(message.clone(), |address| format!("{}: {message}", words::resource(address)));
            let place = place.as_deref().map(|place| self.source.path_of(place));
            terminal::error_at(code, &message, place.as_deref(), hint.as_deref());
        }
        if news.len() > MOST_OBSTACLES {
            terminal::say(format_args!("And {} more.", news.len() - MOST_OBSTACLES));
        }
        if obstacles.iter().all(|obstacle| obstacle.stand_in_waives) {
            let hint = "with --stand-in, Reeve builds what it can and reports the rest as not realized";
            return Failure::new(Exit::Refused, summary).with_hint(hint);
        }
        Failure::new(Exit::Refused, summary)
    }
}

fn on_the_wire(files: reeve_bundle::Files) -> wire::SourceFiles {
    files.into_iter().map(|(path, file)| (path, wire::SourceFile::new(file.bytes, file.executable))).collect()
}

pub(crate) fn describe(preview: &Preview) -> String {
    let Preview { scenario_name, backend, revision, .. } = preview;
    let heading = words::harmless(&format!("{scenario_name} on {backend}, against revision {revision}"));
    let changes = changes::render(&heading, news(preview).map(row));
    match waivers::list(&preview.waivers) {
        Some(waivers) => format!("{changes}\n\n{waivers}"),
        None => changes,
    }
}

/// Whether what would be in force is new, although no resource would show it.
pub(crate) fn changes_only_rules(preview: &Preview) -> bool {
    preview.revision > 0 && !preview.is_desired && !preview.is_targeted && news(preview).next().is_none()
}

/// RAES calls every account that has credentials an update; one that is not touched is no news.
pub(crate) fn news(preview: &Preview) -> impl Iterator<Item = &Change> {
    preview.changes.iter().filter(|it| (it.effect, &it.cause) != (Effect::RecordOnly, &Some(Cause::Credentials)))
}

/// Whether a change destroys something that is running.
pub(crate) fn is_destructive(change: &Change) -> bool {
    ends_resource(change) || ends_instances(change)
}

fn ends_resource(change: &Change) -> bool {
    change.action == ChangeAction::Delete || change.effect == Effect::Replace
}

/// A node whose count falls is changed in place, and its last instances go. Counts that are withheld may have fallen.
fn ends_instances(change: &Change) -> bool {
    let Some(Cause::Edited { fields }) = &change.cause else { return false };
    let falls = |(before, after): &(String, String)| after.parse::<u64>().ok() < before.parse().ok();
    is_node(change) && fields.iter().any(|field| field.path == "count" && field.values.as_ref().is_none_or(falls))
}

fn is_node(change: &Change) -> bool {
    matches!(words::kind_and_name(change.address.as_str()), Some(("node", _)))
}

pub(crate) fn row(change: &Change) -> Row<'_> {
    let effect = match (change.action, change.effect) {
        (ChangeAction::Delete, _) => "delete",
        (ChangeAction::Create, _) => "create",
        (_, Effect::RecordOnly) => changes::RECORD_ONLY,
        (_, Effect::InPlace) => "in place",
        (_, other) => other.as_str(),
    };
    let mut reasons = match &change.cause {
        Some(Cause::Edited { fields }) => edits(fields),
        Some(Cause::Credentials) => vec!["its credentials change".into()],
        Some(Cause::Refresh { address }) => vec![changes::because(address)],
        Some(Cause::Owed { reason }) => vec![reason.clone()],
        _ => Vec::new(),
    };
    reasons.extend(change.note.clone());
    if ends_resource(change) && is_node(change) {
        reasons.push("its files are lost".into());
    }
    Row { action: change.action, address: &change.address, effect, reasons }
}

fn edits(fields: &[FieldChange]) -> Vec<String> {
    let edit = |field: &FieldChange| match &field.values {
        Some((before, after)) => format!("{}: {before} -> {after}", field.path),
        None => field.path.clone(),
    };
    let more = (fields.len() > MOST_FIELDS).then(|| format!("and {} more", fields.len() - MOST_FIELDS));
    fields.iter().take(MOST_FIELDS).map(edit).chain(more).collect()
}
