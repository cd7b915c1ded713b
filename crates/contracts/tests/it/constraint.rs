use reeve_contracts::{
    canonical,
    constraint::{ConstraintDocument, Membership, VersionRange, VersionRelation},
};
use serde_json::{Value, json};

fn range(order: &str, lower: Option<&str>, upper: Option<&str>) -> VersionRange {
    let relation = VersionRelation {
        authority: "https://openrae.org/semantics/versions".to_owned(),
        contract_id: order.to_owned(),
        revision: "1".to_owned(),
        digest: canonical::digest(&json!({ "relation": order, "revision": "1" })).unwrap().to_string(),
    };
    let [lower, upper] = [lower, upper].map(|bound| bound.map(str::to_owned));
    VersionRange { relation, lower, upper, lower_closed: false, upper_closed: true }
}

fn document(posture: &str, root: &Value) -> ConstraintDocument {
    let closure = json!({ "posture": posture, "universe": "u", "profile": "p" });
    serde_json::from_value(json!({ "semantic_profile": "p", "default_closure": closure, "root": root })).unwrap()
}

#[test]
fn versions_are_ordered_as_their_package_managers_order_them() {
    for (order, ascending) in [
        ("numeric-triplet", &["0.9.9", "1.2.3", "1.10.0"][..]),
        ("debian", &["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0-10", "1.0a", "1.0+b1", "1.0.1", "1.10", "1:0.1"]),
        ("rpm", &["1.0~rc1", "1.0", "1.0-1", "1.0^git1", "1.0.a", "1.0.1", "1.010", "1:0.1"]),
    ] {
        for (at, bound) in ascending.iter().enumerate() {
            let (above, up_to) = (range(order, Some(bound), None), range(order, None, Some(bound)));
            for (index, version) in ascending.iter().enumerate() {
                assert_eq!(above.membership(version) == Membership::Inside, index > at, "{version} > {bound}");
                assert_eq!(up_to.membership(version) == Membership::Inside, index <= at, "{version} <= {bound}");
            }
        }
    }
}

#[test]
fn a_range_that_cannot_be_judged_says_why() {
    assert_eq!(range("numeric-triplet", Some("1.0.0"), None).membership("1.01.0"), Membership::Malformed);
    let mut unpinned = range("debian", Some("1"), None);
    unpinned.relation.digest.push('0');
    assert_eq!(unpinned.membership("2"), Membership::UnknownRelation);
    assert!(range("rpm", Some("1"), Some("2")).is_sound());
    assert!(!range("rpm", Some("2"), Some("2")).is_sound());
    assert!(!range("rpm", None, None).is_sound());
}

#[test]
fn a_record_is_held_to_its_fields_and_its_closure() {
    let record = json!({ "kind": "recursive-record", "fields": {
        "cpu": { "kind": "literal", "value": 2.0 },
        "note": { "kind": "literal", "value": "", "presence": "optional" },
        "debug": { "kind": "delegated", "presence": "forbidden" },
    } });
    let [closed, open] = ["closed", "open"].map(|posture| document(posture, &record));
    for (value, when_closed, when_open) in [
        (json!({ "cpu": 2 }), true, true),
        (json!({ "cpu": 2, "more": 1 }), false, true),
        (json!({ "cpu": "2" }), false, false),
        (json!({ "note": "" }), false, false),
        (json!({ "cpu": 2, "note": "x" }), false, false),
        (json!({ "cpu": 2, "debug": false }), false, false),
        (json!([]), false, false),
    ] {
        assert_eq!((closed.admits(&value), open.admits(&value)), (when_closed, when_open), "{value}");
    }
}

#[test]
fn a_keyed_member_is_found_under_its_identity_or_an_alias_but_only_once() {
    let member = json!({ "kind": "recursive-record", "fields": { "id": { "kind": "literal", "value": "a" } } });
    let keyed = document(
        "open",
        &json!({
            "kind": "keyed-collection", "collection_kind": "k", "identity_fields": ["id"],
            "members": [{ "identity": ["a"], "constraint": member }],
            "aliases": [{ "identity": ["b"], "target": ["a"] }],
        }),
    );
    let admits = |ids: &[Value]| keyed.admits(&ids.iter().map(|id| json!({ "id": id })).collect());
    assert!(admits(&[json!("z"), json!("a")]));
    assert!(admits(&[json!("b")]));
    assert!(!admits(&[json!("z")]));
    assert!(!admits(&[json!("a"), json!("b")]));
    assert!(!admits(&[json!("a"), Value::Null]));
}
