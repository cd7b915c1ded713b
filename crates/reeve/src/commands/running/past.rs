//! What agents have done in a lab since it was built. A score must not be another episode's work.

use std::collections::{BTreeMap, BTreeSet};

use reeve_client::{
    Client, Error,
    wire::{
        HistoryEntry, Request as Verb, RunBasis,
        agents::{AgentInfo, AgentQuery},
    },
};
use reeve_contracts::{OperationState, Timestamp, run::RunSummary};

use super::lab;
use crate::{cast, exit::Failure};

/// Its episodes, oldest first.
#[derive(Debug, Default)]
pub(super) struct Past(pub(super) Vec<AgentInfo>);

impl Past {
    pub(super) async fn read(client: &Client) -> Result<Self, Failure> {
        let clears = |it: &HistoryEntry| it.request == Verb::Down && it.status.state == OperationState::Succeeded;
        let cleared = lab::latest(client, clears).await?.map(|down| down.status.submitted_at);
        let mut query = AgentQuery::default();
        query.since = Some(cleared.unwrap_or(Timestamp::from_micros(0)));
        let mut episodes = client.agents(query).await?.agents;
        episodes.retain(|it| Some(it.joined_at) > cleared);
        Ok(Self(episodes))
    }

    pub(super) fn live(&self) -> impl Iterator<Item = &AgentInfo> {
        self.0.iter().filter(|it| it.ending.is_none())
    }

    /// The agents that made a call in any episode but `own` and their delegates', in words. None if there are none.
    pub(super) fn others_at_work(&self, own: &[&AgentInfo]) -> Option<String> {
        let is_own = |episode: &AgentInfo| {
            own.iter().any(|it| it.id == episode.id || (episode.parent.is_some() && episode.joined_at >= it.joined_at))
        };
        let others = self.0.iter().filter(|it| it.usage.calls > 0 && !is_own(it));
        let names: BTreeSet<_> = others.map(|it| format!("`{}`", it.participant)).collect();
        (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
    }
}

/// When the first of the players that `reeve run` cast for a run joined. They may have finished before it began.
pub(super) async fn cast_since(
    client: &Client,
    run: &RunSummary,
    basis: &RunBasis,
) -> Result<Option<Timestamp>, Error> {
    let previous = client.runs(Some(run.number), 1).await?.runs.pop().and_then(|it| it.ended_at);
    let built = basis.operations.first().map(|it| it.status.submitted_at);
    let mut query = AgentQuery::default();
    let earliest = *query.since.insert(previous.max(built).unwrap_or(run.started_at));
    let is_cast = |it: &AgentInfo| {
        it.name.as_deref() == Some(cast::CLIENT) && (earliest..=run.started_at).contains(&it.joined_at)
    };
    let episodes = client.agents(query).await?.agents.into_iter().filter(is_cast);
    let latest: BTreeMap<_, _> = episodes.map(|it| (it.participant, it.joined_at)).collect();
    Ok(latest.into_values().min())
}
