//! What a stage sees of its run, and what a reader does.

use reeve_contracts::workflow::WorkflowEventType;
use reeve_wire::pipelines::{PipelineHistory, PipelineRun, PipelineWorkflow, StageReport};
use serde_json::{Map, Value, json};

use super::{Machine, Status};
use crate::graph::{CONDITION_SUFFIX, Unit};

/// All that a stage's work may draw on.
#[derive(Debug)]
pub(crate) struct Briefing {
    pub(crate) index: usize,
    pub(crate) unit: Unit,
    /// As it stands, with its attempts so far.
    pub(crate) own: StageReport,
    /// The stages whose outputs it can see, in order.
    pub(crate) earlier: Vec<StageReport>,
    pub(crate) startup: Map<String, Value>,
    pub(crate) group_feedback: Option<Value>,
    /// What conditions and templates name.
    pub(crate) values: Value,
}

impl Machine {
    fn seen_by(&self, unit: usize) -> impl Iterator<Item = &StageReport> {
        let own = &self.graph.units[unit];
        let is_sibling = |other: &Unit| own.is_parallel && other.entry == own.entry;
        let earlier = self.stages[..unit].iter().zip(&self.graph.units).filter(move |(_, other)| !is_sibling(other));
        earlier.map(|(stage, _)| stage).filter(|stage| stage.status == Status::Success && !stage.is_superseded)
    }

    pub(super) fn values(&self, unit: usize) -> Value {
        let stages: Map<_, _> =
            self.seen_by(unit).map(|it| (it.name.clone(), json!({ "output": it.output }))).collect();
        json!({ "input": self.request.input, "stages": stages })
    }

    /// The last stage of the iteration before a unit's.
    fn predecessor(&self, unit: &Unit) -> Option<&StageReport> {
        let is_before = |other: &Unit| other.entry == unit.entry && other.iteration + 1 == unit.iteration;
        Some(&self.stages[self.graph.units.iter().rposition(is_before)?])
    }

    pub(crate) fn briefing(&self, index: usize) -> Briefing {
        let unit = self.graph.units[index].clone();
        let feedback = |rejecter: &StageReport| {
            json!({
                "iteration": unit.iteration,
                "max_iterations": unit.iterations,
                "rejection_reason": rejecter.reason,
                "rejection_details": rejecter.details,
            })
        };
        Briefing {
            index,
            own: self.stages[index].clone(),
            earlier: self.seen_by(index).cloned().collect(),
            startup: self.startup.clone(),
            group_feedback: self.predecessor(&unit).map(feedback),
            values: self.values(index),
            unit,
        }
    }

    pub(crate) fn report(&self) -> PipelineRun {
        let has_begun = |unit: &Unit| self.predecessor(unit).is_none_or(|last| last.is_superseded);
        let begun = self.stages.iter().zip(&self.graph.units).filter(|(_, unit)| has_begun(unit));
        let last =
            self.stages.iter().rfind(|it| matches!(it.status, Status::Success | Status::Rejected) && !it.is_superseded);
        PipelineRun {
            summary: self.summary.clone(),
            reason: self.reason.clone(),
            output: last.map(|stage| stage.output.clone()).unwrap_or_default(),
            stages: begun.map(|(stage, _)| stage.clone()).collect(),
            ..self.request.outline(&self.summary.id)
        }
    }

    pub(crate) fn history(&self) -> PipelineHistory {
        let mut workflows = Vec::new();
        for mut report in self.run.report().workflows {
            let choices = report.history.iter_mut().filter(|it| it.event_type == WorkflowEventType::SwitchCaseSelected);
            for event in choices {
                let name = event.step_name.as_deref().and_then(|step| step.strip_suffix(CONDITION_SUFFIX));
                let mut stages = self.stages.iter().zip(&self.graph.units);
                let skipped = stages.find(|(it, unit)| {
                    it.status == Status::Skipped && unit.workflow == report.address && Some(it.name.as_str()) == name
                });
                event.details.extend(skipped.map(|(stage, _)| ("reason".to_owned(), json!(stage.reason))));
            }
            let (result, execution) = self.graph.program.workflow(&report.address).map(|it| it.contracts()).unzip();
            let contracts = json!({ "result_contract": result, "execution_contract": execution });
            workflows.push(PipelineWorkflow { report, contracts });
        }
        PipelineHistory { workflows }
    }
}
