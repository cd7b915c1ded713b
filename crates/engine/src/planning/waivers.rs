//! What a build goes on without, and what stops it. The planner and the backend each know a part.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::Shortfall;
use reeve_contracts::{Address, Diagnostic, Waiver};
use reeve_planner::StandIn;

use crate::generation::Generation;

/// A reason why a scenario cannot be built.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Obstacle {
    pub diagnostic: Diagnostic,
    /// Where the scenario declares what it concerns, as `FILE:LINE:COLUMN`.
    pub place: Option<String>,
    /// Whether accepting stand-ins would turn it into a waiver.
    pub stand_in_waives: bool,
    /// Whether it is a mistake that leaves the scenario valid for RAES. It stops a build, and not a plan.
    pub is_warning: bool,
}

impl Obstacle {
    pub(super) fn new(generation: &Generation, mut diagnostic: Diagnostic) -> Self {
        diagnostic.message = generation.secrets().mask(&diagnostic.message);
        let place = diagnostic.address.parse().ok().and_then(|address| generation.place(&address));
        Self { diagnostic, place, stand_in_waives: false, is_warning: false }
    }
}

/// Sorted by address and concern, with one waiver for each pair.
#[derive(Debug, Clone, Default)]
pub(crate) struct Waivers(Vec<Waiver>);

impl FromIterator<Waiver> for Waivers {
    /// Of two for the same pair, the later stands.
    fn from_iter<I: IntoIterator<Item = Waiver>>(waivers: I) -> Self {
        let keyed = waivers.into_iter().map(|waiver| ((waiver.address.clone(), waiver.concern.clone()), waiver));
        Self(keyed.collect::<BTreeMap<_, _>>().into_values().collect())
    }
}

impl Waivers {
    pub(crate) fn all(&self) -> &[Waiver] {
        &self.0
    }

    pub(crate) fn of(&self, address: &Address) -> &[Waiver] {
        let start = self.0.partition_point(|waiver| waiver.address.as_str() < address.as_str());
        let end = self.0.partition_point(|waiver| waiver.address.as_str() <= address.as_str());
        &self.0[start..end]
    }

    /// Whether the same concerns of `address` are waived in both, however the reasons are worded.
    pub(super) fn agree_on(&self, other: &Self, address: &Address) -> bool {
        self.of(address).iter().map(|waiver| &waiver.concern).eq(other.of(address).iter().map(|waiver| &waiver.concern))
    }

    /// These for the `picked` resources, and `others` for the rest.
    pub(super) fn within(self, picked: &BTreeSet<Address>, others: &Self) -> Self {
        let is_picked = |waiver: &Waiver| picked.contains(waiver.address.as_str());
        self.0.into_iter().filter(is_picked).chain(others.0.iter().filter(|it| !is_picked(it)).cloned()).collect()
    }

    pub(super) fn without(&self, other: &Self) -> Vec<Waiver> {
        self.0.iter().filter(|waiver| other.0.binary_search(waiver).is_err()).cloned().collect()
    }
}

/// Splits all that will not be built into waivers and obstacles.
pub(super) fn weigh(
    generation: &Generation,
    shortfalls: Vec<Shortfall>,
    errors: Vec<Diagnostic>,
) -> (Waivers, Vec<Obstacle>) {
    let stand_in = generation.desired.stand_in;
    let planned = generation.compiled.waive(if stand_in { StandIn::Allowed } else { StandIn::Refused });
    let obstacle = |diagnostic, stand_in_waives| Obstacle { stand_in_waives, ..Obstacle::new(generation, diagnostic) };

    let stoppers = generation.stoppers().map(|problem| {
        let message = problem.hint.iter().fold(problem.message.clone(), |message, hint| format!("{message}; {hint}"));
        let diagnostic = Diagnostic::error(&problem.code, "sdl", "", message);
        Obstacle { diagnostic, place: Some(problem.place.to_string()), stand_in_waives: false, is_warning: true }
    });
    let mut obstacles: Vec<_> = stoppers.collect();
    if !planned.errors.is_empty() {
        let faults = generation.compiled.waive(StandIn::Allowed).errors;
        let faults: BTreeSet<_> = faults.iter().map(|fault| (&fault.code, &fault.address)).collect();
        for error in planned.errors {
            let waivable = !faults.contains(&(&error.code, &error.address));
            obstacles.push(obstacle(error, waivable));
        }
    }
    // A backend would only report the scenario's own mistakes again, with less to say about where they are.
    let errors = if generation.stoppers().next().is_some() { Vec::new() } else { errors };
    obstacles.extend(errors.into_iter().map(|error| obstacle(error, false)));

    let mut waivers = planned.waivers;
    waivers.extend(crate::runs::disclosures(generation));
    for shortfall in shortfalls {
        match shortfall {
            Shortfall::Refused(Waiver { address, concern, reason, .. }) if !stand_in => {
                let message = format!("{concern}: {reason}");
                obstacles
                    .push(obstacle(Diagnostic::error("provisioner.refused", "provisioning", address, message), true));
            }
            Shortfall::Refused(waiver) | Shortfall::Disclosed(waiver) => waivers.push(waiver),
        }
    }
    waivers.iter_mut().for_each(|waiver| waiver.reason = generation.secrets().mask(&waiver.reason));
    (waivers.into_iter().collect(), obstacles)
}
