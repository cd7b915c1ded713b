//! `api/` against each release's copy of it.

use serde_json::{Value, json};

use super::{
    breaks::{Comparison, Flow},
    json_file, releases,
};
use crate::harness::repository;

#[test]
fn no_released_route_or_file_format_is_broken() {
    for release in releases() {
        let both = |file: &str| (json_file(release.path().join(file)), json_file(repository(file)));
        let (old, new) = both("api/openapi.json");
        assert_eq!(Comparison::new(&old, &new).routes(), [""; 0]);
        for (old, new) in ["api/scenario.schema.json", "api/side-file.schema.json"].map(both) {
            assert_eq!(Comparison::new(&old, &new).schema(&old, &new, Flow::Sent), [""; 0]);
        }
    }
}

#[test]
fn a_change_to_a_schema_breaks_its_writers_its_readers_both_or_neither() {
    let (text, nothing) = (json!({"type": "string"}), json!({"type": "null"}));
    let kind = |name: &str| json!({"properties": {"kind": {"const": name}}});
    let tree = |leaf: &Value| json!({"properties": {"leaf": leaf, "children": {"items": {"$ref": "#"}}}});
    let closed = |fields: Value| json!({"properties": fields, "additionalProperties": false});
    let tagged = |inner: &Value| json!({"$ref": "#/$defs/a", "required": ["kind"], "$defs": {"a": inner}});
    // The old schema, the new one, and whether that breaks who sends it and who receives it.
    let cases = [
        (json!({"title": "a"}), json!({"title": "b"}), false, false),
        (json!({"properties": {}}), json!({"properties": {"a": text}}), false, false),
        (closed(json!({})), closed(json!({"a": text})), false, true),
        (json!({"properties": {"a": text}}), json!({"properties": {"b": text}}), true, true),
        (json!({}), json!({"required": ["a"]}), true, false),
        (json!({"required": ["a"]}), json!({}), false, true),
        (json!({}), json!({"additionalProperties": false}), true, false),
        (text.clone(), json!({"type": "integer"}), true, true),
        (text.clone(), json!({"type": ["string", "null"]}), false, true),
        (text.clone(), json!({"anyOf": [text, nothing]}), false, true),
        (text.clone(), json!({"type": "string", "enum": ["a"]}), true, false),
        (json!({"enum": ["a"]}), json!({"enum": ["a", "b"]}), false, false),
        (json!({"enum": ["a", "b"]}), json!({"enum": ["a", "c"]}), true, true),
        (json!({"oneOf": [kind("a")]}), json!({"oneOf": [kind("b"), kind("a")]}), false, false),
        (json!({"oneOf": [kind("a"), kind("b")]}), json!({"oneOf": [kind("a")]}), true, true),
        (json!({"maxLength": 9}), json!({"maxLength": 8}), true, false),
        (json!({"minimum": 1}), json!({"minimum": 0}), false, true),
        (json!({}), json!({"pattern": "^a"}), true, false),
        (json!({"default": 1}), json!({"default": 2}), true, false),
        (json!({"multipleOf": 2}), json!({"multipleOf": 3}), true, true),
        (tagged(&text), tagged(&nothing), true, true),
        (tree(&text), tree(&text), false, false),
        (tree(&text), tree(&nothing), true, true),
    ];
    for (old, new, sent, received) in cases {
        let breaks = |flow| !Comparison::new(&old, &new).schema(&old, &new, flow).is_empty();
        assert_eq!((breaks(Flow::Sent), breaks(Flow::Received)), (sent, received), "from {old} to {new}");
    }
}

#[test]
fn a_broken_route_is_named_with_what_broke() {
    let old = json_file(repository("api/openapi.json"));
    let after = |pointer: &str, value: Value| {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        Comparison::new(&old, &new).routes()
    };
    assert_eq!(after("/paths/~1whoami", json!({})), ["get /whoami is gone"]);
    assert_eq!(after("/paths/~1whoami/get/responses", json!({})), ["get /whoami reply 200 is gone"]);
    assert_eq!(
        after("/paths/~1environments/get/x-roles/2", json!("backend")),
        [r#"get /environments refuses "auditor""#]
    );
    assert_eq!(
        after("/components/schemas/Environments/properties", json!({})),
        ["get /environments reply 200 `environments` is gone"]
    );
    assert_eq!(
        after("/paths/~1runs~1{run}/get/parameters/0/name", json!("id")),
        [r#"get /runs/{run} parameter "run" is gone"#, r#"get /runs/{run} requires the parameter "id""#]
    );
}
