//! The optional parts of a backend, each of which a program has if it answers the calls.

use reeve_backend::{
    EpisodeMove, Error, Evaluator, Orchestrator, Outcomes, ParticipantRuntime, PlanProvisioner, Report, Reports, Scope,
    WholePlan, async_trait,
    protocol::{Outcome, calls::*},
};
use reeve_contracts::{
    Address,
    plan::{EvaluationPlan, OrchestrationPlan},
};

use crate::Remote;

#[async_trait]
impl PlanProvisioner for Remote {
    async fn apply_plan(&self, scope: &Scope, whole: &WholePlan) -> Result<Outcomes, Error> {
        let call = ApplyPlan { scope: scope.clone(), whole: whole.clone() };
        let outcomes = self.require(scope, call, "apply a whole plan").await?.into_iter();
        let outcomes = outcomes.map(|(address, outcome)| match outcome {
            Outcome::Result(realized) => (address, Ok(realized)),
            Outcome::Error(error) => (address, Err(error)),
        });
        Ok(outcomes.collect())
    }
}

#[async_trait]
impl Orchestrator for Remote {
    async fn start(&self, scope: &Scope, plan: &OrchestrationPlan) -> Result<Reports, Error> {
        self.require(scope, Orchestrate { scope: scope.clone(), plan: plan.clone() }, "orchestrate").await
    }

    async fn reports(&self, scope: &Scope, workflows: &[Address]) -> Result<Reports, Error> {
        let call = OrchestrationReports { scope: scope.clone(), addresses: workflows.to_vec() };
        Ok(self.offer(scope, call).await?.unwrap_or_default())
    }
}

#[async_trait]
impl Evaluator for Remote {
    async fn start(&self, scope: &Scope, plan: &EvaluationPlan) -> Result<Reports, Error> {
        self.require(scope, Evaluate { scope: scope.clone(), plan: plan.clone() }, "evaluate").await
    }

    async fn reports(&self, scope: &Scope, addresses: &[Address]) -> Result<Reports, Error> {
        let call = EvaluationReports { scope: scope.clone(), addresses: addresses.to_vec() };
        Ok(self.offer(scope, call).await?.unwrap_or_default())
    }
}

#[async_trait]
impl ParticipantRuntime for Remote {
    async fn control(
        &self,
        scope: &Scope,
        participant: &Address,
        request: &EpisodeMove,
        before: Option<&Report>,
    ) -> Result<Report, Error> {
        let call = Episode {
            scope: scope.clone(),
            participant: participant.clone(),
            request: request.clone(),
            before: before.cloned(),
        };
        self.require(scope, call, "run episodes").await
    }
}
