//! From a pipeline to the workflows that run it.
//!
//! A step's name is its stage's, with a suffix after `:` for all but the stage's own work. No stage's name has a colon.

use std::{collections::BTreeMap, time::Duration};

use reeve_contracts::{
    Address,
    workflow::{ExecutionMode, StepOutcome},
};
use reeve_sdl::{
    pipeline::{self, CallFailure, Entry, FanFailure, Group, Hook, Mode, Pipeline, RetryStrategy},
    project::Project,
    side_file::OnFailure,
};
use reeve_workflow::{Edges, Predicate, Program, Pursuit, Step, Terms, Workflow};

const DONE: &str = ":done";
/// Where control goes from a stage that did not succeed. It chooses between the next two.
const HALT: &str = ":halt";
const FAILED: &str = ":failed";
const REJECTED: &str = ":rejected";
pub(crate) const CONDITION_SUFFIX: &str = ":if";

#[derive(Debug)]
pub(crate) struct Graph {
    pub(crate) program: Program,
    pub(crate) root: Address,
    /// In the order of the file.
    pub(crate) units: Vec<Unit>,
    /// What each assertion of the program asks.
    pub(crate) checks: BTreeMap<Address, Check>,
}

/// One stage, in one iteration of its group.
#[derive(Debug, Clone)]
pub(crate) struct Unit {
    pub(crate) step: pipeline::Step,
    /// Its place, or its group's, in the pipeline's `stages`.
    pub(crate) entry: usize,
    pub(crate) group: Option<String>,
    pub(crate) is_parallel: bool,
    pub(crate) iteration: u64,
    pub(crate) iterations: u64,
    /// Whether an earlier run has done it. Then its hooks do not run either.
    pub(crate) is_reused: bool,
    pub(crate) workflow: Address,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Point {
    Start,
    Complete,
}

/// What a step has done in the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Work {
    Startup(usize),
    Hook { unit: usize, point: Point, index: usize },
    Stage(usize),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Check {
    /// The latest attempt at this met its contract.
    Done(Work),
    Condition(usize),
    NotRejected(usize),
    /// This last stage of an iteration rejected it.
    GoesAgain(usize),
    /// What halts the run is a rejection.
    Rejection,
    /// Nothing halts the run.
    AllWell,
}

impl Work {
    pub(crate) fn unit(self) -> Option<usize> {
        if let Self::Stage(unit) | Self::Hook { unit, .. } = self { Some(unit) } else { None }
    }
}

impl Unit {
    pub(crate) fn hooks(&self, point: Point) -> &[Hook] {
        match (self.step.as_stage().filter(|_| !self.is_reused), point) {
            (Some(stage), Point::Start) => &stage.hooks.on_stage_start,
            (Some(stage), Point::Complete) => &stage.hooks.on_stage_complete,
            (None, _) => &[],
        }
    }

    pub(crate) fn max_attempts(&self) -> u64 {
        self.step.as_stage().map_or(1, |stage| stage.ralph.max_attempts.unsigned_abs())
    }

    /// Whether the run goes on without it.
    pub(crate) fn may_fail(&self) -> bool {
        matches!(&self.step, pipeline::Step::Call(call) if call.on_failure == CallFailure::Continue)
    }

    /// An episode or a child run is only waited for again after a crash. A script may have had its effect.
    fn terms(&self) -> Terms {
        let stage = self.step.as_stage();
        let (seconds, longest) = match stage.map(|stage| stage.ralph.retry_strategy) {
            Some(RetryStrategy::Exponential) => (1, Some(30)),
            Some(RetryStrategy::Fixed) => (2, None),
            _ => (0, None),
        };
        Terms {
            repeatable: self.is_reused || stage.is_none_or(|stage| stage.agent.is_some()),
            pause: Duration::from_secs(seconds),
            longest_pause: longest.map(Duration::from_secs),
        }
    }
}

pub(crate) fn compile(pipeline: &Pipeline, project: &Project, is_reused: &dyn Fn(&str) -> bool) -> Graph {
    let root = address("orchestration.workflow.pipeline".into());
    let mut compiler = Compiler { project, units: Vec::new(), checks: BTreeMap::new(), workflows: BTreeMap::new() };
    for (index, entry) in pipeline.stages.iter().enumerate() {
        let group = if let Entry::Group(group) = entry { Some(group) } else { None };
        let (iterations, is_parallel) = group.map_or((1, false), |it| (it.iterations(), it.mode == Mode::Parallel));
        for iteration in 1..=iterations {
            let workflow = match group {
                Some(_) if !is_parallel => address(format!("orchestration.workflow.group-{}-{iteration}", index + 1)),
                _ => root.clone(),
            };
            compiler.units.extend(entry.steps().iter().map(|step| Unit {
                step: step.clone(),
                entry: index,
                group: group.map(|group| group.name.clone()),
                is_parallel,
                iteration,
                iterations,
                is_reused: iteration == 1 && is_reused(step.name()),
                workflow: workflow.clone(),
            }));
        }
    }
    // Each part is compiled before the one that leads to it, so that it has a name to lead to.
    let (mut steps, mut next) = (compiler.endings(), DONE.to_owned());
    for (index, entry) in pipeline.stages.iter().enumerate().rev() {
        let units: Vec<_> = (0..compiler.units.len()).filter(|unit| compiler.units[*unit].entry == index).collect();
        next = match entry {
            Entry::Step(_) => compiler.stage(&mut steps, units[0], next, HALT),
            Entry::Group(group) if group.mode == Mode::Parallel => compiler.parallel(&mut steps, group, &units, next),
            Entry::Group(group) => compiler.iterations(&mut steps, group, &units, &next),
        };
    }
    for index in (0..pipeline.on_pipeline_start.len()).rev() {
        let step = compiler.pursuit(Work::Startup(index), 1, Terms::default(), next.clone(), next);
        next = add(&mut steps, format!(":startup-{}", index + 1), step);
    }
    compiler.workflows.insert(root.clone(), workflow("pipeline".into(), next, steps));
    Graph { program: Program::of_workflows(compiler.workflows), root, units: compiler.units, checks: compiler.checks }
}

type Steps = BTreeMap<String, Step>;

fn address(text: String) -> Address {
    text.parse().expect("it is made of fixed words and numbers")
}

fn add(steps: &mut Steps, name: String, step: Step) -> String {
    steps.insert(name.clone(), step);
    name
}

fn workflow(name: String, start: String, steps: Steps) -> Workflow {
    Workflow { name, start, timeout_seconds: None, compensate_on: Vec::new(), compensation_persists: false, steps }
}

/// A method that adds steps returns the name of the first.
struct Compiler<'a> {
    project: &'a Project,
    units: Vec<Unit>,
    checks: BTreeMap<Address, Check>,
    workflows: BTreeMap<Address, Workflow>,
}

impl Compiler<'_> {
    fn assertion(&mut self, check: Check) -> Address {
        let assertion = address(format!("evaluation.assertion.check-{}", self.checks.len() + 1));
        self.checks.insert(assertion.clone(), check);
        assertion
    }

    fn switch(&mut self, check: Check, then: String, otherwise: String) -> Step {
        let when = Predicate { assertions: vec![self.assertion(check)], objectives: Vec::new(), steps: Vec::new() };
        Step::Switch { cases: vec![(when, then)], default: otherwise }
    }

    fn pursuit(&mut self, work: Work, max_attempts: u64, terms: Terms, on_success: String, on_failure: String) -> Step {
        Step::Pursue(Pursuit {
            objective: self.assertion(Check::Done(work)),
            max_attempts,
            defeat: StepOutcome::Exhausted,
            mode: ExecutionMode::Scripted,
            action: Some(terms),
            edges: Edges { on_success, on_failure: Some(on_failure) },
            undo: None,
        })
    }

    fn endings(&mut self) -> Steps {
        let steps = [
            (DONE, Step::End),
            (HALT, self.switch(Check::Rejection, REJECTED.into(), FAILED.into())),
            (FAILED, Step::Fail { reason: "failed".into() }),
            (REJECTED, Step::Fail { reason: "rejected".into() }),
        ];
        steps.into_iter().map(|(name, step)| (name.to_owned(), step)).collect()
    }

    fn stage(&mut self, steps: &mut Steps, index: usize, after: String, halt: &str) -> String {
        let unit = self.units[index].clone();
        let name = unit.step.name();
        let mut next = self.hooks(steps, index, Point::Complete, after.clone(), halt);
        let may_reject = match &unit.step {
            pipeline::Step::Stage(stage) => {
                stage.contract.as_ref().and_then(|name| self.project.contracts.get(name)?.verdict()).is_some()
            }
            pipeline::Step::Call(_) => !unit.may_fail(),
            pipeline::Step::Map(_) => false,
        };
        if may_reject {
            next = add(steps, format!("{name}:verdict"), self.switch(Check::NotRejected(index), next, halt.into()));
        }
        let on_failure = if unit.may_fail() { after.clone() } else { halt.into() };
        next = add(
            steps,
            name.into(),
            self.pursuit(Work::Stage(index), unit.max_attempts(), unit.terms(), next, on_failure),
        );
        next = self.hooks(steps, index, Point::Start, next, halt);
        if unit.step.condition().is_some() {
            next = add(steps, format!("{name}{CONDITION_SUFFIX}"), self.switch(Check::Condition(index), next, after));
        }
        next
    }

    fn hooks(&mut self, steps: &mut Steps, unit: usize, point: Point, mut next: String, halt: &str) -> String {
        let (own, word) = (self.units[unit].clone(), if point == Point::Start { "before" } else { "after" });
        for (index, hook) in own.hooks(point).iter().enumerate().rev() {
            let on_failure =
                if hook.on_failure.is_none_or(|it| it == OnFailure::Warn) { next.clone() } else { halt.into() };
            let step = self.pursuit(Work::Hook { unit, point, index }, 1, Terms::default(), next, on_failure);
            next = add(steps, format!("{}:{word}-{}", own.step.name(), index + 1), step);
        }
        next
    }

    /// An end that one branch reaches ends the whole workflow, and so its siblings.
    fn parallel(&mut self, steps: &mut Steps, group: &Group, units: &[usize], after: String) -> String {
        let next = add(steps, format!("{}:verdict", group.name), self.switch(Check::AllWell, after, FAILED.into()));
        let join = add(steps, format!("{}:join", group.name), Step::Join { next });
        let halt = if group.on_failure == FanFailure::CollectAll { join.as_str() } else { FAILED };
        let branches = units.iter().map(|unit| self.stage(steps, *unit, join.clone(), halt)).collect();
        add(steps, group.name.clone(), Step::Parallel { branches, join, on_failure: None })
    }

    /// RAES's graphs have no cycles, so each iteration is a workflow of its own.
    fn iterations(&mut self, steps: &mut Steps, group: &Group, units: &[usize], after: &str) -> String {
        let mut later = None;
        for units in units.chunks(group.stages.len()).rev() {
            let (last, mut own) = (units[units.len() - 1], self.endings());
            let start = units.iter().rev().fold(DONE.to_owned(), |next, unit| self.stage(&mut own, *unit, next, HALT));
            let Unit { iteration, workflow: called, .. } = self.units[last].clone();
            let name = format!("{}:{iteration}", group.name);
            self.workflows.insert(called.clone(), workflow(name.clone(), start, own));
            let on_failure = match later {
                Some(later) => {
                    add(steps, format!("{name}:verdict"), self.switch(Check::GoesAgain(last), later, HALT.into()))
                }
                None => HALT.into(),
            };
            let edges = Edges { on_success: after.into(), on_failure: Some(on_failure) };
            later = Some(add(steps, name, Step::Call { workflow: called, edges, undo: None }));
        }
        later.unwrap_or_else(|| after.into())
    }
}
