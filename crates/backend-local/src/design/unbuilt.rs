//! What this backend does not build at all, beyond the `runtime` concerns that its target already discloses.

use reeve_backend::{PlannedNode, model::RuntimeConfiguration};
use reeve_contracts::{Resource, ResourceType};

use super::Shortfalls;

pub(super) fn resource(resource: &Resource, shortfalls: &mut Shortfalls<'_>) {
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

pub(super) fn switch(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    let infrastructure = &planned.infrastructure;
    if infrastructure.subnet().is_some_and(|subnet| subnet.internal != true) {
        shortfalls.disclose("internal", "the network has no way out");
    }
    if !infrastructure.links.is_empty() || infrastructure.addresses().next().is_some() {
        shortfalls.disclose("links", "every switch is joined to the router, and only ACLs let traffic cross it");
    }
}

pub(super) fn node(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    if let Some(source) = &planned.node.source {
        shortfalls.refuse("source", format!("the node runs the host's programs, not the image {:?}", source.name));
    }
    if let Some(resources) = &planned.node.resources {
        let (ram, cpu) = (size(resources.ram.value().unwrap_or_default()), resources.cpu.value().unwrap_or_default());
        shortfalls.disclose("resources", format!("it is not limited to {ram} of RAM and {cpu} CPU"));
    }
    let infrastructure = &planned.infrastructure;
    let count = infrastructure.count.value().map_or(1, i64::unsigned_abs);
    let written = |link: &str| infrastructure.addresses().filter(|(other, _)| *other == link).count() as u64;
    if infrastructure.subnet().is_some() || infrastructure.links.iter().any(|link| written(link) > count) {
        shortfalls.disclose("properties", "each instance has one address on each link, and no subnet of its own");
    }
    if let Some(runtime) = planned.runtime() {
        privileges(runtime, shortfalls);
        if !runtime.environment_files.is_empty() {
            shortfalls.refuse("runtime.environment_files", "generated values are not built");
        }
        if runtime.local_identity.as_ref().is_some_and(|identity| !identity.sudo_rules.is_empty()) {
            shortfalls.disclose("runtime-local-identity", "`sudo_rules` are not built");
        }
    }
}

/// In the largest unit that divides it, which is the one that its author most likely wrote.
fn size(bytes: i64) -> String {
    let decimal = ["kB", "MB", "GB", "TB"].into_iter().zip((1..).map(|power| 1000_i64.pow(power)));
    let binary = ["KiB", "MiB", "GiB", "TiB"].into_iter().zip((1..).map(|power| 1024_i64.pow(power)));
    let exact = decimal.chain(binary).filter(|(_, unit)| bytes % unit == 0).max_by_key(|(_, unit)| *unit);
    exact.map_or_else(|| format!("{bytes} bytes"), |(name, unit)| format!("{} {name}", bytes / unit))
}

/// The target discloses these concerns, which is not enough where a node cannot do its work without them.
fn privileges(runtime: &RuntimeConfiguration, shortfalls: &mut Shortfalls<'_>) {
    let (container, capabilities) = (runtime.container.as_deref(), runtime.linux_capabilities.as_deref());
    let adds_capabilities = capabilities
        .is_some_and(|policy| !policy.add.is_empty() || policy.process_overrides.iter().any(|it| !it.add.is_empty()));
    let wanted = [
        ("linux-capabilities", adds_capabilities),
        ("runtime-container-privileged", container.is_some_and(|it| it.privileged == Some(true.into()))),
        ("runtime-container-devices", container.is_some_and(|it| !it.devices.is_empty())),
        ("runtime-local-control-interfaces", !runtime.local_control_interfaces.is_empty()),
    ];
    for (concern, _) in wanted.into_iter().filter(|(_, is_wanted)| *is_wanted) {
        shortfalls.refuse(concern, "a node gets no added privilege, device or socket of the host's");
    }
    if runtime.network_namespace_ref().is_some() {
        shortfalls.refuse("runtime-container-namespaces", "each node has a network namespace of its own");
    }
}
