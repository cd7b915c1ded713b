//! Problems as a compiler shows them.

use std::path::Path;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use super::{Place, Problem, Report, Severity, mask};
use crate::{Bundle, sources::Sources};

/// How [`Report::render`] shows a report. The default is plain text, with paths as the bundle has them.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Style<'a> {
    colour: bool,
    folder: Option<&'a Path>,
}

impl<'a> Style<'a> {
    /// Whether to use a terminal's escape codes. By default there are none.
    #[must_use]
    pub fn colour(self, colour: bool) -> Self {
        Self { colour, ..self }
    }

    /// Shows paths from the reader's directory, given the folder of the root file.
    #[must_use]
    pub fn folder(self, folder: &'a Path) -> Self {
        Self { folder: Some(folder), ..self }
    }
}

impl Report {
    /// Each problem with its lines, and a count. Whatever could be a secret is masked.
    ///
    /// `bundle` must be the one that the report is about.
    pub fn render(&self, bundle: &Bundle, style: Style<'_>) -> String {
        if self.is_empty() {
            return String::new();
        }
        let sources = Sources::of(bundle);
        let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
        let problems = self.problems.iter().map(|problem| renderer.render(&[group(problem, &sources, style)]) + "\n\n");
        problems.chain([self.summary()]).collect()
    }

    fn summary(&self) -> String {
        let errors = self.count(Severity::Error);
        let counts = [(errors, "error"), (self.problems.len() - errors, "warning"), (self.omitted, "more problem")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let counts = counts.map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        counts.collect::<Vec<_>>().join(", ") + ".\n"
    }
}

fn group<'a>(problem: &'a Problem, sources: &Sources, style: Style<'_>) -> Group<'a> {
    let level = if problem.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let primary = excerpt(&problem.place, AnnotationKind::Primary, problem.hint.as_deref(), sources, style);
    let related = problem.related.iter();
    let related = related.map(|it| excerpt(&it.place, AnnotationKind::Context, Some(&it.label), sources, style));
    let stop = (problem.severity == Severity::Stop).then(|| Level::NOTE.message("this can be planned, but not built"));
    level.primary_title(&problem.message).id(&problem.code).element(primary).elements(related).elements(stop)
}

/// One line only: its neighbours could hold a secret.
fn excerpt<'a>(
    place: &Place,
    kind: AnnotationKind,
    label: Option<&'a str>,
    sources: &Sources,
    style: Style<'_>,
) -> Snippet<'a, Annotation<'a>> {
    let line = sources.find(&place.file).map(|file| mask::line(sources.get(file), place.line)).unwrap_or_default();
    let offset = |column: usize| line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
    let annotation = kind.span(offset(place.column)..offset(place.column.saturating_add(place.width))).label(label);
    let path = style.folder.map_or_else(|| place.file.clone(), |folder| folder.join(&place.file).display().to_string());
    Snippet::source(line + "\n").line_start(place.line).path(path).annotation(annotation)
}
