//! What an operation takes in when it is aimed at only some resources.

use std::collections::{BTreeSet, HashMap};

use reeve_backend::drive::precedence;
use reeve_contracts::{Address, Resource};

/// The targets and all that cannot be left out with them. A node goes together with what is placed on it.
pub(super) fn closure(targets: &BTreeSet<String>, wanted: &[&Resource], held: &[&Resource]) -> BTreeSet<Address> {
    let mut brings = HashMap::<Address, Vec<Address>>::new();
    let mut bring = |from: &Address, to: &Address| brings.entry(from.clone()).or_default().push(to.clone());
    for (needed, resource) in precedence(wanted) {
        bring(&wanted[resource].address, &wanted[needed].address);
    }
    for resource in wanted.iter().chain(held) {
        resource.placed_on().into_iter().for_each(|node| bring(node, &resource.address));
    }
    // What is deleted must not be left with something standing on it.
    let stays: BTreeSet<_> = wanted.iter().map(|resource| &resource.address).collect();
    for (needed, resource) in precedence(held).into_iter().filter(|&(needed, _)| !stays.contains(&held[needed].address))
    {
        bring(&held[needed].address, &held[resource].address);
    }

    let mut frontier: Vec<Address> = targets.iter().filter_map(|target| target.parse().ok()).collect();
    let mut taken = BTreeSet::new();
    while let Some(address) = frontier.pop() {
        frontier.extend(brings.remove(&address).into_iter().flatten());
        taken.insert(address);
    }
    taken
}
