//! Whether a backend can keep a scenario's clocks.

use std::num::NonZeroU64;

use reeve_contracts::{Target, manifest::Time};
use reeve_sdl::model::Document;

use super::gaps::Gaps;
use crate::finding::Finding;

/// What keeping time takes besides the contracts that come with the component.
const CONTRACTS: [&str; 2] = ["runtime-snapshot-v1", "experiment-run-v1"];

pub(super) fn findings(scenario: &Document, target: &Target) -> Vec<Finding> {
    let (manifest, mut gaps) = (target.manifest(), Gaps::default());
    match &manifest.capabilities.time {
        _ if scenario.time_domains.is_empty() => {}
        None => gaps.require(false, "keeps no clocks"),
        Some(time) => {
            gaps.terms("contracts", CONTRACTS, &manifest.supported_contract_versions);
            check_terms(scenario, time, &mut gaps);
            check_controls(scenario, time, &mut gaps);
        }
    }
    let finding = |gap| Finding::unbuilt("time.unsupported-capability", "time", "time.model", "time", gap);
    gaps.0.into_iter().map(finding).collect()
}

fn check_terms(scenario: &Document, time: &Time, gaps: &mut Gaps) {
    let (domains, clocks) = (scenario.time_domains.values(), scenario.clocks.values());
    let (mappings, constraints) = (scenario.time_domain_mappings.values(), scenario.temporal_constraints.values());
    let policies = || scenario.time_progression_policies.values();
    gaps.terms("kinds of time", domains.map(|it| it.kind), &time.supported_domain_kinds);
    gaps.terms("clock authorities", clocks.map(|it| it.authority_kind), &time.supported_authority_kinds);
    gaps.terms("ways to advance", policies().map(|it| it.advancement_mode), &time.supported_advancement_modes);
    gaps.terms(
        "ways to synchronize",
        policies().map(|it| it.synchronization_mode),
        &time.supported_synchronization_modes,
    );
    gaps.terms("time mappings", mappings.map(|it| it.mapping_kind), &time.supported_mapping_kinds);
    gaps.terms("temporal constraints", constraints.map(|it| it.constraint_kind), &time.supported_constraint_kinds);
    gaps.terms("ways to reset", policies().map(|it| it.reset_behavior), &time.supported_reset_behaviors);
    gaps.terms("ways to replay", policies().map(|it| it.replay_behavior), &time.supported_replay_behaviors);
}

fn check_controls(scenario: &Document, time: &Time, gaps: &mut Gaps) {
    let unlimited = Some(NonZeroU64::MAX);
    gaps.limit("time domains", scenario.time_domains.len() as u64, time.max_time_domains.or(unlimited));
    gaps.limit("clocks", scenario.clocks.len() as u64, time.max_clocks.or(unlimited));
    let clocks = || scenario.clocks.values();
    gaps.require(time.supports_pause || !clocks().any(|clock| clock.supports_pause), "cannot pause a clock");
    gaps.require(time.supports_jump || !clocks().any(|clock| clock.supports_jump), "cannot make a clock jump");
    let converts = time.supports_exact_rational_mappings || scenario.time_domain_mappings.is_empty();
    gaps.require(converts, "cannot convert time exactly");
    gaps.require(time.supports_append_only_history, "keeps no history of its clocks");
    gaps.require(time.supports_run_provenance, "does not record how it kept time");
}
