use reeve_planner::{Compiled, StandIn, default_target};
use serde_json::json;

use crate::support::*;

/// The waivers as `ADDRESS CONCERN`, and the codes of the errors that are left.
fn waived(compiled: &Compiled, stand_in: StandIn) -> (Vec<String>, Vec<String>) {
    let waived = compiled.waive(stand_in);
    (
        waived.waivers.iter().map(|waiver| format!("{} {}", waiver.address, waiver.concern)).collect(),
        waived.errors.into_iter().map(|error| error.code).collect(),
    )
}

fn assert_waived(compiled: &Compiled, stand_in: StandIn, waivers: &[&str], errors: &[&str]) {
    let (found_waivers, found_errors) = waived(compiled, stand_in);
    assert_eq!(found_waivers, waivers);
    assert_eq!(found_errors, errors);
}

#[test]
fn the_default_manifest_has_no_operating_system_and_no_envelope() {
    assert_eq!(
        diagnostics(&compile_for("name: a\nnodes: {a: {type: vm, os: linux}}", &default_target())),
        [
            "provisioner.unsupported-operating-system provision.node.a",
            "realization.under-observed-exact-requirement provision.node.a",
            "realization.compute-substrate-envelope-required provision.node.a",
        ]
    );
}

#[test]
fn an_old_vm_is_disclosed_but_one_that_was_asked_for_is_refused() {
    let old = compile("name: a\nnodes: {a: {type: vm}}");
    assert_waived(&old, StandIn::Refused, &["provision.node.a compute-substrate"], &[]);

    let asked = compile(
        "
name: a
nodes: {a: {type: compute}}
realization:
  constraints:
    - {field_pointer: /nodes/a, concern: compute-substrate, posture: exact, domain: {kind: exact, value: virtual-machine}}
",
    );
    assert_waived(&asked, StandIn::Refused, &[], &["realization.compute-substrate-not-admitted"]);
    assert_waived(&asked, StandIn::Allowed, &["provision.node.a compute-substrate"], &[]);
}

#[test]
fn a_backend_chooses_what_it_discloses() {
    let text = "name: a\nnodes: {a: {type: compute}}\naccounts: {u: {username: u, node: a, mail: u@a, shell: /bin/sh}}";
    let compiled = compile_for(text, &target().disclosing(["account-feature.mail".to_owned()]));
    let (mail, unsupported) = ("provision.account.u account-feature.mail", "provisioner.unsupported-account-feature");
    assert_waived(&compiled, StandIn::Refused, &[mail], &[unsupported]);
}

#[test]
fn what_only_describes_software_is_always_disclosed() {
    let compiled =
        compile("name: a\nnodes: {a: {type: compute, runtime: {packages: [{manager: apt, name: jq, version: '1'}]}}}");
    assert_waived(&compiled, StandIn::Refused, &["provision.node.a runtime-packages"], &[]);
}

#[test]
fn a_missing_section_is_one_error_and_a_waiver_for_each_of_its_resources() {
    let target = target_with(|manifest| {
        manifest["capabilities"]["provisioner"]["supports_accounts"] = json!(false);
        manifest["capabilities"]["provisioner"]["supported_account_features"] = json!([]);
    });
    let text = "name: a\nnodes: {a: {type: compute}}\naccounts: {u: {username: u, node: a}, v: {username: v, node: a}}";
    let compiled = compile_for(text, &target);
    assert_eq!(diagnostics(&compiled), ["provisioner.accounts-unsupported provision.accounts"]);
    assert_waived(&compiled, StandIn::Allowed, &["provision.account.u accounts", "provision.account.v accounts"], &[]);
}

#[test]
fn a_choice_that_a_backend_cannot_take_is_no_loss() {
    let compiled = compile("name: a\nnodes: {a: {type: compute}}\nrealization: {default: open}");
    assert!(compiled.has_errors());
    assert_waived(&compiled, StandIn::Refused, &[], &[]);
}

#[test]
fn the_node_limit_counts_the_most_that_a_variable_allows() {
    let text = "
name: a
variables: {n: {type: integer, default: 1, allowed_values: [1, 3]}}
nodes: {a: {type: compute}, s: {type: switch}}
infrastructure: {a: {count: '${n}'}}
";
    let limited = |most: u32| {
        let target = target_with(|manifest| manifest["capabilities"]["provisioner"]["max_total_nodes"] = json!(most));
        compile_for(text, &target)
    };
    assert!(!limited(4).has_errors());
    assert_waived(&limited(3), StandIn::Allowed, &[], &["provisioner.max-total-nodes-exceeded"]);
}

#[test]
fn a_missing_evaluator_is_reported_only_where_one_is_needed() {
    let target = target_with(|manifest| manifest["capabilities"]["evaluator"] = json!(null));
    assert_eq!(diagnostics(&compile_for(LAB, &target)), ["evaluator.missing evaluation"]);
    assert!(!compile_for(&LAB.replace(", conditions: [up]", ""), &target).has_errors());
}
