//! What no backend of Linux nodes builds, beyond the `runtime` concerns that its target already discloses.

use reeve_backend::PlannedNode;
use reeve_contracts::{Resource, ResourceType};

use crate::Shortfalls;

pub(crate) fn resource(resource: &Resource, shortfalls: &mut Shortfalls<'_>) {
    let payload: serde_json::Value = resource.payload.parse().unwrap_or_default();
    match resource.resource_type {
        ResourceType::GeneratedArtifact if payload["spec"]["generator"] == "rendered_config" => {
            shortfalls.disclose("generated-artifact", "there is no template to render");
        }
        ResourceType::GeneratedArtifact => shortfalls.refuse("generated-artifact", "generated values are not built"),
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
    let count = infrastructure.count.value().map_or(1, i64::unsigned_abs);
    let written = |link: &str| infrastructure.addresses().filter(|(other, _)| *other == link).count() as u64;
    if infrastructure.subnet().is_some() || infrastructure.links.iter().any(|link| written(link) > count) {
        shortfalls.disclose("properties", "each instance has one address on each link, and no subnet of its own");
    }
    if let Some(runtime) = planned.runtime() {
        if !runtime.environment_files.is_empty() {
            shortfalls.refuse("runtime.environment_files", "generated values are not built");
        }
        if runtime.local_identity.as_ref().is_some_and(|identity| !identity.sudo_rules.is_empty()) {
            shortfalls.disclose("runtime-local-identity", "`sudo_rules` are not built");
        }
    }
}
