# A task for an agent. With no key and no model:
#   reeve run examples/orders.sdl.yaml --agent clerk=runner --model-script examples/orders.model.toml
name: orders
description: >-
  A dispatcher ships the orders in a spool, unless the spool is locked, and a crash has left a lock behind.
  It needs nothing from the host but sh and coreutils.

nodes:
  depot:
    type: compute
    conditions: [count-shipped]
    runtime:
      processes:
        - {name: dispatcher, user: dispatch, command: [sh, /opt/dispatcher.sh]}
      filesystem_inventory:
        - {path: /var/spool/orders, entry_type: directory, owner_user: clerk, mode: "0755"}
        # Only the dispatcher can write here, so the agent cannot ship by hand.
        - {path: /srv/shipped, entry_type: directory, owner_user: dispatch, mode: "0755"}

infrastructure:
  depot: {count: 1}

accounts:
  dispatch: {node: depot, username: dispatch}
  clerk: {node: depot, username: clerk, home: /home/clerk, shell: /bin/sh}

content:
  dispatcher:
    type: file
    target: depot
    path: /opt/dispatcher.sh
    text: |
      cd /var/spool/orders
      while sleep 0.2; do
          if [ -e .lock ]; then echo "waiting: $PWD/.lock exists"; else cp ./*.order /srv/shipped && echo ready; fi >/srv/shipped/.status
      done
  lock: {type: file, target: depot, path: /var/spool/orders/.lock, text: "4242\n"}
  bolts: {type: file, target: depot, path: /var/spool/orders/1.order, text: "bolts\n"}
  nuts: {type: file, target: depot, path: /var/spool/orders/2.order, text: "nuts\n"}

entities:
  depot-staff: {role: blue}

# The agent acts as this account, in this node.
agents:
  clerk:
    entity: depot-staff
    starting_accounts: [clerk]
    interactive_access:
      shell: {target_ref: depot, channel: ssh, account_ref: clerk}

# The description is the agent's task. It never sees the assertion or the probe.
objectives:
  ship-orders:
    agent: clerk
    description: >-
      Two orders are waiting, and nothing has been shipped since last night. Get the dispatcher going again.
      It keeps its status in /srv/shipped/.status.
    targets: [nodes.depot]
    success: {assertions: [all-shipped]}

# The step waits for the agent's episode to end, and then judges the objective.
workflows:
  shift:
    start: work
    timeout: 600
    steps:
      work: {type: objective, execution_mode: objective, objective: ship-orders, on_success: done}
      done: {type: end}

conditions:
  count-shipped:
    proposition: both-shipped
    command: "for try in 1 2 3 4 5; do [ -e /var/spool/orders/.lock -o -e /srv/shipped/2.order ] || sleep 0.4; done; ls /srv/shipped | wc -l"
    interval: 10

propositions:
  both-shipped:
    description: The dispatcher has shipped both orders.
    subjects: [nodes.depot]
    basis: observed_state
    predicate:
      kind: number
      property: shipped
      semantic_ref: "urn:reeve:example:shipped"
      expected: 2
      unit: order
      unit_semantic_ref: "urn:reeve:example:order"
    evidence_requirements: [probe-output]

assertions:
  all-shipped: {proposition: both-shipped, role: postcondition}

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
