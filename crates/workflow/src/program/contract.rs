//! What a workflow that no plan declares promises about its results. A planned one has that in its payload.

use std::collections::BTreeSet;

use reeve_contracts::workflow::{ExecutionContract, ResultContract, StepContract, StepOutcome};

use super::{Pursuit, Step, Workflow};

impl Workflow {
    /// It describes no compensation and no timeout.
    pub fn contracts(&self) -> (ResultContract, ExecutionContract) {
        let (mut result, mut execution) = (ResultContract::default(), ExecutionContract::default());
        execution.start_step.clone_from(&self.start);
        for (name, step) in &self.steps {
            let contract = step.contract();
            if contract.state_observable {
                result.observable_steps.insert(name.clone(), contract.clone());
                execution.observable_steps.push(name.clone());
            }
            match step {
                Step::Call { workflow, .. } => _ = execution.call_steps.insert(name.clone(), workflow.to_string()),
                Step::Parallel { join, .. } => _ = execution.join_owners.insert(join.clone(), name.clone()),
                _ => {}
            }
            execution.control_edges.insert(name.clone(), step.successors().into_iter().cloned().collect());
            execution.step_types.insert(name.clone(), contract.step_type.clone());
            execution.steps.insert(name.clone(), contract);
        }
        (result, execution)
    }
}

impl Step {
    fn contract(&self) -> StepContract {
        let (step_type, defeat) = match self {
            Self::Pursue(Pursuit { defeat: StepOutcome::Exhausted, .. }) => ("retry", Some(StepOutcome::Exhausted)),
            Self::Pursue(_) => ("objective", Some(StepOutcome::Failed)),
            Self::Call { .. } => ("call", Some(StepOutcome::Failed)),
            Self::Parallel { .. } => ("parallel", Some(StepOutcome::Failed)),
            Self::Join { .. } => ("join", None),
            Self::Decision { .. } => ("decision", None),
            Self::Switch { .. } => ("switch", None),
            Self::End | Self::Fail { .. } => ("end", None),
        };
        let mut contract = StepContract::default();
        contract.step_type = step_type.into();
        if let Some(defeat) = defeat {
            (contract.state_observable, contract.supports_attempt_counts) = (true, true);
            contract.observable_outcomes = vec![StepOutcome::Succeeded.to_string(), defeat.to_string()];
            contract.fixed_attempts = (defeat == StepOutcome::Failed).then_some(1);
        }
        contract
    }

    fn successors(&self) -> BTreeSet<&String> {
        match self {
            Self::Pursue(Pursuit { edges, .. }) | Self::Call { edges, .. } => {
                edges.on_failure.iter().chain([&edges.on_success]).collect()
            }
            Self::Parallel { branches, on_failure, .. } => branches.iter().chain(on_failure).collect(),
            Self::Join { next } => [next].into(),
            Self::Decision { then, otherwise, .. } => [then, otherwise].into(),
            Self::Switch { cases, default } => cases.iter().map(|(_, next)| next).chain([default]).collect(),
            Self::End | Self::Fail { .. } => BTreeSet::new(),
        }
    }
}
