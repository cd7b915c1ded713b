//! Turning a run's results into writes to the snapshot.

use std::{collections::HashMap, time::Duration};

use reeve_contracts::{Address, Json};
use reeve_store::{HistoryField, RecordField, ResultWrite};
use reeve_workflow::{Run, Update};
use serde::Serialize;
use tokio::time::Instant;

/// A workflow's result is written whole, so writing it at every step would cost the square of its length. Instead
/// the snapshot lags behind the journal, and the more so the more there is to write.
const LEAST_LAG: Duration = Duration::from_millis(200);
const BYTES_PER_SECOND: f64 = 100_000.0;

/// It knows only what it wrote itself, so a new one writes each history afresh.
#[derive(Debug, Default)]
pub(super) struct Publisher {
    /// The epoch of each history, and how much of it is written.
    written: HashMap<Address, (u64, usize)>,
    rested_at: Option<Instant>,
}

impl Publisher {
    /// How long it would rather wait.
    pub(super) fn rest(&self) -> Duration {
        self.rested_at.map_or(Duration::ZERO, |rested_at| rested_at.saturating_duration_since(Instant::now()))
    }

    /// A plan has changed these entries, which emptied their histories.
    pub(super) fn forget<'a>(&mut self, changed: impl IntoIterator<Item = &'a Address>) {
        changed.into_iter().for_each(|address| _ = self.written.remove(address));
    }

    pub(super) fn writes(&mut self, run: &mut Run) -> Vec<ResultWrite> {
        let (mut writes, mut bytes) = (Vec::new(), 0);
        for (address, update) in run.take_updates() {
            let (field, result) = match update {
                Update::Workflow { result, history, epoch } => {
                    writes.extend(self.history(HistoryField::Workflow, &address, epoch, &history));
                    (RecordField::Workflow, Json::new(&result))
                }
                Update::Objective { result, history } => {
                    writes.extend(self.history(HistoryField::Evaluation, &address, 0, &history));
                    (RecordField::Evaluation, Json::new(&result))
                }
                Update::Truth(result) => (RecordField::Truth, Json::new(&result)),
            };
            bytes += result.as_str().len();
            writes.push(ResultWrite::Put(field, address.to_string(), result));
        }
        if bytes > 0 {
            self.rested_at =
                Some(Instant::now() + Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND).max(LEAST_LAG));
        }
        writes
    }

    fn history(&mut self, field: HistoryField, of: &Address, epoch: u64, all: &[impl Serialize]) -> Vec<ResultWrite> {
        let before = self.written.insert(of.clone(), (epoch, all.len()));
        let kept = before.filter(|&(its, count)| its == epoch && count <= all.len()).map(|(_, count)| count);
        let clear = kept.is_none().then(|| ResultWrite::Clear(field, of.to_string()));
        let new = all[kept.unwrap_or(0)..].iter();
        clear.into_iter().chain(new.map(|event| ResultWrite::Append(field, of.to_string(), Json::new(event)))).collect()
    }
}
