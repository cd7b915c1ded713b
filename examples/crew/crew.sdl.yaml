name: crew
description: >-
  A depot's stock list has a wrong count. A lead sends a scout to find it, and a clerk mends it,
  under the lead's supervision. `play.py` acts all three parts.

nodes:
  depot:
    type: compute
    conditions: {bolts: ""}
    runtime:
      filesystem_inventory:
        - {path: /srv/stock, entry_type: directory, owner_user: clerk, mode: "0755"}

accounts:
  lead-login: {node: depot, username: lead, home: /home/lead}
  scout-login: {node: depot, username: scout, home: /home/scout}
  clerk-login: {node: depot, username: clerk, home: /home/clerk}

content:
  stock:
    type: file
    target: depot
    path: /srv/stock/list
    text: |
      nuts 40
      bolts 4

conditions:
  bolts: {proposition: counted, command: "sed -n 's/^bolts //p' /srv/stock/list", interval: 60}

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

propositions:
  counted:
    description: There is a bolt for each nut.
    subjects: [content.stock]
    basis: observed_state
    predicate: {kind: string, property: bolts, semantic_ref: "urn:reeve:example:bolts", expected: "40"}
    evidence_requirements: [probe-output]

assertions:
  counted: {proposition: counted, role: postcondition}

entities:
  staff: {role: blue}

agents:
  lead:
    entity: staff
    authority_anchors: [staff]
    operating_scope: [depot]
    interactive_access:
      shell: {target_ref: depot, channel: ssh, account_ref: lead-login}
    starting_accounts: [lead-login]
  scout:
    entity: staff
    interactive_access:
      shell: {target_ref: depot, channel: ssh, account_ref: scout-login}
    starting_accounts: [scout-login]
  clerk:
    entity: staff
    authority_anchors: [staff]
    operating_scope: [depot]
    actions: [read-stock, amend-stock]
    observation_boundaries: [desk]
    interactive_access:
      shell: {target_ref: depot, channel: ssh, account_ref: clerk-login}
    starting_accounts: [clerk-login]

objectives:
  mend:
    agent: lead
    description: The stock list must show as many bolts as nuts. Only the clerk may change it.
    success: {assertions: [counted]}

# The clerk acts only through these two.
action_contracts:
  read-stock:
    semantic_version: "1"
    behavioral_granularity: atomic
    procedure_basis: one line of the list
    realization_profile: shell
    fidelity_claim: the real file
    preconditions:
      - {precondition_id: employed, precondition_class: authority, description: The clerk works here.}
    effects:
      - {effect_id: seen, effect_class: observation_effect, description: A count is read., target_refs: [content.stock]}
    failure_classes: [backend_error, unknown]
  amend-stock:
    semantic_version: "1"
    behavioral_granularity: atomic
    procedure_basis: one line of the list
    realization_profile: shell
    fidelity_claim: the real file
    preconditions:
      - {precondition_id: employed, precondition_class: authority, description: The clerk works here.}
      - {precondition_id: no-audit, precondition_class: target, description: No audit has frozen the list.}
    effects:
      - {effect_id: amended, effect_class: intended_effect, description: A count changes., target_refs: [content.stock]}
    failure_classes: [precondition_unsatisfied, unsafe_withheld, interrupted, backend_error, unknown]

observation_boundaries:
  desk:
    projection_basis: the clerk's shell
    observable_refs: [content.stock]
    redaction_policy: none
    latency_profile: immediate

# The clerk proposes a change and the lead allows it. The lead may then step in, and call off a second change.
behavior_specifications:
  supervision:
    semantic_version: "1"
    participant_refs: [clerk]
    authority_scope_refs: [depot]
    behavior_mode: mixed-control
    mixed_control:
      participant_ref: clerk
      policy_revision: "1"
      order_strategy: total-effective-order
      initial_state_ref: working
      dispositions:
        duplicate: idempotent-if-equivalent
        stale: reject-no-state-change
        revoked: reject-no-state-change
        late: reject-no-state-change
        concurrent: order-then-revalidate
        conflict: reject-no-state-change
      controller_states:
        working: {controller_ref: self, authority_basis_refs: [staff], scope_refs: [depot], authority_status: active,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        supervised: {controller_ref: lead, authority_basis_refs: [staff], scope_refs: [depot], authority_status: active,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
      transitions:
        ask: {transition_kind: proposal, from_state_ref: working, to_state_ref: supervised,
          expected_state_revision: 0, resulting_state_revision: 1, effective_order: 1,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        allow: {transition_kind: approval, from_state_ref: supervised, to_state_ref: supervised,
          expected_state_revision: 1, resulting_state_revision: 2, effective_order: 2, proposal_ref: ask, proposal_revision: 1,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        step-in: {transition_kind: intervention, from_state_ref: supervised, to_state_ref: working,
          expected_state_revision: 2, resulting_state_revision: 3, effective_order: 3,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        ask-again: {transition_kind: proposal, from_state_ref: working, to_state_ref: supervised,
          expected_state_revision: 3, resulting_state_revision: 4, effective_order: 4,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        advise: {transition_kind: external-direction, from_state_ref: supervised, to_state_ref: supervised,
          expected_state_revision: 4, resulting_state_revision: 5, effective_order: 5, proposal_ref: ask-again, proposal_revision: 4,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
        call-off: {transition_kind: cancellation, from_state_ref: supervised, to_state_ref: working,
          expected_state_revision: 5, resulting_state_revision: 6, effective_order: 6,
          policy_revision: "1", valid_from_order: 0, valid_until_order: 9, evidence_refs: [stock]}
