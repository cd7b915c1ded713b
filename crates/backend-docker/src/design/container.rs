//! A node as the settings of its containers.

use bollard::models::{
    ContainerCreateBody, DeviceMapping, HostConfig, HostConfigLogConfig, Mount, MountType, ResourcesUlimits, SystemInfo,
};
use reeve_backend::{
    Intent, PlannedNode,
    model::{
        RuntimeConfiguration,
        runtime::{self, Limit, LimitedResource, MountSourceKind},
    },
    planned_node,
};
use reeve_blueprint::{
    Bind, Limits, NodeDesign, Privilege, Shortfalls, capability_changes, given, image_command, is_read_only,
    main_process, own_part,
};

use super::NodePart;
use crate::{Result, lab::digest_of, recipe::Terms};

/// A list that is given replaces the Engine's own, so these are given too.
const MASKED: &str = "/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys /proc/latency_stats \
    /proc/sched_debug /proc/scsi /proc/timer_list /proc/timer_stats /sys/devices/virtual/powercap /sys/firmware";
const READ_ONLY: &str = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger";

/// What is the same for every instance, and is not in the common design.
pub(crate) struct ContainerDesign {
    pub part: NodePart,
    /// Whether it runs its image's own process, and not the scenario's.
    pub has_main: bool,
    /// Whether the scenario says what system it runs.
    pub names_system: bool,
    /// What cannot be changed once a container is made. A volume's source is as the scenario names it.
    pub body: ContainerCreateBody,
    pub limits: Limits,
    pub build_terms: Terms,
}

impl ContainerDesign {
    pub(crate) fn of(intent: &Intent, design: &NodeDesign) -> Result<Self> {
        let (planned, part) = (planned_node(&intent.resource)?, own_part(intent)?);
        let mut body = body(&planned, &part, &mut Shortfalls::new(&planned.address, &mut Vec::new()));
        let has_main = planned.node.source.is_some();
        body.env = has_main.then(|| design.environment.iter().map(|(name, value)| format!("{name}={value}")).collect());
        let build_terms = Terms::of(&planned, &mut Shortfalls::new(&planned.address, &mut Vec::new()));
        Ok(Self {
            part,
            has_main,
            build_terms,
            names_system: planned.node.os.is_some(),
            body,
            limits: Limits::of(&planned),
        })
    }

    /// Whether its main process waits until its features' commands have run.
    pub(crate) fn is_gated(&self) -> bool {
        self.has_main && self.part.scripted
    }

    pub(crate) fn shape(&self) -> String {
        let owner = self.part.joins.as_ref().map(|joined| &joined.owner);
        digest_of(&(&self.body, self.has_main, self.is_gated(), owner))
    }
}

/// Notes what of a node will not be built.
pub(super) fn review(planned: &PlannedNode, part: &NodePart, engine: &SystemInfo, shortfalls: &mut Shortfalls<'_>) {
    body(planned, part, shortfalls);
    let limits = Limits::of(planned);
    let kinds = [
        (limits.memory_bytes, engine.memory_limit, "runtime-node-memory-limit"),
        (limits.memory_and_swap_bytes, engine.swap_limit, "runtime-node-memory-swap-limit"),
        (limits.nano_cpus, engine.cpu_cfs_quota, "runtime-node-cpu-limit"),
        (limits.pids, engine.pids_limit, "runtime-node-pids-limit"),
    ];
    for (.., concern) in kinds.into_iter().filter(|(limit, is_offered, _)| limit.is_some() && *is_offered != Some(true))
    {
        shortfalls.disclose(concern, "the Engine's host has no such limit");
    }
    if limits.memory_and_swap_bytes.is_some() && limits.memory_bytes.is_none() {
        shortfalls.disclose("runtime-node-memory-swap-limit", "swap is limited only together with memory");
    }
}

fn listed<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

fn body(planned: &PlannedNode, part: &NodePart, shortfalls: &mut Shortfalls<'_>) -> ContainerCreateBody {
    let Some(runtime) = planned.runtime() else {
        return ContainerCreateBody { host_config: Some(HostConfig::default()), ..Default::default() };
    };
    let mut host = runtime.container.as_deref().map(|it| settings(it, part, shortfalls)).unwrap_or_default();
    host.mounts = listed(mounts(runtime, part, shortfalls));
    host.ulimits = listed(ulimits(runtime, shortfalls));
    if let Some(policy) = runtime.linux_capabilities.as_deref() {
        // The Engine knows `ALL` only without the prefix.
        let spell = |name: &str| if name == "ALL" { name.to_owned() } else { format!("CAP_{name}") };
        let [add, drop] = capability_changes(policy, shortfalls).map(|names| listed(names.into_iter().map(spell)));
        (host.cap_add, host.cap_drop) = (add.filter(|_| part.allowed.contains(&Privilege::Capabilities)), drop);
    }
    let [entrypoint, cmd] = image_command(planned, shortfalls).map(listed);
    let domainname = runtime.network.as_ref().and_then(|network| given(&network.domainname));
    let process = main_process(runtime).filter(|_| planned.node.source.is_some());
    let user = process.and_then(|it| given(format!("{}:{}", it.user, it.group).trim_end_matches(':')));
    let working_dir = process.and_then(|it| given(&it.working_directory));
    ContainerCreateBody {
        entrypoint,
        cmd,
        user,
        working_dir,
        domainname,
        host_config: Some(host),
        ..Default::default()
    }
}

fn settings(it: &runtime::Container, part: &NodePart, shortfalls: &mut Shortfalls<'_>) -> HostConfig {
    let may = |privilege| part.allowed.contains(&privilege);
    let is_set = |flag: &runtime::Flag| *flag == Some(true.into());
    let with_usual = |usual: &str, authored: &[String]| {
        listed(authored).map(|_| usual.split_whitespace().map(str::to_owned).chain(authored.iter().cloned()).collect())
    };
    let devices = it.devices.iter().map(|device| DeviceMapping {
        path_on_host: given(&device.host_path),
        path_in_container: given(&device.container_path),
        cgroup_permissions: given(&device.permissions).or(Some("rwm".into())),
    });
    let unconfined = (it.seccomp_profile == "unconfined").then(|| "seccomp=unconfined".to_owned());
    let security = it.security_opt.iter().cloned().chain(unconfined);
    let keeps_logs_here = ["json-file", "local", "none"].contains(&it.log_driver.as_str());
    let log_config = given(&it.log_driver).filter(|_| keeps_logs_here || may(Privilege::Privileged));
    let options = it.log_options.iter().map(|(key, value)| (key.to_string(), value.clone())).collect();
    if log_config.is_none() && !it.log_options.is_empty() {
        shortfalls.disclose("runtime-container-log-options", "they apply only with their `log_driver`");
    }
    if !["", "default", "unconfined"].contains(&it.seccomp_profile.as_str()) {
        shortfalls.disclose("runtime-container-seccomp-profile", "the Engine's default profile applies");
    }
    if is_set(&it.read_only_rootfs) && part.furnished {
        shortfalls
            .disclose("runtime-container-read-only-rootfs", "the Engine writes no account or file into such a root");
    }
    if it.init_process.as_ref().is_some_and(|init| !init.executable_path.is_empty() || !init.argv.is_empty()) {
        shortfalls.disclose("runtime-container-init-process", "the init is the Engine's own");
    }
    let mut host = HostConfig {
        privileged: (is_set(&it.privileged) && may(Privilege::Privileged)).then_some(true),
        readonly_rootfs: (is_set(&it.read_only_rootfs) && !part.furnished).then_some(true),
        init: it.init_process.as_ref().is_some_and(|init| is_set(&init.enabled)).then_some(true),
        shm_size: it.shm_size.as_ref().and_then(|size| size.value()),
        masked_paths: with_usual(MASKED, &it.masked_paths),
        readonly_paths: with_usual(READ_ONLY, &it.read_only_paths),
        cgroup_parent: given(&it.cgroup_parent).filter(|_| may(Privilege::Privileged)),
        runtime: given(&it.runtime_name).filter(|name| name == "runc" || may(Privilege::Privileged)),
        devices: listed(devices).filter(|_| may(Privilege::Devices)),
        device_cgroup_rules: listed(it.device_cgroup_rules.clone()).filter(|_| may(Privilege::Devices)),
        security_opt: listed(security.filter(|it| it.starts_with("no-new-privileges") || may(Privilege::Privileged))),
        log_config: log_config.map(|driver| HostConfigLogConfig { typ: Some(driver), config: Some(options) }),
        dns: listed(it.dns.clone()),
        dns_options: listed(it.dns_options.clone()),
        dns_search: listed(it.dns_search.clone()),
        group_add: listed(it.group_add.clone()),
        ..Default::default()
    };
    if let Some(namespaces) = &it.namespaces {
        // Any other mode could name a container that is not the scenario's.
        let mut mode = |mode: &str| {
            if !["", "host", "private"].contains(&mode) {
                shortfalls
                    .disclose("runtime-container-namespaces", format!("{mode:?} is neither `host` nor `private`"));
            }
            given(mode).filter(|mode| mode == "host" && may(Privilege::HostNamespaces))
        };
        host.cgroupns_mode = mode(&namespaces.cgroup).and_then(|mode| mode.parse().ok());
        [host.ipc_mode, host.pid_mode, host.userns_mode, host.uts_mode] =
            [&namespaces.ipc, &namespaces.pid, &namespaces.userns, &namespaces.uts].map(|it| mode(it));
    }
    host
}

/// The binds and the Engine's own volumes. A tmpfs and a persistent volume are in the common design.
fn mounts(runtime: &RuntimeConfiguration, part: &NodePart, shortfalls: &mut Shortfalls<'_>) -> Vec<Mount> {
    let mount = |kind, source: &str, target, read_only| Mount {
        typ: Some(kind),
        source: given(source),
        target: Some(target),
        read_only: Some(read_only),
        ..Default::default()
    };
    let binds = Bind::all_of(runtime, shortfalls).into_iter().filter(|_| part.allowed.contains(&Privilege::HostMounts));
    let volumes = runtime.mounts.iter().filter(|it| it.source_kind == MountSourceKind::Volume).filter_map(|it| {
        let target = shortfalls.mount_point("runtime-mounts", &it.target)?;
        Some(mount(MountType::VOLUME, &it.source, target, is_read_only(it)))
    });
    binds.map(|it| mount(MountType::BIND, &it.source, it.target, it.read_only)).chain(volumes).collect()
}

fn ulimits(runtime: &RuntimeConfiguration, shortfalls: &mut Shortfalls<'_>) -> Vec<ResourcesUlimits> {
    let number = |limit: Option<Limit>| Some(if let Limit::At(number) = limit? { number } else { -1 });
    let mut ulimits = Vec::<ResourcesUlimits>::new();
    for limit in runtime.resource_limits().into_iter().flat_map(|limits| &limits.process_limits) {
        let name = given(if limit.resource == LimitedResource::OpenFileDescriptors { "nofile" } else { "memlock" });
        let ulimit = ResourcesUlimits { name, soft: number(limit.soft.value()), hard: number(limit.hard.value()) };
        match ulimits.iter().find(|first| first.name == ulimit.name) {
            None => ulimits.push(ulimit),
            Some(first) if *first == ulimit => {}
            Some(_) => {
                shortfalls.disclose("process-resource-limits", "the first limit of each kind binds the whole node")
            }
        }
    }
    ulimits
}
