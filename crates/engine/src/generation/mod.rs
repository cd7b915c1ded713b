//! A scenario as it was asked for, and the same scenario compiled for its backend.

mod sources;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, OnceLock},
};

use reeve_backend::{BuildContext, FeatureCommand, Inputs, SourceFiles};
use reeve_contracts::{Address, Digest, PlanScope, Resource, ResourceType, Target};
use reeve_planner::Compiled;
use reeve_sdl::{Bundle, Parameters, Problem, Scenario, Severity};
use serde::{Deserialize, Serialize};

use crate::{
    Environment, Error,
    artifacts::{self, Artifacts},
    error::decode,
    off_thread,
    secrets::Secrets,
    stored::Stored,
};

/// What an environment should be. It is stored sealed, since a scenario may hold secrets.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Desired {
    pub bundle: Bundle,
    pub parameters: Parameters,
    pub scope: PlanScope,
    /// Whether what the backend cannot build is disclosed instead of refused.
    pub stand_in: bool,
    /// By default the one that the environment is on or, if it is empty, the engine's.
    pub backend: Option<String>,
    /// Handed to the backend's `prepare`.
    #[serde(default)]
    pub backend_options: BTreeMap<String, String>,
    /// The files that content copies, by the name of its `source`.
    #[serde(default)]
    pub sources: BTreeMap<String, SourceFiles>,
    /// What each `source.build` is built from, by node.
    #[serde(default)]
    pub build_contexts: BTreeMap<String, BuildContext>,
}

impl Desired {
    pub fn new(bundle: Bundle) -> Self {
        Self {
            bundle,
            parameters: Parameters::default(),
            scope: PlanScope::default(),
            stand_in: false,
            backend: None,
            backend_options: BTreeMap::new(),
            sources: BTreeMap::new(),
            build_contexts: BTreeMap::new(),
        }
    }

    pub(crate) fn run_id(&self) -> Option<&str> {
        self.scope.run_id.as_ref().map(|id| id.as_str())
    }
}

impl fmt::Debug for Desired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Desired").field("backend", &self.backend).finish_non_exhaustive()
    }
}

/// A scenario that has been read. That needs no backend and no state, so it can be done while those are found.
pub(crate) struct Loaded {
    pub(crate) desired: Desired,
    scenario: Result<Scenario, Error>,
}

impl Loaded {
    pub(crate) async fn of(desired: Desired) -> Result<Self, Error> {
        off_thread(move || {
            let scenario = reeve_sdl::load(&desired.bundle, &desired.parameters);
            Ok(Self { scenario: scenario.map_err(|report| Error::InvalidScenario(report.into())), desired })
        })
        .await
    }
}

/// All that follows from a [`Desired`] alone and, once it is [stocked](Self::stocked), its generated values.
pub(crate) struct Generation {
    /// It names its backend.
    pub(crate) desired: Desired,
    pub(crate) compiled: Arc<Compiled>,
    scenario: Arc<Scenario>,
    artifacts: Artifacts,
    secrets: OnceLock<Secrets>,
}

impl Generation {
    /// `earlier` is the scope of the values that the environment holds.
    pub(crate) async fn compile(
        Loaded { mut desired, scenario }: Loaded,
        backend: &str,
        target: Target,
        earlier: PlanScope,
    ) -> Result<Self, Error> {
        desired.backend = Some(backend.to_owned());
        let scenario = scenario?;
        off_thread(move || {
            sources::check(&desired)?;
            artifacts::complete_scope(&mut desired.scope, &scenario, &earlier);
            let compiled = reeve_planner::compile(&scenario, &target, &desired.scope).into();
            let (artifacts, secrets) = Default::default();
            Ok(Self { desired, compiled, scenario: scenario.into(), artifacts, secrets })
        })
        .await
    }

    pub(crate) fn generates(&self) -> bool {
        !self.scenario.generated_artifacts.is_empty()
    }

    /// The same scenario, with the generated values that go with what an environment holds.
    pub(crate) async fn stocked(&self, stored: &Stored) -> Result<Self, Error> {
        let (desired, compiled, scenario) = (self.desired.clone(), self.compiled.clone(), self.scenario.clone());
        let held = artifacts::Held::among(&stored.held);
        off_thread(move || {
            let artifacts = Artifacts::make(&scenario, &compiled, &held)?;
            Ok(Self { desired, compiled, scenario, artifacts, secrets: OnceLock::new() })
        })
        .await
    }

    pub(crate) fn name(&self) -> &str {
        self.compiled.scenario_name()
    }

    pub(crate) fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub(crate) fn backend(&self) -> &str {
        self.desired.backend.as_deref().unwrap_or_default()
    }

    /// The mistakes that leave a scenario valid for RAES, but that no build survives.
    pub(crate) fn stoppers(&self) -> impl Iterator<Item = &Problem> {
        self.scenario.warnings().problems.iter().filter(|problem| problem.severity >= Severity::Stop)
    }

    pub(crate) fn inputs(&self, resource: &Resource) -> Inputs {
        #[derive(Deserialize)]
        struct Binding {
            feature_name: String,
        }
        let mut inputs = Inputs::default();
        if resource.resource_type == ResourceType::FeatureBinding
            && let Ok(Binding { feature_name }) = resource.payload.parse()
            && let Some(task) = self.scenario.side_file().feature.get(feature_name.as_str())
        {
            inputs.command = Some(FeatureCommand::new(task.run.argv(), task.time_limit(), task.repeatable));
        }
        let Desired { sources, build_contexts, .. } = &self.desired;
        // Reading a name costs a pass over the payload, which most scenarios need not pay.
        let has_more = self.generates() || !sources.is_empty() || !build_contexts.is_empty();
        let Some(name) = has_more.then(|| name_of(resource)).flatten() else { return inputs };
        match resource.resource_type {
            ResourceType::Node => inputs.build = build_contexts.get(&name).cloned(),
            ResourceType::ContentPlacement => {
                let source = self.scenario.content.get(name.as_str()).and_then(|content| content.source.as_ref());
                inputs.source = source.and_then(|source| sources.get(&source.name)).cloned();
            }
            ResourceType::GeneratedArtifact => {}
            _ => return inputs,
        }
        self.artifacts.supply(resource.resource_type, &name, &mut inputs);
        inputs
    }

    pub(crate) fn repairs_during_runs(&self) -> bool {
        self.scenario.side_file().run.repair
    }

    /// Where the scenario declares a resource, as `FILE:LINE:COLUMN`.
    pub(crate) fn place(&self, address: &Address) -> Option<String> {
        Some(self.scenario.locate(self.compiled.pointer(address)?)?.to_string())
    }

    /// Whether a resource's payload has anything that a snapshot may not show.
    pub(crate) fn is_private(&self, resource: &Resource) -> bool {
        self.compiled.recorded(&resource.address).is_none_or(|recorded| recorded.as_str() != resource.payload.as_str())
    }

    pub(crate) fn has_credentials(&self, address: &Address) -> bool {
        let account = self.compiled.resource(address).filter(|it| it.resource_type == ResourceType::AccountPlacement);
        account.is_some_and(|account| self.is_private(account))
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        let payloads = self.compiled.resources().iter().map(|resource| &resource.payload);
        self.secrets.get_or_init(|| Secrets::with(payloads, self.artifacts.secrets()))
    }
}

/// What the scenario calls a resource.
pub(crate) fn name_of(resource: &Resource) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    resource.payload.parse().ok().map(|Named { name }| name)
}

impl fmt::Debug for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Generation").field(&self.name()).finish()
    }
}

impl Environment {
    pub(crate) async fn sealed_scenario(&self, scenario: Digest) -> Result<Desired, Error> {
        decode(&self.store().unseal(scenario).await?, "scenario")
    }

    /// Compiles the scenario that the environment should match, if it has one.
    pub(crate) async fn desired_generation(&self) -> Result<Option<Generation>, Error> {
        match self.desired().await? {
            Some(scenario) => self.generation(scenario).await.map(Some),
            None => Ok(None),
        }
    }

    /// Compiles a scenario that was sealed in the store.
    pub(crate) async fn generation(&self, scenario: Digest) -> Result<Generation, Error> {
        let desired = self.sealed_scenario(scenario).await?;
        let backend = desired.backend.clone().unwrap_or_default();
        let target = self.engine.config().backend(&backend).await?.target();
        let generation =
            Generation::compile(Loaded::of(desired).await?, &backend, target, PlanScope::default()).await?;
        if generation.generates() { generation.stocked(&self.stored().await?).await } else { Ok(generation) }
    }
}
