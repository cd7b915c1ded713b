//! Paging through numbered rows, newest first. A cursor is a row's number, so rows that arrive meanwhile shift nothing.

const USUAL_ROWS: u64 = 50;
const MOST_ROWS: u64 = 1000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Page {
    pub(crate) before: u64,
    limit: u64,
}

impl Page {
    pub(crate) fn new(before: Option<u64>, limit: Option<u64>) -> Self {
        Self { before: before.unwrap_or(u64::MAX), limit: limit.unwrap_or(USUAL_ROWS).clamp(1, MOST_ROWS) }
    }

    /// How many rows to read: one more than it holds, to learn whether another page follows.
    pub(crate) fn rows(self) -> u64 {
        self.limit + 1
    }

    /// Its rows among those that were read, and the next page's `before`.
    pub(crate) fn cut<T>(self, mut rows: Vec<T>, number: impl FnOnce(&T) -> u64) -> (Vec<T>, Option<u64>) {
        let is_last = rows.len() as u64 <= self.limit;
        rows.truncate(self.limit as usize);
        let next = rows.last().filter(|_| !is_last).map(number);
        (rows, next)
    }
}
