//! Decoding one of a fixed set of words.

use super::Cx;
use crate::{name, tree::Tree};

/// The index of the word that `tree` holds.
pub(crate) fn word(words: &[&'static str], tree: &mut Tree, cx: &mut Cx<'_>) -> Option<usize> {
    let Some(index) = words.iter().position(|word| Some(*word) == tree.text()) else {
        let meant = tree.text().and_then(|text| name::nearest(text, words.iter().copied()));
        cx.must(tree, &format!("be {}", listed(words.iter().copied(), "or"))).suggest(meant);
        return None;
    };
    tree.open = matches!(words[index], "other" | "unknown");
    Some(index)
}

/// "`a`, `b` or `c`".
pub(crate) fn listed<'a>(words: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    let quoted: Vec<_> = words.into_iter().map(|word| format!("`{word}`")).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}
