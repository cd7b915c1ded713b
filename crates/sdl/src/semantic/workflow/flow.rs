//! The shape of a workflow's graph: no cycle, no dead step, branches that meet, and states known in time.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::{
    graph,
    model::{StepType, Workflow},
    semantic::Checker,
};

/// Steps are their indices in the workflow.
struct Flow<'a> {
    name: &'a str,
    workflow: &'a Workflow,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

/// Each check gives `None` after an error, whose consequences the later ones would report.
pub(super) fn check(checker: &mut Checker<'_>, name: &str, workflow: &Workflow) -> Option<()> {
    let flow = Flow::new(name, workflow);
    let owners = flow.owners_of_joins(checker)?;
    let order = flow.order(checker)?;
    let inevitable = flow.inevitable_successors(&order);
    owners.iter().try_for_each(|(&join, &owner)| flow.check_branches(checker, owner, join, &inevitable))?;
    flow.check_states(checker, &order, &owners, &inevitable);
    Some(())
}

impl<'a> Flow<'a> {
    fn new(name: &'a str, workflow: &'a Workflow) -> Self {
        let steps = &workflow.steps;
        let successors = steps
            .values()
            .map(|step| step.transitions().iter().filter_map(|(_, it)| steps.get_index_of(*it)).collect());
        let successors: Vec<Vec<_>> = successors.collect();
        let mut predecessors = vec![Vec::new(); steps.len()];
        for (from, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|to| predecessors[*to].push(from));
        }
        Self { name, workflow, successors, predecessors }
    }

    fn step_name(&self, step: usize) -> &'a str {
        self.workflow.steps.get_index(step).map_or("", |(name, _)| name)
    }

    fn refuse<T>(&self, checker: &mut Checker<'_>, step: usize, field: &str, message: String) -> Option<T> {
        checker.refuse(&format!("/workflows/{}/steps/{}/{field}", self.name, self.step_name(step)), message);
        None
    }

    /// The one parallel step of each join.
    fn owners_of_joins(&self, checker: &mut Checker<'_>) -> Option<IndexMap<usize, usize>> {
        let steps = &self.workflow.steps;
        let mut owners = IndexMap::new();
        for (owner, step) in steps.values().enumerate() {
            let Some((join, name, target)) = steps.get_full(&step.join) else { continue };
            if target.r#type != StepType::Join {
                return self.refuse(checker, owner, "join", format!("`{name}` is not a step of type `join`"));
            }
            if let Some(other) = owners.insert(join, owner) {
                return self.refuse(
                    checker,
                    owner,
                    "join",
                    format!("`{name}` is already the join of `{}`", self.step_name(other)),
                );
            }
        }
        match (0..steps.len()).find(|step| steps[*step].r#type == StepType::Join && !owners.contains_key(step)) {
            Some(join) => {
                self.refuse(checker, join, "", format!("no parallel step joins at `{}`", self.step_name(join)))
            }
            None => Some(owners),
        }
    }

    /// Every step, each after all that lead to it. `None` also while `start` is a variable.
    fn order(&self, checker: &mut Checker<'_>) -> Option<Vec<usize>> {
        let edges =
            self.successors.iter().enumerate().flat_map(|(from, targets)| targets.iter().map(move |to| (from, *to)));
        if let Some(cycle) = graph::cycle(edges.map(|(from, to)| (self.step_name(from), self.step_name(to)))) {
            let first = self.workflow.steps.get_index_of(cycle.first())?;
            return self.refuse(checker, first, "", format!("steps lead back to each other: {cycle}"));
        }
        let start = self.workflow.steps.get_index_of(&self.workflow.start)?;
        let mut waiting: Vec<_> = self.predecessors.iter().map(Vec::len).collect();
        // With no cycle, all can be reached exactly if no other step is a source.
        let dead: Vec<_> = (0..waiting.len()).filter(|step| waiting[*step] == 0 && *step != start).collect();
        for &step in &dead {
            self.refuse::<()>(checker, step, "", format!("nothing leads to `{}`", self.step_name(step)));
        }
        let mut order = dead.is_empty().then(|| vec![start])?;
        for position in 0..waiting.len() {
            for &next in &self.successors[*order.get(position)?] {
                waiting[next] -= 1;
                order.extend((waiting[next] == 0).then_some(next));
            }
        }
        Some(order)
    }

    /// For each step, the first later one that every path from it passes through: its immediate post-dominator.
    fn inevitable_successors(&self, order: &[usize]) -> Vec<Option<usize>> {
        let positions: HashMap<_, _> = order.iter().enumerate().map(|(position, step)| (*step, position)).collect();
        let mut inevitable = vec![None; order.len()];
        for &step in order.iter().rev() {
            let meeting = |mut one: usize, mut other: usize| {
                while one != other {
                    let earlier = if positions[&one] < positions[&other] { &mut one } else { &mut other };
                    *earlier = inevitable[*earlier]?;
                }
                Some(one)
            };
            let successors = self.successors[step].split_first();
            inevitable[step] = successors.and_then(|(first, rest)| rest.iter().copied().try_fold(*first, meeting));
        }
        inevitable
    }

    fn branches(&self, owner: usize) -> impl Iterator<Item = usize> {
        self.workflow.steps[owner].branches.iter().filter_map(|name| self.workflow.steps.get_index_of(name))
    }

    fn check_branches(
        &self,
        checker: &mut Checker<'_>,
        owner: usize,
        join: usize,
        inevitable: &[Option<usize>],
    ) -> Option<()> {
        let join_name = self.step_name(join);
        if let Some(branch) = self.branches(owner).find(|branch| !certain(*branch, inevitable).any(|step| step == join))
        {
            let message = format!("every path from `{}` must end at `{join_name}`", self.step_name(branch));
            return self.refuse(checker, owner, "branches", message);
        }
        let mut inside = vec![false; self.successors.len()];
        let mut pending: Vec<_> = self.branches(owner).collect();
        while let Some(step) = pending.pop() {
            if step != join && !std::mem::replace(&mut inside[step], true) {
                pending.extend(&self.successors[step]);
            }
        }
        match self.predecessors[join].iter().find(|step| !inside[**step]) {
            Some(&stranger) => {
                let message = format!("only a branch of `{}` may lead to `{join_name}`", self.step_name(owner));
                self.refuse(checker, stranger, "", message)
            }
            None => Some(()),
        }
    }

    /// A predicate may ask only about steps that have ended on every path to it.
    fn check_states(
        &self,
        checker: &mut Checker<'_>,
        order: &[usize],
        owners: &IndexMap<usize, usize>,
        inevitable: &[Option<usize>],
    ) {
        let steps = &self.workflow.steps;
        let mut ended = vec![StepSet::default(); order.len()];
        for &step in order {
            ended[step] = match owners.get(&step) {
                Some(&owner) => {
                    let branches =
                        self.branches(owner).flat_map(|it| certain(it, inevitable).take_while(|it| *it != step));
                    branches.fold(ended[owner].clone().with(owner), StepSet::with)
                }
                None => {
                    let paths = self.predecessors[step].iter().map(|&from| {
                        let has_ended =
                            steps[from].r#type != StepType::Parallel || steps[from].on_failure == self.step_name(step);
                        if has_ended { ended[from].clone().with(from) } else { ended[from].clone() }
                    });
                    paths.reduce(StepSet::intersection).unwrap_or_default()
                }
            };
            for (field, predicate) in steps[step].predicates() {
                for (index, state) in predicate.steps.iter().enumerate() {
                    if steps.get_index_of(&state.step).is_some_and(|asked| !ended[step].contains(asked)) {
                        let message = format!("`{}` has not ended on every path that leads here", state.step);
                        self.refuse::<()>(checker, step, &format!("{field}/steps/{index}/step"), message);
                    }
                }
            }
        }
    }
}

/// `step`, and every step that must follow it.
fn certain(step: usize, inevitable: &[Option<usize>]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(step), |step| inevitable[*step])
}

/// One bit for each step.
#[derive(Clone, Default)]
struct StepSet(Vec<u64>);

impl StepSet {
    fn with(mut self, step: usize) -> Self {
        self.0.resize(self.0.len().max(step / 64 + 1), 0);
        self.0[step / 64] |= 1 << (step % 64);
        self
    }

    fn contains(&self, step: usize) -> bool {
        self.0.get(step / 64).is_some_and(|word| word & (1 << (step % 64)) != 0)
    }

    fn intersection(self, other: Self) -> Self {
        Self(self.0.into_iter().zip(other.0).map(|(ours, theirs)| ours & theirs).collect())
    }
}
