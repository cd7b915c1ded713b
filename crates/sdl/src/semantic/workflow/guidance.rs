//! What a step offers to, or asks of, the participant who does it.

use reeve_contracts::manifest::is_participant_feature;

use crate::{
    model::{ActionGranularity, InformationClass, WorkflowStep},
    name::{is_extension, is_variable},
    reference::Section,
    semantic::Checker,
};

const SCAFFOLDS: &[InformationClass] = &[
    InformationClass::Instruction,
    InformationClass::StarterFile,
    InformationClass::ScaffoldInstruction,
    InformationClass::SubtaskGuidance,
];

const FACT_BINDINGS: &[&str] = &["runtime-fact-binding-plane"];

pub(super) fn check(checker: &mut Checker<'_>, step: &WorkflowStep, place: &str) {
    if !step.procedure_ref.is_empty() {
        check_contract(checker, &step.procedure_ref, ActionGranularity::Procedure, &format!("{place}/procedure_ref"));
    }
    for (index, name) in step.allowed_action_families.iter().enumerate() {
        check_contract(
            checker,
            name,
            ActionGranularity::Aggregate,
            &format!("{place}/allowed_action_families/{index}"),
        );
    }
    checker.all_declared(Section::ObservationBoundaries, &step.scaffold_refs, format_args!("{place}/scaffold_refs"));
    let (document, declarations) = (checker.document, checker.declarations);
    let mut require = |field: &str, references: &[String], holds: &dyn Fn(&str) -> bool, fault: &str| {
        for (index, reference) in references.iter().enumerate().filter(|(_, it)| !is_variable(it) && !holds(it)) {
            checker.refuse(&format!("{place}/{field}/{index}"), format!("`{reference}` {fault}"));
        }
    };
    let guides = |name: &str| {
        let boundary = document.observation_boundaries.get(name);
        boundary.is_none_or(|it| it.view_rules.iter().any(|rule| SCAFFOLDS.contains(&rule.boundary_class)))
    };
    let is_affordance = |address: &str| {
        declarations.get(address).and_then(|it| it.part()).is_some_and(|part| part.starts_with("tool_affordances."))
    };
    let is_fact_binding = |term: &str| is_extension(term) || FACT_BINDINGS.contains(&term);
    require(
        "scaffold_refs",
        &step.scaffold_refs,
        &guides,
        "has no view rule for instructions, starter files or guidance",
    );
    require(
        "tool_affordance_refs",
        &step.tool_affordance_refs,
        &is_affordance,
        "is not the address of a tool affordance",
    );
    require("capability_refs", &step.capability_refs, &is_participant_feature, "is no participant feature");
    require("fact_binding_refs", &step.fact_binding_refs, &is_fact_binding, "is no known fact binding");
}

fn check_contract(checker: &mut Checker<'_>, name: &str, needed: ActionGranularity, place: &str) {
    checker.declared(Section::ActionContracts, name, format_args!("{place}"));
    if checker.document.action_contracts.get(name).is_some_and(|it| it.behavioral_granularity != needed) {
        checker.refuse(place, format!("`{name}` needs `behavioral_granularity: {needed}` to be named here"));
    }
}
