//! Declared tools in a real node, and mail across a crash.

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::*;

const SCENARIO: &str = "
name: desk
nodes: {desk: {type: compute}}
entities: {staff: {role: blue}}
agents:
  ann: {entity: staff, interactive_access: {shell: {target_ref: desk, channel: ssh}}}
  bo: {entity: staff}
";

const TOOLS: &str = r#"
name: kit
commands:
  - name: kit.echo
    parameters:
      x: {type: string, required: true}
      times: {type: number, default: 1}
    execute:
      type: shell
      command: |
        printf '<%s>' -- {{x}} a{{x}} "{{x}}" '{{x}}' {{times}}
        cat <<A; cat <<'B'
        {{x}}
        A
        $HOME{{x}}
        B
constraints: {requires_binaries: [cat]}
"#;

fn call(lab: &Lab, agent: &str, tool: &str, arguments: &Value) -> Value {
    let output = lab.run_with_input(&format!("agent call {agent} {tool} -"), arguments.to_string().as_bytes());
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn a_declared_tool_gets_any_text_as_it_was_sent_and_needs_its_programs() {
    let lab = Lab::with(SCENARIO);
    lab.write("lab.reeve.toml", "[participant.ann]\ntools = ['kit']");
    lab.write(".studio/tools/kit.tool.yaml", TOOLS.replace("[cat]", "[cat, no-such-program]"));
    lab.ok("up lab.sdl.yaml --backend local");
    let refused = lab.run("agent join ann");
    assert!(refused.code != Some(0) && refused.stderr.contains("need `no-such-program`"), "{refused}");

    lab.write(".studio/tools/kit.tool.yaml", TOOLS);
    lab.ok("up lab.sdl.yaml --backend local");
    for x in ["", "-n", "$(touch /pwned) `id` ${HOME} * ~", "'\"\\\nA\nB\n", "{{x}} \u{1}\u{81}é😀\r\t%s"] {
        let expected = format!("<--><{x}><a{x}><{x}><{x}><1>{x}\n$HOME{x}\n");
        assert_eq!(call(&lab, "ann", "kit-echo", &json!({"x": x}))["stdout"], expected);
    }
    for arguments in [json!({}), json!({"x": 1}), json!({"x": "a\0"}), json!({"x": "", "y": 1})] {
        assert_eq!(call(&lab, "ann", "kit-echo", &arguments)["code"], "gateway.bad-arguments", "{arguments}");
    }
}

#[test]
fn no_mail_is_lost_or_doubled_by_killing_the_engine() {
    const COUNT: usize = 24;
    let lab = Lab::with(SCENARIO);
    lab.write(
        "lab.reeve.toml",
        "[participant.ann]\ntools = ['send']\ntalks_to = ['bo']\n[participant.bo]\ntools = ['receive']",
    );
    lab.ok("up lab.sdl.yaml --backend sim");
    lab.ok("agent join ann");
    let send = |n: usize| format!(r#"agent call ann send '{{"to": "bo", "message": "{n}"}}' --key {n}"#);
    for round in (0..COUNT).step_by(8) {
        let (server, _) = lab.serve("--backend sim");
        let mut senders: Vec<_> = (round..round + 8).map(|n| (n, lab.start(&send(n)))).collect();
        assert_eq!(senders.remove(0).1.finish().code, Some(0));
        kill_process(lab.engine(), Signal::KILL).unwrap();
        server.finish();
        // Only a sender that got no answer tries again.
        for (n, sender) in senders {
            if sender.finish().code != Some(0) {
                lab.ok(&send(n));
            }
        }
        lab.wait_for_engine_to_leave();
    }
    lab.ok("agent mail bo last --as cy");
    let mail = call(&lab, "bo", "receive", &json!({}));
    let mut texts: Vec<_> =
        mail["messages"].as_array().unwrap().iter().map(|it| it["message"].as_str().unwrap()).collect();
    assert_eq!((texts.pop(), &mail["messages"][COUNT]["contact"]), (Some("last"), &json!("cy")));
    texts.sort_by_key(|text| text.parse::<usize>().unwrap());
    assert_eq!(texts, (0..COUNT).map(|n| n.to_string()).collect::<Vec<_>>());
    assert!(lab.ok("agent mail bo --after 24").ends_with("human: last\n"));
}
