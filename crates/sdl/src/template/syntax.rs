//! The `{{…}}` of a template. Braces around anything else, such as Docker's `{{.State}}`, are the author's text.

use std::ops::Range;

use super::InvalidTemplate;

const MAX_TAG_BYTES: usize = 256;
const MAX_DEPTH: usize = 16;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Part {
    Text(String, Range<usize>),
    Value(Placeholder),
    Choice { path: String, then: Vec<Part>, otherwise: Vec<Part>, place: Range<usize> },
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Placeholder {
    pub(super) path: String,
    pub(super) filter: Option<Filter>,
    pub(super) place: Range<usize>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Filter {
    Json,
    Join(String),
}

enum Tag {
    Value(String, Option<Filter>),
    If(String),
    Else,
    End,
}

/// A `{{#if}}` whose end is still to come.
struct Open {
    path: String,
    place: Range<usize>,
    before: Vec<Part>,
    then: Option<Vec<Part>>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Part>, InvalidTemplate> {
    let (mut parts, mut open, mut done) = (Vec::new(), Vec::<Open>::new(), 0);
    for (start, _) in text.match_indices('{') {
        let Some(inner) = tag_at(text, start).filter(|_| start >= done) else { continue };
        let place = start..start + inner.len() + 4;
        let refuse = |message: &str| InvalidTemplate::new(&place, message);
        let Some(tag) = read_tag(inner.trim()).map_err(refuse)? else { continue };
        parts.push(Part::Text(text[done..start].to_owned(), done..start));
        done = place.end;
        match tag {
            Tag::Value(path, filter) => parts.push(Part::Value(Placeholder { path, filter, place })),
            Tag::If(_) if open.len() == MAX_DEPTH => return Err(refuse("conditionals nest at most 16 deep")),
            Tag::If(path) => open.push(Open { path, place, before: std::mem::take(&mut parts), then: None }),
            Tag::Else => {
                let choice = open.last_mut().filter(|choice| choice.then.is_none());
                choice.ok_or_else(|| refuse("this `{{else}}` has no `{{#if}}`"))?.then =
                    Some(std::mem::take(&mut parts));
            }
            Tag::End => {
                let Open { path, place, before, then } =
                    open.pop().ok_or_else(|| refuse("this `{{/if}}` has no `{{#if}}`"))?;
                let last = std::mem::replace(&mut parts, before);
                let (then, otherwise) = match then {
                    Some(then) => (then, last),
                    None => (last, Vec::new()),
                };
                parts.push(Part::Choice { path, then, otherwise, place });
            }
        }
    }
    if let Some(choice) = open.last() {
        return Err(InvalidTemplate::new(&choice.place, format!("`{{{{#if {}}}}}` has no `{{{{/if}}}}`", choice.path)));
    }
    parts.push(Part::Text(text[done..].to_owned(), done..text.len()));
    Ok(parts)
}

/// What is between the `{{` at `start` and its `}}`.
fn tag_at(text: &str, start: usize) -> Option<&str> {
    let rest = text[start..].strip_prefix("{{")?;
    rest[..rest.floor_char_boundary(MAX_TAG_BYTES)].split_once("}}").map(|(inner, _)| inner)
}

fn read_tag(tag: &str) -> Result<Option<Tag>, &'static str> {
    let (path, filter) = tag.split_once('|').map_or((tag, None), |(path, filter)| (path.trim(), Some(filter.trim())));
    Ok(Some(match tag {
        "else" => Tag::Else,
        "/if" => Tag::End,
        _ if tag.starts_with(['#', '/']) => {
            let path = tag.strip_prefix("#if ").map(str::trim).filter(|path| is_path(path));
            Tag::If(path.ok_or("the only block is `{{#if NAME}}`, with `{{else}}` and `{{/if}}`")?.to_owned())
        }
        _ if is_path(path) => Tag::Value(path.to_owned(), filter.map(read_filter).transpose()?),
        _ => return Ok(None),
    }))
}

fn read_filter(filter: &str) -> Result<Filter, &'static str> {
    let quoted = |text: &str| {
        let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
        inside('"').or_else(|| inside('\'')).map(|separator| Filter::Join(separator.to_owned()))
    };
    match filter {
        "json" => Some(Filter::Json),
        "join" => Some(Filter::Join(" ".into())),
        _ => filter.strip_prefix("join").and_then(|separator| quoted(separator.trim())),
    }
    .ok_or("the filters are `json`, `join` and `join \"SEPARATOR\"`")
}

fn is_path(text: &str) -> bool {
    let is_step = |step: &str| !step.is_empty() && step.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    text.starts_with(|c: char| c.is_alphabetic() || c == '_') && text.split('.').all(is_step)
}

pub(super) fn collect_names<'a>(parts: &'a [Part], names: &mut Vec<&'a str>) {
    for part in parts {
        match part {
            Part::Text(..) => {}
            Part::Value(value) => names.push(&value.path),
            Part::Choice { path, then, otherwise, .. } => {
                names.push(path);
                collect_names(then, names);
                collect_names(otherwise, names);
            }
        }
    }
}
