//! How a node is set up when it is a container.

use std::collections::HashSet;

use super::prelude::*;

record! {
    /// How a node is started and confined, when it is a container.
    pub struct Container {
        entrypoint?: Vec<String> [one_or_many()],
        command?: Vec<String> [one_or_many()],
        log_driver?: String,
        log_options?: Map<String>,
        namespaces?: Option<Namespaces>,
        privileged?: Flag,
        read_only_rootfs?: Flag,
        publish_all_ports?: Flag,
        autoremove?: Flag,
        /// Bytes.
        shm_size?: Count [byte_size()],
        masked_paths?: Vec<String> [one_or_many(), path()],
        read_only_paths?: Vec<String> [one_or_many(), path()],
        cgroup_parent?: String,
        runtime_name?: String,
        init_process?: Option<InitProcess>,
        devices?: Vec<Device>,
        device_cgroup_rules?: Vec<String> [one_or_many()],
        seccomp_profile?: String,
        security_opt?: Vec<String> [one_or_many(), non_blank(), unique()],
        extra_hosts?: Vec<ExtraHost> [unique_by("hostname")],
        dns?: Vec<String> [one_or_many()],
        dns_options?: Vec<String> [one_or_many()],
        dns_search?: Vec<String> [one_or_many()],
        group_add?: Vec<String> [one_or_many()],
        description?: String,
    }
    check = Self::check;

    /// Whose Linux namespace of each kind a container is in, such as `host`.
    pub struct Namespaces {
        cgroup?: String,
        ipc?: String,
        network?: Option<NetworkNamespace>,
        pid?: String,
        userns?: String,
        uts?: String,
    }

    /// The network namespace of another node, which this one joins.
    pub struct NetworkNamespace {
        target_node_ref: String [non_blank(), refers_qualifiable(Section::Nodes)],
    }

    /// A first process that starts the container's own, and reaps its orphans.
    pub struct InitProcess {
        enabled?: Flag,
        implementation?: String,
        executable_path?: String [path().or_empty()],
        reaps_children?: Flag,
        argv?: Vec<String> [one_or_many()],
        argv_redacted?: Var<bool>,
        description?: String,
    }
    check = Self::check;

    /// A device of the host's that a container is given.
    pub struct Device {
        host_path: String [path()],
        container_path: String [path()],
        permissions?: String,
        description?: String,
    }

    /// A line of `/etc/hosts`.
    pub struct ExtraHost {
        hostname: String [non_blank()],
        address: String [non_blank()],
        description?: String,
    }
}

impl Container {
    fn check(&self, check: &mut Check<'_>) {
        let profiles = self.security_opt.iter().filter_map(|option| seccomp_profile(option));
        let profiles = profiles.chain([self.seccomp_profile.as_str()]);
        let profiles: HashSet<_> = profiles.filter(|name| !name.is_empty() && !is_variable(name)).collect();
        check.require(
            profiles.len() <= 1,
            "security_opt",
            "a container has one seccomp profile, but several are named",
        );
        let devices = self.devices.iter().map(|device| Some((&device.host_path, &device.container_path)));
        check.distinct("devices", "device", devices);
    }
}

fn seccomp_profile(option: &str) -> Option<&str> {
    let (name, profile) = option.split_once([':', '='])?;
    name.eq_ignore_ascii_case("seccomp").then_some(profile.trim())
}

impl InitProcess {
    fn check(&self, check: &mut Check<'_>) {
        check.require(
            self.argv_redacted != true || self.argv.is_empty(),
            "argv",
            "redacted arguments must be left out",
        );
    }
}
