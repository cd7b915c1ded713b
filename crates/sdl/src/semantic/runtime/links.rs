//! References that stay within one node, as a table.

use std::collections::HashSet;

use super::{Checker, Host, concrete};
use crate::tree::Tree;

/// Each text at `from` must be one of the texts at `to`.
struct Link {
    /// The list in `runtime` within whose members `from` and `to` are looked for. If empty, `from` starts at `runtime`
    /// and `to` at the node.
    within: &'static str,
    from: &'static [&'static str],
    to: &'static [&'static str],
    /// Completes the sentence "`NAME` is not …".
    what: &'static str,
    /// Whether anything goes while there is nothing at `to`: an author need not list every file or user.
    if_listed: bool,
    key: Key,
}

/// The part of a reference that is looked up, if any is.
type Key = for<'r> fn(&Host<'_>, &'r str) -> Option<&'r str>;

const fn in_node(from: &'static [&'static str], to: &'static [&'static str], what: &'static str) -> Link {
    in_member("", from, to, what)
}

const fn in_member(
    within: &'static str,
    from: &'static [&'static str],
    to: &'static [&'static str],
    what: &'static str,
) -> Link {
    Link { within, from, to, what, if_listed: false, key: |_, reference| Some(reference) }
}

const SERVICE_REFERENCES: &[&str] = &[
    "applications/service",
    "database_services/service",
    "datastore_services/service",
    "dns_services/service",
    "file_services/service",
    "identity_authorities/services/service",
    "mail_services/listeners/service",
    "mail_services/service",
    "network_detection_engines/control_channels/service",
    "platform_applications/service",
    "security_monitoring_managers/listeners/service",
    "security_monitoring_managers/service",
    "service_listeners/service",
    "service_manager_units/service",
    "ssh_servers/service",
];

const FILE_REFERENCES: &[&str] = &[
    "applications/routes/static_assets",
    "applications/routes/templates",
    "dns_services/configuration_file_refs",
    "dns_services/log_file_refs",
    "dns_services/zones/zone_file_refs",
    "mail_services/settings/source_path",
    "network_detection_engines/configuration_file_refs",
    "network_detection_engines/control_channels/path",
    "network_detection_engines/evidence_refs",
    "network_detection_engines/log_file_refs",
    "network_detection_engines/output_streams/path",
    "network_detection_engines/rule_sources/file_refs",
    "network_sensors/configuration_file_refs",
    "network_sensors/evidence_refs",
    "network_sensors/log_file_refs",
    "security_monitoring_managers/agent_groups/configuration_file_refs",
    "security_monitoring_managers/configuration_file_refs",
    "security_monitoring_managers/content_sets/file_refs",
    "security_monitoring_managers/detection_definitions/evidence_refs",
    "security_monitoring_managers/detection_definitions/source_file_ref",
    "security_monitoring_managers/evidence_refs",
    "security_monitoring_managers/log_file_refs",
    "security_monitoring_managers/settings/source_path",
    "service_manager_units/unit_file_path",
];

const FILES: &[&str] = &[
    "runtime/filesystem_inventory/path",
    "source/build/copied_sources/destination_path",
    "source/build/source_inputs/destination_path",
];

const MAIL: &str = "mail_services";
const MONITORING: &str = "security_monitoring_managers";

const LINKS: &[Link] = &[
    in_node(SERVICE_REFERENCES, &["services/name"], "one of this node's `services`")
        .by(|host, reference| Some(own_service(host, reference))),
    in_node(FILE_REFERENCES, FILES, "in this node's `filesystem_inventory` or its image's build").if_listed(),
    in_node(
        &["file_services/principals/local_user_ref", "mail_services/mailboxes/local_user_ref"],
        &["runtime/local_identity/users/username"],
        "one of the users in `local_identity`",
    )
    .if_listed(),
    in_node(
        &["service_listeners/process_ref"],
        &["runtime/processes/name", "runtime/processes/pid"],
        "the name or pid of one of this node's `processes`",
    ),
    in_node(
        &["network_detection_engines/sensor_ref"],
        &["runtime/network_sensors/network_sensor_id"],
        "one of this node's `network_sensors`",
    ),
    in_node(
        &["datastore_services/authorization_ref", "platform_applications/authorization_ref"],
        &["runtime/app_authorizations/app_authorization_id"],
        "one of this node's `app_authorizations`",
    ),
    in_node(
        &["orchestration_authorities/control_interface_ref"],
        &["runtime/local_control_interfaces/control_interface_id"],
        "one of this node's `local_control_interfaces`",
    ),
    in_member(
        "app_authorizations",
        &["permission_grants/role_ref", "role_mappings/role_ref"],
        &["roles/role_id"],
        "a role of this authorization",
    ),
    in_member("database_services", &["grants/grantee_role_ref"], &["roles/role_id"], "a role of this service"),
    in_member(
        "datastore_services",
        &["mappings/partition_ref"],
        &["partitions/partition_id"],
        "a partition of this store",
    ),
    in_member("datastore_services", &["templates/mapping_ref"], &["mappings/mapping_id"], "a mapping of this store"),
    in_member(
        "identity_authorities",
        &["relationships/source_ref", "relationships/target_ref", "policies/applies_to_refs"],
        &[
            "identity_authority_id",
            "services/service_id",
            "subjects/subject_id",
            "policies/policy_id",
            "relationships/relationship_id",
        ],
        "an id in this authority",
    ),
    in_member(
        "file_services",
        &["access_rules/subject_ref", "access_observations/subject_ref"],
        &["principals/principal_id"],
        "a principal of this service, `anonymous` or `guest`",
    )
    .by(|_, subject| (subject != "anonymous" && subject != "guest").then_some(subject)),
    in_member(
        "file_services",
        &["access_rules/resource_ref", "access_observations/resource_ref"],
        &["shares/share_id"],
        "a share of this service",
    )
    .by(|_, resource| resource.split(':').next()),
    in_member(
        "platform_applications",
        &["content_objects/references"],
        &["content_objects/content_object_id"],
        "a content object of this platform",
    ),
    in_member(
        "platform_applications",
        &["content_objects/marking_refs"],
        &["markings/marking_id"],
        "a marking of this platform",
    ),
    in_member(
        MAIL,
        &["listeners/component_ref", "settings/component_ref"],
        &["components/component_id"],
        "a component of this service",
    ),
    in_member(
        MAIL,
        &["mailboxes/domain_ref", "aliases/domain_ref"],
        &["domains/domain_id"],
        "a domain of this service",
    ),
    in_member(MAIL, &["mailboxes/store_ref"], &["mailbox_stores/store_id"], "a mailbox store of this service"),
    in_member(
        MAIL,
        &["aliases/target_refs"],
        &["mailboxes/mailbox_id", "aliases/alias_id"],
        "a mailbox or alias of this service",
    ),
    in_member(
        MAIL,
        &["routing_rules/source_ref", "routing_rules/target_ref"],
        &["mailboxes/mailbox_id", "aliases/alias_id", "domains/domain_id"],
        "a mailbox, alias or domain of this service",
    ),
    in_member(MONITORING, &["agent_groups/member_refs"], &["agents/agent_id"], "an agent of this manager"),
    in_member(MONITORING, &["agents/group_refs"], &["agent_groups/group_id"], "an agent group of this manager"),
    in_member(MONITORING, &["settings/component_ref"], &["components/component_id"], "a component of this manager"),
    in_member(
        MONITORING,
        &["detection_definitions/content_set_ref"],
        &["content_sets/content_id"],
        "a content set of this manager",
    ),
    in_member(
        MONITORING,
        &[
            "detection_definitions/if_sid_refs",
            "detection_definitions/if_matched_sid_refs",
            "detection_definitions/parent_definition_refs",
        ],
        &["detection_definitions/definition_id"],
        "a definition of this manager",
    ),
];

/// `NAME` for `nodes.THIS.services.NAME`.
pub(super) fn own_service<'r>(host: &Host<'_>, reference: &'r str) -> &'r str {
    let name = || reference.strip_prefix("nodes.")?.strip_prefix(host.name)?.strip_prefix(".services.");
    name().unwrap_or(reference)
}

pub(super) fn check(checker: &mut Checker<'_>, host: &Host<'_>) {
    let Some(runtime) = host.tree.get("runtime") else { return };
    for link in LINKS {
        if link.within.is_empty() {
            link.check(checker, host, runtime, host.tree);
        } else {
            for (_, member) in runtime.select(link.within) {
                link.check(checker, host, member, member);
            }
        }
    }
    check_grants(checker, host);
}

impl Link {
    const fn if_listed(self) -> Self {
        Self { if_listed: true, ..self }
    }

    const fn by(self, key: Key) -> Self {
        Self { key, ..self }
    }

    fn check(&self, checker: &mut Checker<'_>, host: &Host<'_>, user: &Tree, owner: &Tree) {
        let references: Vec<_> = self.from.iter().flat_map(|pattern| user.select(pattern)).collect();
        if references.is_empty() {
            return;
        }
        let known: Vec<_> =
            self.to.iter().flat_map(|pattern| owner.select(pattern)).filter_map(|(_, id)| id.key()).collect();
        let lookup: HashSet<&str> = known.iter().map(AsRef::as_ref).collect();
        if self.if_listed && known.is_empty() {
            return;
        }
        for (_, reference) in references {
            let key = reference.text().and_then(concrete).and_then(|reference| (self.key)(host, reference));
            if let Some(key) = key.filter(|key| !lookup.contains(key)) {
                let meant = checker.findings.nearest(key, known.iter().map(AsRef::as_ref));
                checker.refuse_at(reference.span, format!("`{key}` is not {}", self.what)).suggest(meant);
            }
        }
    }
}

/// What a grant's `object_ref` names depends on its `object_type`.
fn check_grants(checker: &mut Checker<'_>, host: &Host<'_>) {
    for (at, service) in host.runtime.database_services.iter().enumerate() {
        let schemas = service.databases.iter().flat_map(|database| &database.schemas);
        let objects: HashSet<(&str, &str)> = (service.databases.iter().map(|each| ("database", &*each.database_id)))
            .chain(schemas.clone().map(|schema| ("schema", &*schema.schema_id)))
            .chain(schemas.flat_map(|schema| &schema.tables).map(|table| ("table", &*table.table_id)))
            .collect();
        for (index, grant) in service.grants.iter().enumerate() {
            if let (Some(kind), Some(object)) = (grant.object_type.value(), concrete(&grant.object_ref))
                && !objects.contains(&(kind.as_str(), object))
            {
                let place = host.place(format_args!("database_services/{at}/grants/{index}/object_ref"));
                checker.refuse(&place, format!("`{object}` is not a {kind} of this service"));
            }
        }
    }
}
