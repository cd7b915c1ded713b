//! RAES's routes for participants.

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

impl Client {
    /// Begins, replaces or ends an episode. A move that is not legal is accepted, and its operation fails.
    pub async fn move_episode(&self, participant: &Address, request: &Request) -> Result<Receipt, Error> {
        self.post(format!("/participants/{participant}/episodes/{}", request.verb()))
            .body(&request.body())
            .reply()
            .await
    }

    pub async fn participant_status(&self, participant: &Address) -> Result<StatusView, Error> {
        self.get(format!("/participants/{participant}/status")).reply().await
    }

    pub async fn episode_history(&self, participant: &Address, episode: &str) -> Result<HistoryView, Error> {
        self.get(format!("/participants/{participant}/episodes/{}/history", segment(episode))).reply().await
    }

    pub async fn participant_context(&self, participant: &Address, query: &ContextQuery) -> Result<ContextView, Error> {
        self.get(format!("/participants/{participant}/context")).query(query).reply().await
    }

    /// It needs a token that is bound to the participant.
    pub async fn control_participant(&self, participant: &Address, intent: &ControlIntent) -> Result<Receipt, Error> {
        self.post(format!("/participants/{participant}/control-occurrences")).body(intent).reply().await
    }

    pub async fn control_execution(&self, scope: &str, control: &ExecutionControl) -> Result<Receipt, Error> {
        self.post(format!("/participant-executions/{}/control", segment(scope))).body(control).reply().await
    }

    pub async fn execution_service(&self, scope: &str) -> Result<ExecutionService, Error> {
        self.get(format!("/participant-executions/{}", segment(scope))).reply().await
    }
}
