//! An environment that is brought up for one run of the contract pipeline, and taken down after it.
//!
//! A build has one for each of its jobs. They are used again and never removed, so their runs stay readable.

use reeve_contracts::{Digest, OperationState, Receipt};
use reeve_engine::{Actor, Desired, Engine, Environment, EnvironmentName, Error};
use reeve_wire::pipelines::{NewPipelineRun, PipelineRun};

use crate::{brief::Brief, ledger::Key, project, work::Site};

pub(crate) struct Workshop {
    engine: Engine,
    pub(crate) name: EnvironmentName,
}

impl Workshop {
    /// The digest keeps the name from being anyone else's.
    pub(crate) fn new(engine: &Engine, (environment, build): Key<'_>, number: u32) -> Result<Self, Error> {
        let digest = Digest::of(format!("{environment}/{build}").as_bytes()).hex();
        Ok(Self { engine: engine.clone(), name: format!("build-{build:.32}-{digest:.8}-{number}").parse()? })
    }

    /// Leaves the nodes for [`clear`](Self::clear), which also ends a run that was cancelled.
    pub(crate) async fn run(&self, site: &Site, brief: &Brief<'_>) -> Result<PipelineRun, Error> {
        let Site { pipelines, actor, options, cancelled, .. } = site;
        self.clear(actor).await?;
        let mut desired = Desired::new(brief.input.workshop.clone());
        desired.sources = brief.for_nodes()?;
        (desired.backend, desired.backend_options) = (options.backend.clone(), options.backend_options.clone());
        let environment = self.environment();
        // A cancel waits for this, or the nodes might be admitted after they were looked for.
        let receipt = environment.up(actor, desired, None, None).await.map_err(with_first_obstacle)?;

        let mut run = NewPipelineRun::new(project::PIPELINE, brief.for_agents());
        (run.node, run.model, run.endpoint) = (Some("judge".into()), options.model.clone(), options.endpoint.clone());
        let ran = cancelled.run_until_cancelled(async {
            self.finish(receipt, "make").await?;
            // An agent's change to a file that it was given would count as drift, and be undone.
            environment.pause_repair(actor).await?;
            let started = pipelines.start(actor, &environment, run, None).await?;
            pipelines.wait(&environment, &started.run_id).await
        });
        ran.await.ok_or_else(|| Error::Conflict("it was cancelled".into()))?
    }

    pub(crate) async fn clear(&self, actor: &Actor) -> Result<(), Error> {
        let (environment, store) = (self.environment(), self.engine.store());
        let is_up = store.environment(self.name.as_str()).await?.is_some_and(|it| it.desired.is_some());
        if !is_up && store.resource_count(self.name.as_str()).await? == 0 && environment.queue().await?.is_empty() {
            return Ok(());
        }
        self.finish(environment.down(actor, None).await?, "remove").await
    }

    /// A handle belongs to one tenure, so none is kept.
    fn environment(&self) -> Environment {
        self.engine.environment(self.name.clone())
    }

    async fn finish(&self, receipt: Receipt, verb: &str) -> Result<(), Error> {
        let mut diagnostics = receipt.diagnostics;
        if receipt.accepted {
            let status = self.environment().wait(receipt.operation_id).await?;
            if status.state == OperationState::Succeeded {
                return Ok(());
            }
            diagnostics = status.diagnostics;
        }
        let why = diagnostics.iter().find(|it| it.is_error()).map_or("it was cancelled", |it| &it.message);
        Err(Error::Conflict(format!("cannot {verb} the nodes of `{}`: {why}", self.name)))
    }
}

fn with_first_obstacle(error: Error) -> Error {
    let Error::Unbuildable(preview) = &error else { return error };
    let why = preview.obstacles.first().map_or("", |it| &it.diagnostic.message);
    Error::Conflict(format!("a contract's nodes cannot be built on {}: {why}", preview.backend))
}
