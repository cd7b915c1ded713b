//! What a node's commands may do, beyond or short of the usual.

use reeve_backend::{
    PlannedNode,
    model::{RuntimeConfiguration, runtime::Container},
};
use reeve_blueprint::{Privilege, Shortfalls, asks_for_namespaces, capability_changes, namespace_owner};
use rustix::thread::CapabilitySet;

use super::{Site, lending, limits};
use crate::{
    init::USUAL_CAPABILITIES,
    protocol::{Confinement, Veil},
    target::configured_concerns,
};

const CAPABILITIES: &str = "linux-capabilities";
const NAMESPACES: &str = "runtime-container-namespaces";

/// Those that the kernel honours for a root that is not the host's.
const HONOURED: CapabilitySet = USUAL_CAPABILITIES
    .union(CapabilitySet::CHECKPOINT_RESTORE)
    .union(CapabilitySet::DAC_READ_SEARCH)
    .union(CapabilitySet::IPC_OWNER)
    .union(CapabilitySet::NET_ADMIN)
    .union(CapabilitySet::NET_BROADCAST)
    .union(CapabilitySet::NET_RAW)
    .union(CapabilitySet::SYS_ADMIN)
    .union(CapabilitySet::SYS_BOOT)
    .union(CapabilitySet::SYS_PTRACE);

pub(super) fn of(planned: &PlannedNode, site: &Site<'_>, shortfalls: &mut Shortfalls<'_>) -> Confinement {
    let Some(runtime) = planned.runtime() else { return Confinement::default() };
    // No allowance is asked for what would not be built with one.
    let mut wanted = Privilege::wanted_by(planned);
    wanted.retain(|(privilege, concern)| match privilege {
        Privilege::HostMounts => true,
        Privilege::HostNamespaces => false,
        _ => configured_concerns().any(|built| built == *concern),
    });
    let granted = site.allowance.grant(wanted, shortfalls);
    let container = runtime.container.as_deref();
    if container.is_some_and(asks_for_namespaces) {
        shortfalls.disclose(NAMESPACES, "only a network namespace can be shared, and only with another node");
    }
    let capabilities = if granted.contains(&Privilege::Privileged) {
        let reason = "it has every capability in its environment, but none on the host, and no device of the host's";
        shortfalls.disclose("runtime-container-privileged", reason);
        every_capability()
    } else {
        capabilities(runtime, granted.contains(&Privilege::Capabilities), shortfalls)
    };
    Confinement {
        capabilities: (capabilities != USUAL_CAPABILITIES).then(|| capabilities.bits()),
        process_limits: limits::of_processes(planned, shortfalls),
        veil: container.map(|it| veil(it, shortfalls)).unwrap_or_default(),
        binds: lending::binds(runtime, &granted, site, shortfalls),
        joins: namespace_owner(planned).map(str::to_owned),
    }
}

fn every_capability() -> CapabilitySet {
    CapabilitySet::all().iter_names().map(|(_, capability)| capability).collect()
}

/// A capability that is named wins over `ALL`, and one that is added over one that is dropped.
fn capabilities(runtime: &RuntimeConfiguration, may_add: bool, shortfalls: &mut Shortfalls<'_>) -> CapabilitySet {
    let Some(policy) = runtime.linux_capabilities.as_deref() else { return USUAL_CAPABILITIES };
    let [add, drop] = capability_changes(policy, shortfalls);
    let add = if may_add { add } else { Vec::new() };
    let [added, dropped] = [&add, &drop].map(|names| {
        let known = names.iter().filter(|name| **name != "ALL").filter_map(|name| {
            CapabilitySet::from_name(name).or_else(|| {
                shortfalls.disclose(CAPABILITIES, format!("Linux has no CAP_{name}"));
                None
            })
        });
        known.collect::<CapabilitySet>()
    });
    let base = match (add.contains(&"ALL"), drop.contains(&"ALL")) {
        (true, _) => every_capability(),
        (false, true) => CapabilitySet::empty(),
        (false, false) => USUAL_CAPABILITIES,
    };
    let all = base.difference(dropped).union(added);
    let idle: Vec<_> = all.difference(HONOURED).iter_names().map(|(name, _)| format!("CAP_{name}")).collect();
    if !idle.is_empty() {
        let reason = format!("only the host's root can use {}, and a node's root is not the host's", idle.join(", "));
        shortfalls.disclose(CAPABILITIES, reason);
    }
    all
}

fn veil(container: &Container, shortfalls: &mut Shortfalls<'_>) -> Veil {
    let is_root = |path: &&String| path.starts_with('/') && path.split('/').all(|name| ["", ".", ".."].contains(&name));
    let mut usable = |concern, paths: Vec<&String>| {
        let (usable, others): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| path.starts_with('/') && !path.contains('\0') && !is_root(path));
        others.iter().for_each(|path| shortfalls.refuse(concern, format!("{path:?} is not a Linux path below `/`")));
        usable.into_iter().cloned().collect()
    };
    let (root, read_only): (Vec<_>, Vec<_>) = container.read_only_paths.iter().partition(is_root);
    Veil {
        read_only_root: container.read_only_rootfs == Some(true.into()) || !root.is_empty(),
        read_only: usable("runtime-container-read-only-paths", read_only),
        masked: usable("runtime-container-masked-paths", container.masked_paths.iter().collect()),
    }
}
