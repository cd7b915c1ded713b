//! The addresses that declarations get.

use reeve_contracts::{Address, Digest};
use reeve_sdl::{Scenario, model::Node};

/// Joins `parts`, of which the first two say what kind of thing this is.
///
/// Deeply imported names can outgrow an address. They are then replaced by their digest, which is as stable.
pub(crate) fn of(parts: &[&str]) -> Address {
    let spelt = parts.join(".");
    spelt.parse().unwrap_or_else(|_| {
        let shortened = format!("{}.{}", parts[..2].join("."), Digest::of(spelt.as_bytes()).hex());
        shortened.parse().expect("a kind and a digest are an address")
    })
}

macro_rules! addresses {
    ($($function:ident($($part:ident),+) = $root:literal $kind:literal;)+) => {$(
        pub(crate) fn $function($($part: &str),+) -> Address {
            of(&[$root, $kind, $($part),+])
        }
    )+};
}

addresses! {
    network(name) = "provision" "network";
    node(name) = "provision" "node";
    feature(node, feature) = "provision" "feature";
    content(name) = "provision" "content";
    account(name) = "provision" "account";
    controller(domain, node) = "provision" "domain-controller";
    artifact(name) = "provision" "generated-artifact";
    volume(name) = "provision" "persistent-volume";
    inject(name) = "orchestration" "inject";
    inject_binding(node, inject) = "orchestration" "inject-binding";
    event(name) = "orchestration" "event";
    script(name) = "orchestration" "script";
    story(name) = "orchestration" "story";
    workflow(name) = "orchestration" "workflow";
    condition(node, condition) = "evaluation" "condition";
    proposition(name) = "evaluation" "proposition";
    assertion(name) = "evaluation" "assertion";
    objective(name) = "evaluation" "objective";
    action_contract(name) = "participant" "action-contract";
    observation_boundary(name) = "participant" "observation-boundary";
    behavior_specification(name) = "participant" "behavior-specification";
}

pub(crate) fn service(node: &str, name: &str) -> Address {
    of(&["provision", "node", node, "service", name])
}

/// A feature or a condition as such, apart from any node that binds it.
pub(crate) fn template(kind: &str, name: &str) -> Address {
    of(&["template", kind, name])
}

pub(crate) fn node_or_network(scenario: &Scenario, name: &str) -> Address {
    if scenario.nodes.get(name).is_some_and(Node::is_switch) { network(name) } else { node(name) }
}

/// `addresses` in their order, without later repeats.
pub(crate) fn distinct(addresses: impl IntoIterator<Item = Address>) -> Vec<Address> {
    addresses.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The distinct addresses of `names`.
pub(crate) fn each<'a>(names: impl IntoIterator<Item = &'a String>, address: fn(&str) -> Address) -> Vec<Address> {
    distinct(names.into_iter().map(|name| address(name)))
}
