use super::{AUTONOMOUS, CONTROL, PARTICIPANTS, changed, errors, refuses_each};
use crate::support::load;

#[test]
fn an_agent_names_only_what_exists() {
    refuses_each(
        PARTICIPANTS,
        &[
            ("    entity: staff\n", "", "needs `entity` or `affiliations`"),
            (
                "actions: [close-ticket, read-ticket]",
                "actions: [close-ticket, read-ticket, nap]",
                "`nap` is not declared",
            ),
            ("allowed_subnets: [lan]", "allowed_subnets: [desk]", "needs a switch"),
            ("services: [tickets]", "services: [mail]", "no node has a service"),
            ("operating_scope: [desk,", "operating_scope: [clerk,", "is not a compute node, a network"),
            ("    starting_accounts: [clerk]\n", "", "among the agent's `starting_accounts`"),
            (
                "      shell:",
                "      twin: {target_ref: nodes.desk, channel: SSH}\n      shell:",
                "already has this channel",
            ),
        ],
    );
}

#[test]
fn an_agent_may_be_spelt_as_in_raes_8() {
    let newer = changed(PARTICIPANTS, "entity: staff", "affiliations: [staff]");
    assert_eq!(Vec::from_iter(load(&newer).agents["ada"].entities()), ["staff"]);
    assert_eq!(errors(&changed(&newer, "affiliations: [staff]", "role: blue")), [""; 0]);
    refuses_each(
        &newer,
        &[
            ("affiliations: [staff]", "affiliations: [staff]\n    role: red", "no agent has this role"),
            ("agents:\n", "agents:\n  bob: {entity: staff}\n", "spelt for RAES 8.1.0"),
        ],
    );
}

#[test]
fn an_action_contract_agrees_with_itself() {
    refuses_each(
        PARTICIPANTS,
        &[
            (", target_refs: [tickets]", "", "needs `target_refs`"),
            ("[timeout, backend_error]", "[timeout]", "not among the action's `failure_classes`"),
            ("precondition_class: authority", "precondition_class: temporal", "needs `temporal_contracts`"),
            (
                "merge_rule_ref: first-wins",
                "merge_rule_ref: first-wins\n        commutative: true",
                "takes no `merge_rule_ref`",
            ),
            ("event_points: [deadline, end]", "event_points: [deadline, start]", "`end`, `observed` or `effective`"),
            ("        duration_ref: hour\n", "", "needs `duration_ref`"),
            ("backend_disclosure_refs: [paced]", "backend_disclosure_refs: [other]", "`backend_timing_disclosures`"),
            ("default: 2", "default: 2.0", "not of the argument's type"),
            ("maximum: 3", "maximum: 2", "outside its bounds"),
            ("allowed_values: [done, spam]", "allowed_values: [spam]", "not in `allowed_values`"),
            ("default: [\" done \"]", "default: done", "must be a list"),
            ("omission: use_default", "omission: reject", "go together"),
        ],
    );
}

#[test]
fn a_boundary_shows_nothing_that_it_hides() {
    refuses_each(
        PARTICIPANTS,
        &[
            ("observable_refs: [desk,", "observable_refs: [answer,", "is not observable"),
            ("hidden_refs: [answer]", "hidden_refs: []", "not among the boundary's"),
            ("disposition: hidden, visibility", "disposition: observable, visibility", "cannot be `observable`"),
            ("        disclosure_rule: after the end\n", "", "needs a `disclosure_rule`"),
            ("from_disposition: hidden", "from_disposition: concealed", "the information is `hidden`"),
            ("transition_kind: disclosure", "transition_kind: discovery", "leads to `discovered`"),
            ("episode_close", "action_attempted", "`action_instance_id`"),
        ],
    );
}

#[test]
fn a_behavior_grants_no_more_than_its_participants_have() {
    refuses_each(
        PARTICIPANTS,
        &[
            ("actions: [close-ticket, read-ticket]", "actions: [close-ticket]", "the `actions` of `ada`"),
            ("action_contract_refs: [close-ticket, read-ticket]", "action_contract_refs: [close-ticket]", "of `shift`"),
            ("tool_ref: manual", "tool_ref: desk", "an entry of `content`"),
            (
                "      lookup:",
                "      other: {action_contract_refs: [read-ticket], observation_boundary_refs: [screen]}\n      lookup:",
                "needs a view rule",
            ),
            ("behavior_mode: scripted", "behavior_mode: mixed-control", "go together"),
            ("[effects,", "[telepathy,", "features of a participant runtime"),
            ("runtime-snapshot-v1", "runtime-snapshot-v9", "published contracts"),
            ("ref: close-ticket", "ref: nap", "`nap` is not declared"),
            (", provenance_refs: [manual]", "", "needs `provenance_refs`"),
        ],
    );
}

#[test]
fn control_passes_in_order_and_within_authority() {
    refuses_each(
        CONTROL,
        &[
            ("effective_order: 3", "effective_order: 2", "another transition has this order"),
            ("effective_order: 1\n", "effective_order: \"1\"\n", "without quotes"),
            (
                "expected_state_revision: 2\n          resulting_state_revision: 3",
                "expected_state_revision: 5\n          resulting_state_revision: 6",
                "no earlier transition",
            ),
            ("proposal_ref: ask", "proposal_ref: release", "of the kind `proposal`"),
            ("valid_from_order: 2", "valid_from_order: 3", "both states must be valid"),
            ("authority_status: active", "authority_status: revoked", "revoked"),
            ("authority_basis_refs: [management]", "authority_basis_refs: [staff]", "`authority_anchors` of `boss`"),
            ("operating_scope: [nodes.desk]", "operating_scope: [order]", "`operating_scope` of `boss`"),
        ],
    );
}

#[test]
fn a_delivered_inject_occurs_is_seen_and_restates_its_transition() {
    refuses_each(
        CONTROL,
        &[
            ("post: {injects: [memo]}", "post: {}", "does not have the inject"),
            ("result_item_ref: order", "result_item_ref: minutes", "needs a view rule"),
            ("disclosure_basis_ref: sent", "disclosure_basis_ref: leaked", "the two bases"),
            ("delivery_kind: external-direction", "delivery_kind: disclosure", "takes no `controller_ref`"),
            ("control_effective_order: 2", "control_effective_order: 3", "disagrees with the control transition"),
            ("start: {tick: 0}", "start: {tick: 2, microstep: 1}", "admit `control_effective_order`"),
            ("scope_refs: [minutes]", "scope_refs: [order]", "must cover"),
        ],
    );
}

#[test]
fn clocks_and_their_policies_fit_together() {
    refuses_each(
        AUTONOMOUS,
        &[
            ("{numerator: 1, denominator: 10}", "{numerator: 2, denominator: 20}", "lowest terms"),
            ("epoch: unix", "epoch: run_start", "counts from `unix`"),
            ("monotonicity: non_decreasing", "monotonicity: may_jump", "go together"),
            ("    supports_reset: true\n", "", "needs `supports_reset: true`"),
            ("mapping_kind: affine_rational", "mapping_kind: identity", "neither scale nor offset"),
            (
                "  to-wall:",
                "  back: {source_domain_ref: wall, target_domain_ref: model, mapping_kind: affine_rational, description: x}\n  to-wall:",
                "in a circle",
            ),
            ("[poller, agents.shopper]", "[poller]", "exactly two"),
            ("end: {tick: 600}", "end: {tick: -1}", "before `start`"),
        ],
    );
}

#[test]
fn an_autonomous_policy_can_be_driven_within_its_budget() {
    refuses_each(
        AUTONOMOUS,
        &[
            ("role: green", "role: red", "must be `green`"),
            ("behavior_history, ", "", "needs `behavior_history`"),
            ("participant_refs: [shopper]", "participant_refs: [shopper, poller]", "already drives"),
            ("cadence_ticks: 10", "cadence_ticks: 7", "misses this cadence"),
            ("temporal_constraint_refs: [beat]", "temporal_constraint_refs: [open]", "must be a `cadence`"),
            ("minimum_ticks: 5", "minimum_ticks: 4", "multiples of the clock's step"),
            ("weight: 3", "weight: 3, depends_on: [buy]", "`look` → `buy` → `look`"),
            ("execution/v3", "execution/v2", "go together"),
            ("max_in_flight: 2", "max_in_flight: 3", "`max_in_flight` as its limit"),
            ("limit: 5", "limit: 10", "lower limit than its children"),
            ("unit: bytes", "unit: tokens", "is `bytes`"),
            ("target_refs: [nodes.web.services.site]", "target_refs: [page]", "a tenant that owns or shares"),
        ],
    );
}
