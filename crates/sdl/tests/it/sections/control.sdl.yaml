name: supervised
nodes:
  desk: {type: compute}
content:
  order: {type: file, target: desk, path: /order.txt, text: Stop.}
  minutes: {type: file, target: desk, path: /minutes.txt, text: Agreed.}
entities:
  staff: {role: blue}
  management: {role: white}
agents:
  ada: {entity: staff, authority_anchors: [staff], operating_scope: [desk], observation_boundaries: [inbox]}
  boss: {entity: management, authority_anchors: [management], operating_scope: [nodes.desk]}
injects:
  memo: {description: A memo arrives.}
events:
  post: {injects: [memo]}
scripts:
  morning: {start_time: 0, end_time: 60, speed: 1, events: {post: 5}}
stories:
  day: {scripts: [morning]}
observation_boundaries:
  inbox:
    projection_basis: mail
    observable_refs: [content.order]
    redaction_policy: none
    latency_profile: immediate
    view_rules:
      - {information_ref: content.order, boundary_class: instruction, disposition: disclosed, visibility_basis: addressed, disclosure_rule: sent}
time_domains:
  turns: {kind: logical, tick_period_seconds: {numerator: 1, denominator: 1}, epoch: run_start, description: Turns.}
clocks:
  turn: {time_domain_ref: turns, authority_kind: runtime, authority_ref: engine, monotonicity: strict, description: The turn.}
temporal_constraints:
  early:
    constraint_kind: window
    clock_ref: turn
    subject_refs: [behavior_specifications.shift.participant_inject_deliveries.directive]
    start: {tick: 0}
    end: {tick: 9, microstep: 1}
    description: Early on.
evidence_requirements:
  receipt:
    source_refs: behavior_specifications.shift.participant_inject_deliveries.directive
    scope_refs: [minutes]
    window: the run
    channel: participant_output
    sensitivity: plain
    redaction: none
    integrity: none
    retention: not_retained
    loss_disclosure: best_effort
behavior_specifications:
  shift:
    semantic_version: "2"
    participant_refs: [ada]
    observation_boundary_refs: [inbox]
    authority_scope_refs: [desk]
    behavior_mode: mixed-control
    mixed_control:
      participant_ref: ada
      policy_revision: "2"
      order_strategy: total-effective-order
      initial_state_ref: alone
      dispositions:
        duplicate: idempotent-if-equivalent
        stale: reject-no-state-change
        revoked: reject-no-state-change
        late: reject-no-state-change
        concurrent: order-then-revalidate
        conflict: reject-no-state-change
      controller_states:
        alone:
          controller_ref: self
          authority_basis_refs: [staff]
          scope_refs: [desk]
          policy_revision: "2"
          valid_from_order: 0
          valid_until_order: 9
          authority_status: active
          evidence_refs: [minutes]
        led:
          controller_ref: boss
          authority_basis_refs: [management]
          scope_refs: [desk]
          policy_revision: "2"
          valid_from_order: 2
          valid_until_order: 9
          authority_status: active
          evidence_refs: [minutes]
      transitions:
        ask:
          transition_kind: proposal
          from_state_ref: alone
          to_state_ref: alone
          policy_revision: "2"
          expected_state_revision: 0
          resulting_state_revision: 1
          effective_order: 1
          valid_from_order: 0
          valid_until_order: 9
          evidence_refs: [minutes]
        direct:
          transition_kind: external-direction
          from_state_ref: alone
          to_state_ref: led
          policy_revision: "2"
          expected_state_revision: 1
          resulting_state_revision: 2
          effective_order: 2
          valid_from_order: 0
          valid_until_order: 9
          proposal_ref: ask
          proposal_revision: 1
          evidence_refs: [minutes]
        release:
          transition_kind: handoff
          from_state_ref: led
          to_state_ref: alone
          policy_revision: "2"
          expected_state_revision: 2
          resulting_state_revision: 3
          effective_order: 3
          valid_from_order: 0
          valid_until_order: 9
          evidence_refs: [minutes]
          completion_evidence_refs: [minutes]
    participant_inject_deliveries:
      directive:
        participant_ref: ada
        inject_ref: memo
        occurrence: {event_ref: post, script_ref: morning, story_ref: day}
        source_item_ref: order
        result_item_ref: order
        observation_boundary_ref: inbox
        delivery_kind: external-direction
        delivery_policy:
          policy_ref: memos
          policy_revision: "2"
          exposure_policy_ref: private
          audience_scope_ref: recipient
          visibility_basis_ref: addressed
          disclosure_basis_ref: sent
        order_basis: orchestration-occurrence-and-shared-time
        temporal_constraint_refs: [early]
        evidence_requirement_refs: [receipt]
        failure_disposition: reject-no-delivery
        control_transition_ref: direct
        controller_ref: boss
        control_authority_scope_refs: [nodes.desk]
        control_effective_order: 2
        control_valid_from_order: 0
        control_valid_until_order: 9
        control_evidence_refs: [content.minutes]
