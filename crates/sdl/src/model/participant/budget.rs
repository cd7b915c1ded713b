//! Limits on what autonomous participants consume.

use std::collections::HashMap;

use super::autonomy::MAX_TICKS;
use crate::{
    decode::{Cx, Decode, Shape, duplicates, listed},
    graph,
    model::{ProfileCoordinate, prelude::*},
};

words! {
    pub enum BudgetOwnerKind {
        Participant = "participant", DeploymentTenant = "deployment_tenant", SharedService = "shared_service",
        Fleet = "fleet",
    }

    pub enum ResourceKind {
        ActionRate = "action_rate", ConcurrentActions = "concurrent_actions", StorageGrowth = "storage_growth",
        InferenceTokens = "inference_tokens", ImageGenerations = "image_generations", Accelerator = "accelerator",
    }

    pub enum AccountingMode {
        WindowedCounter = "windowed_counter", CumulativeCounter = "cumulative_counter",
        ReservableGauge = "reservable_gauge", GrowthCounter = "growth_counter", Lease = "lease",
    }

    pub enum BudgetReset { Episode = "episode", TimeSegment = "time_segment", Run = "run", Reconciled = "reconciled" }
}

const MAX_QUANTITY: i64 = 1_000_000_000_000_000_000;

record! {
    /// Limits on what autonomous participants consume, for each owner and resource.
    pub struct ResourceBudget {
        policy_id: String [identifier()],
        owners: Map<BudgetOwner> [items(1, 1024), identifier().on_keys()],
        fairness: BudgetFairness,
        dimensions: Map<BudgetDimension> [items(1, 4096), identifier().on_keys()],
    }
    check = Self::check;

    /// Whom a [`BudgetDimension`] is charged to.
    pub struct BudgetOwner {
        kind: BudgetOwnerKind,
        r#ref: String [non_empty()],
    }
    check = Self::mark_reference;

    /// How a budget shares a backend's pools with other budgets.
    pub struct BudgetFairness {
        policy: String [non_empty()],
        priority_class: String [non_empty()],
        weight: i64 [min(1), max(1_000_000)],
        protected: bool,
        borrowing: String [non_empty()],
        reclaim: String [non_empty()],
        max_queue_ticks: i64 [min(0), max(MAX_TICKS)],
        starvation_bound_ticks: i64 [min(1), max(MAX_TICKS)],
    }

    /// One owner's limit on one resource.
    pub struct BudgetDimension {
        owner_ref: String [identifier()],
        pool_ref: String [non_empty()],
        resource_kind: MeteredResource,
        unit: String [non_empty()],
        accounting_mode: AccountingMode,
        meter_profile_ref: String [non_empty()],
        limit: i64 [min(1), max(MAX_QUANTITY)],
        reservation: i64 [min(1), max(MAX_QUANTITY)],
        reset: BudgetReset,
        window_ticks?: Option<i64> [min(1), max(MAX_TICKS)],
        parent_budget_ref?: Option<String> [identifier()],
        evidence_refs?: Vec<String> [items(0, 1024), non_blank(), unique()],
    }
    check = Self::check;
}

/// A resource of the language's own, or one that a domain profile defines.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum MeteredResource {
    Known(ResourceKind),
    Profile(Box<ProfileCoordinate>),
}

impl MeteredResource {
    /// `None` if a domain profile defines the resource.
    pub fn known(&self) -> Option<ResourceKind> {
        if let Self::Known(kind) = self { Some(*kind) } else { None }
    }
}

impl Decode for MeteredResource {
    fn shape() -> Shape {
        Shape::OneOf(&[ResourceKind::shape, ProfileCoordinate::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match tree.value {
            Value::Map(_) => Decode::decode(tree, cx).map(Self::Profile),
            _ => Decode::decode(tree, cx).map(Self::Known),
        }
    }
}

impl ResourceKind {
    /// Its unit, and the ways in which it can be counted.
    fn measure(self) -> (&'static str, &'static [AccountingMode]) {
        use AccountingMode::{CumulativeCounter, GrowthCounter, Lease, ReservableGauge, WindowedCounter};
        match self {
            Self::ActionRate => ("actions", &[WindowedCounter]),
            Self::ConcurrentActions => ("actions", &[ReservableGauge]),
            Self::StorageGrowth => ("bytes", &[GrowthCounter]),
            Self::InferenceTokens => ("tokens", &[WindowedCounter, CumulativeCounter]),
            Self::ImageGenerations => ("images", &[WindowedCounter, CumulativeCounter]),
            Self::Accelerator => ("accelerator_milliseconds", &[Lease]),
        }
    }
}

impl ResourceBudget {
    /// Each dimension, with its owner.
    pub fn owned(&self) -> impl Iterator<Item = (&BudgetOwner, &BudgetDimension)> {
        self.dimensions.values().filter_map(|dimension| Some((self.owners.get(&dimension.owner_ref)?, dimension)))
    }

    fn check(&self, check: &mut Check<'_>) {
        for kind in ResourceKind::ALL {
            let is_limited = self.dimensions.values().any(|dimension| dimension.resource_kind.known() == Some(*kind));
            check.require(is_limited, "dimensions", &format!("a budget needs a dimension for `{kind}`"));
        }
        for (id, dimension) in &self.dimensions {
            let (field, fault) = match self.owners.get(&dimension.owner_ref) {
                None => ("owner_ref", "this is not one of the budget's `owners`"),
                Some(owner)
                    if owner.kind != BudgetOwnerKind::Participant && dimension.reset == BudgetReset::Episode =>
                {
                    ("reset", "only what a participant owns can reset with an episode")
                }
                Some(_) => continue,
            };
            check.refuse(&format!("dimensions/{id}/{field}"), fault);
        }
        let pools = self.dimensions.values().map(|dimension| {
            let owner = self.owners.get(&dimension.owner_ref)?;
            Some((&dimension.pool_ref, owner.kind, &owner.r#ref, dimension.meter()))
        });
        for (id, _) in duplicates(pools).into_iter().filter_map(|(_, again)| self.dimensions.get_index(again)) {
            check.refuse(
                &format!("dimensions/{id}"),
                "another dimension limits the same resource of this owner and pool",
            );
        }
        self.check_parents(check);
    }

    fn check_parents(&self, check: &mut Check<'_>) {
        let edges =
            self.dimensions.iter().filter_map(|(id, child)| Some((id.as_str(), child.parent_budget_ref.as_deref()?)));
        let mut shares = HashMap::<_, i64>::new();
        for (id, parent_id) in edges.clone() {
            let (child, share) = (&self.dimensions[id], shares.entry(parent_id).or_default());
            *share = share.saturating_add(child.limit);
            let fault = match self.dimensions.get(parent_id) {
                None => "is not one of the budget's `dimensions`",
                Some(parent) if parent.meter() != child.meter() => "measures something else",
                Some(parent) if *share > parent.limit => "has a lower limit than its children together",
                Some(_) => continue,
            };
            check.refuse(&format!("dimensions/{id}/parent_budget_ref"), format!("`{parent_id}` {fault}"));
        }
        if let Some(cycle) = graph::cycle(edges) {
            check.refuse("dimensions", format!("dimensions are each other's parents: {cycle}"));
        }
    }
}

impl BudgetOwner {
    fn mark_reference(&self, check: &mut Check<'_>) {
        match self.kind {
            BudgetOwnerKind::Participant => check.refers("ref", Target::Qualifiable(Section::Agents)),
            BudgetOwnerKind::DeploymentTenant => check.refers("ref", Target::Qualifiable(Section::DeploymentTenants)),
            BudgetOwnerKind::SharedService => check.refers("ref", Target::Any),
            BudgetOwnerKind::Fleet => {}
        }
    }
}

impl BudgetDimension {
    /// What is measured, and how.
    fn meter(&self) -> (Json, &str, AccountingMode, &str) {
        (serde_json::json!(self.resource_kind), &self.unit, self.accounting_mode, &self.meter_profile_ref)
    }

    fn check(&self, check: &mut Check<'_>) {
        check.require(self.reservation <= self.limit, "reservation", "this is more than `limit`");
        let holds = (self.accounting_mode == AccountingMode::WindowedCounter) == self.window_ticks.is_some();
        check.require(holds, "window_ticks", "`windowed_counter` and `window_ticks` go together");
        let Some(kind) = self.resource_kind.known() else { return };
        let (unit, modes) = kind.measure();
        check.require(self.unit == unit, "unit", &format!("the unit of `{kind}` is `{unit}`"));
        if !modes.contains(&self.accounting_mode) {
            let modes = listed(modes.iter().map(|mode| mode.as_str()), "or");
            check.refuse("accounting_mode", format!("`{kind}` is counted by {modes}"));
        }
        let holds = kind != ResourceKind::StorageGrowth || self.reset == BudgetReset::Reconciled;
        check.require(holds, "reset", "`storage_growth` needs `reset: reconciled`");
    }
}
