//! Carries a new name from the merged scenario back to the texts and keys of its files.

use std::collections::{HashMap, HashSet};

use super::{Refused, subject::edited};
use crate::{
    Bundle, Severity,
    reference::Renames,
    report::Code,
    scenario::Loader,
    sources::SIDE_FILE,
    tree::{Span, Tree, Value},
};

/// Between the segments of an address or a pointer.
const SEPARATORS: [char; 2] = ['.', '/'];

/// By the file and the offset of a key or a text: how it is spelt once imports are merged, before and after.
#[derive(Default)]
pub(super) struct Respellings(HashMap<(u32, u32), (String, String)>);

impl Respellings {
    pub(super) fn add(&mut self, span: Span, old: &str, new: Option<String>) {
        self.0.extend(new.map(|new| ((span.file, span.start), (old.to_owned(), new))));
    }

    pub(super) fn add_references(&mut self, tree: &Tree, renames: &Renames) {
        if let Some((text, target)) = tree.text().zip(tree.target) {
            self.add(tree.span, text, renames.follow(target, text));
        }
        for (key, entry) in tree.entries().into_iter().flatten() {
            self.add(entry.key_span, key, entry.key_target.and_then(|target| renames.follow(target, key)));
        }
        tree.children().for_each(|child| self.add_references(child, renames));
    }

    pub(super) fn files(&self) -> impl Iterator<Item = u32> {
        self.0.keys().map(|(file, _)| *file)
    }

    /// What becomes of `written`. A module's own file lacks the namespace, so segments are matched from the end.
    pub(super) fn get(&self, file: u32, span: Span, written: &str) -> Option<String> {
        let (old, new) = self.0.get(&(file, span.start))?;
        let changes = old.split_inclusive(SEPARATORS).rev().zip(new.split_inclusive(SEPARATORS).rev());
        let mut segments: Vec<&str> = written.split_inclusive(SEPARATORS).collect();
        for (segment, (old, new)) in segments.iter_mut().rev().zip(changes) {
            if *segment == old {
                *segment = new;
            }
        }
        Some(segments.concat())
    }
}

/// Follows the references that an import leaves alone, such as a firewall rule's networks, and that the model
/// therefore does not mark. The scenario was valid, so a text with the old name that is now an error is one of them.
pub(super) fn follow_errors(mut bundle: Bundle, old: &str, new: &str) -> Result<Bundle, Refused> {
    let renamed = |written: &str| {
        let mut segments: Vec<_> = written.split_inclusive(SEPARATORS).map(str::to_owned).collect();
        let segment = segments.iter_mut().find(|segment| segment.trim_end_matches(SEPARATORS) == old)?;
        segment.replace_range(..old.len(), new);
        Some(segments.concat())
    };
    // One error may hide another. Each round leaves fewer mentions of the old name.
    loop {
        let errors = errors(&bundle);
        let mended = edited(&bundle, errors.iter().map(|(file, _)| *file).collect(), &|file, tree| {
            respell_all(tree, &|span, written| errors.contains(&(file, span.start)).then(|| renamed(written))?);
        })?;
        if mended == bundle {
            return Ok(bundle);
        }
        bundle = mended;
    }
}

/// The file and the offset of each.
fn errors(bundle: &Bundle) -> HashSet<(u32, u32)> {
    let mut loader = Loader::new(bundle);
    loader.check();
    let errors = loader.findings.into_list().into_iter().filter(|it| it.severity == Severity::Error);
    let in_scenario =
        errors.filter(|it| matches!(it.code, Code::Model | Code::Validation) && it.span.file != SIDE_FILE);
    in_scenario.map(|it| (it.span.file, it.span.start)).collect()
}

/// Offers `respell` each key and text.
pub(super) fn respell_all(tree: &mut Tree, respell: &dyn Fn(Span, &str) -> Option<String>) {
    match &mut tree.value {
        Value::Text(text) => {
            if let Some(new) = respell(tree.span, text) {
                *text = new;
            }
        }
        Value::Map(entries) => {
            let renamed = entries.drain(..).map(|(key, it)| (respell(it.key_span, &key).unwrap_or(key), it));
            **entries = renamed.collect();
        }
        _ => {}
    }
    tree.children_mut().for_each(|child| respell_all(child, respell));
}
