# `reeve run examples/outage.sdl.yaml` passes in about five seconds. With `--var backup=/srv/none` the restore fails.
name: outage
description: >-
  A drill. The orders are backed up, an inject wipes them, and a workflow restores them without ever closing the shop.
  It needs nothing from the host but sh and coreutils. Its commands are in outage.reeve.toml.

variables:
  backup: {type: string, default: /srv/backup}

nodes:
  lan: {type: switch}
  shop:
    type: compute
    injects: [wipe-orders]
    conditions: [count-orders, read-sign, find-backup]

infrastructure:
  lan:
    properties: {cidr: 10.30.0.0/24, gateway: 10.30.0.1, internal: true}
  shop:
    links: [lan]

content:
  orders: {type: file, target: shop, path: /srv/orders, text: "bolts\nnuts\nwashers\n"}
  restore: {type: file, target: shop, path: /opt/restore.sh, text: "cp '${backup}' /srv/orders\n"}
  sign: {type: file, target: shop, path: /srv/sign, text: "open\n"}

entities:
  crew: {role: blue}

# The timeline: two seconds in, or as soon after that as there is a backup, the orders are wiped.
injects:
  wipe-orders: {description: The disk loses the orders.}
events:
  disk-fails: {assertions: [if-backed-up], injects: [wipe-orders]}
scripts:
  morning: {start_time: 0, end_time: 5 s, speed: 1, events: {disk-fails: 2 s}}
stories:
  bad-day: {scripts: [morning]}

# The response. `restore` waits for the event that its objective's window names.
workflows:
  respond:
    start: back-up
    timeout: 60
    steps:
      back-up: {type: objective, objective: keep-a-copy, on_success: restore}
      restore: {type: retry, objective: get-orders-back, max_attempts: 3, on_success: done}
      done: {type: end}

# The score: a condition measures a proposition, an assertion says when that must hold, and an objective lists those.
objectives:
  keep-a-copy:
    entity: crew
    success: {assertions: [ends-backed-up]}
  get-orders-back:
    entity: crew
    success: {assertions: [ends-complete]}
    window: {events: [disk-fails]}
  stay-open:
    entity: crew
    success: {assertions: [always-open]}
    window: {stories: [bad-day]}

assertions:
  if-backed-up: {proposition: backed-up, role: precondition}
  ends-backed-up: {proposition: backed-up, role: postcondition}
  ends-complete: {proposition: complete, role: postcondition}
  always-open: {proposition: open, role: invariant}

propositions:
  backed-up:
    description: There is a backup.
    subjects: [nodes.shop]
    basis: observed_state
    predicate: {kind: presence, property: backup, semantic_ref: "urn:reeve:example:backup"}
    evidence_requirements: [probe-output]
  complete:
    description: All three orders are there.
    subjects: [nodes.shop]
    basis: observed_state
    predicate:
      kind: number
      property: orders
      semantic_ref: "urn:reeve:example:orders"
      expected: 3
      unit: count
      unit_semantic_ref: "urn:reeve:example:count"
    evidence_requirements: [probe-output]
  open:
    description: The sign says that the shop is open.
    subjects: [nodes.shop]
    basis: observed_state
    predicate: {kind: string, property: sign, semantic_ref: "urn:reeve:example:sign", expected: open}
    evidence_requirements: [probe-output]

conditions:
  find-backup: {proposition: backed-up, command: test -s /srv/backup, interval: 5}
  count-orders: {proposition: complete, command: wc -l </srv/orders, interval: 5}
  read-sign: {proposition: open, command: cat /srv/sign, interval: 1}

evidence_requirements:
  probe-output:
    source_class: scenario_state
    scope: run
    window: run
    channel: log
    sensitivity: plain
    redaction: none
    integrity: checksum
    retention: run_lifetime
    loss_disclosure: required
