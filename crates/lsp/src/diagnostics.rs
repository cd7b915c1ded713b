//! What `reeve validate` would say, by file.

use std::collections::BTreeMap;

use gen_lsp_types::{Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Message};
use reeve_sdl::{Problem, Severity};

use crate::{
    positions,
    workspace::{Gathered, Workspace},
};

const IMPORT_CODE: &str = "sdl.import";

/// By URI. A file that has none is left out.
pub(crate) type Diagnostics = BTreeMap<String, Vec<Diagnostic>>;

pub(crate) fn of(workspace: &Workspace) -> Diagnostics {
    let mut all = Diagnostics::new();
    for (uri, diagnostic) in workspace.scenarios().flat_map(|scenario| of_scenario(&scenario)) {
        // A module that is open is checked by itself, and again for each scenario that imports it.
        let of_file = all.entry(uri).or_default();
        if !of_file.iter().any(|known| (known.range, &known.message) == (diagnostic.range, &diagnostic.message)) {
            of_file.push(diagnostic);
        }
    }
    all
}

fn of_scenario(scenario: &Gathered<'_>) -> Vec<(String, Diagnostic)> {
    let mut problems = reeve_sdl::validate(&scenario.bundle).problems;
    let mut found = Vec::new();
    if let Some(failure) = &scenario.failure {
        // Without its other files every import is missing, and the failure says why.
        let first_import = problems.iter().find(|problem| problem.code == IMPORT_CODE);
        let location =
            first_import.and_then(|problem| scenario.locate(&problem.place)).unwrap_or_else(|| top(scenario));
        found.push((location.uri.0, diagnostic(location.range, DiagnosticSeverity::Error, failure.to_string())));
        problems.retain(|problem| problem.code != IMPORT_CODE);
    }
    found.extend(problems.iter().map(|problem| translate(scenario, problem)));
    found
}

fn translate(scenario: &Gathered<'_>, problem: &Problem) -> (String, Diagnostic) {
    let related: Vec<_> = problem
        .related
        .iter()
        .filter_map(|it| {
            Some(DiagnosticRelatedInformation { location: scenario.locate(&it.place)?, message: it.label.clone() })
        })
        .collect();
    let hint = problem.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
    let (location, message) = match scenario.locate(&problem.place) {
        Some(location) => (location, format!("{}{hint}", problem.message)),
        // The last related place is the outermost import.
        None => (related.last().map_or_else(|| top(scenario), |it| it.location.clone()), problem.to_string()),
    };
    let severity = match problem.severity {
        Severity::Warning => DiagnosticSeverity::Warning,
        _ => DiagnosticSeverity::Error,
    };
    let (code, related_information) = (Some(Code::String(problem.code.clone())), Some(related));
    (location.uri.0, Diagnostic { code, related_information, ..diagnostic(location.range, severity, message) })
}

fn top(scenario: &Gathered<'_>) -> Location {
    let text = scenario.bundle.root_text();
    Location { uri: scenario.uri.clone(), range: positions::range(text, 0..text.lines().next().map_or(0, str::len)) }
}

fn diagnostic(range: gen_lsp_types::Range, severity: DiagnosticSeverity, message: String) -> Diagnostic {
    let (severity, source) = (Some(severity), Some("reeve".into()));
    Diagnostic { range, severity, source, message: Message::String(message), ..Default::default() }
}
