//! A backend that takes whole plans and has all three components of its own, as a bridged RAES backend does.

use std::{collections::BTreeMap, sync::Mutex};

use reeve_backend::{
    Address, Backend, Change, EpisodeMove, Error, Evaluator, Holding, Intent, Json, Observed, Orchestrator, Outcomes,
    ParticipantRuntime, PlanProvisioner, Realized, Report, Reports, ResourceType, Scope, Target, WholePlan,
    async_trait,
};
use reeve_backend_sim::SimBackend;
use reeve_conformance::{Outcome, Suite};
use reeve_contracts::{
    ChangeAction, PlanOperation, Timestamp,
    episode::{self, Episode},
    evaluation::{EvaluationEvent, EvaluationResult},
    plan::{EvaluationPlan, OrchestrationPlan},
    workflow::WorkflowResult,
};
use serde_json::json;

use crate::support::{assert_fails, ids, judge};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Flaw {
    DropsAnOutcome,
    PassesEveryObjective,
    ReportsOnStrangers,
    ForgetsItsSteps,
    ForgetsEarlierEpisodes,
    StartsOverWhenAsked,
}

#[derive(Default)]
struct Complete {
    flaw: Option<Flaw>,
    sim: SimBackend,
    reports: Mutex<Reports>,
}

fn with(flaw: Flaw) -> Complete {
    Complete { flaw: Some(flaw), ..Complete::default() }
}

fn now() -> Timestamp {
    serde_json::from_value(json!("2030-01-01T00:00:00Z")).unwrap()
}

impl Complete {
    fn load(&self, operations: &[PlanOperation], kind: ResourceType, report: impl Fn(&Address) -> Report) -> Reports {
        let loaded = operations.iter().filter(|it| it.resource_type == kind && it.action != ChangeAction::Delete);
        let mut reports: Reports = loaded.map(|it| (it.address.clone(), report(&it.address))).collect();
        self.reports.lock().unwrap().extend(reports.clone());
        if self.flaw == Some(Flaw::ReportsOnStrangers) {
            let stranger = "evaluation.objective.stranger".parse().unwrap();
            reports.insert(stranger, Report::new(Json::default(), Vec::new()));
        }
        reports
    }

    fn recall(&self, addresses: &[Address]) -> Reports {
        let all = self.reports.lock().unwrap();
        addresses.iter().filter_map(|address| Some((address.clone(), all.get(address)?.clone()))).collect()
    }
}

#[async_trait]
impl Backend for Complete {
    fn target(&self) -> Target {
        self.sim.target()
    }

    async fn apply(&self, _: &Scope, _: &Change) -> Result<Realized, Error> {
        panic!("it takes whole plans")
    }

    async fn delete(&self, _: &Scope, _: &Holding) -> Result<(), Error> {
        panic!("it takes whole plans")
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.sim.observe(scope, intent).await
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        self.sim.release(scope).await
    }

    fn plan_provisioner(&self) -> Option<&dyn PlanProvisioner> {
        Some(self)
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self)
    }

    fn evaluator(&self) -> Option<&dyn Evaluator> {
        Some(self)
    }

    fn participant_runtime(&self) -> Option<&dyn ParticipantRuntime> {
        Some(self)
    }
}

#[async_trait]
impl PlanProvisioner for Complete {
    async fn apply_plan(&self, scope: &Scope, whole: &WholePlan) -> Result<Outcomes, Error> {
        let mut outcomes = BTreeMap::new();
        for holding in &whole.deletes {
            self.sim.delete(scope, holding).await?;
            outcomes.insert(holding.latest().resource.address.clone(), Ok(Realized::default()));
        }
        for change in &whole.builds {
            let address = &change.intent.resource.address;
            assert!(
                whole.plan.operations.iter().any(|it| it.address == *address && it.action != ChangeAction::Unchanged)
            );
            self.sim.apply(scope, change).await?;
            outcomes.insert(address.clone(), self.sim.start(scope, change).await);
        }
        if self.flaw == Some(Flaw::DropsAnOutcome) {
            outcomes.pop_last();
        }
        Ok(outcomes)
    }
}

#[async_trait]
impl Orchestrator for Complete {
    async fn start(&self, _: &Scope, plan: &OrchestrationPlan) -> Result<Reports, Error> {
        let steps = (self.flaw != Some(Flaw::ForgetsItsSteps)).then(|| "keep-trying".to_owned());
        let pending = Json::new(&WorkflowResult::pending("run", now(), steps));
        Ok(self.load(&plan.operations, ResourceType::Workflow, |_| Report::new(pending.clone(), Vec::new())))
    }

    async fn reports(&self, _: &Scope, workflows: &[Address]) -> Result<Reports, Error> {
        Ok(self.recall(workflows))
    }
}

#[async_trait]
impl Evaluator for Complete {
    async fn start(&self, _: &Scope, plan: &EvaluationPlan) -> Result<Reports, Error> {
        Ok(self.load(&plan.operations, ResourceType::Objective, |objective| {
            let passed = objective.as_str().ends_with(".met") || self.flaw == Some(Flaw::PassesEveryObjective);
            let events = [EvaluationEvent::started(now()), EvaluationEvent::ready(now(), passed)];
            let mut result = EvaluationResult::pending(ResourceType::Objective, "run", now());
            events.iter().for_each(|event| result.apply(event));
            Report::new(Json::new(&result), events.iter().map(Json::new).collect())
        }))
    }

    async fn reports(&self, _: &Scope, addresses: &[Address]) -> Result<Reports, Error> {
        Ok(self.recall(addresses))
    }
}

#[async_trait]
impl ParticipantRuntime for Complete {
    async fn control(
        &self,
        _: &Scope,
        participant: &Address,
        request: &EpisodeMove,
        before: Option<&Report>,
    ) -> Result<Report, Error> {
        let mut body = json!(request);
        let action = body.as_object_mut().unwrap().remove("action").unwrap();
        let starts_over = action == "initialize" && self.flaw == Some(Flaw::StartsOverWhenAsked);
        let request = serde_json::from_value(json!({ action.as_str().unwrap(): body })).unwrap();
        let before = before.filter(|_| !starts_over);
        let current: Option<Episode> = before.map(|report| report.result.parse().unwrap());
        let moved = episode::advance(participant, current.as_ref(), &request, now(), &|_| false);
        let moved = moved.map_err(|rejected| Error::failed(rejected.to_string()).without_effect())?;
        let earlier = before.filter(|_| self.flaw != Some(Flaw::ForgetsEarlierEpisodes)).map(|it| it.history.clone());
        let history = earlier.into_iter().flatten().chain(moved.events.iter().map(Json::new)).collect();
        Ok(Report::new(Json::new(&moved.episode), history))
    }
}

#[tokio::test]
async fn a_sound_one_passes_every_case_for_its_components() {
    let report = judge(Complete::default(), Suite::new()).await;
    report.assert_passed();
    let skipped = ids(&report, Outcome::Skipped);
    assert!(skipped.iter().all(|id| !id.starts_with("components/") && !id.starts_with("episodes/")), "{report}");
}

#[tokio::test]
async fn each_flaw_fails_its_own_case() {
    for (flaw, case, code, words) in [
        (Flaw::DropsAnOutcome, "lifecycle/apply/node", "call-failed", "it has no outcome"),
        (Flaw::PassesEveryObjective, "components/verdict", "claim-untrue", "objective.unmet passed"),
        (Flaw::ReportsOnStrangers, "components/evaluator", "outside-authority", "not asked about"),
        (
            Flaw::ForgetsItsSteps,
            "components/orchestrator",
            "contract-broken",
            "the report on orchestration.workflow.subject",
        ),
        (Flaw::ForgetsEarlierEpisodes, "episodes/legal-moves", "contract-broken", "step 2, episode"),
        (Flaw::StartsOverWhenAsked, "episodes/illegal-moves", "wrong-answer", "`initialize` is not legal now"),
    ] {
        assert_fails(with(flaw), case, code, words).await;
    }
}
