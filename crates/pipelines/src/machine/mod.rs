//! One run, as a fold over its journal. It has no clock and no I/O.
//!
//! `reeve-workflow` decides what comes next. What it asks is answered here, from the outcomes so far.

mod outcomes;
mod views;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use reeve_contracts::{
    Address, Digest, Timestamp,
    run::{Evidence, Finding},
    truth::{Basis, Polarity, TruthResult},
    workflow::WorkflowStatus,
};
use reeve_sdl::{pipeline::Pipeline, project::Project};
use reeve_wire::pipelines::{
    PipelineError, PipelineEvent, PipelineEventKind as Kind, PipelineStatus as Status, PipelineSummary, StageReport,
};
use reeve_workflow::{Action, Command, Input, Question, Run, Step, Task, Ticket};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::{
    outcomes::{Outcome, Rejection},
    views::Briefing,
};
use crate::{
    graph::{self, Check, Graph, Work},
    request::Request,
};

/// All that can move a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    Begin,
    Tick,
    Done(Ticket, Box<Outcome>),
    Cancel(String),
    /// The conductor is a new one, and no work is in flight.
    Recovered,
}

/// What follows from one entry.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) events: Vec<PipelineEvent>,
    pub(crate) evidence: Vec<Evidence>,
    /// Each with its attempt's number.
    pub(crate) starts: Vec<(Ticket, Work, u64)>,
}

#[derive(Debug)]
pub(crate) struct Machine {
    graph: Graph,
    run: Run,
    request: Request,
    summary: PipelineSummary,
    reason: Option<String>,
    /// By unit.
    stages: Vec<StageReport>,
    /// The names under which the startup commands' outputs go, and those outputs.
    injections: Vec<String>,
    startup: Map<String, Value>,
    in_flight: BTreeMap<Ticket, Work>,
    /// Whether each attempt that has ended, and is still to be judged, met its contract; and the record of that.
    unjudged: BTreeMap<Work, (bool, Digest)>,
    now: Timestamp,
    events: u64,
    effects: Effects,
}

impl Machine {
    pub(crate) fn new(id: &str, request: Request, pipeline: &Pipeline, project: &Project) -> Self {
        let graph = graph::compile(pipeline, project, &|stage| request.reused.contains_key(stage));
        let stages = graph.units.iter().map(|unit| StageReport {
            name: unit.step.name().to_owned(),
            group: unit.group.clone(),
            iteration: unit.iteration,
            ..StageReport::default()
        });
        Self {
            stages: stages.collect(),
            graph,
            run: Run::apart(id.to_owned(), request.started_at),
            summary: request.summary(id),
            reason: None,
            injections: pipeline.on_pipeline_start.iter().map(|it| it.inject_as.clone()).collect(),
            startup: Map::new(),
            in_flight: BTreeMap::new(),
            unjudged: BTreeMap::new(),
            now: request.started_at,
            events: 0,
            effects: Effects::default(),
            request,
        }
    }

    pub(crate) fn summary(&self) -> &PipelineSummary {
        &self.summary
    }

    /// When it next needs an [`Entry::Tick`].
    pub(crate) fn wake_at(&self) -> Option<Timestamp> {
        self.run.wake_at()
    }

    /// Once the run has ended, whatever work is still in flight is to be stopped.
    pub(crate) fn handle(&mut self, at: Timestamp, entry: Entry) -> Effects {
        self.now = self.now.max(at);
        let mut inputs = VecDeque::from_iter(self.input(entry));
        while let Some(input) = inputs.pop_front() {
            for command in self.run.handle(self.now, input).commands {
                match command {
                    Command::Start(ticket, Task::Act { action, attempt }) => self.start(ticket, &action, attempt),
                    Command::Start(ticket, Task::Judge(question) | Task::Watch(question, _)) => {
                        let findings = question.assertions.iter().map(|it| self.find(&question, it)).collect();
                        inputs.push_back(Input::Judged(ticket, findings));
                    }
                    // Only the end of the run abandons anything.
                    Command::Abandon(..) => {}
                }
            }
        }
        if let Some(status) = self.run.status_of(&self.graph.root).filter(|status| status.is_terminal())
            && self.summary.ended_at.is_none()
        {
            self.end(status);
        }
        std::mem::take(&mut self.effects)
    }

    fn input(&mut self, entry: Entry) -> Option<Input> {
        Some(match entry {
            Entry::Begin => {
                self.tell(Kind::PipelineStart, None, Some(self.request.pipeline.clone()));
                let (program, start) = (self.graph.program.clone(), [self.graph.root.clone()].into());
                Input::Planned { program, changed: BTreeSet::new(), start }
            }
            Entry::Tick => Input::Tick,
            Entry::Done(ticket, outcome) => {
                let work = self.in_flight.remove(&ticket)?;
                Input::Acted(ticket, self.absorb(work, *outcome))
            }
            Entry::Cancel(reason) => {
                self.reason = Some(reason.clone());
                Input::Cancel { workflow: self.graph.root.clone(), reason }
            }
            Entry::Recovered => {
                self.tell(Kind::PipelineRecovered, None, None);
                Input::Recovered
            }
        })
    }

    fn start(&mut self, ticket: Ticket, action: &Action, attempt: u64) {
        let Action::Step { workflow, step } = action else { return };
        let Some(Step::Pursue(pursuit)) = self.graph.program.workflow(workflow).and_then(|it| it.steps.get(step))
        else {
            return;
        };
        let Check::Done(work) = self.graph.checks[&pursuit.objective] else { return };
        if let Some(unit) = work.unit()
            && self.stages[unit].status == Status::Pending
        {
            (self.stages[unit].status, self.stages[unit].is_reused) =
                (Status::Running, self.graph.units[unit].is_reused);
            self.tell(Kind::StageStart, Some(unit), None);
        }
        self.in_flight.insert(ticket, work);
        self.effects.starts.push((ticket, work, attempt));
    }

    fn find(&mut self, question: &Question, assertion: &Address) -> Finding {
        let (holds, evidence) = match self.graph.checks[assertion] {
            Check::Done(work) => self.judge(work),
            Check::Condition(unit) => (self.admits(unit), None),
            Check::NotRejected(unit) => (self.stages[unit].status != Status::Rejected, None),
            Check::GoesAgain(unit) => (self.goes_again(unit), None),
            Check::Rejection => (self.culprit().is_some_and(|unit| self.stages[unit].status == Status::Rejected), None),
            Check::AllWell => (self.culprit().is_none(), None),
        };
        // What an attempt cites as its truth is the record of its check.
        let result = evidence.map(|digest| {
            let (id, about) = (format!("{}/{digest}", question.id), assertion.as_str());
            let mut result = TruthResult::new(id, about, Polarity::Positive, about, Basis::DeclaredState, holds.into());
            result.declared_artifact_digest = Some(digest);
            result
        });
        let (assertion, why) = (assertion.clone(), format!("{assertion} is {holds}"));
        Finding { assertion, truth: holds.into(), why, evidence: Vec::from_iter(evidence), forgeable: false, result }
    }

    /// An attempt that is judged without having ended was cut off by a crash, and is not safe to repeat unseen.
    fn judge(&mut self, work: Work) -> (bool, Option<Digest>) {
        if !self.unjudged.contains_key(&work) {
            self.in_flight.retain(|_, it| *it != work);
            let problems = vec!["Reeve stopped while it ran, so its outcome is unknown".into()];
            self.absorb(work, Outcome { problems, was_cut_off: true, ..Outcome::default() });
        }
        self.unjudged.remove(&work).map_or((false, None), |(holds, digest)| (holds, Some(digest)))
    }

    fn admits(&mut self, unit: usize) -> bool {
        let condition = self.graph.units[unit].step.condition();
        let Some(unmet) = condition.filter(|condition| !condition.holds(&self.values(unit))) else { return true };
        self.end_stage(unit, Status::Skipped, None, Some(format!("`{unmet}` does not hold")));
        false
    }

    fn goes_again(&mut self, unit: usize) -> bool {
        if self.stages[unit].status != Status::Rejected {
            return false;
        }
        let last = self.graph.units[unit].clone();
        let fellows = self.stages.iter_mut().zip(&self.graph.units).filter(|(_, it)| it.workflow == last.workflow);
        fellows.for_each(|(stage, _)| stage.is_superseded = true);
        self.tell_of(
            Kind::GroupIteration,
            last.group,
            Some(format!("iteration {} of {}", last.iteration + 1, last.iterations)),
        );
        true
    }

    /// The stage that halts the run, if one does. A fault comes first, since then nothing was judged fairly.
    fn culprit(&self) -> Option<usize> {
        let halts = |unit: &usize| {
            let stage = &self.stages[*unit];
            matches!(stage.status, Status::Failed | Status::Rejected)
                && !stage.is_superseded
                && !self.graph.units[*unit].may_fail()
        };
        (0..self.stages.len())
            .filter(halts)
            .min_by_key(|unit| !self.stages[*unit].error.is_some_and(PipelineError::is_fault))
    }

    fn end(&mut self, status: WorkflowStatus) {
        self.effects.starts.clear();
        let running = self.stages.iter_mut().filter(|stage| stage.status == Status::Running);
        running.for_each(|stage| stage.status = Status::Cancelled);
        self.summary.ended_at = Some(self.now);
        self.summary.status = match (status, self.culprit()) {
            (WorkflowStatus::Succeeded, _) => Status::Success,
            (WorkflowStatus::Failed, Some(unit)) => {
                let StageReport { name, status, error, reason, .. } = &self.stages[unit];
                let verb = if *status == Status::Rejected { "rejected" } else { "failed" };
                self.reason = Some(format!("`{name}` {verb}: {}", reason.as_deref().unwrap_or_default()));
                let fails = *status == Status::Failed || self.graph.units[unit].is_parallel;
                self.summary.error = fails.then(|| error.unwrap_or(PipelineError::StageFailed));
                if fails { Status::Failed } else { Status::Rejected }
            }
            _ => Status::Cancelled,
        };
        let kind = if self.summary.status == Status::Success { Kind::PipelineComplete } else { Kind::PipelineFailed };
        self.tell(kind, None, self.reason.clone());
    }

    fn tell(&mut self, kind: Kind, unit: Option<usize>, text: Option<String>) {
        self.tell_of(kind, unit.map(|unit| self.stages[unit].name.clone()), text);
    }

    fn tell_of(&mut self, kind: Kind, stage: Option<String>, text: Option<String>) {
        self.events += 1;
        self.effects.events.push(PipelineEvent { sequence: self.events, at: self.now, kind, stage, text });
    }
}
