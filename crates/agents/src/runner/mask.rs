//! Swapping personal values for stable tokens, and back.
//!
//! The map is never stored. It follows from the order in which texts are hidden, and a replay of the log keeps that.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex_lite::Regex;
use serde_json::Value;

/// A shorter value would be found inside other words.
const SHORTEST_KNOWN: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Email,
    Card,
    Ssn,
    Phone,
    Name,
    Term,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Email => "EMAIL",
            Self::Card => "CARD",
            Self::Ssn => "SSN",
            Self::Phone => "PHONE",
            Self::Name => "NAME",
            Self::Term => "TERM",
        }
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:EMAIL|CARD|SSN|PHONE|NAME|TERM)_\d+"));
static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\w.%+\-\x{C0}-\x{52F}]+@[\w\-\x{C0}-\x{52F}]+(?:\.[\w\-\x{C0}-\x{52F}]+)+"));
static SSN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b\d{3}-\d{2}-\d{4}\b|\b\d{3} \d{2} \d{4}\b"));
static PHONE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\+\d(?:[ .\-]?\(?\d\)?){7,14}|(?:\b1[ .\-])?(?:\(\d{3}\) ?|\b\d{3}[ .\-])\d{3}[ .\-]\d{4}\b")
});
static DIGIT_GROUPS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+(?:[ \-]\d+)*"));
static SALUTATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:(?:Mr|Mrs|Ms|Mx|Miss|Dr|Prof|Sir|Dame|Dear|Hello|Hi)\.? +)+"));

/// The default one changes nothing.
#[derive(Debug, Clone, Default)]
pub(super) struct Mask {
    is_on: bool,
    terms: Option<AhoCorasick>,
    /// Finds the first so many values of `tokens` in any surroundings, such as those that a model has put them in.
    known: Option<(usize, AhoCorasick)>,
    tokens: HashMap<String, String>,
    values: HashMap<String, String>,
    counts: HashMap<Kind, usize>,
    /// The words of names that followed a salutation, which are hidden wherever they stand from then on.
    name_words: HashSet<String>,
}

impl Mask {
    pub(super) fn hiding(terms: &[String]) -> Self {
        let terms = terms.iter().filter(|term| !term.is_empty());
        let spellings = terms.flat_map(|term| [term.clone(), term.to_lowercase(), term.to_uppercase()]);
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).match_kind(MatchKind::LeftmostLongest);
        let terms = builder.build(spellings).expect("an agent's file is far smaller than the automaton's limits");
        Self { is_on: true, terms: Some(terms), ..Self::default() }
    }

    pub(super) fn hide(&mut self, text: &str) -> String {
        if !self.is_on {
            return text.to_owned();
        }
        let mut found = self.find(text);
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut hidden, mut done) = (String::new(), 0);
        let mut found = found.into_iter().peekable();
        while let Some((mut range, kind)) = found.next() {
            loop {
                // A digit right after a token would be read as part of its number.
                range.end += text[range.end..].bytes().take_while(u8::is_ascii_digit).count();
                let Some((overlapping, _)) = found.next_if(|(next, _)| next.start < range.end) else { break };
                range.end = range.end.max(overlapping.end);
            }
            hidden.push_str(&text[done..range.start]);
            done = range.end;
            hidden.push_str(self.token(kind, &text[range]));
        }
        hidden + &text[done..]
    }

    pub(super) fn reveal(&self, text: &str) -> String {
        if self.values.is_empty() {
            return text.to_owned();
        }
        let value = |it: &regex_lite::Captures<'_>| self.values.get(&it[0]).map_or(&it[0], String::as_str).to_owned();
        TOKEN.replace_all(text, value).into_owned()
    }

    /// Each text is hidden by itself, since JSON's escapes would blur where a value begins.
    pub(super) fn hide_json(&mut self, value: &Value) -> Value {
        if self.is_on { rewrite(value, &mut |text| self.hide(text)) } else { value.clone() }
    }

    pub(super) fn reveal_json(&self, value: &Value) -> Value {
        rewrite(value, &mut |text| self.reveal(text))
    }

    /// Reveals a stream word by word, so that neither a token nor a secret is split. `held` keeps the unfinished word.
    pub(super) fn reveal_piece(&self, held: &mut String, piece: &str) -> String {
        // What is held has no break in it, and a long word must not be read again for each of its pieces.
        let before_word = piece.trim_end_matches(|c: char| c.is_ascii_graphic()).len();
        let certain = if before_word == 0 { 0 } else { held.len() + before_word };
        held.push_str(piece);
        self.reveal(held.drain(..certain).as_str())
    }

    fn token(&mut self, kind: Kind, value: &str) -> &str {
        self.tokens.entry(value.to_owned()).or_insert_with(|| {
            let count = self.counts.entry(kind).or_default();
            *count += 1;
            let token = format!("{}_{count}", kind.label());
            self.values.insert(token.clone(), value.to_owned());
            token
        })
    }

    fn find(&mut self, text: &str) -> Vec<(Range<usize>, Kind)> {
        let mut found = Vec::new();
        if self.known.as_ref().is_none_or(|(count, _)| *count < self.tokens.len()) {
            let values = self.tokens.keys().filter(|value| value.len() >= SHORTEST_KNOWN);
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest);
            self.known = builder.build(values).ok().map(|known| (self.tokens.len(), known));
        }
        for automaton in self.terms.iter().chain(self.known.as_ref().map(|(_, known)| known)) {
            found.extend(automaton.find_iter(text).map(|it| (it.range(), Kind::Term)));
        }
        // In a command or in JSON, the letter of an escape is no part of the word that follows it.
        let text = &*text.replace("\\n", "\n\n").replace("\\t", "\n\n").replace("\\r", "\n\n");
        // What already looks like a token gets one too, or it would come back as somebody's value.
        for (pattern, kind) in [(&EMAIL, Kind::Email), (&SSN, Kind::Ssn), (&PHONE, Kind::Phone), (&TOKEN, Kind::Term)] {
            found.extend(pattern.find_iter(text).map(|it| (it.range(), kind)));
        }
        found.extend(DIGIT_GROUPS.find_iter(text).flat_map(|it| cards(text, it.range())).map(|it| (it, Kind::Card)));
        for salutation in SALUTATION.find_iter(text) {
            let name = name_at(&text[salutation.end()..]);
            self.name_words.extend(words(name).map(|word| name[word].to_owned()).filter(|word| word.len() > 1));
            found.extend((!name.is_empty()).then(|| (salutation.end()..salutation.end() + name.len(), Kind::Name)));
        }
        found.extend(
            words(text).filter(|word| self.name_words.contains(&text[word.clone()])).map(|it| (it, Kind::Name)),
        );
        found
    }
}

fn rewrite(value: &Value, with: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => with(text).into(),
        Value::Number(number) => {
            let digits = number.to_string();
            Some(with(&digits)).filter(|it| *it != digits).map_or_else(|| value.clone(), Value::String)
        }
        Value::Array(items) => items.iter().map(|item| rewrite(item, with)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (with(key), rewrite(member, with))).collect(),
        Value::Null | Value::Bool(_) => value.clone(),
    }
}

/// The spans of `text` that are runs of what `belongs`.
fn runs(text: &str, belongs: fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find(belongs)?;
        from = text[start..].find(|c| !belongs(c)).map_or(text.len(), |length| start + length);
        Some(start..from)
    })
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, char::is_alphabetic)
}

/// The capitalised words, up to four, with which a text begins.
fn name_at(text: &str) -> &str {
    let mut end = 0;
    for word in words(text).take(4) {
        let gap = &text[end..word.start];
        let is_joined = if end == 0 { gap.is_empty() } else { matches!(gap, " " | "-" | "'" | "’") };
        if !is_joined || !text[word.clone()].starts_with(char::is_uppercase) {
            break;
        }
        end = word.end;
    }
    &text[..end]
}

/// Card numbers among groups of digits, which may have other numbers on either side.
fn cards(text: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let groups: Vec<_> = runs(&text[span.clone()], |c| c.is_ascii_digit()).collect();
    let mut cards = Vec::new();
    for (index, first) in groups.iter().enumerate().filter(|(_, first)| first.len() >= 4) {
        for last in groups[index..].iter().take(5) {
            let candidate = span.start + first.start..span.start + last.end;
            cards.extend(is_card(&text[candidate.clone()]).then_some(candidate));
        }
    }
    cards
}

fn is_card(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().rev().filter_map(|c| c.to_digit(10)).take(20).collect();
    let luhn = |(place, digit): (usize, &u32)| if place % 2 == 0 { *digit } else { digit * 2 % 10 + digit / 5 };
    (13..=19).contains(&digits.len()) && digits.iter().enumerate().map(luhn).sum::<u32>() % 10 == 0
}
