//! Compose's ways to write a size and a time.

use crate::{Result, tree::Node};

/// `512m`, `1.5gb`, `1GiB` or a count of bytes. Every unit is a power of 1024.
pub(crate) fn bytes(node: &Node) -> Result<i64> {
    node.read("a size, such as `512m`", |text| {
        let text = text.to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
        let power = ["", "k", "m", "g", "t"].into_iter().position(|known| known == unit)?;
        Some((number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32)) as i64)
    })
}

/// `1m30s` or `500ms`, rounded up.
pub(crate) fn seconds(node: &Node) -> Result<i64> {
    node.read("a time, such as `1m30s`", |mut text| {
        let mut total = 0.0;
        while !["", "0"].contains(&text) {
            let (number, rest) = text.split_at(text.find(char::is_alphabetic)?);
            let (unit, rest) = rest.split_at(rest.find(|letter: char| !letter.is_alphabetic()).unwrap_or(rest.len()));
            let units =
                [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
            let number = number.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
            total += number * units.into_iter().find(|(known, _)| *known == unit)?.1;
            text = rest;
        }
        Some(total.ceil() as i64)
    })
}
