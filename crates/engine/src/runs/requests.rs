//! Asking for the short operations that concern runs.

use reeve_contracts::{Diagnostic, OperationKind, Receipt, workflow::CancellationRequest};
use serde_json::{Number, json};

use super::{RunAct, Steer, act};
use crate::{
    Actor, Environment, Error,
    act::{Act, Petition},
    error::rejected,
};

impl Environment {
    /// Starts every story and every root workflow, once the builds before it have ended. The run outlives the
    /// operation.
    pub async fn start_run(&self, actor: &Actor, speed: f64, key: Option<&str>) -> Result<Receipt, Error> {
        let speeds = reeve_wire::NewRun::SPEEDS;
        let rule = || Error::Malformed(format!("a speed is from {} to {}", speeds.start(), speeds.end()));
        let speed = Number::from_f64(speed).filter(|_| speeds.contains(&speed)).ok_or_else(rule)?;
        let request = json!({ "speed": speed });
        let petition =
            Petition::new(Act::Run(RunAct::Start { speed }), "start-run", OperationKind::Orchestration, request);
        let objection = async {
            // What is queued may yet bring a scenario up, or end a run.
            if !self.queue().await?.is_empty() {
                return Ok(());
            }
            self.desired().await?.ok_or_else(|| self.nothing_up())?;
            match self.store().live_run(self.name.as_str()).await? {
                Some(live) => Err(Error::Conflict(format!("run {} is still going on", live.summary.number))),
                None => Ok(()),
            }
        };
        self.petition(actor, petition, key, refusal("", objection)).await
    }

    /// Stopping a run that has ended is a success that changes nothing.
    pub async fn steer_run(&self, actor: &Actor, run: u64, steer: Steer, key: Option<&str>) -> Result<Receipt, Error> {
        let (state, run_id) = (self.run_summary(run).await?.state, reeve_workflow::run_id(run));
        let request = json!({ "run_id": run_id, "steer": steer });
        let act = Act::Run(RunAct::Steer { run, steer: steer.clone() });
        let petition = Petition::new(act, steer.action(), OperationKind::Orchestration, request);
        let objection = async {
            match &steer {
                Steer::Stop | Steer::StopAtOnce | Steer::GiveUp(_) => Ok(()),
                _ if state.has_ended() => Err(act::has_ended(run)),
                Steer::Fire(name) => act::inject(&self.setting().await?.program, name).map(drop),
                Steer::Pause | Steer::Resume => Ok(()),
            }
        };
        self.petition(actor, Petition { run_id: Some(&run_id), ..petition }, key, refusal("", objection)).await
    }

    /// RAES's cancel. It is refused for an unknown workflow, or with the `run_id` of another run.
    pub async fn cancel_workflow(
        &self,
        actor: &Actor,
        workflow: &str,
        request: &CancellationRequest,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        let run_id = request.run_id.as_deref();
        // A finished workflow needs a reason.
        let reason = Some(request).filter(|request| !request.reason.trim().is_empty());
        let reason = reason.cloned().unwrap_or_default().reason;
        let act = RunAct::Cancel { workflow: workflow.into(), run_id: request.run_id.clone(), reason };
        let kind = OperationKind::WorkflowCancellation;
        let petition = Petition::new(Act::Run(act), "cancel-workflow", kind, request.committed(workflow));
        let objection = async { self.cancellable(workflow, run_id).await.map(drop) };
        self.petition(actor, Petition { run_id, ..petition }, key, refusal(workflow, objection)).await
    }

    /// RAES's timeout reconciliation. A run fires its timeouts by itself, so this rarely finds one.
    pub async fn reconcile_timeouts(&self, actor: &Actor, key: Option<&str>) -> Result<Receipt, Error> {
        let (kind, request) = (OperationKind::WorkflowTimeoutReconciliation, json!({ "now": "runtime-clock" }));
        let petition = Petition::new(Act::Run(RunAct::ReconcileTimeouts), "reconcile-timeouts", kind, request);
        self.petition(actor, petition, key, async { Ok(None) }).await
    }
}

impl Steer {
    /// What the audit log calls it.
    fn action(&self) -> &'static str {
        match self {
            Self::Stop | Self::StopAtOnce | Self::GiveUp(_) => "stop-run",
            Self::Pause => "pause-run",
            Self::Resume => "resume-run",
            Self::Fire(_) => "fire-inject",
        }
    }
}

/// What is missing or in conflict refuses a request. Any other error is the engine's.
async fn refusal(address: &str, check: impl Future<Output = Result<(), Error>>) -> Result<Option<Diagnostic>, Error> {
    match check.await {
        Err(Error::NotFound(why) | Error::Conflict(why)) => Ok(Some(rejected(address, why).portable())),
        other => other.map(|()| None),
    }
}
