//! What can be told of an export's signature without knowing its language.

/// The last word before any parameters, bases, type or value: `total` in `async def total(entries)`.
pub(super) fn name(signature: &str) -> &str {
    let head = signature.split(['(', '[', '<', '{', ':', '=']).next().unwrap_or_default();
    head.split_whitespace().next_back().unwrap_or_default()
}

/// Whether each parameter is more than a name, and something says what a function gives back or a value is.
pub(super) fn has_types(signature: &str) -> bool {
    let is_annotated = |text: &str| text.split('=').next().unwrap_or_default().trim().contains([':', ' ']);
    let Some((head, rest)) = signature.split_once('(') else { return is_annotated(signature) };
    if head.contains(':') || head.trim_start().starts_with("class ") {
        return true;
    }
    let (mut depth, mut parameters, mut result) = (0_usize, String::new(), "");
    for (at, character) in rest.char_indices() {
        match character {
            '(' | '[' | '{' | '<' => depth += 1,
            ')' if depth == 0 => {
                result = &rest[at + 1..];
                break;
            }
            ')' | ']' | '}' | '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => parameters.push(character),
            _ => {}
        }
    }
    let needs_none = |parameter: &str| ["", "self", "&self", "cls", "*", "/"].contains(&parameter.trim());
    let is_constructor = name(signature).starts_with(char::is_uppercase);
    parameters.split(',').all(|it| needs_none(it) || is_annotated(it)) && (is_constructor || !result.trim().is_empty())
}
