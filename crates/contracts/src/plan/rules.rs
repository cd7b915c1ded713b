//! What makes a well-shaped plan a valid one.

use std::collections::HashMap;

use super::{EvaluationPlan, OrchestrationPlan, PlanOperation, ProvisioningPlan};
use crate::{
    Address, ChangeAction, Domain, InvalidDocument, ResourceType,
    strict::{Checked, all_distinct, require},
};

type ByAddress<'a> = HashMap<&'a Address, &'a PlanOperation>;

impl ProvisioningPlan {
    pub(super) fn validate(&self) -> Checked {
        require(
            self.operation_id.as_ref().is_none_or(|id| !id.trim().is_empty()),
            "operation_id",
            "expected some text",
        )?;
        check_authority(self, &by_address(Domain::Provisioning, &self.operations)?)
    }
}

impl OrchestrationPlan {
    pub(super) fn validate(&self) -> Checked {
        check_startup(&self.startup_order, &by_address(Domain::Orchestration, &self.operations)?)
    }
}

impl EvaluationPlan {
    pub(super) fn validate(&self) -> Checked {
        check_startup(&self.startup_order, &by_address(Domain::Evaluation, &self.operations)?)
    }
}

fn by_address(domain: Domain, listed: &[PlanOperation]) -> Result<ByAddress<'_>, InvalidDocument> {
    let mut operations = ByAddress::new();
    for (index, operation) in listed.iter().enumerate() {
        let repeated = operations.insert(&operation.address, operation).is_some();
        let broken = if repeated { Some("the address is repeated") } else { broken_rule(domain, operation) };
        if let Some(rule) = broken {
            return Err(InvalidDocument::new(format!("operations[{index}]"), rule));
        }
    }
    Ok(operations)
}

fn broken_rule(domain: Domain, operation: &PlanOperation) -> Option<&'static str> {
    if !domain.owns(&operation.address) || operation.resource_type.domain() != domain {
        Some("the address or the resource type belongs to another domain")
    } else if !operation.payload.as_str().starts_with('{') {
        Some("a payload is an object")
    } else if domain != Domain::Provisioning && !operation.profile_bindings.is_empty() {
        Some("only provisioning has profile bindings")
    } else {
        None
    }
}

fn check_startup(order: &[Address], operations: &ByAddress<'_>) -> Checked {
    require(all_distinct(order), "startup_order", "an address is repeated")?;
    require(
        order.iter().all(|address| operations.contains_key(address)),
        "startup_order",
        "an address has no operation",
    )
}

fn check_authority(plan: &ProvisioningPlan, operations: &ByAddress<'_>) -> Checked {
    let kept = |address: &Address| operations.get(address).filter(|operation| operation.action != ChangeAction::Delete);

    let (at, entries) = ("realization_authority", &plan.realization_authority);
    for (index, entry) in entries.iter().enumerate() {
        let orphaned = kept(&entry.address).is_none().then_some("the plan does not keep this resource");
        if let Some(rule) = entry.broken_rule().or(orphaned) {
            return Err(InvalidDocument::new(format!("{at}[{index}]"), rule));
        }
    }
    require(all_distinct(entries.iter().map(|e| (&e.address, &e.requirement_kind))), at, "a concern is repeated")?;
    require(all_distinct(entries.iter().map(|e| (&e.address, &e.payload_pointer))), at, "a pointer is repeated")?;

    let (at, constraints) = ("realization_constraints", &plan.realization_constraints);
    require(all_distinct(constraints.iter().map(|constraint| &constraint.address)), at, "a node is repeated")?;
    constraints.iter().try_for_each(|constraint| {
        let on_node = kept(&constraint.address).is_some_and(|operation| operation.resource_type == ResourceType::Node);
        require(on_node, at, "a constraint names no node that the plan keeps")?;
        require(constraint.is_well_formed(), at, "a substrate is open, or else has a domain of known mechanisms")
    })
}
