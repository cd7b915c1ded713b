name: watched
nodes:
  lan: {type: switch}
  web:
    type: compute
    services: [{name: site, port: 80}]
    runtime: {environment: [{name: MODE, value: quiet}]}
  db: {type: compute}
infrastructure:
  lan: {count: 1}
accounts:
  ops: {username: ops, node: db}
content:
  rows: {type: dataset, target: db, items: [{name: first}]}
evidence_requirements:
  access-log:
    source_refs: [nodes.web.services.site, ops, infrastructure.lan]
    scope_refs: [web, nodes.web.services.site, first]
    window: the run
    trigger_ref: ops
    channel: log
    media_types: text/plain
    output_contract: log-lines
    field_selectors: [/line]
    sensitivity: plain
    redaction: redact_secrets
    integrity: checksum
    retention: run_lifetime
    loss_disclosure: required
  everything:
    source_class: apparatus
    scope: the lab
    boundary_kind: perimeter
    sensitivity: redacted
    redaction: none
    integrity: none
    retention: not_retained
    loss_disclosure: best_effort
  load:
    source_refs: [db]
    scope: the database
    window: the run
    channel: metric
    sensitivity: plain
    redaction: none
    integrity: none
    retention: archival
    loss_disclosure: required
    observation_demand:
      rule_id: load
      scope: /nodes
      purpose: experimental
      mode: exhaustive
      selector:
        semantic_scope: /nodes
        excluded_scopes: [/nodes/lan, /nodes/web/runtime/environment/0]
        component_refs: [db]
        data_kind: stream
        names: [cpu]
        coverage_profile: sampled
        max_items: 100
      collection: require
      retention: require
      redaction: none
      integrity: none
      required: true
  private:
    source_class: external
    scope: the database
    window: the run
    channel: trace
    sensitivity: plain
    redaction: none
    integrity: none
    retention: not_retained
    loss_disclosure: not_expected
    observation_demand: {rule_id: private, scope: /nodes/db, purpose: experimental, export: forbid, prohibited_stages: [export]}
  health:
    source_class: processor_backend
    scope: the server
    window: the run
    channel: metric
    sensitivity: plain
    redaction: none
    integrity: none
    retention: not_retained
    loss_disclosure: not_expected
    observation_demand:
      rule_id: health
      scope: /nodes/web
      purpose: operational
      selector: {semantic_scope: /nodes/web/services/0, data_kind: field, names: [port]}
