//! What an editor asks about a place in a scenario that is being written, and so is seldom valid.
//!
//! An offset counts the bytes of a bundle's root text.

mod draft;
mod names;
mod slot;

use std::{collections::HashSet, ops::Range};

use self::{draft::Draft, names::Names, slot::Slot};
use crate::{
    Bundle, Place,
    decode::Field,
    name,
    sources::{Sources, without_bom},
};

/// What may be written at an offset.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completions {
    /// The word that a suggestion takes the place of.
    pub replaced: Range<usize>,
    pub suggestions: Vec<Suggestion>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suggestion {
    pub kind: Kind,
    pub label: String,
    /// The label, and any punctuation that it still needs.
    pub text: String,
    /// A field's type, or the address of what a name stands for.
    pub detail: String,
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    RequiredField,
    Field,
    /// One of a fixed set.
    Word,
    /// Something that the scenario declares.
    Name,
}

/// What the field or the name at an offset is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Meaning {
    pub written: Range<usize>,
    /// One line, in which code is between backticks.
    pub summary: String,
    /// The language's words for a field, or the author's for a name. It may be empty.
    pub description: String,
    /// Where a name is declared.
    pub declared: Option<Place>,
}

/// The fields, words and names that fit at `offset`, whatever part of one is there already.
pub fn complete(bundle: &Bundle, offset: usize) -> Completions {
    let (text, mark, offset) = unmarked(bundle, offset);
    let word = word_at(text, offset);
    let suggestions = suggest(&Sources::of(bundle), text, word.clone()).unwrap_or_default();
    Completions { replaced: word.start + mark..word.end + mark, suggestions }
}

/// Gives `None` where there is neither a field nor the name of a declaration.
pub fn explain(bundle: &Bundle, offset: usize) -> Option<Meaning> {
    let (text, mark, offset) = unmarked(bundle, offset);
    let (sources, draft) = (Sources::of(bundle), Draft::at(text, offset)?);
    let variable = name::variable_tokens(text).find(|(bytes, _)| bytes.contains(&offset));
    let (bytes, names, spelling) = match variable {
        Some((bytes, variable)) => (bytes, Names::variables(&draft), variable),
        None => (draft.bytes.clone(), Names::at(&draft, &sources), draft.text.as_str()),
    };
    let written = bytes.start + mark..bytes.end + mark;
    if let Some(name) = names.find(spelling) {
        let declared = sources.place(name.span);
        let summary = format!("`{}`, declared at {}:{}", name.address, declared.file, declared.line);
        return Some(Meaning { written, summary, description: name.description.clone(), declared: Some(declared) });
    }
    let (key, owner) = draft.path.split_last().filter(|_| draft.is_key)?;
    let field = Slot::at(&draft.tree, owner).fields().find(|field| field.name == key)?;
    let summary = format!("`{key}`: {}", detail(field));
    Some(Meaning { written, summary, description: field.doc.trim().into(), declared: None })
}

/// The root text without its byte order mark, the length of that, and the offset in what is left.
fn unmarked(bundle: &Bundle, offset: usize) -> (&str, usize, usize) {
    let text = without_bom(bundle.root_text());
    let mark = bundle.root_text().len() - text.len();
    (text, mark, text.floor_char_boundary(offset.saturating_sub(mark)))
}

fn word_at(text: &str, offset: usize) -> Range<usize> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let (before, after) = text.split_at(offset);
    before.trim_end_matches(is_part).len()..text.len() - after.trim_start_matches(is_part).len()
}

fn suggest(sources: &Sources, text: &str, word: Range<usize>) -> Option<Vec<Suggestion>> {
    let (before, after) = (&text[..word.start], &text[word.end..]);
    if let Some(before) = before.strip_suffix("${") {
        let (rest, closer) = after.strip_prefix('}').map_or((after, "}"), |rest| (rest, ""));
        return Some(Names::variables(&Draft::between(before, rest)?).suggestions(closer).collect());
    }
    let draft = Draft::between(before, after).filter(Draft::is_alone)?;
    let colon = if after.starts_with(':') { "" } else { ": " };
    let owner = &draft.path[..draft.path.len() - usize::from(draft.is_key)];
    let slot = Slot::at(&draft.tree, owner);
    let is_written = |key: &str| draft::descend(&draft.tree, owner).is_some_and(|owner| owner.get(key).is_some());

    // The first key of a mapping looks like a value until it has its colon.
    let opens_line = before.rsplit('\n').next().unwrap_or_default().chars().all(|c| " -".contains(c));
    let fields = slot.fields().filter(|field| (draft.is_key || opens_line) && !is_written(field.name));
    let mut found: Vec<_> = fields
        .map(|field| Suggestion {
            kind: if field.required { Kind::RequiredField } else { Kind::Field },
            label: field.name.into(),
            text: format!("{}{colon}", field.name),
            detail: detail(field),
            description: field.doc.trim().into(),
        })
        .collect();
    found.extend(slot.words().filter(|_| !draft.is_key).map(|word| Suggestion {
        kind: Kind::Word,
        label: word.into(),
        text: word.into(),
        detail: String::new(),
        description: String::new(),
    }));
    let draft = if opens_line && slot.is_mapping() { draft.clone().into_key() } else { draft.clone() };
    let names = Names::at(&draft, sources);
    found.extend(names.suggestions(if draft.is_key { colon } else { "" }).filter(|it| !is_written(&it.label)));
    let mut seen = HashSet::new();
    found.retain(|suggestion| seen.insert(suggestion.label.clone()));
    Some(found)
}

fn detail(field: &Field) -> String {
    format!("{}{}", (field.shape)().describe(), if field.required { " (required)" } else { "" })
}
