//! The table of concerns: the parts of a node's `runtime` over which a plan grants or withholds authority.

use reeve_contracts::{ObservationStrength, VerificationScope};

/// Fields that describe a declaration and ask nothing of a backend, at any depth.
const ANNOTATIONS: &[&str] = &["description", "evidence_refs", "readiness"];

#[derive(Debug)]
pub(crate) struct Concern {
    pub kind: &'static str,
    /// Dotted, below `runtime`.
    pub path: &'static str,
    /// What must be observed when the concern is not written.
    pub scope: Option<VerificationScope>,
    pub strength: Option<ObservationStrength>,
    pub(super) family: Family,
    /// Fields that record an observation, or that another part of the plan carries, at any depth.
    ignored: &'static [&'static str],
    /// The fields that identify a member, if the concern is a list that is not matched by position.
    pub key: &'static [&'static str],
    /// The same for lists further down, by the name of the list.
    nested_keys: &'static [(&'static str, &'static str)],
}

/// The concerns that have rules of their own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Plain,
    Environment,
    Mounts,
    Capabilities,
    ProcessLimits,
    Ports,
    Forwarding,
    Listeners,
    Mail,
    Packages,
    Repositories,
    Software,
}

/// The field that a projection adds to a member that has no identity of its own.
pub(super) const IDENTITY: &str = "_identity";

impl Concern {
    pub(super) fn ignores(&self, field: &str) -> bool {
        ANNOTATIONS.contains(&field) || self.ignored.contains(&field)
    }

    /// As a JSON Pointer from `runtime`.
    pub(super) fn pointer(&self) -> String {
        format!("/{}", self.path.replace('.', "/"))
    }

    pub(super) fn nested_key(&self, list: &str) -> Option<&'static [&'static str]> {
        self.nested_keys.iter().find(|(name, _)| *name == list).map(|(_, field)| std::slice::from_ref(field))
    }

    const fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    const fn ignoring(self, ignored: &'static [&'static str]) -> Self {
        Self { ignored, ..self }
    }

    const fn keyed(self, key: &'static [&'static str]) -> Self {
        Self { key, ..self }
    }

    const fn nested(self, nested_keys: &'static [(&'static str, &'static str)]) -> Self {
        Self { nested_keys, ..self }
    }

    const fn observed(self, scope: Option<VerificationScope>) -> Self {
        Self { scope, ..self }
    }

    const fn in_guest(self) -> Self {
        Self { strength: Some(ObservationStrength::GuestObserved), ..self }
    }
}

const fn concern(kind: &'static str, path: &'static str) -> Concern {
    let scope = Some(VerificationScope::Configuration);
    Concern { kind, path, scope, strength: None, family: Family::Plain, ignored: &[], key: &[], nested_keys: &[] }
}

/// In the order of a plan's `realization_authority`.
pub(crate) static CONCERNS: &[Concern] = &[
    concern("runtime-environment", "environment").family(Family::Environment).keyed(&["name"]),
    concern("runtime-mounts", "mounts").family(Family::Mounts).keyed(&["target"]).nested(&[("options", IDENTITY)]),
    concern("linux-capabilities", "linux_capabilities").family(Family::Capabilities).nested(&[
        ("required", IDENTITY),
        ("effective", IDENTITY),
        ("add", IDENTITY),
        ("drop", IDENTITY),
        ("process_overrides", IDENTITY),
    ]),
    concern("process-resource-limits", "operational_policy.resource_limits.process_limits")
        .family(Family::ProcessLimits)
        .keyed(&[IDENTITY])
        .in_guest(),
    concern("published-ports", "network.published_ports").family(Family::Ports).keyed(&[
        "host_ip",
        "host_port",
        "protocol",
    ]),
    concern("forwarding-agents", "forwarding_agents")
        .family(Family::Forwarding)
        .observed(Some(VerificationScope::Presence))
        .ignoring(&["ownership_role"])
        .keyed(&["forwarding_agent_id"])
        .nested(&[
            ("sources", "source_id"),
            ("transforms", "transform_id"),
            ("ship_targets", "target_id"),
            ("reload_channels", "reload_channel_id"),
            ("settings", "setting_id"),
        ]),
    concern("service-listeners", "service_listeners").family(Family::Listeners).keyed(&["service_listener_id"]),
    concern("runtime-filesystem-inventory", "filesystem_inventory"),
    concern("runtime-local-control-interfaces", "local_control_interfaces"),
    concern("runtime-processes", "processes"),
    concern("runtime-restart-policy", "operational_policy.restart"),
    concern("runtime-node-memory-limit", "operational_policy.resource_limits.memory"),
    concern("runtime-node-memory-swap-limit", "operational_policy.resource_limits.memory_swap"),
    concern("runtime-node-cpu-limit", "operational_policy.resource_limits.cpu"),
    concern("runtime-node-pids-limit", "operational_policy.resource_limits.pids"),
    concern("runtime-container-entrypoint", "container.entrypoint"),
    concern("runtime-container-command", "container.command"),
    concern("runtime-container-log-driver", "container.log_driver"),
    concern("runtime-container-log-options", "container.log_options"),
    concern("runtime-container-namespaces", "container.namespaces"),
    concern("runtime-container-privileged", "container.privileged"),
    concern("runtime-container-read-only-rootfs", "container.read_only_rootfs"),
    concern("runtime-container-publish-all-ports", "container.publish_all_ports"),
    concern("runtime-container-autoremove", "container.autoremove"),
    concern("runtime-container-shm-size", "container.shm_size"),
    concern("runtime-container-masked-paths", "container.masked_paths"),
    concern("runtime-container-read-only-paths", "container.read_only_paths"),
    concern("runtime-container-cgroup-parent", "container.cgroup_parent"),
    concern("runtime-container-runtime-name", "container.runtime_name"),
    concern("runtime-container-init-process", "container.init_process"),
    concern("runtime-container-devices", "container.devices"),
    concern("runtime-container-device-cgroup-rules", "container.device_cgroup_rules"),
    concern("runtime-container-seccomp-profile", "container.seccomp_profile"),
    concern("runtime-container-security-opt", "container.security_opt"),
    concern("runtime-container-extra-hosts", "container.extra_hosts"),
    concern("runtime-container-dns", "container.dns"),
    concern("runtime-container-dns-options", "container.dns_options"),
    concern("runtime-container-dns-search", "container.dns_search"),
    concern("runtime-container-group-add", "container.group_add"),
    concern("runtime-local-identity", "local_identity").ignoring(&["raw_entry"]),
    concern("runtime-identity-authorities", "identity_authorities"),
    concern("runtime-file-services", "file_services").ignoring(&["access_observations"]),
    concern("runtime-mail-services", "mail_services").family(Family::Mail).ignoring(&["message_count"]),
    concern("runtime-network-hostname", "network.hostname"),
    concern("runtime-network-domainname", "network.domainname"),
    concern("runtime-network-endpoints", "network.endpoints"),
    concern("runtime-applications", "applications"),
    concern("runtime-database-services", "database_services").keyed(&["database_service_id"]),
    concern("runtime-dns-services", "dns_services"),
    concern("runtime-network-sensors", "network_sensors"),
    concern("runtime-network-detection-engines", "network_detection_engines").ignoring(&["loaded"]),
    concern("runtime-security-monitoring-managers", "security_monitoring_managers").ignoring(&["status", "loaded"]),
    concern("runtime-ssh-servers", "ssh_servers"),
    concern("runtime-datastore-services", "datastore_services")
        .ignoring(&["doc_count", "doc_count_deleted", "store_size_bytes", "creation_timestamp", "open_closed_status"])
        .keyed(&["datastore_service_id"])
        .nested(&[
            ("nodes", "node_id"),
            ("plugins", "plugin_id"),
            ("endpoints", "endpoint_id"),
            ("partitions", "partition_id"),
            ("templates", "template_id"),
            ("mappings", "mapping_id"),
            ("settings", "setting_id"),
        ]),
    concern("runtime-platform-applications", "platform_applications"),
    concern("runtime-orchestration-authorities", "orchestration_authorities")
        .ignoring(&["realized_children"])
        .keyed(&["orchestration_authority_id"])
        .nested(&[("spawn_templates", "template_id")]),
    concern("runtime-app-authorizations", "app_authorizations").keyed(&["app_authorization_id"]).nested(&[
        ("principals", "principal_id"),
        ("roles", "role_id"),
        ("permission_grants", "grant_id"),
        ("role_mappings", "mapping_id"),
        ("tenants", "tenant_id"),
    ]),
    concern("runtime-scheduled-jobs", "scheduled_jobs").ignoring(&["run_state"]),
    concern("runtime-service-manager-units", "service_manager_units").ignoring(&[
        "sub_state",
        "result",
        "exit_code",
        "status_text",
        "main_pid",
    ]),
    concern("runtime-packages", "packages").family(Family::Packages).keyed(&["manager", "name"]),
    concern("runtime-repository-state", "repository_state")
        .family(Family::Repositories)
        .observed(None)
        .ignoring(&["presence", "refinements"])
        .nested(&[("repositories", "repository_id"), ("trust_bindings", "trust_id")]),
    concern("runtime-software-components", "software_components")
        .family(Family::Software)
        .observed(None)
        .ignoring(&["presence", "version_constraint", "package_version_constraint", "refinements"])
        .keyed(&["component_id"])
        .nested(&[("repository_refs", IDENTITY)]),
    concern("runtime-dependency-manifests", "dependency_manifests"),
];
