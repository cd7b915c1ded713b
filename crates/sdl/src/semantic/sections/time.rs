//! Clocks, and what refers to them.

use std::collections::{HashMap, HashSet};

use super::items;
use crate::{Section, graph, model::TimeMappingKind, semantic::Checker};

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    for (name, clock) in &document.clocks {
        let place = format!("/clocks/{name}/time_domain_ref");
        checker.get_literal(Section::TimeDomains, &document.time_domains, &clock.time_domain_ref, &place);
    }
    mappings(checker);
    policies(checker);
    constraints(checker);
}

fn mappings(checker: &mut Checker<'_>) {
    let (document, mut pairs) = (checker.document, HashSet::new());
    for (name, mapping) in &document.time_domain_mappings {
        let (place, source, target) =
            (format!("/time_domain_mappings/{name}"), &mapping.source_domain_ref, &mapping.target_domain_ref);
        checker.require(pairs.insert((source, target)), &place, "another mapping joins the same two time domains");
        let ends = [("source", source), ("target", target)].map(|(end, name)| {
            checker.get_literal(
                Section::TimeDomains,
                &document.time_domains,
                name,
                &format!("{place}/{end}_domain_ref"),
            )
        });
        if let ([Some(a), Some(b)], TimeMappingKind::Identity) = (ends, mapping.mapping_kind) {
            let holds = a.tick_period_seconds == b.tick_period_seconds && a.epoch == b.epoch;
            checker.require(holds, &place, "an `identity` mapping joins domains with the same tick period and epoch");
        }
    }
    let edges =
        document.time_domain_mappings.values().map(|it| (it.source_domain_ref.as_str(), it.target_domain_ref.as_str()));
    if let Some(cycle) = graph::cycle(edges) {
        checker.refuse("/time_domain_mappings", format!("time domains are mapped in a circle: {cycle}"));
    }
}

fn policies(checker: &mut Checker<'_>) {
    let (document, mut owners) = (checker.document, HashMap::new());
    for (name, policy) in &document.time_progression_policies {
        let place = format!("/time_progression_policies/{name}/clock_ref");
        if let Some(other) = owners.insert(&policy.clock_ref, name) {
            checker.refuse(&place, format!("`{other}` already says how this clock advances"));
        }
        if let Some(clock) = checker.get_literal(Section::Clocks, &document.clocks, &policy.clock_ref, &place) {
            let message = "to be reset or replayed, this clock needs `supports_reset: true`";
            checker.require(clock.supports_reset || !policy.resets(), &place, message);
        }
    }
}

fn constraints(checker: &mut Checker<'_>) {
    let document = checker.document;
    let is_step = |reference: &str| {
        let (workflow, step) = reference.rsplit_once('.').unwrap_or_default();
        document.workflows.get(workflow).is_some_and(|workflow| workflow.steps.contains_key(step))
    };
    for (name, constraint) in &document.temporal_constraints {
        let place = format!("/temporal_constraints/{name}");
        checker.get_literal(Section::Clocks, &document.clocks, &constraint.clock_ref, &format!("{place}/clock_ref"));
        for (place, subject) in items(&place, "subject_refs", &constraint.subject_refs) {
            if !is_step(subject) && checker.is_literal(subject, &place) {
                checker.resolve(subject, format_args!("{place}"));
            }
        }
    }
}
