//! A list of what a backend lacks, each entry a sentence.

use std::{collections::BTreeSet, num::NonZeroU64};

#[derive(Default)]
pub(super) struct Gaps(pub(super) Vec<String>);

impl Gaps {
    /// Notes "the backend WHAT" unless `holds`.
    pub(super) fn require(&mut self, holds: bool, what: impl std::fmt::Display) {
        if !holds {
            self.0.push(format!("the backend {what}"));
        }
    }

    /// Notes, in one entry, all that is needed and not supported.
    pub(super) fn terms<T: AsRef<str>>(
        &mut self,
        kind: &str,
        needed: impl IntoIterator<Item = T>,
        supported: &[String],
    ) {
        let needed = needed.into_iter().map(|term| term.as_ref().to_owned());
        let missing: BTreeSet<_> = needed.filter(|term| !supported.contains(term)).collect();
        let list = Vec::from_iter(missing).join(", ");
        self.require(list.is_empty(), format_args!("lacks these {kind}: {list}"));
    }

    pub(super) fn limit(&mut self, things: &str, needed: u64, limit: Option<NonZeroU64>) {
        let limit = limit.map_or(0, NonZeroU64::get);
        self.require(needed <= limit, format_args!("allows {limit} {things}, not {needed}"));
    }
}
