//! Tabs, which a scenario may have only in quotes, block scalars and comments.

use std::ops::Range;

/// The offset of the first tab that is outside a comment and outside every range of `quoted`, which is in order.
pub(super) fn first_stray(text: &str, quoted: &[Range<usize>]) -> Option<usize> {
    let starts = [0].into_iter().chain(quoted.iter().map(|range| range.end));
    let ends = quoted.iter().map(|range| range.start).chain([text.len()]);
    starts.zip(ends).find_map(|(start, end)| {
        let mut offset = start;
        text.get(start..end)?.split_inclusive('\n').find_map(|line| {
            let code = if line.starts_with('#') { "" } else { line.split(" #").next().unwrap_or(line) };
            let tab = code.find('\t').map(|tab| offset + tab);
            offset += line.len();
            tab
        })
    })
}
