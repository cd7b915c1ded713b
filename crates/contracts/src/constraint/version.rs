//! Ranges of software versions, under the three orders that RAES names.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{authority::yes, canonical};

const AUTHORITY: &str = "https://openrae.org/semantics/versions";
const MAX_VERSION_BYTES: usize = 256;

/// The versions between two bounds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VersionRange {
    pub relation: VersionRelation,
    pub lower: Option<String>,
    pub upper: Option<String>,
    #[serde(default = "yes")]
    pub lower_closed: bool,
    #[serde(default = "yes")]
    pub upper_closed: bool,
}

/// Names an order of versions, and pins it by digest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VersionRelation {
    pub authority: String,
    /// `numeric-triplet`, `debian` and `rpm` are known.
    pub contract_id: String,
    pub revision: String,
    pub digest: String,
}

/// Where a version stands to a range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    Inside,
    Outside,
    /// The version or a bound is not spelt as the relation requires.
    Malformed,
    UnknownRelation,
}

impl VersionRange {
    pub fn membership(&self, version: &str) -> Membership {
        let Some(order) = self.relation.order() else { return Membership::UnknownRelation };
        let bounds = [self.lower.as_deref(), self.upper.as_deref()];
        if !bounds.into_iter().flatten().chain([version]).all(|text| order.reads(text)) {
            return Membership::Malformed;
        }
        let above = bounds[0].is_none_or(|lower| order.precedes(lower, version, self.lower_closed));
        let below = bounds[1].is_none_or(|upper| order.precedes(version, upper, self.upper_closed));
        if above && below { Membership::Inside } else { Membership::Outside }
    }

    /// Whether there is a bound and, if the relation is known, the bounds are well spelt and in order.
    pub fn is_sound(&self) -> bool {
        match (self.relation.order(), self.lower.as_deref(), self.upper.as_deref()) {
            (_, None, None) => false,
            (None, ..) => true,
            (Some(order), Some(bound), None) | (Some(order), None, Some(bound)) => order.reads(bound),
            (Some(order), Some(lower), Some(upper)) => {
                order.reads(lower)
                    && order.reads(upper)
                    && order.precedes(lower, upper, self.lower_closed && self.upper_closed)
            }
        }
    }
}

impl VersionRelation {
    pub fn is_known(&self) -> bool {
        self.order().is_some()
    }

    fn order(&self) -> Option<Order> {
        let order = match self.contract_id.as_str() {
            "numeric-triplet" => Order::Triplet,
            "debian" => Order::Debian,
            "rpm" => Order::Rpm,
            _ => return None,
        };
        let pin = canonical::digest(&json!({ "relation": self.contract_id, "revision": "1" })).ok()?;
        (self.authority == AUTHORITY && self.revision == "1" && self.digest == pin.to_string()).then_some(order)
    }
}

#[derive(Clone, Copy)]
enum Order {
    Triplet,
    Debian,
    Rpm,
}

impl Order {
    fn reads(self, text: &str) -> bool {
        let made_of = |part: &str, marks: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let (epoch, version, release) = self.split(text);
        let well_spelt = match self {
            Self::Triplet => {
                let plain = |part: &str| is_number(part) && part.len() <= 9 && (part == "0" || !part.starts_with('0'));
                text.split('.').count() == 3 && text.split('.').all(plain)
            }
            Self::Debian => {
                version.starts_with(|c: char| c.is_ascii_digit())
                    && made_of(version, ".+~-")
                    && release.is_none_or(|release| made_of(release, ".+~"))
            }
            Self::Rpm => {
                version.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && [version].into_iter().chain(release).all(|part| made_of(part, ".+_~^"))
            }
        };
        well_spelt && is_number(epoch) && text.len() <= MAX_VERSION_BYTES
    }

    /// `EPOCH:VERSION-RELEASE`, of which only the version must be there.
    fn split(self, text: &str) -> (&str, &str, Option<&str>) {
        let (epoch, rest) = text.split_once(':').unwrap_or(("0", text));
        let parts = if matches!(self, Self::Rpm) { rest.split_once('-') } else { rest.rsplit_once('-') };
        parts.map_or((epoch, rest, None), |(version, release)| (epoch, version, Some(release)))
    }

    fn precedes(self, left: &str, right: &str, or_equals: bool) -> bool {
        let compare = if matches!(self, Self::Rpm) { compare_rpm } else { compare_debian };
        let (left, right) = (self.split(left), self.split(right));
        let ordering = compare_numbers(left.0, right.0)
            .then_with(|| compare(left.1, right.1))
            .then_with(|| compare(left.2.unwrap_or_default(), right.2.unwrap_or_default()));
        ordering.is_lt() || (or_equals && ordering.is_eq())
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Compares runs of digits of any length.
fn compare_numbers(left: &str, right: &str) -> Ordering {
    let [left, right] = [left, right].map(|digits| digits.trim_start_matches('0'));
    (left.len(), left).cmp(&(right.len(), right))
}

/// Removes and returns the longest prefix whose characters pass `test`.
fn take<'a>(text: &mut &'a str, test: impl Fn(&char) -> bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|c| !test(&c)).unwrap_or(text.len()));
    *text = rest;
    run
}

/// dpkg's order: text and numbers alternate; in text `~` sorts before the end, and letters before other marks.
fn compare_debian<'a>(mut left: &'a str, mut right: &'a str) -> Ordering {
    let rank = |c: Option<u8>| match c {
        Some(b'~') => (0, 0),
        None => (1, 0),
        Some(c) if c.is_ascii_alphabetic() => (2, c),
        Some(c) => (3, c),
    };
    let mut ordering = Ordering::Equal;
    while ordering.is_eq() && !(left.is_empty() && right.is_empty()) {
        let texts = [&mut left, &mut right].map(|side| take(side, |c| !c.is_ascii_digit()));
        let [ours, theirs] = texts.map(|text| text.bytes().map(Some).chain([None]).map(rank));
        let numbers = [&mut left, &mut right].map(|side| take(side, char::is_ascii_digit));
        ordering = ours.cmp(theirs).then_with(|| compare_numbers(numbers[0], numbers[1]));
    }
    ordering
}

/// RPM's order: other marks only separate segments; `~` sorts before the end, and `^` just after it.
fn compare_rpm(left: &str, right: &str) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Segment<'a> {
        Tilde,
        End,
        Caret,
        Letters(&'a str),
        Number(usize, &'a str),
    }
    fn segments(mut text: &str) -> Vec<Segment<'_>> {
        let mut segments = Vec::new();
        while let Some(first) = text.chars().next() {
            if first.is_ascii_digit() {
                let digits = take(&mut text, char::is_ascii_digit).trim_start_matches('0');
                segments.push(Segment::Number(digits.len(), digits));
            } else if first.is_ascii_alphabetic() {
                segments.push(Segment::Letters(take(&mut text, char::is_ascii_alphabetic)));
            } else {
                segments.extend((first == '~').then_some(Segment::Tilde).or((first == '^').then_some(Segment::Caret)));
                text = &text[first.len_utf8()..];
            }
        }
        segments.push(Segment::End);
        segments
    }
    segments(left).cmp(&segments(right))
}
