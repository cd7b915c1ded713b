//! Files of variables, as Compose reads `.env` and `env_file`.

use crate::{
    Note, Place, Result,
    interpolate::{Filler, Variables},
};

/// The settings of the file that begins at `start`, in order. Values may use `known`, and then earlier lines.
pub(crate) fn parse(
    text: &str,
    start: &Place,
    known: &Variables,
    notes: &mut Vec<Note>,
) -> Result<Vec<(String, String, Place)>> {
    let (mut settings, mut own, mut lines) = (Vec::new(), Variables::new(), text.lines().zip(1..));
    while let Some((line, number)) = lines.next() {
        let (line, place) = (line.trim_start(), start.at(number, 1));
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.strip_prefix("export ").unwrap_or(line);
        let (name, written) = line.split_once(['=', ':']).map_or((line, None), |(name, value)| (name, Some(value)));
        let (name, mut filler) = (name.trim(), Filler { layers: &[known, &own], notes });
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(place.error("a line is `NAME=VALUE`, with no space in the name"));
        }
        let value = match written.map(|written| (written, written.trim_start().split_at_checked(1))) {
            None => filler.value(name),
            Some((_, Some(("'", rest)))) => Some(quoted('\'', rest, &mut lines, &place)?),
            Some((_, Some(("\"", rest)))) => Some(filler.text(&quoted('"', rest, &mut lines, &place)?, &place)?),
            Some((bare, _)) => Some(filler.text(bare.split(" #").next().unwrap_or_default().trim(), &place)?),
        };
        if let Some(value) = value {
            own.insert(name.to_owned(), value.clone());
            settings.push((name.to_owned(), value, place));
        }
    }
    Ok(settings)
}

/// All up to the closing `quote`, which may be on a later line.
fn quoted<'a>(
    quote: char,
    first: &'a str,
    later: &mut impl Iterator<Item = (&'a str, usize)>,
    place: &Place,
) -> Result<String> {
    let mut value = String::new();
    for line in [first].into_iter().chain(later.map(|(line, _)| line)) {
        let mut letters = line.chars().peekable();
        while let Some(letter) = letters.next() {
            let is_escaped =
                |next: &char| letter == '\\' && (*next == quote || (quote == '"' && "nrt$\\".contains(*next)));
            match letters.next_if(is_escaped) {
                None if letter == quote => return Ok(value),
                None => value.push(letter),
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('t') => value.push('\t'),
                Some('$') => value.push_str("$$"),
                Some(escaped) => value.push(escaped),
            }
        }
        value.push('\n');
    }
    Err(place.error("this quote is not closed"))
}
