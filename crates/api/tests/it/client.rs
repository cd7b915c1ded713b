//! `reeve-client` has a method for every route. The server's own count of requests is the witness.

use std::{collections::BTreeSet, time::Duration};

use reeve_client::{Client, Error, wire::*};
use reeve_contracts::{Address, Digest, Domain, Role, episode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::{Api, LAB};

fn document<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// Makes each call. What it names need not exist, but the server must understand it, and the client its answer.
macro_rules! call {
    ($($call:expr;)+) => {$(
        match Box::pin($call).await {
            Ok(_) => {}
            Err(Error::Refused { status, .. }) if [403, 404, 409, 501].contains(&status.as_u16()) => {}
            Err(error) => panic!("{}: {error:?}", stringify!($call)),
        }
    )+};
}

async fn call_everything(client: &Client) {
    let (scenario, command) = (Scenario::new(LAB), ExecRequest::new(vec!["true".into()]));
    let (web, minute): (Address, _) = ("provision.node.web".parse().unwrap(), Duration::from_secs(60));
    let (plans, saved) = (client.record_plans(&scenario).await.unwrap(), client.save_plan(&scenario).await.unwrap());
    let ann: Address = "participant.behavior.ann".parse().unwrap();
    let intent = json!({
        "kind": "handoff", "completion_evidence_ref": "x", "declaration_ref": "x", "episode_id": "x",
        "client_correlation_id": "x", "policy_revision": "x", "expected_state_revision": 0,
        "provenance_refs": ["x"], "evidence_refs": ["x"], "object_marking_refs": ["x"], "limitation_refs": ["x"],
    });
    let id = client.up(&scenario).await.unwrap().operation_id;
    call! {
        client.wait(id);
        client.submit(Domain::Provisioning, &plans.provisioning);
        client.submit(Domain::Orchestration, &plans.orchestration);
        client.submit(Domain::Evaluation, &plans.evaluation);
        client.apply(&saved);
        client.preview(&scenario, PreviewDetail::Plans);
        client.events(id, 0);
        client.cancel(id);
        client.history(None, 1);
        client.history_of(&web, &PageQuery::default());
        client.follow(None);
        client.snapshot_at(1);
        client.summary();
        client.send_mail("absent", &mail::Letter::new("hello"));
        client.mail("human", &Default::default());
        client.agent_manifest("absent");
        client.agent_provenance();
        client.standing();
        client.status();
        client.logs(None);
        client.exec("web", &command);
        client.exec_to_end("web", &command);
        client.follow_logs(None);
        client.read_files("absent", "/");
        client.write_files("absent", "/", tokio::io::empty());
        client.connect_to_port("web", 80);
        client.take_link_down("web", "lan");
        client.bring_link_up("web", "lan");
        client.stop_node("web");
        client.start_node("web");

        client.reset("web");
        client.preview_rollback(&Rollback::to(1));
        client.rollback(&Rollback::to(1));
        client.resolve(id, document(json!({"disposition": "accept-current-snapshot"})));

        client.start_run(&NewRun::default());
        client.runs(None, 1);
        client.run(1);
        client.run_basis(1);
        client.run_events(9, 0);
        client.pause_run(1);
        client.resume_run(1);
        client.fire_inject(1, "outage");
        client.stop_run(1, &StopRun::default());
        client.evidence(Digest::of(b""));
        client.cancel_workflow(&"orchestration.workflow.drill".parse().unwrap(), &document(json!({})));
        client.reconcile_timeouts();

        client.move_episode(&ann, &episode::Request::Initialize(document(json!({}))));
        client.move_episode(&ann, &episode::Request::Reset(document(json!({}))));
        client.move_episode(&ann, &episode::Request::Terminate(document(json!({}))));
        client.move_episode(&ann, &episode::Request::Restart(document(json!({}))));
        client.participant_status(&ann);
        client.episode_history(&ann, "first");
        client.participant_context(&ann, &document(json!({"view_ref": "x"})));
        client.control_participant(&ann, &document(intent));
        client.control_execution("x", &document(json!({"action": "pause", "expected_generation": 0})));
        client.execution_service("x");

        client.join("absent", &Default::default());
        client.run_agent("absent", &Default::default());
        client.agents(Default::default());
        client.agent("absent");
        client.agent_stats();
        client.control_agent("absent", &agents::Control::Pause {});
        client.calls("absent", &Default::default());
        client.checkpoints("absent");
        client.workspace("absent");
        client.transcript("absent", &Default::default());
        client.trajectory("absent", None);
        client.conversations("absent");
        client.agent_events("absent");
        client.dismiss_agent("absent");
        client.inbox(Default::default());
        client.decide("absent", &agents::Decision::Approve {});
        client.models();

        client.start_pipeline(&reeve_client::wire::pipelines::NewPipelineRun::new("absent", json!(null)));
        client.pipeline_runs(&Default::default());
        client.pipeline_run("absent");
        client.pipeline_history("absent");
        client.pipeline_events("absent", 0);
        client.cancel_pipeline_run("absent");
        client.resume_pipeline_run("absent", &Default::default());

        client.drift();
        client.upkeep();
        client.set_repair_policy(None);
        client.pause_repair();
        client.resume_repair();
        client.attend();
        client.set_ttl(Some(minute));
        client.set_ttl(None);
        client.orphans();
        client.collect(&Orphans::new([web.clone()].into()));
        client.retention();
        client.set_retention(minute * 60 * 24 * 30);

        client.set_build("b", &builds::BuildSpec::default());
        client.preview_build("b", &builds::BuildSpec::default());
        client.build_plan("b");
        client.apply_build("b", &builds::ApplyBuild::default());
        client.cancel_build("b");
        client.build("b", None);
        client.build_contract("b", "absent");
        client.build_files("b", None);
        client.webhook_deliveries();

        client.create_token(&NewToken::new(Role::Auditor));
        client.tokens();
        client.whoami();
        client.revoke_token("none");
        client.audit(&AuditQuery::default());
        client.server_audit(&AuditQuery::default());
        client.hold();
        client.ready();
        client.environments();
        client.openapi();
        client.metrics();

        client.remove_environment();
        client.down();
    }
}

/// The token is no agent's, so each call is turned away once it has found its route.
async fn call_the_gateway(client: &Client) {
    let refusals = [
        client.tools().await.map(drop),
        client.call_tool("exec", &json!({}), None).await.map(drop),
        client.await_call("absent", None).await.map(drop),
        client.heartbeat().await.map(drop),
        client.send_webhook("absent", ("x-signature", "00"), Vec::new()).await.map(drop),
    ];
    for refusal in refusals {
        assert!(matches!(&refusal, Err(Error::Refused { status, .. }) if status.as_u16() == 401), "{refusal:?}");
    }
}

#[tokio::test]
async fn the_client_reaches_every_route_of_the_document_and_no_other() {
    let api = Api::new().await;
    let client = api.client().await.in_environment("lab");
    call_everything(&client).await;
    call_the_gateway(&client).await;

    let metrics = client.metrics().await.unwrap();
    let requests = metrics.lines().filter(|line| line.starts_with("reeve_http_requests_total"));
    let labels = requests.map(|line| line.split('"').collect::<Vec<_>>());
    let reached: BTreeSet<_> = labels.map(|labels| format!("{} {}", labels[1], labels[3])).collect();

    let openapi: Value = serde_json::from_str(reeve_api::openapi()).unwrap();
    let declared = openapi["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let methods = item.as_object().unwrap().keys().filter(|key| *key != "servers");
        methods.map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    // MCP has clients of its own.
    let declared: BTreeSet<_> = declared.filter(|route| route != "POST /gateway/mcp").collect();
    assert_eq!(Vec::from_iter(declared.symmetric_difference(&reached)), [""; 0], "call these in `call_everything`");
}
