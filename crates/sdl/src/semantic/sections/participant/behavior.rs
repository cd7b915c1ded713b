use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::{autonomy, control, delivery, items, literals};
use crate::{
    Section,
    model::{Agent, BehaviorSpecification, Document, ExerciseRole, ToolAffordance},
    name::is_variable,
    semantic::Checker,
};

/// A behavior specification, with the agents that it governs by name or by role.
pub(super) struct Behavior<'a> {
    pub(super) name: &'a str,
    pub(super) place: String,
    pub(super) specification: &'a BehaviorSpecification,
    pub(super) participants: IndexMap<&'a str, (&'a Agent, Option<ExerciseRole>)>,
}

pub(super) fn check(checker: &mut Checker<'_>) {
    let document = checker.document;
    if document.behavior_specifications.is_empty() {
        return;
    }
    let (roles, mut drivers) = (roles(document), HashMap::new());
    for (name, specification) in &document.behavior_specifications {
        let behavior = Behavior::new(document, name, specification, &roles);
        behavior.references(checker, &roles);
        behavior.affordances(checker);
        control::check(checker, &behavior);
        delivery::check(checker, &behavior);
        let Some(policy) = &specification.autonomous_execution else { continue };
        autonomy::check(checker, &behavior, policy);
        for (place, agent) in literals(&behavior.place, "participant_refs", &specification.participant_refs) {
            if let Some(other) = drivers.insert(agent, name) {
                checker.refuse(&place, format!("`{other}` already drives `{agent}` autonomously"));
            }
        }
    }
}

type Roles<'a> = IndexMap<&'a str, ExerciseRole>;

/// The role of each agent that has one: its own, or else that of its one entity.
fn roles(document: &Document) -> Roles<'_> {
    let entities = document.all_entities();
    let role = |agent: &Agent| match (&agent.role, &*Vec::from_iter(agent.entities())) {
        (Some(own), _) => own.value(),
        (None, [entity]) => entities.get(*entity)?.role.as_ref()?.value(),
        _ => None,
    };
    document.agents.iter().filter_map(|(name, agent)| Some((name.as_str(), role(agent)?))).collect()
}

impl<'a> Behavior<'a> {
    fn new(document: &'a Document, name: &'a str, specification: &'a BehaviorSpecification, roles: &Roles<'a>) -> Self {
        let by_name = specification.participant_refs.iter().map(String::as_str);
        let by_role = specification
            .participant_role_refs
            .iter()
            .flat_map(|wanted| roles.iter().filter(move |(_, role)| role.as_str() == wanted).map(|(agent, _)| *agent));
        let participants = by_name
            .chain(by_role)
            .filter_map(|name| Some((name, (document.agents.get(name)?, roles.get(name).copied()))));
        Self {
            name,
            place: format!("/behavior_specifications/{name}"),
            specification,
            participants: participants.collect(),
        }
    }

    fn references(&self, checker: &mut Checker<'_>, roles: &Roles<'_>) {
        let Self { place, specification, .. } = self;
        for (section, field, names) in [
            (Section::Agents, "participant_refs", &specification.participant_refs),
            (Section::ActionContracts, "action_contract_refs", &specification.action_contract_refs),
            (Section::ObservationBoundaries, "observation_boundary_refs", &specification.observation_boundary_refs),
            (
                Section::OutcomeInterpretationRules,
                "outcome_interpretation_rule_refs",
                &specification.outcome_interpretation_rule_refs,
            ),
        ] {
            checker.all_declared(section, names, format_args!("{place}/{field}"));
        }
        for (place, wanted) in literals(place, "participant_role_refs", &specification.participant_role_refs) {
            checker.require(roles.values().any(|role| role.as_str() == wanted), &place, "no agent has this role");
        }
        for (place, scope) in items(place, "authority_scope_refs", &specification.authority_scope_refs) {
            checker.resolve_target(scope, format_args!("{place}"));
        }
    }

    /// Requires that the specification, and each of its participants, has this action.
    pub(super) fn grants_action(&self, checker: &mut Checker<'_>, name: &str, place: &str) {
        let own = ("action_contract_refs", &self.specification.action_contract_refs[..]);
        self.grants(checker, name, place, own, |agent| ("actions", &agent.actions));
    }

    /// Requires that the specification, and each of its participants, has this observation boundary.
    pub(super) fn grants_boundary(&self, checker: &mut Checker<'_>, name: &str, place: &str) {
        let own = ("observation_boundary_refs", &self.specification.observation_boundary_refs[..]);
        self.grants(checker, name, place, own, |agent| ("observation_boundaries", &agent.observation_boundaries));
    }

    fn grants(
        &self,
        checker: &mut Checker<'_>,
        name: &str,
        place: &str,
        own: (&str, &[String]),
        of: fn(&Agent) -> (&str, &[String]),
    ) {
        let holders = self.participants.iter().map(|(holder, (agent, _))| (*holder, of(agent)));
        let mut holders = [(self.name, own)].into_iter().chain(holders).filter(|_| !is_variable(name));
        if let Some((holder, (field, _))) = holders.find(|(_, (_, held))| !held.iter().any(|it| it == name)) {
            checker.refuse(place, format!("`{name}` is not among the `{field}` of `{holder}`"));
        }
    }

    fn affordances(&self, checker: &mut Checker<'_>) {
        let mut seen = HashSet::new();
        for (id, affordance) in &self.specification.tool_affordances {
            let place = format!("{}/tool_affordances/{id}", self.place);
            let ToolAffordance { tool_ref, action_contract_refs: actions, observation_boundary_refs: boundaries } =
                affordance;
            let relation = (tool_ref, BTreeSet::from_iter(actions), BTreeSet::from_iter(boundaries));
            checker.require(
                seen.insert(relation),
                &place,
                "another affordance has the same tool, actions and boundaries",
            );
            if let Some(tool) = tool_ref
                .as_ref()
                .and_then(|tool| checker.resolve_among(|_| true, tool, format_args!("{place}/tool_ref")))
            {
                let is_content = tool.section() == Section::Content && tool.part().is_none();
                checker.require(is_content, &format!("{place}/tool_ref"), "a tool must be an entry of `content`");
            }
            for (place, action) in items(&place, "action_contract_refs", actions) {
                self.grants_action(checker, action, &place);
            }
            let address = format!("behavior_specifications.{}.tool_affordances.{id}", self.name);
            for (place, name) in items(&place, "observation_boundary_refs", boundaries) {
                self.grants_boundary(checker, name, &place);
                let boundary = checker.document.observation_boundaries.get(name);
                let is_classified =
                    boundary.is_none_or(|it| it.view_rules.iter().any(|rule| rule.information_ref == address));
                checker.require(is_classified, &place, &format!("this boundary needs a view rule for `{address}`"));
            }
        }
    }
}
