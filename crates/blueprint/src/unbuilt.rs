//! What no backend of Linux nodes builds, beyond the `runtime` concerns that its target already discloses.

use reeve_backend::PlannedNode;
use reeve_contracts::{Resource, ResourceType};

use crate::Shortfalls;

pub(crate) fn resource(resource: &Resource, shortfalls: &mut Shortfalls<'_>) {
    match resource.resource_type {
        ResourceType::DomainControllerPlacement => {
            shortfalls.disclose("domain-controller", "no directory service is built")
        }
        other => shortfalls.refuse(other.as_str(), "this kind of resource is not built"),
    }
}

pub(crate) fn switch(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    let infrastructure = &planned.infrastructure;
    if !infrastructure.links.is_empty() || infrastructure.addresses().next().is_some() {
        shortfalls.disclose("links", "every switch is joined to the router, and only ACLs let traffic cross it");
    }
}

pub(crate) fn node(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    let infrastructure = &planned.infrastructure;
    let count = planned.count();
    let written = |link: &str| infrastructure.addresses().filter(|(other, _)| *other == link).count() as u64;
    if infrastructure.subnet().is_some() || infrastructure.links.iter().any(|link| written(link) > count) {
        shortfalls.disclose("properties", "each instance has one address on each link, and no subnet of its own");
    }
    let identity = planned.runtime().and_then(|runtime| runtime.local_identity.as_ref());
    if identity.is_some_and(|identity| !identity.sudo_rules.is_empty()) {
        shortfalls.disclose("runtime-local-identity", "`sudo_rules` are not built");
    }
}
