# Uses every core section once. Tests change one thing in it at a time.
name: range
version: "1.0"
description: A shop on ${size} hosts
variables:
  size: {type: integer, default: 2, allowed_values: [1, 2, 3]}
  memory: {type: string, default: 2 GiB}
  family: {type: string, default: linux, allowed_values: [linux, freebsd]}
realization:
  default: closed
  scopes:
    - {field_pointer: /nodes/web/os, posture: open}
  constraints:
    - field_pointer: /nodes/db
      concern: compute-substrate
      posture: constrained
      domain: {kind: enum, values: [virtual-machine, physical-device]}
nodes:
  lan: {type: switch}
  web:
    type: compute
    source: nginx
    os: ${family}
    architecture: amd64
    resources: {ram: "${memory}", cpu: "2"}
    features: {site: admin}
    injects: [outage]
    roles:
      admin: {username: www, entities: [blue.ops]}
    services:
      - {name: http, port: 80}
      - {port: 53, protocol: udp}
    asset_value: {integrity: High}
    endpoint_persona: service
  db:
    type: compute
    os: linux
    os_distribution: debian
    os_version: "12"
    conditions: {db-up: dba}
    roles: {dba: postgres}
infrastructure:
  lan:
    properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1, internal: yes}
    acls:
      - {name: web-in, direction: in, from_net: lan, protocol: tcp, ports: [80], action: allow}
  web: {count: "${size}", links: [lan], dependencies: [db]}
  db:
    links: [lan]
    properties: [{lan: 10.0.0.20}]
features:
  base: {type: configuration}
  site: {type: service, source: {name: shop, version: "2"}, dependencies: [base], environment: [PORT=80]}
conditions:
  db-up: {command: pg_isready, interval: 5, timeout: 2, retries: 0, proposition: db-there}
entities:
  blue:
    role: blue
    facts: {Home-Town: Tallinn}
    events: [strike]
    entities:
      ops: {name: Operations}
  red: {role: Red}
content:
  motd: {type: file, target: web, path: /etc/motd, text: hello}
  flag:
    type: file
    target: db
    path: /flag
    sensitive: true
    text_from: {generated_artifact: token, output: value}
  mail: {type: dataset, target: db, items: [{name: invoice, tags: [pdf]}]}
  static: {type: directory, target: web, destination: /srv/static}
accounts:
  alice:
    username: alice
    node: web
    groups: [staff]
    password_strength: weak
    credential_bindings:
      - credential_id: login
        purpose: primary_authentication
        auth_method: password
        material: {classification: secret_fixture, value: hunter2}
      - credential_id: admin
        purpose: administrative-authentication
        auth_method: key
        material: {classification: operator_secret, reference_id: vault.alice}
generated_artifacts:
  token:
    generator: random_value
    lifecycle: reuse_valid
    regeneration_scope: once
    random_value: {alphabet: hex_lower, length: 32, format: {prefix: "flag{", suffix: "}"}}
    provenance: range
    outputs: [{name: value, path: token, sensitivity: secret}]
  keys:
    generator: ssh_key_bundle
    lifecycle: regenerate_on_change
    provenance: range
    outputs:
      - {name: public, path: id.pub, sensitivity: public}
      - {name: private, path: id, sensitivity: secret, disposition: producer_private}
    consumers:
      - {node: web, mount_destination: /etc/keys, access_mode: read_only, selected_outputs: [public]}
    ordering_dependencies: [data]
persistent_volumes:
  data:
    lifecycle: retain
    access_mode: read_write_once
    consumers: [{node: db, mount_destination: /var/lib/db, access_mode: read_write}]
    refresh_dependencies: [generated_artifacts.token]
relationships:
  queries: {type: connects_to, source: nodes.web.services.http, target: db, properties: {port: "5432"}}
propositions:
  db-there:
    description: The database exists
    subjects: [nodes.db]
    basis: declared_state
    predicate: {kind: presence, property: runtime, semantic_ref: "urn:range:runtime"}
  named:
    description: A host has a known name
    subjects: [web, db]
    basis: declared_state
    quantifier: at_least
    threshold: 1
    predicate: {kind: string, property: host.name, semantic_ref: "urn:range:name", operator: in, expected: [web, db]}
  small:
    description: The load is low
    subjects: [web]
    basis: declared_state
    predicate:
      {kind: number, property: load, semantic_ref: "urn:range:load", operator: less_than, expected: 1.5,
       unit: ratio, unit_semantic_ref: "urn:range:ratio"}
  lit:
    description: The site is on
    subjects: [site]
    basis: declared_state
    predicate: {kind: boolean, property: enabled, semantic_ref: "https://example.org/enabled", expected: true}
assertions:
  ready: {proposition: db-there, role: precondition}
  kept: {proposition: named, role: invariant}
  calm: {proposition: small, role: postcondition, polarity: negative}
injects:
  outage: {from_entity: red, to_entities: [blue.ops]}
events:
  strike: {assertions: [ready], injects: [outage]}
  lull: {}
scripts:
  morning: {start_time: 0, end_time: 1h 30min, speed: 1, events: {strike: 10 min}}
  evening: {start_time: 2h, end_time: 3h, speed: 1.5, events: {lull: 2h}}
stories:
  day: {speed: 2, scripts: [morning]}
  dusk: {scripts: [evening]}
objectives:
  hold:
    entity: blue
    targets: [web]
    success: {assertions: [kept]}
    window: {stories: [day], scripts: [morning], events: [strike], workflows: [drill], steps: [drill.first]}
  mend:
    entity: blue.ops
    success: {mode: at_least, threshold: 1, assertions: [kept, calm]}
    depends_on: [hold]
workflows:
  drill:
    start: first
    timeout: 10 min
    compensation: {mode: automatic, on: [failed]}
    steps:
      first: {type: objective, objective: hold, on_success: fork, on_failure: done, compensate_with: undo}
      fork: {type: parallel, branches: [left, right], join: meet}
      left: {type: retry, objective: mend, max_attempts: 3, on_success: meet}
      right: {type: call, workflow: undo, on_success: meet}
      meet: {type: join, next: judge}
      judge:
        type: decision
        when: {steps: [{step: left, outcomes: [succeeded], min_attempts: 2}]}
        then: route
        else: done
      route:
        type: switch
        cases: [{when: {assertions: [ready], objectives: [hold]}, next: last}]
        default: done
      last: {type: objective, objective: mend, on_success: done}
      done: {type: end}
  undo:
    start: done
    steps:
      done: {type: end}
