//! The line that each event of a run earns.

use reeve_contracts::{
    run::{FiringState, RunHappening, RunOutcome, RunState},
    truth::Truth,
    workflow::{StepOutcome, WorkflowEvent, WorkflowEventType},
};

use super::sheet::{firing_outcome, styled, verdict};

#[derive(Debug)]
pub(crate) struct Line {
    /// What kind of thing it is about.
    pub(crate) topic: &'static str,
    pub(crate) text: String,
    /// How it went, if it is an end.
    pub(crate) outcome: Option<RunOutcome>,
}

/// Nothing for what another event tells as well.
pub(crate) fn line(happening: &RunHappening) -> Option<Line> {
    let because = |why: &Option<String>| why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    let (topic, text, outcome) = match happening {
        RunHappening::Entered { state: RunState::Running, .. } => ("run", "is going on".to_owned(), None),
        RunHappening::Entered { state, reason } => ("run", format!("is {state}{}", because(reason)), None),
        RunHappening::Recovered => ("run", "was taken up by a new engine".to_owned(), None),
        RunHappening::Workflow { workflow, event } => return of_workflow(workflow, event),
        RunHappening::Attempt { workflow, step, attempt, truth, why, note, .. } => {
            let note = note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
            let outcome = Some(verdict(*truth)).filter(|_| *truth != Truth::False);
            ("attempt", format!("{workflow}.{step} #{attempt}: {why}{note}"), outcome)
        }
        RunHappening::Choice { workflow, step, next, .. } => {
            ("choice", format!("{workflow}.{step} goes to {next}"), None)
        }
        RunHappening::Firing { firing } if !matches!(firing.state, FiringState::Pending | FiringState::Firing) => {
            let topic = if firing.script.is_some() { "event" } else { "by hand" };
            (topic, format!("{} {}{}", firing.name, firing.state, because(&firing.why)), firing_outcome(firing.state))
        }
        RunHappening::Inject { inject, problem: None, .. } => {
            ("inject", format!("{inject} ran"), Some(RunOutcome::Passed))
        }
        RunHappening::Inject { inject, problem, .. } => {
            ("inject", format!("{inject} failed{}", because(problem)), Some(RunOutcome::NoVerdict))
        }
        RunHappening::Verdict { objective, truth, why } => {
            let outcome = Some(verdict(*truth));
            ("objective", format!("{objective} {}: {why}", styled(outcome).1), outcome)
        }
        _ => return None,
    };
    Some(Line { topic, text, outcome })
}

fn of_workflow(workflow: &str, event: &WorkflowEvent) -> Option<Line> {
    use WorkflowEventType::*;
    let (good, bad) = (Some(RunOutcome::Passed), Some(RunOutcome::Failed));
    let step = event.step_name.as_deref().unwrap_or_default();
    let (topic, text, outcome) = match event.event_type {
        WorkflowStarted => ("workflow", format!("{workflow} started"), None),
        StepStarted => ("step", format!("{workflow}.{step} started"), None),
        StepCompleted => {
            let outcome = event.outcome?;
            ("step", format!("{workflow}.{step} {outcome}"), if outcome == StepOutcome::Succeeded { good } else { bad })
        }
        WorkflowCompleted => ("workflow", format!("{workflow} succeeded"), good),
        WorkflowFailed => ("workflow", format!("{workflow} failed at {step}"), bad),
        WorkflowTimedOut => ("workflow", format!("{workflow} timed out"), bad),
        WorkflowCancelled => {
            let reason = event.details.get("reason").and_then(|reason| reason.as_str()).unwrap_or_default();
            ("workflow", format!("{workflow} was cancelled: {reason}"), bad)
        }
        CompensationWorkflowStarted => ("undo", format!("{workflow}.{step} is being undone"), None),
        CompensationWorkflowCompleted => ("undo", format!("{workflow}.{step} was undone"), good),
        CompensationWorkflowFailed => ("undo", format!("{workflow}.{step} could not be undone"), bad),
        _ => return None,
    };
    Some(Line { topic, text, outcome })
}
