//! Sizes and lengths of time, as people write them.

use super::prelude::*;

const BYTE_UNITS: &[(&str, i64)] = &[
    ("b", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
];

const SECOND: u128 = 1_000_000_000;
const DAY: u128 = 86_400 * SECOND;

/// The spellings of each unit of time, and its nanoseconds.
const TIME_UNITS: &[(&[&str], u128)] = &[
    (&["y", "year", "years"], 365 * DAY),
    (&["mon", "month", "months"], 30 * DAY),
    (&["w", "week", "weeks"], 7 * DAY),
    (&["d", "day", "days"], DAY),
    (&["h", "hr", "hour", "hours"], 3_600 * SECOND),
    (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
    (&["", "s", "sec", "secs", "second", "seconds"], SECOND),
    (&["ms", "msec", "millisecond", "milliseconds"], 1_000_000),
    (&["us", "usec", "usecond", "microsecond", "microseconds"], 1_000),
    (&["ns", "nsec", "nanosecond", "nanoseconds"], 1),
];

/// Amounts of time are summed exactly, to this many decimal places.
const DECIMAL_PLACES: usize = 12;

/// Reads a size such as `1.5 GiB` as whole bytes.
pub(crate) fn bytes(tree: &mut Tree) -> Result<(), String> {
    let bytes = match &tree.value {
        Value::Int(bytes) => Some(*bytes),
        Value::Text(text) => parse_bytes(text.trim()),
        _ => None,
    };
    match bytes {
        Some(bytes @ 1..) => tree.value = Value::Int(bytes),
        Some(_) => return Err("be at least 1 byte".into()),
        None => {
            return Err(format!("be a size with a unit, such as {}", size_example(tree.text().unwrap_or_default())));
        }
    }
    Ok(())
}

fn parse_bytes(text: &str) -> Option<i64> {
    let (amount, unit) = split_amount(text)?;
    if unit.is_empty() {
        return amount.parse().ok();
    }
    let (_, size) = BYTE_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_start()))?;
    Some((amount.parse::<f64>().ok()? * *size as f64) as i64)
}

/// Both readings of a size in another tool's notation, such as `4G` or `4Gi`.
fn size_example(text: &str) -> String {
    let meant = split_amount(text.trim()).and_then(|(amount, unit)| {
        Some((amount, unit.trim().chars().next()?.to_ascii_uppercase())).filter(|(_, prefix)| "KMGT".contains(*prefix))
    });
    let (amount, prefix) = meant.unwrap_or(("4", 'G'));
    format!("`{amount} {prefix}iB` or `{amount} {prefix}B`")
}

/// The decimal number that `text` starts with, and the rest.
fn split_amount(text: &str) -> Option<(&str, &str)> {
    let (amount, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    (amount.split('.').all(|digits| !digits.is_empty()) && amount.matches('.').count() <= 1).then_some((amount, rest))
}

/// Reads a length of time such as `1h 30min`, or each one in a mapping, as whole seconds, rounded up.
pub(crate) fn seconds(tree: &mut Tree) -> Result<(), String> {
    let seconds = match &tree.value {
        Value::Map(_) => return tree.children_mut().try_for_each(seconds),
        Value::Text(text) if is_variable(text) => return Ok(()),
        Value::Text(text) => parse_seconds(text),
        Value::Int(seconds @ 0..) => Some(*seconds),
        Value::Float(seconds @ 0.0..) => Some(seconds.ceil() as i64),
        _ => None,
    };
    tree.value = Value::Int(seconds.ok_or("be a length of time, such as `90`, `10 min` or `1h 30min`")?);
    Ok(())
}

fn parse_seconds(text: &str) -> Option<i64> {
    let text = text.trim().replace(['_', ' '], "").replace('µ', "u").to_lowercase();
    let mut rest = text.trim_start_matches('+');
    let mut total = 0u128;
    loop {
        let (amount, after) = split_amount(rest)?;
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let (_, nanoseconds) = TIME_UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let scaled: u128 = format!("{whole}{fraction:0<DECIMAL_PLACES$.DECIMAL_PLACES$}").parse().ok()?;
        total = total.checked_add(scaled.checked_mul(*nanoseconds)?)?;
        rest = after.trim_start_matches('+');
        if rest.is_empty() {
            return total.div_ceil(SECOND * 10u128.pow(DECIMAL_PLACES as u32)).try_into().ok();
        }
    }
}
