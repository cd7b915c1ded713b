//! Agents, and what says how they act and what they see.

mod agent;
mod autonomy;
mod behavior;
mod budget;
mod control;
mod delivery;

use std::collections::HashSet;

use super::{items, literals};
use crate::{Section, name::is_variable, semantic::Checker};

pub(super) fn check(checker: &mut Checker<'_>) {
    agent::check(checker);
    interactions(checker);
    boundaries(checker);
    outcomes(checker);
    behavior::check(checker);
}

fn interactions(checker: &mut Checker<'_>) {
    for (name, action) in &checker.document.action_contracts {
        for (index, interaction) in action.interactions.iter().enumerate() {
            let place = format!("/action_contracts/{name}/interactions/{index}");
            let related = &interaction.related_actions;
            checker.all_declared(Section::ActionContracts, related, format_args!("{place}/related_actions"));
            checker.resolve_target(&interaction.target, format_args!("{place}/target"));
            for (place, state) in items(&place, "shared_state_refs", &interaction.shared_state_refs) {
                checker.resolve_target(state, format_args!("{place}"));
            }
        }
    }
}

/// A boundary's rules and transitions speak only of what it lists.
fn boundaries(checker: &mut Checker<'_>) {
    for (name, boundary) in &checker.document.observation_boundaries {
        let listed: HashSet<_> = boundary.information().collect();
        let evidence: HashSet<_> = boundary.evidence_refs.iter().map(String::as_str).collect();
        let rules = boundary.view_rules.iter().map(|it| ("view_rules", &it.information_ref, &it.evidence_refs));
        let steps =
            boundary.view_transitions.iter().map(|it| ("view_transitions", &it.information_ref, &it.evidence_refs));
        for (index, (field, information, proofs)) in rules.enumerate().chain(steps.enumerate()) {
            let place = format!("/observation_boundaries/{name}/{field}/{index}");
            checker.require(
                listed.contains(information) || is_variable(information),
                &format!("{place}/information_ref"),
                "this is not among the boundary's `observable_refs`, `hidden_refs` or `evidence_refs`",
            );
            for (place, proof) in literals(&place, "evidence_refs", proofs) {
                checker.require(evidence.contains(proof), &place, "this is not among the boundary's `evidence_refs`");
            }
        }
    }
}

fn outcomes(checker: &mut Checker<'_>) {
    for (name, rule) in &checker.document.outcome_interpretation_rules {
        let sources = rule.source_bindings.iter().map(|it| ("source_bindings", it.section(), &it.r#ref));
        let targets = rule.target_bindings.iter().map(|it| ("target_bindings", it.section(), &it.r#ref));
        for (index, (field, section, reference)) in sources.enumerate().chain(targets.enumerate()) {
            if let Some(section) = section {
                checker.declared(
                    section,
                    reference,
                    format_args!("/outcome_interpretation_rules/{name}/{field}/{index}/ref"),
                );
            }
        }
    }
}
