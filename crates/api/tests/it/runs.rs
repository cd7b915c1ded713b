use reeve_backend::Exit;
use reeve_backend_sim::process;
use reeve_client::wire::{NewRun, Scenario, StopRun};
use reeve_contracts::{
    OperationState, Receipt, Role,
    run::{Evidence, FiringState, RunHappening, RunState},
    workflow::{CancellationRequest, WorkflowStatus},
};
use serde_json::json;

use crate::support::{Api, column};

/// Its workflow waits for an event that is an hour away.
const DRILL: &str = "
name: drill
nodes: {app: {type: compute, injects: [knock]}}
entities: {crew: {role: blue}}
injects: {knock: {}}
events: {bell: {}}
scripts: {day: {start_time: 0, end_time: 2 h, speed: 1, events: {bell: 1 h}}}
stories: {week: {scripts: [day]}}
propositions:
  there: {description: d, subjects: [nodes.app], basis: declared_state,
          predicate: {kind: presence, property: node, semantic_ref: 'urn:test:node'}}
assertions: {there: {proposition: there, role: postcondition}}
objectives: {late: {entity: crew, success: {assertions: [there]}, window: {events: [bell]}}}
workflows:
  wait: {start: it, steps: {it: {type: objective, objective: late, on_success: done}, done: {type: end}}}
";

#[tokio::test]
async fn a_client_starts_steers_and_follows_a_run() {
    let api = Api::new().await;
    api.sim.answer_commands(|_, _| process("who is there", async { Exit::Code(0) }));
    let client = api.client().await;
    let succeeds = async |receipt: Result<Receipt, _>| {
        let status = client.wait(receipt.unwrap().operation_id).await.unwrap();
        assert_eq!(status.state, OperationState::Succeeded, "{status:?}");
        status
    };
    let mut scenario = Scenario::new(DRILL);
    scenario.side_file = Some("[inject.knock]\nrun = 'knock'".into());
    succeeds(client.up(&scenario).await).await;
    let started = succeeds(client.start_run(&NewRun::default()).await).await;
    let run = client.run_started_by(started.operation_id).await.unwrap().unwrap().number;

    succeeds(client.pause_run(run).await).await;
    assert_eq!(client.runs(None, 5).await.unwrap().runs[0].state, RunState::Paused);
    succeeds(client.fire_inject(run, "knock").await).await;
    let mut page = client.run_events(run, 0).await.unwrap();
    while !page.events.iter().any(|event| matches!(event.happening, RunHappening::Inject { .. })) {
        page = client.run_events(run, page.next).await.unwrap();
    }
    succeeds(client.resume_run(run).await).await;
    let workflow = "orchestration.workflow.wait".parse().unwrap();
    assert_eq!(
        succeeds(client.cancel_workflow(&workflow, &CancellationRequest::default()).await).await.changed_addresses,
        [workflow]
    );
    succeeds(client.reconcile_timeouts().await).await;
    succeeds(client.stop_run(run, &StopRun::default()).await).await;
    assert!(client.run_events(run, page.next).await.unwrap().ended);

    let report = client.run(run).await.unwrap();
    assert_eq!(
        (report.events[0].state, report.workflows[0].result.workflow_status),
        (FiringState::Skipped, WorkflowStatus::Cancelled)
    );
    let evidence = client.evidence(report.by_hand[0].evidence[0]).await.unwrap();
    assert!(matches!(evidence, Evidence::Command(it) if it.stdout.text == "who is there"));

    assert_eq!(
        column(&api.get("/operations").await.ok()["operations"], "request"),
        ["stop-run", "raes", "raes", "resume-run", "fire-inject", "pause-run", "start-run", "up"]
    );
}

#[tokio::test]
async fn what_is_not_there_or_makes_no_sense_is_said_so() {
    let api = Api::new().await;
    let unknown = format!("GET /evidence/sha256:{}", "0".repeat(64));
    for route in ["GET /runs/1", "GET /runs/1/events", "POST /runs/1/stop", "POST /runs/1/injects/x/fire", &unknown] {
        api.send(route, &[], "").await.refused(404);
    }
    for body in [json!({"speed": 0}), json!({"speed": "fast"}), json!({"pace": 1})] {
        api.json("POST /runs", &body).await.refused(422);
    }
    for route in
        ["POST /runs", "POST /workflows/orchestration.workflow.x/cancel", "POST /workflows/No%20Address/cancel"]
    {
        let receipt = api.send(route, &[], "").await.ok();
        assert_eq!(
            (&receipt["accepted"], &receipt["diagnostics"][0]["code"]),
            (&json!(false), &json!("runtime.control-plane.rejected"))
        );
    }
}

#[tokio::test]
async fn a_name_of_the_wrong_form_is_told_the_form_and_is_not_repeated() {
    let api = Api::new().await;
    let forms = [
        ("/evidence/hunter2", "a digest is `sha256:` and"),
        ("/resources/hunter2/history", "an address is two or more dot-separated names"),
        ("/runs/hunter2", "`run` is a number"),
        ("/operations/hunter2", "`id` is a UUID"),
        ("/nodes/web/ports/hunter2", "`port` is a number up to 65535"),
    ];
    for (path, form) in forms {
        let reply = api.get(path).await;
        assert!(reply.refused(404).contains(form) && !reply.refused(404).contains("hunter2"), "{}", reply.body);
    }
}

#[tokio::test]
async fn an_auditor_is_refused_evidence_in_words_that_fit() {
    let api = Api::new().await;
    let route = format!("GET /evidence/sha256:{}", "0".repeat(64));
    let reply = api.send_as(&api.token(Role::Auditor).await, &route, &[], "").await;
    assert!(reply.refused(403).contains("evidence"));
}
