use crate::{
    Client, Error,
    call::segment,
    wire::agents::{
        AgentInfo, AgentQuery, AgentStats, Agents, CallQuery, Calls, Checkpoints, Control, Controlled, Decision, Inbox,
        InboxItem, InboxQuery, Join, Joined, Workspace,
    },
};

impl Client {
    /// Begins an episode of one of the scenario's agents, unless one is live, and gives its token.
    pub async fn join(&self, agent: &str, join: &Join) -> Result<Joined, Error> {
        self.post(format!("/agents/{}/join", segment(agent))).body(join).reply().await
    }

    pub async fn agents(&self, query: AgentQuery) -> Result<Agents, Error> {
        self.get("/agents").query(query).reply().await
    }

    /// Its latest episode.
    pub async fn agent(&self, agent: &str) -> Result<AgentInfo, Error> {
        self.get(format!("/agents/{}", segment(agent))).reply().await
    }

    pub async fn agent_stats(&self) -> Result<AgentStats, Error> {
        self.get("/agent-stats").reply().await
    }

    /// Ends its episode, if one is live, whatever hooks would say.
    pub async fn dismiss_agent(&self, agent: &str) -> Result<AgentInfo, Error> {
        self.delete(format!("/agents/{}", segment(agent))).reply().await
    }

    /// It returns once the control has had its effect.
    pub async fn control_agent(&self, agent: &str, control: &Control) -> Result<Controlled, Error> {
        self.post(format!("/agents/{}/control", segment(agent))).body(control).reply().await
    }

    pub async fn calls(&self, agent: &str, query: &CallQuery) -> Result<Calls, Error> {
        self.get(format!("/agents/{}/calls", segment(agent))).query(query).reply().await
    }

    pub async fn checkpoints(&self, agent: &str) -> Result<Checkpoints, Error> {
        self.get(format!("/agents/{}/checkpoints", segment(agent))).reply().await
    }

    pub async fn workspace(&self, agent: &str) -> Result<Workspace, Error> {
        self.get(format!("/agents/{}/workspace", segment(agent))).reply().await
    }

    pub async fn inbox(&self, query: InboxQuery) -> Result<Inbox, Error> {
        self.get("/inbox").query(query).reply().await
    }

    pub async fn decide(&self, item: &str, decision: &Decision) -> Result<InboxItem, Error> {
        self.post(format!("/inbox/{}", segment(item))).body(decision).reply().await
    }
}
