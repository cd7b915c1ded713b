//! What must be done before what. Resources are named by their places in the slice that is given.
//!
//! A RAES plan puts accounts, content and features after their node and nothing after them, so plan order alone
//! would start a program before its files exist. The edges added here never reach the plan on the wire.

use std::collections::{HashMap, HashSet};

use reeve_contracts::{Address, Resource, ResourceType};
use serde::Deserialize;

/// A moment in a build. Each resource has the first, and a node has all four.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Point {
    Apply(usize),
    /// These two only join edges, so that they grow with the sum of a node's placements and not their product.
    AccountsMade(usize),
    ContentPlaced(usize),
    Start(usize),
}

/// Networks, volumes and artifacts; the empty node; accounts; content; features; and last the node's start.
pub fn build_order(resources: &[&Resource]) -> Vec<(Point, Point)> {
    use Point::*;
    let mut edges: Vec<_> =
        precedence(resources).into_iter().map(|(first, then)| (Apply(first), Apply(then))).collect();
    let nodes = resources.iter().enumerate().filter(|(_, resource)| resource.resource_type == ResourceType::Node);
    let nodes: HashMap<_, _> = nodes.map(|(at, node)| (&node.address, at)).collect();
    for (at, resource) in resources.iter().enumerate() {
        if resource.resource_type == ResourceType::Node {
            edges.extend([(Apply(at), AccountsMade(at)), (AccountsMade(at), ContentPlaced(at))]);
            edges.push((ContentPlaced(at), Start(at)));
            let dependencies = resource.ordering_dependencies.iter().filter_map(|dependency| nodes.get(dependency));
            edges.extend(dependencies.map(|&dependency| (Start(dependency), Start(at))));
        } else if let Some(&node) = resource.placed_on().and_then(|node| nodes.get(node)) {
            let (after, before) = match resource.resource_type {
                ResourceType::AccountPlacement => (None, AccountsMade(node)),
                ResourceType::ContentPlacement => (Some(AccountsMade(node)), ContentPlaced(node)),
                ResourceType::FeatureBinding => (Some(ContentPlaced(node)), Start(node)),
                _ => (None, Start(node)),
            };
            edges.extend(after.map(|after| (after, Apply(at))));
            edges.push((Apply(at), before));
        }
    }
    edges
}

/// Pairs in which the first must exist before the second: the plan's own, and each store before the nodes that use it.
pub fn precedence(resources: &[&Resource]) -> Vec<(usize, usize)> {
    let places: HashMap<_, _> = resources.iter().enumerate().map(|(at, resource)| (&resource.address, at)).collect();
    let (mut pairs, mut independent) = (Vec::new(), HashSet::new());
    for (at, resource) in resources.iter().enumerate() {
        let needs = &resource.ordering_dependencies;
        pairs.extend(needs.iter().filter_map(|need| Some((*places.get(need)?, at))));
        // A store that its author put after a node cannot also come before one.
        let is_store =
            matches!(resource.resource_type, ResourceType::PersistentVolume | ResourceType::GeneratedArtifact);
        if is_store && needs.iter().all(|need| independent.contains(need)) {
            independent.insert(&resource.address);
            pairs.extend(consumers(resource).filter_map(|node| Some((at, *places.get(&node)?))));
        }
    }
    pairs
}

fn consumers(store: &Resource) -> impl Iterator<Item = Address> + use<> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Spec {
        consumers: Vec<Consumer>,
        environment_consumers: Vec<Consumer>,
    }
    #[derive(Deserialize)]
    struct Consumer {
        target_address: Address,
    }
    #[derive(Deserialize)]
    struct Payload {
        spec: Spec,
    }
    let spec = store.payload.parse::<Payload>().map(|payload| payload.spec).unwrap_or_default();
    spec.consumers.into_iter().chain(spec.environment_consumers).map(|consumer| consumer.target_address)
}
