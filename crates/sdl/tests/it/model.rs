use reeve_sdl::{Bundle, Explicitness, FromJson, model::Document};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_range_is_valid_without_a_word() {
    assert_eq!(validate(RANGE).to_string(), "");
    assert!(load(RANGE).warnings().is_empty());
}

#[test]
fn shorthands_and_units_are_expanded() {
    let dump = dump(&load(RANGE));
    let cases = [
        ("/nodes/web/source", json!({"name": "nginx", "version": "*", "build": null, "artifact_requirement": null})),
        ("/nodes/web/architecture", json!("x86_64")),
        ("/nodes/web/resources", json!({"ram": 2u64 << 30, "cpu": 2})),
        ("/nodes/web/injects", json!({"outage": ""})),
        ("/nodes/web/asset_value/integrity", json!("high")),
        ("/nodes/db/roles/dba", json!({"username": "postgres", "entities": []})),
        ("/entities/blue/facts", json!({"Home-Town": "Tallinn"})),
        ("/scripts/morning/end_time", json!(5400)),
        ("/scripts/morning/speed", json!(1.0)),
        ("/workflows/drill/timeout", json!({"seconds": 600})),
        ("/workflows/drill/steps/judge/then", json!("route")),
    ];
    for (pointer, value) in cases {
        assert_eq!(dump.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[test]
fn lengths_of_time_round_up_to_seconds() {
    for (written, seconds) in
        [("1 h 30min 1ms", 5401), ("1.2", 2), ("0.1h+0.2h", 1080), ("1mon", 2_592_000), ("1_0 s", 10)]
    {
        let text = format!("name: a\nworkflows: {{w: {{start: s, timeout: {written}, steps: {{s: {{type: end}}}}}}}}");
        assert_eq!(dump(&load(&text))["workflows"]["w"]["timeout"]["seconds"], seconds, "{written}");
    }
}

#[test]
fn a_few_fields_are_left_out_of_a_dump_while_unset() {
    let content = &dump(&load(RANGE))["content"];
    assert_eq!(content["motd"].get("source"), Some(&Value::Null));
    assert_eq!(content["motd"].get("text_from"), None);
    assert_eq!(content["flag"]["text_from"]["output"], "value");
}

#[test]
fn a_dump_reads_back_as_the_same_model() {
    let scenario = load(RANGE);
    assert_eq!(Document::from_json(&dump(&scenario)).unwrap(), *scenario);
    assert!(Document::from_json(&json!({"name": "a", "node": {}})).unwrap_err().to_string().contains("`node`"));
}

#[test]
fn what_was_written_is_known_for_each_leaf() {
    let scenario = load(&range_with("os: linux\n    os_dist", "os: other\n    os_dist"));
    let explicitness = |pointer| scenario.written().at(pointer).map(|written| written.explicitness());
    assert_eq!(explicitness("/nodes/web/architecture"), Some(Explicitness::Exact));
    assert_eq!(explicitness("/nodes/web/resources"), Some(Explicitness::Constrained));
    assert_eq!(explicitness("/nodes/db/os"), Some(Explicitness::Open));
    assert_eq!(explicitness("/nodes/db/architecture"), None);
    assert_eq!(scenario.written().at("/nodes/web/os").unwrap().allowed_values(), ["linux", "freebsd"]);
}

#[test]
fn a_reference_resolves_by_any_of_its_spellings() {
    let scenario = load(RANGE);
    let addresses = |reference| scenario.declarations().resolve(reference).map(|it| it.address()).collect::<Vec<_>>();
    assert_eq!(addresses("web"), ["nodes.web"]);
    assert_eq!(addresses("invoice"), ["content.mail.items.invoice"]);
    assert_eq!(addresses("blue.ops"), ["entities.blue.ops"]);
    assert_eq!(addresses("nodes.web.services.http"), ["nodes.web.services.http"]);
}

#[test]
fn rules_within_a_declaration_are_enforced() {
    refuses_each(&[
        ("lan: {type: switch}", "lan: {type: switch, os: linux}", "a switch cannot have `os`"),
        ("{port: 53, protocol: udp}", "{port: 80, protocol: TCP}", "this port is given twice"),
        ("port: 53", "port: 65536", "at most 65535"),
        ("cpu: \"2\"", "cpu: 2.0", "whole number"),
        ("version: \"1.0\"", "version: 1.0", "put it in quotes"),
        ("default: closed", "default: Closed", "did you mean `closed`?"),
        ("default: 2,", "default: 4,", "not in `allowed_values`"),
        ("interval: 5, ", "", "needs an `interval`"),
        ("path: /etc/motd, ", "", "a file needs a `path`"),
        ("strike: 10 min", "strike: 2h", "runs from 0s to 5400s"),
        ("length: 32", "length: 31", "128 bits"),
        ("path: id.pub", "path: ../id.pub", "relative path"),
        (
            "selected_outputs: [public]",
            "selected_outputs: [public, private]",
            "not an output that a consumer can select",
        ),
        ("threshold: 1", "threshold: 3", "at most 2"),
        ("operator: in", "operator: equals", "must be text"),
        ("type: join, next: judge", "type: join", "needs `next`"),
        ("done: {type: end}", "done: {type: end, next: first}", "cannot have `next`"),
    ]);
}

#[test]
fn the_digest_follows_meaning_and_not_spelling() {
    let digest = |text: &str| reeve_sdl::digest(&Bundle::from_text(text)).unwrap().to_string();
    // As RAES 5.0.0 computes it.
    assert_eq!(digest(RANGE), "sha256:833b90e85f061ddd65af5fdfe54128bc4627d19ceb6dd36d0e6b1d3b5edf6e8f");
    assert_eq!(digest(&range_with("timeout: 10 min", "timeout: {seconds: 600} # the same")), digest(RANGE));
    assert_ne!(digest("name: a\nnodes: {}"), digest("name: a"));
}

#[test]
fn a_bundle_has_a_stable_stored_form() {
    let bundle = Bundle::new("a.sdl.yaml", "name: a").with_side_file("[run]").with_file("m.yaml", "name: m");
    let stored = r#"{"root_name":"a.sdl.yaml","root_text":"name: a","side_file":"[run]","files":{"m.yaml":"name: m"}}"#;
    assert_eq!(serde_json::to_string(&bundle).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Bundle>(stored).unwrap(), bundle);
    assert_ne!(bundle.clone().with_side_file("").digest(), bundle.digest());
}
