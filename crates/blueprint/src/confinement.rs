//! What a node may use of its host: its limits, its published ports, and any privilege that it asks for.

use std::net::{IpAddr, Ipv4Addr};

use reeve_backend::{
    PlannedNode,
    model::runtime::{Count, MountSourceKind},
};
use serde::{Deserialize, Serialize};

use crate::Shortfalls;

/// The most that each instance of a node may use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Limits {
    pub memory_bytes: Option<i64>,
    /// Memory and swap together.
    pub memory_and_swap_bytes: Option<i64>,
    pub nano_cpus: Option<i64>,
    pub pids: Option<i64>,
}

impl Limits {
    /// A limit in `runtime` wins over the node's `resources`. One of 0 is none.
    pub fn of(planned: &PlannedNode) -> Self {
        let (resources, limits) =
            (planned.node.resources.as_ref(), planned.runtime().and_then(|it| it.resource_limits()));
        let count = |count: &Count| count.as_ref()?.value();
        let cpus = limits.and_then(|it| it.cpu.as_ref()?.value()).or_else(|| Some(resources?.cpu.value()? as f64));
        let positive = |limit: Option<i64>| limit.filter(|limit| *limit > 0);
        Self {
            memory_bytes: positive(limits.and_then(|it| count(&it.memory)).or_else(|| resources?.ram.value())),
            memory_and_swap_bytes: positive(limits.and_then(|it| count(&it.memory_swap))),
            nano_cpus: positive(cpus.map(|cpus| (cpus * 1e9).round() as i64)),
            pids: positive(limits.and_then(|it| count(&it.pids))),
        }
    }
}

/// A port of the host's that leads to a node's first instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    pub udp: bool,
    pub host_address: IpAddr,
    /// With none, any that is free.
    pub host_port: Option<u16>,
    pub node_port: u16,
}

impl Port {
    pub fn all_of(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Vec<Self> {
        let authored =
            planned.runtime().and_then(|it| it.network.as_ref()).into_iter().flat_map(|it| &it.published_ports);
        let read = authored.filter_map(|port| {
            let node_port = port.container_port.value()?.try_into().ok()?;
            if !["tcp", "udp"].contains(&port.protocol.as_str()) {
                shortfalls.disclose("published-ports", format!("port {node_port} is neither TCP nor UDP"));
                return None;
            }
            Some(Self {
                udp: port.protocol == "udp",
                host_address: port.host_ip.parse().unwrap_or(Ipv4Addr::LOCALHOST.into()),
                host_port: port.host_port.as_ref().and_then(|port| port.value()?.try_into().ok()),
                node_port,
            })
        });
        read.collect()
    }

    pub fn protocol(&self) -> &'static str {
        if self.udp { "udp" } else { "tcp" }
    }

    /// Whether the host cannot give both.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let overlaps = self.host_address == other.host_address
            || self.host_address.is_unspecified()
            || other.host_address.is_unspecified();
        self.udp == other.udp && self.host_port.is_some() && self.host_port == other.host_port && overlaps
    }
}

reeve_contracts::vocabulary! {
    /// What a node gets only if the operator allows it, whatever the scenario says.
    pub enum Privilege {
        Capabilities = "capabilities",
        Devices = "devices",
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
            let mut modes = it.namespaces.iter().flat_map(|it| [&it.cgroup, &it.ipc, &it.pid, &it.userns, &it.uts]);
            let loosens = |option: &String| !option.starts_with("no-new-privileges");
            let keeps_logs_here = ["", "json-file", "local", "none"].contains(&it.log_driver.as_str());
            wanted.extend([
                (Self::HostNamespaces, "runtime-container-namespaces", modes.any(|mode| mode == "host")),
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
