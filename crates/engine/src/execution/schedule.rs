//! A graph of tasks that hands out each one when all that it waits for is done.

use std::collections::VecDeque;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TaskId(usize);

#[derive(Debug, Clone)]
struct Vertex<T> {
    task: T,
    waits_for: usize,
    dependents: Vec<TaskId>,
}

#[derive(Debug)]
pub(super) struct Graph<T>(Vec<Vertex<T>>);

impl<T: Copy> Graph<T> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn add(&mut self, task: T) -> TaskId {
        self.0.push(Vertex { task, waits_for: 0, dependents: Vec::new() });
        TaskId(self.0.len() - 1)
    }

    pub(super) fn order(&mut self, first: TaskId, then: TaskId) {
        self.0[first.0].dependents.push(then);
        self.0[then.0].waits_for += 1;
    }

    /// Drops the edges among tasks that are in a cycle or behind one, so that every task gets its turn.
    pub(super) fn break_cycles(&mut self) {
        let mut trial = Self(self.0.clone()).into_schedule();
        while let Some((id, _)) = trial.next_ready() {
            trial.complete(id);
        }
        for stuck in (0..self.0.len()).filter(|&at| trial.vertices[at].waits_for > 0) {
            self.0[stuck].waits_for -= trial.vertices[stuck].waits_for;
            self.0[stuck].dependents.clear();
        }
    }

    pub(super) fn into_schedule(self) -> Schedule<T> {
        let ready = (0..self.0.len()).filter(|&at| self.0[at].waits_for == 0).map(TaskId).collect();
        Schedule { vertices: self.0, ready }
    }
}

#[derive(Debug)]
pub(super) struct Schedule<T> {
    vertices: Vec<Vertex<T>>,
    ready: VecDeque<TaskId>,
}

impl<T: Copy> Schedule<T> {
    pub(super) fn next_ready(&mut self) -> Option<(TaskId, T)> {
        self.ready.pop_front().map(|id| (id, self.vertices[id.0].task))
    }

    pub(super) fn complete(&mut self, id: TaskId) {
        for dependent in std::mem::take(&mut self.vertices[id.0].dependents) {
            let waits_for = &mut self.vertices[dependent.0].waits_for;
            *waits_for -= 1;
            if *waits_for == 0 {
                self.ready.push_back(dependent);
            }
        }
    }

    /// Gives up on a task, and returns those that can now never be ready. One that waits in two ways comes twice.
    pub(super) fn fail(&mut self, id: TaskId) -> Vec<T> {
        let (mut stopped, mut frontier) = (Vec::new(), VecDeque::from([id]));
        while let Some(id) = frontier.pop_front() {
            for dependent in std::mem::take(&mut self.vertices[id.0].dependents) {
                stopped.push(self.vertices[dependent.0].task);
                frontier.push_back(dependent);
            }
        }
        stopped
    }
}
