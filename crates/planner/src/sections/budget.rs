//! Whether a backend's resource pools can hold the budgets of autonomous participants.

use indexmap::IndexMap;
use reeve_contracts::{
    BackendManifest,
    manifest::{BudgetSupport, ResourcePool, SupportLevel},
};
use reeve_sdl::{
    Section,
    model::{BudgetDimension, BudgetFairness, BudgetOwner, BudgetOwnerKind, Document, ResourceBudget},
};
use serde_json::json;

use super::gaps::Gaps;

/// The first two are what a backend reports while it enforces a budget.
const CONTRACTS: [&str; 4] = [
    "participant-resource-budget-state-v1",
    "participant-resource-budget-event-v1",
    "participant-resource-budget-policy-v1",
    "participant-resource-pool-capacity-v1",
];

pub(super) fn check(scenario: &Document, budgets: &[&ResourceBudget], manifest: &BackendManifest, gaps: &mut Gaps) {
    let runtime = manifest.capabilities.participant_runtime.as_ref();
    let support = match runtime.and_then(|runtime| runtime.resource_budgets.as_ref()) {
        _ if budgets.is_empty() => return,
        None => return gaps.require(false, "enforces no resource budget"),
        Some(support) => support,
    };
    let is_firm = matches!(support.support_strength, SupportLevel::Bounded | SupportLevel::Exact);
    gaps.require(is_firm, "enforces resource budgets only weakly");
    gaps.terms("contracts", CONTRACTS, &manifest.supported_contract_versions);
    gaps.terms("budget reports", &CONTRACTS[..2], &support.realization_contract_ids);

    // For each pool, all that is drawn from it, and the protected part of that.
    let mut drawn = IndexMap::<_, (i128, i128)>::new();
    for budget in budgets {
        gaps.terms("fairness policies", [&budget.fairness.policy], &support.supported_fairness_policies);
        for (owner, dimension) in budget.owned() {
            let Some(index) = find_pool(scenario, owner, dimension, support) else {
                gaps.require(
                    false,
                    format_args!("has no pool `{}` of {} for this owner", dimension.pool_ref, dimension.unit),
                );
                continue;
            };
            check_pool(&support.configured_pools[index], dimension, &budget.fairness, gaps);
            let (all, protected) = drawn.entry(index).or_default();
            *all += i128::from(dimension.limit);
            *protected += if budget.fairness.protected { dimension.limit.into() } else { 0 };
        }
    }
    for (index, (all, protected)) in drawn {
        let ResourcePool { pool_ref, capacity, protected_capacity, .. } = &support.configured_pools[index];
        gaps.require(
            all <= (*capacity).into(),
            format_args!("has too small a pool `{pool_ref}` for all budgets together"),
        );
        let holds = protected <= (*protected_capacity).into();
        gaps.require(holds, format_args!("protects too little of `{pool_ref}` for all budgets together"));
    }
}

fn find_pool(
    scenario: &Document,
    owner: &BudgetOwner,
    need: &BudgetDimension,
    support: &BudgetSupport,
) -> Option<usize> {
    let has = |terms: &[String], term: &str| terms.iter().any(|supported| supported == term);
    let kind = json!(need.resource_kind.known()?);
    let is_supported = has(&support.supported_owner_kinds, owner.kind.as_str())
        && support.supported_resource_kinds.contains(&kind)
        && has(&support.supported_accounting_modes, need.accounting_mode.as_str())
        && has(&support.supported_reset_modes, need.reset.as_str());
    let owner_address = owner_address(scenario, owner).filter(|_| is_supported)?;
    support.configured_pools.iter().position(|pool| {
        (&pool.pool_ref, &pool.unit, &pool.meter_profile_ref) == (&need.pool_ref, &need.unit, &need.meter_profile_ref)
            && (pool.owner_kind.as_str(), &pool.owner_ref) == (owner.kind.as_str(), &owner_address)
            && (&pool.resource_kind, pool.accounting_mode.as_str()) == (&kind, need.accounting_mode.as_str())
    })
}

fn owner_address(scenario: &Document, owner: &BudgetOwner) -> Option<String> {
    let name = |section: Section| section.strip_from(&owner.r#ref).unwrap_or(&owner.r#ref);
    Some(match owner.kind {
        BudgetOwnerKind::Participant => format!("participant.behavior.{}", name(Section::Agents)),
        BudgetOwnerKind::DeploymentTenant => format!("deployment.tenant.{}", name(Section::DeploymentTenants)),
        BudgetOwnerKind::SharedService => {
            let (node, service) = scenario.service(&owner.r#ref)?;
            crate::address::service(node, service).to_string()
        }
        _ => owner.r#ref.clone(),
    })
}

fn check_pool(pool: &ResourcePool, need: &BudgetDimension, fairness: &BudgetFairness, gaps: &mut Gaps) {
    let waits_less = pool.max_queue_ticks <= fairness.max_queue_ticks
        && pool.starvation_bound_ticks <= fairness.starvation_bound_ticks;
    for (holds, lack) in [
        (pool.capacity >= need.limit, "too little capacity"),
        (pool.fairness_policy == fairness.policy, "another fairness policy"),
        (pool.priority_classes.contains(&fairness.priority_class), "other priority classes"),
        (pool.borrowing == fairness.borrowing && pool.reclaim == fairness.reclaim, "other terms of borrowing"),
        (waits_less, "longer waits"),
        (!fairness.protected || pool.protected_capacity >= need.reservation, "too little protected capacity"),
    ] {
        gaps.require(holds, format_args!("has {lack} in its pool `{}` of {}", pool.pool_ref, pool.unit));
    }
}
