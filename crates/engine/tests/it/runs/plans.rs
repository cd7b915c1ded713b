use reeve_contracts::{Domain, run::RunState, workflow::WorkflowStatus};

use super::*;
use crate::lab::{desired, eventually};

/// Its workflows wait for an event that is half an hour away.
fn waiting(workflows: &[&str]) -> Value {
    let mut scenario = with_story(drill(&["a"]), "drop");
    scenario["scripts"]["hour"]["events"]["bell"] = 1800.into();
    scenario["objectives"]["a"]["window"] = json!({"events": ["bell"]});
    workflows.iter().for_each(|&name| scenario["workflows"][name] = chain(&["a"]));
    scenario
}

async fn apply(lab: &Lab, scenario: &Value) {
    let plans = lab.plans(scenario).await;
    for domain in [Domain::Provisioning, Domain::Evaluation, Domain::Orchestration] {
        succeeded(lab.settle(lab.submit(&plans[&domain]).await).await);
    }
    eventually(async || (lab.rows("SELECT COUNT(*) FROM run_cues").await == 0).then_some(())).await;
}

async fn statuses(lab: &Lab) -> Vec<(WorkflowStatus, String)> {
    lab.results().await.orchestration_results.into_values().map(|it| (it.workflow_status, it.run_id)).collect()
}

#[tokio::test]
async fn the_orchestration_route_starts_what_it_creates_in_the_run_that_is_going_on() {
    let lab = Lab::new().await;
    apply(&lab, &waiting(&["one"])).await;
    let first = lab.results().await.orchestration_history;
    apply(&lab, &waiting(&["one", "two"])).await;
    assert_eq!(statuses(&lab).await, vec![(WorkflowStatus::Running, "run-1".to_owned()); 2]);
    let one = "orchestration.workflow.one";
    assert_eq!(lab.results().await.orchestration_history[one], first[one], "it was not started again");

    apply(&lab, &waiting(&["two"])).await;
    assert_eq!(statuses(&lab).await.len(), 1);
    assert_eq!(lab.env.run(1).await.unwrap().summary.state, RunState::Running);
    apply(&lab, &drill(&["a"])).await;
    assert_eq!(lab.finish(1).await.summary.state, RunState::Finished);
}

#[tokio::test]
async fn down_ends_a_run_and_kills_its_commands() {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    let mut scenario = drill(&["a"]);
    scenario["workflows"]["w"] = chain(&["a"]);
    lab.stage(&scenario, &step("w.a", "hang")).await;
    let run = lab.start(1.0).await;
    nodes.until_hanging(|count| count == 1).await;
    succeeded(lab.down().await);
    nodes.until_hanging(|count| count == 0).await;

    let report = lab.finish(run).await;
    assert_eq!(
        (report.summary.state, report.workflows[0].result.workflow_status),
        (RunState::Stopped, WorkflowStatus::Cancelled)
    );
    assert_eq!(report.reasons[0], "the run was stopped: the environment was taken down");
    assert!(lab.results().await.orchestration_results.is_empty());
    lab.engine.idle().await;
}

#[tokio::test]
async fn a_changed_scenario_ends_a_run_and_mending_the_same_one_does_not() {
    let lab = Lab::new().await;
    let mut scenario = waiting(&["w"]);
    scenario["nodes"]["spare"] = json!({"type": "compute"});
    lab.up(&scenario).await;
    let run = lab.start(1.0).await;
    lab.sim.destroy(&crate::lab::at("provision.node.spare")).unwrap();
    assert!(!lab.up(&scenario).await.is_empty());
    assert_eq!(lab.env.run(run).await.unwrap().summary.state, RunState::Running);

    succeeded(lab.settle(lab.env.up(&Actor::owner(), desired(&waiting(&["w"])), None, None).await.unwrap()).await);
    assert_eq!(lab.finish(run).await.reasons[0], "the run was stopped: the scenario was changed");
}
