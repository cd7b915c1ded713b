//! A file that may be broken, read far enough to know what the cursor is in.

use std::ops::Range;

use crate::{
    limits::Usage,
    read,
    report::Findings,
    sources::ROOT,
    tree::{Span, Tree},
};

/// Stands for the word that is being typed, so that the reader itself says where that is.
const CURSOR: &str = "__cursor__";

/// What a line that is half typed may lack after its last word.
const ENDINGS: [&str; 10] = ["", ":", "]", "}", "]}", "}]", "}}", "]}}", "\"", "'"];

#[derive(Clone)]
pub(super) struct Draft {
    pub(super) tree: Tree,
    /// The keys and indices that lead to the text at the cursor. If that is a key, it is the last of them.
    pub(super) path: Vec<String>,
    pub(super) is_key: bool,
    pub(super) text: String,
    pub(super) bytes: Range<usize>,
}

impl Draft {
    /// Around the key or the text at `offset`. If the file is no YAML, what follows that line is left out.
    pub(super) fn at(text: &str, offset: usize) -> Option<Self> {
        let is_here = |_: &str, span: Span| (span.start as usize..=span.end as usize).contains(&offset);
        let through_line = &text[..offset + first_line(&text[offset..]).len()];
        [text, through_line].into_iter().find_map(|text| Self::read(text, &is_here))
    }

    /// Around a word that is yet to be typed between two texts.
    pub(super) fn between(before: &str, after: &str) -> Option<Self> {
        let mut texts = [after, first_line(after)]
            .into_iter()
            .flat_map(|after| ENDINGS.map(move |ending| (ending, after)))
            .map(|(ending, after)| format!("{before}{CURSOR}{ending}{after}"));
        texts.find_map(|text| Self::read(&text, &|text, _| text.contains(CURSOR)))
    }

    /// Whether the word that is being typed is all of its key or value.
    pub(super) fn is_alone(&self) -> bool {
        self.text == CURSOR
    }

    /// Takes the word that is being typed for the first key of a mapping, if it is no key yet.
    pub(super) fn into_key(mut self) -> Self {
        if !std::mem::replace(&mut self.is_key, true) {
            self.path.push(CURSOR.into());
        }
        self
    }

    fn read(text: &str, is_wanted: &dyn Fn(&str, Span) -> bool) -> Option<Self> {
        let tree = read::scenario(text, ROOT, &mut Usage::default(), &mut Findings::default())?;
        let mut path = Vec::new();
        let (text, span, is_key) = find(&tree, is_wanted, &mut path)?;
        Some(Self { path, is_key, text: text.into(), bytes: span.start as usize..span.end as usize, tree })
    }
}

pub(super) fn descend<'a>(tree: &'a Tree, path: &[impl AsRef<str>]) -> Option<&'a Tree> {
    path.iter().try_fold(tree, |tree, step| tree.get(step.as_ref()))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// The first key or text that is wanted, and whether it is a key. It leaves the way there in `path`.
fn find<'a>(
    tree: &'a Tree,
    is_wanted: &dyn Fn(&str, Span) -> bool,
    path: &mut Vec<String>,
) -> Option<(&'a str, Span, bool)> {
    if let Some(text) = tree.text() {
        return is_wanted(text, tree.span).then_some((text, tree.span, false));
    }
    for (index, child) in tree.children().enumerate() {
        let key = tree.entries().and_then(|entries| entries.get_index(index)).map(|(key, _)| key.as_str());
        path.push(key.map_or_else(|| index.to_string(), Into::into));
        let as_key = key.filter(|key| is_wanted(key, child.key_span)).map(|key| (key, child.key_span, true));
        if let Some(found) = as_key.or_else(|| find(child, is_wanted, path)) {
            return Some(found);
        }
        path.pop();
    }
    None
}
