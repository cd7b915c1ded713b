//! What a node asks of its host, and what the operator allows.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::{
    Error, PlannedNode,
    model::{
        RuntimeConfiguration,
        runtime::{CapabilityPolicy, Container, ControlInterfaceAccess, MountSourceKind},
    },
};

use crate::Shortfalls;

reeve_contracts::vocabulary! {
    /// What a node gets only if the operator allows it, whatever the scenario says.
    pub enum Privilege {
        Capabilities = "capabilities",
        Devices = "devices",
        /// A way out of a network that is not internal, where the backend has none of its own.
        Egress = "egress",
        HostMounts = "host-mounts",
        HostNamespaces = "host-namespaces",
        /// Also whatever else weakens a container's confinement, or reaches into the engine that runs it.
        Privileged = "privileged",
    }
}

impl Privilege {
    /// Each that a node asks for, with the concern that asks.
    pub fn wanted_by(planned: &PlannedNode) -> Vec<(Self, &'static str)> {
        let Some(runtime) = planned.runtime() else { return Vec::new() };
        let policy = runtime.linux_capabilities.as_deref();
        let mut wanted = vec![
            (Self::Capabilities, "linux-capabilities", policy.is_some_and(|it| !it.add.is_empty())),
            (
                Self::HostMounts,
                "runtime-mounts",
                runtime.mounts.iter().any(|it| it.source_kind == MountSourceKind::Bind),
            ),
            (Self::HostMounts, "runtime-local-control-interfaces", !runtime.local_control_interfaces.is_empty()),
        ];
        if let Some(it) = runtime.container.as_deref() {
            let loosens = |option: &String| !option.starts_with("no-new-privileges");
            let keeps_logs_here = ["", "json-file", "local", "none"].contains(&it.log_driver.as_str());
            wanted.extend([
                (Self::HostNamespaces, "runtime-container-namespaces", namespace_modes(it).any(|mode| mode == "host")),
                (Self::Devices, "runtime-container-devices", !it.devices.is_empty()),
                (Self::Devices, "runtime-container-device-cgroup-rules", !it.device_cgroup_rules.is_empty()),
                (Self::Privileged, "runtime-container-privileged", it.privileged == Some(true.into())),
                (Self::Privileged, "runtime-container-seccomp-profile", it.seccomp_profile == "unconfined"),
                (Self::Privileged, "runtime-container-security-opt", it.security_opt.iter().any(loosens)),
                (Self::Privileged, "runtime-container-cgroup-parent", !it.cgroup_parent.is_empty()),
                (Self::Privileged, "runtime-container-runtime-name", !["", "runc"].contains(&it.runtime_name.as_str())),
                (Self::Privileged, "runtime-container-log-driver", !keeps_logs_here),
            ]);
        }
        wanted.into_iter().filter(|(.., asks)| *asks).map(|(privilege, concern, _)| (privilege, concern)).collect()
    }
}

fn namespace_modes(container: &Container) -> impl Iterator<Item = &String> {
    container.namespaces.iter().flat_map(|it| [&it.cgroup, &it.ipc, &it.pid, &it.userns, &it.uts])
}

/// Whether it wants a namespace that is not its own, other than that of a network.
pub fn asks_for_namespaces(container: &Container) -> bool {
    namespace_modes(container).any(|mode| !["", "private"].contains(&mode.as_str()))
}

/// The privileges that the operator has given with `--allow`.
#[derive(Debug, Clone, Default)]
pub struct Allowance(BTreeSet<Privilege>);

impl Allowance {
    /// These, and those in a backend's options.
    pub fn with(mut self, options: &BTreeMap<String, String>) -> Result<Self, Error> {
        for name in options.get("allow").into_iter().flat_map(|names| names.split(',')) {
            let refused = |why| Error::failed(format!("cannot allow that: {why}")).without_effect();
            self.0.insert(name.parse().map_err(refused)?);
        }
        Ok(self)
    }

    pub fn has(&self, privilege: Privilege) -> bool {
        self.0.contains(&privilege)
    }

    /// Those of the `wanted` that are allowed. The rest are refused.
    pub fn grant(&self, wanted: Vec<(Privilege, &str)>, shortfalls: &mut Shortfalls<'_>) -> BTreeSet<Privilege> {
        let (granted, denied): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|(privilege, _)| self.has(*privilege));
        for (privilege, concern) in denied {
            shortfalls.refuse(concern, format!("it needs the operator's `--allow {privilege}`"));
        }
        granted.into_iter().map(|(privilege, _)| privilege).collect()
    }
}

/// A file, directory or socket of the host's that a node is to see.
#[derive(Debug)]
pub struct Bind {
    pub concern: &'static str,
    pub source: String,
    pub target: String,
    pub read_only: bool,
}

impl Bind {
    /// The bind mounts and the control interfaces.
    pub fn all_of(runtime: &RuntimeConfiguration, shortfalls: &mut Shortfalls<'_>) -> Vec<Self> {
        let mounts = runtime.mounts.iter().filter(|it| it.source_kind == MountSourceKind::Bind);
        let mounts = mounts.map(|it| ("runtime-mounts", &it.source, &it.target, crate::is_read_only(it)));
        let sockets = runtime.local_control_interfaces.iter().map(|it| {
            let source = if it.bind_source.is_empty() { &it.path } else { &it.bind_source };
            ("runtime-local-control-interfaces", source, &it.path, it.access == ControlInterfaceAccess::ReadOnly)
        });
        let read = mounts.chain(sockets).filter_map(|(concern, source, target, read_only)| {
            if !source.starts_with('/') {
                shortfalls
                    .refuse(concern, format!("what is bound at {target:?} is not an absolute path of the host's"));
                return None;
            }
            Some(Self { concern, source: source.clone(), target: shortfalls.mount_point(concern, target)?, read_only })
        });
        read.collect()
    }
}

/// The names of the capabilities to add and to drop, without `CAP_`. `ALL` stands for every one.
pub fn capability_changes<'a>(policy: &'a CapabilityPolicy, shortfalls: &mut Shortfalls<'_>) -> [Vec<&'a str>; 2] {
    if !policy.process_overrides.is_empty() || !policy.effective.is_empty() || !policy.required.is_empty() {
        shortfalls.disclose("linux-capabilities", "only `add` and `drop` are applied, to the whole node");
    }
    [&policy.add, &policy.drop].map(|names| names.iter().map(|name| name.trim_start_matches("CAP_")).collect())
}
