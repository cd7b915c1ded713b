//! Every choice that a variation point offers must be one that can be made.

mod selection;

use serde_json::Value as Json;

use super::items;
use crate::{
    Declaration, Declarations, Designations, Section,
    compose::Unit,
    decode::decode_composed,
    model::{IntervalType, ParameterPoint, ScalarDomain, Slot, TimingPoint, TimingUnit, VariableType, VariationPoint},
    report::{Findings, Severity},
    semantic::{self, Checker},
    tree::{Span, Tree},
};

/// Each candidate costs a check of the whole scenario.
const MAX_CANDIDATES: usize = 1024;

/// One reference that a point may put in a field.
struct Candidate<'a> {
    place: String,
    slot: Slot,
    owner: &'a str,
    reference: &'a str,
}

/// Runs last: a candidate is tried only in a scenario that is valid without it.
pub(in crate::semantic) fn check(checker: &mut Checker<'_>) {
    let mut candidates = Vec::new();
    for (name, point) in &checker.document.variation_points {
        let place = format!("/variation_points/{name}");
        match point {
            VariationPoint::Parameter(point) => parameter(checker, point, &place),
            VariationPoint::LogicalTiming(point) => timing(checker, point, &place),
            _ => candidates.extend(references(checker, point, &place)),
        }
    }
    selection::check(checker);
    if candidates.len() > MAX_CANDIDATES {
        checker.refuse("/variation_points", format!("variation points may offer {MAX_CANDIDATES} references in all"));
    }
    if checker.findings.errors() == 0 {
        candidates.iter().for_each(|candidate| candidate.try_out(checker));
    }
}

/// Every value of the domain, unless there are more than `most`.
fn values(domain: &ScalarDomain, most: usize) -> Option<Vec<Json>> {
    let values: Vec<_> = match domain {
        ScalarDomain::Exact(exact) => vec![exact.value.clone()],
        ScalarDomain::Enum(choice) => choice.values.clone(),
        ScalarDomain::Boolean(flag) => flag.value.map_or(vec![false.into(), true.into()], |value| vec![value.into()]),
        ScalarDomain::Interval(interval) if interval.numeric_type == IntervalType::Integer => {
            interval.integers().take(most.saturating_add(1)).map(Json::from).collect()
        }
        ScalarDomain::Interval(_) => return None,
    };
    (values.len() <= most).then_some(values)
}

fn is_of_type(domain: &ScalarDomain, kind: VariableType) -> bool {
    match domain {
        ScalarDomain::Interval(interval) => {
            kind == VariableType::Number
                || (kind == VariableType::Integer && interval.numeric_type == IntervalType::Integer)
        }
        _ => values(domain, usize::MAX).into_iter().flatten().all(|value| kind.admits(&value)),
    }
}

fn parameter(checker: &mut Checker<'_>, point: &ParameterPoint, place: &str) {
    let (variables, at_domain) = (&checker.document.variables, format!("{place}/domain"));
    let Some(variable) =
        checker.get(Section::Variables, variables, &point.target.variable, &format!("{place}/target/variable"))
    else {
        return;
    };
    let allowed = &variable.allowed_values;
    let is_allowed =
        || values(&point.domain, allowed.len()).is_some_and(|values| values.iter().all(|it| allowed.contains(it)));
    if !is_of_type(&point.domain, variable.r#type) {
        checker.refuse(&at_domain, format!("these values are not of the variable's type, `{}`", variable.r#type));
    } else if !allowed.is_empty() && !is_allowed() {
        checker.refuse(&at_domain, "these values are not all among the variable's `allowed_values`");
    }
}

fn timing(checker: &mut Checker<'_>, point: &TimingPoint, place: &str) {
    let slot = point.target.slot();
    resolve(checker, Some(slot.section), &point.target.owner, &format!("{place}/target/owner"));
    let (unit, kind) = match slot.field {
        "speed" => (TimingUnit::Multiplier, VariableType::Number),
        _ => (TimingUnit::Seconds, VariableType::Integer),
    };
    checker.require(point.unit == unit, &format!("{place}/unit"), &format!("the unit of `{}` is `{unit}`", slot.field));
    let message = format!("the values of `{}` are of the type `{kind}`", slot.field);
    checker.require(is_of_type(&point.domain, kind), &format!("{place}/domain"), &message);
}

/// Looks `reference` up in one section, or else among all that can be a target.
fn resolve<'a>(
    checker: &mut Checker<'a>,
    section: Option<Section>,
    reference: &str,
    place: &str,
) -> Option<&'a Declaration> {
    let Some(section) = section else { return checker.resolve_target(reference, format_args!("{place}")) };
    let found = checker.declarations.resolve(reference).find(|it| it.section() == section && it.part().is_none());
    checker.require(found.is_some(), place, &format!("`{reference}` is not declared in `{section}`"));
    found
}

fn references<'a>(checker: &mut Checker<'a>, point: &'a VariationPoint, place: &str) -> Vec<Candidate<'a>> {
    let (slot, owner, mut offered) = match point {
        VariationPoint::GovernedReference(it) => {
            (it.target.slot(), &it.target.owner, items(place, "domain/allowed_refs", &it.domain.allowed_refs).collect())
        }
        VariationPoint::Alternative(it) => (it.target.slot(), &it.target.owner, Vec::new()),
        VariationPoint::Subset(it) => (it.target.slot(), &it.target.owner, Vec::new()),
        VariationPoint::Order(it) => (it.target.slot(), &it.target.owner, Vec::new()),
        VariationPoint::Parameter(_) | VariationPoint::LogicalTiming(_) => return Vec::new(),
    };
    if let Some((field, members)) = point.members() {
        offered
            .extend(members.iter().map(|(id, it)| (format!("{place}/{field}/{id}/reference"), it.reference.as_str())));
    }
    let owner = resolve(checker, Some(slot.section), owner, &format!("{place}/target/owner"));
    offered.retain(|(place, reference)| resolve(checker, slot.names, reference, place).is_some());
    offered
        .into_iter()
        .filter_map(|(place, reference)| Some(Candidate { place, slot, owner: owner?.name(), reference }))
        .collect()
}

impl Candidate<'_> {
    /// Checks the scenario in which this is all that the field holds.
    fn try_out(&self, checker: &mut Checker<'_>) {
        let mut tree = checker.tree.clone();
        tree.remove("variation_points");
        let Some(owner) = tree.get_mut(self.slot.section.as_str()).and_then(|all| all.get_mut(self.owner)) else {
            return;
        };
        let role = owner.get(self.slot.field).and_then(|bound| bound.get(self.reference)?.text());
        let value = match self.slot.section {
            Section::Nodes => serde_json::json!({ self.reference: role.unwrap_or_default() }),
            _ if self.slot.is_collection => serde_json::json!([self.reference]),
            _ => self.reference.into(),
        };
        if let Some(fields) = owner.entries_mut() {
            fields.insert(self.slot.field.to_owned(), Tree::from_json(&value, Span::default()));
        }
        if let Some(why) = first_error(tree, checker.designations) {
            checker.refuse(&self.place, format!("with this choice the scenario is invalid: {why}"));
        }
    }
}

fn first_error(mut tree: Tree, designations: &Designations) -> Option<String> {
    let mut findings = Findings::default();
    if let Some(document) = decode_composed(&mut tree, &mut findings) {
        let unit = Unit { tree, document, designations: designations.clone() };
        semantic::check(&unit, &Declarations::of(&unit.tree), &mut findings);
    }
    findings.into_list().into_iter().find(|found| found.severity == Severity::Error).map(|found| found.message)
}
