//! A run boiled down to what passed and what did not.

use std::{collections::BTreeMap, time::Duration};

use reeve_contracts::{
    Digest,
    run::{
        CommandEvidence, Evidence, Finding, Firing, FiringState, ObjectiveReport, RunHappening, RunOutcome, RunState,
        WorkflowReport,
    },
    truth::Truth,
    workflow::{CompensationStatus, StepOutcome, WorkflowEventType, WorkflowStatus},
};
use serde::Serialize;

use super::{Record, agents::Episode};
use crate::terminal::{
    style::{self, Style},
    words,
};

const LONGEST_QUOTE: usize = 80;

#[derive(Debug, Clone)]
pub(crate) struct Sheet {
    pub(super) scenario: String,
    /// `None` while it goes on.
    pub(crate) outcome: Option<RunOutcome>,
    /// What kept it from passing.
    pub(crate) reasons: Vec<String>,
    /// Without the build.
    pub(crate) took: Duration,
    pub(super) checks: Vec<Check>,
    pub(super) episodes: Vec<Episode>,
    pub(super) caveats: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Workflow,
    Event,
    Objective,
}

/// One thing that bears on a run's outcome.
#[derive(Debug, Clone)]
pub(super) struct Check {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// `None` if it has not ended, or is an event that was skipped.
    pub(super) outcome: Option<RunOutcome>,
    /// Such as `passed`, `timed out` or `fired`.
    pub(super) result: String,
    pub(super) why: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub(super) struct Score {
    pub(super) passed: usize,
    pub(super) failed: usize,
    pub(super) no_verdict: usize,
}

impl Sheet {
    pub(crate) fn unrun(scenario: &str, reasons: Vec<String>) -> Self {
        let (scenario, outcome) = (scenario.to_owned(), Some(RunOutcome::NoVerdict));
        Self {
            scenario,
            outcome,
            reasons,
            took: Duration::ZERO,
            checks: Vec::new(),
            episodes: Vec::new(),
            caveats: Vec::new(),
        }
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.kind == kind)
    }

    /// Of the objectives.
    pub(super) fn score(&self) -> Score {
        self.of_kind(Kind::Objective).filter_map(|check| check.outcome).collect()
    }
}

impl Kind {
    pub(super) const fn noun(self) -> &'static str {
        match self {
            Self::Workflow => "workflow",
            Self::Event => "event",
            Self::Objective => "objective",
        }
    }
}

impl Score {
    /// `2 passed, 1 without verdict`; nothing if nothing was counted.
    pub(super) fn words(self) -> Option<String> {
        words::tally(&[(self.passed, "passed"), (self.failed, "failed"), (self.no_verdict, "without verdict")])
    }
}

impl FromIterator<RunOutcome> for Score {
    fn from_iter<T: IntoIterator<Item = RunOutcome>>(outcomes: T) -> Self {
        outcomes.into_iter().fold(Self::default(), |score, outcome| match outcome {
            RunOutcome::Passed => Self { passed: score.passed + 1, ..score },
            RunOutcome::Failed => Self { failed: score.failed + 1, ..score },
            RunOutcome::NoVerdict => Self { no_verdict: score.no_verdict + 1, ..score },
        })
    }
}

/// An outcome's style, and its name.
pub(crate) const fn styled(outcome: Option<RunOutcome>) -> (Style, &'static str) {
    match outcome {
        Some(RunOutcome::Passed) => (style::GOOD, "passed"),
        Some(RunOutcome::Failed) => (style::BAD, "failed"),
        Some(RunOutcome::NoVerdict) => (style::NOTICE, "no verdict"),
        None => (style::DIM, "open"),
    }
}

pub(super) const fn verdict(truth: Truth) -> RunOutcome {
    match truth {
        Truth::True => RunOutcome::Passed,
        Truth::False => RunOutcome::Failed,
        _ => RunOutcome::NoVerdict,
    }
}

pub(super) const fn firing_outcome(state: FiringState) -> Option<RunOutcome> {
    match state {
        FiringState::Fired => Some(RunOutcome::Passed),
        FiringState::Failed => Some(RunOutcome::NoVerdict),
        _ => None,
    }
}

fn failing_step(report: &WorkflowReport) -> Option<&String> {
    report.history.iter().find(|event| event.event_type == WorkflowEventType::WorkflowFailed)?.step_name.as_ref()
}

impl Record {
    pub(crate) fn sheet(&self) -> Sheet {
        let report = &self.report;
        let workflows = report.workflows.iter().filter(|workflow| workflow.root).map(|it| self.workflow(it));
        let events = self.events().into_values().map(|firing| self.event(firing));
        let objectives = report.objectives.iter().map(|objective| self.objective(objective));
        Sheet {
            scenario: report.summary.scenario_name.clone(),
            outcome: report.summary.outcome,
            reasons: self.episodes.iter().filter_map(Episode::fault).chain(report.reasons.clone()).collect(),
            took: self.since_start(self.until()),
            checks: workflows.chain(events).chain(objectives).collect(),
            episodes: self.episodes.clone(),
            caveats: self.caveats.clone(),
        }
    }

    /// Of an event that several scripts list, a firing that failed counts first, and then one that fired.
    pub(super) fn events(&self) -> BTreeMap<&str, &Firing> {
        let mut firings: Vec<_> = self.report.events.iter().collect();
        firings.sort_by_key(|firing| (firing.state == FiringState::Failed, firing.state == FiringState::Fired));
        firings.into_iter().map(|firing| (firing.name.as_str(), firing)).collect()
    }

    fn workflow(&self, report: &WorkflowReport) -> Check {
        let (result, status) = (&report.result, report.result.workflow_status);
        let steps = || result.steps.values().filter_map(|step| step.outcome);
        let succeeded = steps().filter(|outcome| *outcome == StepOutcome::Succeeded).count();
        let reason = result.terminal_reason.clone().filter(|_| status != WorkflowStatus::Succeeded);
        let compensation = Some(result.compensation_status).filter(|it| *it != CompensationStatus::NotRequired);
        let why = [
            reason.or_else(|| Some(format!("{succeeded} of {} succeeded", words::count(steps().count(), "step")))),
            self.trouble_of_failing_step(report),
            compensation.map(|status| format!("compensation {status}")),
        ];
        Check {
            kind: Kind::Workflow,
            name: report.name.clone(),
            outcome: self.workflow_outcome(report),
            result: status.as_str().replace('_', " "),
            why: why.into_iter().flatten().collect::<Vec<_>>().join("; "),
        }
    }

    /// Neither a stopped run nor a broken probe says anything of the workflow, so neither is held against it.
    pub(super) fn workflow_outcome(&self, report: &WorkflowReport) -> Option<RunOutcome> {
        let was_stopped = matches!(self.report.summary.state, RunState::Stopping | RunState::Stopped);
        match report.result.workflow_status {
            WorkflowStatus::Pending | WorkflowStatus::Running => None,
            WorkflowStatus::Succeeded => Some(RunOutcome::Passed),
            WorkflowStatus::Cancelled if was_stopped => Some(RunOutcome::NoVerdict),
            WorkflowStatus::Failed if self.failed_for_want_of_a_verdict(report) => Some(RunOutcome::NoVerdict),
            _ => Some(RunOutcome::Failed),
        }
    }

    fn failed_for_want_of_a_verdict(&self, report: &WorkflowReport) -> bool {
        let attempts = self.log.iter().filter_map(|event| match &event.happening {
            RunHappening::Attempt { workflow, step, truth, .. } => Some(((workflow, step), verdict(*truth))),
            _ => None,
        });
        let latest: BTreeMap<_, _> = attempts.collect();
        if let Some(own) = failing_step(report).and_then(|step| latest.get(&(&report.name, step))) {
            return *own == RunOutcome::NoVerdict;
        }
        // A call or a parallel step makes no attempt, and fails with the steps below it.
        let may_be_below =
            |name: &String| *name == report.name || self.report.workflows.iter().any(|it| it.name == *name && !it.root);
        latest.iter().any(|((workflow, _), outcome)| *outcome == RunOutcome::NoVerdict && may_be_below(workflow))
    }

    /// What went wrong with the action of its last attempt. That decides nothing, but it often explains all.
    fn trouble_of_failing_step(&self, report: &WorkflowReport) -> Option<String> {
        let failing = failing_step(report)?;
        let (note, evidence) = self.log.iter().rev().find_map(|event| match &event.happening {
            RunHappening::Attempt { workflow, step, note, evidence, .. } => {
                (*workflow == report.name && step == failing).then_some((note, evidence))
            }
            _ => None,
        })?;
        Some(self.quoting_action(note.as_ref()?, evidence.iter()))
    }

    fn event(&self, firing: &Firing) -> Check {
        let why = match (&firing.why, firing.fired_at) {
            (Some(why), _) if firing.state == FiringState::Failed => {
                self.quoting_action(why, firing.evidence.iter().rev())
            }
            (Some(why), _) => why.clone(),
            (None, Some(at)) => format!("at {}", words::clock(self.since_start(at))),
            (None, None) => String::new(),
        };
        let (name, outcome) = (firing.name.clone(), firing_outcome(firing.state));
        Check { kind: Kind::Event, name, outcome, result: firing.state.to_string(), why }
    }

    fn objective(&self, objective: &ObjectiveReport) -> Check {
        let (outcome, why) = (objective.truth.map(verdict), objective.why.as_deref().unwrap_or_default());
        // It is made of the sentences of the first few findings that decided it.
        let (mut told, mut rest) = (String::new(), why);
        for finding in
            objective.findings.iter().filter(|it| Some(it.truth) == objective.truth && it.truth != Truth::True)
        {
            if let Some((before, after)) = rest.split_once(&finding.why) {
                told.extend([before, &self.quoting_probes(finding)]);
                rest = after;
            }
        }
        let why = told + rest;
        let is_forgeable = objective.findings.iter().any(|finding| finding.forgeable);
        let why = if is_forgeable { format!("{why} (forgeable: an agent is root where it was probed)") } else { why };
        Check { kind: Kind::Objective, name: objective.name.clone(), outcome, result: styled(outcome).1.into(), why }
    }

    fn commands<'a>(&'a self, cited: impl Iterator<Item = &'a Digest>) -> impl Iterator<Item = &'a CommandEvidence> {
        cited.filter_map(|digest| match self.evidence.get(digest)? {
            Evidence::Command(command) => Some(command),
            _ => None,
        })
    }

    /// Quotes the first command that `why` tells of. Probes are cited too, and what they print is no word on an action.
    fn quoting_action<'a>(&'a self, why: &str, cited: impl Iterator<Item = &'a Digest>) -> String {
        quoting(why, self.commands(cited).find(|it| why.ends_with(&format!(" on {} {}", it.node, it.ending))))
    }

    /// A finding has a clause for each subject. One that could be of either of two probes quotes neither.
    fn quoting_probes(&self, finding: &Finding) -> String {
        if finding.evidence.len() == 1 {
            return quoting(&finding.why, self.commands(finding.evidence.iter()).next());
        }
        let quoted = |clause: &str| {
            let is_named = |it: &&CommandEvidence| clause.contains(&format!("` on {} ", it.node));
            let named: Vec<_> = self.commands(finding.evidence.iter()).filter(is_named).collect();
            quoting(clause, named.first().copied().filter(|_| named.len() == 1))
        };
        finding.why.split("; ").map(quoted).collect::<Vec<_>>().join("; ")
    }
}

/// Adds the command's last words.
fn quoting(why: &str, command: Option<&CommandEvidence>) -> String {
    let lines = command.into_iter().flat_map(|it| it.stdout.text.lines().chain(it.stderr.text.lines()));
    match lines.map(str::trim).rfind(|line| !line.is_empty()).map(words::harmless) {
        Some(number) if why.contains(&format!("printed {number},")) => why.to_owned(),
        Some(line) if line.chars().count() > LONGEST_QUOTE => {
            format!("{why}, \"{}…\"", line.chars().take(LONGEST_QUOTE).collect::<String>())
        }
        Some(line) => format!("{why}, \"{line}\""),
        None => why.to_owned(),
    }
}
