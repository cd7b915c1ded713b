//! What the end of one attempt does to its stage.

use reeve_contracts::run::Evidence;
use reeve_sdl::side_file::OnFailure;
use reeve_store::NewEvidence;
use reeve_wire::pipelines::{AttemptReport, PipelineError, PipelineUsage};
use reeve_workflow::Acted;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Kind, Machine, Status};
use crate::graph::{Point, Work};

/// What came of one attempt. Its problems and warnings hold no secret.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    /// None if it met its contract.
    pub(crate) problems: Vec<String>,
    /// Set if another attempt would be of no use.
    pub(crate) error: Option<PipelineError>,
    pub(crate) was_cut_off: bool,
    pub(crate) warnings: Vec<String>,
    pub(crate) output: Value,
    pub(crate) rejection: Option<Rejection>,
    /// The name of its episode.
    pub(crate) agent: Option<String>,
    pub(crate) runs: Vec<String>,
    pub(crate) usage: PipelineUsage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rejection {
    pub(crate) reason: String,
    pub(crate) details: Value,
}

impl Machine {
    pub(super) fn absorb(&mut self, work: Work, outcome: Outcome) -> Acted {
        outcome.warnings.iter().for_each(|warning| self.tell(Kind::Warning, work.unit(), Some(warning.clone())));
        let problem = (!outcome.problems.is_empty()).then(|| outcome.problems.join("; "));
        let evidence = self.evidence(work, &outcome, problem.as_deref());
        let (digest, is_final) = (NewEvidence::from(&evidence).digest, outcome.error.is_some());
        self.effects.evidence.push(evidence);
        self.unjudged.insert(work, (problem.is_none(), digest));
        match (work, problem.clone()) {
            (Work::Startup(index), None) => _ = self.startup.insert(self.injections[index].clone(), outcome.output),
            (Work::Startup(index), Some(why)) => {
                self.tell(Kind::Warning, None, Some(format!("`{}` is left out: {why}", self.injections[index])));
            }
            (Work::Hook { unit, point, index }, why) => self.absorb_hook(unit, point, index, why, &outcome),
            (Work::Stage(unit), why) => self.absorb_attempt(unit, why, outcome),
        }
        // The finding cites the evidence.
        Acted { problem, evidence: Vec::new(), is_final }
    }

    /// Books what an attempt had spent when the end of the run stopped it.
    pub(crate) fn absorb_stopped(&mut self, work: Work, outcome: &Outcome) {
        if let Work::Stage(unit) = work {
            self.book(unit, outcome, vec!["the run ended first".into()]);
        }
    }

    fn evidence(&self, work: Work, outcome: &Outcome, problem: Option<&str>) -> Evidence {
        let subject = match work {
            Work::Startup(index) => format!("startup command {}", index + 1),
            Work::Hook { unit, index, .. } => format!("hook {} of `{}`", index + 1, self.stages[unit].name),
            Work::Stage(unit) => {
                format!("attempt {} at `{}`", self.stages[unit].attempts.len() + 1, self.stages[unit].name)
            }
        };
        let references = [&self.summary.id].into_iter().chain(&outcome.agent).chain(&outcome.runs).cloned().collect();
        Evidence::Work { subject, finding: problem.unwrap_or("it passed every check").to_owned(), references }
    }

    fn book(&mut self, unit: usize, Outcome { agent, runs, usage, .. }: &Outcome, problems: Vec<String>) {
        self.summary.usage.add(usage);
        self.stages[unit].attempts.push(AttemptReport {
            problems,
            agent: agent.clone(),
            runs: runs.clone(),
            usage: usage.clone(),
        });
    }

    fn absorb_attempt(&mut self, unit: usize, problem: Option<String>, outcome: Outcome) {
        self.book(unit, &outcome, outcome.problems.clone());
        let (made, most) = (self.stages[unit].attempts.len() as u64, self.graph.units[unit].max_attempts());
        let Some(why) = problem else {
            self.stages[unit].output = outcome.output;
            return match outcome.rejection {
                Some(Rejection { reason, details }) => {
                    self.stages[unit].details = details;
                    self.end_stage(unit, Status::Rejected, None, Some(reason));
                }
                None if self.graph.units[unit].hooks(Point::Complete).is_empty() => {
                    self.end_stage(unit, Status::Success, None, None)
                }
                None => {}
            };
        };
        let error = match outcome.error {
            Some(error) => error,
            None if made < most => {
                return self.tell(
                    Kind::StageRetry,
                    Some(unit),
                    Some(format!("attempt {made} of {most} failed: {why}")),
                );
            }
            None if outcome.was_cut_off => PipelineError::Failed,
            None if most == 1 => PipelineError::ValidationFailed,
            None => PipelineError::AttemptsExhausted,
        };
        self.end_stage(unit, Status::Failed, Some(error), Some(why));
    }

    fn absorb_hook(&mut self, unit: usize, point: Point, index: usize, problem: Option<String>, outcome: &Outcome) {
        let hooks = self.graph.units[unit].hooks(point);
        let (consequence, is_last) = (hooks[index].on_failure, point == Point::Complete && index + 1 == hooks.len());
        let fault = outcome.error.or(outcome.was_cut_off.then_some(PipelineError::Failed));
        if let Some(why) = problem {
            let key = if point == Point::Start { "on_stage_start" } else { "on_stage_complete" };
            let why = Some(format!("hook {} of `{key}`: {why}", index + 1));
            match (consequence, fault) {
                (None | Some(OnFailure::Warn), _) => self.tell(Kind::Warning, Some(unit), why),
                (Some(OnFailure::Reject), None) => return self.end_stage(unit, Status::Rejected, None, why),
                _ => return self.end_stage(unit, Status::Failed, fault.or(Some(PipelineError::StageFailed)), why),
            }
        }
        if is_last {
            self.end_stage(unit, Status::Success, None, None);
        }
    }

    pub(super) fn end_stage(
        &mut self,
        unit: usize,
        status: Status,
        error: Option<PipelineError>,
        reason: Option<String>,
    ) {
        let stage = &mut self.stages[unit];
        (stage.status, stage.error, stage.reason) = (status, error, reason.clone());
        let (kind, text) = match status {
            Status::Success => (Kind::StageComplete, stage.is_reused.then(|| "reused".to_owned())),
            Status::Skipped => (Kind::StageSkipped, reason),
            _ => (Kind::StageFailed, Some(format!("{status}: {}", reason.unwrap_or_default()))),
        };
        self.tell(kind, Some(unit), text);
    }
}
