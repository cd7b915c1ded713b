//! From evidence requirements to the observation demands of a plan.

mod resolve;
mod rule;
mod scope;

use indexmap::IndexSet;
use reeve_contracts::demand::{DataKind, Decision, Mode, ObservationDemand, Purpose, Selector};
use reeve_sdl::{
    Declaration, Scenario,
    model::{EvidenceRequirement, EvidenceRetention, ObservationRule, Var},
};

use self::{rule::Rule, scope::Scopes};
use crate::{compile::Subjects, finding::Finding};

const DOMAIN: &str = "observation-demand";

/// The demands, or the faults that keep the rules from having any.
pub(crate) fn observation_demands(scenario: &Scenario) -> Result<Vec<ObservationDemand>, Vec<Finding>> {
    let resolution = resolve::resolve(&rules(scenario)).ok_or_else(|| {
        let message = "too many evidence requirements apply to the same scopes; give them narrower `scope_refs`";
        vec![Finding::fault("observation.limit-exceeded", DOMAIN, "evidence_requirements", message)]
    })?;
    let conflicts = resolution.conflicts.into_iter().map(|(scope, about)| {
        let place = if scope.is_empty() { "observation-demand.root" } else { &scope };
        Finding::fault(
            "observation.authority-conflict",
            DOMAIN,
            place,
            format!("the rules for this scope disagree on {about}"),
        )
    });
    let conflicts: Vec<_> = conflicts.collect();
    if conflicts.is_empty() { Ok(resolution.demands) } else { Err(conflicts) }
}

fn rules(scenario: &Scenario) -> Vec<Rule> {
    let components = scenario.evidence_requirements.values().flat_map(|requirement| {
        let selector = requirement.observation_demand.as_ref().and_then(|rule| rule.selector.as_ref());
        selector.map_or(&requirement.source_refs, |selector| &selector.component_refs)
    });
    let spellings = components.flat_map(|it| [Some(it.as_str()), declaration(scenario, it).map(Declaration::address)]);
    let reader =
        Reader { scenario, subjects: Subjects::of(scenario, spellings.flatten()), scopes: Scopes::new(scenario) };
    let rules =
        scenario.evidence_requirements.iter().flat_map(|(name, requirement)| match &requirement.observation_demand {
            Some(rule) => vec![reader.written(rule)],
            None => reader.implied(name, requirement),
        });
    rules.collect()
}

fn declaration<'a>(scenario: &'a Scenario, reference: &str) -> Option<&'a Declaration> {
    scenario.declarations().resolve(reference).find(|declaration| declaration.is_targetable())
}

struct Reader<'a> {
    scenario: &'a Scenario,
    subjects: Subjects<'a>,
    scopes: Scopes<'a>,
}

impl Reader<'_> {
    fn written(&self, rule: &ObservationRule) -> Rule {
        let selector = rule.selector.as_ref().map(|selector| Selector {
            semantic_scope: self.scopes.of_pointer(&selector.semantic_scope),
            excluded_scopes: selector.excluded_scopes.iter().map(|scope| self.scopes.of_pointer(scope)).collect(),
            component_refs: self.components(&selector.component_refs),
            data_kind: selector.data_kind,
            names: selector.names.clone(),
            window_refs: selector.window_refs.clone(),
            coverage_profile: selector.coverage_profile.clone(),
            max_items: selector.max_items.map(i64::unsigned_abs),
        });
        Rule {
            id: rule.rule_id.clone(),
            authority: rule.authority_ref.clone(),
            scope: self.scopes.of_pointer(&rule.scope),
            purpose: rule.purpose,
            mode: rule.mode,
            selector,
            collection: rule.collection,
            retention: rule.retention,
            export: rule.export,
            basis: rule.basis,
            prohibited_stages: rule.prohibited_stages.clone(),
            redaction: rule.redaction.clone(),
            integrity: rule.integrity.clone(),
            required: rule.required,
        }
    }

    /// One rule for each thing that the requirement is about, or else for each of its sources.
    fn implied(&self, name: &str, requirement: &EvidenceRequirement) -> Vec<Rule> {
        let about = if requirement.scope_refs.is_empty() { &requirement.source_refs } else { &requirement.scope_refs };
        let declarations = about.iter().filter_map(|reference| declaration(self.scenario, reference));
        let mut scopes: Vec<_> = declarations.map(|declaration| self.scopes.of_declaration(declaration)).collect();
        if scopes.is_empty() {
            scopes.push(String::new());
        }
        let windows = IndexSet::from([&requirement.window, &requirement.trigger_ref, &requirement.boundary_ref]);
        let selector = Selector {
            semantic_scope: String::new(),
            excluded_scopes: Vec::new(),
            component_refs: self.components(&requirement.source_refs),
            data_kind: DataKind::Stream,
            names: vec![requirement.channel.as_ref().map_or("evidence", Var::as_str).to_owned()],
            window_refs: windows.into_iter().filter(|window| !window.is_empty()).cloned().collect(),
            coverage_profile: None,
            max_items: None,
        };
        let is_kept = requirement.retention != EvidenceRetention::NotRetained;
        let rules = scopes.iter().enumerate().map(|(index, scope)| Rule {
            id: if scopes.len() == 1 { name.to_owned() } else { format!("{name}:{index}") },
            authority: format!("evidence_requirements.{name}"),
            scope: scope.clone(),
            purpose: Purpose::Experimental,
            mode: Some(Mode::Selected),
            selector: Some(Selector { semantic_scope: scope.clone(), ..selector.clone() }),
            collection: Some(Decision::Require),
            retention: Some(if is_kept { Decision::Require } else { Decision::Disable }),
            export: Some(Decision::Disable),
            basis: None,
            prohibited_stages: Vec::new(),
            redaction: Some(requirement.redaction.as_str().to_owned()),
            integrity: Some(requirement.integrity.as_str().to_owned()),
            required: false,
        });
        rules.collect()
    }

    /// The addresses of those references that have one.
    fn components(&self, references: &[String]) -> Vec<String> {
        let addresses = references.iter().filter_map(|reference| {
            let declared = self.subjects.address(declaration(self.scenario, reference)?.address());
            declared.or_else(|| self.subjects.address(reference))
        });
        crate::address::distinct(addresses).iter().map(ToString::to_string).collect()
    }
}
