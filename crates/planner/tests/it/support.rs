use std::collections::BTreeSet;

use reeve_contracts::{
    Address, BackendManifest, ObservationStrength, PlanScope, RealizationEnvelope, Resource, Target, strict,
};
use reeve_planner::{Baseline, Compiled, Credentials, Diff};
use reeve_sdl::{Bundle, Parameters, Scenario};
use serde_json::{Value, json};

/// A switch, two hosts, and something of each kind that depends on them.
pub(crate) const LAB: &str = "
name: lab
nodes:
  lan: {type: switch}
  web: {type: compute, conditions: [up]}
  db:
    type: compute
    runtime:
      environment: [{name: TOKEN, value: env-secret, value_classification: secret_fixture}]
infrastructure:
  lan: {properties: {cidr: 10.0.0.0/24, gateway: 10.0.0.1}}
  web: {links: [lan]}
conditions:
  up: {command: 'true', interval: 5}
content:
  motd: {type: file, target: web, path: /etc/motd, text: hello}
accounts:
  admin:
    username: admin
    node: db
    credential_bindings:
      - credential_id: login
        purpose: primary_authentication
        auth_method: password
        material: {classification: secret_fixture, value: hunter2}
";

pub(crate) fn load(text: &str) -> Scenario {
    reeve_sdl::load(&Bundle::from_text(text), &Parameters::new()).unwrap()
}

/// A backend of containers that runs Debian 12 or 13 and sets environment variables, after `edit` to its manifest.
pub(crate) fn target_with(edit: impl FnOnce(&mut Value)) -> Target {
    let seen = json!({ "verification_scope": "configuration", "observation_strength": "guest-observed" });
    let mut manifest = json!(reeve_planner::default_target().manifest());
    manifest["supported_contract_versions"].as_array_mut().unwrap().push("realization-envelope-v1".into());
    let provisioner = &mut manifest["capabilities"]["provisioner"];
    provisioner["operating_systems"] =
        json!([{ "family": "linux", "distribution": "debian", "versions": ["12", "13"] }]);
    provisioner["supported_account_features"] = json!(["groups", "credential_bindings"]);
    let support = &mut manifest["realization_support"][0];
    support["support_mode"] = "open-realization".into();
    support["supported_constraint_kinds"] = json!(["os-version", "node-architecture", "compute-substrate"]);
    support["supported_exact_requirement_kinds"] = json!(["declared-capability-match", "runtime-environment"]);
    support["observation_capabilities"] = json!({ "operating-system": seen, "runtime-environment": seen });
    edit(&mut manifest);

    let mut manifest: BackendManifest = strict::from_slice(manifest.to_string().as_bytes()).unwrap();
    let (substrate, provisioner) = ("operating-system-container", &manifest.capabilities.provisioner);
    let envelope =
        RealizationEnvelope::describe("test", substrate, ObservationStrength::DaemonObserved, provisioner, &[]);
    manifest.realization_envelope = Some(envelope.identity().clone());
    Target::new(manifest, Some(envelope)).unwrap()
}

pub(crate) fn target() -> Target {
    target_with(|_| {})
}

pub(crate) fn compile_for(text: &str, target: &Target) -> Compiled {
    reeve_planner::compile(&load(text), target, &PlanScope::default())
}

pub(crate) fn compile(text: &str) -> Compiled {
    compile_for(text, &target())
}

pub(crate) fn address(text: &str) -> Address {
    text.parse().unwrap()
}

pub(crate) fn payload(compiled: &Compiled, at: &str) -> Value {
    compiled.resource(&address(at)).unwrap().payload.parse().unwrap()
}

/// The entries of a snapshot once `compiled` has been applied.
pub(crate) fn applied(compiled: &Compiled) -> Vec<Resource> {
    let mut entries = compiled.resources().to_vec();
    entries.iter_mut().for_each(|entry| entry.payload = compiled.recorded(&entry.address).unwrap().clone());
    entries
}

pub(crate) fn from_nothing(compiled: &Compiled) -> Diff {
    compiled.diff(&Baseline::default(), &BTreeSet::new())
}

/// What a dry run prints.
pub(crate) fn printed(compiled: &Compiled) -> Value {
    json!(compiled.plans(&from_nothing(compiled), Credentials::Redacted))
}

/// Each diagnostic as `CODE ADDRESS`.
pub(crate) fn diagnostics(compiled: &Compiled) -> Vec<String> {
    compiled.diagnostics().map(|diagnostic| format!("{} {}", diagnostic.code, diagnostic.address)).collect()
}
