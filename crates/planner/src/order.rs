//! The order of operations, and the cycles that spoil it.

use std::{collections::HashMap, hash::Hash};

use reeve_contracts::{Address, Resource};

/// What can be ordered and compared: a scenario's resource, or a unit of some other authored input.
pub trait Planned: Clone {
    type Key: Clone + Ord + Hash;

    fn key(&self) -> &Self::Key;

    /// What must exist first.
    fn ordered_after(&self) -> impl Iterator<Item = &Self::Key>;

    /// What makes this an update when it changes.
    fn refreshed_by(&self) -> impl Iterator<Item = &Self::Key>;
}

impl Planned for Resource {
    type Key = Address;

    fn key(&self) -> &Address {
        &self.address
    }

    fn ordered_after(&self) -> impl Iterator<Item = &Address> {
        self.ordering_dependencies.iter()
    }

    fn refreshed_by(&self) -> impl Iterator<Item = &Address> {
        self.refresh_dependencies.iter()
    }
}

/// Indices into `units`, each after those that it depends on. Ties are broken by key.
pub fn order<U: Planned>(units: &[&U]) -> Vec<usize> {
    Graph::new(units).order()
}

/// The ordering dependencies among some resources. A vertex is a resource's rank by address.
pub(crate) struct Graph {
    /// For each vertex, the resource's index in the caller's list.
    members: Vec<usize>,
    /// In ascending order.
    dependents: Vec<Vec<usize>>,
    dependencies: Vec<Vec<usize>>,
}

impl Graph {
    /// Dependencies on anything outside `resources` are ignored.
    pub(crate) fn new<U: Planned>(resources: &[&U]) -> Self {
        let mut members: Vec<usize> = (0..resources.len()).collect();
        members.sort_unstable_by_key(|&index| resources[index].key());
        let vertices: HashMap<&U::Key, usize> =
            members.iter().enumerate().map(|(vertex, &index)| (resources[index].key(), vertex)).collect();
        let mut dependents = vec![Vec::new(); members.len()];
        let mut dependencies = vec![Vec::new(); members.len()];
        for (vertex, &index) in members.iter().enumerate() {
            for &dependency in resources[index].ordered_after().filter_map(|on| vertices.get(on)) {
                dependents[dependency].push(vertex);
                dependencies[vertex].push(dependency);
            }
        }
        Self { members, dependents, dependencies }
    }

    /// Indices in plan order: Kahn's algorithm with a first-in, first-out queue, and ties broken by address.
    /// What a cycle holds up comes last, by address.
    pub(crate) fn order(&self) -> Vec<usize> {
        let (freed, held) = self.free();
        freed.into_iter().chain(held).map(|vertex| self.members[vertex]).collect()
    }

    /// The vertices that can be ordered, in order, and those that cannot.
    fn free(&self) -> (Vec<usize>, Vec<usize>) {
        let mut waiting: Vec<usize> = self.dependencies.iter().map(Vec::len).collect();
        let mut queue: Vec<usize> = (0..waiting.len()).filter(|&vertex| waiting[vertex] == 0).collect();
        let mut front = 0;
        while let Some(&vertex) = queue.get(front) {
            front += 1;
            for &dependent in &self.dependents[vertex] {
                waiting[dependent] -= 1;
                if waiting[dependent] == 0 {
                    queue.push(dependent);
                }
            }
        }
        (queue, (0..waiting.len()).filter(|&vertex| waiting[vertex] > 0).collect())
    }

    /// The indices of each set of resources that wait for one another; sets and members are sorted by address.
    pub(crate) fn cycles(&self) -> Vec<Vec<usize>> {
        // Kosaraju's algorithm, over only what could not be ordered.
        let (_, held) = self.free();
        let mut unseen = vec![false; self.members.len()];
        held.iter().for_each(|&vertex| unseen[vertex] = true);
        let mut unassigned = unseen.clone();
        let finished: Vec<usize> = held.iter().flat_map(|&root| finish(root, &self.dependents, &mut unseen)).collect();
        let mut cycles: Vec<Vec<usize>> = (finished.iter().rev())
            .map(|&root| finish(root, &self.dependencies, &mut unassigned))
            .filter(|set| set.len() > 1 || set.iter().any(|&only| self.dependencies[only].contains(&only)))
            .collect();
        cycles.iter_mut().for_each(|cycle| cycle.sort_unstable());
        cycles.sort_unstable();
        cycles.into_iter().map(|cycle| cycle.into_iter().map(|vertex| self.members[vertex]).collect()).collect()
    }
}

/// The `open` vertices that `root` reaches, in the order that a depth-first search finishes them. Closes them.
fn finish(root: usize, edges: &[Vec<usize>], open: &mut [bool]) -> Vec<usize> {
    let (mut finished, mut stack) = (Vec::new(), Vec::new());
    if std::mem::take(&mut open[root]) {
        stack.push((root, edges[root].iter()));
    }
    while let Some((vertex, rest)) = stack.last_mut() {
        if let Some(&next) = rest.find(|&&next| std::mem::take(&mut open[next])) {
            stack.push((next, edges[next].iter()));
        } else {
            finished.push(*vertex);
            stack.pop();
        }
    }
    finished
}
