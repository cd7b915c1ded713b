//! Makes the values of generated artifacts, and says who is given which.
//!
//! What is drawn at random is an artifact's *stock*. It is part of the artifact's intent, which is sealed and durable
//! before any consumer's, so whatever a node was ever given is found again after a crash. It goes with the artifact.

mod certificates;
mod consumers;
mod naming;
mod random;
mod ssh;
mod stock;

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::{Holding, Inputs, Output};
use reeve_contracts::{Address, Digest, Json, PlanScope, ResourceType};
use reeve_planner::Compiled;
use reeve_sdl::{
    Scenario,
    model::{ArtifactLifecycle, GeneratedArtifact, Generator, GeneratorKind, OutputSensitivity, RegenerationScope},
};
use serde_json::json;

use self::{
    consumers::{Consumers, Recipient},
    stock::{Stock, Stocktaking},
};
use crate::{Error, generation::name_of};

/// The run or the instantiation of an environment for which none was ever named.
const UNNAMED: &str = "default";

/// RAES plans a value that is renewed with a run or an instantiation only if the plan names one. A request that names
/// none means the `earlier` one, and so renews nothing.
pub(crate) fn complete_scope(scope: &mut PlanScope, scenario: &Scenario, earlier: &PlanScope) {
    for artifact in scenario.generated_artifacts.values() {
        let (id, earlier) = match artifact.regeneration_scope {
            Some(RegenerationScope::PerRun) => (&mut scope.run_id, &earlier.run_id),
            Some(RegenerationScope::PerInstantiation) => (&mut scope.instantiation_id, &earlier.instantiation_id),
            _ => continue,
        };
        *id = id.take().or(earlier.clone()).or(UNNAMED.to_owned().try_into().ok());
    }
}

/// The values of a scenario's artifacts.
#[derive(Default)]
pub(crate) struct Artifacts {
    made: BTreeMap<String, Made>,
    consumers: Consumers,
    /// Those of earlier values too, which a node may still hold.
    secrets: BTreeSet<String>,
}

struct Made {
    stock: Stock,
    outputs: BTreeMap<String, Output>,
}

impl Artifacts {
    /// Keeps whatever is `held` and not due for renewal, and draws the rest.
    pub(crate) fn make(scenario: &Scenario, compiled: &Compiled, held: &Held) -> Result<Self, Error> {
        let offered = &compiled.target().manifest().capabilities.provisioner.supported_generated_artifact_kinds;
        let consumers = Consumers::of(scenario);
        let renewal = Renewal { scenario, scope: compiled.scope(), held };
        let mut made = BTreeMap::new();
        for (name, artifact) in &scenario.generated_artifacts {
            let Generator::Kind(kind) = artifact.generator else { continue };
            if !offered.contains(&json!(kind)) {
                continue;
            }
            let mut stock = renewal.begin(name, artifact);
            let outputs = match kind {
                GeneratorKind::RandomValue => random::outputs(artifact, &mut stock)?,
                GeneratorKind::SshKeyBundle => ssh::outputs(artifact, &mut stock)?,
                GeneratorKind::CertificateBundle => {
                    let names_of = |output: &str| consumers.host_names(scenario, name, output);
                    certificates::outputs(name, artifact, names_of, &mut stock)?
                }
                _ => continue,
            };
            let outputs = outputs.into_iter().map(|(name, mut output)| {
                let is_secret = artifact.output(&name).is_some_and(|it| it.sensitivity == OutputSensitivity::Secret);
                output.secrets.retain(|_| is_secret);
                (name, output)
            });
            made.insert(name.to_string(), Made { outputs: outputs.collect(), stock: stock.finish() });
        }
        let outputs = made.values().chain(held.0.values()).flat_map(|made| made.outputs.values());
        let secrets = outputs.flat_map(|output| output.secrets.iter().cloned()).collect();
        Ok(Self { made, consumers, secrets })
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.iter().map(String::as_str)
    }

    /// Adds what the resource of this type and name is to be given.
    pub(crate) fn supply(&self, resource_type: ResourceType, name: &str, inputs: &mut Inputs) {
        let recipient = match resource_type {
            ResourceType::Node => Recipient::Node(name.into()),
            ResourceType::ContentPlacement => Recipient::Content(name.into()),
            _ => {
                if let Some(Made { stock, outputs }) = self.made.get(name) {
                    inputs.generated.insert(name.to_owned(), outputs.clone());
                    inputs.stock = Some(Json::new(stock));
                }
                return;
            }
        };
        for (artifact, output) in self.consumers.wants_of(&recipient) {
            if let Some(value) = self.made.get(artifact).and_then(|made| made.outputs.get(output)) {
                inputs.generated.entry(artifact.clone()).or_default().insert(output.clone(), value.clone());
            }
        }
    }
}

/// What an environment's artifacts were last intended to be, by name.
pub(crate) struct Held(BTreeMap<String, Made>);

impl Held {
    pub(crate) fn among(holdings: &BTreeMap<Address, Holding>) -> Self {
        let intents = holdings.values().map(Holding::latest);
        let made = intents.filter_map(|intent| {
            let (stock, name) = (intent.inputs.stock.as_ref()?.parse().ok()?, name_of(&intent.resource)?);
            let outputs = intent.inputs.generated.get(&name)?.clone();
            Some((name, Made { stock, outputs }))
        });
        Self(made.collect())
    }

    /// The run and the instantiation that they were made for.
    pub(crate) fn scope(&self) -> PlanScope {
        let scopes = || self.0.values().map(|made| made.stock.made_for.clone());
        PlanScope::new(scopes().find_map(|it| it.run_id), scopes().find_map(|it| it.instantiation_id))
    }
}

/// Decides which artifacts start from nothing.
struct Renewal<'a> {
    scenario: &'a Scenario,
    scope: &'a PlanScope,
    held: &'a Held,
}

impl Renewal<'_> {
    fn begin(&self, name: &str, artifact: &GeneratedArtifact) -> Stocktaking {
        let (made_for, basis) = (self.made_for(artifact), self.basis(name));
        let is_current = |stock: &&Stock| {
            stock.made_for == made_for && (stock.basis == basis || artifact.lifecycle == ArtifactLifecycle::ReuseValid)
        };
        Stocktaking::new(made_for.clone(), basis, self.held.0.get(name).map(|made| &made.stock).filter(is_current))
    }

    /// As much of the plan's scope as renews an artifact.
    fn made_for(&self, artifact: &GeneratedArtifact) -> PlanScope {
        let only_if = |scope, id: &Option<_>| id.clone().filter(|_| artifact.regeneration_scope == Some(scope));
        PlanScope::new(
            only_if(RegenerationScope::PerRun, &self.scope.run_id),
            only_if(RegenerationScope::PerInstantiation, &self.scope.instantiation_id),
        )
    }

    /// Differs if an artifact's declaration does, or that of anything that refreshes it. Consumers do not count.
    fn basis(&self, name: &str) -> Digest {
        let (mut declared, mut waiting) = (BTreeMap::new(), vec![name]);
        while let Some(reference) = waiting.pop() {
            let short = |section: &str| reference.strip_prefix(section).unwrap_or(reference);
            let (name, volume) = (short("generated_artifacts."), short("persistent_volumes."));
            let (key, declaration, refreshers) = if let Some(it) = self.scenario.generated_artifacts.get(name) {
                let declaration = json!([it.generator, it.random_value, it.provenance, it.outputs, self.made_for(it)]);
                (format!("artifact {name}"), declaration, &it.refresh_dependencies)
            } else if let Some(it) = self.scenario.persistent_volumes.get(volume) {
                (format!("volume {volume}"), json!([it.lifecycle, it.access_mode]), &it.refresh_dependencies)
            } else {
                continue;
            };
            if declared.insert(key, declaration).is_none() {
                waiting.extend(refreshers.iter().map(String::as_str));
            }
        }
        Digest::of(Json::new(&declared).as_str().as_bytes())
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Internal(format!("cannot generate a value: {error}"))
}

fn random_bytes<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

/// A key or a certificate. Its frame, and a last line of a few letters, would mask what is no secret.
fn armoured(text: String) -> Output {
    let secrets = text.lines().filter(|line| line.len() >= 16 && !line.starts_with("-----"));
    Output::new(text.clone(), secrets.map(str::to_owned).collect())
}
