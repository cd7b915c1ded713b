//! What a scenario needs and a target's manifest does not offer.

mod components;
mod provisioner;
mod realization;

use reeve_contracts::Target;
use reeve_sdl::{Scenario, model::Generator};

use crate::{authority::Authority, compile::Deliveries, finding::Finding, runtime, sections};

/// Everything that the target lacks, in the order that RAES reports it.
pub(crate) fn findings(
    scenario: &Scenario,
    target: &Target,
    deliveries: &Deliveries<'_>,
    authority: &Authority,
    artifacts: &[sections::ArtifactDemand],
) -> Vec<Finding> {
    let capabilities = &target.manifest().capabilities;
    let mut findings = provisioner::findings(scenario, &capabilities.provisioner, deliveries, authority);
    findings.extend(components::orchestration(scenario, capabilities.orchestrator.as_ref()));
    findings.extend(components::evaluation(scenario, capabilities.evaluator.as_ref()));
    findings.extend(sections::admission_findings(scenario, target));
    findings.extend(realization::unsupported(target, authority, artifacts));
    findings.extend(realization::substrates(target, authority));
    findings.extend(sections::artifact_findings(artifacts, target));
    findings.extend(realization::unbounded(authority));
    findings
}

/// Domain profiles need definitions that only an embedder of RAES can supply, so that no plan from a file has them.
pub(crate) fn profiles(scenario: &Scenario) -> Option<Finding> {
    let used = scenario.nodes.values().any(runtime::has_refinements)
        || scenario.accounts.values().any(|account| account.materialization_profile.is_some())
        || scenario.generated_artifacts.values().any(|artifact| matches!(artifact.generator, Generator::Profile(_)))
        || sections::uses_profiles(scenario);
    used.then(|| {
        let message = "domain profiles are not applied";
        Finding::unsupported("realization.profile-unsupported", "provisioning", "profiles", "domain-profiles", message)
    })
}

fn lists(terms: &[String], term: &str) -> bool {
    terms.iter().any(|listed| listed == term)
}
