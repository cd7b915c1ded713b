//! The limits that a scenario and its side file put on one participant, in RAES's terms.

use std::time::Duration;

use reeve_sdl::{
    Scenario,
    model::{AccountingMode, ActivityPolicy, BudgetDimension, BudgetOwnerKind, BudgetReset, ResourceKind},
    side_file::Participant,
};
use serde_json::{Value, json};

pub(super) struct Limit {
    pub(super) kind: ResourceKind,
    pub(super) amount: u64,
    /// Of a rate.
    pub(super) window: Option<Duration>,
    pub(super) accounting: AccountingMode,
    pub(super) reset: BudgetReset,
    /// Whether the gateway's books know nothing of it.
    pub(super) is_enforced_here: bool,
    pub(super) id: String,
    policy: String,
    owner: String,
    pool: String,
    unit: String,
    meter: String,
}

impl Limit {
    /// The dimensions of the scenario's budgets that this participant owns, and that the gateway can measure.
    pub(super) fn declared(scenario: &Scenario, name: &str) -> Vec<Self> {
        let policies = scenario.behavior_specifications.iter();
        let policies = policies.filter_map(|(id, it)| Some((id, it.autonomous_execution.as_ref()?.activity()?)));
        let mut limits = Vec::new();
        for (specification, policy, budget) in
            policies.filter_map(|(id, it)| Some((id, it, it.resource_budget.as_ref()?)))
        {
            for (id, dimension) in &budget.dimensions {
                let is_own = budget.owners.get(&dimension.owner_ref).is_some_and(|owner| {
                    owner.kind == BudgetOwnerKind::Participant
                        && owner.r#ref.strip_prefix("agents.").unwrap_or(&owner.r#ref) == name
                });
                let kind = dimension.resource_kind.known();
                let kind = kind.filter(|kind| {
                    is_own && !matches!(kind, ResourceKind::ImageGenerations | ResourceKind::Accelerator)
                });
                limits.extend(kind.map(|kind| Self {
                    kind,
                    amount: dimension.limit as u64,
                    window: window(scenario, policy, dimension).filter(|_| kind == ResourceKind::ActionRate),
                    accounting: dimension.accounting_mode,
                    reset: dimension.reset,
                    is_enforced_here: matches!(kind, ResourceKind::ActionRate | ResourceKind::StorageGrowth),
                    id: id.clone(),
                    policy: format!("participant.autonomous-execution.{specification}"),
                    owner: format!("participant.behavior.{name}"),
                    pool: dimension.pool_ref.clone(),
                    unit: dimension.unit.clone(),
                    meter: dimension.meter_profile_ref.clone(),
                }));
            }
        }
        limits
    }

    /// Where both limit one thing, the scenario's dimension has the tighter amount. Two rates both apply.
    pub(super) fn all(scenario: &Scenario, name: &str, settings: &Participant) -> Vec<Self> {
        use {AccountingMode::*, ResourceKind::*};
        let mut limits = Self::declared(scenario, name);
        let at_once =
            Some(settings.limits.calls_at_once).filter(|it| *it != Participant::default().limits.calls_at_once);
        for (id, amount, kind, accounting, unit) in [
            ("calls-per-minute", settings.budget.calls_per_minute, ActionRate, WindowedCounter, "actions"),
            ("calls-at-once", at_once, ConcurrentActions, ReservableGauge, "actions"),
            ("tokens", settings.budget.tokens, InferenceTokens, CumulativeCounter, "tokens"),
        ] {
            // RAES has no budget of nothing.
            let Some(amount) = amount.map(|it| it as u64).filter(|it| *it > 0) else { continue };
            match limits.iter_mut().find(|it| it.kind == kind && kind != ActionRate) {
                Some(declared) => declared.amount = declared.amount.min(amount),
                None => limits.push(Self {
                    kind,
                    amount,
                    window: (kind == ActionRate).then_some(Duration::from_secs(60)),
                    accounting,
                    reset: BudgetReset::Episode,
                    is_enforced_here: false,
                    id: id.into(),
                    policy: format!("participant.execution.{name}"),
                    owner: format!("participant.behavior.{name}"),
                    pool: "reeve-gateway".into(),
                    unit: unit.into(),
                    meter: format!("reeve.gateway.{id}/v1"),
                }),
            }
        }
        limits
    }

    pub(super) fn state_ref(&self) -> String {
        format!("{}.resource-budget-state.{}", self.policy, self.id)
    }

    /// The fields that its states and its events share.
    pub(super) fn identity(&self) -> Value {
        json!({
            "budget_id": self.id, "policy_address": self.policy, "owner_ref": self.owner, "pool_ref": self.pool,
            "resource_kind": self.kind, "unit": self.unit, "meter_profile_ref": self.meter,
        })
    }
}

/// The policy's ticks, as if its clock kept real time.
fn window(scenario: &Scenario, policy: &ActivityPolicy, dimension: &BudgetDimension) -> Option<Duration> {
    let tick =
        &scenario.time_domains.get(&scenario.clocks.get(&policy.clock_ref)?.time_domain_ref)?.tick_period_seconds;
    let seconds = dimension.window_ticks? as f64 * tick.numerator as f64 / tick.denominator as f64;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
