use reeve_contracts::{
    RuntimeSnapshot, SnapshotEntry,
    truth::{Indeterminacy::*, Truth::*, TruthResult},
};
use reeve_workflow::{Question, Reading};

use crate::world::*;

const BOOLEAN: &str = "kind: boolean, expected: true";

/// Judges a proposition. `shown` has a binding for each `NODE.CONDITION`, where the conditions are `a` and `b`.
fn judge(proposition: &str, polarity: &str, shown: &[(&str, Reading)]) -> TruthResult {
    let bound = |node: &str| {
        let names = shown.iter().filter_map(|(binding, _)| binding.strip_prefix(node)?.strip_prefix('.'));
        names.collect::<Vec<_>>().join(", ")
    };
    let text = format!(
        "{HEAD}nodes:
  web: {{type: compute, os: linux, conditions: [{}], services: [{{name: http, port: 80}}]}}
  db: {{type: compute, conditions: [{}]}}
content: {{page: {{type: file, target: web, path: /page, text: hello}}}}
conditions: {{a: {{proposition: p, interval: 1, command: a}}, b: {{proposition: p, interval: 1, command: b}}}}
propositions: {{p: {proposition}}}
assertions: {{it: {{proposition: p, role: postcondition, polarity: {polarity}}}}}",
        bound("web"),
        bound("db")
    );
    let plan = compile(&text);
    let assertion: reeve_contracts::Address = "evaluation.assertion.it".parse().unwrap();
    let question = Question { id: "q".into(), asker: assertion.clone(), assertions: vec![assertion.clone()] };
    let readings =
        shown.iter().map(|(it, shown)| (format!("evaluation.condition.{it}").parse().unwrap(), shown.clone()));
    let result = measures(&plan).judge(&question, &readings.collect()).remove(0).result.unwrap();
    result.validate().unwrap();

    let mut snapshot = RuntimeSnapshot::default();
    let entries = plan.into_iter().filter(|it| !it.address.as_str().starts_with("evaluation.condition."));
    snapshot.entries.extend(entries.map(|it| (it.address.clone(), SnapshotEntry::new(it, "admitted"))));
    snapshot.proposition_truth_results.insert(assertion, result.clone());
    check(&snapshot);
    result
}

fn exit(code: i32) -> Reading {
    reading(code, b"")
}

#[test]
fn each_predicate_reads_its_own_kind_of_value() {
    let number = |rest: &str| format!("kind: number, unit: count, unit_semantic_ref: 'urn:test:count', {rest}");
    let string = |rest: &str| format!("kind: string, {rest}");
    let timed_out = Reading { exit: Err("timed out".into()), ..exit(0) };
    let cases = [
        (BOOLEAN.into(), exit(0), True),
        (BOOLEAN.into(), exit(125), False),
        (BOOLEAN.into(), exit(126), Unknown),
        (BOOLEAN.into(), exit(137), Unknown),
        ("kind: boolean, expected: false".into(), exit(1), True),
        ("kind: boolean, expected: false".into(), timed_out, Unknown),
        ("kind: boolean, operator: not_equals, expected: true".into(), exit(1), True),
        ("kind: presence".into(), exit(1), False),
        (string("expected: ok"), reading(0, b" ok\r\n"), True),
        (string("expected: ok"), reading(1, b"ok"), Unknown),
        (string("expected: ok"), reading(0, b"\xff"), Unknown),
        (string("expected: ok"), Reading { stdout: None, ..exit(0) }, Unknown),
        (string("operator: not_equals, expected: ok"), reading(0, b""), True),
        (string("operator: in, expected: [a, b]"), reading(0, b"b"), True),
        (string("operator: not_in, expected: [a, b]"), reading(0, b"b"), False),
        (number("expected: 3"), reading(0, b"3.0\n"), True),
        (number("expected: 9007199254740991"), reading(0, b"9007199254740992"), False),
        (number("operator: less_than, expected: 0.5"), reading(0, b"-1e2"), True),
        (number("operator: less_than_or_equal, expected: 3"), reading(0, b"4"), False),
        (number("operator: greater_than, expected: 3"), reading(0, b"3"), False),
        (number("operator: greater_than_or_equal, expected: 3"), reading(0, b"3"), True),
        (number("expected: 3"), reading(0, b"\"3\""), Unknown),
        (number("expected: 3"), reading(0, b"3 jobs"), Unknown),
    ];
    for (predicate, shown, truth) in cases {
        let result = judge(&observed("[nodes.web]", &predicate), "positive", &[("web.a", shown.clone())]);
        let doubt = (truth == Unknown).then_some(ProbeFailure);
        assert_eq!((result.assertion_outcome, result.indeterminacy_reason), (truth, doubt), "{predicate} {shown:?}");
    }
}

#[test]
fn a_subject_is_measured_on_its_own_node_unless_it_is_the_only_one() {
    let cases = [
        ("[nodes.web]", vec![("web.a", exit(0)), ("db.a", exit(1))], True),
        ("[content.page]", vec![("web.a", exit(0)), ("db.a", exit(1))], True),
        ("[nodes.web.services.http]", vec![("web.a", exit(1)), ("db.a", exit(0))], False),
        ("[nodes.web]", vec![("db.a", exit(0))], True),
        ("[entities.crew]", vec![("db.a", exit(0))], True),
        ("[nodes.web]", vec![], Unsupported),
        ("[nodes.web, nodes.db]", vec![("db.a", exit(0))], Unsupported),
        ("[nodes.web, entities.crew]", vec![("web.a", exit(0))], Unsupported),
        ("[nodes.web, nodes.db]", vec![("db.a", exit(1))], False),
        ("[nodes.web, nodes.db]", vec![("db.a", exit(127))], Unsupported),
        ("[nodes.web, nodes.db], quantifier: any", vec![("db.a", exit(0))], True),
        (
            "[nodes.web, nodes.db], quantifier: at_least, threshold: 2",
            vec![("web.a", exit(0)), ("db.a", exit(0))],
            True,
        ),
    ];
    for (subjects, shown, truth) in cases {
        let result = judge(&observed(subjects, BOOLEAN), "positive", &shown);
        assert_eq!(result.assertion_outcome, truth, "{subjects} {shown:?}");
    }
}

#[test]
fn bindings_that_disagree_decide_nothing() {
    let result = judge(&observed("[nodes.web]", BOOLEAN), "negative", &[("web.a", exit(0)), ("web.b", exit(1))]);
    assert_eq!((result.assertion_outcome, result.indeterminacy_reason), (Unknown, Some(ConflictingEvidence)));
    assert_eq!(result.evidence_refs.len(), 2);
}

#[test]
fn a_declared_state_is_read_from_the_plan() {
    let cases = [
        ("nodes.web", "node.os", "kind: string, expected: linux", True),
        ("nodes.web", "node.os", BOOLEAN, Unknown),
        ("nodes.web", "node.nothing", "kind: string, expected: linux", Unknown),
        ("nodes.web", "node.nothing", "kind: presence", False),
        ("nodes.db", "node.source", "kind: presence", False),
        ("nodes.web", "node.services.0.name", "kind: string, expected: http", True),
        ("nodes.web.services.http", "protocol", "kind: string, expected: udp", False),
        ("content.page", "path", "kind: string, expected: /page", True),
        ("entities.crew", "role", "kind: presence", Unsupported),
    ];
    for (subject, property, predicate, truth) in cases {
        let proposition = format!(
            "{{description: d, subjects: [{subject}], basis: declared_state, \
             predicate: {{property: {property}, semantic_ref: 'urn:test:p', {predicate}}}}}"
        );
        let result = judge(&proposition, "negative", &[]);
        assert_eq!(result.proposition_outcome, truth, "{subject} {property}");
        assert_eq!(result.assertion_outcome == True, truth == False);
    }
}
