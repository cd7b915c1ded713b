//! Aligned columns.

use std::fmt::{self, Display, Write};

use super::{
    style::{self, Paint, Style},
    words::harmless,
};

/// Rows of `N` cells, each column as wide as its widest cell. It shows without a final newline.
#[derive(Debug)]
pub(crate) struct Table<const N: usize> {
    indent: &'static str,
    headings: Option<[(Style, String); N]>,
    rows: Vec<[(Style, String); N]>,
}

impl<const N: usize> Table<N> {
    pub(crate) fn with_headings(headings: [&str; N]) -> Self {
        Self { indent: "", headings: Some(headings.map(|heading| (style::DIM, heading.to_owned()))), rows: Vec::new() }
    }

    pub(crate) fn indented() -> Self {
        Self { indent: "  ", headings: None, rows: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub(crate) fn push(&mut self, cells: [(Style, String); N]) {
        self.rows.push(cells.map(|(style, text)| (style, harmless(&text).replace(['\n', '\t'], " "))));
    }
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = || self.headings.iter().chain(&self.rows);
        let width = |column: usize| lines().map(|row| row[column].1.chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(width);
        for (number, row) in lines().enumerate() {
            if number > 0 {
                f.write_char('\n')?;
            }
            // Padding is written only when something follows it, so that no line ends in spaces.
            let mut gap = 0;
            f.write_str(self.indent)?;
            for ((style, text), width) in row.iter().zip(widths) {
                if !text.is_empty() {
                    write!(f, "{}{}", " ".repeat(std::mem::take(&mut gap)), text.paint(*style))?;
                }
                gap += width - text.chars().count() + 2;
            }
        }
        Ok(())
    }
}
