//! Sources that say which artifact they need.

use reeve_contracts::{
    Address, AuthorityMode, Target,
    manifest::{ArtifactSupport, SupportMode},
};
use reeve_sdl::{
    Section,
    model::{ArtifactExplicitness, ArtifactRequirement, ArtifactRoute, Document, Source},
};

use crate::{address, finding::Finding};

const KIND: &str = "source-artifact";

/// One resource's need for an artifact.
pub(crate) struct ArtifactDemand<'a> {
    pub(crate) address: Address,
    pub(crate) field_path: String,
    pub(crate) mode: AuthorityMode,
    requirement: &'a ArtifactRequirement,
}

pub(crate) fn artifact_demands<'a>(scenario: &'a Document) -> Vec<ArtifactDemand<'a>> {
    let mut demands = Vec::new();
    let mut add = |section: Section, name: &str, source: Option<&'a Source>, address: &dyn Fn(&str) -> Address| {
        let Some(requirement) = source.and_then(|source| source.artifact_requirement.as_deref()) else { return };
        let mode = match requirement.explicitness {
            ArtifactExplicitness::Exact => AuthorityMode::Exact,
            ArtifactExplicitness::Constrained => AuthorityMode::Constrained,
            _ => AuthorityMode::Open,
        };
        let field_path = format!("{section}.{name}.source.artifact_requirement");
        demands.push(ArtifactDemand { address: address(name), field_path, mode, requirement });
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
pub(crate) fn artifact_findings(demands: &[ArtifactDemand<'_>], target: &Target) -> Vec<Finding> {
    let may_choose = target.support().any(|support| support.support_mode == SupportMode::OpenRealization);
    let mechanisms = || target.support().flat_map(|support| &support.artifact_mechanisms);
    let mut findings = Vec::new();
    for ArtifactDemand { address, mode, requirement, .. } in demands {
        let mut report = |code: &str, message: &str| {
            let code = format!("artifact.{code}");
            findings.push(Finding::unsupported(&code, "runtime-realization", address, KIND, message));
        };
        if *mode == AuthorityMode::Open && !may_choose {
            report("unsupported-open-realization", "the backend cannot choose an artifact");
        }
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
        if !requirement.permitted_routes.iter().any(|route| mechanisms().any(|support| takes(support, route))) {
            report("unsupported-backend-mechanism", "the backend has none of the permitted routes to the artifact");
        }
    }
    findings
}

fn takes(support: &ArtifactSupport, route: &ArtifactRoute) -> bool {
    let (ours, theirs) = (&support.mechanism, &route.mechanism);
    let (acquisition, timing) = (route.acquisition.as_str(), route.timing.as_str());
    support.supported_requirement_kinds.iter().any(|kind| kind == KIND)
        && [&ours.mechanism, &ours.profile, &ours.version, &ours.digest]
            == [&theirs.mechanism, &theirs.profile, &theirs.version, &theirs.digest]
        && support.supported_routes.iter().any(|ours| ours.acquisition == acquisition && ours.timing == timing)
}
