//! Sources that say which artifact they need.

use reeve_contracts::{
    Address, AuthorityMode, Domain, Target,
    manifest::{ArtifactSupport, SupportMode},
};
use reeve_sdl::{
    Section,
    model::{ArtifactExplicitness, ArtifactRequirement, ArtifactRoute, Document, Source},
};

use crate::{address, finding::Finding};

pub(crate) const ARTIFACT: &str = "source-artifact";

/// One resource's need for an artifact.
pub(crate) struct ArtifactDemand {
    pub(crate) address: Address,
    pub(crate) field_path: String,
    pub(crate) governing_scope: String,
    pub(crate) mode: AuthorityMode,
    pub(crate) requirement: ArtifactRequirement,
}

pub(crate) fn artifact_demands(scenario: &Document) -> Vec<ArtifactDemand> {
    let mut demands = Vec::new();
    let mut add = |section: Section, name: &str, source: Option<&Source>, address: &dyn Fn(&str) -> Address| {
        let Some(requirement) = source.and_then(|source| source.artifact_requirement.as_deref()) else { return };
        let mode = match requirement.explicitness {
            ArtifactExplicitness::Exact => AuthorityMode::Exact,
            ArtifactExplicitness::Constrained => AuthorityMode::Constrained,
            _ => AuthorityMode::Open,
        };
        let field_path = format!("{section}.{name}.source.artifact_requirement");
        let governing_scope = format!("#/{section}/{name}/source/artifact_requirement");
        let (address, requirement) = (address(name), requirement.clone());
        demands.push(ArtifactDemand { address, field_path, governing_scope, mode, requirement });
    };
    for (name, node) in &scenario.nodes {
        add(Section::Nodes, name, node.source.as_ref(), &address::node);
    }
    for (name, content) in &scenario.content {
        add(Section::Content, name, content.source.as_ref(), &address::content);
    }
    for (host, node) in &scenario.nodes {
        for (name, feature) in node.features.keys().filter_map(|name| scenario.features.get_key_value(name)) {
            add(Section::Features, name, feature.source.as_ref(), &|name| address::feature(host, name));
        }
        for (name, condition) in node.conditions.keys().filter_map(|name| scenario.conditions.get_key_value(name)) {
            add(Section::Conditions, name, condition.source.as_ref(), &|name| address::condition(host, name));
        }
    }
    for (name, inject) in &scenario.injects {
        add(Section::Injects, name, inject.source.as_ref(), &address::inject);
    }
    for (name, event) in &scenario.events {
        add(Section::Events, name, event.source.as_ref(), &address::event);
    }
    demands
}

/// Planning is given no facts about artifacts, so whatever a requirement names is not known to be there.
///
/// That stops no build on a backend that has a route to it: the backend goes and gets it, and the gate judges what it got.
pub(crate) fn artifact_findings(demands: &[ArtifactDemand], target: &Target) -> Vec<Finding> {
    let may_choose = target.support().any(|support| support.support_mode == SupportMode::OpenRealization);
    let mut findings = Vec::new();
    for ArtifactDemand { address, mode, requirement, .. } in demands {
        let lack = |code: &str, message: &str| {
            Finding::unsupported(&format!("artifact.{code}"), "runtime-realization", address, ARTIFACT, message)
        };
        if *mode == AuthorityMode::Open && !may_choose {
            findings.push(lack("unsupported-open-realization", "the backend cannot choose an artifact"));
        }
        let has_route = requirement.permitted_routes.iter().any(|route| is_supported(target, route));
        let is_gated = has_route && Domain::Provisioning.owns(address);
        let mut report = |code: &str, message: &str| {
            findings.push(if is_gated { lack(code, message).formal() } else { lack(code, message) });
        };
        if requirement.exact_artifact.is_some() {
            report("unavailable-exact-artifact", "the artifact is not known to be available");
        }
        for constraint in &requirement.constraints {
            report("unsatisfied-constraint", &format!("no artifact is known to meet `{}`", constraint.constraint_id));
        }
        for input in &requirement.locked_inputs {
            report("missing-locked-input", &format!("the input `{}` has not been verified", input.input_id));
        }
        if !requirement.candidates.is_empty() {
            report("unavailable-candidate", "none of the candidates is known to be available");
        }
        if !requirement.materialization_specifications.is_empty() {
            report(
                "unavailable-materialization-specification",
                "no way to build the artifact is known to be available",
            );
        }
        if !has_route {
            report("unsupported-backend-mechanism", "the backend has none of the permitted routes to the artifact");
        }
    }
    findings
}

pub(crate) fn is_supported(target: &Target, route: &ArtifactRoute) -> bool {
    target.support().flat_map(|support| &support.artifact_mechanisms).any(|support| takes(support, route))
}

fn takes(support: &ArtifactSupport, route: &ArtifactRoute) -> bool {
    let (ours, theirs) = (&support.mechanism, &route.mechanism);
    let (acquisition, timing) = (route.acquisition.as_str(), route.timing.as_str());
    support.supported_requirement_kinds.iter().any(|kind| kind == ARTIFACT)
        && [&ours.mechanism, &ours.profile, &ours.version, &ours.digest]
            == [&theirs.mechanism, &theirs.profile, &theirs.version, &theirs.digest]
        && support.supported_routes.iter().any(|ours| ours.acquisition == acquisition && ours.timing == timing)
}
