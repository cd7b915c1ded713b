//! Decoding text, numbers and truth values. Nothing is coerced to text; the others are read from text.

use super::{Cx, Decode, Shape};
use crate::tree::{Tree, Value};

impl Decode for String {
    fn shape() -> Shape {
        Shape::Text
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match &tree.value {
            Value::Text(text) => return Some(text.clone()),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => cx.expected(tree, "text").hint("put it in quotes"),
            _ => cx.expected(tree, "text"),
        };
        None
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl Decode for bool {
    fn shape() -> Shape {
        Shape::Bool
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let flag = match &tree.value {
            Value::Bool(flag) => Some(*flag),
            Value::Text(text) => match text.to_ascii_lowercase().as_str() {
                "t" | "y" => Some(true),
                "f" | "n" => Some(false),
                word => truth(word),
            },
            _ => tree.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
        };
        settle(flag, Value::Bool, "be true or false", tree, cx)
    }

    fn decode_beside_variable(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let flag = match &tree.value {
            Value::Bool(flag) => Some(*flag),
            Value::Text(text) => truth(&text.trim().to_ascii_lowercase()),
            _ => None,
        };
        settle(flag, Value::Bool, "be true or false", tree, cx)
    }

    fn is_blank(&self) -> bool {
        !self
    }
}

fn truth(word: &str) -> Option<bool> {
    match word {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

impl Decode for i64 {
    fn shape() -> Shape {
        Shape::Integer
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let number = match &tree.value {
            Value::Int(number) => Some(*number),
            Value::Bool(flag) => Some((*flag).into()),
            Value::Float(number) => Some(*number as Self).filter(|whole| *whole as f64 == *number),
            Value::Text(text) => {
                let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
                let is_whole = !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0');
                ungrouped(whole).and_then(|digits| digits.parse().ok()).filter(|_| is_whole)
            }
            _ => None,
        };
        settle(number, Value::Int, "be a whole number", tree, cx)
    }

    fn decode_beside_variable(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let number = match &tree.value {
            Value::Int(number) => Some(*number),
            Value::Text(text) if !text.contains('+') => text.trim().parse().ok(),
            _ => None,
        };
        settle(number, Value::Int, "be a whole number", tree, cx)
    }
}

impl Decode for f64 {
    fn shape() -> Shape {
        Shape::Number
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if let Value::Bool(flag) = tree.value {
            tree.value = Value::Int(flag.into());
        }
        Self::decode_beside_variable(tree, cx)
    }

    fn decode_beside_variable(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        let number = tree.number().or_else(|| ungrouped(tree.text()?.trim())?.parse().ok());
        settle(number.filter(|number| number.is_finite()), Value::Float, "be a number", tree, cx)
    }
}

/// `1000` for `1_000`.
fn ungrouped(text: &str) -> Option<String> {
    text.split('_').map(|group| (!group.is_empty()).then_some(group)).collect()
}

/// Leaves what was read in the tree, or reports that nothing could be.
fn settle<T: Copy>(read: Option<T>, wrap: fn(T) -> Value, need: &str, tree: &mut Tree, cx: &mut Cx<'_>) -> Option<T> {
    match read {
        Some(value) => tree.value = wrap(value),
        None => _ = cx.must(tree, need),
    }
    read
}

impl Decode for serde_json::Value {
    fn shape() -> Shape {
        Shape::Any
    }

    fn decode(tree: &mut Tree, _: &mut Cx<'_>) -> Option<Self> {
        Some(tree.to_json())
    }

    fn is_blank(&self) -> bool {
        self.is_null()
    }
}
