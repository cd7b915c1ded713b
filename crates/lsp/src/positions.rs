//! Three ways to name a place in a text: by bytes, by the protocol's lines and UTF-16 units, and as a report does.

use std::ops;

use gen_lsp_types::{Position, Range};
use reeve_sdl::Place;

/// Where each line starts. For the protocol, a carriage return by itself ends one too.
fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|(at, _)| at + 1))
}

/// A position past the end of its line, or of the text, means that end.
pub(crate) fn offset(text: &str, position: Position) -> usize {
    let Some(start) = line_starts(text).nth(position.line as usize) else { return text.len() };
    let mut units = 0;
    let is_past = |c: char| {
        units += c.len_utf16();
        units > position.character as usize || matches!(c, '\n' | '\r')
    };
    text[start..].find(is_past).map_or(text.len(), |length| start + length)
}

pub(crate) fn range(text: &str, bytes: ops::Range<usize>) -> Range {
    let position = |offset: usize| {
        let offset = text.floor_char_boundary(offset);
        let (line, start) =
            line_starts(text).take_while(|start| *start <= offset).enumerate().last().unwrap_or_default();
        Position { line: line as u32, character: text[start..offset].encode_utf16().count() as u32 }
    };
    Range { start: position(bytes.start), end: position(bytes.end) }
}

/// A report counts characters from 1, and not a byte order mark.
pub(crate) fn bytes(text: &str, place: &Place) -> ops::Range<usize> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let earlier_lines: usize = body.split_inclusive('\n').take(place.line.saturating_sub(1)).map(str::len).sum();
    let skip = |from: usize, count: usize| from + text[from..].chars().take(count).map(char::len_utf8).sum::<usize>();
    let start = skip(text.len() - body.len() + earlier_lines, place.column.saturating_sub(1));
    start..skip(start, place.width)
}
