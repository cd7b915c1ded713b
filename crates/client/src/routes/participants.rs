use reeve_contracts::{
    Address, Receipt,
    episode::Request,
    participant::{
        context::{ContextQuery, ContextView},
        control::ControlIntent,
        execution::{ExecutionControl, ExecutionService},
        view::{HistoryView, StatusView},
    },
};

use crate::{Client, Error, call::segment};

/// # Participants, by RAES's routes
impl Client {
    /// Begins, replaces or ends an episode. A move that is not legal is accepted, and its operation fails.
    pub async fn move_episode(&self, participant: &Address, request: &Request) -> Result<Receipt, Error> {
        self.post(format!("/participants/{participant}/episodes/{}", request.verb()))
            .body(&request.body())
            .reply()
            .await
    }

    /// A participant's current episode, and its operations that have not ended.
    pub async fn participant_status(&self, participant: &Address) -> Result<StatusView, Error> {
        self.get(format!("/participants/{participant}/status")).reply().await
    }

    /// How the episode with this id began and ended, and what the participant did in it.
    pub async fn episode_history(&self, participant: &Address, episode: &str) -> Result<HistoryView, Error> {
        self.get(format!("/participants/{participant}/episodes/{}/history", segment(episode))).reply().await
    }

    /// Where a participant's view comes from. It holds references, and none of what they name.
    pub async fn participant_context(&self, participant: &Address, query: &ContextQuery) -> Result<ContextView, Error> {
        self.get(format!("/participants/{participant}/context")).query(query).reply().await
    }

    /// Puts a controller's intent to the `mixed_control` policy.
    ///
    /// It needs a token that is [bound to the participant](crate::wire::NewToken::controlling).
    pub async fn control_participant(&self, participant: &Address, intent: &ControlIntent) -> Result<Receipt, Error> {
        self.post(format!("/participants/{participant}/control-occurrences")).body(intent).reply().await
    }

    /// Starts, pauses, resumes, drains, resets or tears down the agents of an execution scope.
    pub async fn control_execution(&self, scope: &str, control: &ExecutionControl) -> Result<Receipt, Error> {
        self.post(format!("/participant-executions/{}/control", segment(scope))).body(control).reply().await
    }

    /// The state of an execution scope, with the generation that a [control](Self::control_execution) must expect.
    pub async fn execution_service(&self, scope: &str) -> Result<ExecutionService, Error> {
        self.get(format!("/participant-executions/{}", segment(scope))).reply().await
    }
}
