//! What a scenario needs of an orchestrator and of an evaluator.

use std::fmt::Display;

use reeve_contracts::manifest::{Evaluator, Orchestrator};
use reeve_sdl::{
    Scenario,
    model::{Predicate, Proposition, PropositionBasis},
};

use super::lists;
use crate::{
    address,
    compile::{Needs, OBSERVED_TIME_DOMAIN, evidence_channels},
    finding::Finding,
};

/// Collects what one component lacks.
struct Gaps {
    component: &'static str,
    domain: &'static str,
    findings: Vec<Finding>,
}

impl Gaps {
    fn gap(&self, code: &str, address: impl Display, concern: &str, what: impl Display) -> Finding {
        let message = format!("this backend's {} does not support {what}", self.component);
        Finding::unsupported(&format!("{}.{code}", self.component), self.domain, address, concern, message)
    }

    /// A gap at `DOMAIN.PLACE`.
    fn add(&mut self, code: &str, place: &str, concern: &str, what: impl Display) {
        self.findings.push(self.gap(code, format_args!("{}.{place}", self.domain), concern, what));
    }

    fn sections(&mut self, used: &[&str], supported: &[String]) {
        for section in used.iter().filter(|section| !lists(supported, section)) {
            self.add("unsupported-section", section, section, format_args!("`{section}`"));
        }
    }

    fn missing(&self) -> Vec<Finding> {
        let (code, message) =
            (format!("{}.missing", self.component), format!("this backend has no {}", self.component));
        vec![Finding::unsupported(&code, self.domain, self.domain, self.component, message)]
    }
}

fn in_use<const N: usize>(sections: [(&'static str, usize); N]) -> Vec<&'static str> {
    sections.into_iter().filter(|(_, entries)| *entries > 0).map(|(section, _)| section).collect()
}

pub(super) fn orchestration(scenario: &Scenario, orchestrator: Option<&Orchestrator>) -> Vec<Finding> {
    let used = in_use([
        ("injects", scenario.injects.len()),
        ("events", scenario.events.len()),
        ("scripts", scenario.scripts.len()),
        ("stories", scenario.stories.len()),
        ("workflows", scenario.workflows.len()),
    ]);
    let mut gaps = Gaps { component: "orchestrator", domain: "orchestration", findings: Vec::new() };
    let Some(orchestrator) = orchestrator else { return if used.is_empty() { Vec::new() } else { gaps.missing() } };
    gaps.sections(&used, &orchestrator.supported_sections);
    if !scenario.workflows.is_empty() && !orchestrator.supports_workflows {
        gaps.add("workflows-unsupported", "workflows", "workflows", "workflows");
    }
    let needs = Needs::of(scenario.workflows.values());
    for feature in needs.features.iter().filter(|it| !lists(&orchestrator.supported_workflow_features, it)) {
        gaps.add("workflow-feature-unsupported", "workflows", feature, format_args!("`{feature}` in workflows"));
    }
    let gated = needs.assertions || scenario.events.values().any(|event| !event.assertions.is_empty());
    if gated && !orchestrator.supports_assertion_refs {
        gaps.add("assertion-refs-unsupported", "assertion-refs", "assertion-refs", "assertions in events and steps");
    }
    for feature in
        needs.state_predicates.iter().filter(|it| !lists(&orchestrator.supported_workflow_state_predicates, it))
    {
        let what = format_args!("`{feature}` in predicates");
        gaps.add("step-state-predicate-feature-unsupported", "workflows", feature, what);
    }
    if !orchestrator.supports_inject_bindings && scenario.nodes.values().any(|node| !node.injects.is_empty()) {
        gaps.add("inject-bindings-unsupported", "injects", "inject-bindings", "injects on nodes");
    }
    gaps.findings
}

pub(super) fn evaluation(scenario: &Scenario, evaluator: Option<&Evaluator>) -> Vec<Finding> {
    let used = in_use([
        ("conditions", scenario.nodes.values().map(|node| node.conditions.len()).sum()),
        ("propositions", scenario.propositions.len()),
        ("assertions", scenario.assertions.len()),
        ("objectives", scenario.objectives.len()),
    ]);
    let mut gaps = Gaps { component: "evaluator", domain: "evaluation", findings: Vec::new() };
    let Some(evaluator) = evaluator else { return if used.is_empty() { Vec::new() } else { gaps.missing() } };
    gaps.sections(&used, &evaluator.supported_sections);
    if !scenario.objectives.is_empty() && !evaluator.supports_objectives {
        gaps.add("objectives-unsupported", "objectives", "objectives", "objectives");
    }
    if lists(&evaluator.supported_sections, "propositions") {
        for (name, declaration) in &scenario.propositions {
            proposition(scenario, name, declaration, evaluator, &mut gaps);
        }
    }
    gaps.findings
}

fn proposition(scenario: &Scenario, name: &str, proposition: &Proposition, evaluator: &Evaluator, gaps: &mut Gaps) {
    let address = address::proposition(name);
    let gap = |code, concern, what: &dyn Display| gaps.gap(code, &address, concern, what);
    let (family, quantifier) = (proposition.predicate.kind(), proposition.quantifier.as_str());
    let deferred = matches!(&proposition.predicate, Predicate::String(predicate) if predicate.expected_from.is_some());
    let (channels, unresolved) = evidence_channels(scenario, proposition);
    let mut found = Vec::new();
    if !lists(&evaluator.supported_predicate_families, family) {
        found.push(gap("unsupported-predicate-family", "predicate", &format_args!("`{family}` predicates")));
    }
    if deferred && !evaluator.supports_deferred_expected_comparison {
        found.push(gap("unsupported-deferred-expected-comparison", "expected_from", &"`expected_from`"));
    }
    if !lists(&evaluator.supported_quantifiers, quantifier) {
        found.push(gap("unsupported-quantifier", "quantifier", &format_args!("the quantifier `{quantifier}`")));
    }
    if !unresolved.is_empty() {
        found.push(gap("evidence-channel-unresolved", "evidence", &"evidence that names no `channel`").always_waived());
    }
    for channel in channels.into_iter().filter(|channel| !lists(&evaluator.supported_evidence_channels, channel)) {
        found.push(
            gap("unsupported-evidence-channel", "evidence", &format_args!("`{channel}` evidence")).always_waived(),
        );
    }
    let observed = proposition.basis == PropositionBasis::ObservedState;
    if observed && !lists(&evaluator.supported_time_domains, OBSERVED_TIME_DOMAIN) {
        found.push(gap("unsupported-time-domain", "time-domain", &"scenario time"));
    }
    gaps.findings.extend(found);
}
