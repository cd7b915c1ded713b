//! The YAML 1.2 core schema.

use crate::tree::Value;

/// What a scalar without quotes means. `None` is a number that JSON cannot hold.
pub(super) fn resolve(text: String) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        ".nan" | ".NaN" | ".NAN" => None,
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => None,
        _ if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => Some(Value::Text(text)),
        _ if is_digits(unsigned, 10) => text.parse().ok().map(Value::Int),
        _ => match (radix(&text), text.parse::<f64>()) {
            (Some((digits, radix)), _) => i64::from_str_radix(digits, radix).ok().map(Value::Int),
            (None, Ok(number)) => number.is_finite().then_some(Value::Float(number)),
            (None, Err(_)) => Some(Value::Text(text)),
        },
    }
}

fn radix(text: &str) -> Option<(&str, u32)> {
    let with = |prefix, radix| Some((text.strip_prefix(prefix).filter(|digits| is_digits(digits, radix))?, radix));
    with("0o", 8).or_else(|| with("0x", 16))
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|digit| digit.is_digit(radix))
}
