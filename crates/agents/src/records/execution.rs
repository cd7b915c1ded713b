//! RAES's execution services. Each stands for the gateway's work for one participant, or for those of one
//! `autonomous_execution` policy.

use reeve_contracts::{
    Digest, Json,
    participant::execution::{ExecutionService, Lifecycle},
};
use reeve_engine::{Error, now};
use reeve_sdl::Scenario;
use reeve_store::{RecordField, ResultWrite, Write};
use serde_json::json;

use super::checked;
use crate::{
    Agent,
    gateway::{Venue, decode, settings_of},
};

pub(super) struct Service<'a> {
    scenario: &'a Scenario,
    pub(super) scope: String,
    pub(super) participants: Vec<&'a str>,
}

impl<'a> Service<'a> {
    /// Every agent is in the first that names it.
    pub(super) fn all(scenario: &'a Scenario) -> impl Iterator<Item = Self> {
        let policies = scenario.behavior_specifications.iter().filter(|(_, it)| it.autonomous_execution.is_some());
        let shared = policies.map(move |(name, it)| Self {
            scenario,
            scope: format!("participant.autonomous-execution.{name}"),
            participants: it.participant_refs.iter().map(String::as_str).collect(),
        });
        let governed: Vec<_> = shared.clone().flat_map(|service| service.participants).collect();
        let others = scenario.agents.keys().filter(move |name| !governed.contains(&name.as_str()));
        shared.chain(others.map(move |name| Self {
            scenario,
            scope: format!("participant.execution.{name}"),
            participants: vec![name],
        }))
    }

    pub(super) async fn stored(&self, venue: &Venue) -> Result<Option<ExecutionService>, Error> {
        venue
            .store()
            .result(venue.name(), RecordField::ExecutionService, &self.scope)
            .await?
            .as_ref()
            .map(decode)
            .transpose()
    }

    /// Its agents whose episodes go on.
    pub(super) async fn agents(&self, venue: &Venue) -> Result<Vec<Agent>, Error> {
        let mut agents = venue.live().await?;
        agents.retain(|agent| self.participants.contains(&agent.name()) && agent.ending().is_none());
        Ok(agents)
    }

    /// `cause` names what brought it there.
    pub(super) fn record(&self, lifecycle: Lifecycle, generation: u64, cause: &str) -> Option<Write> {
        let settings: Vec<_> = self.participants.iter().map(|name| settings_of(self.scenario, name)).collect();
        let is_running = lifecycle == Lifecycle::Running;
        let policy = self
            .scope
            .strip_prefix("participant.autonomous-execution.")
            .and_then(|name| self.scenario.behavior_specifications.get(name));
        let digest = |document: Json| Digest::of(document.as_str().as_bytes());
        let transition = format!("{}:{lifecycle}:{}", self.scope, now());
        let state = json!({
            "execution_scope_ref": self.scope,
            "policy_address": self.scope,
            "desired_lifecycle": lifecycle,
            "observed_lifecycle": lifecycle,
            "generation": generation,
            "observed_generation": generation,
            "health": "healthy",
            "readiness": if is_running { "ready" } else { "not_ready" },
            "accepting_new_work": is_running,
            "draining": false,
            "quiescent": !matches!(lifecycle, Lifecycle::Running | Lifecycle::Paused),
            "resources_released": lifecycle == Lifecycle::Terminated,
            "policy_digest": digest(Json::new(&policy)),
            "binding_digest": digest(Json::new(&settings)),
            "time_declaration_digest": digest(Json::new(&(&self.scenario.time_domains, &self.scenario.clocks))),
            "capacity": settings.iter().map(|it| it.limits.calls_at_once).sum::<i64>().max(1),
            "reserved": 0,
            "in_flight": 0,
            "last_transition_ref": transition,
            "evidence_refs": [cause, transition],
        });
        Some(
            ResultWrite::Put(RecordField::ExecutionService, self.scope.clone(), checked::<ExecutionService>(&state)?)
                .into(),
        )
    }
}

/// Brings the record of an agent's service up to date, once the agent has joined, paused, resumed or begun to end.
pub(crate) async fn lifecycle(agent: &Agent) -> Result<Vec<Write>, Error> {
    let mut services = Service::all(agent.scene().scenario());
    let Some(service) = services.find(|it| it.participants.contains(&agent.name())) else { return Ok(Vec::new()) };
    drop(services);
    let mut agents = service.agents(agent.venue()).await?;
    agents.extend(agent.ending().is_none().then(|| agent.clone()));
    let stored = service.stored(agent.venue()).await?;
    let lifecycle = match (agents.iter().map(Agent::is_paused).min(), stored.as_ref().map(|it| it.observed_lifecycle)) {
        (Some(false), _) => Lifecycle::Running,
        (Some(true), Some(Lifecycle::Quiescent)) => Lifecycle::Quiescent,
        (Some(true), _) => Lifecycle::Paused,
        (None, Some(Lifecycle::Terminated)) => Lifecycle::Terminated,
        (None, _) => Lifecycle::Stopped,
    };
    if stored.as_ref().is_some_and(|it| it.observed_lifecycle == lifecycle) {
        return Ok(Vec::new());
    }
    Ok(service
        .record(lifecycle, stored.map_or(0, |it| it.generation), &format!("reeve.agent.{}", agent.id()))
        .into_iter()
        .collect())
}
