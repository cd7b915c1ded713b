//! The named things inside a section's entries.

use crate::reference::Section;

/// What may refer to a declaration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Only a field that is about its kind.
    Private,
    /// Also a reference to anything.
    Referenceable,
    /// Also the subject, end or target of something.
    Targetable,
}

/// How a part is known besides by its address.
#[derive(Clone, Copy)]
pub(super) enum Alias {
    None,
    /// `NAME`.
    Bare,
    /// `OWNER.NAME`.
    Owned,
}

pub(super) struct Part {
    /// The field of the owner that holds them.
    pub(super) field: &'static str,
    /// In a list, the field of each item that names it. In a mapping, the key does.
    pub(super) id: &'static str,
    pub(super) reach: Reach,
    pub(super) alias: Alias,
    pub(super) parts: &'static [Part],
}

const fn list(field: &'static str, id: &'static str) -> Part {
    Part { field, id, reach: Reach::Targetable, alias: Alias::None, parts: &[] }
}

const fn map(field: &'static str, reach: Reach, alias: Alias) -> Part {
    Part { field, id: "", reach, alias, parts: &[] }
}

impl Part {
    const fn with(self, parts: &'static [Self]) -> Self {
        Self { parts, ..self }
    }
}

pub(super) fn reach(section: Section) -> Reach {
    match section {
        Section::OutcomeInterpretationRules => Reach::Private,
        Section::Variables
        | Section::EvidenceRequirements
        | Section::TimeDomains
        | Section::Clocks
        | Section::TimeDomainMappings
        | Section::TimeProgressionPolicies
        | Section::TemporalConstraints
        | Section::Objectives
        | Section::Workflows => Reach::Referenceable,
        _ => Reach::Targetable,
    }
}

pub(super) fn of(section: Section) -> &'static [Part] {
    match section {
        Section::Nodes => const { &[map("roles", Reach::Private, Alias::None), list("services", "name")] },
        Section::Infrastructure => const { &[list("acls", "name")] },
        Section::Content => const { &[Part { alias: Alias::Bare, ..list("items", "name") }] },
        Section::Workflows => const { &[map("steps", Reach::Private, Alias::Owned)] },
        Section::BehaviorSpecifications => BEHAVIOR,
        Section::VariationPoints => VARIATION,
        _ => &[],
    }
}

const BEHAVIOR: &[Part] = &[
    map("tool_affordances", Reach::Referenceable, Alias::None),
    map("participant_inject_deliveries", Reach::Targetable, Alias::None),
];

const VARIATION: &[Part] =
    &[map("alternatives", Reach::Referenceable, Alias::Owned), map("members", Reach::Referenceable, Alias::Owned)];

/// Under a node's `runtime`.
pub(super) const RUNTIME: &[Part] = &[
    list("app_authorizations", "app_authorization_id").with(&[
        list("principals", "principal_id"),
        list("roles", "role_id"),
        list("permission_grants", "grant_id"),
        list("role_mappings", "mapping_id"),
        list("tenants", "tenant_id"),
    ]),
    list("applications", "application_id"),
    list("database_services", "database_service_id").with(&[list("databases", "database_id")]),
    list("datastore_services", "datastore_service_id").with(&[
        list("nodes", "node_id").with(&[list("plugins", "plugin_id"), list("endpoints", "endpoint_id")]),
        list("partitions", "partition_id"),
        list("templates", "template_id"),
        list("mappings", "mapping_id"),
        list("settings", "setting_id"),
    ]),
    list("dns_services", "dns_service_id").with(&[list("zones", "zone_id").with(&[list("rrsets", "rrset_id")])]),
    list("file_services", "file_service_id").with(&[
        list("shares", "share_id"),
        list("principals", "principal_id"),
        list("access_rules", "rule_id"),
        list("access_observations", "observation_id"),
    ]),
    list("forwarding_agents", "forwarding_agent_id").with(&[
        list("sources", "source_id"),
        list("transforms", "transform_id"),
        list("ship_targets", "target_id"),
        list("reload_channels", "reload_channel_id"),
        list("settings", "setting_id"),
    ]),
    list("identity_authorities", "identity_authority_id").with(&[
        list("services", "service_id"),
        list("subjects", "subject_id"),
        list("policies", "policy_id"),
        list("relationships", "relationship_id"),
    ]),
    list("mail_services", "mail_service_id").with(&[
        list("components", "component_id"),
        list("listeners", "listener_id"),
        list("domains", "domain_id"),
        list("mailbox_stores", "store_id"),
        list("mailboxes", "mailbox_id"),
        list("aliases", "alias_id"),
        list("routing_rules", "rule_id"),
        list("queues", "queue_id"),
        list("settings", "setting_id"),
    ]),
    list("network_detection_engines", "network_detection_engine_id").with(&[
        list("rule_sources", "source_id"),
        list("network_sets", "set_id"),
        list("output_streams", "stream_id"),
        list("control_channels", "channel_id"),
    ]),
    list("network_sensors", "network_sensor_id"),
    list("orchestration_authorities", "orchestration_authority_id")
        .with(&[list("spawn_templates", "template_id"), list("realized_children", "workload_id")]),
    list("platform_applications", "platform_application_id").with(&[
        list("capabilities", "capability_id"),
        list("organizations", "organization_id"),
        list("tenants", "tenant_id"),
        list("content_objects", "content_object_id"),
        list("markings", "marking_id"),
        list("upstream_bindings", "binding_id"),
        list("connectors", "connector_id"),
        list("settings", "setting_id"),
    ]),
    list("scheduled_jobs", "scheduled_job_id"),
    list("security_monitoring_managers", "security_monitoring_manager_id").with(&[
        list("listeners", "listener_id"),
        list("components", "component_id"),
        list("agents", "agent_id"),
        list("agent_groups", "group_id"),
        list("content_sets", "content_id"),
        list("detection_definitions", "definition_id"),
        list("settings", "setting_id"),
    ]),
    list("service_listeners", "service_listener_id"),
    list("ssh_servers", "ssh_server_id").with(&[list("match_rules", "match_id")]),
];
