//! A draft as the RAES plan that a backend's own component is handed.

use std::collections::HashMap;

use reeve_contracts::{ChangeAction, Domain, Json, OperationId, Plan, PlanOperation};
use reeve_planner::Credentials;
use serde_json::json;

use super::Draft;
use crate::Error;

impl Draft {
    /// The plan of one domain, with its credentials. It must reach no store and no log.
    pub(crate) fn plan_for_backend(&self, domain: Domain, operation: OperationId) -> Result<Plan, Error> {
        let document = match &self.generation {
            Some(generation) => Json::new(&generation.compiled.plans(&self.diff, Credentials::Included).plan(domain)),
            None if domain == Domain::Provisioning => Json::new(&json!({ "realization_authority": [] })),
            None => Json::new(&json!({})),
        };
        let plan = Plan::from_json(domain, document.as_str().as_bytes());
        let mut plan = plan.map_err(|invalid| Error::Internal(format!("its own plan is not valid: {invalid}")))?;
        let operations = match &mut plan {
            Plan::Provisioning(plan) => {
                plan.operation_id = Some(operation.to_string());
                &mut plan.operations
            }
            Plan::Orchestration(plan) => &mut plan.operations,
            Plan::Evaluation(plan) => &mut plan.operations,
            _ => return Ok(plan),
        };
        // The draft knows better than the planner what goes: `down` has no scenario, and a recorded plan spares some.
        operations.retain(|operation| operation.action != ChangeAction::Delete);
        // A recorded plan's actions stand, even where a sibling plan has since removed their cause.
        let actions: HashMap<_, _> = self.steps.iter().map(|step| (step.address(), step.action)).collect();
        for operation in operations.iter_mut() {
            operation.action = actions.get(&operation.address).copied().unwrap_or(operation.action);
        }
        let gone = self.steps.iter().filter(|step| step.action == ChangeAction::Delete && !step.is_cleanup);
        let gone: Vec<_> = gone.map(|step| &step.resource).collect();
        let deletes = reeve_planner::deletes(&gone, domain).into_iter();
        operations.extend(deletes.map(|step| PlanOperation::new(step.action, step.resource)));
        Ok(plan)
    }
}
