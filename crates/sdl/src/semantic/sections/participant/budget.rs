//! A budget's owners must have a stake in what the policy's actions affect.

use std::collections::HashSet;

use super::behavior::Behavior;
use crate::{
    Section,
    model::{AutonomousExecution, BudgetOwnerKind, Document, RelationshipType},
    semantic::Checker,
};

pub(super) fn check(checker: &mut Checker<'_>, behavior: &Behavior<'_>, policy: &AutonomousExecution, place: &str) {
    let Some(budget) = policy.activity().and_then(|activity| activity.resource_budget.as_ref()) else { return };
    let document = checker.document;
    let actions = policy.actions().into_iter().filter_map(|name| document.action_contracts.get(name));
    let effects = actions.flat_map(|action| &action.effects);
    let targets: HashSet<_> = effects.flat_map(|effect| &effect.target_refs).map(String::as_str).collect();
    let leases = document.relationships.values().filter(|edge| edge.r#type == RelationshipType::UsesSharedService);
    let leases = leases.filter(|edge| targets.contains(edge.target.as_str()));
    let leases: Vec<_> = leases.map(|edge| (tenant(&edge.source), edge.target.as_str())).collect();
    let mut affected = hosting_tenants(document, &targets);
    affected.extend(leases.iter().map(|(tenant, _)| tenant));
    let owning = budget.owners.values().filter(|owner| owner.kind == BudgetOwnerKind::DeploymentTenant);
    let owning: HashSet<_> = owning.map(|owner| tenant(&owner.r#ref)).collect();

    for (id, owner) in &budget.owners {
        let name = owner.r#ref.as_str();
        let (holds, need) = match owner.kind {
            BudgetOwnerKind::Participant => (
                behavior.specification.participant_refs.iter().any(|it| it == bare(Section::Agents, name)),
                "among the specification's `participant_refs`",
            ),
            BudgetOwnerKind::DeploymentTenant => {
                (affected.contains(tenant(name)), "a tenant that owns or shares something that the actions affect")
            }
            BudgetOwnerKind::SharedService => (
                leases.iter().any(|(tenant, service)| *service == name && owning.contains(tenant)),
                "a service that the actions affect, and that a tenant among the owners shares",
            ),
            BudgetOwnerKind::Fleet => continue,
        };
        checker.require(holds, &format!("{place}/owners/{id}/ref"), &format!("this must be {need}"));
    }
}

fn bare(section: Section, reference: &str) -> &str {
    section.strip_from(reference).unwrap_or(reference)
}

fn tenant(reference: &str) -> &str {
    bare(Section::DeploymentTenants, reference)
}

/// The tenants of the nodes that `targets` name as `nodes.NODE`, or by one of their services.
fn hosting_tenants<'a>(document: &'a Document, targets: &HashSet<&str>) -> HashSet<&'a str> {
    let nodes = targets.iter().filter_map(|target| Section::Nodes.strip_from(target)?.split(".services.").next());
    let nodes: HashSet<_> = nodes.collect();
    let cells = document.deployment_cells.values();
    let cells = cells.filter(|cell| cell.node_refs.iter().any(|node| nodes.contains(bare(Section::Nodes, node))));
    cells.map(|cell| tenant(&cell.tenant_ref)).collect()
}
