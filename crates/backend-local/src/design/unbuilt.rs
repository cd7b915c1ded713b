//! What `local` does not build and other backends do.

use reeve_backend::{
    PlannedNode,
    model::{RuntimeConfiguration, runtime::MountSourceKind},
};
use reeve_blueprint::Shortfalls;

const ONE_UID: &str = "every file and process has the same uid: Reeve's user has no subordinate ids";

pub(super) fn switch(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) {
    let infrastructure = &planned.infrastructure;
    if infrastructure.subnet().is_some_and(|subnet| subnet.internal != true) {
        shortfalls.disclose("internal", "the network has no way out");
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
    if let Some(runtime) = planned.runtime() {
        privileges(runtime, shortfalls);
        for mount in runtime.mounts.iter().filter(|mount| mount.source_kind == MountSourceKind::Bind) {
            let reason = format!("nothing of the host's is bound into a node, so {:?} is not", mount.target);
            shortfalls.refuse("runtime-mounts", reason);
        }
    }
}

pub(super) fn with_one_uid(planned: &PlannedNode, has_users: bool, shortfalls: &mut Shortfalls<'_>) {
    let mut inventory = planned.runtime().into_iter().flat_map(|runtime| &runtime.filesystem_inventory);
    if inventory
        .any(|it| it.uid.is_some() || it.gid.is_some() || !it.owner_user.is_empty() || !it.owner_group.is_empty())
    {
        shortfalls.disclose("runtime-filesystem-inventory", "owners are not set");
    }
    if has_users {
        shortfalls.disclose("account-separation", ONE_UID);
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
