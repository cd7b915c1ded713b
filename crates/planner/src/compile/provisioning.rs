//! Networks, nodes, and what is placed on nodes.

use reeve_contracts::{Address, ResourceType};
use reeve_sdl::{
    Scenario,
    model::{Governed, InfraNode, Node},
};
use serde::Serialize;

use super::{Output, bindings, depend, stateful::artifact_name};
use crate::{
    address,
    finding::Finding,
    sections::{self, Topology},
};

pub(super) fn compile<'a>(scenario: &'a Scenario, topology: &Topology, output: &mut Output<'a>) {
    for (name, declaration) in &scenario.nodes {
        node(scenario, topology, name, declaration, output);
    }
    features(scenario, output);
    content(scenario, output);
    for (node_name, controller) in topology.controllers() {
        output.insert(&["nodes", &node_name], controller);
    }
    accounts(scenario, topology, output);
}

/// A node with no entry under `infrastructure` has an empty object there.
#[derive(Serialize)]
#[serde(untagged)]
enum Placement<'a> {
    Declared(&'a InfraNode),
    Absent {},
}

fn node(scenario: &Scenario, topology: &Topology, name: &str, node: &Node, output: &mut Output<'_>) {
    let infrastructure = scenario.infrastructure.get(name);
    let spec = object! { node: node, infrastructure: infrastructure.map_or(Placement::Absent {}, Placement::Declared) };
    let peers = infrastructure.into_iter().flat_map(|entry| entry.dependencies.iter().chain(&entry.links));
    let peers = peers.map(|peer| address::node_or_network(scenario, peer));
    if node.is_switch() {
        let payload = object! { name: name, spec: spec, node_name: name, node_kind: node.r#type };
        return depend(output.add(&["nodes", name], address::network(name), ResourceType::Network, &payload), peers);
    }
    let (domain, controllers) = topology.node(name).map(|member| (member.binding, member.after)).unzip();
    let namespace = shared_network_namespace(node);
    let payload = object! {
        name: name,
        spec: spec,
        node_name: name,
        node_kind: node.r#type,
        os_family: node.os.as_ref().map_or("", Governed::as_str),
        os_distribution: node.os_distribution.as_ref().map_or("", Governed::as_str),
        os_version: &node.os_version,
        architecture: node.architecture.as_ref().map_or("", Governed::as_str),
        count: infrastructure.map(|entry| &entry.count),
        network_namespace_target: namespace.as_ref().map_or("", Address::as_str),
        domain_topology: domain,
    };
    let resource = output.add(&["nodes", name], address::node(name), ResourceType::Node, &payload);
    depend(resource, peers.chain(controllers.into_iter().flatten()).chain(namespace));
}

fn shared_network_namespace(node: &Node) -> Option<Address> {
    let owner = node.runtime.as_ref()?.network_namespace_ref()?;
    Some(address::node(owner.strip_prefix("nodes.").unwrap_or(owner)))
}

fn features(scenario: &Scenario, output: &mut Output<'_>) {
    for (node, name, role) in bindings(scenario, |node| &node.features) {
        let Some(feature) = scenario.features.get(name) else { continue };
        let (address, host) = (address::feature(node, name), address::node(node));
        let (bound, unbound): (Vec<_>, Vec<_>) =
            feature.dependencies.iter().partition(|needed| scenario.nodes[node].features.contains_key(*needed));
        output.findings.extend(unbound.into_iter().map(|needed| {
            let message = format!("feature `{name}` needs `{needed}`, which node `{node}` does not have");
            Finding::fault("provisioning.feature-dependency-binding-missing", "provisioning", &address, message)
        }));
        let payload = object! {
            name: name,
            spec: object! { binding: object! { node: node, role: role }, template: feature },
            node_name: node,
            node_address: &host,
            feature_name: name,
            template_address: address::template("feature", name),
            role_name: role,
        };
        let resource = output.add(&["nodes", node, "features", name], address, ResourceType::FeatureBinding, &payload);
        depend(resource, [host].into_iter().chain(bound.into_iter().map(|needed| address::feature(node, needed))));
    }
}

fn content<'a>(scenario: &'a Scenario, output: &mut Output<'a>) {
    for (name, content) in &scenario.content {
        let materialization = sections::materialization(scenario, content);
        output.materialized.extend(materialization.as_ref().map(|service| (name.as_str(), service.kind)));
        let (binding, earlier) = materialization.map(|service| (service.binding, service.after)).unzip();
        let host = address::node(&content.target);
        let payload = object! {
            name: name,
            spec: content,
            content_name: name,
            target_node: &content.target,
            target_address: &host,
            service_materialization: binding,
        };
        let resource = output.add(&["content", name], address::content(name), ResourceType::ContentPlacement, &payload);
        let generated = content.text_from.as_ref().map(|text| address::artifact(artifact_name(text)));
        depend(resource, [host].into_iter().chain(earlier.into_iter().flatten()).chain(generated));
    }
}

fn accounts(scenario: &Scenario, topology: &Topology, output: &mut Output<'_>) {
    for (name, account) in &scenario.accounts {
        let (domain, controllers) = topology.account(name).map(|member| (member.binding, member.after)).unzip();
        let host = address::node(&account.node);
        let payload = object! {
            name: name,
            spec: account,
            account_name: name,
            node_name: &account.node,
            target_address: &host,
            domain_topology: domain,
        };
        let resource =
            output.add(&["accounts", name], address::account(name), ResourceType::AccountPlacement, &payload);
        depend(resource, [host].into_iter().chain(controllers.into_iter().flatten()));
    }
}
