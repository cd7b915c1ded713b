//! What participants may use of a resource, and what they have used.

use std::{collections::BTreeMap, num::NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    AnyDigest, Digest, Names, NonEmpty, SomeNames, Text, canonical,
    record::record,
    strict::{Checked, require},
    vocabulary::constant,
};

constant!(StateVersion = "participant-resource-budget-state/v1");
constant!(EventVersion = "participant-resource-budget-event/v1");

crate::vocabulary! {
    #[non_exhaustive]
    pub enum OwnerKind {
        Participant = "participant",
        DeploymentTenant = "deployment_tenant",
        SharedService = "shared_service",
        Fleet = "fleet",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum StandardResource {
        ActionRate = "action_rate",
        ConcurrentActions = "concurrent_actions",
        StorageGrowth = "storage_growth",
        InferenceTokens = "inference_tokens",
        ImageGenerations = "image_generations",
        Accelerator = "accelerator",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Accounting {
        WindowedCounter = "windowed_counter",
        CumulativeCounter = "cumulative_counter",
        ReservableGauge = "reservable_gauge",
        GrowthCounter = "growth_counter",
        Lease = "lease",
    }
}

crate::vocabulary! {
    /// When a budget is whole again.
    #[non_exhaustive]
    pub enum ResetMode { Episode = "episode", TimeSegment = "time_segment", Run = "run", Reconciled = "reconciled" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Reconciliation { Reconciled = "reconciled", Pending = "pending", Unreconciled = "unreconciled" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum BudgetMove {
        Reserve = "reserve",
        Commit = "commit",
        Release = "release",
        Throttle = "throttle",
        Reject = "reject",
        Reconcile = "reconcile",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum BudgetOutcome {
        Reserved = "reserved",
        Committed = "committed",
        Released = "released",
        Throttled = "throttled",
        Rejected = "rejected",
        Reconciled = "reconciled",
    }
}

/// A resource that RAES names, or one that a domain profile defines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a kind of resource, or a domain profile")]
#[non_exhaustive]
pub enum ResourceKind {
    Standard(StandardResource),
    Profile(Box<ProfileCoordinate>),
}

record! {
    /// Pins one revision of a domain profile.
    pub struct ProfileCoordinate {
        pub namespace: Text,
        pub authority: Text,
        pub profile_id: Text,
        pub revision: Text,
        pub definition_digest: AnyDigest,
    }

    /// A pool: whose it is, and what it counts in what way.
    #[schemars(rename = "BudgetPool")]
    pub struct Pool where validate {
        pub pool_ref: Text,
        pub owner_kind: OwnerKind,
        pub owner_ref: Text,
        pub resource_kind: ResourceKind,
        pub unit: Text,
        pub accounting_mode: Accounting,
        pub meter_profile_ref: Text,
    }

    /// One budget of one policy (`participant-resource-budget-state-v1`).
    pub struct BudgetState(pool: Pool) where validate {
        #[serde(default)]
        schema_version: StateVersion,
        pub state_ref: Text,
        pub budget_id: Text,
        pub policy_address: Text,
        pub reset: ResetMode,
        pub generation: u64,
        pub limit: NonZeroU64,
        pub configured_capacity: NonZeroU64,
        pub reserved: u64,
        pub current_use: u64,
        pub cumulative_use: u64,
        pub throttled: u64,
        pub rejected: u64,
        pub reconciliation_status: Reconciliation,
        pub last_event_ref: Text,
        #[serde(default)]
        pub evidence_refs: Names,
    }

    /// A pool, and the share of each budget that draws on it.
    pub struct PoolState(pool: Pool) where validate {
        pub pool_state_ref: Text,
        pub capacity: NonZeroU64,
        pub protected_capacity: u64,
        pub fairness_policy: Text,
        pub priority_classes: NonEmpty<Text>,
        pub borrowing: Text,
        pub reclaim: Text,
        pub max_queue_ticks: u64,
        pub starvation_bound_ticks: NonZeroU64,
        #[serde(default)]
        pub allocations: BTreeMap<Text, Allocation>,
    }

    pub struct Allocation where validate {
        pub budget_state_ref: Text,
        pub policy_address: Text,
        pub budget_id: Text,
        pub generation: u64,
        pub priority_class: Text,
        pub weight: NonZeroU64,
        pub protected: bool,
        pub borrowing: Text,
        pub reclaim: Text,
        pub max_queue_ticks: u64,
        pub starvation_bound_ticks: NonZeroU64,
        pub reserved: u64,
        pub current_use: u64,
        pub cumulative_use: u64,
    }

    /// One change to a budget (`participant-resource-budget-event-v1`).
    pub struct BudgetEvent where validate {
        #[serde(default)]
        schema_version: EventVersion,
        pub event_id: Text,
        pub operation_id: Text,
        pub budget_state_ref: Text,
        pub budget_id: Text,
        pub policy_address: Text,
        pub owner_ref: Text,
        pub pool_ref: Text,
        pub execution_generation: u64,
        pub transition: BudgetMove,
        pub disposition: BudgetOutcome,
        pub requested: u64,
        pub measured: Option<u64>,
        pub resource_kind: ResourceKind,
        pub unit: Text,
        pub meter_profile_ref: Text,
        pub predecessor_event_ref: Option<Text>,
        #[serde(default)]
        pub evidence_refs: Names,
    }

    /// What one action used of one budget.
    pub struct Measurement where validate {
        pub budget_state_ref: Text,
        pub operation_id: Text,
        pub execution_generation: u64,
        pub resource_kind: ResourceKind,
        pub unit: Text,
        pub meter_profile_ref: Text,
        pub measured: u64,
        pub evidence_refs: SomeNames,
    }
}

impl ResourceKind {
    /// The unit and the ways of counting, which a domain profile chooses for itself.
    fn measure(&self) -> Option<(&str, &[Accounting])> {
        use {Accounting::*, StandardResource::*};
        let Self::Standard(resource) = self else { return None };
        Some(match resource {
            ActionRate => ("actions", &[WindowedCounter]),
            ConcurrentActions => ("actions", &[ReservableGauge]),
            StorageGrowth => ("bytes", &[GrowthCounter]),
            InferenceTokens => ("tokens", &[WindowedCounter, CumulativeCounter]),
            ImageGenerations => ("images", &[WindowedCounter, CumulativeCounter]),
            Accelerator => ("accelerator_milliseconds", &[Lease]),
        })
    }
}

fn require_budget(at: &str, name: &str, policy: &str, budget: &str) -> Checked {
    require(
        name == format!("{policy}.resource-budget-state.{budget}"),
        at,
        "expected POLICY.resource-budget-state.BUDGET",
    )
}

impl Pool {
    fn validate(&self) -> Checked {
        let fits = |(unit, modes): (&str, &[Accounting])| *self.unit == *unit && modes.contains(&self.accounting_mode);
        require(
            self.resource_kind.measure().is_none_or(fits),
            "resource_kind",
            "this has another unit or accounting mode",
        )
    }

    fn digest(&self) -> Digest {
        let Self { pool_ref, owner_kind, owner_ref, resource_kind, unit, accounting_mode, meter_profile_ref } = self;
        canonical::ascii_digest(&json!([
            pool_ref,
            owner_kind,
            owner_ref,
            resource_kind,
            unit,
            accounting_mode,
            meter_profile_ref
        ]))
    }
}

impl BudgetState {
    fn validate(&self) -> Checked {
        require_budget("state_ref", &self.state_ref, &self.policy_address, &self.budget_id)?;
        let within = self.reserved.saturating_add(self.current_use) <= self.limit.min(self.configured_capacity).get();
        require(within, "", "more is reserved and used than the limit or the capacity allows")
    }
}

impl PoolState {
    fn validate(&self) -> Checked {
        let named = *self.pool_state_ref == format!("participant-resource-pool:{}", self.pool.digest());
        require(named, "pool_state_ref", "this is not the digest of the pool")?;
        require(self.protected_capacity <= self.capacity.get(), "protected_capacity", "this is above the capacity")?;
        let mut taken = 0_u64;
        for (name, share) in &self.allocations {
            let agrees = *name == share.budget_state_ref
                && self.priority_classes.contains(&share.priority_class)
                && (&share.borrowing, &share.reclaim) == (&self.borrowing, &self.reclaim)
                && share.max_queue_ticks >= self.max_queue_ticks
                && share.starvation_bound_ticks >= self.starvation_bound_ticks;
            require(
                agrees,
                "allocations",
                "one is under another's name, or asks for terms that the pool does not give",
            )?;
            let is_gauge = matches!(self.pool.accounting_mode, Accounting::ReservableGauge | Accounting::Lease);
            let used = if is_gauge { share.current_use } else { share.cumulative_use };
            taken = taken.saturating_add(used).saturating_add(share.reserved);
        }
        require(taken <= self.capacity.get(), "allocations", "together they are above the capacity")
    }
}

impl Allocation {
    fn validate(&self) -> Checked {
        require_budget("budget_state_ref", &self.budget_state_ref, &self.policy_address, &self.budget_id)
    }
}

impl BudgetEvent {
    fn validate(&self) -> Checked {
        require_budget("budget_state_ref", &self.budget_state_ref, &self.policy_address, &self.budget_id)?;
        let mut pairs = BudgetMove::ALL.iter().zip(BudgetOutcome::ALL);
        require(
            pairs.any(|pair| pair == (&self.transition, &self.disposition)),
            "disposition",
            "this is not the transition's",
        )?;
        require(self.transition != BudgetMove::Commit || self.measured.is_some(), "measured", "a commit needs this")
    }
}

impl Measurement {
    fn validate(&self) -> Checked {
        let fits = self.resource_kind.measure().is_none_or(|(unit, _)| *self.unit == *unit);
        require(fits, "unit", "this kind of resource has another")
    }
}
