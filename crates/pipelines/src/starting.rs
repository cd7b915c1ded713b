//! How a run begins, and how it is called off.

use std::{sync::Arc, time::Duration};

use reeve_agents::{Footing, Job, Shell};
use reeve_contracts::{Json, OperationKind};
use reeve_engine::{Actor, Custody, Environment, Error, Exit, Permission, Scene, now};
use reeve_store::PipelineRecord;
use reeve_wire::{
    pipelines::{NewPipelineRun, PipelineReceipt, PipelineRun, PipelineSummary, ResumePipelineRun},
    runner::{ModelEndpoint, RunnerStart},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    Pipelines,
    conductor::Report,
    decode,
    request::{Request, definition},
};

const PREPARE: &str = r#"[ -d "$1" ] || { mkdir -p -- "$1" && { [ "$2" = root ] || chown -- "$2" "$1"; }; }"#;
const PREPARE_TIME: Duration = Duration::from_secs(30);

impl Pipelines {
    /// Starts a pipeline of the scenario that is up. The same key and request give the first run again.
    pub async fn start(
        &self,
        actor: &Actor,
        environment: &Environment,
        run: NewPipelineRun,
        key: Option<&str>,
    ) -> Result<PipelineReceipt, Error> {
        const ACTION: &str = "start-pipeline";
        authorize(actor, environment, ACTION, run.endpoint.as_ref()).await?;
        let make = |scene: &Scene, id: &str| {
            let footing = own_footing(id, shell(scene, &run)?, choice(run.model.clone(), run.endpoint.clone()));
            Request::new(scene, &run.pipeline, run.input.clone(), footing)
        };
        self.admit(actor, environment, (ACTION, key), &run, make).await
    }

    /// Starts a new run, with the input of one that has ended and the outputs of the stages that it finished.
    pub async fn resume(
        &self,
        actor: &Actor,
        environment: &Environment,
        id: &str,
        how: ResumePipelineRun,
        key: Option<&str>,
    ) -> Result<PipelineReceipt, Error> {
        const ACTION: &str = "resume-pipeline";
        authorize(actor, environment, ACTION, how.endpoint.as_ref()).await?;
        let record = self.record(environment, id).await?;
        let report = record.report.as_ref().ok_or_else(|| Error::Conflict(format!("{id} is still going on")))?;
        let (earlier, Report { run, .. }): (Request, _) = (decode(&record.request)?, decode(report)?);
        let make = |scene: &Scene, id: &str| {
            let Footing { shell, start, principal, .. } = earlier.footing.clone();
            let chosen =
                Some(choice(how.model.clone(), how.endpoint.clone())).filter(|it| *it != RunnerStart::default());
            let footing = Footing { principal, ..own_footing(id, shell, chosen.unwrap_or(start)) };
            let mut request = Request::new(scene, &earlier.pipeline, earlier.input.clone(), footing)?;
            request.reuse(definition(scene, &earlier.pipeline)?, &run, how.from.as_deref())?;
            Ok(request)
        };
        self.admit(actor, environment, (ACTION, key), &(id, &how), make).await
    }

    /// Returns once the run has ended, with its episodes and its children. One that had ended stays as it is.
    pub async fn cancel(&self, actor: &Actor, environment: &Environment, id: &str) -> Result<PipelineSummary, Error> {
        const ACTION: &str = "cancel-pipeline";
        environment.authorize(actor, Permission::Submit, ACTION).await?;
        let asked = (ACTION, OperationKind::WorkflowCancellation, json!({ "run_id": id }));
        environment.attest(actor, asked, None, async { self.call_off(environment, id).await.map(drop) }).await?;
        decode(&self.record(environment, id).await?.summary)
    }

    pub(crate) async fn call_off(&self, environment: &Environment, id: &str) -> Result<PipelineRun, Error> {
        if self.record(environment, id).await?.report.is_none() {
            self.conduct(&environment.custody().await?, id, None).cancel.cancel();
        }
        self.wait(environment, id).await
    }

    /// The same seed gives the same id, so that whoever asks again after a crash finds the run.
    pub(crate) fn id_for(&self, seed: &impl Serialize) -> String {
        format!("pipe-{:.12}", self.store().keyed_digest(Json::new(seed).as_str().as_bytes()).hex())
    }

    async fn admit(
        &self,
        actor: &Actor,
        environment: &Environment,
        (action, key): (&'static str, Option<&str>),
        body: &(impl Serialize + Sync),
        make: impl FnOnce(&Scene, &str) -> Result<Request, Error>,
    ) -> Result<PipelineReceipt, Error> {
        let custody = environment.custody().await?;
        // A commitment is public, and an input may hold a secret.
        let digest = self.store().keyed_digest(Json::new(body).as_str().as_bytes());
        let run_id = match key {
            Some(key) => self.id_for(&(action, environment.name().as_str(), actor.id(), key, digest)),
            None => self.id_for(&getrandom::u64().map_err(reeve_store::Error::from)?),
        };
        let launch = async {
            let nothing_up = || Error::NotFound(format!("nothing is up in the environment `{}`", environment.name()));
            let scene = Arc::new(custody.scene(custody.desired().await?.ok_or_else(nothing_up)?).await?);
            let request = make(&scene, &run_id)?;
            self.launch(&custody, scene, &run_id, request).await
        };
        let asked = (action, OperationKind::Orchestration, json!({ "request": digest }));
        let receipt = environment.attest(actor, asked, key, launch).await?;
        Ok(PipelineReceipt { run_id, receipt })
    }

    /// Records a run, unless there is one of this id, and has it conducted. That goes on if this is dropped.
    pub(crate) async fn launch(
        &self,
        custody: &Custody,
        scene: Arc<Scene>,
        id: &str,
        request: Request,
    ) -> Result<(), Error> {
        let door = self.0.door.clone().read_owned().await;
        let (pipelines, own, id) = (self.clone(), custody.clone(), id.to_owned());
        let launched = custody.spawn(async move {
            let (_door, environment) = (door, own.environment().name().as_str());
            prepare_workspaces(&scene, &request).await?;
            let (summary, scenario) = (Json::new(&request.summary(&id)), scene.digest());
            let record = PipelineRecord { id, scenario, summary, request: Json::new(&request), report: None };
            own.write(vec![own.store().open_pipeline_run(environment, request.parent.as_deref(), &record)?]).await?;
            pipelines.conduct(&own, &record.id, Some(scene));
            Ok(())
        });
        launched.await
    }
}

async fn authorize(
    actor: &Actor,
    environment: &Environment,
    action: &str,
    endpoint: Option<&ModelEndpoint>,
) -> Result<(), Error> {
    environment.authorize(actor, Permission::Enter, action).await?;
    // Otherwise an operator could have any variable of the server's sent anywhere.
    if endpoint.is_some() {
        environment.authorize(actor, Permission::NameEndpoints, "name-endpoints").await?;
    }
    Ok(())
}

fn choice(model: Option<String>, endpoint: Option<ModelEndpoint>) -> RunnerStart {
    let mut start = RunnerStart::default();
    (start.model, start.endpoint) = (model, endpoint);
    start
}

/// Of a run that has the side file's `[budget]` to itself.
fn own_footing(id: &str, shell: Shell, start: RunnerStart) -> Footing {
    Footing { shell, start, depth: 0, principal: None, payer: None, series: Some((id.to_owned(), now())) }
}

fn shell(scene: &Scene, NewPipelineRun { node, user, directory, .. }: &NewPipelineRun) -> Result<Shell, Error> {
    let nodes: Vec<_> =
        scene.scenario().nodes.iter().filter(|(_, it)| !it.is_switch()).map(|(name, _)| name.as_str()).collect();
    let node = match (node, &nodes[..]) {
        (Some(node), _) if nodes.contains(&node.as_str()) => node.as_str(),
        (None, [only]) => only,
        (_, []) => return Err(Error::Malformed("the scenario has no compute node for a pipeline to run in".into())),
        _ => {
            return Err(Error::Malformed(format!(
                "name the pipeline's `node`, of: {}",
                nodes[..nodes.len().min(20)].join(", ")
            )));
        }
    };
    let directory = directory.as_deref().unwrap_or(NewPipelineRun::WORKSPACE);
    let user = user.as_deref().unwrap_or("root");
    if !directory.starts_with('/')
        || user.is_empty()
        || [directory, user].iter().any(|it| it.contains('\0') || it.len() > 4096)
    {
        return Err(Error::Malformed("`directory` is an absolute path, and `user` a user's name".into()));
    }
    Ok(Shell::new(node.into(), user.into(), Some(directory.into())))
}

/// A child's own is its parent's, and an agent's is as its scenario made it.
async fn prepare_workspaces(scene: &Scene, request: &Request) -> Result<(), Error> {
    let own = &request.footing.shell;
    let Some(directory) = own.directory.as_deref().filter(|_| request.footing.principal.is_none()) else {
        return Ok(());
    };
    let mut shells = vec![own.clone()];
    for stage in definition(scene, &request.pipeline)?.steps().filter_map(|step| step.as_stage()) {
        let shell = request.shell_of(stage);
        if shells.iter().all(|other| other.node != shell.node) {
            shells.push(shell);
        }
    }
    for Shell { node, user, .. } in &shells[usize::from(request.parent.is_some())..] {
        let root = Shell::new(node.clone(), "root".into(), Some("/".into()));
        let ran = Job::script(PREPARE, &[directory, user], PREPARE_TIME).run(scene, &root, 1024, 0).await?;
        if ran.exit != Exit::SUCCESS {
            return Err(Error::Conflict(format!("cannot make {directory} in `{node}`: {}", ran.stderr.text().trim())));
        }
    }
    Ok(())
}
