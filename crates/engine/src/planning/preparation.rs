//! Holds what a backend's `prepare` decided to the plan, before any of it has an effect.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::{Decision, Wanted};
use reeve_contracts::{Address, Diagnostic};
use reeve_planner::gate;

use super::{Obstacle, Waivers};
use crate::generation::Generation;

/// A binding is stored with every intent of its resource.
const MAX_BINDING_BYTES: usize = 16 << 20;

pub(super) fn obstacles(
    generation: &Generation,
    wanted: &[Wanted],
    decisions: &BTreeMap<Address, Decision>,
    waivers: &Waivers,
) -> Vec<Obstacle> {
    let wanted: BTreeSet<_> = wanted.iter().map(|wanted| &wanted.resource.address).collect();
    let judge = |(address, decision): (&Address, &Decision)| {
        let breach = |rule| vec![Diagnostic::error(gate::BAD_PREPARATION, "provisioning", address, rule)];
        // What stays from an earlier scenario is not built again, whatever is chosen for it.
        let choice = decision.choice.as_ref().filter(|_| generation.compiled.resource(address).is_some());
        match choice {
            _ if !wanted.contains(address) => breach("the backend prepared a resource that the plan does not have"),
            _ if decision.binding.as_str().len() > MAX_BINDING_BYTES => breach("the backend's binding is over 16 MiB"),
            Some(choice) => {
                gate::judge_choice(&generation.compiled, address, choice, waivers.of(address)).err().unwrap_or_default()
            }
            None => Vec::new(),
        }
    };
    decisions.iter().flat_map(judge).map(|breach| Obstacle::new(generation, breach)).collect()
}
