//! Changes to a text, each placed in the text as it was.

use std::ops::Range;

use super::layout::{Kind, Member, Node};

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub(super) struct Edits<'a> {
    pub(super) text: &'a str,
    scalars: &'a [Range<usize>],
    newline: &'static str,
    /// Whether the text's last line will have an ending.
    is_terminated: bool,
    list: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(text: &'a str, scalars: &'a [Range<usize>]) -> Self {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Self { text, scalars, newline, is_terminated: text.ends_with(LINE_ENDS), list: Vec::new() }
    }

    /// Gives `None` if two changes overlap. Insertions at one place keep the order in which they were made.
    pub(super) fn apply(mut self) -> Option<String> {
        self.list.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut done) = (String::new(), 0);
        for (range, replacement) in &self.list {
            result.extend([self.text.get(done..range.start)?, replacement]);
            done = range.end;
        }
        Some(result + self.text.get(done..)?)
    }

    pub(super) fn replace(&mut self, range: Range<usize>, replacement: impl Into<String>) {
        self.list.push((range, replacement.into()));
    }

    pub(super) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// Each comment in a range that starts outside any scalar.
    pub(super) fn comments(&self, range: Range<usize>) -> Vec<String> {
        let first = self.scalars.partition_point(|scalar| scalar.start < range.start);
        let inside = || self.scalars[first..].iter().take_while(|scalar| scalar.end <= range.end);
        let starts = [range.start].into_iter().chain(inside().map(|scalar| scalar.end));
        let ends = inside().map(|scalar| scalar.start).chain([range.end]);
        let lines = starts.zip(ends).filter_map(|(start, end)| self.text.get(start..end)).flat_map(str::lines);
        lines.filter_map(|line| Some(line[line.find('#')?..].to_owned())).collect()
    }

    /// Replaces a part of a flow collection, but for its comments.
    pub(super) fn replace_in_flow(&mut self, range: Range<usize>, replacement: &str) {
        let comments = self.comments(range.clone());
        let ending = if comments.is_empty() { String::new() } else { self.line_break(range.end) };
        let kept: String = comments.iter().map(|comment| format!(" {comment}{ending} ")).collect();
        self.replace(range, kept + replacement);
    }

    /// The members of a block collection from `first` to `last`, with the comments that are beside or inside them.
    pub(super) fn block(&self, first: &Member, last: &Member) -> Range<usize> {
        let (column, mut end) = (self.column(first.range.start), self.line_end(last.range.end));
        loop {
            let next = self.text.len() - self.text[end..].trim_start().len();
            if !self.text[next..].starts_with('#') || self.column(next) <= column {
                return first.range.start..end;
            }
            end = self.line_end(next);
        }
    }

    /// Puts `lines` in the place of a [`Self::block`].
    pub(super) fn replace_block(&mut self, block: Range<usize>, lines: &[String]) {
        let line_start = self.line_start(block.start);
        let next_token = self.text.len() - self.text[block.end..].trim_start().len();
        if !lines.is_empty() {
            self.replace(block.clone(), lines.join(&self.line_break(block.start)));
        } else if !self.text[line_start..block.start].trim().is_empty() {
            // What follows moves up, behind the dash.
            self.replace(block.start..next_token, "");
        } else if self.follows_blank_line(line_start) && self.column(next_token) == self.column(block.start) {
            self.replace(line_start..self.line_start(next_token).max(self.next_line(block.end)), "");
        } else {
            self.replace(line_start..self.next_line(block.end), "");
        }
    }

    /// Puts `[]` or `{}`, and then `comments`, in the place of a whole block collection.
    pub(super) fn empty_block(&mut self, block: Range<usize>, brackets: &str, comments: &[String]) {
        let (owner_end, line_break) = (self.text[..block.start].trim_end().len(), self.line_break(block.start));
        let kept: String = comments.iter().map(|comment| format!("{line_break}{comment}")).collect();
        if self.text[self.line_start(owner_end)..owner_end].contains('#') {
            self.replace(block, format!("  {brackets}{kept}"));
        } else {
            self.replace(owner_end..block.end, format!(" {brackets}{kept}"));
        }
    }

    pub(super) fn insert_before(&mut self, member: &Member, lines: &[String]) {
        let line_break = self.line_break(member.range.start);
        self.insert(member.range.start, lines.join(&line_break) + &line_break);
    }

    /// Adds lines at the end of a block collection.
    pub(super) fn append(&mut self, last: &Member, lines: &[String]) {
        if self.would_absorb_a_line_end(last.value.last_leaf()) {
            return self.insert_before(last, lines);
        }
        let at = self.next_line(self.block(last, last).end);
        if at == self.text.len() && !std::mem::replace(&mut self.is_terminated, true) {
            self.insert(at, self.newline);
        }
        let (indent, newline) = (" ".repeat(self.column(last.range.start)), self.newline);
        let gap = if indent.is_empty() { newline } else { "" };
        self.insert(at, lines.iter().fold(gap.to_owned(), |all, line| all + &indent + line + newline));
    }

    /// Whether this is a block of text whose value depends on the line ends after it.
    fn would_absorb_a_line_end(&self, leaf: &Node) -> bool {
        use saphyr_parser::ScalarStyle::{Folded, Literal};
        let Kind::Scalar(value, Literal | Folded) = &leaf.kind else { return false };
        let header = self.text[..leaf.range.start].trim_end().len();
        let keeps_blank_lines = value.ends_with("\n\n") || self.text[self.line_start(header)..header].contains('+');
        keeps_blank_lines || self.line_end(leaf.range.end) == self.text.len()
    }

    /// A line's ending, and spaces up to the column of `at`.
    fn line_break(&self, at: usize) -> String {
        format!("{}{}", self.newline, " ".repeat(self.column(at)))
    }

    fn follows_blank_line(&self, line_start: usize) -> bool {
        self.text[..line_start].lines().next_back().is_some_and(|line| line.trim().is_empty())
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind(LINE_ENDS).map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(LINE_ENDS).map_or(self.text.len(), |length| at + length)
    }

    fn next_line(&self, line_end: usize) -> usize {
        let ending = if self.text[line_end..].starts_with("\r\n") { 2 } else { 1 };
        self.text.len().min(line_end + ending)
    }
}
