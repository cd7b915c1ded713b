//! A container's log, as the lines of its processes.

use reeve_backend::LogLine;

use crate::{Lines, Mask, split_lines};

/// Turns one container's records, of which a long line has several, into masked lines.
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct LogReader {
    instance: String,
    /// Whether each line is led by its process's name.
    is_labelled: bool,
    pub mask: Mask,
    /// For stdout and for stderr, with the process that wrote there last.
    streams: [(Lines, String); 2],
}

impl LogReader {
    pub fn new(instance: &str, is_labelled: bool) -> Self {
        let streams = [(); 2].map(|()| (Lines::default(), "main".to_owned()));
        Self { instance: instance.to_owned(), is_labelled, mask: Mask::default(), streams }
    }

    pub fn read(&mut self, is_stderr: bool, record: &[u8]) -> Vec<LogLine> {
        let (lines, process) = &mut self.streams[usize::from(is_stderr)];
        let has_label = self.is_labelled && !lines.is_broken();
        let whole = self.mask.apply(&lines.push(record, &self.mask));
        let line = |mut text: &[u8]| {
            if let Some(tab) = text.iter().position(|byte| *byte == b'\t').filter(|_| has_label) {
                (*process, text) = (String::from_utf8_lossy(&text[..tab]).into_owned(), &text[tab + 1..]);
            }
            LogLine::new(&self.instance, &*process, text.to_vec())
        };
        split_lines(&whole).map(line).collect()
    }

    /// The lines that have no end.
    pub fn finish(&mut self) -> Vec<LogLine> {
        let mut rest = Vec::new();
        for is_stderr in [false, true] {
            if !self.streams[usize::from(is_stderr)].0.unfinished().is_empty() {
                rest.extend(self.read(is_stderr, b"\n"));
            }
        }
        rest
    }
}
