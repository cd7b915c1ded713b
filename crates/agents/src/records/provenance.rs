//! What played each part, as RAES's participant implementation manifests and provenance. Both are made from the registry.

use reeve_contracts::{
    Digest, Json, canonical,
    participant::implementation::{ImplementationManifest, ImplementationProvenance},
};
use reeve_engine::{Actor, Environment, Error, Permission, Scene};
use reeve_store::AgentRecord;
use reeve_wire::agents::Driver;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    Gateway,
    gateway::{Enrolment, Grants, decode, name_of},
};

const CONTRACTS: [&str; 5] = [
    "participant-implementation-manifest-v1",
    "participant-implementation-provenance-v1",
    "participant-episode-state-envelope-v1",
    "participant-episode-history-event-stream-v1",
    "participant-behavior-history-event-stream-v1",
];
const EXPOSURES: [&str; 3] = ["task-statement", "observation-stream", "tool-affordance"];

impl Gateway {
    /// The manifest of what played a participant's latest episode.
    pub async fn manifest(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<ImplementationManifest, Error> {
        environment.authorize(actor, Permission::Read, "read-agent-manifest").await?;
        let name = name_of(participant);
        let record = self.engine().store().latest_agent(environment.name().as_str(), name).await?;
        manifest(&decode(
            &record.ok_or_else(|| Error::NotFound(format!("`{name:.128}` has had no episode")))?.enrolment,
        )?)
    }

    /// What played the latest episode of each participant that took part with the last to join.
    pub async fn provenance(
        &self,
        actor: &Actor,
        environment: &Environment,
    ) -> Result<ImplementationProvenance, Error> {
        environment.authorize(actor, Permission::Read, "read-agent-provenance").await?;
        let venue = self.venue(environment).await?;
        let records = venue.store().latest_agents(venue.name()).await?;
        let last = records.iter().max_by_key(|record| record.joined_at);
        let last = last.ok_or_else(|| Error::NotFound("no agent has joined this environment".into()))?;
        let (mut selections, mut scenes) = (Vec::new(), Vec::new());
        for record in records.iter().filter(|record| record.series == last.series) {
            // While one is held, the next agent of that scenario gets it at no cost.
            let scene = scenes.push_mut(venue.scene(record.scenario).await?);
            selections.push(selection(scene, record)?);
        }
        let run = venue.latest_run().await?.filter(|run| run.ended_at.is_none_or(|end| end > last.joined_at));
        let run_id = run.map_or_else(|| last.series.clone(), |run| format!("{}.run-{}", venue.name(), run.number));
        read(&json!({"run_id": run_id, "participant_implementations": selections}))
    }
}

fn read<T: DeserializeOwned>(document: &Value) -> Result<T, Error> {
    Json::new(document).read().map_err(|why| Error::Internal(format!("an agent's provenance is not valid: {why}")))
}

/// The client's own, or one made from its name and version.
fn manifest(Enrolment { join, driver, .. }: &Enrolment) -> Result<ImplementationManifest, Error> {
    let given = |text: &Option<String>, otherwise: &str| {
        text.clone().filter(|it| !it.trim().is_empty()).unwrap_or_else(|| otherwise.into())
    };
    let identity = match (&join.manifest, driver) {
        (Some(own), _) => return Ok(own.clone()),
        (None, Driver::Runner) => json!({"name": "reeve-runner", "version": env!("CARGO_PKG_VERSION")}),
        (None, _) => json!({"name": given(&join.name, "unnamed-client"), "version": given(&join.version, "unknown")}),
    };
    read(&json!({
        "identity": identity,
        "implementation_kind": "agent",
        "supported_contract_versions": CONTRACTS,
        "compatibility": {"participant_runtimes": ["reeve-gateway"]},
        "concept_bindings": [{"scope": "implementation_kind", "family": "apparatus-declarations"}],
        "constraints": {"made_by": "Reeve, from the name and version that were given on joining"},
        "capabilities": {
            "supported_participant_contracts": CONTRACTS[2..],
            "supported_decision_surface_modes": ["autonomous", "human-supervised", "mixed-control"],
            "tool_affordance_expectations": ["shell", "file-system"],
            "exposure_policy_kinds": EXPOSURES,
        },
    }))
}

fn selection(scene: &Scene, record: &AgentRecord) -> Result<Value, Error> {
    let (scenario, name) = (scene.scenario(), &record.participant);
    let (manifest, grants) = (manifest(&decode(&record.enrolment)?)?, Grants::on_record(scene, record)?);
    let modes = &manifest.capabilities.supported_decision_surface_modes;
    let mut policies = scenario.behavior_specifications.values().filter_map(|it| it.mixed_control.as_ref());
    let mode = match () {
        () if policies.any(|policy| policy.participant_ref == *name) => "mixed-control",
        () if !grants.settings.approve.is_empty() => "human-supervised",
        () => "autonomous",
    };
    let boundaries = scenario.agents.get(name).into_iter().flat_map(|agent| &agent.observation_boundaries);
    let hidden =
        boundaries.clone().filter_map(|name| scenario.observation_boundaries.get(name)).flat_map(|it| &it.hidden_refs);
    let objectives = scenario.objectives.iter().filter(|(_, objective)| objective.agent_name() == Some(name));
    let withheld: std::collections::BTreeSet<_> =
        scenario.assertions.keys().map(|it| format!("assertions.{it}")).chain(hidden.cloned()).collect();
    let agent_file = grants.settings.agent.as_ref().and_then(|file| scenario.project().agents.get(file));
    Ok(json!({
        "participant_address": grants.address,
        "implementation_identity": manifest.identity,
        "manifest_ref": format!("agents/{name}/manifest"),
        "manifest_digest": digest(&json!(manifest))?,
        "configuration_ref": format!("{}#participant.{name}", scene.bundle().side_file_name()),
        "configuration_digest": digest(&json!([grants.settings, agent_file]))?,
        "selected_decision_surface_mode": modes.iter().find(|it| it.as_str() == mode).or(modes.first()),
        "participant_contract_versions": manifest.capabilities.supported_participant_contracts,
        "exposure_policy": {
            "policy_id": format!("reeve-gateway.{name}"),
            "exposure_policy_kinds": EXPOSURES,
            "disclosed_refs": objectives.map(|(name, _)| format!("objectives.{name}")).collect::<Vec<_>>(),
            "withheld_refs": withheld,
            "tool_affordance_refs": grants.tools.iter().map(|tool| format!("tool.{}", tool.info().name)).collect::<Vec<_>>(),
            "visibility_scope_refs": boundaries.map(|name| format!("participant.observation-boundary.{name}")).collect::<Vec<_>>(),
        },
    }))
}

fn digest(document: &Value) -> Result<Digest, Error> {
    Ok(canonical::digest(document)?)
}
