//! The tools with which agents work together.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::*;

const TOOLS: &str = r#"tools = ["send", "receive", "state_*", "lock", "unlock", "remember", "recall", "progress"]"#;

/// Each agent has every tool of this file, and the rest of its table.
pub(crate) async fn crew(agents: &[(&str, &str)]) -> Api {
    let api = Api::new().await;
    let declared: serde_json::Map<_, _> =
        agents.iter().map(|(name, _)| (name.to_string(), json!({"entity": "staff"}))).collect();
    let sdl = json!({"name": "crew", "nodes": {"desk": {"type": "compute"}}, "entities": {"staff": {"role": "blue"}}, "agents": declared});
    let side_file: String =
        agents.iter().map(|(name, more)| format!("[participant.{name}]\n{TOOLS}\n{more}\n")).collect();
    let up = api.json("PUT /scenario", &json!({"sdl": sdl.to_string(), "side_file": side_file})).await;
    assert_eq!(api.status_of(&up).await["state"], "succeeded");
    api
}

pub(crate) struct Agent<'a>(&'a Api, String);

pub(crate) async fn join<'a>(api: &'a Api, name: &str) -> Agent<'a> {
    Agent(api, api.json(&format!("POST /agents/{name}/join"), &json!({})).await.ok()["token"].as_str().unwrap().into())
}

impl Agent<'_> {
    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.0.send_as(&self.1, &format!("POST /gateway/tools/{tool}"), &[], &arguments.to_string()).await
    }

    pub(crate) async fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.ok()
    }

    pub(crate) async fn refusal(&self, tool: &str, arguments: Value) -> String {
        let body = self.call(tool, arguments).await.body;
        body["code"].as_str().unwrap_or_else(|| panic!("it was not refused: {body}")).replace("gateway.", "")
    }
}

#[tokio::test]
async fn mail_is_ordered_follows_its_edges_and_stays_until_it_is_marked_as_read() {
    let api = crew(&[("ann", "talks_to = ['bo', 'human']"), ("bo", "limits = {items = 3, item_bytes = 100}")]).await;
    let (ann, bo) = (join(&api, "ann").await, join(&api, "bo").await);
    let hidden = bo.call("send", json!({"to": "ann", "message": "hi"})).await.body;
    assert_eq!(hidden["code"], "gateway.not-granted");
    assert_eq!(bo.call("send", json!({"to": "nobody", "message": "hi"})).await.body["detail"], hidden["detail"]);
    assert_eq!(ann.refusal("send", json!({"to": "bo", "message": "hi", "sender": "human"})).await, "bad-arguments");

    let (woken, _) =
        tokio::join!(bo.ok("receive", json!({"wait": 60})), ann.ok("send", json!({"to": "bo", "message": "one\0"})));
    assert_eq!((&woken["messages"][0]["sender"], &woken["messages"][0]["message"]), (&json!("ann"), &json!("one\0")));
    ann.ok("send", json!({"to": "bo", "message": "two", "payload": {"n": 2}})).await;
    let person = async |text: &str| {
        api.send("POST /agents/bo/mail", &[("idempotency-key", "k")], &json!({"message": text}).to_string()).await
    };
    assert_eq!(person("three").await.ok(), person("three").await.ok(), "a retry is the same message");
    person("other").await.refused(409);
    api.get("/agents/nobody/mail").await.refused(404);
    person(&"x".repeat(100)).await.refused(422);
    assert_eq!(ann.refusal("send", json!({"to": "bo", "message": "four"})).await, "mailbox-full");

    let all = bo.ok("receive", json!({})).await;
    assert_eq!(column(&all["messages"], "sender"), ["ann", "ann", "human"]);
    assert_eq!((&all["messages"][2]["source"], &all["messages"][2]["contact"]), (&json!("api"), &json!("ada")));
    assert_eq!(bo.refusal("receive", json!({"after": 4})).await, "bad-arguments");
    let (later, _) = tokio::join!(bo.ok("receive", json!({"after": 3, "wait": 60})), async {
        while ann.call("send", json!({"to": "bo", "message": "four"})).await.status != 200 {}
    });
    assert_eq!(column(&later["messages"], "message"), ["four"]);
    assert_eq!(bo.ok("receive", json!({})).await["messages"], later["messages"]);
}

#[tokio::test]
async fn a_watch_misses_no_revision_and_one_racing_swap_wins() {
    let api = crew(&[("ann", "state = ['ops']\nlimits.items = 3"), ("bo", "state = ['ops:read']")]).await;
    let (ann, bo) = (join(&api, "ann").await, join(&api, "bo").await);
    assert_eq!(bo.refusal("state_set", json!({"key": "a", "value": 1})).await, "not-granted");
    assert_eq!(bo.refusal("state_get", json!({"key": "a", "space": "other"})).await, "not-granted");
    assert_eq!(ann.refusal("state_set", json!({"key": "a"})).await, "bad-arguments");
    let swaps =
        join_all((0..10).map(|n| ann.call("state_set", json!({"key": "é/1", "value": n, "if_revision": 0})))).await;
    assert_eq!(swaps.iter().filter(|swap| swap.status == 200).count(), 1);
    assert_eq!(swaps.iter().filter(|swap| swap.body["code"] == "gateway.conflict").count(), 9);

    let writes = async {
        for write in [
            json!({"key": "x", "value": 1}),
            json!({"key": "é/2", "value": null}),
            json!({"key": "é/1", "delete": true}),
        ] {
            ann.ok("state_set", write).await;
        }
    };
    let watches = async {
        let (mut seen, mut after) = (Vec::new(), json!(0));
        while seen.len() < 3 {
            let page = bo.ok("state_watch", json!({"prefix": "é/", "after": after, "wait": 60})).await;
            seen.extend(
                page["changes"].as_array().unwrap().iter().map(|it| json!([it["revision"], it["key"], it["exists"]])),
            );
            after = page["cursor"].clone();
        }
        seen
    };
    assert_eq!(json!(tokio::join!(watches, writes).0), json!([[1, "é/1", true], [3, "é/2", true], [4, "é/1", false]]));
    assert_eq!(column(&bo.ok("state_get", json!({})).await["values"], "key"), ["x", "é/2"]);
    ann.ok("state_set", json!({"key": "y", "value": 1})).await;
    assert_eq!(ann.refusal("state_set", json!({"key": "z", "value": 1})).await, "full");

    let snapshot = api.get("/snapshot").await.ok();
    assert_eq!(
        column(&snapshot["shared_state_history"]["participant.shared-value.ops.%C3%A9%2F1"], "revision"),
        ["1", "4"]
    );
    assert_eq!(api.engine.environment(Default::default()).snapshot().await.unwrap().1.violations(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn twenty_lock_holders_count_to_a_thousand() {
    let names: Vec<_> = (0..20).map(|n| format!("a{n}")).collect();
    let api = crew(&names.iter().map(|name| (name.as_str(), "state = ['ops']")).collect::<Vec<_>>()).await;
    let agents = join_all(names.iter().map(|name| join(&api, name))).await;
    let count = async |agent: &Agent<'_>| {
        for _ in 0..50 {
            let fence = agent.ok("lock", json!({"key": "turn", "wait": 3600, "ttl": 3600})).await["fence"].clone();
            let so_far = agent.ok("state_get", json!({"key": "n"})).await["value"].as_u64().unwrap_or(0);
            agent.ok("state_set", json!({"key": "n", "value": so_far + 1, "lock": "turn", "fence": fence})).await;
            agent.ok("unlock", json!({"key": "turn"})).await;
        }
    };
    join_all(agents.iter().map(count)).await;
    assert_eq!(agents[0].ok("state_get", json!({"key": "n"})).await["value"], 1000);
}

#[tokio::test]
async fn a_lock_ends_at_its_expiry_or_with_its_episode_and_its_fence_is_then_stale() {
    let api = crew(&[("ann", "state = ['ops']"), ("bo", "state = ['ops']")]).await;
    let (ann, bo) = (join(&api, "ann").await, join(&api, "bo").await);
    assert_eq!(ann.ok("lock", json!({"key": "k", "ttl": 0.05})).await["fence"], 1);
    assert_eq!(bo.ok("lock", json!({"key": "k", "wait": 60, "ttl": 3600})).await["fence"], 2);
    assert_eq!(ann.refusal("state_set", json!({"key": "k", "value": 1, "fence": 1})).await, "conflict");
    assert_eq!(ann.refusal("state_set", json!({"key": "k", "value": 1, "fence": 2})).await, "conflict");
    assert_eq!(ann.refusal("state_set", json!({"key": "k", "value": 1})).await, "locked");
    assert_eq!(ann.refusal("unlock", json!({"key": "k"})).await, "conflict");
    assert_eq!(bo.refusal("lock", json!({"key": "k", "wait": 0.01})).await, "locked");
    assert_eq!(bo.ok("lock", json!({"key": "k", "fence": 2, "ttl": 3600})).await["fence"], 2);
    let (taken, _) = tokio::join!(ann.ok("lock", json!({"key": "k", "wait": 60})), bo.ok("submit", json!({})));
    assert_eq!(taken["fence"], 3);
}

#[tokio::test]
async fn memory_is_private_ranked_and_wiped_with_the_episode_unless_it_is_kept() {
    let api = crew(&[("ann", ""), ("bo", "keep_memory = true")]).await;
    let (ann, bo) = (join(&api, "ann").await, join(&api, "bo").await);
    for item in [
        json!({"key": "rare", "content": "The ledger's port is 8200", "tags": ["net"]}),
        json!({"key": "common", "content": {"note": "the log is in the usual place"}, "kind": "episodic"}),
        json!({"key": "other", "content": "Restart it twice", "kind": "procedural"}),
    ] {
        ann.ok("remember", item).await;
    }
    bo.ok("remember", json!({"key": "own", "content": "port"})).await;
    let recall = async |agent: &Agent<'_>, query| json!(column(&agent.ok("recall", query).await["items"], "key"));
    assert_eq!(recall(&ann, json!({"query": "THE port?"})).await, json!(["rare", "common"]));
    assert_eq!(recall(&ann, json!({"tag": "net"})).await, json!(["rare"]));
    assert_eq!(recall(&ann, json!({"kind": "episodic"})).await, json!(["common"]));
    assert_eq!(recall(&ann, json!({"limit": 2})).await, json!(["other", "common"]));
    assert_eq!(recall(&bo, json!({"key": "rare"})).await, json!([]));
    for (name, agent, kept) in [("ann", ann, json!([])), ("bo", bo, json!(["own"]))] {
        agent.ok("submit", json!({})).await;
        assert_eq!(recall(&join(&api, name).await, json!({})).await, kept);
    }
}
