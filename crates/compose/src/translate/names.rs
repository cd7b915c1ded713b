//! Names that a scenario can have.

use std::collections::HashMap;

use crate::Place;

const MAX_LENGTH: usize = 64;
const MAX_NODE_LENGTH: usize = 35;
/// Leaves room for a number.
const MAX_STEM_LENGTH: usize = 58;

/// Lower-case letters, digits, `-` and `_`, led by a letter or a digit.
pub(super) fn identifier(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-_".contains(letter));
    let joined = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let name: String = joined.trim_start_matches(['-', '_']).chars().take(MAX_STEM_LENGTH).collect();
    if name.is_empty() { "unnamed".into() } else { name }
}

pub(super) fn fits_a_node(name: &str) -> bool {
    name.len() <= MAX_NODE_LENGTH && identifier(name) == name
}

/// The names that are given out, each with what it was made from.
#[derive(Default)]
pub(super) struct Names(HashMap<String, Place>);

impl Names {
    /// The free name that is nearest to `wish`.
    pub(super) fn claim(&mut self, wish: &str, origin: &Place) -> String {
        self.claim_within(MAX_LENGTH, wish, origin)
    }

    /// The same for a host or a switch, whose name is shorter.
    pub(super) fn claim_node(&mut self, wish: &str, origin: &Place) -> String {
        self.claim_within(MAX_NODE_LENGTH, wish, origin)
    }

    fn claim_within(&mut self, longest: usize, wish: &str, origin: &Place) -> String {
        let stem = identifier(wish);
        let endings = [String::new()].into_iter().chain((2_u32..).map(|number| format!("_{number}")));
        let mut names = endings.map(|ending| match longest - ending.len() {
            room if room < stem.len() => format!("{}{ending}", stem[..room].trim_end_matches(['-', '_'])),
            _ => format!("{stem}{ending}"),
        });
        let name = names.find(|name| !self.0.contains_key(name)).unwrap_or_default();
        self.0.insert(name.clone(), origin.clone());
        name
    }

    pub(super) fn origin(&self, name: &str) -> Option<&Place> {
        self.0.get(name)
    }
}

/// Where a text has `${name}` in lower case, which a scenario takes for one of its own variables and cannot escape.
/// Each is the place of the closing brace.
pub(super) fn variable_ends(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("${").filter_map(|(start, _)| {
        let name = text[start + 2..].split_once('}')?.0;
        let is_part = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_'))
        };
        name.split('.').all(is_part).then_some(start + 2 + name.len())
    })
}

/// A command in which each such `${name}` is `${name:-}`, which is the same to a shell.
pub(super) fn shielded(command: &str) -> String {
    let mut shielded = command.to_owned();
    Vec::from_iter(variable_ends(command)).into_iter().rev().for_each(|end| shielded.insert_str(end, ":-"));
    shielded
}
