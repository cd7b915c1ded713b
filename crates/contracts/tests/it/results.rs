//! Workflow, evaluation and truth results, held to the entries of their snapshot.

use reeve_contracts::{
    Digest, ResourceType, RuntimeSnapshot,
    evaluation::{EvaluationEvent, EvaluationResult},
    truth::{Basis, Polarity, Truth, TruthResult},
    workflow::{StepOutcome, WorkflowEvent, WorkflowEventType::*, WorkflowResult},
};
use serde_json::{Value, json};

use crate::support::{read, second, with};

const FLOW: &str = "/orchestration_results/orchestration.workflow.flow";
const FLOW_EVENTS: &str = "/orchestration_history/orchestration.workflow.flow";
const GOAL: &str = "/evaluation_results/evaluation.objective.goal";
const GOAL_EVENTS: &str = "/evaluation_history/evaluation.objective.goal";
const TRUTH: &str = "/proposition_truth_results/evaluation.assertion.up";

fn entries() -> Value {
    let step = json!({"state_observable": true, "observable_outcomes": ["succeeded", "failed"], "fixed_attempts": 1});
    let graph = json!({
        "steps": {"try": step, "done": {}}, "step_types": {"try": "objective", "done": "end"},
        "compensation_mode": "automatic", "compensation_triggers": ["cancelled"],
        "compensation_targets": {"try": "orchestration.workflow.undo"},
    });
    let flow = json!({"result_contract": {"observable_steps": {"try": step}}, "execution_contract": graph});
    let judged = json!({"resource_type": "objective", "supports_passed": true});
    let assertion = json!({"proposition_address": "evaluation.proposition.up", "polarity": "negative"});
    let payloads = [
        ("orchestration.workflow.flow", flow),
        ("evaluation.objective.goal", json!({"result_contract": judged, "execution_contract": judged})),
        ("evaluation.proposition.up", json!({"evaluation_basis": "declared_state"})),
        ("evaluation.assertion.up", assertion),
    ];
    let entry = |(address, payload): (&'static str, Value)| {
        let parts: Vec<_> = address.split('.').collect();
        (address, json!({"address": address, "domain": parts[0], "resource_type": parts[1], "payload": payload}))
    };
    payloads.into_iter().map(entry).collect()
}

/// A workflow that was cancelled after its step and then compensated, an objective that passed, and its truth.
fn snapshot() -> Value {
    let mut flow = json!(WorkflowResult::pending("run", second(0), ["try".to_owned()]));
    flow["steps"]["try"] =
        json!({"lifecycle": "completed", "outcome": "succeeded", "attempts": 1, "attempt_provenance": []});
    flow["workflow_status"] = "cancelled".into();
    flow["terminal_reason"] = "enough".into();
    flow["compensation_status"] = "succeeded".into();
    let undo = WorkflowEvent::new(CompensationWorkflowCompleted, second(3)).with_step("try");
    let flow_events = [
        WorkflowEvent::new(WorkflowStarted, second(0)),
        WorkflowEvent::new(StepCompleted, second(1)).with_step("try").with_outcome(StepOutcome::Succeeded),
        WorkflowEvent::new(WorkflowCancelled, second(1)),
        undo.with_detail("workflow_address", "orchestration.workflow.undo"),
        WorkflowEvent::new(CompensationCompleted, second(3)),
    ];
    let goal_events = [EvaluationEvent::started(second(0)), EvaluationEvent::ready(second(1), true)];
    let mut goal = EvaluationResult::pending(ResourceType::Objective, "run", second(0));
    goal_events.iter().for_each(|event| goal.apply(event));
    let (assertion, proposition) = ("evaluation.assertion.up", "evaluation.proposition.up");
    let mut truth =
        TruthResult::new("one", assertion, Polarity::Negative, proposition, Basis::DeclaredState, Truth::False);
    truth.declared_artifact_digest = Some(Digest::of(b"plan"));
    json!({
        "entries": entries(),
        "orchestration_results": {"orchestration.workflow.flow": flow},
        "orchestration_history": {"orchestration.workflow.flow": flow_events},
        "evaluation_results": {"evaluation.objective.goal": goal},
        "evaluation_history": {"evaluation.objective.goal": goal_events},
        "proposition_truth_results": {assertion: truth},
    })
}

/// What is wrong with a snapshot, whether reading or checking finds it.
fn problems(document: &Value) -> Vec<String> {
    match read::<RuntimeSnapshot>(document) {
        Ok(snapshot) => snapshot.violations().into_iter().map(|found| found.message).collect(),
        Err(error) => vec![error.to_string()],
    }
}

#[track_caller]
fn refused(cases: Vec<(&str, &str, Value, &str)>) {
    for (record, member, value, words) in cases {
        let found = problems(&with(&snapshot(), &format!("{record}{member}"), value));
        assert!(matches!(&found[..], [only] if only.contains(words)), "{record}{member}: {found:?}");
    }
}

#[test]
fn what_the_constructors_make_is_valid_and_is_written_as_it_was_read() {
    assert_eq!(problems(&snapshot()), [""; 0]);
    let written = json!(read::<RuntimeSnapshot>(&snapshot()).unwrap());
    assert_eq!(written.as_object().unwrap().len(), 28);
    for pointer in [FLOW, FLOW_EVENTS, GOAL, GOAL_EVENTS, TRUTH] {
        assert_eq!(written.pointer(pointer), snapshot().pointer(pointer));
    }
    assert_eq!(written.pointer(&format!("{TRUTH}/assertion_outcome")).unwrap(), "true");
}

#[test]
fn a_workflows_result_keeps_to_its_contract() {
    let attempt = json!({"step_name": "try", "execution_mode": "scripted", "attempt_id": "1"});
    let unproved = with(&attempt, "/outcome", json!("succeeded"));
    refused(vec![
        (FLOW, "/run_id", json!(""), "flow.run_id`"),
        (FLOW, "/terminal_reason", json!(null), "a finished workflow has one"),
        (FLOW, "/steps", json!({}), "exactly the observable steps"),
        (FLOW, "/steps/try/lifecycle", json!("running"), "flow.steps.try.outcome`: only a completed step"),
        (FLOW, "/steps/try/outcome", json!("exhausted"), "an outcome that its type allows"),
        (FLOW, "/steps/try/attempts", json!(2), "a fixed number"),
        (FLOW, "/steps/try/attempt_provenance", json!([attempt, attempt]), "more records than attempts"),
        (FLOW, "/steps/try/attempt_provenance", json!([unproved]), "needs evidence"),
        (FLOW, "/compensation_status", json!("not_required"), "owed compensation"),
        (FLOW, "/compensation_status", json!("running"), "its start time"),
        (FLOW, "/compensation_status", json!("failed"), "do not lead to"),
        ("/entries/orchestration.workflow.flow", "/resource_type", json!("story"), "no such workflow"),
    ]);
}

#[test]
fn a_workflows_history_leads_to_its_result() {
    refused(vec![
        (FLOW_EVENTS, "/0/event_type", json!("step_started"), "begins with"),
        (FLOW_EVENTS, "/2/timestamp", json!(second(0)), "history[2].timestamp`: this is before"),
        (FLOW_EVENTS, "/2/timestamp", json!("soon"), "ISO 8601"),
        (FLOW_EVENTS, "/1/step_name", json!("other"), "no such step"),
        (FLOW_EVENTS, "/1/event_type", json!("call_started"), "cannot happen"),
        (FLOW_EVENTS, "/1/event_type", json!("branch_converged"), "cannot happen"),
        (FLOW_EVENTS, "/1/event_type", json!("compensation_registered"), "precedes the end"),
        (FLOW_EVENTS, "/2/event_type", json!("workflow_failed"), "no event ends"),
        (FLOW_EVENTS, "/3/details/workflow_address", json!("orchestration.workflow.flow"), "another workflow"),
    ]);
    let same_instant = with(&snapshot(), &format!("{FLOW_EVENTS}/2/timestamp"), json!("1969-12-31T23:00:01-01:00"));
    assert_eq!(problems(&same_instant), [""; 0]);
}

#[test]
fn an_evaluation_has_a_verdict_exactly_when_it_is_ready() {
    refused(vec![
        (GOAL, "/passed", json!(null), "`ready` has a verdict"),
        (GOAL, "/status", json!("failed"), "`ready` has a verdict"),
        (GOAL, "/score", json!(1), "score`: the contract says otherwise"),
        (GOAL, "/resource_type", json!("condition-binding"), "not the entry's"),
        (GOAL_EVENTS, "/0/event_type", json!("evaluation_updated"), "begins with"),
        (GOAL_EVENTS, "/1/event_type", json!("evaluation_updated"), "does not lead"),
        ("", "/evaluation_history", json!({}), "even an empty one"),
        ("", "/evaluation_results", json!({}), "even while it is pending"),
    ]);
}

#[test]
fn a_truth_result_has_its_grounds_and_agrees_with_the_plan() {
    refused(vec![
        (TRUTH, "/assertion_outcome", json!("false"), "and the polarity"),
        (TRUTH, "/declared_artifact_digest", json!(null), "a decision needs this"),
        (TRUTH, "/evaluation_basis", json!("observed_state"), "a decided observation needs"),
        (TRUTH, "/indeterminacy_reason", json!("probe_failure"), "`unknown` has a reason"),
        (TRUTH, "/loss_disclosures", json!([{"kind": "stale", "within_admissible_bound": false}]), "undecided"),
        (TRUTH, "/proposition_address", json!("evaluation.objective.goal"), "no such proposition"),
        ("/entries/evaluation.assertion.up", "/payload/polarity", json!("positive"), "assertion_polarity`"),
    ]);
}

#[test]
fn an_error_deep_in_a_record_names_its_place_and_not_its_value() {
    let document = with(&snapshot(), &format!("{FLOW}/steps/try/attempts"), json!("hunter2"));
    let error = read::<RuntimeSnapshot>(&document).unwrap_err();
    assert_eq!(error.at, "orchestration_results.orchestration.workflow.flow.steps.try.attempts");
    assert!(!error.to_string().contains("hunter2"), "{error}");
}
