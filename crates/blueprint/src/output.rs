//! What a node's processes write, as lines with no secret in them.

use std::{collections::BTreeSet, sync::OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};

const MASK: &[u8] = b"[secret]";
/// A line that has grown this long without ending is broken, so that no writer can fill the memory.
const LONGEST_LINE: usize = 64 << 10;

/// Every secret that a node has had, since its output may be older than the present ones. Each is one line.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Mask {
    secrets: BTreeSet<String>,
    /// `None` if the secrets are too many to search for, and then any text may hold one.
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        if !secret.is_empty() && !self.secrets.contains(secret) {
            self.secrets.insert(secret.to_owned());
            self.searcher.take();
        }
    }

    fn searcher(&self) -> Option<&AhoCorasick> {
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.secrets).ok();
        self.searcher.get_or_init(build).as_ref()
    }

    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let Some(secrets) = self.searcher() else { return MASK.to_vec() };
        let mut masked = Vec::with_capacity(text.len());
        secrets.replace_all_with_bytes(text, &mut masked, |_, _, masked| {
            masked.extend(MASK);
            true
        });
        masked
    }

    /// Where to break an unfinished line that is too long: inside neither a character nor a secret, even one that
    /// has only begun.
    fn break_in(&self, line: &[u8]) -> Option<usize> {
        let secrets = self.searcher();
        let latest = line.len().checked_sub(secrets.map_or(0, AhoCorasick::max_pattern_len) + 1);
        let latest = latest.filter(|latest| *latest >= LONGEST_LINE)?;
        let at = (latest - 3..=latest).rfind(|at| line[*at] & 0xc0 != 0x80).unwrap_or(latest);
        let across = secrets.and_then(|it| it.find_iter(line).find(|found| found.start() < at && at < found.end()));
        Some(across.map_or(at, |secret| secret.end()))
    }
}

/// Gathers the chunks of one stream into whole lines, so that no secret lies across two pieces.
#[derive(Default)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Lines {
    unfinished: Vec<u8>,
    is_broken: bool,
}

impl Lines {
    /// The lines that `chunk` completes, each with its newline. They are not yet masked.
    pub fn push(&mut self, chunk: &[u8], mask: &Mask) -> Vec<u8> {
        let (ending, rest) = chunk.split_at(chunk.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        let mut whole = Vec::new();
        if !ending.is_empty() {
            whole = [&std::mem::take(self).unfinished, ending].concat();
        }
        self.unfinished.extend(rest);
        if let Some(at) = mask.break_in(&self.unfinished) {
            whole.extend(self.unfinished.drain(..at).chain([b'\n']));
            self.is_broken = true;
        }
        whole
    }

    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    /// Whether the start of the unfinished line has been given out as a line of its own.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }
}

/// Each line, without its newline.
pub fn split_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line))
}
