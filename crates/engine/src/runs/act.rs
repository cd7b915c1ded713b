//! Carrying out the short operations that concern runs.

use reeve_contracts::{
    Address, Json, OperationId, OperationState,
    workflow::{WorkflowEvent, WorkflowResult, WorkflowStatus},
};
use reeve_store::{Conclusion, HistoryField, RecordField, ResultWrite};
use reeve_workflow::{Input, Program, Unattended};
use serde::{Deserialize, Serialize};

use super::{Podium, books::Books};
use crate::{Environment, Error, error::decode, execution::Turn, job::Queue, now, reports};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RunAct {
    Start { speed: serde_json::Number },
    Steer { run: u64, steer: Steer },
    Cancel { workflow: String, run_id: Option<String>, reason: String },
    ReconcileTimeouts,
}

/// What can be asked of a run that is going on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Steer {
    /// Cancel its workflows, let them compensate, and judge what can be judged.
    Stop,
    /// Neither compensate nor judge.
    StopAtOnce,
    /// The same, since something that the run needs has failed, as this says.
    GiveUp(String),
    Pause,
    Resume,
    /// Fire the inject of this name.
    Fire(String),
}

const STOPPED: &str = "an operator asked for it";

impl RunAct {
    /// A run starts on what the builds before it leave. Nothing else waits for a build.
    pub(crate) fn queue(&self) -> Queue {
        if matches!(self, Self::Start { .. }) { Queue::Plans } else { Queue::Acts }
    }

    /// Its effect is committed before the operation ends. The run's journal tells whether that has happened.
    pub(crate) async fn perform(&self, turn: &Turn<'_>) -> Result<Conclusion, Error> {
        let (mut podium, id) = (Podium::take(turn.environment).await, turn.record.status.operation_id);
        let (store, name) = (turn.environment.store(), turn.environment.name.as_str());
        let was_heard = turn.was_interrupted() && store.run_has_heard(name, id).await?;
        let problems = if *self == Self::ReconcileTimeouts { reports::refresh(turn).await? } else { Vec::new() };
        let changed = match self {
            Self::Cancel { workflow, .. } if was_heard => Ok(workflow.parse().into_iter().collect()),
            _ if was_heard => Ok(Vec::new()),
            Self::Start { speed } => start(&mut podium, id, speed.as_f64().unwrap_or(1.0)).await,
            Self::Steer { run, steer: how } => steer(&mut podium, id, *run, how).await,
            Self::Cancel { workflow, run_id, reason } => {
                cancel(&mut podium, id, workflow, run_id.as_deref(), reason).await
            }
            Self::ReconcileTimeouts => reconcile(&mut podium, id).await,
        };
        // A request that is turned down must not cost the run its driver.
        podium.commit().await?;
        let state = if problems.is_empty() { OperationState::Succeeded } else { OperationState::Failed };
        Ok(Conclusion { changed_addresses: changed?, ..Conclusion::unchanged(state, problems) })
    }
}

async fn start(podium: &mut Podium, id: OperationId, speed: f64) -> Result<Vec<Address>, Error> {
    let environment = podium.environment.clone();
    if environment.store().run_started_by(environment.name.as_str(), id).await?.is_some() {
        return Ok(Vec::new());
    }
    if let Some(driver) = podium.driver().await? {
        return Err(Error::Conflict(format!("run {} is still going on", driver.run.summary().number)));
    }
    let setting = environment.setting().await?;
    if setting.instruments.substrate.orchestrates() {
        return Err(Error::Conflict(
            "this backend has an orchestrator of its own, so Reeve starts no run on it".into(),
        ));
    }
    let (all, roots) = (setting.program.workflows().cloned().collect(), setting.program.roots());
    podium.begin(&setting, id, speed).await?.adopt(setting, all, roots.clone(), Vec::new());
    Ok(roots.into_iter().collect())
}

async fn steer(podium: &mut Podium, id: OperationId, run: u64, how: &Steer) -> Result<Vec<Address>, Error> {
    let Some(driver) = podium.driver().await?.filter(|driver| driver.run.summary().number == run) else {
        let is_stop = matches!(how, Steer::Stop | Steer::StopAtOnce | Steer::GiveUp(_));
        return if is_stop { Ok(Vec::new()) } else { Err(has_ended(run)) };
    };
    let input = match how {
        Steer::Stop => Input::Stop { reason: STOPPED.into() },
        Steer::StopAtOnce => Input::Abort { reason: STOPPED.into() },
        Steer::GiveUp(reason) => Input::Abort { reason: reason.clone() },
        _ if !driver.run.takes_starts() => return Err(Error::Conflict(format!("run {run} is ending"))),
        Steer::Pause => Input::Pause,
        Steer::Resume => Input::Resume,
        Steer::Fire(name) => Input::Fire(inject(driver.run.program(), name)?),
    };
    driver.tell(input, Some(id));
    Ok(Vec::new())
}

pub(super) fn has_ended(run: u64) -> Error {
    Error::Conflict(format!("run {run} has ended"))
}

pub(super) fn inject(program: &Program, name: &str) -> Result<Address, Error> {
    program.inject(name).cloned().ok_or_else(|| {
        let names: Vec<_> = program.inject_names().collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Error::NotFound(format!("the scenario has no inject `{name}`; it has {names}"))
    })
}

async fn cancel(
    podium: &mut Podium,
    id: OperationId,
    workflow: &str,
    run_id: Option<&str>,
    reason: &str,
) -> Result<Vec<Address>, Error> {
    let environment = podium.environment.clone();
    let (workflow, stored) = &environment.cancellable(workflow, run_id).await?;
    let Some(driver) = podium.driver().await? else {
        let setting = environment.setting().await?;
        return end_unattended(&environment, &setting.program, workflow, |it| it.cancel(now(), reason)).await;
    };
    // A timeout that is due comes first, and the first ending stands.
    driver.tell(Input::Tick, None);
    if driver.run.status_of(workflow).unwrap_or(*stored).is_terminal() {
        return Ok(Vec::new());
    }
    driver.tell(Input::Cancel { workflow: workflow.clone(), reason: reason.into() }, Some(id));
    Ok(vec![workflow.clone()])
}

async fn reconcile(podium: &mut Podium, id: OperationId) -> Result<Vec<Address>, Error> {
    let environment = podium.environment.clone();
    if let Some(driver) = podium.driver().await? {
        let is = |run: &reeve_workflow::Run, workflow: &Address, status| run.status_of(workflow) == Some(status);
        let mut running: Vec<_> = driver.run.program().workflows().cloned().collect();
        running.retain(|workflow| is(&driver.run, workflow, WorkflowStatus::Running));
        driver.tell(Input::Tick, Some(id));
        running.retain(|workflow| is(&driver.run, workflow, WorkflowStatus::TimedOut));
        return Ok(running);
    }
    let setting = match environment.setting().await {
        Err(Error::NotFound(_)) => return Ok(Vec::new()),
        setting => setting?,
    };
    let mut timed_out = Vec::new();
    for workflow in setting.program.workflows().filter(|_| setting.instruments.substrate.orchestrates()) {
        timed_out.extend(end_unattended(&environment, &setting.program, workflow, |it| it.time_out(now())).await?);
    }
    Ok(timed_out)
}

/// Returns the workflow's address if `end` ended it.
async fn end_unattended(
    environment: &Environment,
    program: &Program,
    address: &Address,
    end: impl FnOnce(Unattended<'_>) -> Vec<WorkflowEvent>,
) -> Result<Vec<Address>, Error> {
    let (store, key) = (environment.store(), address.to_string());
    let mut stored = store.results_of(environment.name.as_str(), &key).await?;
    let Some(result) = stored.orchestration_results.get_mut(address) else { return Ok(Vec::new()) };
    let latest = stored.orchestration_history.get(address).and_then(|history| history.last());
    let events = end(Unattended { program, address, result, latest });
    if events.is_empty() {
        return Ok(Vec::new());
    }
    let events = events.iter().map(|event| ResultWrite::Append(HistoryField::Workflow, key.clone(), Json::new(event)));
    let writes = events.chain([ResultWrite::Put(RecordField::Workflow, key.clone(), Json::new(result))]).collect();
    store.write_results(&Books::of(environment).await?.lease, writes).await?;
    Ok(vec![address.clone()])
}

impl Environment {
    /// The address and status of the workflow that a cancel names, unless there is none or it belongs to another run.
    pub(super) async fn cancellable(
        &self,
        workflow: &str,
        run_id: Option<&str>,
    ) -> Result<(Address, WorkflowStatus), Error> {
        let stored = self.store().result(self.name.as_str(), RecordField::Workflow, workflow).await?;
        let unknown = || Error::NotFound("the snapshot has no workflow at that address".into());
        let (address, stored) = workflow.parse().ok().zip(stored).ok_or_else(unknown)?;
        let result: WorkflowResult = decode(&stored, "result")?;
        if run_id.is_some_and(|run_id| run_id != result.run_id) {
            return Err(Error::Conflict(format!("the workflow belongs to the run `{}`", result.run_id)));
        }
        Ok((address, result.workflow_status))
    }
}
