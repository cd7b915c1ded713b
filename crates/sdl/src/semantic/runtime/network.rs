//! A node's attachments, listeners and network namespace, against the infrastructure.

use std::collections::{HashMap, HashSet};

use super::{Checker, Host, concrete, links::own_service};
use crate::{
    model::{
        InfraNode, Var,
        infrastructure::parse_address,
        runtime::{NetworkEndpoint, ServiceListener},
    },
    name::is_variable,
    reference::Section,
};

const NAMESPACE: &str = "container/namespaces/network/target_node_ref";

pub(super) fn check(checker: &mut Checker<'_>, host: &Host<'_>) {
    let endpoints = host.runtime.network.as_ref().map_or(&[][..], |network| &network.endpoints);
    for (at, endpoint) in endpoints.iter().enumerate() {
        check_endpoint(checker, &host.place(format_args!("network/endpoints/{at}")), endpoint);
    }
    let attached: HashSet<_> = endpoints.iter().map(|endpoint| endpoint.network.as_str()).collect();
    for (place, network) in host.references("network_sensors/monitored_network_refs") {
        if checker.network(network, format_args!("{place}")) && !attached.is_empty() && !attached.contains(network) {
            checker.refuse(&place, format!("node `{}` has no endpoint on `{network}`", host.name));
        }
    }
    for (place, network) in host.references("network_detection_engines/network_sets/network_refs") {
        checker.network(network, format_args!("{place}"));
    }
    if let Some(owner) = host.runtime.network_namespace_ref().and_then(concrete) {
        check_namespace(checker, host, Section::Nodes.strip_from(owner).unwrap_or(owner));
    }
    check_listeners(checker, host);
}

fn check_endpoint(checker: &mut Checker<'_>, place: &str, endpoint: &NetworkEndpoint) {
    if !checker.network(&endpoint.network, format_args!("{place}/network")) {
        return;
    }
    let subnet = checker.document.infrastructure.get(&endpoint.network).and_then(InfraNode::subnet);
    let Some(network) = subnet.and_then(|subnet| subnet.network()) else { return };
    for (field, address) in [("ip_address", &endpoint.ip_address), ("gateway", &endpoint.gateway)] {
        if let Some(address) = parse_address(address)
            && address.is_ipv4() == network.addr().is_ipv4()
            && !network.contains(&address)
        {
            let message = format!("{address} is outside {network}, the range of `{}`", endpoint.network);
            checker.refuse(&format!("{place}/{field}"), message);
        }
    }
}

fn check_namespace(checker: &mut Checker<'_>, host: &Host<'_>, owner: &str) {
    let (document, place) = (checker.document, host.place(NAMESPACE));
    let Some(target) = checker.host(owner, format_args!("{place}")) else { return };
    let is_many = |name: &str| document.infrastructure.get(name).is_some_and(|infra| infra.count.value() > Some(1));
    let infra = document.infrastructure.get(host.name);
    let faults = [
        (
            target.runtime.as_ref().is_some_and(|runtime| runtime.network_namespace_ref().is_some()),
            "a shared network namespace must be named by the node that owns it, which must be another",
        ),
        (is_many(host.name) || is_many(owner), "nodes that share a network namespace must have a `count` of 1"),
        (
            infra.is_some_and(|infra| !infra.links.is_empty() || infra.properties.is_some() || !infra.acls.is_empty()),
            "a node that joins a network namespace has no `links`, `properties` or `acls` of its own",
        ),
        (
            host.runtime
                .network
                .as_ref()
                .is_some_and(|own| !own.endpoints.is_empty() || !own.published_ports.is_empty()),
            "a node that joins a network namespace has no `endpoints` or `published_ports` of its own",
        ),
    ];
    for (_, message) in faults.into_iter().filter(|(is_broken, _)| *is_broken) {
        checker.refuse(&place, message);
    }
}

fn check_listeners(checker: &mut Checker<'_>, host: &Host<'_>) {
    let named = host.node.services.iter().filter(|service| !service.name.is_empty());
    let services: HashMap<_, _> = named.map(|service| (service.name.as_str(), service)).collect();
    let published = host.runtime.network.iter().flat_map(|network| &network.published_ports);
    let published: HashSet<_> =
        published.map(|port| (&port.host_ip, &port.host_port, &port.container_port, &port.protocol)).collect();
    for (at, listener) in host.runtime.service_listeners.iter().enumerate() {
        let place = |field: &str| host.place(format_args!("service_listeners/{at}/{field}"));
        if let Some(service) = services.get(own_service(host, &listener.service))
            && differs(listener, &service.port, &service.protocol)
        {
            checker
                .refuse(&place("port"), format!("the port and protocol must be those of service `{}`", service.name));
        }
        for (index, port) in listener.published_port_refs.iter().enumerate() {
            let place = place(&format!("published_port_refs/{index}"));
            let numbers = [Some(&port.container_port), port.host_port.as_ref(), listener.port.as_ref()];
            let is_bound = numbers.into_iter().flatten().all(|number| number.get().is_some())
                && ![&port.host_ip, &port.protocol, listener.protocol.as_str()].into_iter().any(is_variable);
            if is_bound && differs(listener, &port.container_port, &port.protocol) {
                checker.refuse(&place, "`container_port` and `protocol` must be the listener's");
            } else if is_bound
                && !published.contains(&(&port.host_ip, &port.host_port, &port.container_port, &port.protocol))
            {
                checker.refuse(&place, "this is not one of the node's `published_ports`");
            }
        }
    }
}

/// Whether a listener is known to be on another port or protocol than these.
fn differs(listener: &ServiceListener, port: &Var<i64>, protocol: &str) -> bool {
    let (Some(Var::Value(own)), Var::Value(port)) = (&listener.port, port) else { return false };
    let is_bound = !listener.protocol.is_variable() && !is_variable(protocol);
    is_bound && (own != port || !listener.protocol.as_str().eq_ignore_ascii_case(protocol))
}
