name: help-desk
nodes:
  lan: {type: switch}
  desk: {type: compute, services: [{name: tickets, port: 80}]}
infrastructure:
  lan: {count: 1}
  desk: {links: [lan]}
accounts:
  clerk: {username: clerk, node: desk}
content:
  manual: {type: file, target: desk, path: /manual.txt, text: Read me.}
entities:
  staff: {role: blue}
agents:
  ada:
    entity: staff
    actions: [close-ticket, read-ticket]
    starting_accounts: [clerk]
    allowed_subnets: [lan]
    initial_knowledge: {hosts: [desk], subnets: [lan], services: [tickets], accounts: [clerk]}
    authority_anchors: [staff]
    operating_scope: [desk, tickets, manual]
    observation_boundaries: [screen]
    interactive_access:
      shell: {target_ref: desk, channel: ssh, account_ref: clerk}
action_contracts:
  read-ticket:
    semantic_version: 1.0.0
    behavioral_granularity: atomic
    procedure_basis: the manual
    realization_profile: web
    fidelity_claim: exact
    preconditions: [{precondition_id: signed-in, precondition_class: authority, description: Signed in.}]
    effects: [{effect_id: nothing, effect_class: no_effect, description: Nothing changes.}]
    failure_classes: [timeout]
  close-ticket:
    semantic_version: 1.0.0
    lifecycle_state: draft
    behavioral_granularity: procedure
    procedure_basis: the manual
    realization_profile: web
    fidelity_claim: exact
    arguments:
      priority:
        value_type: integer
        default: 2
        allowed_values: [1, 2, 3]
        minimum: 1
        maximum: 3
        normalization: identity
        normalization_disclosure_ref: as-typed
        omission: use_default
        omission_disclosure_ref: optional
        default_disclosure_ref: middle
        loss_disclosure_ref: lossless
      labels:
        value_type: string
        cardinality: many
        default: [" done "]
        allowed_values: [done, spam]
        min_length: 2
        max_length: 4
        min_items: 1
        max_items: 2
        normalization: trim
        normalization_disclosure_ref: trimmed
        omission: use_default
        omission_disclosure_ref: optional
        default_disclosure_ref: done
        loss_disclosure_ref: lossless
    preconditions:
      - {precondition_id: in-hours, precondition_class: temporal, description: The desk is open., support_refs: [desk]}
    effects:
      - {effect_id: closed, effect_class: intended_effect, description: It is closed., target_refs: [tickets]}
    observation_expectations: [banner]
    failure_classes: [timeout, backend_error]
    backend_failure_mappings: [{backend_error_code: "503", failure_class: backend_error, diagnostic: Try later.}]
    interactions:
      - interaction_class: contention
        target: desk
        rationale: Two clerks may close one ticket.
        related_actions: [read-ticket]
        shared_state_refs: [nodes.desk.services.tickets]
        merge_rule_ref: first-wins
    temporal_contracts:
      - temporal_id: due
        temporal_kind: deadline
        time_domain: scenario_time
        clock_authority: runtime
        event_points: [deadline, end]
        description: Within the hour.
        window_ref: shift
        duration_ref: hour
        reset_boundary: episode
        replay_boundary: episode
        randomization_basis: none
        ordering_basis: submission
        backend_disclosure_refs: [paced]
    backend_timing_disclosures:
      - disclosure_id: paced
        disclosure_kind: pacing
        support_mode: bounded
        description: Checked each second.
        affected_temporal_ids: [due]
        limitations: [one second]
observation_boundaries:
  screen:
    projection_basis: the clerk's screen
    observable_refs: [desk, behavior_specifications.shift.tool_affordances.lookup]
    hidden_refs: [answer]
    evidence_refs: [audit]
    redaction_policy: none
    latency_profile: immediate
    view_rules:
      - information_ref: behavior_specifications.shift.tool_affordances.lookup
        boundary_class: tool_output
        disposition: observable
        visibility_basis: on screen
      - {information_ref: answer, boundary_class: private_answer_key, disposition: hidden, visibility_basis: sealed}
      - {information_ref: audit, boundary_class: archival_evidence, disposition: evidence_only, visibility_basis: log, evidence_refs: [audit]}
    view_transitions:
      - transition_id: reveal
        transition_kind: disclosure
        information_ref: answer
        trigger: the end
        effective_from: the end
        effective_order: 1
        history_event_type: episode_close
        from_disposition: hidden
        to_disposition: disclosed
        disclosure_rule: after the end
        evidence_refs: [audit]
        certainty: certain
        latency_profile: immediate
outcome_interpretation_rules:
  progress:
    semantic_version: 1.0.0
    participant_scope: participant_local
    observation_point_basis: each action
    interpretation_basis: a closed ticket is progress
    source_bindings:
      - {source_id: closing, source_layer: participant_action_outcome, ref: close-ticket, interpretation_role: cause}
      - {source_id: step, source_layer: subtask, ref: first, interpretation_role: context, provenance_refs: [manual]}
    target_bindings:
      - {target_id: points, target_layer: reward_signal, ref: score, relation: raises, governance_ref: rules}
    evidence_refs: [audit]
    limitations: [counts only tickets]
behavior_specifications:
  shift:
    semantic_version: 1.0.0
    participant_role_refs: [blue]
    action_contract_refs: [close-ticket, read-ticket]
    observation_boundary_refs: [screen]
    outcome_interpretation_rule_refs: [progress]
    authority_scope_refs: [desk]
    behavior_mode: scripted
    backend_feature_support_refs: [effects, contention, participant_intervention, "x-shop:macros"]
    evidence_contract_refs: [runtime-snapshot-v1]
    tool_affordances:
      lookup: {tool_ref: manual, action_contract_refs: [read-ticket], observation_boundary_refs: [screen]}
    extensions: {"x-shop:theme": {colour: [1, green]}}
