//! Identity, participants, evidence, time and artifacts: what they add to a plan, and what a backend lacks for them.

mod artifact;
mod budget;
mod capture;
mod gaps;
mod materialization;
mod observation;
mod participant;
mod time;
mod topology;

use reeve_contracts::{Resource, Target, Waiver};
use reeve_sdl::{Scenario, Section, model::ServiceMaterialization};

pub(crate) use self::{
    artifact::{ARTIFACT, ArtifactDemand, artifact_demands, artifact_findings, is_supported},
    materialization::materialization,
    observation::observation_demands,
    topology::Topology,
};
use crate::finding::Finding;

/// What the backend lacks for the scenario's clocks, participants and evidence, in that order.
pub(crate) fn admission_findings(scenario: &Scenario, target: &Target) -> Vec<Finding> {
    [time::findings(scenario, target), participant::findings(scenario, target), capture::findings(scenario, target)]
        .concat()
}

/// What the provisioner lacks for service content and identity domains. `provisioning` is in plan order.
pub(crate) fn provisioning_findings(
    scenario: &Scenario,
    topology: &Topology<'_>,
    target: &Target,
    provisioning: &[Resource],
) -> Vec<Finding> {
    [materialization::findings(scenario, target, provisioning), topology.findings(target, provisioning)].concat()
}

/// Whether an identity domain or a service materialization names a domain profile.
pub(crate) fn uses_profiles(scenario: &Scenario) -> bool {
    let mut materializations = scenario.content.values().map(|content| &content.service_materialization);
    scenario.identity_domains.values().any(|domain| domain.profile.binding().is_some())
        || materializations.any(|it| matches!(it, Some(ServiceMaterialization::Profile(_))))
}

/// What is declared and not built, though no diagnostic says so.
pub(crate) fn disclosures(scenario: &Scenario) -> Vec<Waiver> {
    let described = [
        Section::IdentityForests,
        Section::IdentityFacades,
        Section::DeploymentTenants,
        Section::DeploymentCells,
        Section::ForwardingAgents,
    ];
    let described = scenario.declarations().iter().filter(|it| described.contains(&it.section()));
    let described =
        described.map(|it| Waiver::new(it.address(), it.section().as_str(), "this is described, and not built"));
    // A rule that is required has a diagnostic instead.
    let wished = scenario.evidence_requirements.iter().filter(|(_, requirement)| {
        requirement.observation_demand.as_ref().is_some_and(|rule| rule.selector.is_some() && !rule.required)
    });
    let wished =
        wished.map(|(name, _)| Waiver::new(format!("evidence_requirements.{name}"), "capture", "this is not observed"));
    described.chain(wished).collect()
}
