//! What a planned workflow's payload promises about its results, and whether a result keeps that promise.

use std::{collections::BTreeMap, num::NonZeroU64};

use serde::{Deserialize, Serialize};

use super::{
    CompensationStatus, StepLifecycle, StepOutcome, StepState, WorkflowEvent, WorkflowEventType, WorkflowResult,
    WorkflowStatus, result::Version,
};
use crate::{
    InvalidDocument, Json,
    strict::{Checked, require},
    timestamp::require_in_order,
};

/// What may be seen of one step.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StepContract {
    pub step_type: String,
    pub state_observable: bool,
    pub observable_outcomes: Vec<String>,
    pub supports_attempt_counts: bool,
    pub fixed_attempts: Option<u64>,
}

/// A payload's `result_contract`: the steps that a result has.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ResultContract {
    state_schema_version: Version,
    pub observable_steps: BTreeMap<String, StepContract>,
}

/// A payload's `execution_contract`: the graph that a history follows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ExecutionContract {
    state_schema_version: Version,
    pub start_step: String,
    pub timeout_seconds: Option<NonZeroU64>,
    pub steps: BTreeMap<String, StepContract>,
    pub step_types: BTreeMap<String, String>,
    pub control_edges: BTreeMap<String, Vec<String>>,
    pub join_owners: BTreeMap<String, String>,
    pub call_steps: BTreeMap<String, String>,
    pub compensation_mode: String,
    pub compensation_triggers: Vec<String>,
    pub compensation_targets: BTreeMap<String, String>,
    pub compensation_ordering: String,
    pub compensation_failure_policy: String,
    pub observable_steps: Vec<String>,
}

impl Default for ExecutionContract {
    fn default() -> Self {
        Self {
            state_schema_version: Version::Only,
            start_step: String::new(),
            timeout_seconds: None,
            steps: BTreeMap::new(),
            step_types: BTreeMap::new(),
            control_edges: BTreeMap::new(),
            join_owners: BTreeMap::new(),
            call_steps: BTreeMap::new(),
            compensation_mode: "disabled".into(),
            compensation_triggers: Vec::new(),
            compensation_targets: BTreeMap::new(),
            compensation_ordering: "reverse_completion".into(),
            compensation_failure_policy: "fail_workflow".into(),
            observable_steps: Vec::new(),
        }
    }
}

/// Both contracts of one workflow.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Contract {
    pub result_contract: ResultContract,
    pub execution_contract: ExecutionContract,
}

impl Contract {
    /// Reads them from a workflow's payload.
    pub fn of(payload: &Json) -> Result<Self, InvalidDocument> {
        payload.read().map_err(|error| error.within("payload"))
    }

    /// Checks all that RAES asks of a workflow's result and its history, which may be empty.
    pub fn check(&self, result: &WorkflowResult, history: &[WorkflowEvent]) -> Result<(), InvalidDocument> {
        result.validate()?;
        let (observable, graph) = (&self.result_contract.observable_steps, &self.execution_contract);
        require(result.steps.keys().eq(observable.keys()), "steps", "expected exactly the observable steps")?;
        for ((name, step), contract) in result.steps.iter().zip(observable.values()) {
            check_step(step, contract, graph.steps.get(name))
                .map_err(|error| error.within(format_args!("steps.{name}")))?;
        }
        let skipped = result.compensation_status == CompensationStatus::NotRequired && graph.owes_compensation(result);
        require(!skipped, "compensation_status", "a step that succeeded is owed compensation")?;

        require_in_order(history.iter().map(|event| &event.timestamp))?;
        for (index, event) in history.iter().enumerate() {
            graph.check_event(event).map_err(|error| error.within(format_args!("history[{index}]")))?;
        }
        check_course(result, &history.iter().map(|event| event.event_type).collect::<Vec<_>>())
    }
}

fn check_step(step: &StepState, contract: &StepContract, in_graph: Option<&StepContract>) -> Checked {
    let in_graph = in_graph.ok_or_else(|| InvalidDocument::new("", "the workflow has no such step"))?;
    require(contract.state_observable, "", "this step has no state to observe")?;
    let completed = step.lifecycle == StepLifecycle::Completed;
    let allows = |contract: &StepContract| {
        step.outcome.is_some_and(|outcome| contract.observable_outcomes.iter().any(|word| word == outcome.as_str()))
    };
    let known = !completed || (allows(contract) && (allows(in_graph) || !in_graph.state_observable));
    require(known, "outcome", "a completed step has an outcome that its type allows")?;
    require(step.lifecycle != StepLifecycle::Running || step.attempts > 0, "attempts", "a running step has made one")?;
    let counted =
        contract.fixed_attempts.is_none_or(|fixed| step.attempts == fixed || (!completed && step.attempts < fixed));
    require(counted, "attempts", "this type of step makes a fixed number")
}

impl ExecutionContract {
    fn owes_compensation(&self, result: &WorkflowResult) -> bool {
        let succeeded = |name| result.steps.get(name).is_some_and(|step| step.outcome == Some(StepOutcome::Succeeded));
        self.compensation_mode == "automatic"
            && self.compensation_triggers.iter().any(|trigger| trigger == result.workflow_status.as_str())
            && self.compensation_targets.iter().any(|(step, target)| !target.is_empty() && succeeded(step))
    }

    fn check_event(&self, event: &WorkflowEvent) -> Checked {
        use WorkflowEventType::*;
        let step = event.step_name.as_deref().unwrap_or_default();
        require(step.is_empty() || self.steps.contains_key(step), "step_name", "the workflow has no such step")?;
        let is = |step_type: &str| self.step_types.get(step).is_some_and(|ours| ours == step_type);
        let undone_by = self.compensation_targets.get(step);
        let (fits, target) = match event.event_type {
            SwitchCaseSelected => (is("switch"), None),
            CallStarted | CallCompleted => (is("call"), self.call_steps.get(step)),
            BranchConverged => (event.join_step.as_ref().is_some_and(|join| self.join_owners.contains_key(join)), None),
            CompensationRegistered => (undone_by.is_some(), None),
            CompensationWorkflowStarted | CompensationWorkflowCompleted | CompensationWorkflowFailed => {
                (undone_by.is_some(), undone_by)
            }
            _ => (true, None),
        };
        require(fits, "event_type", "this cannot happen to the step or the join that the event names")?;
        let named = event.details.get("workflow_address").filter(|named| *named != "");
        let agrees = named.zip(target).is_none_or(|(named, target)| named == target);
        require(agrees, "details.workflow_address", "the step names another workflow")
    }
}

/// Whether the history, as a whole, leads to the result.
fn check_course(result: &WorkflowResult, events: &[WorkflowEventType]) -> Checked {
    use WorkflowEventType::*;
    let (Some(first), Some(last), at) = (events.first(), events.last(), "history") else { return Ok(()) };
    require(*first == WorkflowStarted, at, "it begins with `workflow_started`")?;
    require(
        result.workflow_status != WorkflowStatus::Running || !last.is_terminal(),
        at,
        "it ends a running workflow",
    )?;
    if let Some(terminal) = result.workflow_status.terminal_event() {
        let end = events.iter().rposition(|event| *event == terminal);
        let end = end.ok_or_else(|| InvalidDocument::new(at, "no event ends the workflow as its status says"))?;
        require(!events[..end].iter().any(|event| event.is_compensation()), at, "compensation precedes the end")?;
    }
    let latest = events.iter().rfind(|event| event.is_compensation());
    let agrees = match result.compensation_status {
        CompensationStatus::NotRequired => latest.is_none(),
        CompensationStatus::Pending => true,
        CompensationStatus::Running => events.contains(&CompensationStarted),
        CompensationStatus::Succeeded => latest.is_none_or(|event| *event == CompensationCompleted),
        CompensationStatus::Failed => latest.is_none_or(|event| *event == CompensationFailed),
    };
    require(agrees, at, "its compensation events do not lead to `compensation_status`")
}
