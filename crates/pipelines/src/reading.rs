//! Looking at runs. What models and nodes said needs the right to enter nodes.

use std::time::Duration;

use reeve_agents::mask_within;
use reeve_engine::{Actor, Environment, Error, Permission, Scene};
use reeve_store::{PipelineLog, PipelineRecord};
use reeve_wire::pipelines::{
    PipelineEvent, PipelineEvents, PipelineHistory, PipelineRun, PipelineRunQuery, PipelineRuns,
};

use crate::{Pipelines, conductor::Report, decode};

const ACTION: &str = "read-pipeline-runs";
const DEFAULT_PAGE: u64 = 100;
const MAX_PAGE: u64 = 1000;

impl Pipelines {
    pub async fn runs(
        &self,
        actor: &Actor,
        environment: &Environment,
        query: &PipelineRunQuery,
    ) -> Result<PipelineRuns, Error> {
        environment.authorize(actor, Permission::Read, ACTION).await?;
        let limit = query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
        let found = self
            .store()
            .pipeline_runs(environment.name().as_str(), query.parent.as_deref(), query.before, limit)
            .await?;
        let next = found.last().map(|(number, _)| *number).filter(|_| found.len() as u64 == limit);
        Ok(PipelineRuns { runs: found.iter().map(|(_, summary)| decode(summary)).collect::<Result<_, _>>()?, next })
    }

    /// As it stands. The scenario's secrets are masked.
    pub async fn run(&self, actor: &Actor, environment: &Environment, id: &str) -> Result<PipelineRun, Error> {
        environment.authorize(actor, Permission::Enter, ACTION).await?;
        let (Report { mut run, .. }, scene) = self.report(environment, id).await?;
        let stages = run.stages.iter_mut().map(|it| ([&mut it.output, &mut it.details], &mut it.reason));
        for (values, reason) in stages.chain([([&mut run.input, &mut run.output], &mut run.reason)]) {
            values.into_iter().for_each(|value| mask_within(&scene, value));
            *reason = reason.as_deref().map(|reason| scene.mask(reason));
        }
        Ok(run)
    }

    pub async fn history(&self, actor: &Actor, environment: &Environment, id: &str) -> Result<PipelineHistory, Error> {
        environment.authorize(actor, Permission::Read, ACTION).await?;
        Ok(self.report(environment, id).await?.0.history)
    }

    /// The events after the one numbered `after`. It waits up to `patience` for the first.
    pub async fn events(
        &self,
        actor: &Actor,
        environment: &Environment,
        id: &str,
        after: u64,
        patience: Duration,
    ) -> Result<PipelineEvents, Error> {
        environment.authorize(actor, Permission::Enter, ACTION).await?;
        let deadline = tokio::time::Instant::now() + patience;
        loop {
            let mut leash = match self.record(environment, id).await?.report {
                Some(_) => None,
                None => Some(self.conduct(&environment.custody().await?, id, None)),
            };
            leash.iter_mut().for_each(|leash| leash.progress.mark_unchanged());
            let page = self
                .store()
                .pipeline_entries((environment.name().as_str(), id), PipelineLog::Events, after, MAX_PAGE)
                .await?;
            let events = page.iter().map(decode).collect::<Result<Vec<PipelineEvent>, _>>()?;
            let (next, ended) =
                (events.last().map_or(after, |last| last.sequence), leash.is_none() && page.len() < MAX_PAGE as usize);
            match leash.filter(|_| events.is_empty()) {
                Some(_) if self.gateway().engine().is_shutting_down() => return Err(Error::ShuttingDown),
                Some(mut leash) if tokio::time::Instant::now() < deadline => {
                    let _ = tokio::time::timeout_at(deadline, leash.progress.changed()).await;
                }
                _ => return Ok(PipelineEvents { events, next, ended }),
            }
        }
    }

    /// Resolves once the run has ended. It is neither authorized nor masked, and is safe to cancel.
    pub async fn wait(&self, environment: &Environment, id: &str) -> Result<PipelineRun, Error> {
        loop {
            if let Some(report) = &self.record(environment, id).await?.report {
                return Ok(decode::<Report>(report)?.run);
            }
            let custody = environment.custody().await?;
            if custody.is_over() {
                return Err(Error::ShuttingDown);
            }
            let mut progress = self.conduct(&custody, id, None).progress;
            while progress.changed().await.is_ok() {}
        }
    }

    pub(crate) async fn record(&self, environment: &Environment, id: &str) -> Result<PipelineRecord, Error> {
        let found = self.store().pipeline_run(environment.name().as_str(), id).await?;
        found.ok_or_else(|| {
            Error::NotFound(format!("the environment `{}` has no pipeline run `{id:.64}`", environment.name()))
        })
    }

    async fn report(&self, environment: &Environment, id: &str) -> Result<(Report, Scene), Error> {
        let record = self.record(environment, id).await?;
        let scene = environment.custody().await?.scene(record.scenario).await?;
        let (machine, _) = match &record.report {
            Some(report) => return Ok((decode(report)?, scene)),
            None => self.replay(environment.name().as_str(), &record, &scene).await?,
        };
        // Its journal goes as it ends, which may have been meanwhile.
        Ok(match &self.record(environment, id).await?.report {
            Some(report) => (decode(report)?, scene),
            None => (Report { run: machine.report(), history: machine.history() }, scene),
        })
    }
}
