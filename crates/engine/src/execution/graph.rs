//! An operation's work as graphs of tasks, in the order that backends are promised.

use std::collections::HashMap;

use reeve_backend::drive::{Point, build_order, precedence};
use reeve_contracts::{ChangeAction, Domain};

use super::schedule::{Graph, Schedule};
use crate::planning::{Step, Work};

/// A task names a step by its place in the draft.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    /// Apply, delete or record the resource.
    Change(usize),
    Start(usize),
    /// Only joins edges.
    Junction,
}

fn provisioning(steps: &[Step], deletes: bool) -> impl Iterator<Item = (usize, &Step)> {
    let steps = steps.iter().enumerate().filter(|(_, step)| step.resource.domain() == Domain::Provisioning);
    steps.filter(move |(_, step)| (step.action == ChangeAction::Delete) == deletes)
}

pub(super) fn builds(steps: &[Step]) -> Schedule<Task> {
    let (places, resources): (Vec<_>, Vec<_>) =
        provisioning(steps, false).map(|(at, step)| (at, &step.resource)).unzip();
    let task = |point| match point {
        Point::Apply(at) => Task::Change(places[at]),
        Point::Start(at) => Task::Start(places[at]),
        Point::AccountsMade(_) | Point::ContentPlaced(_) => Task::Junction,
    };
    let mut graph = Graph::new();
    let applies = (0..places.len()).map(Point::Apply);
    let mut tasks: HashMap<_, _> = applies.map(|point| (point, graph.add(task(point)))).collect();
    for edge in build_order(&resources) {
        let [first, then] = [edge.0, edge.1].map(|point| *tasks.entry(point).or_insert_with(|| graph.add(task(point))));
        graph.order(first, then);
    }
    graph.into_schedule()
}

/// Dependents first, except that what goes with its node is gone only once the node is.
pub(super) fn deletes(steps: &[Step]) -> Schedule<Task> {
    let (called, carried): (Vec<_>, Vec<_>) =
        provisioning(steps, true).partition(|(_, step)| matches!(step.work, Work::Delete(_)));
    let mut graph = Graph::new();
    let (tasks, resources): (Vec<_>, Vec<_>) =
        called.iter().map(|(at, step)| (graph.add(Task::Change(*at)), &step.resource)).unzip();
    for (first, then) in precedence(&resources) {
        graph.order(tasks[then], tasks[first]);
    }
    let tasks: HashMap<_, _> = resources.iter().map(|resource| &resource.address).zip(tasks).collect();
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
