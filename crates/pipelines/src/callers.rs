//! The runs that a workflow's step or an agent's call asks for.

use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;
use reeve_agents::{Call, ChildRuns, Failure, Footing, Shell};
use reeve_contracts::run::Evidence;
use reeve_engine::{Actor, Contractor, Environment, Errand, ErrandDone, Error, Scene, Steer};
use reeve_wire::{
    gateway::RefusalCode,
    pipelines::{PipelineError, PipelineRun},
    runner::RunnerStart,
};
use serde_json::{Value, json};

use crate::{Pipelines, RETRY_PAUSE, Shared, is_passing, request::Request};

/// The engine and the gateway hold this, and are held by what it points to.
#[derive(Debug)]
pub(crate) struct Callers(pub(crate) Weak<Shared>);

impl Callers {
    fn pipelines(&self) -> Option<Pipelines> {
        self.0.upgrade().map(Pipelines)
    }
}

impl ChildRuns for Callers {
    fn run<'a>(&'a self, call: &'a Call, pipeline: String, input: Value) -> BoxFuture<'a, Result<Value, Failure>> {
        Box::pin(async move {
            let (agent, pipelines) = (&call.agent, self.pipelines().ok_or(Error::ShuttingDown)?);
            let footing =
                agent.footing_of_child().ok_or_else(|| RefusalCode::NotGranted.because("you have no shell"))?;
            let request = Request::new(agent.scene(), &pipeline, input, footing);
            let mut request = request.map_err(|why| RefusalCode::BadArguments.because(why.to_string()))?;
            request.parent = agent.assignment().map(|assignment| assignment.run.clone());
            let (id, custody) = (pipelines.id_for(&call.id), agent.environment().custody().await?);
            pipelines.launch(&custody, Arc::new(custody.scene(agent.scene().digest()).await?), &id, request).await?;
            let PipelineRun { summary, output, reason, .. } = pipelines.wait(agent.environment(), &id).await?;
            Ok(json!({ "run_id": id, "status": summary.status, "output": output, "reason": reason }))
        })
    }
}

impl Contractor for Callers {
    fn perform(&self, environment: Environment, errand: Errand) -> BoxFuture<'static, ErrandDone> {
        let pipelines = self.pipelines();
        Box::pin(async move {
            let Some(pipelines) = pipelines else { return std::future::pending().await };
            loop {
                match pipelines.do_errand(&environment, &errand).await {
                    Ok(done) => return done,
                    Err(error) if is_passing(&error) => tokio::time::sleep(RETRY_PAUSE).await,
                    Err(error) => return ErrandDone { problem: Some(error.to_string()), evidence: None },
                }
            }
        })
    }

    fn abandon(&self, environment: Environment, errand: Errand) {
        let Some(pipelines) = self.pipelines() else { return };
        pipelines.clone().gateway().engine().spawn(async move {
            drop(pipelines.0.door.write().await);
            match pipelines.call_off(&environment, &pipelines.id_of_errand(&environment, &errand)).await {
                Ok(_) | Err(Error::NotFound(_)) => {}
                Err(error) => tracing::warn!(step = errand.step, "cannot cancel a step's pipeline: {error}"),
            }
        });
    }
}

impl Pipelines {
    fn id_of_errand(&self, environment: &Environment, errand: &Errand) -> String {
        self.id_for(&("step", environment.name().as_str(), &errand.id))
    }

    async fn do_errand(&self, environment: &Environment, errand: &Errand) -> Result<ErrandDone, Error> {
        let (id, custody) = (self.id_of_errand(environment, errand), environment.custody().await?);
        let scene = Arc::new(custody.scene(errand.scenario).await?);
        let ended = async {
            if self.store().pipeline_run(environment.name().as_str(), &id).await?.is_none() {
                self.launch(&custody, scene.clone(), &id, step_request(&scene, errand)?).await?;
            }
            self.wait(environment, &id).await
        };
        let (is_fault, problem, evidence) = match ended.await {
            Ok(PipelineRun { summary, reason, .. }) => {
                let (subject, finding) = (format!("the pipeline `{}`", summary.pipeline), summary.status.to_string());
                let is_fault = summary.error.is_some_and(PipelineError::is_fault);
                // Any role reads a run's notes, and any other reason may quote a model or a node.
                let cause =
                    |reason: String| if is_fault { format!(": {}", scene.mask(&reason)) } else { String::new() };
                let problem = reason.map(|reason| format!("{subject} ended as {finding}{}", cause(reason)));
                let evidence = Evidence::Work { subject, finding, references: vec![id] };
                (is_fault, problem, Some(evidence))
            }
            Err(error) if is_passing(&error) => return Err(error),
            Err(error) => (true, Some(format!("its pipeline cannot run: {error}")), None),
        };
        // Reeve's failure is not the agent's, so the objective is not judged.
        if is_fault {
            let steer = Steer::GiveUp(format!("`{}`: {}", errand.step, problem.as_deref().unwrap_or_default()));
            environment
                .wait(environment.steer_run(&Actor::runner(), errand.run, steer, None).await?.operation_id)
                .await?;
        }
        Ok(ErrandDone { problem, evidence })
    }
}

fn step_request(scene: &Scene, Errand { workflow, step, .. }: &Errand) -> Result<Request, Error> {
    let (scenario, undeclared) = (scene.scenario(), || Error::Internal(format!("`{step}` is no pipeline's step")));
    let task = scenario.side_file().step.get(workflow).and_then(|steps| steps.get(step)).ok_or_else(undeclared)?;
    let declared = scenario.workflows.get(workflow.as_str()).and_then(|it| it.steps.get(step.as_str()));
    let objective = declared.and_then(|step| scenario.objectives.get(&step.objective)).ok_or_else(undeclared)?;
    let (shell, principal) = match &task.node {
        Some(node) => (Shell::new(node.clone(), task.user.clone(), task.directory.clone()), None),
        None => {
            let agent = objective.agent_name().ok_or_else(undeclared)?;
            (Shell::of_participant(scene, agent)?, Some(agent.to_owned()))
        }
    };
    let footing = Footing { shell, start: RunnerStart::default(), depth: 0, principal, payer: None, series: None };
    let input = if task.input.is_null() { json!(objective.description) } else { task.input.clone() };
    Request::new(scene, task.pipeline.as_deref().ok_or_else(undeclared)?, input, footing)
}
