//! The files of a bundle by number, and the lines that their spans lie on.

use std::sync::{Arc, OnceLock};

use crate::{Bundle, Place, tree::Span};

pub(crate) const ROOT: u32 = 0;
pub(crate) const SIDE_FILE: u32 = 1;

pub(crate) struct Sources(Vec<Source>);

pub(crate) struct Source {
    pub(crate) path: String,
    /// As saved, which is what a digest is taken of.
    pub(crate) raw: Arc<str>,
    line_starts: OnceLock<Vec<usize>>,
}

impl Sources {
    pub(crate) fn of(bundle: &Bundle) -> Self {
        Self(bundle.texts().map(|(path, raw)| Source { path, raw, line_starts: OnceLock::new() }).collect())
    }

    pub(crate) fn get(&self, file: u32) -> &Source {
        &self.0[file as usize]
    }

    /// Each file but the root and the side file.
    pub(crate) fn others(&self) -> impl Iterator<Item = (u32, &Source)> {
        (0..).zip(&self.0).skip(SIDE_FILE as usize + 1)
    }

    pub(crate) fn find(&self, path: &str) -> Option<u32> {
        self.0.iter().position(|source| source.path == path).map(|file| file as u32)
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        let source = self.get(span.file);
        let start = source.text().floor_char_boundary(span.start as usize);
        let number = source.line_starts().partition_point(|line_start| *line_start <= start);
        let (line, line_start) = (source.line(number), source.line_starts()[number - 1]);
        let characters_before = |offset: usize| line[..line.floor_char_boundary(offset - line_start)].chars().count();
        let (from, to) = (characters_before(start), characters_before(start.max(span.end as usize)));
        Place { file: source.path.clone(), line: number, column: from + 1, width: to - from }
    }
}

impl Source {
    pub(crate) fn text(&self) -> &str {
        without_bom(&self.raw)
    }

    /// Line `number`, from 1, without its ending.
    pub(crate) fn line(&self, number: usize) -> &str {
        let start = number.checked_sub(1).and_then(|index| self.line_starts().get(index));
        start.and_then(|start| self.text()[*start..].lines().next()).unwrap_or_default()
    }

    fn line_starts(&self) -> &[usize] {
        let starts = || [0].into_iter().chain(self.text().match_indices('\n').map(|(end, _)| end + 1)).collect();
        self.line_starts.get_or_init(starts)
    }
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
