//! Generated artifacts and persistent volumes.

use std::collections::HashMap;

use reeve_contracts::{Address, PlanScope, Resource, ResourceType, ScopeId};
use reeve_sdl::{
    Scenario,
    model::{GeneratedArtifact, GeneratedValue, RegenerationScope},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::Output;
use crate::{address, finding::Finding};

pub(super) fn artifact_name(value: &GeneratedValue) -> &str {
    value.generated_artifact.strip_prefix("generated_artifacts.").unwrap_or(&value.generated_artifact)
}

/// Where each artifact's outputs go other than by a mount, which nodes and content say rather than the artifact.
#[derive(Default)]
pub(crate) struct Deliveries<'a> {
    to_environments: HashMap<&'a str, Vec<Value>>,
    to_content: HashMap<&'a str, Vec<Value>>,
}

impl<'a> Deliveries<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        let mut deliveries = Self::default();
        for (node, runtime) in scenario.nodes.iter().filter_map(|(name, node)| Some((name, node.runtime.as_ref()?))) {
            let variables = runtime.environment.iter().filter_map(|variable| {
                Some(("environment", "environment_variable", &variable.name, variable.value_from.as_ref()?))
            });
            let files = runtime
                .environment_files
                .iter()
                .map(|file| ("env_file", "environment_file", &file.name, &file.value_from));
            for (mode, field, name, value) in variables.chain(files) {
                deliveries.to_environments.entry(artifact_name(value)).or_default().push(json!({
                    "node": node,
                    "target_address": address::node(node),
                    "delivery_mode": mode,
                    "output": value.output,
                    field: name,
                }));
            }
        }
        for (name, value) in
            scenario.content.iter().filter_map(|(name, content)| Some((name, content.text_from.as_ref()?)))
        {
            deliveries.to_content.entry(artifact_name(value)).or_default().push(json!({
                "content": name,
                "target_address": address::content(name),
                "delivery_mode": "content_text",
                "output": value.output,
            }));
        }
        deliveries
    }

    /// The delivery mode of each of an artifact's consumers.
    pub(crate) fn modes(&self, name: &str, artifact: &GeneratedArtifact) -> impl Iterator<Item = &str> {
        let unmounted = [self.to_environments.get(name), self.to_content.get(name)].into_iter().flatten().flatten();
        let mounted = (!artifact.consumers.is_empty()).then_some("mount");
        unmounted.filter_map(|consumer| consumer["delivery_mode"].as_str()).chain(mounted)
    }
}

/// Gives a finding for each value that is to be renewed with a run or an instantiation that `scope` does not name.
pub(super) fn artifacts(
    scenario: &Scenario,
    deliveries: &Deliveries<'_>,
    scope: &PlanScope,
    output: &mut Output<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, artifact) in &scenario.generated_artifacts {
        let address = address::artifact(name);
        let mut spec = spec(scenario, artifact, Some("mount"));
        spec["environment_consumers"] =
            deliveries.to_environments.get(name.as_str()).cloned().unwrap_or_default().into();
        if let Some(consumers) = deliveries.to_content.get(name.as_str()) {
            spec["content_consumers"] = consumers.clone().into();
        }
        let mut payload = json!({ "name": name, "spec": spec });
        match renewed_with(artifact, scope) {
            Some((unit, Some(id))) => payload["scope_binding"] = format!("{unit}:{id}").into(),
            Some((unit, None)) => findings.push(Finding::fault(
                "provisioner.missing-regeneration-scope-identity",
                "provisioning",
                &address,
                format!("this value is renewed with each {unit}, and the plan names no {unit}"),
            )),
            None => {}
        }
        let resource = output.add(&["generated_artifacts", name], address, ResourceType::GeneratedArtifact, &payload);
        depend_as_written(scenario, resource, &artifact.ordering_dependencies, &artifact.refresh_dependencies);
    }
    findings
}

fn renewed_with<'a>(artifact: &GeneratedArtifact, scope: &'a PlanScope) -> Option<(&'static str, Option<&'a ScopeId>)> {
    match artifact.regeneration_scope? {
        RegenerationScope::PerRun => Some(("run", scope.run_id.as_ref())),
        RegenerationScope::PerInstantiation => Some(("instantiation", scope.instantiation_id.as_ref())),
        _ => None,
    }
}

pub(super) fn volumes(scenario: &Scenario, output: &mut Output<'_>) {
    for (name, volume) in &scenario.persistent_volumes {
        let payload = object! { name: name, spec: spec(scenario, volume, None) };
        let path = ["persistent_volumes", name];
        let resource = output.add(&path, address::volume(name), ResourceType::PersistentVolume, &payload);
        depend_as_written(scenario, resource, &volume.ordering_dependencies, &volume.refresh_dependencies);
    }
}

/// The declaration, with each consumer's node resolved.
fn spec(scenario: &Scenario, declaration: &impl Serialize, delivery_mode: Option<&str>) -> Value {
    let mut spec = json!(declaration);
    for consumer in spec["consumers"].as_array_mut().into_iter().flatten() {
        let written = consumer["node"].as_str().unwrap_or_default();
        let node = written.strip_prefix("nodes.").filter(|_| !scenario.nodes.contains_key(written)).unwrap_or(written);
        (consumer["node"], consumer["target_address"]) = (json!(node), json!(address::node(node)));
        if let Some(mode) = delivery_mode {
            consumer["delivery_mode"] = mode.into();
        }
    }
    spec
}

fn depend_as_written(scenario: &Scenario, resource: &mut Resource, ordering: &[String], refresh: &[String]) {
    resource.ordering_dependencies = ordering.iter().map(|reference| resolve(scenario, reference)).collect();
    resource.refresh_dependencies = refresh.iter().map(|reference| resolve(scenario, reference)).collect();
}

fn resolve(scenario: &Scenario, reference: &str) -> Address {
    match reference.split_once('.') {
        Some(("generated_artifacts", name)) if scenario.generated_artifacts.contains_key(name) => {
            address::artifact(name)
        }
        Some(("persistent_volumes", name)) if scenario.persistent_volumes.contains_key(name) => address::volume(name),
        _ if scenario.generated_artifacts.contains_key(reference) => address::artifact(reference),
        _ => address::volume(reference),
    }
}
