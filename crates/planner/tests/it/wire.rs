use reeve_contracts::{Domain, OperationKind, Plan, PlanScope, canonical, request_commitment};
use reeve_planner::{Compiled, Credentials};
use serde_json::json;

use crate::support::*;

const PLANS: [(Domain, OperationKind); 3] = [
    (Domain::Provisioning, OperationKind::Provisioning),
    (Domain::Orchestration, OperationKind::Orchestration),
    (Domain::Evaluation, OperationKind::Evaluation),
];

/// The lab, with text that is hard to print.
fn lab() -> Compiled {
    let text = LAB.replace("hello", r#""a \"b\", {c}: [] \\ é 😀 \n""#);
    reeve_planner::compile(&load(&text), &target(), &PlanScope::new(Some("r1".parse().unwrap()), None))
}

#[test]
fn a_plan_has_the_same_digests_here_as_when_it_is_submitted() {
    let compiled = lab();
    let diff = from_nothing(&compiled);
    for (domain, kind) in PLANS {
        let view = compiled.plans(&diff, Credentials::Included).plan(domain);
        let submitted = Plan::from_json(domain, &serde_json::to_vec(&view).unwrap()).unwrap();
        let mut normal_form = Vec::new();
        view.write_normal_form(&mut |bytes| normal_form.extend_from_slice(bytes)).unwrap();
        assert_eq!(normal_form, canonical::to_vec(&submitted.normal_form()).unwrap());
        assert_eq!(view.digest().unwrap(), submitted.digest().unwrap());
        assert_eq!(view.needs_authorization(), submitted.needs_authorization());

        let (redacted, submitted) = (compiled.plans(&diff, Credentials::Redacted).plan(domain), submitted.redacted());
        assert_eq!(redacted.digest().unwrap(), submitted.digest().unwrap());
        assert_eq!(view.request_commitment().unwrap(), request_commitment(kind, submitted.normal_form()).unwrap());
    }
}

#[test]
fn credentials_are_written_only_on_request() {
    let compiled = lab();
    let diff = from_nothing(&compiled);
    let text = |credentials| json!(compiled.plans(&diff, credentials)).to_string();
    assert!(text(Credentials::Included).contains("hunter2"));
    assert!(!text(Credentials::Redacted).contains("hunter2"));
    assert!(text(Credentials::Redacted).contains("env-secret"));
    assert!(["hunter2", "env-secret"].iter().all(|secret| !text(Credentials::Withheld).contains(secret)));
}

#[test]
fn payloads_are_indented_like_the_rest() {
    let compiled = lab();
    let mut text = Vec::new();
    compiled.plans(&from_nothing(&compiled), Credentials::Redacted).write_pretty(&mut text).unwrap();
    assert_eq!(String::from_utf8(text).unwrap(), format!("{:#}\n", printed(&compiled)));
}

#[test]
fn a_plan_names_its_envelope_and_its_run() {
    let plans = printed(&lab());
    assert_eq!(plans["provisioning"]["realization_envelope"], json!(target().envelope().unwrap().identity()));
    assert_eq!([&plans["provisioning"]["run_id"], &plans["evaluation"]["run_id"]], ["r1", "r1"]);
}
