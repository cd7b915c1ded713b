//! Numbers, times and names as people say them.

use std::{borrow::Cow, time::Duration};

use reeve_contracts::{Address, Timestamp};

/// `1 node`, `2 nodes`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `0.04s`, `11.3s`, `2m 05s`.
pub(crate) fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0..10 => format!("{:.2}s", elapsed.as_secs_f64()),
        10..60 => format!("{:.1}s", elapsed.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

/// `0:09`, `12:30`.
pub(crate) fn clock(elapsed: Duration) -> String {
    format!("{}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60)
}

/// `2026-03-01 14:05:09`, in UTC.
pub(crate) fn moment(at: Timestamp) -> String {
    jiff::Timestamp::from_microsecond(at.as_micros()).unwrap_or_default().strftime("%F %T").to_string()
}

/// `node web` for `provision.node.web`. A place that is no resource's address is left as it is.
pub(crate) fn resource(place: &str) -> String {
    match kind_and_name(place) {
        Some((kind, name)) => format!("{kind} {name}"),
        None => place.to_owned(),
    }
}

/// `("node", "web")` for `provision.node.web`.
pub(crate) fn kind_and_name(place: &str) -> Option<(&str, &str)> {
    let (root, rest) = place.split_once('.')?;
    let is_resource = ["provision", "orchestration", "evaluation"].contains(&root) && place.parse::<Address>().is_ok();
    rest.split_once('.').filter(|_| is_resource)
}

/// Text from a node, a scenario or a server, without the escape codes and controls that would command a terminal.
pub(crate) fn harmless(text: &str) -> String {
    const NOT_IN_XML: [char; 2] = ['\u{fffe}', '\u{ffff}'];
    let printable = |c: &char| !(c.is_control() || NOT_IN_XML.contains(c)) || matches!(c, '\n' | '\t');
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(printable).collect()
}

/// A word as it must be typed in a shell.
pub(crate) fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(word.into())
}

/// `1 created, 3 updated`, without the zeros; nothing if all are.
pub(crate) fn tally(counts: &[(usize, &str)]) -> Option<String> {
    let parts: Vec<_> = counts.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
