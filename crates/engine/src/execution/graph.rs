//! The order of an operation's work.
//!
//! A RAES plan puts accounts, content and features after their node and nothing after them, so plan order alone
//! would start a program before its files exist. The edges added here never reach the plan on the wire.

use std::collections::{HashMap, HashSet};

use reeve_contracts::{Address, ChangeAction, Domain, Resource, ResourceType};
use serde::Deserialize;

use super::schedule::{Graph, Schedule, TaskId};
use crate::planning::{Step, Work};

/// A task names a step by its place in the draft.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    /// Apply, delete or record the resource.
    Change(usize),
    Start(usize),
    /// Only joins edges, so that they grow with the sum of a node's placements and not their product.
    Junction,
}

/// The points in one node's build.
#[derive(Clone, Copy)]
struct Milestones {
    accounts_made: TaskId,
    content_placed: TaskId,
    started: TaskId,
}

fn provisioning(steps: &[Step], deletes: bool) -> impl Iterator<Item = (usize, &Step)> + Clone {
    let steps = steps.iter().enumerate().filter(|(_, step)| step.resource.domain() == Domain::Provisioning);
    steps.filter(move |(_, step)| (step.action == ChangeAction::Delete) == deletes)
}

/// Networks, volumes and artifacts; the empty node; accounts; content; features; and last the node's start.
pub(super) fn builds(steps: &[Step]) -> Schedule<Task> {
    let steps = provisioning(steps, false);
    let mut graph = Graph::new();
    let tasks: HashMap<_, _> = steps.clone().map(|(at, step)| (step.address(), graph.add(Task::Change(at)))).collect();
    for (first, then) in precedence(steps.clone().map(|(_, step)| &step.resource)) {
        if let (Some(&first), Some(&then)) = (tasks.get(&first), tasks.get(&then)) {
            graph.order(first, then);
        }
    }

    let mut nodes = HashMap::new();
    for (at, node) in steps.clone().filter(|(_, step)| step.resource.resource_type == ResourceType::Node) {
        let [accounts_made, content_placed, started] =
            [Task::Junction, Task::Junction, Task::Start(at)].map(|task| graph.add(task));
        graph.order(tasks[node.address()], accounts_made);
        graph.order(accounts_made, content_placed);
        graph.order(content_placed, started);
        nodes.insert(node.address(), Milestones { accounts_made, content_placed, started });
    }
    for (_, Step { resource, .. }) in steps {
        let task = tasks[&resource.address];
        if let Some(node) = nodes.get(&resource.address) {
            for dependency in resource.ordering_dependencies.iter().filter_map(|dependency| nodes.get(dependency)) {
                graph.order(dependency.started, node.started);
            }
        } else if let Some(node) = resource.placed_on().and_then(|node| nodes.get(node)) {
            let (after, before) = match resource.resource_type {
                ResourceType::AccountPlacement => (None, node.accounts_made),
                ResourceType::ContentPlacement => (Some(node.accounts_made), node.content_placed),
                ResourceType::FeatureBinding => (Some(node.content_placed), node.started),
                _ => (None, node.started),
            };
            after.into_iter().for_each(|after| graph.order(after, task));
            graph.order(task, before);
        }
    }
    graph.into_schedule()
}

/// Dependents first, except that what goes with its node is gone only once the node is.
pub(super) fn deletes(steps: &[Step]) -> Schedule<Task> {
    let (called, carried): (Vec<_>, Vec<_>) =
        provisioning(steps, true).partition(|(_, step)| matches!(step.work, Work::Delete(_)));
    let mut graph = Graph::new();
    let tasks: HashMap<_, _> = called.iter().map(|(at, step)| (step.address(), graph.add(Task::Change(*at)))).collect();
    for (first, then) in precedence(called.iter().map(|(_, step)| &step.resource)) {
        if let (Some(&first), Some(&then)) = (tasks.get(&first), tasks.get(&then)) {
            graph.order(then, first);
        }
    }
    for (at, step) in carried {
        let task = graph.add(Task::Change(at));
        if let Some(&node) = step.resource.placed_on().and_then(|node| tasks.get(node)) {
            graph.order(node, task);
        }
    }
    // Entries from different generations can depend on each other in a ring, and `down` must work all the same.
    graph.break_cycles();
    graph.into_schedule()
}

/// Pairs in which the first must exist before the second: the plan's own, and each store before the nodes that use it.
fn precedence<'a>(resources: impl Iterator<Item = &'a Resource>) -> Vec<(Address, Address)> {
    let (mut pairs, mut independent) = (Vec::new(), HashSet::new());
    for resource in resources {
        let needs = &resource.ordering_dependencies;
        pairs.extend(needs.iter().map(|need| (need.clone(), resource.address.clone())));
        // A store that its author put after a node cannot also come before one.
        let is_store =
            matches!(resource.resource_type, ResourceType::PersistentVolume | ResourceType::GeneratedArtifact);
        if is_store && needs.iter().all(|need| independent.contains(need)) {
            independent.insert(&resource.address);
            pairs.extend(consumers(resource).map(|node| (resource.address.clone(), node)));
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
