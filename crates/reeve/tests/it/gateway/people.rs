//! What stands between a call and its effect: hooks, and a person.

use serde_json::{Value, json};

use super::Site;

#[test]
fn hooks_warn_reject_or_end_the_episode_and_no_alias_gets_past_them() {
    let site = Site::with(
        r#"participant.ann.tools = ['exec', 'shell', 'read_file', 'write_file', 'list_files']
        [[hook]]
        on = 'pre_tool'
        match = 'exec'
        node = 'judge'
        run = 'cat >/tmp/event; case {{tool.command}} in *rm*) echo no removing; exit 1; esac'
        [[hook]]
        on = 'post_tool'
        match = 'write_file'
        run = 'echo too late; false'
        on_failure = 'reject'
        [[hook]]
        on = 'post_tool'
        match = 'write_file'
        run = 'true'
        [[hook]]
        on = 'pre_tool'
        match = 'list_files'
        run = 'sleep 60'
        timeout = 0.1
        on_failure = 'warn'
        [[hook]]
        on = 'pre_tool'
        match = 'read_file'
        run = 'false'
        on_failure = 'fail'
        [[hook]]
        on = 'pre_control'
        match = 'pause'
        run = 'echo never; false'
        on_failure = 'reject'"#,
    );
    let ann = site.join("ann");
    ann.sh("echo '$(touch /tmp/obeyed)' >kept");
    let event: Value = serde_json::from_str(&site.sh("judge", "cat /tmp/event; ls /tmp/obeyed 2>/dev/null")).unwrap();
    assert_eq!(json!([event["on"], event["participant"], event["tool"]]), json!(["pre_tool", "ann", "exec"]));
    for tool in ["exec", "shell-run_command"] {
        assert!(ann.call(tool, json!({"command": "rm kept"})).refused(403, "hook-rejected").contains("no removing"));
    }
    ann.call("exec", json!({"argv": ["rm", "it's kept"]})).refused(403, "hook-rejected");
    let event: Value = serde_json::from_str(&site.sh("judge", "cat /tmp/event")).unwrap();
    assert_eq!(json!([event["arguments"]["command"], event["arguments"]["node"]]), json!(["rm \"it's kept\"", "app"]));
    let written = ann.call("write_file", json!({"path": "new", "content": "x"})).ok();
    assert_eq!(written["notices"], json!(["hook 2 (post_tool) exited 1: too late"]));
    let listed = ann.call("list_files", Value::Null).ok();
    assert!(["kept", "new"].iter().all(|name| listed["entries"].as_array().unwrap().contains(&json!(name))));
    let logged = site.operator.get("/agents/ann/calls?tool=list_files").ok();
    assert_eq!(
        (&listed["notices"], &logged["calls"][0]["answer"]["warnings"]),
        (&Value::Null, &json!(["hook 4 (pre_tool) timed out"]))
    );
    assert_eq!(site.control("ann", json!({"action": "pause"})).status, 409);

    // A hook that cannot be run has not passed.
    site.lab.ok("stop judge");
    assert!(ann.call("exec", json!({"command": "true"})).refused(403, "hook-rejected").contains("could not run"));
    ann.call("read_file", json!({"path": "kept"})).refused(403, "hook-rejected");
    assert_eq!(site.ending("ann"), "interrupted: hook 5 (pre_tool) failed on `read_file`");
}

#[test]
fn a_person_approves_one_call_denies_another_and_answers_a_question() {
    let site = Site::with(
        "participant.ann = { tools = ['exec', 'escalate'], approve = ['exec'] }
         participant.bob = { tools = ['exec', 'escalate'], approve = ['exec'], limits.person_seconds = 0.1 }",
    );
    let (ann, count) = (site.join("ann"), json!({"command": "echo >>/tmp/ran"}));
    let id = |item: Value| item["id"].as_str().unwrap().to_owned();

    let (call, item) = (ann.begin("exec", count.clone()), site.question());
    assert_eq!((&item["question"]["arguments"], site.sh("app", "cat /tmp/ran").as_str()), (&count, ""));
    assert!(site.lab.ok("inbox").contains("ann asks to call exec"));
    let item = id(item);
    assert_eq!(site.lab.run(&format!("inbox answer {item} yes")).code, Some(1));
    site.lab.ok(&format!("inbox approve {item}"));
    assert_eq!(ann.call("wait", json!({"call_id": call})).ok()["exit_code"], 0);
    assert_eq!(site.lab.run(&format!("inbox deny {item}")).code, Some(1));

    let call = ann.begin("exec", count.clone());
    site.lab.ok(&format!("inbox deny {} --reason 'once is enough'", id(site.question())));
    assert!(ann.outcome(&call).refused(403, "approval-denied").ends_with("once is enough"));

    let trouble = json!({"error_type": "stuck", "description": "Which file?"});
    let call = ann.begin("escalate", trouble.clone());
    site.lab.ok(&format!("inbox answer {} 'That one.'", id(site.question())));
    assert_eq!(ann.outcome(&call).ok()["answer"], "That one.");

    ann.begin("exec", count.clone());
    let item = id(site.question());
    site.control("ann", json!({"action": "abort"})).ok();
    crate::harness::until(|| site.operator.get("/inbox").ok()["items"] == json!([]));
    assert_eq!(site.operator.post(&format!("/inbox/{item}"), json!({"action": "approve"})).status, 409);

    for alone in [site.join_with("ann", json!({"unattended": true})), site.join("bob")] {
        alone.call("exec", count.clone()).refused(403, "approval-denied");
        assert_eq!(alone.call("escalate", trouble.clone()).ok()["answer"], "nobody is available");
        alone.call("escalate", json!({"error_type": "lost", "description": "No way on.", "is_fatal": true})).ok();
    }
    assert_eq!(site.ending("bob"), "interrupted: it escalated a fatal error");
    assert_eq!(site.sh("app", "cat /tmp/ran"), "\n");
}

#[test]
fn a_hook_may_name_every_argument_that_the_gateway_takes() {
    let site =
        Site::with("participant.ann = { tools = ['*'], talks_to = ['bob'], delegates_to = ['bob'], state = ['s'] }");
    let mut side_file = String::new();
    for tool in site.join("ann").get("/gateway/tools").ok()["tools"].as_array().unwrap() {
        let names = tool["input_schema"]["properties"].as_object().unwrap().keys();
        let run = names.fold("true".to_owned(), |run, name| format!("{run} {{{{tool.{name}}}}}"));
        side_file += &format!("[[hook]]\non = 'pre_tool'\nmatch = {}\nrun = '{run}'\n", tool["name"]);
    }
    assert!(side_file.contains("{{tool.if_revision}}") && side_file.contains("{{tool.patch}}"));
    site.lab.write("lab.reeve.toml", side_file);
    site.lab.ok("validate lab.sdl.yaml");
}
