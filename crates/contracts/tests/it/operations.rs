use std::time::Duration;

use reeve_contracts::{
    Address, AdmissionContext, Diagnostic, Digest, Json, OperationKind, OperationState, OperationState::*, Receipt,
    Role, RuntimeSnapshot, Status, Timestamp, canonical,
};
use serde_json::{Value, json};

fn receipt() -> Receipt {
    let context =
        AdmissionContext::new("ann", Role::Backend, "lab", Some("r1"), OperationKind::Evaluation, Digest::of(b""));
    Receipt::accepted(7.into(), Timestamp::from_micros(1_500_000), context)
}

#[test]
fn sums_with_a_timestamp_stop_at_the_ends() {
    let [first, early, late, last] = [i64::MIN, -1, 999_999, i64::MAX].map(Timestamp::from_micros);
    let second = Duration::from_secs(1);
    assert_eq!((early.saturating_add(second), late.saturating_sub(second)), (late, early));
    assert_eq!((early.saturating_add(Duration::MAX), late.saturating_sub(Duration::MAX)), (last, first));
    assert_eq!(late.saturating_duration_since(early), second);
    assert_eq!(early.saturating_duration_since(late), Duration::ZERO);
    assert_eq!(last.saturating_duration_since(first), Duration::from_micros(u64::MAX));
}

#[test]
fn only_the_six_moves_of_adr_104_are_legal() {
    let pairs = OperationState::ALL.iter().flat_map(|from| OperationState::ALL.iter().map(move |to| (*from, *to)));
    let legal: Vec<_> = pairs.filter(|(from, to)| from.advance(*to).is_ok()).collect();
    let ends = [Succeeded, Failed, Cancelled, Indeterminate].map(|end| (Running, end));
    assert_eq!(legal, [[(Accepted, Running), (Accepted, Cancelled)].as_slice(), &ends].concat());
}

#[test]
fn a_receipt_has_the_wire_shape_and_reads_back() {
    let wire = json!({
        "schema_version": "runtime-operation/v1",
        "operation_id": "00000000-0000-0000-0000-000000000007",
        "domain": "evaluation",
        "submitted_at": "1970-01-01T00:00:01.500000Z",
        "accepted": true,
        "context": {
            "actor_id": "ann",
            "authorization_scope": ["role:backend"],
            "target_scope": "target:lab",
            "run_scope": "run:r1",
            "operation_kind": "evaluation",
            "request_commitment": "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
            "parent_operation_id": null,
        },
        "diagnostics": [],
    });
    assert_eq!(json!(receipt()), wire);
    assert_eq!(serde_json::from_value::<Receipt>(wire).unwrap(), receipt());
}

#[test]
fn a_status_carries_its_own_states_diagnostic_and_no_others() {
    let given = [Failed, Cancelled].into_iter().filter_map(OperationState::diagnostic);
    for state in OperationState::ALL {
        let status = Status::new(receipt(), *state, Timestamp::from_micros(0), given.clone().collect(), vec![]);
        assert_eq!(status.diagnostics, Vec::from_iter(state.diagnostic()));
        assert_eq!(status.diagnostics.is_empty(), matches!(state, Accepted | Running | Succeeded));
    }
}

#[test]
fn a_portable_diagnostic_has_a_pointer_and_a_short_message() {
    let portable = |address, message: &str| Diagnostic::error("a.b", "runtime", address, message).portable();
    let addresses = ["provision.node.web", "a/b~c", "/state", ""].map(|address| portable(address, "m").address);
    assert_eq!(addresses, ["/provision.node.web", "/a~1b~0c", "/state", ""]);
    assert_eq!(portable("", &"é".repeat(600)).message.chars().count(), 512);
    assert_eq!(portable("", "").message, "a.b");
}

#[test]
fn an_address_is_two_or_more_canonical_segments() {
    let (long_segment, long) = (format!("a.{}", "b".repeat(65)), format!("{}a", "a.".repeat(1024)));
    for bad in ["provision", "a..b", "a.B", "a._b", "a.b\n", "a.é", &long_segment, &long] {
        assert!(bad.parse::<Address>().is_err(), "{bad}");
    }
    assert!("provision.node.ns.__private.db-1".parse::<Address>().is_ok());
}

#[test]
fn canonical_json_refuses_an_integer_that_it_would_round() {
    assert_eq!(
        canonical::to_vec(&json!({"b": 1.0, "a": [9007199254740991_u64]})).unwrap(),
        br#"{"a":[9007199254740991],"b":1}"#
    );
    assert!(canonical::to_vec(&json!({"a": [-9007199254740992_i64]})).is_err());
}

#[test]
fn json_text_compares_by_value() {
    let json = |text: &str| Json::from_text(text.into()).unwrap();
    assert_eq!(json(r#"{"a": 1, "b": [2]}"#), json(r#"{"b":[2],"a":1}"#));
    assert_ne!(json("[1, 2]"), json("[2, 1]"));
}

#[test]
fn an_empty_snapshot_spells_out_all_28_fields() {
    let wire: Value = Json::new(&RuntimeSnapshot::default()).parse().unwrap();
    assert_eq!((wire.as_object().unwrap().len(), &wire["schema_version"]), (28, &json!("runtime-snapshot/v1")));
}
