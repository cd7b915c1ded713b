//! Looking at runs and at their evidence.

use std::time::Duration;

use reeve_contracts::{
    Digest, OperationId,
    run::{Evidence, RunReport, RunSummary},
};
use reeve_wire::{RunEvents, Runs};

use super::Podium;
use crate::{Actor, Environment, Error, Permission, environment::EVENT_PAGE, views::Page};

impl Environment {
    /// The runs numbered below `before`, newest first.
    pub async fn runs(&self, before: Option<u64>, limit: Option<u64>) -> Result<Runs, Error> {
        let page = Page::new(before, limit);
        let rows = self.store().runs(self.name.as_str(), Some(page.before), page.rows()).await?;
        let (runs, next) = page.cut(rows, |run| run.number);
        Ok(Runs { runs, next })
    }

    pub async fn run_started_by(&self, operation: OperationId) -> Result<Option<RunSummary>, Error> {
        Ok(self.store().run_started_by(self.name.as_str(), operation).await?)
    }

    /// A run as it stands now, or as it ended.
    pub async fn run(&self, run: u64) -> Result<RunReport, Error> {
        if !self.run_summary(run).await?.state.has_ended() {
            let environment = self.clone();
            // A caller that hangs up must not take the driver with it.
            let live = self.spawn(async move {
                let mut podium = Podium::take(&environment).await;
                let driver = podium.driver().await?.filter(|driver| driver.run.summary().number == run);
                let report = driver.map(|driver| driver.run.report());
                podium.commit().await.map(|()| report)
            });
            if let Some(report) = live.await?.ok_or(Error::TakenOver)?? {
                return Ok(report);
            }
        }
        self.store().run_report(self.name.as_str(), run).await?.ok_or_else(|| self.no_run(run))
    }

    /// The next page of a run's events after the one numbered `after`. It is safe to cancel.
    ///
    /// If there is none yet and the run is going on, it waits for one for as long as `patience`.
    pub async fn run_events(&self, run: u64, after: u64, patience: Duration) -> Result<RunEvents, Error> {
        self.run_summary(run).await?;
        let (mut progress, began) = (self.lane().progress(), tokio::time::Instant::now());
        loop {
            progress.mark_unchanged();
            let has_ended = self.run_summary(run).await?.state.has_ended();
            let events = self.store().run_events(self.name.as_str(), run, after, EVENT_PAGE).await?;
            let left = patience.saturating_sub(began.elapsed());
            if has_ended || !events.is_empty() || left.is_zero() {
                let next = events.last().map_or(after, |latest| latest.sequence);
                return Ok(RunEvents { ended: has_ended && (events.len() as u64) < EVENT_PAGE, events, next });
            }
            let change = tokio::time::timeout(left, progress.changed());
            let _ = self.engine.closing().run_until_cancelled(change).await.ok_or(Error::ShuttingDown)?;
        }
    }

    /// It holds a node's output, so it takes as much as entering the node.
    pub async fn evidence(&self, actor: &Actor, digest: Digest) -> Result<Evidence, Error> {
        self.authorize(actor, Permission::Enter, "read-evidence").await?;
        let evidence = self.store().evidence(self.name.as_str(), digest).await?;
        evidence.ok_or_else(|| Error::NotFound(format!("the environment `{}` has no such evidence", self.name)))
    }

    pub(crate) async fn has_active_run(&self) -> Result<bool, Error> {
        Ok(self.store().live_run(self.name.as_str()).await?.is_some())
    }

    pub(super) async fn run_summary(&self, run: u64) -> Result<RunSummary, Error> {
        self.store().run_summary(self.name.as_str(), run).await?.ok_or_else(|| self.no_run(run))
    }

    fn no_run(&self, run: u64) -> Error {
        Error::NotFound(format!("the environment `{}` has no run {run}", self.name))
    }
}
