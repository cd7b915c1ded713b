use reeve_contracts::{
    Digest, Role,
    run::{CommandEvidence, Evidence, FiringState, RunOutcome, RunState},
    truth::Truth,
    workflow::{CancellationRequest, WorkflowStatus},
};
use reeve_engine::Error;
use reeve_wire::NewToken;

use super::*;
use crate::lab::{codes, names};

const FLOW: &str = "orchestration.workflow.w";

fn with_flow(facts: &[&str]) -> Value {
    let mut scenario = drill(facts);
    scenario["workflows"]["w"] = chain(facts);
    scenario
}

async fn cancel(lab: &Lab, request: &CancellationRequest) -> reeve_contracts::Receipt {
    lab.env.cancel_workflow(&Actor::owner(), FLOW, request, None).await.unwrap()
}

/// The record of the first attempt of the step `a`.
async fn action_of(lab: &Lab, report: &RunReport) -> (Digest, CommandEvidence) {
    let digest = report.workflows[0].result.steps["a"].attempt_provenance[0].evidence_refs[0].parse().unwrap();
    let evidence = lab.env.evidence(&Actor::owner(), digest).await.unwrap();
    assert_eq!(evidence.digest().unwrap(), digest);
    let Evidence::Command(command) = evidence else { panic!("{evidence:?}") };
    (digest, command)
}

#[tokio::test]
async fn a_run_acts_in_the_nodes_and_its_record_outlives_them() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    lab.stage(&with_flow(&["a", "b"]), &(step("w.a", "make a") + &step("w.b", "make b"))).await;
    assert_eq!(lab.results().await.orchestration_results[FLOW].workflow_status, WorkflowStatus::Pending);

    let report = lab.finish(lab.start(1.0).await).await;
    assert_eq!((report.summary.state, report.summary.outcome), (RunState::Finished, Some(RunOutcome::Passed)));
    let results = lab.results().await;
    assert_eq!(results.evaluation_results["evaluation.objective.b"].passed, Some(true));
    assert_eq!(results.proposition_truth_results["evaluation.assertion.b"].assertion_outcome, Truth::True);
    let made = nodes.0.begun.borrow().iter().find(|(_, command)| command.argv[2] == "make a").unwrap().1.clone();
    assert_eq!(made.environment, [("REEVE_ATTEMPT".into(), "1".into())]);

    succeeded(lab.down().await);
    assert_eq!(lab.env.run(1).await.unwrap(), report);
    assert_eq!(action_of(&lab, &report).await.1.ending, "exited 0");
    lab.engine.idle().await;
}

#[tokio::test]
async fn a_second_run_begins_afresh_and_two_never_overlap() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    assert!(!lab.env.start_run(&Actor::owner(), 1.0, None).await.unwrap().accepted, "nothing is up");
    lab.stage(&with_flow(&["a"]), "").await;
    assert_eq!(lab.finish(lab.start(1.0).await).await.summary.outcome, Some(RunOutcome::Failed));
    nodes.set("a", true);
    assert_eq!(lab.finish(lab.start(1.0).await).await.summary.outcome, Some(RunOutcome::Passed));
    assert_eq!(lab.results().await.orchestration_results[FLOW].run_id, "run-2");

    lab.stage(&with_flow(&["a"]), &step("w.a", "hang")).await;
    lab.start(1.0).await;
    assert!(!lab.env.start_run(&Actor::owner(), 1.0, None).await.unwrap().accepted);
    assert!(matches!(lab.env.start_run(&Actor::owner(), f64::NAN, None).await, Err(Error::Malformed(_))));
    let page = lab.env.runs(None, Some(2)).await.unwrap();
    assert_eq!((page.runs.iter().map(|run| run.number).collect::<Vec<_>>(), page.next), (vec![3, 2], Some(2)));
}

#[tokio::test]
async fn nothing_runs_in_a_simulated_node_so_nothing_is_scored() {
    let lab = Lab::new().await;
    lab.stage(&with_flow(&["a"]), &step("w.a", "make a")).await;
    let report = lab.finish(lab.start(1.0).await).await;
    assert_eq!(
        (report.summary.outcome, report.objectives[0].truth),
        (Some(RunOutcome::NoVerdict), Some(Truth::Unknown))
    );
    assert!(action_of(&lab, &report).await.1.stderr.text.contains("simulated"));
}

#[tokio::test]
async fn a_node_that_is_gone_gives_no_verdict() {
    let lab = Lab::new().await;
    Nodes::of(&lab.sim).set("a", true);
    lab.stage(&drill(&["a"]), "").await;
    lab.sim.destroy(&crate::lab::at("provision.node.app")).unwrap();
    lab.finish(lab.start(1.0).await).await;
    let result = &lab.results().await.evaluation_results["evaluation.objective.a"];
    assert!(result.passed.is_none() && result.detail.as_ref().unwrap().starts_with("unknown"), "{result:?}");
}

#[tokio::test]
async fn an_inject_runs_on_every_instance_as_its_role() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    let mut scenario = with_story(drill(&["a"]), "drop");
    scenario["nodes"]["pool"] =
        json!({"type": "compute", "roles": {"ops": {"username": "olga"}}, "injects": {"drop": "ops"}});
    scenario["infrastructure"]["pool"] = json!({"count": 2});
    lab.stage(&scenario, "[inject.drop]\nrun = 'make a'").await;
    let report = lab.finish(lab.start(1e6).await).await;
    assert_eq!((report.events[0].state, report.events[0].evidence.len()), (FiringState::Fired, 3));
    let begun = nodes.0.begun.borrow().clone();
    let fired = begun.iter().filter(|(_, command)| command.environment == [("JOBS".into(), "3".into())]);
    let fired: Vec<_> = fired.map(|(node, command)| (node.as_str(), command.user.as_deref())).collect();
    assert_eq!(fired, [("app", None), ("pool-1", Some("olga")), ("pool-2", Some("olga"))]);
}

#[tokio::test]
async fn a_run_is_paused_fired_into_and_stopped() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    lab.stage(&with_story(drill(&["a"]), "drop"), "[inject.drop]\nrun = 'make a'").await;
    let run = lab.start(1.0).await;
    succeeded(lab.steer(run, Steer::Pause).await);
    assert_eq!(lab.env.run(run).await.unwrap().summary.state, RunState::Paused);
    let is_refused = async |how| !lab.env.steer_run(&Actor::owner(), run, how, None).await.unwrap().accepted;
    assert!(is_refused(Steer::Fire("other".into())).await);
    succeeded(lab.steer(run, Steer::Fire("drop".into())).await);
    lab.log(run, |it| matches!(it, RunHappening::Firing { firing } if firing.script.is_none() && firing.state == FiringState::Fired)).await;
    succeeded(lab.steer(run, Steer::Resume).await);
    succeeded(lab.steer(run, Steer::Stop).await);

    let report = lab.finish(run).await;
    assert_eq!((report.summary.state, report.objectives[0].truth), (RunState::Stopped, Some(Truth::True)));
    assert_eq!(nodes.count("make a"), 2);
    assert!(lab.log(run, |_| false).await.iter().all(|event| event.happening != RunHappening::Recovered));
    succeeded(lab.steer(run, Steer::Stop).await);
    assert!(is_refused(Steer::Pause).await);
}

#[tokio::test]
async fn a_cancel_kills_the_action_and_checks_the_run() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    lab.stage(&with_flow(&["a"]), &step("w.a", "hang")).await;
    let run = lab.start(1.0).await;
    nodes.until_hanging(|count| count == 1).await;

    let mut request = CancellationRequest::default();
    request.run_id = Some("run-9".into());
    assert_eq!(codes(&cancel(&lab, &request).await.diagnostics), ["runtime.control-plane.rejected"]);
    request.run_id = Some("run-1".into());
    assert_eq!(names(&lab.settle(cancel(&lab, &request).await).await.changed_addresses), [FLOW]);
    assert_eq!(lab.results().await.orchestration_results[FLOW].workflow_status, WorkflowStatus::Cancelled);
    nodes.until_hanging(|count| count == 0).await;
    assert_eq!(lab.finish(run).await.summary.outcome, Some(RunOutcome::Failed));
    assert!(succeeded(lab.settle(cancel(&lab, &request).await).await).changed_addresses.is_empty());
}

#[tokio::test]
async fn a_pending_workflow_is_cancelled_without_a_run() {
    let lab = Lab::new().await;
    lab.stage(&with_flow(&["a"]), "").await;
    succeeded(lab.settle(cancel(&lab, &CancellationRequest::default()).await).await);
    let history = &lab.results().await.orchestration_history[FLOW];
    assert_eq!(
        history.iter().map(|it| it.event_type.as_str()).collect::<Vec<_>>(),
        ["workflow_started", "workflow_cancelled"]
    );
    assert!(lab.env.runs(None, None).await.unwrap().runs.is_empty());
}

#[tokio::test]
async fn the_engine_fires_a_timeout_itself() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    let mut scenario = with_flow(&["a"]);
    scenario["workflows"]["w"]["timeout"] = 1.into();
    lab.stage(&scenario, &step("w.a", "hang")).await;
    let report = lab.finish(lab.start(1.0).await).await;
    assert_eq!(report.workflows[0].result.workflow_status, WorkflowStatus::TimedOut);
    nodes.until_hanging(|count| count == 0).await;
    let reconciled = lab.settle(lab.env.reconcile_timeouts(&Actor::owner(), None).await.unwrap()).await;
    assert!(succeeded(reconciled).changed_addresses.is_empty());
}

#[tokio::test]
async fn a_hundred_megabytes_of_output_leave_a_small_record_that_says_so() {
    let lab = Lab::new().await;
    Nodes::of(&lab.sim);
    lab.stage(&with_flow(&["a"]), &step("w.a", "flood 100000000")).await;
    let report = lab.finish(lab.start(1.0).await).await;
    let stdout = action_of(&lab, &report).await.1.stdout;
    assert!(stdout.cut && stdout.bytes == 100_000_000 && stdout.text.len() < 80_000, "{}", stdout.text.len());
}

#[tokio::test]
async fn endless_output_does_not_prevent_a_cancel() {
    let lab = Lab::new().await;
    let (nodes, endless) = (Nodes::of(&lab.sim), format!("flood {}", u64::MAX));
    lab.stage(&with_flow(&["a"]), &step("w.a", &endless)).await;
    let run = lab.start(1.0).await;
    nodes.until_begun(&endless, 1).await;
    succeeded(lab.settle(cancel(&lab, &CancellationRequest::default()).await).await);
    assert_eq!(lab.finish(run).await.workflows[0].result.workflow_status, WorkflowStatus::Cancelled);
}

#[tokio::test]
async fn evidence_is_masked_and_only_for_those_who_may_enter_a_node() {
    let lab = Lab::new().await;
    Nodes::of(&lab.sim);
    let mut scenario = with_flow(&["a"]);
    let secret = json!({"name": "TOKEN", "value": "hunter2", "value_classification": "secret_fixture"});
    scenario["nodes"]["app"]["runtime"] = json!({"environment": [secret]});
    lab.stage(&scenario, &step("w.a", "say it is hunter2")).await;
    let report = lab.finish(lab.start(1.0).await).await;
    let (digest, action) = action_of(&lab, &report).await;
    assert_eq!((action.stdout.text.as_str(), action.command[2].as_str()), ("it is [secret]", "say it is [secret]"));

    let token = lab.engine.create_token(&Actor::owner(), NewToken::new(Role::Auditor)).await.unwrap().token;
    let auditor = lab.engine.authenticate(&token).await.unwrap();
    assert!(matches!(lab.env.evidence(&auditor, digest).await, Err(Error::Forbidden { .. })));
}
