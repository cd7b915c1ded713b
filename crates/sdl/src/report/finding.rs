//! A problem as the stages record it: placed by bytes, and not yet by file name and line.

use std::collections::HashMap;

use super::{Code, Severity};
use crate::{sources::ROOT, tree::Span};

pub(crate) struct Finding {
    pub(crate) code: Code,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) span: Span,
    pub(crate) hint: Option<String>,
    pub(crate) related: Vec<(Span, String)>,
}

impl Finding {
    /// Says what to do about it.
    pub(crate) fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn suggest(&mut self, name: Option<impl std::fmt::Display>) -> &mut Self {
        match name {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Shows a second place that has a part in it.
    pub(crate) fn also(&mut self, span: Span, label: impl Into<String>) -> &mut Self {
        self.related.push((span, label.into()));
        self
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    list: Vec<Finding>,
    errors: usize,
    /// Where each module was first imported, which was in a file that had been reached before it.
    imports: HashMap<u32, Span>,
}

impl Findings {
    pub(crate) fn add(&mut self, severity: Severity, code: Code, span: Span, message: String) -> &mut Finding {
        self.errors += usize::from(severity == Severity::Error);
        self.list.push_mut(Finding { code, severity, message, span, hint: None, related: Vec::new() })
    }

    pub(crate) fn error(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Error, code, span, message.into())
    }

    pub(crate) fn warning(&mut self, code: Code, span: Span, message: impl Into<String>) -> &mut Finding {
        self.add(Severity::Warning, code, span, message.into())
    }

    /// The candidate that `name` may be a misspelling of. The search ends once there are more errors than are shown.
    pub(crate) fn nearest<'a>(&self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        if self.errors < super::MAX_PROBLEMS { crate::name::nearest(name, candidates) } else { None }
    }

    pub(crate) fn errors(&self) -> usize {
        self.errors
    }

    pub(crate) fn note_import(&mut self, module: u32, at: Span) {
        if module != ROOT {
            self.imports.entry(module).or_insert(at);
        }
    }

    /// A finding in a module comes with the chain of imports that leads to it.
    pub(crate) fn into_list(mut self) -> Vec<Finding> {
        let importer = |span: &Span| self.imports.get(&span.file).copied();
        for finding in &mut self.list {
            let chain = std::iter::successors(importer(&finding.span), importer);
            finding.related.extend(chain.map(|import| (import, "imported here".to_owned())));
        }
        self.list
    }
}

/// The end of a warning that is given once for `count` places.
pub(crate) fn and_others(count: usize, noun: &str) -> String {
    match count {
        0 | 1 => String::new(),
        2 => format!(" (1 more {noun} is like it)"),
        _ => format!(" ({} more {noun}s are like it)", count - 1),
    }
}
