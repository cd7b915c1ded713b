//! One of the scenario's action contracts, as the side file binds tools to it.

use reeve_contracts::participant::action::{FailureClass, PreconditionStatus};
use reeve_engine::Exit;
use reeve_sdl::{
    model::{self, ActionContract, EffectClass, ObservationBoundary, ViewDisposition},
    side_file::ActionBinding,
};
use reeve_wire::gateway::RefusalCode;
use serde_json::{Value, json};

use crate::{Agent, Call, Failure, Job, Shell};

pub(super) struct Contract<'a> {
    name: &'a str,
    declared: &'a ActionContract,
    binding: &'a ActionBinding,
    /// The agent's first.
    pub(super) boundary: Option<(&'a str, &'a ObservationBoundary)>,
}

impl Call {
    /// Refuses a call of a bound tool unless each precondition is assumed, or its check succeeds now.
    pub(super) async fn check_preconditions(&mut self) -> Result<(), Failure> {
        let agent = self.agent.clone();
        let Some(contract) = Contract::of(&agent, &self.tool) else { return Ok(()) };
        self.trace.findings.clear();
        let open =
            contract.declared.preconditions.iter().filter(|it| !contract.binding.assume.contains(&it.precondition_id));
        for model::Precondition { precondition_id: id, description, .. } in open {
            let place = self.shell.as_ref().or(agent.shells().first());
            let exit = match contract.binding.check.get(id).zip(place) {
                Some((check, Shell { node, .. })) => {
                    let shell = Shell { node: node.clone(), user: "root".into(), directory: Some("/".into()) };
                    Some(agent.run_in(&shell, Job::script(check, &[], agent.settings().limits.call_time())).await?.exit)
                }
                None => None,
            };
            let (status, verdict) = match exit {
                Some(Exit::SUCCESS) => (PreconditionStatus::Satisfied, None),
                // From 126 on, it is the shell that says the check could not be run.
                Some(Exit::Code(..126)) => (PreconditionStatus::Unsatisfied, Some("does not hold")),
                _ => (PreconditionStatus::Unresolved, Some("could not be checked")),
            };
            self.trace.findings.push((id.clone(), status));
            if let Some(verdict) = verdict {
                return Err(RefusalCode::Precondition
                    .because(format!("the precondition `{id}` {verdict}: {description}"))
                    .into());
            }
        }
        Ok(())
    }
}

impl<'a> Contract<'a> {
    pub(super) fn of(agent: &'a Agent, tool: &str) -> Option<Self> {
        let scenario = agent.scene().scenario();
        let (name, binding) = agent.settings().binding(scenario.project(), tool)?;
        let boundary = scenario.agents.get(agent.name())?.observation_boundaries.first();
        let boundary = boundary.and_then(|name| Some((name.as_str(), scenario.observation_boundaries.get(name)?)));
        Some(Self { name, declared: scenario.action_contracts.get(name)?, binding, boundary })
    }

    pub(super) fn address(&self) -> String {
        format!("participant.action-contract.{}", self.name)
    }

    /// Every declared precondition. An action that `succeeded` had passed all its checks.
    pub(super) fn preconditions(&self, findings: &[(String, PreconditionStatus)], succeeded: bool) -> Vec<Value> {
        let describe = |declared: &model::Precondition| {
            let id = &declared.precondition_id;
            let is_assumed = self.binding.assume.contains(id);
            let found = findings.iter().find(|(checked, _)| checked == id).map(|(_, status)| *status);
            let otherwise =
                if is_assumed || succeeded { PreconditionStatus::Satisfied } else { PreconditionStatus::Unresolved };
            json!({
                "precondition_id": id, "precondition_class": declared.precondition_class, "status": found.unwrap_or(otherwise),
                "diagnostics": is_assumed.then_some("assumed").as_slice(),
            })
        };
        self.declared.preconditions.iter().map(describe).collect()
    }

    /// The declared effects, as far as the agent's boundary lets them be shown.
    pub(super) fn effects(&self) -> Vec<Value> {
        let describe = |effect: &model::Effect, is_bounded: bool| {
            let targets: Vec<_> = effect.target_refs.iter().filter(|it| !is_bounded || self.shows(it)).collect();
            let evidence: Vec<_> = effect.evidence_refs.iter().filter(|it| !is_bounded || self.admits(it)).collect();
            let is_vacuous = matches!(effect.effect_class, EffectClass::None | EffectClass::Unknown);
            (is_vacuous || targets.len() + evidence.len() > 0).then(|| {
                json!({
                    "effect_id": effect.effect_id, "effect_class": effect.effect_class, "description": effect.description,
                    "target_refs": targets, "evidence_refs": evidence,
                })
            })
        };
        let shown: Vec<_> = self.declared.effects.iter().filter_map(|effect| describe(effect, true)).collect();
        // A success has an effect, and the snapshot is not the agent's to read.
        if shown.is_empty() {
            self.declared.effects.iter().take(1).filter_map(|it| describe(it, false)).collect()
        } else {
            shown
        }
    }

    /// A result may have only a class that its contract declares, so the code goes beside it.
    pub(super) fn failure_class(&self, class: FailureClass, code: &str) -> &'static str {
        let mapped = self.declared.backend_failure_mappings.iter().find(|it| it.backend_error_code == code);
        let declared = || self.declared.failure_classes.iter().map(|it| it.as_str());
        let wanted = mapped.map(|it| it.failure_class.as_str()).into_iter().chain([class.as_str(), "unknown"]);
        wanted.filter(|wanted| declared().any(|it| it == *wanted)).chain(declared()).next().unwrap_or(class.as_str())
    }

    fn disposition(&self, reference: &str) -> Option<ViewDisposition> {
        let (_, boundary) = self.boundary?;
        let ruled =
            boundary.view_rules.iter().find(|rule| rule.information_ref == reference).map(|rule| rule.disposition);
        ruled.or_else(|| boundary.hidden_refs.iter().any(|it| it == reference).then_some(ViewDisposition::Hidden))
    }

    fn shows(&self, reference: &str) -> bool {
        use ViewDisposition::{Concealed, EvidenceOnly, Hidden};
        !matches!(self.disposition(reference), Some(Hidden | Concealed | EvidenceOnly))
    }

    fn admits(&self, evidence: &str) -> bool {
        self.boundary.is_none_or(|(_, boundary)| boundary.evidence_refs.iter().any(|it| it == evidence))
            || self.disposition(evidence) == Some(ViewDisposition::EvidenceOnly)
    }
}
