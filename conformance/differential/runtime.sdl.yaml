# The shapes and references under `runtime` that chance alone rarely finds. runtime_scenarios.py grows from parts of it.
name: runtime
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
generated_artifacts:
  tokens:
    generator: rendered_config
    lifecycle: reuse_valid
    provenance: tokens
    outputs: [{name: env, path: tokens.env, sensitivity: public}]
accounts:
  ada: {username: ada, node: b}
nodes:
  lan: {type: switch}
  b:
    type: compute
    services: [{name: http, port: 80}]
    runtime:
      environment_files: [{name: tokens, value_from: {generated_artifact: tokens, output: env}}]
  c:
    type: compute
    runtime:
      container: {namespaces: {network: {target_node_ref: b}}}
  a:
    type: compute
    architecture: x86_64
    services: [{name: http, port: 80}]
    source:
      name: image
      build:
        copied_sources: [{source_path: b, destination_path: /etc/b}]
        config: {default_environment: [{name: LANG, value: C}]}
    runtime:
      environment:
        - {name: TOKEN, value_from: {generated_artifact: tokens, output: env}}
        - {name: PASSWORD, value: fixture, value_classification: secret_fixture}
        - {name: KEY, value_classification: operator_secret}
      mounts:
        - {target: /var/data, source: data, source_kind: volume}
        - {target: /run/b, source_kind: tmpfs, options: [nosuid, noexec]}
        - {target: /run/a, source_kind: bind, source_sensitivity: redacted}
      filesystem_inventory: [{path: /etc/a, mode: "0644"}]
      local_control_interfaces: [{control_interface_id: engine, path: /run/engine.sock, bind_source: /run/host.sock}]
      processes: [{name: alpha, pid: 8, user: ada, command: [serve, -v]}, {name: beta, command_redacted: true}]
      linux_capabilities:
        add: [CAP_NET_RAW, CAP_CHOWN]
        process_overrides:
          - {subject: {name: beta}, drop: [CAP_NET_RAW]}
          - {subject: {name: alpha}, scope: subtree, add: [CAP_KILL]}
      operational_policy:
        resource_limits:
          process_limits:
            - {resource: open_file_descriptors, soft: 1024, hard: 4096, subject: {name: alpha, pid: 8}}
            - {resource: locked_memory_bytes, soft: 64, hard: unlimited, subject: {name: beta}, scope: subtree}
      local_identity: {users: [{username: ada}]}
      network:
        endpoints: [{network: lan, ip_address: 10.0.0.7, backend: {driver: bridge, driver_options: {Mtu: "1400"}}}]
        published_ports: [{container_port: 80, host_port: 8080}, {container_port: 80, host_port: 443, host_ip: "::1"}]
      service_listeners:
        - service_listener_id: web
          service: http
          address: 0.0.0.0
          port: 80
          scope: wildcard
          process_ref: "8"
          published_port_refs: [{container_port: 80, host_port: 8080}]
        - {service_listener_id: admin, protocol: unix, socket_path: /run/admin.sock, address_family: unix}
      applications:
        - application_id: portal
          routes:
            - route_id: home
              path: /
              methods: [GET]
              templates: [/etc/a]
              redirects: [{target: /login, status_code: 302}]
              exposed_fields: [{name: build, value: "42", sensitivity: plain}]
              upstream_target: {target_node_ref: b, target_service: http, tls_terminated_here: true}
      database_services:
        - database_service_id: sql
          engine: postgresql
          protocol: postgresql
          databases:
            - {database_id: shop, name: shop, schemas: [{schema_id: main, name: main, tables: [{table_id: orders, name: orders}]}]}
          roles: [{role_id: reader, name: reader}]
          grants: [{grantee_role_ref: reader, object_type: table, object_ref: orders, privileges: [SELECT]}]
          settings: [{name: key, value_classification: redacted}]
      dns_services:
        - dns_service_id: names
          zones:
            - zone_id: corp
              name: corp.test.
              rrsets:
                - {rrset_id: a, owner: www, record_type: a, records: [{address: 10.0.0.7}]}
                - {rrset_id: mx, owner: "@", record_type: mx, records: [{mx: {preference: 10, exchange: mail}}]}
                - {rrset_id: srv, owner: _web, record_type: srv, records: [{srv: {priority: 0, weight: 0, port: 80, target: www}}]}
                - {rrset_id: own, owner: www, record_type: other, type_code: 65280, records: [{rdata: "00"}]}
                - rrset_id: soa
                  owner: "@"
                  record_type: soa
                  records: [{soa: {mname: ns, rname: root, serial: 1, refresh: 2, retry: 3, expire: 4, minimum: 5}}]
      identity_authorities:
        - identity_authority_id: corp
          subjects:
            - {subject_id: ada, name: ada, attributes: [{name: mail, values: [a@corp.test], provenance: operator}]}
            - {subject_id: staff, name: staff, kind: group}
          policies: [{policy_id: lockout, applies_to_refs: [staff]}]
          relationships: [{relationship_id: member, relationship_type: member_of, source_ref: ada, target_ref: staff}]
      file_services:
        - file_service_id: files
          shares: [{share_id: docs, name: Docs}]
          principals:
            - {principal_id: ada, name: ada, local_user_ref: ada, directory_subject_ref: nodes.a.runtime.identity_authorities.corp.subjects.ada}
          access_rules: [{rule_id: read, subject_ref: ada, resource_ref: "docs:/plans"}]
          access_observations: [{observation_id: seen, subject_ref: guest, resource_ref: docs}]
      mail_services:
        - mail_service_id: post
          components: [{component_id: mta, name: mta}]
          listeners: [{listener_id: smtp, component_ref: mta}]
          domains: [{domain_id: corp, name: corp.test}]
          mailbox_stores: [{store_id: spool}]
          mailboxes: [{mailbox_id: ada, address: a@corp.test, domain_ref: corp, store_ref: spool, account_ref: ada}]
          aliases: [{alias_id: all, target_refs: [ada]}]
          routing_rules: [{rule_id: fan, source_ref: all, target_ref: corp}]
      network_sensors: [{network_sensor_id: tap, monitored_network_refs: [lan], log_file_refs: [/etc/b]}]
      network_detection_engines:
        - {network_detection_engine_id: ids, sensor_ref: tap, network_sets: [{set_id: home, network_refs: [lan]}]}
      security_monitoring_managers:
        - security_monitoring_manager_id: siem
          agents: [{agent_id: one, name: one, group_refs: [all]}]
          agent_groups: [{group_id: all, member_refs: [one]}]
          content_sets: [{content_id: rules}]
          detection_definitions:
            - {definition_id: base, content_set_ref: rules, field_predicates: [{field: user, operator: equals, value: root}]}
            - {definition_id: child, if_sid_refs: [base], target_refs: [b], source_artifact_ref: nodes.b}
      ssh_servers:
        - ssh_server_id: sshd
          service: http
          forced_command: {command: /bin/menu}
          match_rules:
            - match_id: sftp
              criteria: [{kind: local_user, pattern: ada}]
              forced_command: {command_kind: internal_sftp, command: internal-sftp}
      app_authorizations:
        - app_authorization_id: access
          principals: [{principal_id: bot}]
          roles: [{role_id: admin}]
          permission_grants: [{grant_id: all, role_ref: admin}]
      datastore_services:
        - datastore_service_id: search
          authorization_ref: access
          nodes: [{node_id: first, endpoints: [{endpoint_id: rest}], plugins: [{plugin_id: geo}]}]
          partitions: [{partition_id: logs, kind: keyspace}]
          mappings: [{mapping_id: fields, partition_ref: logs}]
          templates: [plain, {template_id: daily, mapping_ref: fields}]
      platform_applications:
        - platform_application_id: cases
          authorization_ref: access
          markings: [{marking_id: amber, value: amber}]
          content_objects: [{content_object_id: board, references: [board], marking_refs: [amber]}]
      forwarding_agents:
        - forwarding_agent_id: shipper
          ship_targets: [{target_id: out, target_node_ref: b, target_service_ref: http, protocol: tcp}]
          settings: [{setting_id: z, value: "1"}, {setting_id: key, classification: redacted}]
      orchestration_authorities: [{orchestration_authority_id: jobs, control_interface_ref: engine}]
      packages:
        - {manager: pip, name: lib, version: "1"}
        - {manager: pip, name: lib, version: "1", architecture: amd64}
        - manager: apt
          name: tool
          version: 1.2-3
          repository:
            repository_profile: apt
            profile_version: "1"
            uri: https://example.org/apt
            suite: stable
            components: [main, contrib]
            signing_key:
              uri: https://example.org/key
              format: openpgp-binary
              digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
      repository_state:
        repositories: [{repository_id: vendor, trust_ref: key}, {repository_id: extra, presence: optional}]
        trust_bindings: [{trust_id: key}]
      software_components:
        - component_id: tool
          name: tool
          presence: optional
          package_ref: {manager: apt, name: tool}
          package_version: 1.2-3
          package_version_constraint:
            lower: 1.2~rc1
            relation:
              authority: https://openrae.org/semantics/versions
              contract_id: debian
              revision: "1"
              digest: sha256:de77a35557131a72ab18709ce53f86bd8f07f59f122a3cecf96201192df780f8
          repository_refs: [vendor, extra]
        - component_id: plugin
          name: plugin
          refinements:
            - refinement_id: origin
              purpose: acquisition
              profile_value: {Channel: stable}
              definition:
                allowed_contexts: [artifact-acquisition]
                coordinate:
                  namespace: org.example
                  authority: https://example.org/profiles
                  profile_id: channel
                  revision: "1"
                  definition_digest: sha256:23559a346455461c9183e5dabde873fd73a6bb488fb498398b1eb83e82da217c
                profile_schema:
                  schema_id: https://example.org/channel
                  revision: "1"
                  schema_document: {$schema: "https://json-schema.org/draft/2020-12/schema", $id: "https://example.org/channel"}
                semantic_contract:
                  authority: https://example.org/profiles
                  contract_id: channel
                  revision: "1"
                  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
relationships:
  reads:
    type: connects_to
    source: nodes.a.runtime.applications.portal
    target: nodes.a.runtime.database_services.sql.databases.shop
    database_access: {role_ref: reader}
  mails:
    type: connects_to
    source: b
    target: nodes.a.runtime.mail_services.post
    mail_access: {listener_ref: smtp, mailbox_ref: ada, domain_ref: corp}
  ships: {type: connects_to, source: a, target: b, forwarding_edge: {forwarder_ref: shipper, protocol: tcp}}
  calls:
    type: connects_to
    source: a
    target: b
    service_integration: {consumer_ref: cases, engine_ref: cases, auth_principal_ref: bot}
  proxies:
    type: connects_to
    source: nodes.a.runtime.applications.portal
    target: nodes.b.services.http
    proxy_upstream: {route_ref: home, upstream_service_ref: nodes.b.services.http, client_tls_terminated: true}
