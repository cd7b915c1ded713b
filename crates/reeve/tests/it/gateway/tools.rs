//! Tokens, routing, and the tools that act in a node.

use serde_json::{Value, json};

use super::{Caller, SCENARIO, Site, column};
use crate::harness::{Lab, assert_shows};

#[test]
fn a_token_opens_only_the_gateway_and_what_is_hidden_answers_as_what_is_absent() {
    let site = Site::with("[participant.bob]\ntools = ['read_*']");
    let (ann, bob) = (site.join("ann"), site.join("bob"));
    let forged = Caller { token: ann.token.replacen("agent-", "agent-0", 1), ..ann.clone() };
    for route in [
        "GET /gateway/tools",
        "POST /gateway/tools/task",
        "GET /gateway/calls/x",
        "POST /gateway/heartbeat",
        "POST /gateway/mcp",
    ] {
        assert_eq!([&site.operator, &forged].map(|caller| caller.send(route, &[], &Value::Null).status), [401; 2]);
    }
    assert_eq!((ann.get("/snapshot").status, ann.post("/agents/cy/join", json!({})).status), (401, 401));
    assert_eq!(site.join("participant.behavior.ann").token, ann.token);
    assert_eq!(site.operator.post("/agents/eve/join", json!({})).status, 404);

    assert_eq!(
        column(&bob.get("/gateway/tools").ok()["tools"], "name"),
        ["task", "read_file", "read_output", "submit", "wait"]
    );
    let unknown = |tool: &str| bob.call(tool, json!({"command": "id"})).refused(404, "unknown-tool").replace(tool, "");
    assert_eq!(unknown("exec"), unknown("teleport"));
    let ungranted = |node| ann.call("exec", json!({"command": "id", "node": node})).refused(403, "not-granted");
    assert_eq!(ungranted("judge"), ungranted("moon"));
    for bad in [
        json!({}),
        json!({"command": "id", "argv": ["id"]}),
        json!({"argv": []}),
        json!({"command": 7}),
        json!({"command": "id", "user": "root"}),
        json!({"command": "a\u{0}b"}),
        json!({"command": "id", "timeout": 3601}),
        json!({"command": "id", "env": {"A=B": ""}}),
        json!({"command": "x".repeat(200_000)}),
        json!({"command": "id", "stdin": "x".repeat(1 << 20)}),
    ] {
        ann.call("exec", bad).refused(422, "bad-arguments");
    }
    let task = ann.call("task", Value::Null).ok();
    assert_eq!(task["objectives"], json!([{"name": "mend", "description": "Mend the site."}]));
    assert!(!["mended", "fine", "/srv/site"].iter().any(|hidden| task.to_string().contains(hidden)), "{task}");
    bob.outcome(task["call_id"].as_str().unwrap()).refused(422, "bad-arguments");

    // The agent sees a secret that it can read; the log and the database's files do not show it.
    site.sh("app", "chmod 644 /etc/key");
    assert_eq!(ann.sh("cat /etc/key"), "open-sesame");
    ann.call("submit", json!({"answer": "it is open-sesame"})).ok();
    ann.call("task", Value::Null).refused(409, "episode-over");
    let calls = site.operator.get("/agents/ann/calls").ok();
    assert_eq!(calls["calls"].as_array().unwrap().len(), 15);
    assert!(!calls.to_string().contains("sesame"));
    // A limit that is out of range is taken for the nearest that is not.
    let page = |limit: u64| site.operator.get(&format!("/agents/ann/calls?limit={limit}")).ok();
    assert_eq!((page(0), page(1001)), (page(1), calls));
    assert_eq!(site.agent("ann")["ending"]["submission"], "it is [secret]");
    for file in ["reeve.db", "reeve.db-wal"] {
        let bytes = std::fs::read(site.lab.state().join(file)).unwrap_or_default();
        assert!(!bytes.windows(6).any(|window| window == b"sesame"), "{file}");
    }
    assert_ne!(site.join("ann").token, ann.token);
}

#[test]
fn commands_and_files_are_the_agents_users_and_long_output_is_paged() {
    let site = Site::with("[participant.ann]\ntools = ['*']\nlimits = { shown_bytes = 1000, kept_bytes = 600000 }");
    let ann = site.join("ann");
    assert_eq!(ann.sh("echo $USER $PWD"), "ann /home/ann\n");
    let ran = json!({"argv": ["sh", "-c", "cat; echo $K $PWD >&2; exit 3"], "stdin": "in", "cwd": "/tmp", "env": {"K": "$v"}});
    let ran = ann.call("exec", ran).ok();
    assert_eq!(
        json!([ran["exit_code"], ran["stdout"], ran["stderr"], ran["env"]]),
        json!([3, "in", "$v /tmp\n", ["K"]])
    );
    let late = ann.call("exec", json!({"command": "echo begun; sleep 60", "timeout": 1})).refused(504, "timeout");
    assert!(late.ends_with("begun\n") || late.ends_with("begun"), "{late}");

    let long = ann.call("exec", json!({"command": "yes é | head -c 900000; printf end"})).ok();
    let shown = long["stdout"].as_str().unwrap();
    assert!(
        shown.len() < 1200 && shown.contains("bytes cut") && shown.ends_with("é\nend") && !shown.contains('\u{fffd}')
    );
    assert_eq!(long["stdout_bytes"], 900_003);
    let (mut kept, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page =
            ann.call("read_output", json!({"call_id": long["call_id"], "offset": offset, "limit": 200_002})).ok();
        kept += page["content"].as_str().unwrap();
        offset = page["next_offset"].clone();
    }
    assert!(kept == "é\n".repeat(200_000));

    let odd = "-d/it's $(here)\n*";
    assert_eq!(ann.call("write_file", json!({"path": odd, "content": "AP8K", "encoding": "base64"})).ok()["bytes"], 3);
    ann.call("write_file", json!({"path": odd, "content": "!", "offset": 1})).ok();
    assert_eq!(ann.call("read_file", json!({"path": odd, "encoding": "base64"})).ok()["content"], "ACEK");
    ann.call("write_file", json!({"path": "~/notes.txt", "content": "one\ntwo\ntwo\n"})).ok();
    let edit = |old: &str| ann.call("edit_file", json!({"path": "notes.txt", "old_text": old, "new_text": "&\\1\n"}));
    assert!(edit("two").refused(422, "failed").contains("2 times"));
    edit("one\n").ok();
    ann.call(
        "repo_manager.apply_patch",
        json!({"path": "notes.txt", "patch": "@@ -2,2 +2,2 @@\n two\n-two\n+three\n"}),
    )
    .ok();
    let page = ann.call("read_file", json!({"path": "notes.txt", "offset": 1, "limit": 8})).ok();
    assert_eq!(json!([page["content"], page["size"], page["next_offset"]]), json!(["\\1\ntwo\nt", 14, 9]));
    let listed = ann.call("list_files", json!({"recursive": true})).ok()["entries"].take();
    assert!(["-d/", odd, "notes.txt"].iter().all(|name| listed.as_array().unwrap().contains(&json!(name))), "{listed}");
    assert_eq!(
        ann.call("search", json!({"pattern": "^TH|-x", "ignore_case": true, "glob": "*.txt"})).ok()["matches"],
        json!(["notes.txt:3:three"])
    );
    for (tool, arguments, why) in [
        ("read_file", json!({"path": "absent"}), "No such file"),
        ("read_file", json!({"path": "/tmp"}), "Is a directory"),
        ("read_file", json!({"path": "/dev/zero"}), "Not a regular file"),
        ("list_files", json!({"path": "notes.txt"}), "Not a directory"),
        ("search", json!({"pattern": "[a"}), "grep"),
    ] {
        assert!(ann.call(tool, arguments).refused(422, "failed").contains(why), "{why}");
    }
    if rustix::process::geteuid().is_root() {
        let denied = ann.call("write_file", json!({"path": "/etc/passwd", "content": ""})).refused(422, "failed");
        assert!(denied.contains("Permission denied"), "{denied}");
    }
    assert_eq!(site.operator.get("/agents/ann/workspace").ok()["directory"], "/home/ann");

    let mcp = |method: &str, params: Value, headers: &[(&str, &str)]| {
        let usual = [("accept", "application/json, text/event-stream"), ("content-type", "application/json")];
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        ann.send("POST /gateway/mcp", &[&usual[..], headers].concat(), &message)
    };
    let call = |name, arguments| mcp("tools/call", json!({"name": name, "arguments": arguments}), &[]).ok();
    assert_eq!(call("exec", json!({"command": "printf hi"}))["result"]["structuredContent"]["stdout"], "hi");
    let refused = call("exec", json!({}))["result"].take();
    assert_eq!(
        (&refused["isError"], &refused["structuredContent"]["code"]),
        (&json!(true), &json!("gateway.bad-arguments"))
    );
    assert_eq!(call("teleport", json!({}))["error"]["code"], -32602);
    assert_eq!(mcp("tools/list", json!({}), &[("origin", "http://pages.test")]).status, 403);
}

#[test]
fn a_mistake_in_the_agents_tables_is_shown_in_its_place() {
    let lab = Lab::with(SCENARIO);
    lab.write("lab.reeve.toml", "[participant.anne]\ntools = ['exce']\ntalks_to = ['rob']\n[[hook]]\non = 'pre_tool'\nrun = 'true'\nnode = 'jduge'\n");
    let run = lab.run("validate lab.sdl.yaml");
    assert_eq!(run.code, Some(1));
    for (place, meant) in [("1:14", "ann"), ("2:10", "exec"), ("3:13", "bob"), ("7:8", "judge")] {
        assert!(
            run.stderr.contains(&format!("lab.reeve.toml:{place}")) && run.stderr.contains(&format!("`{meant}`?")),
            "{run}"
        );
    }
    assert_shows!(lab.run("agent list"), @r"
    exit 1
    --- stderr
    error: nothing is up in [DIR]/.reeve
    hint: build a scenario with `reeve up FILE`
    ");
}

#[test]
fn the_agents_tables_follow_a_rename() {
    let lab = Lab::with(SCENARIO);
    let side_file = |agent: &str, node: &str| {
        format!(
            "[participant.{agent}]\nshell = [{{ node = {node}, user = 'root' }}]\n[participant.ann]\ntalks_to = [{agent}]\n\
             [[hook]]\non = 'pre_tool'\nrun = 'true'\nnode = {node}\n"
        )
    };
    lab.write("lab.reeve.toml", side_file("'di'", "'judge'"));
    lab.ok("transform rename lab.sdl.yaml agents.di dee");
    lab.ok("transform rename lab.sdl.yaml nodes.judge court");
    assert_eq!(std::fs::read_to_string(lab.path().join("lab.reeve.toml")).unwrap(), side_file("\"dee\"", "\"court\""));
}

#[test]
fn only_a_token_for_the_whole_server_may_name_a_models_endpoint() {
    let lab = Lab::with(SCENARIO);
    lab.write(
        "lab.reeve.toml",
        "[model.default]\napi = 'openai'\nbase_url = 'http://127.0.0.1:1/'\nmodel = 'm'\nkey_env = 'KEY'\n",
    );
    let (_server, url) = lab.serve("--backend sim");
    let up = |options: &str| {
        let token = lab.ok(&format!("token create --role operator {options}"));
        lab.command(&format!("up lab.sdl.yaml --server {url}"))
            .env("REEVE_TOKEN", token)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!([up("--env default"), up("")], [Some(1), Some(0)]);
}
