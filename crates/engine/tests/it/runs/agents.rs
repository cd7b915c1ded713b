use reeve_contracts::{
    episode::{Initialize, Request, TerminalReason, Terminate},
    workflow::{CancellationRequest, WorkflowStatus},
};

use super::*;
use crate::lab::{at, eventually};

const ANN: &str = "participant.behavior.ann";

/// The one step of `w` is the agent's, who is root on the node that is probed.
async fn staged(timeout: u64) -> (Lab, Nodes) {
    staged_with(timeout, chain(&["a"])).await
}

async fn staged_with(timeout: u64, workflow: serde_json::Value) -> (Lab, Nodes) {
    let lab = Lab::new().await;
    let nodes = Nodes::of(&lab.sim);
    let mut scenario = drill(&["a"]);
    let access = json!({"shell": {"target_ref": "app", "channel": "ssh"}});
    scenario["agents"]["ann"] = json!({"entity": "crew", "interactive_access": access});
    scenario["objectives"]["a"] = json!({"agent": "ann", "success": {"assertions": ["a"]}});
    scenario["workflows"]["w"] = workflow;
    scenario["workflows"]["w"]["timeout"] = timeout.into();
    lab.stage(&scenario, "").await;
    (lab, nodes)
}

async fn make(lab: &Lab, request: Request) {
    succeeded(lab.settle(lab.env.move_episode(&Actor::owner(), at(ANN), request, None).await.unwrap()).await);
}

#[tokio::test]
async fn without_an_episode_a_step_only_checks_and_says_so() {
    let (lab, _) = staged(3600).await;
    let run = lab.start(1.0).await;
    let report = lab.finish(run).await;
    assert_eq!(report.workflows[0].result.workflow_status, WorkflowStatus::Failed);
    assert!(report.objectives[0].findings[0].forgeable);
    let says_so = |event: &RunEvent| matches!(&event.happening, RunHappening::Attempt { note: Some(note), .. } if note.contains("no live episode"));
    assert!(lab.log(run, |_| false).await.iter().any(says_so));
}

#[tokio::test]
async fn a_step_is_judged_once_the_episode_has_ended() {
    let (lab, nodes) = staged(3600).await;
    make(&lab, Request::Initialize(Initialize::default())).await;
    let run = lab.start(1.0).await;
    succeeded(lab.steer(run, Steer::Pause).await);
    assert_eq!(nodes.count("has a"), 1, "only `up` has probed");
    nodes.set("a", true);
    make(&lab, Request::Terminate(Terminate::default())).await;
    assert_eq!(lab.finish(run).await.workflows[0].result.workflow_status, WorkflowStatus::Succeeded);
}

#[tokio::test]
async fn a_timeout_or_a_cancel_ends_the_episode_that_its_workflow_waits_on() {
    for (timeout, reason) in [(1, TerminalReason::TimedOut), (3600, TerminalReason::Interrupted)] {
        let (lab, _) = staged(timeout).await;
        make(&lab, Request::Initialize(Initialize::default())).await;
        lab.start(1.0).await;
        if reason == TerminalReason::Interrupted {
            let request = CancellationRequest::default();
            lab.env.cancel_workflow(&Actor::owner(), "orchestration.workflow.w", &request, None).await.unwrap();
        }
        assert_eq!(eventually(async || lab.env.episode(&at(ANN)).await.unwrap()?.terminal_reason).await, reason);
    }
}

#[tokio::test]
async fn an_attempt_that_follows_an_episode_of_its_own_run_says_how_that_ended() {
    let retry = json!({"type": "retry", "objective": "a", "max_attempts": 2, "on_success": "done"});
    let (lab, _) = staged_with(3600, json!({"start": "a", "steps": {"a": retry, "done": {"type": "end"}}})).await;
    let notes_say = async |run, words: &str| {
        lab.finish(run).await;
        let says_so = |event: &RunEvent| matches!(&event.happening, RunHappening::Attempt { note: Some(note), .. } if note.contains(words));
        lab.log(run, |_| false).await.iter().any(says_so)
    };
    make(&lab, Request::Initialize(Initialize::default())).await;
    let run = lab.start(1.0).await;
    make(&lab, Request::Terminate(Terminate::new(TerminalReason::Truncated, "its budget is spent"))).await;
    assert!(notes_say(run, "`ann` had already ended (truncated)").await);
    assert!(notes_say(lab.start(1.0).await, "no live episode").await);
}
