//! Whether the members that require and exclude each other can be chosen together.

use std::{
    collections::{HashMap, HashSet},
    ops::{Range, RangeInclusive},
};

use crate::{
    Section,
    model::{MemberRelation, VariationPoint},
    semantic::Checker,
};

/// The most steps that the search may take for one scenario.
const MAX_STEPS: usize = 50_000_000;

/// A member by its number, and whether it is chosen.
type Choice = (usize, bool);

/// The members of one point, and how many of them are chosen.
struct Group {
    members: Range<usize>,
    count: RangeInclusive<usize>,
}

#[derive(Default)]
struct Problem {
    groups: Vec<Group>,
    /// If the member is chosen, the choice follows.
    rules: Vec<(usize, Choice)>,
    steps: usize,
}

struct TooHard;

pub(super) fn check(checker: &mut Checker<'_>) {
    let errors = checker.findings.errors();
    let (mut problem, places) = describe(checker);
    if checker.findings.errors() > errors
        || problem.rules.is_empty() && problem.groups.iter().all(|it| *it.count.end() > 0)
    {
        return;
    }
    match problem.never_chosen(places.len()) {
        Ok(Some(members)) => members.into_iter().for_each(|member| {
            checker.refuse(&places[member], "no valid set of choices has this member");
        }),
        Ok(None) => _ = checker.refuse("/variation_points", "no set of choices meets every `requires` and `excludes`"),
        Err(TooHard) => {
            _ = checker.refuse("/variation_points", "these `requires` and `excludes` are too many to check")
        }
    }
}

/// The problem, and the place of each of its members.
fn describe(checker: &mut Checker<'_>) -> (Problem, Vec<String>) {
    let (mut problem, mut places, mut members) = (Problem::default(), Vec::new(), Vec::new());
    let mut firsts = HashMap::<_, Vec<_>>::new();
    for (name, point) in &checker.document.variation_points {
        let spellings: HashSet<_> = [name.as_str()].into_iter().chain(name.rsplit('.').next()).collect();
        spellings.into_iter().for_each(|spelling| firsts.entry(spelling).or_default().push((point, places.len())));
        let Some((field, own)) = point.members() else { continue };
        let count = match point {
            VariationPoint::Alternative(_) => 1..=1,
            VariationPoint::Subset(it) => it.minimum as usize..=it.maximum.map_or(own.len(), |most| most as usize),
            _ => own.len()..=own.len(),
        };
        problem.groups.push(Group { members: places.len()..places.len() + own.len(), count });
        places.extend(own.keys().map(|id| format!("/variation_points/{name}/{field}/{id}")));
        members.extend(own.values());
    }
    for (number, member) in members.into_iter().enumerate() {
        for (field, relations, is_chosen) in
            [("requires", &member.requires, true), ("excludes", &member.excludes, false)]
        {
            for (index, relation) in relations.iter().enumerate() {
                let related = related(checker, &firsts, relation, &format!("{}/{field}/{index}", places[number]));
                problem.rules.extend(related.into_iter().map(|other| (number, (other, is_chosen))));
            }
        }
    }
    (problem, places)
}

/// For each spelling of a point, the points that it may mean, each with the number of its first member.
type Firsts<'a> = HashMap<&'a str, Vec<(&'a VariationPoint, usize)>>;

fn related(checker: &mut Checker<'_>, firsts: &Firsts<'_>, relation: &MemberRelation, place: &str) -> Vec<usize> {
    let name = Section::VariationPoints.strip_from(&relation.point).unwrap_or(&relation.point);
    let Some([(point, first)]) = firsts.get(name).map(Vec::as_slice) else {
        checker.refuse(&format!("{place}/point"), format!("`{name}` does not name one variation point"));
        return Vec::new();
    };
    let numbers = relation.members.iter().filter_map(|id| {
        let index = point.members().and_then(|(_, members)| members.get_index_of(id));
        checker.require(index.is_some(), &format!("{place}/members"), &format!("`{name}` has no member `{id}`"));
        Some(first + index?)
    });
    numbers.collect()
}

impl Problem {
    /// The members that no solution has, or `None` if there is no solution.
    fn never_chosen(&mut self, count: usize) -> Result<Option<Vec<usize>>, TooHard> {
        let Some(mut possible) = self.solve(vec![None; count])? else { return Ok(None) };
        for member in 0..count {
            if possible[member] {
                continue;
            }
            let mut start = vec![None; count];
            start[member] = Some(true);
            let solution = self.solve(start)?.unwrap_or_default();
            possible.iter_mut().zip(solution).for_each(|(possible, is_chosen)| *possible |= is_chosen);
        }
        Ok(Some((0..count).filter(|member| !possible[*member]).collect()))
    }

    fn solve(&mut self, start: Vec<Option<bool>>) -> Result<Option<Vec<bool>>, TooHard> {
        let mut open = vec![start];
        while let Some(mut state) = open.pop() {
            if !self.propagate(&mut state)? {
                continue;
            }
            let Some(undecided) = state.iter().position(Option::is_none) else {
                return Ok(Some(state.into_iter().flatten().collect()));
            };
            for is_chosen in [false, true] {
                state[undecided] = Some(is_chosen);
                open.push(state.clone());
            }
        }
        Ok(None)
    }

    /// Makes every choice that is forced. Gives false on a contradiction.
    fn propagate(&mut self, state: &mut [Option<bool>]) -> Result<bool, TooHard> {
        loop {
            self.steps += state.len() + self.rules.len();
            if self.steps > MAX_STEPS {
                return Err(TooHard);
            }
            let Some(mut forced) = self.forced(state) else { return Ok(false) };
            forced.retain(|(member, is_chosen)| state[*member] != Some(*is_chosen));
            if forced.is_empty() {
                return Ok(true);
            }
            if forced.into_iter().any(|(member, is_chosen)| state[member].replace(is_chosen) == Some(!is_chosen)) {
                return Ok(false);
            }
        }
    }

    fn forced(&self, state: &[Option<bool>]) -> Option<Vec<Choice>> {
        let mut forced = Vec::new();
        for &(member, (other, is_chosen)) in &self.rules {
            forced.extend((state[member] == Some(true)).then_some((other, is_chosen)));
            forced.extend((state[other] == Some(!is_chosen)).then_some((member, false)));
        }
        for Group { members, count } in &self.groups {
            let undecided = members.clone().filter(|member| state[*member].is_none());
            let least = members.clone().filter(|member| state[*member] == Some(true)).count();
            let most = least + undecided.clone().count();
            if least > *count.end() || most < *count.start() {
                return None;
            } else if least == *count.end() || most == *count.start() {
                forced.extend(undecided.map(|member| (member, least < *count.end())));
            }
        }
        Some(forced)
    }
}
