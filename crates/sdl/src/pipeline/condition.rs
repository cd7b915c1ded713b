//! `PATH OPERATOR LITERAL`.

use std::{cmp::Ordering, fmt};

use serde_json::Value;

use super::input::{find, is_path};
use crate::{
    decode::{Cx, Decode, Shape},
    tree::Tree,
};

const FORM: &str = "be a path, one of `== != === !== < <= > >=`, and a number, `true`, `false` or a text";

/// Each with the orderings under which it holds. One that begins another comes after it.
const OPERATORS: [(&str, &[Ordering]); 8] = {
    use Ordering::{Equal, Greater, Less};
    [
        ("===", &[Equal]),
        ("!==", &[Less, Greater]),
        ("==", &[Equal]),
        ("!=", &[Less, Greater]),
        ("<=", &[Less, Equal]),
        (">=", &[Greater, Equal]),
        ("<", &[Less]),
        (">", &[Greater]),
    ]
};

/// A comparison of a value with a literal. What its path may begin with is for its user to check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Condition {
    source: String,
    path: String,
    holds_if: &'static [Ordering],
    literal: String,
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn literal(text: &str) -> Option<&str> {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.contains(quote));
    let is_bare = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "\"'=<>!&|(){}".contains(c));
    inside('"').or_else(|| inside('\'')).or(is_bare.then_some(text))
}

impl Condition {
    /// # Errors
    /// What completes the sentence "a condition must …".
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (path, rest) = text.split_at(text.find(['=', '!', '<', '>']).ok_or(FORM)?);
        let (operator, holds_if) = OPERATORS.into_iter().find(|(it, _)| rest.starts_with(it)).ok_or(FORM)?;
        let literal = literal(rest[operator.len()..].trim()).filter(|_| is_path(path.trim())).ok_or(FORM)?;
        if operator.starts_with(['<', '>']) && number(literal).is_none() {
            return Err("have a number after `<`, `<=`, `>` or `>=`");
        }
        Ok(Self { source: text.trim().into(), path: path.trim().into(), holds_if, literal: literal.into() })
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// A path that leads nowhere makes it false, whatever the operator.
    pub fn holds(&self, values: &Value) -> bool {
        let text = match find(values, &self.path) {
            Value::Null => return false,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        // A float cannot tell long ids apart.
        let whole = text.trim().parse::<i128>().ok().zip(self.literal.parse::<i128>().ok()).map(|(a, b)| a.cmp(&b));
        match whole.or_else(|| number(&text)?.partial_cmp(&number(&self.literal)?)) {
            Some(ordering) => self.holds_if.contains(&ordering),
            None if self.holds_if == [Ordering::Equal] => text == self.literal,
            None => self.holds_if == [Ordering::Less, Ordering::Greater] && text != self.literal,
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

impl Decode for Condition {
    fn shape() -> Shape {
        Shape::Text
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        Self::parse(&String::decode(tree, cx)?).map_err(|requirement| _ = cx.must(tree, requirement)).ok()
    }
}

impl serde::Serialize for Condition {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
