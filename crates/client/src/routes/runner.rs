use serde_json::Value;

use crate::{
    Client, Error,
    call::segment,
    lines::Lines,
    wire::{
        agents::AgentInfo,
        runner::{AgentEvent, Conversations, Models, RunnerStart, Transcript, TranscriptQuery},
    },
};

/// # The runner, its models and its transcripts
impl Client {
    /// Has the runner play an agent's live episode, or a new one. It does nothing if the runner is already at it.
    pub async fn run_agent(&self, agent: &str, start: &RunnerStart) -> Result<AgentInfo, Error> {
        self.post(format!("/agents/{}/run", segment(agent))).body(start).reply().await
    }

    /// A page of what the runner's model was told and what it replied, in one episode.
    pub async fn transcript(&self, agent: &str, query: &TranscriptQuery) -> Result<Transcript, Error> {
        self.get(format!("/agents/{}/transcript", segment(agent))).query(query).reply().await
    }

    /// A whole transcript as ATIF: of the episode with that agent id, or of the latest.
    pub async fn trajectory(&self, agent: &str, id: Option<&str>) -> Result<Value, Error> {
        self.get(format!("/agents/{}/trajectory", segment(agent))).query([("agent", id)]).reply().await
    }

    /// The runner's conversations as an agent: one on its task, and one with each contact.
    pub async fn conversations(&self, agent: &str) -> Result<Conversations, Error> {
        self.get(format!("/agents/{}/conversations", segment(agent))).reply().await
    }

    /// What the runner does as that agent from now on.
    pub async fn agent_events(&self, agent: &str) -> Result<AgentEvents, Error> {
        Ok(AgentEvents(self.get(format!("/agents/{}/events", segment(agent))).send().await?.into()))
    }

    /// The side file's models, and whether each answers. The server dials each of them.
    pub async fn models(&self) -> Result<Models, Error> {
        self.get("/models").reply().await
    }
}

/// A live view of the runner, from [`Client::agent_events`]. The [transcript](Client::transcript) is the record.
#[derive(Debug)]
pub struct AgentEvents(Lines);

impl AgentEvents {
    /// It is safe to cancel. None once the server has ended the stream, as it does to a reader that falls far behind.
    pub async fn next(&mut self) -> Result<Option<AgentEvent>, Error> {
        while let Some(line) = self.0.next().await? {
            if let Some(data) = line.strip_prefix("data:") {
                return serde_json::from_str(data).map_err(Error::Malformed);
            }
        }
        Ok(None)
    }
}
