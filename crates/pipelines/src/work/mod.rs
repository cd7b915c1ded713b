//! One attempt at one step, in the world. All commands run in a node, and no value ever becomes their text.

mod checks;
mod children;
mod context;
mod episode;
mod script;

use std::{sync::Arc, time::Duration};

use reeve_agents::{Failure, Job, Ran, Shell};
use reeve_engine::{Environment, Error};
use reeve_sdl::{
    pipeline::{Contract, Hook, Stage, Step},
    project::Project,
};
use reeve_wire::{gateway::RefusalCode, pipelines::PipelineError};
use serde_json::{Value, json};

use crate::{
    MAX_VALUE_BYTES, check_extent,
    conductor::Stand,
    contract,
    graph::{Point, Work},
    is_passing,
    machine::{Briefing, Outcome},
    request::definition,
};

const STARTUP_TIME: Duration = Duration::from_secs(10);
/// For what only looks at the workspace.
const LOOK_TIME: Duration = Duration::from_secs(60);
const MAX_PROBLEM_CHARS: usize = 2000;

/// Why an attempt did not get as far as its checks.
enum Halt {
    /// Another attempt may do better.
    Missed(String),
    Failed(PipelineError, String),
    /// The run has ended.
    Stopped,
    /// It is not recorded.
    Passing(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            error if is_passing(&error) => Self::Passing(error),
            Error::Malformed(why) | Error::NotFound(why) => Self::Failed(PipelineError::Configuration, why),
            error => Self::Failed(PipelineError::Failed, error.to_string()),
        }
    }
}

impl From<reeve_store::Error> for Halt {
    fn from(error: reeve_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) if refusal.code == RefusalCode::BadArguments => Self::Missed(refusal.detail),
            other => Error::from(other).into(),
        }
    }
}

/// Only a stage's work has a briefing.
pub(crate) async fn perform(
    stand: Arc<Stand>,
    work: Work,
    number: u64,
    briefing: Option<Briefing>,
) -> Result<Outcome, Error> {
    let mut attempt = Attempt { stand: &stand, number, outcome: Outcome::default() };
    let ended = match (work, &briefing) {
        (Work::Startup(index), _) => attempt.startup(index).await,
        (Work::Hook { point, index, .. }, Some(briefing)) => attempt.hook(briefing, point, index).await,
        (Work::Stage(_), Some(briefing)) => attempt.stage(briefing).await,
        (_, None) => Err(Error::Internal("a stage has no briefing".into()).into()),
    };
    let mut outcome = attempt.outcome;
    match ended {
        // A command that dies as the engine stops has not failed.
        _ if stand.custody.is_over() => return Err(Error::ShuttingDown),
        Ok(()) | Err(Halt::Stopped) => {}
        Err(Halt::Missed(why)) => outcome.problems.push(why),
        Err(Halt::Failed(error, why)) => (outcome.error, outcome.problems) = (Some(error), vec![why]),
        Err(Halt::Passing(error)) => return Err(error),
    }
    for text in outcome.problems.iter_mut().chain(&mut outcome.warnings) {
        *text = abridged(&stand.scene.mask(text));
    }
    Ok(outcome)
}

/// A program says last what went wrong.
fn abridged(text: &str) -> String {
    match text.len().checked_sub(MAX_PROBLEM_CHARS) {
        None | Some(0) => text.to_owned(),
        Some(excess) => {
            let head = text.floor_char_boundary(MAX_PROBLEM_CHARS / 4);
            format!("{} […] {}", &text[..head], &text[text.ceil_char_boundary(head + excess)..])
        }
    }
}

/// The end of a command that must succeed.
fn succeeded(subject: &str, ran: Ran) -> Result<Ran, Halt> {
    ran.complaint().map_or(Ok(ran), |why| Err(Halt::Missed(format!("{subject} {why}"))))
}

fn unfit_output(why: String) -> Halt {
    Halt::Missed(format!("the output {why}"))
}

struct Attempt<'a> {
    stand: &'a Stand,
    /// From 1.
    number: u64,
    outcome: Outcome,
}

impl<'a> Attempt<'a> {
    fn environment(&self) -> &'a Environment {
        self.stand.custody.environment()
    }

    fn project(&self) -> &'a Project {
        self.stand.scene.scenario().project()
    }

    fn contract(&self, stage: &Stage) -> Option<&'a Contract> {
        self.project().contracts.get(stage.contract.as_ref()?)
    }

    async fn run(&self, shell: &Shell, job: Job) -> Result<Ran, Halt> {
        let ran = self.stand.stop.run_until_cancelled(job.run(&self.stand.scene, shell, MAX_VALUE_BYTES, 0)).await;
        Ok(ran.ok_or(Halt::Stopped)??)
    }

    async fn startup(&mut self, index: usize) -> Result<(), Halt> {
        let request = &self.stand.request;
        let command = &definition(&self.stand.scene, &request.pipeline)?.on_pipeline_start[index].command;
        let ran = self.run(&request.footing.shell, Job::script(command, &[], STARTUP_TIME)).await?;
        self.outcome.output = succeeded("its command", ran)?.stdout.text().trim().into();
        Ok(())
    }

    async fn hook(&mut self, Briefing { unit, own, .. }: &Briefing, point: Point, index: usize) -> Result<(), Halt> {
        let Some(stage) = unit.step.as_stage() else { return Ok(()) };
        let event = json!({ "stage": stage.name, "input": self.stand.request.input, "output": own.output });
        let script = unit.hooks(point)[index].command.bind(&event).map_err(|why| Halt::Missed(why.to_string()))?;
        let mut job = Job::new(script.argv(), Hook::TIME_LIMIT);
        (job.env, job.stdin) = (script.env, event.to_string().into());
        succeeded("it", self.run(&self.stand.request.shell_of(stage), job).await?).map(drop)
    }

    async fn stage(&mut self, briefing: &Briefing) -> Result<(), Halt> {
        let step = &briefing.unit.step;
        if let Some(reused) = self.stand.request.reused.get(step.name()).filter(|_| briefing.unit.is_reused) {
            (self.outcome.output, self.outcome.agent) = (reused.output.clone(), reused.agent.clone());
            return Ok(());
        }
        let stage = match step {
            Step::Call(call) => return self.call(briefing, call).await,
            Step::Map(map) => return self.map(briefing, map).await,
            Step::Stage(stage) => stage,
        };
        let output = match &stage.script {
            Some(script) => self.script(briefing, stage, script).await?,
            None => self.episode(briefing, stage).await?,
        };
        self.judge(stage, output).await
    }

    async fn judge(&mut self, stage: &Stage, output: Value) -> Result<(), Halt> {
        check_extent(&output).map_err(unfit_output)?;
        if let Some(contract) = self.contract(stage) {
            self.outcome.problems.extend(contract::check_output(contract, &output));
            self.check_in_node(&self.stand.request.shell_of(stage), contract, &output).await?;
            self.outcome.rejection = contract.verdict().and_then(|rule| contract::rejection(rule, &output));
        }
        if self.outcome.problems.is_empty() {
            self.outcome.output = output;
        }
        Ok(())
    }
}
