use std::collections::BTreeSet;

use reeve_contracts::{ChangeAction, Domain};
use reeve_planner::{Cause, Diff, reconcile};
use serde_json::json;

use crate::support::*;

fn between(before: &str, after: &str, owed: &[&str]) -> Diff {
    let owed: BTreeSet<_> = owed.iter().map(|at| address(at)).collect();
    compile(after).diff(&applied(&compile(before)).iter().collect(), &owed)
}

/// The changes that are known to be needed.
fn changes(diff: &Diff) -> Vec<(&str, ChangeAction, Option<Cause>)> {
    let known = diff.changes().filter(|step| step.cause != Some(Cause::Credentials));
    known.map(|step| (step.resource.address.as_str(), step.action, step.cause.clone())).collect()
}

#[test]
fn planning_again_after_applying_doubts_only_credentials() {
    let diff = between(LAB, LAB, &[]);
    let doubted: Vec<_> = diff.changes().map(|step| (step.resource.address.as_str(), step.cause.clone())).collect();
    assert_eq!(doubted, [("provision.account.admin", Some(Cause::Credentials))]);
}

#[test]
fn writing_a_default_out_changes_nothing() {
    assert_eq!(changes(&between(LAB, &LAB.replace("{links: [lan]}", "{links: [lan], count: 1}"), &[])), []);
}

#[test]
fn an_edit_refreshes_what_watches_it_across_domains() {
    let update = |at, cause| (at, ChangeAction::Update, Some(cause));
    assert_eq!(
        changes(&between(LAB, &LAB.replace("10.0.0.1", "10.0.0.2"), &[])),
        [
            update("provision.network.lan", Cause::Payload),
            update("provision.node.web", Cause::Refresh(address("provision.network.lan"))),
            update("provision.content.motd", Cause::Refresh(address("provision.node.web"))),
            update("evaluation.condition.web.up", Cause::Refresh(address("provision.node.web"))),
        ]
    );
}

#[test]
fn a_runtime_is_compared_by_its_values_and_not_by_its_descriptions() {
    assert_eq!(changes(&between(LAB, &LAB.replace("name: TOKEN,", "name: TOKEN, description: new,"), &[])), []);
    assert_eq!(
        changes(&between(LAB, &LAB.replace("env-secret", "another"), &[])),
        [
            ("provision.node.db", ChangeAction::Update, Some(Cause::Payload)),
            ("provision.account.admin", ChangeAction::Update, Some(Cause::Refresh(address("provision.node.db")))),
        ]
    );
}

#[test]
fn what_is_owed_is_updated_alone() {
    assert_eq!(
        changes(&between(LAB, LAB, &["provision.network.lan", "provision.node.elsewhere"])),
        [("provision.network.lan", ChangeAction::Update, Some(Cause::Owed))]
    );
}

#[test]
fn deletes_come_last_in_their_domain_with_dependents_first() {
    let diff = between(LAB, "name: lab\nnodes: {zone: {type: switch}}", &[]);
    let steps = |domain| -> Vec<String> {
        diff.domain(domain).iter().map(|step| format!("{} {}", step.action, step.resource.address)).collect()
    };
    assert_eq!(
        steps(Domain::Provisioning),
        [
            "create provision.network.zone",
            "delete provision.content.motd",
            "delete provision.account.admin",
            "delete provision.node.web",
            "delete provision.node.db",
            "delete provision.network.lan",
        ]
    );
    assert!(steps(Domain::Orchestration).is_empty());
    assert_eq!(steps(Domain::Evaluation), ["delete evaluation.condition.web.up"]);
}

#[test]
fn a_reconciliation_counts_actions_unless_its_baseline_has_errors() {
    let plain = load("name: a\nnodes: {a: {type: compute}}");
    let windows = load("name: b\nnodes: {a: {type: compute, os: windows}, b: {type: switch}}");

    let report = json!(reconcile(&plain, &windows, &target()));
    assert_eq!(report["status"], "candidate_rejected");
    assert_eq!(report["actions"], json!({ "create": 1, "update": 1, "delete": 0, "unchanged": 0 }));

    let report = json!(reconcile(&windows, &plain, &target()));
    assert_eq!(report["status"], "baseline_rejected");
    assert!(report["operations"].is_null() && report["baseline"]["snapshot"].is_null());
    assert!(reconcile(&plain, &plain, &target()).is_reconciled());
}
