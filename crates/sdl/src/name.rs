//! The spelling of names and of `${variable}` tokens.

use std::ops::Range;

/// The namespace segment of what a module does not export.
pub(crate) const PRIVATE: &str = "__private";

const MAX_IDENTIFIER_LENGTH: usize = 64;
const MAX_QUALIFIED_LENGTH: usize = 2048;

pub(crate) fn is_identifier(text: &str) -> bool {
    let is_alphanumeric = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    text.len() <= MAX_IDENTIFIER_LENGTH
        && text.bytes().next().is_some_and(is_alphanumeric)
        && text.bytes().all(|byte| is_alphanumeric(byte) || byte == b'-' || byte == b'_')
}

/// Whether this is an identifier, behind any number of namespaces.
pub(crate) fn is_qualified(text: &str) -> bool {
    let mut segments = text.rsplit('.');
    text.len() <= MAX_QUALIFIED_LENGTH
        && segments.next().is_some_and(is_identifier)
        && segments.all(|segment| segment == PRIVATE || is_identifier(segment))
}

/// The identifier that `text` was probably meant to be.
pub(crate) fn as_identifier(text: &str) -> Option<String> {
    let respelt = text.trim().to_lowercase().replace([' ', '.', '/'], "-");
    is_identifier(&respelt).then_some(respelt)
}

/// Whether this can stand between the dots of a host name.
pub(crate) fn is_label(label: &str, longest: usize) -> bool {
    (1..=longest).contains(&label.len())
        && label.trim_matches('-') == label
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

/// Whether this is a term from outside the language, `x-OWNER:TERM`.
pub(crate) fn is_extension(text: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    let parts = text.strip_prefix("x-").and_then(|rest| rest.split_once(':'));
    parts.is_some_and(|(owner, term)| owner.split('-').chain(term.split('-')).all(is_word))
}

/// `text`, unless it is the `""` of a field that was left out.
pub(crate) fn given(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// Lower case, with `_` for `-`: the spelling of fields and of most enumerations.
pub(crate) fn folded(text: &str) -> String {
    text.to_lowercase().replace('-', "_")
}

/// The name in `${name}`, if that is all of `text`.
pub(crate) fn variable_name(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|name| is_qualified(name))
}

/// Whether all of `text` is one `${name}`.
pub(crate) fn is_variable(text: &str) -> bool {
    variable_name(text).is_some()
}

/// Whether `text` has a `${name}` anywhere.
pub(crate) fn has_variable(text: &str) -> bool {
    variable_tokens(text).next().is_some()
}

/// Each `${name}` in `text`: its bytes, and the name.
pub(crate) fn variable_tokens(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('$').filter_map(|(start, _)| {
        let rest = text[start..].strip_prefix("${")?;
        let name = &rest[..rest.find(['}', '$'])?];
        let end = start + "${".len() + name.len();
        (text[end..].starts_with('}') && is_qualified(name)).then_some((start..end + 1, name))
    })
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 2 * MAX_IDENTIFIER_LENGTH {
        return None;
    }
    let name = name.to_lowercase();
    let tolerance = (name.len() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&name, candidate), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
