use reeve_contracts::participant::implementation::{ImplementationManifest, ImplementationProvenance};

use crate::{
    Client, Error,
    call::segment,
    wire::agents::{
        AgentInfo, AgentQuery, AgentStats, Agents, CallQuery, Calls, Checkpoints, Control, Controlled, Decision, Inbox,
        InboxItem, InboxQuery, Join, Joined, Workspace,
    },
};

/// # Agents, as their operator sees them
///
/// `agent` is an agent's name in the scenario.
impl Client {
    /// Begins an episode of one of the scenario's agents, unless one is live, and gives its token.
    pub async fn join(&self, agent: &str, join: &Join) -> Result<Joined, Error> {
        self.post(format!("/agents/{}/join", segment(agent))).body(join).reply().await
    }

    /// The latest episode of each agent that has had one, unless `query` asks for earlier ones too.
    pub async fn agents(&self, query: AgentQuery) -> Result<Agents, Error> {
        self.get("/agents").query(query).reply().await
    }

    /// One agent's latest episode, live or ended.
    pub async fn agent(&self, agent: &str) -> Result<AgentInfo, Error> {
        self.get(format!("/agents/{}", segment(agent))).reply().await
    }

    /// Counts the agents by status, and sums what all their episodes have spent.
    pub async fn agent_stats(&self) -> Result<AgentStats, Error> {
        self.get("/agent-stats").reply().await
    }

    /// Ends its episode, if one is live, whatever hooks would say.
    pub async fn dismiss_agent(&self, agent: &str) -> Result<AgentInfo, Error> {
        self.delete(format!("/agents/{}", segment(agent))).reply().await
    }

    /// Pauses, resumes, aborts, steers, checkpoints or restores an agent. It returns once that has had its effect.
    pub async fn control_agent(&self, agent: &str, control: &Control) -> Result<Controlled, Error> {
        self.post(format!("/agents/{}/control", segment(agent))).body(control).reply().await
    }

    /// A page of the tool calls that an agent has made, oldest first, each with its answer.
    pub async fn calls(&self, agent: &str, query: &CallQuery) -> Result<Calls, Error> {
        self.get(format!("/agents/{}/calls", segment(agent))).query(query).reply().await
    }

    /// What an agent can be [restored](Control::restore) to.
    pub async fn checkpoints(&self, agent: &str) -> Result<Checkpoints, Error> {
        self.get(format!("/agents/{}/checkpoints", segment(agent))).reply().await
    }

    /// The node, the user and the directory in which an agent's commands run.
    pub async fn workspace(&self, agent: &str) -> Result<Workspace, Error> {
        self.get(format!("/agents/{}/workspace", segment(agent))).reply().await
    }

    /// The questions and approvals that agents wait for a person to [decide](Self::decide).
    pub async fn inbox(&self, query: InboxQuery) -> Result<Inbox, Error> {
        self.get("/inbox").query(query).reply().await
    }

    /// Answers the question, or approves or denies the call, that has this [id](InboxItem::id).
    pub async fn decide(&self, item: &str, decision: &Decision) -> Result<InboxItem, Error> {
        self.post(format!("/inbox/{}", segment(item))).body(decision).reply().await
    }

    /// RAES's account of the program that plays an agent.
    pub async fn agent_manifest(&self, agent: &str) -> Result<ImplementationManifest, Error> {
        self.get(format!("/agents/{}/manifest", segment(agent))).reply().await
    }

    /// RAES's record of what played each agent, and of what it was shown.
    pub async fn agent_provenance(&self) -> Result<ImplementationProvenance, Error> {
        self.get("/agent-provenance").reply().await
    }
}
