use reeve_contracts::{Domain, OperationKind, Plan, request_commitment};
use serde_json::{Value, json};

fn read(domain: Domain, plan: &Value) -> Result<Plan, String> {
    Plan::from_json(domain, plan.to_string().as_bytes()).map_err(|error| error.to_string())
}

fn provisioning() -> Value {
    let material = json!({ "classification": "secret_fixture", "value": "hunter2" });
    json!({
        "operations": [
            { "action": "create", "address": "provision.node.a", "resource_type": "node", "payload": { "count": null } },
            {
                "action": "create", "address": "provision.account.u", "resource_type": "account-placement",
                "payload": { "spec": { "credential_bindings": [{ "material": material }] } },
            },
        ],
        "realization_authority": [{
            "address": "provision.node.a", "field_path": "nodes.a.os", "domain": "runtime-realization",
            "requirement_kind": "os-family", "payload_pointer": "/os_family", "mode": "closed", "source": "legacy-default",
        }],
        "realization_constraints": [{
            "address": "provision.node.a", "field_path": "nodes.a", "concern": "compute-substrate", "posture": "open",
            "governing_scope": "#/", "provenance": "author-declared",
        }],
    })
}

/// The plan, with `value` at `pointer`.
fn with(pointer: &str, value: Value) -> Value {
    let mut plan = provisioning();
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    plan.pointer_mut(parent).unwrap()[key] = value;
    plan
}

#[test]
fn an_empty_plan_has_the_commitment_that_raes_gives_it() {
    let plan = read(Domain::Orchestration, &json!({})).unwrap();
    assert!(!plan.needs_authorization());
    assert_eq!(
        request_commitment(OperationKind::Orchestration, plan.normal_form()).unwrap().hex(),
        "7e8db80eb62edf2a8714d7232c29880d7ff998d248e1ccf89af03f7756bcc64f"
    );
}

#[test]
fn the_normal_form_fills_defaults_and_keeps_only_a_payloads_nulls() {
    let normal = read(Domain::Provisioning, &with("/run_id", Value::Null)).unwrap().normal_form();
    assert_eq!(normal["operations"][0]["payload"], json!({ "count": null }));
    assert_eq!(normal["operations"][0]["ordering_dependencies"], json!([]));
    assert_eq!(normal["realization_authority"][0]["provenance"], "author-declared");
    assert!(normal.get("run_id").is_none() && normal["realization_authority"][0].get("governing_scope").is_none());
}

#[test]
fn a_payload_is_opaque_whatever_it_looks_like() {
    let payload = json!({ "presence": "required", "kind": null, "nested": { "gone": null } });
    let plan = read(Domain::Provisioning, &with("/operations/0/payload", payload.clone())).unwrap();
    assert_eq!(plan.normal_form()["operations"][0]["payload"], payload);
}

#[test]
fn redaction_hides_credentials_and_can_be_repeated() {
    let plan = read(Domain::Provisioning, &provisioning()).unwrap();
    let redacted = plan.redacted();
    assert!(!redacted.normal_form().to_string().contains("hunter2"));
    assert_ne!(redacted.digest().unwrap(), plan.digest().unwrap());
    assert_eq!(redacted.redacted(), redacted);
}

#[test]
fn redaction_takes_material_of_any_shape() {
    for material in [json!("hunter2"), json!(["hunter2"]), json!({ "classification": 1, "value": "hunter2" })] {
        let plan = with("/operations/1/payload/spec/credential_bindings/0/material", material);
        assert!(!read(Domain::Provisioning, &plan).unwrap().redacted().normal_form().to_string().contains("hunter2"));
    }
}

#[test]
fn a_broken_plan_is_refused_at_its_place_without_its_values() {
    let cases = [
        ("/operations/0/action", json!("hunter2"), "`operations[0].action`"),
        ("/operations/0/address", json!("HUNTER2"), "`operations[0].address`"),
        ("/operations/0/ordering_dependencies", json!("x, expected hunter2"), "`operations[0].ordering_dependencies`"),
        ("/operations/0/payload", json!("hunter2"), "`operations[0]`"),
        ("/operations/0/resource_type", json!("event"), "`operations[0]`"),
        ("/operations/1/address", json!("provision.node.a"), "`operations[1]`"),
        ("/operations/0/action", json!("delete"), "`realization_authority[0]`"),
        ("/realization_authority/0/mode", json!("open"), "`realization_authority[0]`"),
        ("/realization_constraints/0/posture", json!("exact"), "`realization_constraints`"),
        ("/run_id", json!("hunter2 again"), "`run_id`"),
        ("/surprise", json!("hunter2"), "`surprise`"),
        ("/operations/0/payload/count", json!(1_u64 << 53), "an integer beyond 2^53"),
    ];
    for (pointer, value, start) in cases {
        let error = read(Domain::Provisioning, &with(pointer, value)).unwrap_err();
        assert!(error.starts_with(start) && !error.to_lowercase().contains("hunter2"), "{pointer}: {error}");
    }
}

#[test]
fn a_startup_order_names_only_operations() {
    let error = read(Domain::Evaluation, &json!({ "startup_order": ["evaluation.objective.a"] })).unwrap_err();
    assert!(error.starts_with("`startup_order`"), "{error}");
}

#[test]
fn ambiguous_or_misshapen_json_is_refused() {
    let repeated = r#"{"diagnostics": [{"a": 1, "\u0061": 2}]}"#;
    for text in [repeated, "[]", "null", "{} {}", "", &"[".repeat(10_000)] {
        assert!(Plan::from_json(Domain::Orchestration, text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn fields_of_raes_8_are_read_at_their_defaults_only() {
    let plain = read(Domain::Provisioning, &provisioning()).unwrap();
    let cases = [
        ("/purpose", json!("execution"), json!("inspection")),
        ("/inventory_refresh", json!(false), json!(true)),
        ("/materialization_source", Value::Null, json!({})),
        ("/operations/0/execution_policy_scopes", json!([]), json!([{}])),
    ];
    for (pointer, default, other) in cases {
        assert_eq!(read(Domain::Provisioning, &with(pointer, default)).unwrap().normal_form(), plain.normal_form());
        let error = read(Domain::Provisioning, &with(pointer, other)).unwrap_err();
        assert!(error.contains(pointer.rsplit('/').next().unwrap()), "{error}");
    }
}
