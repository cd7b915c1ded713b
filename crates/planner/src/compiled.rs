use std::{collections::HashMap, ops::Range, sync::OnceLock};

use reeve_contracts::{
    Address, Diagnostic, Domain, Json, PlanScope, Resource, ResourceType, Target, Waiver, demand::ObservationDemand,
    plan::without_credentials,
};
use serde_json::Value;

use crate::{
    authority::Authority,
    finding::{self, Finding, StandIn, Waived},
    runtime::{self, Malformed, Side},
    sections::ArtifactDemand,
};

/// The domains that have plans, in the order that they are printed.
pub(crate) const DOMAINS: [Domain; 3] = [Domain::Provisioning, Domain::Orchestration, Domain::Evaluation];

/// What a scenario asks of one target, whatever exists already.
pub struct Compiled {
    pub(crate) scenario_name: String,
    pub(crate) target: Target,
    pub(crate) scope: PlanScope,
    pub(crate) resources: Vec<Resource>,
    /// One for each of `resources`.
    pub(crate) details: Vec<Details>,
    pub(crate) positions: HashMap<Address, usize>,
    pub(crate) authority: Authority,
    pub(crate) artifacts: HashMap<Address, ArtifactDemand>,
    pub(crate) observation_demands: Vec<ObservationDemand>,
    pub(crate) findings: Vec<Finding>,
    /// Which of `findings` come from the scenario alone.
    pub(crate) compile_findings: Range<usize>,
    /// Which of `findings` the provisioning plan repeats.
    pub(crate) provisioning_findings: Range<usize>,
    pub(crate) disclosures: Vec<Waiver>,
}

pub(crate) struct Details {
    pub(crate) pointer: String,
    /// A dry run never asks for it.
    pub(crate) recorded: OnceLock<Json>,
}

impl Compiled {
    /// The `name` at the top of the scenario, which the plans repeat.
    pub fn scenario_name(&self) -> &str {
        &self.scenario_name
    }

    /// The backend that it was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The run and the instantiation that it was compiled for, which decide when generated values are renewed.
    pub fn scope(&self) -> &PlanScope {
        &self.scope
    }

    /// Provisioning, orchestration and evaluation, each in plan order. Payloads hold secrets.
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    /// One of the [`resources`](Self::resources), in constant time.
    pub fn resource(&self, address: &Address) -> Option<&Resource> {
        self.positions.get(address).map(|&position| &self.resources[position])
    }

    /// The payload as a snapshot holds it, with no credential and with commitments in place of values.
    #[doc(hidden)]
    pub fn recorded(&self, address: &Address) -> Option<&Json> {
        self.positions.get(address).map(|&position| self.recorded_at(position))
    }

    /// Where the scenario declares the resource, as a JSON Pointer.
    pub fn pointer(&self, address: &Address) -> Option<&str> {
        self.positions.get(address).map(|&position| self.details[position].pointer.as_str())
    }

    /// A short, stable and value-free record of the resource's realization authority, if it has any.
    #[doc(hidden)]
    pub fn authority(&self, address: &Address) -> Option<Json> {
        self.authority.summary(address)
    }

    /// All that RAES would report, in its order.
    pub fn diagnostics(&self) -> impl ExactSizeIterator<Item = &Diagnostic> {
        self.findings.iter().map(|finding| &finding.diagnostic)
    }

    /// Whether RAES would refuse the plans. A build may still go on: see [`waive`](Self::waive).
    pub fn has_errors(&self) -> bool {
        self.diagnostics().any(Diagnostic::is_error)
    }

    /// Decides which errors a build goes on in spite of.
    pub fn waive(&self, stand_in: StandIn) -> Waived {
        finding::waive(&self.findings, &self.disclosures, &self.target, stand_in)
    }

    pub(crate) fn recorded_at(&self, position: usize) -> &Json {
        let Resource { address, resource_type, payload, .. } = &self.resources[position];
        self.details[position].recorded.get_or_init(|| match resource_type {
            ResourceType::AccountPlacement => without_credentials(payload).unwrap_or_else(|| payload.clone()),
            _ if self.authority.has_runtime(address) => {
                let mut value = payload.parse().unwrap_or_default();
                if self.record_runtime(address, &mut value, Side::Planned).is_err() {
                    // What cannot be made value-free is not kept at all.
                    value.pointer_mut(RUNTIME).map(Value::take);
                }
                Json::new(&value)
            }
            _ => payload.clone(),
        })
    }

    /// Rewrites a node's `runtime` into the form that is stored and compared.
    pub(crate) fn record_runtime(&self, address: &Address, payload: &mut Value, side: Side) -> Result<(), Malformed> {
        let Some(runtime) = payload.pointer_mut(RUNTIME).filter(|runtime| !runtime.is_null()) else { return Ok(()) };
        let demands = self.authority.entries_of(address).filter(|entry| entry.is_demand());
        let demanded: Vec<_> = demands.filter_map(|entry| entry.concern.runtime).collect();
        runtime::record(runtime, &demanded, side)
    }
}

pub(crate) const RUNTIME: &str = "/spec/node/runtime";

impl std::fmt::Debug for Compiled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut compiled = f.debug_struct("Compiled");
        compiled.field("scenario_name", &self.scenario_name).field("resources", &self.resources.len());
        compiled.finish_non_exhaustive()
    }
}
