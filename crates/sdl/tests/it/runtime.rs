//! `nodes.*.runtime`, `source.build` and forwarding agents.

use reeve_sdl::{Bundle, FromJson, Parameters, Style, load, model::RuntimeConfiguration, validate};
use serde_json::{Value, json};

use crate::support::load_bundle;

/// A scenario whose node `web` has these fields in its `runtime`, followed by `rest`.
fn scenario(runtime: &str, rest: &str) -> Bundle {
    Bundle::from_text(format!(
        "name: lab
infrastructure:
  lan: {{properties: {{cidr: 10.0.0.0/24, gateway: 10.0.0.1}}}}
  db: 1
nodes:
  lan: {{type: switch}}
  db: {{type: compute, services: [{{name: sql, port: 5432}}]}}
  web:
    type: compute
    architecture: x86_64
    services: [{{name: http, port: 80}}]
    runtime: {{{runtime}}}
{rest}"
    ))
}

fn dump(runtime: &str, rest: &str) -> Value {
    json!(load_bundle(&scenario(runtime, rest)).nodes["web"].runtime)
}

/// Each row is a text with one `«good|bad»`, and what the error must say. The good spelling must load.
fn check_rules(rows: &[(&str, &str)], place: fn(&str) -> (&str, &str)) {
    for (row, expected) in rows {
        let (before, rest) = row.split_once('«').unwrap();
        let (choices, after) = rest.split_once('»').unwrap();
        let (good, bad) = choices.split_once('|').unwrap();
        let [good, bad] = [good, bad].map(|choice| format!("{before}{choice}{after}"));
        dump(place(&good).0, place(&good).1);
        let bundle = scenario(place(&bad).0, place(&bad).1);
        let report = validate(&bundle);
        let text = report.render(&bundle, Style::default());
        assert!(report.has_errors() && text.contains(expected), "{bad}\nmust be refused with: {expected}\n{text}");
    }
}

fn check_runtime_rules(rows: &[(&str, &str)]) {
    check_rules(rows, |runtime| (runtime, ""));
}

#[test]
fn values_are_put_in_their_one_spelling() {
    for (runtime, pointer, expected) in [
        ("processes: [{command: run it}]", "/processes/0/command", json!(["run it"])),
        ("processes: [{command: null}]", "/processes/0/command", json!([])),
        ("processes: [{pid: ' 7'}]", "/processes/0/pid", json!(7)),
        ("processes: [{role: 'x-acme:janitor'}]", "/processes/0/role", json!("x-acme:janitor")),
        ("operational_policy: {restart: Unless-Stopped}", "/operational_policy/restart", json!("unless_stopped")),
        ("operational_policy: {restart: false}", "/operational_policy/restart", json!("no")),
        ("operational_policy: {resource_limits: {cpu: 2}}", "/operational_policy/resource_limits/cpu", json!(2.0)),
        ("container: {shm_size: 1.5 KiB}", "/container/shm_size", json!(1536)),
        ("container: {privileged: 'Yes'}", "/container/privileged", json!(true)),
        ("filesystem_inventory: [{path: /a, mode: 0o640}]", "/filesystem_inventory/0/mode", json!("0640")),
        ("linux_capabilities: {add: cap-net-raw}", "/linux_capabilities/add", json!(["CAP_NET_RAW"])),
        (
            "network: {published_ports: [{container_port: 1, protocol: UDP}]}",
            "/network/published_ports/0/protocol",
            json!("udp"),
        ),
        (
            "packages: [{manager: m, name: n, version: v, architecture: AMD64}]",
            "/packages/0/architecture",
            json!("x86_64"),
        ),
        (
            "applications: [{application_id: a, routes: [{route_id: r, path: /, methods: get}]}]",
            "/applications/0/routes/0/methods",
            json!(["GET"]),
        ),
        (
            "datastore_services: [{datastore_service_id: d, templates: logs}]",
            "/datastore_services/0/templates/0/name",
            json!("logs"),
        ),
        (
            "identity_authorities: [{identity_authority_id: i, policies: [{policy_id: p, settings: [{name: n, \
             provenance: operator}]}]}]",
            "/identity_authorities/0/policies/0/settings/0/origin",
            json!("operator"),
        ),
    ] {
        let dump = dump(runtime, "");
        assert_eq!(dump.pointer(pointer), Some(&expected), "{runtime}");
        assert_eq!(json!(RuntimeConfiguration::from_json(&dump).unwrap()), dump, "{runtime} must read back");
    }
}

#[test]
fn a_dump_has_every_default_but_no_value_from() {
    let variable = json!({
        "name": "A", "value": "", "value_classification": "unknown", "provenance": "unknown", "source": "",
        "description": "",
    });
    let dump = dump("environment: [{name: A}]", "");
    assert_eq!(dump["environment"], json!([variable]));
    assert_eq!(dump.as_object().unwrap().len(), 33);
}

#[test]
fn a_variable_is_judged_once_it_has_its_value() {
    let runtime = "service_listeners: [{service_listener_id: l, address: '*', port: '${port}'}]";
    let variables = |default| format!("variables: {{port: {{type: integer, default: {default}}}}}");
    assert_eq!(dump(runtime, &variables(8080))["service_listeners"][0]["port"], 8080);
    assert!(load(&scenario(runtime, &variables(65536)), &Parameters::default()).is_err());
}

#[test]
fn a_withheld_value_is_refused_and_not_shown() {
    let bundle = scenario("environment: [{name: A, value: hunter2, value_classification: redacted}]", "");
    let text = validate(&bundle).render(&bundle, Style::default());
    assert!(text.contains("`value` must be left out") && !text.contains("hunter2"), "{text}");
}

#[test]
fn fields_of_one_record_must_agree() {
    check_runtime_rules(&[
        ("environment: [{name: A}, {name: «B|A»}]", "this `name` is given twice"),
        ("mounts: [{target: «/data|data»}]", "an absolute path"),
        (
            "mounts: [{target: /a, options: [ro], options_sensitivity: «plain|operator_secret»}]",
            "`options` must be left out",
        ),
        ("filesystem_inventory: [{path: /a, uid: 0, presence: «present|expected_absent»}]", "has no `uid`"),
        ("filesystem_inventory: [{path: /a, content_digest: d«, digest_algorithm: md5|»}]", "needs `digest_algorithm`"),
        (
            r"local_control_interfaces: [{control_interface_id: c, path: '\\.\pipe\x', kind: «named_pipe|file»}]",
            "needs `kind: named_pipe`",
        ),
        ("container: {seccomp_profile: a, security_opt: 'seccomp=«a|b»'}", "one seccomp profile"),
        ("linux_capabilities: {add: [CAP_CHOWN, «CAP_KILL|cap-chown»]}", "the same entry twice"),
        ("local_identity: {groups: [{name: a, gid: 1}, {name: b, gid: «2|'1'»}]}", "this `gid` is given twice"),
        (
            "service_listeners: [{service_listener_id: l, port: 1, address: 0.0.0.0, scope: «wildcard|node_local»}]",
            "`scope` does not fit",
        ),
        (
            "service_listeners: [{service_listener_id: l, port: 1, address: '::1', address_family: «ipv6|ipv4»}]",
            "`address_family` does not fit",
        ),
        ("service_listeners: [{service_listener_id: l, protocol: unix, socket_path: /s«|, port: 1»}]", "has no `port`"),
        (
            "applications: [{application_id: a, routes: [{route_id: r, path: /, methods: [GET, «PUT|get»]}]}]",
            "served twice",
        ),
        ("database_services: [{database_service_id: d, engine: mariadb, protocol: «mysql|tds»}]", "is `mysql`"),
        ("mail_services: [{mail_service_id: m, queues: [{queue_id: «q|m»}]}]", "this id is given twice"),
        (
            "service_manager_units: [{unit_id: u, unit_name: u.service, exit_code: 1, result: «exit_code|success»}]",
            "needs `result: exit_code`",
        ),
        (
            "ssh_servers: [{ssh_server_id: s, service: http, forced_command: {command_kind: redacted, \
             command_redacted: «true|false»}}]",
            "go together",
        ),
        (
            "dns_services: [{dns_service_id: d, zones: [{zone_id: z, name: z, rrsets: [{rrset_id: r, owner: o, \
             record_type: «aaaa|a», records: [{address: '::1'}]}]}]}]",
            "cannot have this `address`",
        ),
        (
            "processes: [{name: p}], \
             operational_policy: {resource_limits: {process_limits: [{resource: open_file_descriptors, \
             soft: «9|unlimited», hard: 9, subject: {name: p}}]}}",
            "`soft` must not be more than `hard`",
        ),
        (
            "software_components: [{component_id: c, name: c, repository_refs: [r]}], \
             repository_state: {repositories: [{repository_id: r, presence: «required|optional»}]}",
            "cannot depend on what is `optional`",
        ),
        (
            "packages: [{manager: m, name: n, version: '1'}], software_components: [{component_id: c, name: c, \
             package_ref: {manager: m, name: n}, package_version: '«1|2»'}]",
            "does not agree with `package_ref`",
        ),
    ]);
}

#[test]
fn references_must_resolve() {
    check_runtime_rules(&[
        ("applications: [{application_id: a, service: «http|htpp»}]", "did you mean `http`?"),
        (
            "applications: [{application_id: a, service: «nodes.web.services.http|nodes.db.services.sql»}]",
            "this node's `services`",
        ),
        (
            "«|filesystem_inventory: [{path: /b}], »dns_services: [{dns_service_id: d, log_file_refs: /a}]",
            "`/a` is not in this node's",
        ),
        (
            "processes: [{pid: 7}], service_listeners: [{service_listener_id: l, address: '*', port: 1, \
             process_ref: '«7|8»'}]",
            "name or pid",
        ),
        (
            "service_listeners: [{service_listener_id: l, address: '*', service: http, port: «80|81»}]",
            "those of service `http`",
        ),
        ("network: {endpoints: [{network: «lan|db»}]}", "needs a switch"),
        ("network: {endpoints: [{network: lan, ip_address: «10.0.0.9|10.0.1.9»}]}", "outside 10.0.0.0/24"),
        ("container: {namespaces: {network: {target_node_ref: «nodes.db|web»}}}", "the node that owns it"),
        ("packages: [{manager: m, name: n, version: v, architecture: «x64|arm64»}]", "is for `aarch64`"),
        (
            "forwarding_agents: [{forwarding_agent_id: f, ship_targets: [{target_id: t, target_node_ref: db, \
             target_service_ref: «sql|http»}]}]",
            "has no service `http`",
        ),
        (
            "file_services: [{file_service_id: f, shares: [{share_id: s, name: s}], access_rules: [{rule_id: r, \
             subject_ref: guest, resource_ref: '«s|t»:/x'}]}]",
            "`t` is not a share",
        ),
        (
            "database_services: [{database_service_id: s, roles: [{role_id: r, name: r}], \
             databases: [{database_id: d, name: d}], grants: [{grantee_role_ref: r, object_type: «database|table», \
             object_ref: d, privileges: ALL}]}]",
            "`d` is not a table",
        ),
        (
            "processes: [{name: p, user: u}], \
             operational_policy: {resource_limits: {process_limits: [{resource: locked_memory_bytes, soft: 1, \
             hard: 1, subject: {name: p, user: «u|v»}}]}}",
            "fits none of this node's `processes`",
        ),
    ]);
}

#[test]
fn the_details_of_a_relationship_must_fit_its_ends() {
    const RUNTIME: &str = "applications: [{application_id: app, routes: [{route_id: r, path: /, methods: GET, \
            upstream_target: {target_node_ref: db, target_service: sql, tls_terminated_here: true}}]}], \
        database_services: [{database_service_id: pg, roles: [{role_id: reader, name: r}]}], \
        mail_services: [{mail_service_id: mx, domains: [{domain_id: corp, name: corp}]}], \
        forwarding_agents: [{forwarding_agent_id: beat, ship_targets: [{target_id: t, protocol: tcp}]}], \
        platform_applications: [{platform_application_id: soar}], \
        app_authorizations: [{app_authorization_id: auth, principals: [{principal_id: bot}]}]";
    let edges = [
        (
            "source: «nodes.web.runtime.applications.app|nodes.web», target: nodes.web.runtime.database_services.pg, \
             database_access: {}",
            "a node's `applications`",
        ),
        (
            "source: nodes.web.runtime.applications.app, target: nodes.web.runtime.database_services.pg, \
             database_access: {role_ref: «reader|root»}",
            "not a role of the target",
        ),
        (
            "source: web, target: nodes.web.runtime.mail_services.mx, mail_access: {domain_ref: «corp|home»}",
            "not a domain of the target",
        ),
        (
            "source: web, target: nodes.db, forwarding_edge: {forwarder_ref: beat, protocol: «tcp|udp»}",
            "no ship target of `beat`",
        ),
        (
            "source: web, target: nodes.db, service_integration: {engine_ref: soar, auth_principal_ref: «bot|eve»}",
            "`eve` is not a principal",
        ),
        (
            "source: web, target: nodes.db.services.sql, proxy_upstream: {route_ref: «r|s», upstream_service_ref: sql}",
            "`s` is not a route",
        ),
        (
            "source: web, target: nodes.db, proxy_upstream: {route_ref: r, client_tls_terminated: «true|false»}",
            "disagrees with",
        ),
    ];
    for (edge, expected) in edges {
        let section = format!("relationships: {{edge: {{type: connects_to, {edge}}}}}");
        check_rules(&[(&section, expected)], |section| (RUNTIME, section));
    }
}

#[test]
fn an_agent_on_no_node_has_its_own_id_and_names_its_targets_node() {
    let rows = [
        ("forwarding_agents: [{forwarding_agent_id: «other|beat»}]", "another forwarding agent has this id"),
        (
            "forwarding_agents: [{forwarding_agent_id: f, ship_targets: [{target_id: t, target_service_ref: sql«, \
             target_node_ref: db|»}]}]",
            "needs `target_node_ref`",
        ),
    ];
    check_rules(&rows, |section| ("forwarding_agents: [{forwarding_agent_id: beat}]", section));
}

#[test]
fn what_an_image_was_built_from_counts_among_a_nodes_files() {
    let rows = [(
        "    source: {name: image, build: {copied_sources: [{source_path: a, destination_path: «/a|/b»}]}}",
        "`/a` is not in",
    )];
    check_rules(&rows, |source| ("dns_services: [{dns_service_id: d, log_file_refs: /a}]", source));
}
