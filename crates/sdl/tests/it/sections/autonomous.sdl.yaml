name: background-users
nodes:
  web: {type: compute, services: [{name: site, port: 80}]}
deployment_tenants:
  shop: {}
deployment_cells:
  all: {tenant_ref: shop, node_refs: [web], cross_tenant_isolation: default_deny}
entities:
  public: {role: green}
agents:
  poller: {entity: public, actions: [browse], observation_boundaries: [page]}
  shopper: {entity: public, actions: [browse], observation_boundaries: [page]}
action_contracts:
  browse:
    semantic_version: 1.0.0
    behavioral_granularity: atomic
    procedure_basis: a request
    realization_profile: web
    fidelity_claim: exact
    preconditions: [{precondition_id: up, precondition_class: target, description: The site is up.}]
    effects:
      - {effect_id: hit, effect_class: side_effect, description: It is logged., target_refs: [nodes.web.services.site]}
    failure_classes: [timeout]
observation_boundaries:
  page: {projection_basis: the page, observable_refs: [web], redaction_policy: none, latency_profile: immediate}
time_domains:
  model: {kind: simulated, tick_period_seconds: {numerator: 1, denominator: 10}, epoch: scenario_start, description: Model time.}
  wall: {kind: wall_clock, tick_period_seconds: {numerator: 1, denominator: 1}, epoch: unix, visibility: evidence_only, description: Real time.}
time_domain_mappings:
  to-wall:
    source_domain_ref: model
    target_domain_ref: wall
    mapping_kind: affine_rational
    scale: {numerator: 1, denominator: 10}
    offset_ticks: -5
    description: Ten ticks a second.
clocks:
  main:
    time_domain_ref: model
    authority_kind: runtime
    authority_ref: engine
    monotonicity: non_decreasing
    supports_pause: true
    supports_reset: true
    description: The main clock.
time_progression_policies:
  steps:
    clock_ref: main
    advancement_mode: stepped
    synchronization_mode: barrier
    step_ticks: 5
    reset_behavior: new_segment_zero
    replay_behavior: unsupported
    description: Five ticks at a time.
temporal_constraints:
  beat: {constraint_kind: cadence, clock_ref: main, subject_refs: [poller], cadence_ticks: 10, start: {tick: 5}, description: Each second.}
  open: {constraint_kind: window, clock_ref: main, subject_refs: [shopping], start: {tick: 0}, end: {tick: 600}, description: Opening hours.}
  sequence: {constraint_kind: precedence, clock_ref: main, subject_refs: [poller, agents.shopper], description: One first.}
behavior_specifications:
  polling:
    semantic_version: 1.0.0
    participant_refs: [poller]
    action_contract_refs: [browse]
    observation_boundary_refs: [page]
    backend_feature_support_refs: [action_contracts, autonomous_execution, behavior_history, observation_boundaries, temporal_contracts]
    autonomous_execution:
      participant_implementation_ref: robot
      clock_ref: main
      progression_policy_ref: steps
      temporal_constraint_refs: [beat]
      action_order: [browse]
      observation_boundary_ref: page
      max_action_attempts: 10
      evaluation_authority: {mode: none}
  shopping:
    semantic_version: 1.0.0
    participant_refs: [shopper]
    action_contract_refs: [browse]
    observation_boundary_refs: [page]
    backend_feature_support_refs: [action_contracts, autonomous_execution, behavior_history, observation_boundaries, temporal_contracts]
    autonomous_execution:
      profile: participant-autonomous-execution/v3
      participant_implementation_ref: robot
      clock_ref: main
      progression_policy_ref: steps
      work_window_refs: [open]
      observation_boundary_ref: page
      stochastic_control_ref: dice
      selection_strategy: weighted
      timing: {minimum_ticks: 5, maximum_ticks: 20}
      outside_window_disposition: skip
      empty_eligible_disposition: wait
      action_candidates:
        look: {action_ref: browse, weight: 3}
        buy: {action_ref: browse, weight: 1, depends_on: [look], retryable_failure_classes: [timeout], max_retries: 2}
      max_occurrences: 5
      max_action_attempts: 10
      max_in_flight: 2
      failure_policy: continue
      evaluation_authority: {mode: none}
      resource_budget:
        policy_id: thrift
        owners:
          me: {kind: participant, ref: shopper}
          us: {kind: deployment_tenant, ref: shop}
        fairness: {policy: fair, priority_class: low, weight: 1, protected: false, borrowing: none, reclaim: none, max_queue_ticks: 0, starvation_bound_ticks: 9}
        dimensions:
          rate:
            {owner_ref: me, pool_ref: rate, resource_kind: action_rate, unit: actions,
             accounting_mode: windowed_counter, meter_profile_ref: m,
             limit: 5, reservation: 1, reset: episode, window_ticks: 10, parent_budget_ref: all-rate}
          all-rate:
            {owner_ref: us, pool_ref: all-rate, resource_kind: action_rate, unit: actions,
             accounting_mode: windowed_counter, meter_profile_ref: m,
             limit: 9, reservation: 1, reset: run, window_ticks: 10}
          flight:
            {owner_ref: me, pool_ref: flight, resource_kind: concurrent_actions, unit: actions,
             accounting_mode: reservable_gauge, meter_profile_ref: m,
             limit: 2, reservation: 1, reset: run}
          disk:
            {owner_ref: me, pool_ref: disk, resource_kind: storage_growth, unit: bytes,
             accounting_mode: growth_counter, meter_profile_ref: m,
             limit: 9, reservation: 1, reset: reconciled}
          words:
            {owner_ref: me, pool_ref: words, resource_kind: inference_tokens, unit: tokens,
             accounting_mode: cumulative_counter, meter_profile_ref: m,
             limit: 9, reservation: 1, reset: run}
          pictures:
            {owner_ref: me, pool_ref: pictures, resource_kind: image_generations, unit: images,
             accounting_mode: cumulative_counter, meter_profile_ref: m,
             limit: 9, reservation: 1, reset: run}
          chips:
            {owner_ref: me, pool_ref: chips, resource_kind: accelerator, unit: accelerator_milliseconds,
             accounting_mode: lease, meter_profile_ref: m,
             limit: 9, reservation: 1, reset: run}
