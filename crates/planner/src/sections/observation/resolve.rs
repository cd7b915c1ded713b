//! Weighs observation rules against each other, scope by scope.
//!
//! A required rule beats the others; among equals the narrowest scope wins, and a tie must agree.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};
use reeve_contracts::demand::{Basis, Decision, Mode, ObservationDemand, Purpose, Selector, Stage, contains};

use super::rule::Rule;

#[derive(Default)]
pub(super) struct Resolution {
    pub(super) demands: Vec<ObservationDemand>,
    /// Each scope whose rules cannot all hold, and what they disagree about.
    pub(super) conflicts: IndexSet<(String, &'static str)>,
}

/// The rules that apply to one scope are weighed in pairs, so the pairs of all scopes together are bounded.
const MAX_PAIRS: usize = 20_000_000;

/// Gives `None` past [`MAX_PAIRS`].
pub(super) fn resolve(rules: &[Rule]) -> Option<Resolution> {
    let mut by_scope = IndexMap::<&str, Vec<&Rule>>::new();
    for rule in rules {
        by_scope.entry(&rule.scope).or_default().push(rule);
        if let Some(selector) = &rule.selector {
            by_scope.entry(&selector.semantic_scope).or_default();
        }
    }
    let (mut resolution, mut pairs) = (Resolution::default(), 0);
    for &scope in by_scope.keys() {
        let enclosing = scope.match_indices('/').map(|(end, _)| &scope[..end]).chain([scope]);
        let in_scope: Vec<_> = enclosing.filter_map(|scope| by_scope.get(scope)).flatten().copied().collect();
        pairs = Some(pairs + in_scope.len().pow(2)).filter(|pairs| *pairs <= MAX_PAIRS)?;
        for &purpose in Purpose::ALL {
            let applicable: Vec<_> = in_scope.iter().copied().filter(|rule| rule.purpose == purpose).collect();
            if purpose == Purpose::Experimental || !applicable.is_empty() {
                Place { scope, purpose, resolution: &mut resolution }.resolve(&applicable);
            }
        }
    }
    partition(&mut resolution.demands);
    Some(resolution)
}

/// One scope, for one purpose.
struct Place<'a> {
    scope: &'a str,
    purpose: Purpose,
    resolution: &'a mut Resolution,
}

impl Place<'_> {
    /// Adds one demand for each selector in force here, or one for the bare policy if there is none.
    fn resolve(&mut self, applicable: &[&Rule]) {
        let mut selecting = selecting(applicable);
        selecting.retain(|rule| rule.selector.as_ref().is_some_and(|selector| clip(selector, self.scope).is_some()));
        if selecting.is_empty() {
            let policy: Vec<_> = applicable.iter().copied().filter(|rule| rule.selector.is_none()).collect();
            let demand = self.demand(&policy, None);
            return self.resolution.demands.push(demand);
        }
        let mut settled: Vec<(ObservationDemand, Vec<&Rule>)> = Vec::new();
        for selected in selecting {
            let policy: Vec<_> = applicable.iter().copied().filter(|rule| rule.governs(selected)).collect();
            let demand = self.demand(&policy, Some(selected));
            if settled.iter().any(|(other, theirs)| clash((other, theirs), (&demand, &policy))) {
                self.conflict("data that two selectors share");
            }
            settled.push((demand, policy));
        }
        self.resolution.demands.extend(settled.into_iter().map(|(demand, _)| demand));
    }

    fn demand(&mut self, policy: &[&Rule], selected: Option<&Rule>) -> ObservationDemand {
        let mut origins = BTreeMap::new();
        if let Some(rule) = selected {
            origins.extend([("selector".into(), rule.id.clone()), ("authority".into(), rule.authority.clone())]);
        }
        let mode = self.weigh("mode", policy, Rule::mode, &mut origins).unwrap_or(match self.purpose {
            Purpose::Operational => Mode::OperationalOnly,
            _ if selected.is_some() => Mode::Selected,
            _ => Mode::None,
        });
        // Switching observation off also drops what wider scopes said about it.
        let floor = deciding(policy, Rule::mode).first().filter(|_| mode == Mode::None).map_or(0, |rule| rule.depth());
        let rules: Vec<_> = policy.iter().copied().filter(|rule| rule.depth() >= floor).collect();
        let selector =
            selected.filter(|rule| rule.depth() >= floor).and_then(|rule| clip(rule.selector.as_ref()?, self.scope));

        let collects = self.purpose != Purpose::RealizationDescription && mode != Mode::None && selector.is_some();
        let mut decide = |stage: Stage| self.decide(stage, &rules, &mut origins);
        let demand = ObservationDemand {
            collection: decide(Stage::Collection).unwrap_or(if collects {
                Decision::Require
            } else {
                Decision::Disable
            }),
            retention: decide(Stage::Retention).unwrap_or(Decision::Disable),
            export: decide(Stage::Export).unwrap_or(Decision::Disable),
            basis: self.weigh("basis", &rules, |rule| rule.basis, &mut origins).unwrap_or(match self.purpose {
                Purpose::Experimental => Basis::Observed,
                Purpose::Operational => Basis::Operational,
                Purpose::RealizationDescription => Basis::BackendSelected,
            }),
            redaction: self.weigh("redaction", &rules, Rule::redaction, &mut origins),
            integrity: self.weigh("integrity", &rules, Rule::integrity, &mut origins),
            scope: self.scope.to_owned(),
            purpose: self.purpose,
            mode,
            selectors: Vec::from_iter(selector),
            prohibited_stages: Stage::ALL
                .iter()
                .copied()
                .filter(|stage| policy.iter().any(|rule| rule.prohibits(*stage)))
                .collect(),
            required: policy.iter().any(|rule| rule.required),
            origins,
        };
        if !is_coherent(&demand) {
            self.conflict("the mode, and the stages or selectors that go with it");
        }
        demand
    }

    fn decide(&mut self, stage: Stage, rules: &[&Rule], origins: &mut BTreeMap<String, String>) -> Option<Decision> {
        let decision = self.weigh(stage.as_str(), rules, |rule| rule.choice(stage), origins);
        let forbidding: Vec<_> =
            rules.iter().copied().filter(|rule| rule.decision(stage) == Some(Decision::Forbid)).collect();
        if decision.is_none() && !forbidding.is_empty() {
            origins.insert(stage.to_string(), ids(&forbidding));
        }
        decision
    }

    /// What the deciding rules say about one field, whose origin this records.
    fn weigh<T: PartialEq>(
        &mut self,
        field: &'static str,
        rules: &[&Rule],
        value: impl Fn(&Rule) -> Option<T>,
        origins: &mut BTreeMap<String, String>,
    ) -> Option<T> {
        let deciding = deciding(rules, &value);
        origins.insert(field.to_owned(), if deciding.is_empty() { "root-default".to_owned() } else { ids(&deciding) });
        let verdict = value(deciding.first()?);
        if deciding.iter().any(|rule| value(rule) != verdict) {
            self.conflict(field);
        }
        verdict
    }

    fn conflict(&mut self, about: &'static str) {
        self.resolution.conflicts.insert((self.scope.to_owned(), about));
    }
}

fn ids(rules: &[&Rule]) -> String {
    let mut ids: Vec<_> = rules.iter().map(|rule| rule.id.as_str()).collect();
    ids.sort_unstable();
    ids.join(",")
}

/// Of the rules that give a value, the required ones, or else the narrowest.
fn deciding<'a, T>(rules: &[&'a Rule], value: impl Fn(&Rule) -> Option<T>) -> Vec<&'a Rule> {
    let rank = |rule: &Rule| if rule.required { usize::MAX } else { rule.depth() };
    let mut rules: Vec<_> = rules.iter().copied().filter(|rule| value(rule).is_some()).collect();
    let best = rules.iter().map(|rule| rank(rule)).max();
    rules.retain(|rule| Some(rank(rule)) == best);
    rules.sort_by_key(|rule| (&rule.authority, &rule.id));
    rules
}

/// The rules whose selectors are in force: the required ones, and each authority's narrowest.
fn selecting<'a>(rules: &[&'a Rule]) -> Vec<&'a Rule> {
    let mut rules: Vec<_> = rules.iter().copied().filter(|rule| rule.selector.is_some()).collect();
    let mut narrowest = BTreeMap::new();
    for rule in rules.iter().copied().filter(|rule| !rule.required) {
        let depth: &mut usize = narrowest.entry(&rule.authority).or_default();
        *depth = rule.depth().max(*depth);
    }
    rules.retain(|rule| rule.required || narrowest[&rule.authority] == rule.depth());
    rules.sort_by_key(|rule| (&rule.authority, &rule.id));
    rules
}

/// The part of `selector` that lies in `scope`.
fn clip(selector: &Selector, scope: &str) -> Option<Selector> {
    let own = selector.semantic_scope.as_str();
    let shared = if contains(own, scope) { scope } else { Some(own).filter(|own| contains(scope, own))? };
    if selector.excluded_scopes.iter().any(|excluded| contains(excluded, shared)) {
        return None;
    }
    let excluded_scopes =
        selector.excluded_scopes.iter().filter(|excluded| contains(shared, excluded)).cloned().collect();
    Some(Selector { semantic_scope: shared.to_owned(), excluded_scopes, ..selector.clone() })
}

fn is_coherent(demand: &ObservationDemand) -> bool {
    let collects = demand.collection == Decision::Require;
    let keeps = demand.retention == Decision::Require || demand.export == Decision::Require;
    let selector = demand.selectors.first();
    (collects || !keeps)
        && match demand.mode {
            Mode::None | Mode::Inherit => selector.is_none() && !collects,
            Mode::OperationalOnly => demand.purpose == Purpose::Operational && !keeps,
            Mode::Selected => selector.is_some(),
            Mode::Exhaustive => selector.is_some_and(|selector| selector.coverage_profile.is_some()),
        }
}

/// Whether two demands, each with its rules, select the same data and treat it in ways that cannot both hold.
fn clash(a: (&ObservationDemand, &[&Rule]), b: (&ObservationDemand, &[&Rule])) -> bool {
    let thwarts = |(ours, _): (&ObservationDemand, _),
                   (theirs, rules): (&ObservationDemand, &[&Rule]),
                   stage: Stage| {
        let is_switched_off =
            || theirs.decision(stage) == Decision::Disable && rules.iter().any(|rule| rule.choice(stage).is_some());
        ours.decision(stage) == Decision::Require
            && (theirs.prohibited_stages.contains(&stage) || (ours.required && theirs.required && is_switched_off()))
    };
    Stage::ALL.iter().any(|&stage| thwarts(a, b, stage) || thwarts(b, a, stage))
        && a.0.selectors.iter().zip(&b.0.selectors).any(|(a, b)| overlap(a, b))
}

fn overlap(a: &Selector, b: &Selector) -> bool {
    let meet = |a: &[String], b: &[String]| a.iter().any(|item| b.contains(item));
    a.data_kind == b.data_kind
        && meet(&a.names, &b.names)
        && (a.component_refs.is_empty() || b.component_refs.is_empty() || meet(&a.component_refs, &b.component_refs))
        && clip(a, &b.semantic_scope).is_some()
        && clip(b, &a.semantic_scope).is_some()
}

/// Leaves each piece of data to the narrowest scope that has a demand, so that nothing is observed twice.
fn partition(demands: &mut Vec<ObservationDemand>) {
    let scopes: BTreeSet<_> = demands.iter().map(|demand| (demand.purpose, demand.scope.clone())).collect();
    demands.retain_mut(|demand| {
        let Some(selector) = demand.selectors.first_mut() else { return true };
        let (purpose, own) = (demand.purpose, &selector.semantic_scope);
        // `0` is the character after `/`.
        let narrower = scopes.range((purpose, format!("{own}/"))..(purpose, format!("{own}0")));
        let excluded: BTreeSet<_> =
            narrower.map(|(_, scope)| scope.clone()).chain(selector.excluded_scopes.drain(..)).collect();
        selector.excluded_scopes.extend(excluded);
        *own == demand.scope || !scopes.contains(&(purpose, own.clone()))
    });
}
