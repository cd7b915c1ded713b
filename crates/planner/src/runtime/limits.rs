//! Per-process limits, which a target admits value by value.

use reeve_contracts::{
    AuthorityBound, AuthorityMode, Digest, ObservationStrength, Target, ValueDomain, VerificationScope,
    manifest::{ProcessLimitCapability, RealizationSupport, SupportMode},
};
use serde_json::Value;

use super::{Side, Support, document::Source, projection};

const KIND: &str = "process-resource-limits";
const LEAVES: [&str; 2] = ["soft", "hard"];

/// One limit that a backend must be able to set.
#[derive(Debug)]
pub(super) struct Demand {
    /// Projected.
    limit: Value,
    identity: Option<Digest>,
    /// For each of [`LEAVES`], the `allowed_values` of the variable that gave it, if one did.
    choices: [Vec<Value>; 2],
}

pub(super) fn demands(source: &Source<'_>) -> Vec<Demand> {
    let Ok(Value::Array(limits)) = projection::constrained(source.concern, source.value, Side::Planned) else {
        return Vec::new();
    };
    let demand = |(at, limit)| Demand {
        identity: projection::limit_identity(&limit).ok(),
        choices: LEAVES.map(|leaf| {
            source.text.at(&format!("/{at}/{leaf}")).map(|text| text.allowed_values().to_vec()).unwrap_or_default()
        }),
        limit,
    };
    limits.into_iter().enumerate().map(demand).collect()
}

impl Demand {
    pub(super) fn exactly(limit: Value) -> Self {
        Self { limit, identity: None, choices: Default::default() }
    }

    pub(super) fn bounds(&self) -> impl Iterator<Item = AuthorityBound> {
        LEAVES.iter().zip(&self.choices).filter(|(_, values)| !values.is_empty()).map(|(leaf, values)| {
            AuthorityBound::new(format!("/{leaf}"), ValueDomain::Enum { values: values.clone() }, self.identity)
        })
    }

    fn is_met_by(&self, offer: &ProcessLimitCapability) -> bool {
        let mut values = LEAVES.iter().zip(&self.choices).flat_map(|(&leaf, choices)| {
            if choices.is_empty() { std::slice::from_ref(&self.limit[leaf]) } else { choices }
        });
        self.limit["resource"] == offer.resource
            && offer.scopes.iter().any(|scope| self.limit["scope"] == *scope)
            && values.all(|value| match value.as_u64() {
                Some(number) => (offer.minimum..=offer.maximum.unwrap_or(u64::MAX)).contains(&number),
                None => value == "unlimited" && offer.supports_unlimited,
            })
    }
}

pub(super) fn support(demands: &[Demand], mode: AuthorityMode, structured: bool, target: &Target) -> Support {
    let offers = offers(mode, target);
    let suffices =
        |offered: &Vec<_>| if mode == AuthorityMode::Open { !offered.is_empty() } else { meets(offered, demands) };
    let exact = || target.support().filter(|support| has_posture(support, AuthorityMode::Exact));
    let (code, message) = if offers.is_empty() {
        ("realization.unsupported-process-resource-limits", "the backend cannot set process limits and read them back")
    } else if !offers.iter().any(suffices) {
        ("realization.process-resource-limit-domain-mismatch", "the backend cannot set each of these process limits")
    } else if structured && exact().next().is_none() {
        ("realization.unsupported-exact-requirement", "the backend cannot set process limits exactly as written")
    } else if structured && !exact().any(observes) {
        ("realization.under-observed-exact-requirement", "the backend cannot read process limits back")
    } else {
        return Support::Admitted;
    };
    Support::Refused { code, message: message.to_owned() }
}

/// Whether the target says that it can set all of these.
pub(super) fn can_set(demands: &[Demand], mode: AuthorityMode, target: &Target) -> bool {
    meets(&offers(mode, target).concat(), demands)
}

fn meets(offered: &[&ProcessLimitCapability], demands: &[Demand]) -> bool {
    demands.iter().all(|demand| offered.iter().any(|offer| demand.is_met_by(offer)))
}

/// For each declaration that allows limits in this mode, those that the target's envelope confirms.
fn offers(mode: AuthorityMode, target: &Target) -> Vec<Vec<&ProcessLimitCapability>> {
    let confirmed = |offer: &&_| target.envelope().is_some_and(|envelope| envelope.process_limits().contains(offer));
    let declarations = target.support().filter(|support| has_posture(support, mode) && observes(support));
    declarations.map(|support| support.process_resource_limits.iter().filter(confirmed).collect()).collect()
}

fn has_posture(support: &RealizationSupport, mode: AuthorityMode) -> bool {
    match mode {
        AuthorityMode::Open => support.support_mode == SupportMode::OpenRealization,
        AuthorityMode::Constrained => support.meets_constraint(KIND),
        AuthorityMode::Exact | AuthorityMode::Closed => support.meets_exact(RealizationSupport::EXACT_MATCH),
    }
}

fn observes(support: &RealizationSupport) -> bool {
    support.observation_capabilities.get(KIND).is_some_and(|capability| {
        capability.verification_scope == VerificationScope::Configuration
            && capability.observation_strength == ObservationStrength::GuestObserved
    })
}
