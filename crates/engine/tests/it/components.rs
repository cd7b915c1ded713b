//! A backend's own evaluator, orchestrator and participant runtime, which the gate trusts no more than its provisioner.

use std::sync::{Arc, Mutex};

use reeve_backend::{
    Backend, Change, EpisodeMove, Error, Evaluator, Holding, Intent, Observed, Orchestrator, ParticipantRuntime,
    Realized, Report, Reports, Scope, async_trait,
};
use reeve_backend_sim::SimBackend;
use reeve_contracts::{
    Address, ChangeAction, Json, OperationState, PlanOperation, ResourceType, Status, Target, Timestamp,
    episode::{self, Request},
    evaluation::{EvaluationEvent, EvaluationResult},
    plan::{EvaluationPlan, OrchestrationPlan},
    workflow::{WorkflowEvent, WorkflowEventType, WorkflowResult, WorkflowStatus},
};
use reeve_engine::{Actor, Config, Engine, EnvironmentName, StateDirectory};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{admission::drill, lab::*};

const FLOW: &str = "orchestration.workflow.flow";
const STAY: &str = "evaluation.objective.stay";
const ANN: &str = "participant.behavior.ann";
const AT: Timestamp = Timestamp::from_micros(1_000_000);

/// Changes an answer, as `{ADDRESS: {"result", "history"}}`, or fails the call.
type Edit = fn(&mut Value) -> Result<(), Error>;

#[derive(Default)]
struct World {
    loaded: Vec<Address>,
    episode: Option<episode::Episode>,
    events: Vec<episode::EpisodeEvent>,
    /// For the next answer that has this address.
    edit: Option<(&'static str, Edit)>,
    hangs: bool,
}

#[derive(Clone, Default)]
struct Complete {
    sim: SimBackend,
    world: Arc<Mutex<World>>,
    hanging: Arc<Notify>,
}

impl Complete {
    async fn lab(&self) -> Lab {
        Lab::configured(|_| Config::new("complete", self.clone())).await
    }

    fn stray(&self, address: &'static str, edit: Edit) {
        self.world.lock().unwrap().edit = Some((address, edit));
    }

    fn loaded(&self) -> Vec<Address> {
        self.world.lock().unwrap().loaded.clone()
    }

    async fn answer(&self, mut answer: Value) -> Result<Reports, Error> {
        if std::mem::take(&mut self.world.lock().unwrap().hangs) {
            self.hanging.notify_one();
            std::future::pending::<()>().await;
        }
        let edit = self.world.lock().unwrap().edit.take_if(|(address, _)| answer.get(*address).is_some());
        edit.map_or(Ok(()), |(_, edit)| edit(&mut answer))?;
        Ok(Json::new(&answer).parse().unwrap())
    }

    async fn load(&self, operations: &[PlanOperation]) -> Result<Reports, Error> {
        let mut answer = json!({});
        for operation in operations.iter().filter(|operation| operation.action != ChangeAction::Unchanged) {
            let loaded = &mut self.world.lock().unwrap().loaded;
            loaded.retain(|address| *address != operation.address);
            if operation.action != ChangeAction::Delete {
                loaded.push(operation.address.clone());
                answer
                    .as_object_mut()
                    .unwrap()
                    .extend(first_report(operation).map(|it| (operation.address.to_string(), it)));
            }
        }
        self.answer(answer).await
    }
}

fn running_workflow() -> Value {
    let mut result = WorkflowResult::pending("own", AT, ["wait".into()]);
    result.workflow_status = WorkflowStatus::Running;
    json!({"result": result, "history": [WorkflowEvent::new(WorkflowEventType::WorkflowStarted, AT).with_step("wait")]})
}

fn first_report(operation: &PlanOperation) -> Option<Value> {
    match operation.resource_type {
        ResourceType::Workflow => Some(running_workflow()),
        ResourceType::Objective => {
            let mut result = EvaluationResult::pending(ResourceType::Objective, "own", AT);
            let history = [EvaluationEvent::started(AT), EvaluationEvent::ready(AT, true)];
            history.iter().for_each(|event| result.apply(event));
            Some(json!({"result": result, "history": history}))
        }
        _ => None,
    }
}

#[async_trait]
impl Backend for Complete {
    fn target(&self) -> Target {
        self.sim.target()
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.sim.apply(scope, change).await
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.sim.start(scope, change).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        self.sim.delete(scope, holding).await
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.sim.observe(scope, intent).await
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
impl Orchestrator for Complete {
    async fn start(&self, _: &Scope, plan: &OrchestrationPlan) -> Result<Reports, Error> {
        self.load(&plan.operations).await
    }

    async fn reports(&self, _: &Scope, workflows: &[Address]) -> Result<Reports, Error> {
        let mut ended = running_workflow();
        (ended["result"]["workflow_status"], ended["result"]["terminal_reason"]) = (json!("failed"), json!("gave up"));
        ended["history"].as_array_mut().unwrap().push(json!(WorkflowEvent::new(WorkflowEventType::WorkflowFailed, AT)));
        self.answer(json!({workflows[0].as_str(): ended})).await
    }
}

#[async_trait]
impl Evaluator for Complete {
    async fn start(&self, _: &Scope, plan: &EvaluationPlan) -> Result<Reports, Error> {
        self.load(&plan.operations).await
    }

    async fn reports(&self, _: &Scope, _: &[Address]) -> Result<Reports, Error> {
        Ok(Reports::new())
    }
}

#[async_trait]
impl ParticipantRuntime for Complete {
    async fn control(
        &self,
        _: &Scope,
        participant: &Address,
        request: &EpisodeMove,
        _: Option<&Report>,
    ) -> Result<Report, Error> {
        let mut body = json!(request);
        let action = body.as_object_mut().unwrap().remove("action").unwrap();
        let request: Request = serde_json::from_value(json!({action.as_str().unwrap(): body})).unwrap();
        let (current, mut events) = {
            let world = self.world.lock().unwrap();
            (world.episode.clone(), world.events.clone())
        };
        let moved = episode::advance(participant, current.as_ref(), &request, AT, &|_| false).unwrap();
        events.extend(moved.events);
        let answer = json!({ANN: {"result": moved.episode, "history": events}});
        let is_faithful = self.world.lock().unwrap().edit.is_none();
        let report = self.answer(answer).await?.remove(participant).unwrap();
        if is_faithful {
            let mut world = self.world.lock().unwrap();
            (world.episode, world.events) = (Some(moved.episode), events);
        }
        Ok(report)
    }
}

#[tokio::test]
async fn their_results_are_published_and_down_unloads_them() {
    let backend = Complete::default();
    let lab = backend.lab().await;
    succeeded(lab.try_up(&drill()).await);
    let snapshot = json!(lab.env.snapshot().await.unwrap().1);
    assert_eq!(snapshot["orchestration_results"][FLOW]["workflow_status"], "running");
    assert_eq!(snapshot["orchestration_history"][FLOW][0]["event_type"], "workflow_started");
    assert_eq!(snapshot["evaluation_results"][STAY]["passed"], true);
    assert_eq!(snapshot["evaluation_history"][STAY].as_array().unwrap().len(), 2);
    let loaded = backend.loaded();
    assert!(
        loaded.iter().position(|it| *it == at(STAY)).unwrap() < loaded.iter().position(|it| *it == at(FLOW)).unwrap()
    );

    backend.stray(FLOW, |_| Err(Error::failed("it must not be called")));
    assert_eq!(succeeded(lab.try_up(&drill()).await).changed_addresses, []);
    succeeded(lab.down().await);
    assert_eq!((backend.loaded(), lab.entries().await), (vec![], vec![]));
}

fn set(place: &mut Value, value: Value) -> Result<(), Error> {
    *place = value;
    Ok(())
}

#[tokio::test]
async fn a_result_that_breaks_a_rule_fails_the_operation_and_what_was_loaded_is_withdrawn() {
    let breach = "runtime.backend-contract-invalid";
    let cases: [(&str, Edit, &str, &str); 10] = [
        (FLOW, |it| set(it, json!({})), breach, "no result"),
        (FLOW, |it| set(&mut it[FLOW]["result"]["steps"], json!({})), breach, "steps"),
        (FLOW, |it| set(&mut it[FLOW]["result"]["workflow_status"], json!("succeeded")), breach, "terminal_reason"),
        (FLOW, |it| set(&mut it[FLOW]["history"][0]["step_name"], json!("other")), breach, "step"),
        (FLOW, |it| set(&mut it[FLOW]["history"][0]["details"]["x"], json!("x".repeat(1 << 17))), breach, "64 KiB"),
        (FLOW, |it| set(&mut it[STAY], json!({"result": {}})), breach, "not asked about"),
        (STAY, |it| set(&mut it[STAY]["result"]["score"], json!(1)), breach, "score"),
        (STAY, |it| set(&mut it["evaluation.assertion.there"], json!({"result": {}})), breach, "missing field"),
        (STAY, |_| Err(Error::failed("no judge")), "runtime.backend-call-failed", "no judge"),
        (FLOW, |_| panic!("a simulated crash"), "runtime.backend-call-failed", "panicked"),
    ];
    let backend = Complete::default();
    let lab = backend.lab().await;
    for (address, edit, code, rule) in cases {
        backend.stray(address, edit);
        let status = lab.try_up(&drill()).await;
        let why = &status.diagnostics[0];
        assert!(
            status.state == OperationState::Failed && why.code == code && why.message.contains(rule),
            "{rule}: {why:?}"
        );
        assert_eq!((lab.entries().await, backend.loaded()), (ALL.map(String::from).into(), vec![]));
    }
    succeeded(lab.try_up(&drill()).await);
}

#[tokio::test]
async fn reconciling_timeouts_takes_their_news_through_the_gate() {
    let backend = Complete::default();
    let lab = backend.lab().await;
    succeeded(lab.try_up(&drill()).await);
    let reconcile = async || lab.settle(lab.env.reconcile_timeouts(&Actor::owner(), None).await.unwrap()).await;
    backend.stray(FLOW, |it| set(&mut it[FLOW]["result"]["steps"], json!({})));
    assert_eq!(reconcile().await.diagnostics[0].code, "runtime.backend-contract-invalid");
    assert_eq!(lab.env.revision().await.unwrap(), 1);

    succeeded(reconcile().await);
    backend.stray(FLOW, |_| Err(Error::failed("it must not be asked about a workflow that has ended")));
    succeeded(reconcile().await);
    let (revision, snapshot) = lab.env.snapshot().await.unwrap();
    assert_eq!((revision, snapshot.orchestration_history[&at(FLOW)].len()), (2, 2));
    assert_eq!(snapshot.orchestration_results[&at(FLOW)].workflow_status, WorkflowStatus::Failed);
}

#[tokio::test]
async fn a_secret_that_a_result_quotes_is_masked() {
    let (backend, mut scenario) = (Complete::default(), drill());
    let variable = json!({"name": "KEY", "value": "hunter2", "value_classification": "secret_fixture"});
    scenario["nodes"]["web"]["runtime"] = json!({"environment": [variable]});
    backend.stray(STAY, |it| set(&mut it[STAY]["result"]["detail"], json!("logged in with hunter2")));
    let lab = backend.lab().await;
    succeeded(lab.try_up(&scenario).await);
    assert_eq!(
        json!(lab.env.snapshot().await.unwrap().1)["evaluation_results"][STAY]["detail"],
        "logged in with [secret]"
    );
}

#[tokio::test]
async fn a_call_that_is_given_up_leaves_its_operation_indeterminate() {
    let backend = Complete::default();
    backend.world.lock().unwrap().hangs = true;
    let lab = backend.lab().await;
    let id = lab.begin_up(&drill()).await;
    backend.hanging.notified().await;
    succeeded(lab.down().await);
    assert_eq!(lab.env.wait(id).await.unwrap().state, OperationState::Indeterminate);
}

async fn make(lab: &Lab, request: Request) -> Status {
    lab.settle(lab.env.move_episode(&Actor::owner(), at(ANN), request, None).await.unwrap()).await
}

#[tokio::test]
async fn a_runtime_must_make_the_move_that_was_asked_and_may_only_add_to_its_history() {
    let backend = Complete::default();
    let lab = backend.lab().await;
    succeeded(make(&lab, Request::Initialize(Default::default())).await);
    let before = lab.env.snapshot().await.unwrap();
    assert_eq!(before.1.participant_episode_results[ANN].initialized_at, AT.into());

    let cases: [(Edit, &str); 4] = [
        (|it| set(&mut it[ANN]["history"][0]["timestamp"], json!("1970-01-01T00:00:00Z")), "only grow"),
        (|it| set(&mut it[ANN]["result"]["sequence_number"], json!(7)), "last event"),
        (|it| set(it, it.to_string().replace("episode-2", "episode-own").parse().unwrap()), "another move"),
        (|_| Err(Error::failed("no seat").without_effect()), "no seat"),
    ];
    for (edit, rule) in cases {
        backend.stray(ANN, edit);
        let status = make(&lab, Request::Reset(Default::default())).await;
        assert!(status.state == OperationState::Failed && status.diagnostics[0].message.contains(rule), "{status:?}");
        assert_eq!(lab.env.snapshot().await.unwrap(), before);
    }
    succeeded(make(&lab, Request::Reset(Default::default())).await);
    assert_eq!(lab.env.snapshot().await.unwrap().1.participant_episode_history[ANN].len(), 4);
}

#[test]
fn a_move_that_a_crash_interrupted_is_not_made_twice() {
    let (state, backend) = (tempfile::TempDir::new().unwrap(), Complete::default());
    backend.world.lock().unwrap().hangs = true;
    let open = async || {
        let config = Config::new("complete", backend.clone());
        let engine = Engine::open(StateDirectory::claim(state.path()).unwrap(), config).await.unwrap();
        engine.environment(EnvironmentName::default())
    };
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let id = runtime().block_on(async {
        let request = Request::Initialize(Default::default());
        let receipt = open().await.move_episode(&Actor::owner(), at(ANN), request, None).await.unwrap();
        backend.hanging.notified().await;
        receipt.operation_id
    });
    let status = runtime().block_on(async { open().await.wait(id).await.unwrap() });
    assert_eq!((status.state, backend.world.lock().unwrap().events.len()), (OperationState::Indeterminate, 0));
}
