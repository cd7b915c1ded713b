//! A run's timeline, as bars.

use std::collections::HashMap;

use reeve_contracts::{
    Timestamp,
    run::{RunOutcome, WorkflowReport},
    workflow::{StepOutcome, WorkflowEventType},
};

use super::{
    Record,
    sheet::{firing_outcome, styled, verdict},
};
use crate::terminal::words;

#[derive(Debug)]
pub(super) struct Bar {
    pub(super) label: String,
    /// Whether it is a part of the last bar that is not.
    pub(super) is_part: bool,
    pub(super) outcome: Option<RunOutcome>,
    /// Its result and times.
    pub(super) caption: String,
    /// In percent of the run.
    pub(super) left: f64,
    pub(super) width: f64,
}

impl Record {
    /// Events, then workflows with their steps, then the windows of objectives.
    pub(super) fn bars(&self) -> Vec<Bar> {
        let report = &self.report;
        let firings = report.events.iter().chain(&report.by_hand).filter_map(|firing| {
            let label = format!("{} {}", if firing.script.is_some() { "event" } else { "inject" }, firing.name);
            let at = firing.fired_at?;
            Some(self.bar(label, (at, Some(at)), firing_outcome(firing.state), firing.state.as_str()))
        });
        let mut workflows: Vec<_> = report.workflows.iter().filter_map(|it| self.workflow_bars(it)).collect();
        workflows.sort_by(|one, other| one[0].left.total_cmp(&other[0].left));
        let windows = report.objectives.iter().filter_map(|objective| {
            let (label, outcome) = (format!("objective {}", objective.name), objective.truth.map(verdict));
            Some(self.bar(label, (objective.opened_at?, objective.judged_at), outcome, styled(outcome).1))
        });
        firings.chain(workflows.into_iter().flatten()).chain(windows).collect()
    }

    /// The workflow's own comes first. Nothing if it never began.
    fn workflow_bars(&self, workflow: &WorkflowReport) -> Option<Vec<Bar>> {
        let history = || workflow.history.iter().filter_map(|event| Some((event, event.timestamp.instant()?)));
        let (start, end) =
            (history().next()?.1, history().find(|(it, _)| it.event_type.is_terminal()).map(|(_, at)| at));
        let status = workflow.result.workflow_status;
        let own = self.bar(
            format!("workflow {}", workflow.name),
            (start, end),
            self.workflow_outcome(workflow),
            status.as_str(),
        );
        let of_type = |kind| history().filter(move |(event, _)| event.event_type == kind);
        let ends: HashMap<_, _> =
            of_type(WorkflowEventType::StepCompleted).map(|(it, at)| (&it.step_name, (it.outcome, at))).collect();
        let steps = of_type(WorkflowEventType::StepStarted).map(|(event, start)| {
            let (outcome, completed_at) = ends.get(&event.step_name).copied().unzip();
            let outcome = outcome.flatten();
            let tone =
                outcome.map(|it| if it == StepOutcome::Succeeded { RunOutcome::Passed } else { RunOutcome::Failed });
            let (label, result) =
                (event.step_name.clone().unwrap_or_default(), outcome.map_or("unfinished", StepOutcome::as_str));
            Bar { is_part: true, ..self.bar(label, (start, completed_at.or(end)), tone, result) }
        });
        Some([own].into_iter().chain(steps).collect())
    }

    fn bar(
        &self,
        label: String,
        span: (Timestamp, Option<Timestamp>),
        outcome: Option<RunOutcome>,
        result: &str,
    ) -> Bar {
        let whole = self.since_start(self.until());
        let [from, to] = [span.0, span.1.unwrap_or(self.until())].map(|at| self.since_start(at).min(whole));
        let [left, right] =
            [from, to].map(|time| 100.0 * time.as_secs_f64() / whole.as_secs_f64().max(f64::MIN_POSITIVE));
        let result = result.replace('_', " ");
        let caption = match from == to {
            true => format!("{result} at {}", words::duration(from)),
            false => format!("{result}, {} to {}", words::duration(from), words::duration(to)),
        };
        Bar { label, is_part: false, outcome, caption, left, width: (right - left).max(0.0) }
    }
}
