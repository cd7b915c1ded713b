//! What callers may ask of builds, and the one apply that each may have going on.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use reeve_contracts::{Json, OperationKind};
use reeve_engine::{Actor, Custody, Engine, Environment, Error, Permission, now};
use reeve_pipelines::Pipelines;
use reeve_wire::builds::{
    ApplyBuild, ApplyState, BuildFiles, BuildFilesQuery, BuildPlan, BuildProgress, BuildQuery, BuildSpec, BuildStatus,
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    apply::Apply,
    claims::Claims,
    ledger, plan, status,
    stored::{Stored, progress_of},
    work::Site,
    workshop::Workshop,
};

const USUAL_JOBS: u32 = 4;
const MOST_JOBS: u32 = 64;
const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// The builds of all of an engine's environments. Clones share it.
#[derive(Debug, Clone)]
pub struct Builds {
    pipelines: Pipelines,
    claims: Arc<Claims>,
}

impl Builds {
    /// An engine has one of these.
    pub fn new(pipelines: Pipelines) -> Self {
        Self { pipelines, claims: Arc::default() }
    }

    /// Makes `spec` what the build should match, and gives the plan. It builds nothing.
    pub async fn set(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        spec: BuildSpec,
    ) -> Result<BuildPlan, Error> {
        environment.authorize(actor, Permission::Plan, "set-build").await?;
        let build = self.stored(environment, name);
        let (spec, input) = build.load(spec).await?;
        // Otherwise an upload could have someone else's apply send the server's keys anywhere.
        if input.side_file.reaches_beyond_nodes() {
            self.engine().authorize(actor, Permission::NameEndpoints, None, "name-endpoints").await?;
        }
        let _claim = self.claims.take(build, None).await?;
        let (store, document) = (build.store(), Json::new(&spec));
        if store.build(build.key()).await?.is_none_or(|record| record.spec != document) {
            // An environment's first operation makes it, so this comes before the write.
            let request = json!({"build": name, "spec": store.keyed_digest(document.as_str().as_bytes())});
            let asked = ("set-build", OperationKind::Orchestration, request);
            environment.attest(actor, asked, None, async { Ok(()) }).await?;
            build.custody().await?.write(vec![store.put_build(build.key(), &document)?]).await?;
        }
        build.plan(&input, spec.edits).await
    }

    /// The plan that [`set`](Self::set) would give.
    pub async fn preview(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        spec: BuildSpec,
    ) -> Result<BuildPlan, Error> {
        environment.authorize(actor, Permission::Plan, "preview-build").await?;
        let build = self.stored(environment, name);
        let (spec, input) = build.load(spec).await?;
        build.plan(&input, spec.edits).await
    }

    pub async fn plan(&self, actor: &Actor, environment: &Environment, name: &str) -> Result<BuildPlan, Error> {
        environment.authorize(actor, Permission::Read, "plan-build").await?;
        let build = self.stored(environment, name);
        let (_, input, ledger) = build.open(&build.record().await?).await?;
        Ok(plan::describe(&input, &ledger))
    }

    /// During an apply, it waits for a revision after the one that `query` has seen.
    pub async fn status(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        query: BuildQuery,
    ) -> Result<BuildStatus, Error> {
        let build = self.for_reader(actor, environment, name).await?;
        let (mut news, deadline) = (self.claims.news.subscribe(), tokio::time::Instant::now() + LONGEST_WAIT);
        let (record, progress) = loop {
            let record = build.record().await?;
            let progress = progress_of(&record)?;
            let is_running = progress.as_ref().is_some_and(|it| it.state == ApplyState::Running);
            if !is_running || query.after.is_none_or(|seen| record.revision > seen) {
                break (record, progress);
            }
            tokio::select! {
                _ = news.changed() => {}
                () = tokio::time::sleep_until(deadline) => break (record, progress),
                () = self.engine().shutting_down() => return Err(Error::ShuttingDown),
            }
        };
        let (_, input, ledger) = build.open(&record).await?;
        Ok(status::describe((name, record.revision), &input, &ledger, progress))
    }

    /// One contract, in the nested form.
    pub async fn contract(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        id: &str,
    ) -> Result<Value, Error> {
        let build = self.for_reader(actor, environment, name).await?;
        Ok(build.unit(&build.record().await?, id).await?.contract.nested())
    }

    /// Only files whose tests have passed.
    pub async fn files(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        query: BuildFilesQuery,
    ) -> Result<BuildFiles, Error> {
        let build = self.for_reader(actor, environment, name).await?;
        let (record, mut found) = (build.record().await?, BuildFiles::default());
        if let Some(id) = query.contract {
            found.files = ledger::files_of(build.store(), build.key(), &id).await?;
            // One that is no longer set has its files until an apply deletes it.
            if found.files.is_empty() {
                build.unit(&record, &id).await?;
            }
        } else {
            for (id, _) in build.store().build_entries(build.key()).await? {
                found.files.extend(ledger::files_of(build.store(), build.key(), &id).await?);
            }
        }
        Ok(found)
    }

    /// Starts to carry out the plan, and returns once that is on record.
    pub async fn apply(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        options: ApplyBuild,
    ) -> Result<BuildProgress, Error> {
        // Its workshops are other environments.
        let needed = if options.endpoint.is_some() { Permission::NameEndpoints } else { Permission::Plan };
        self.engine().authorize(actor, needed, None, "apply-build").await?;
        let jobs = Some(options.jobs.unwrap_or(USUAL_JOBS)).filter(|jobs| (1..=MOST_JOBS).contains(jobs));
        let jobs = jobs.ok_or_else(|| Error::Malformed(format!("`jobs` is from 1 to {MOST_JOBS}")))?;
        let (build, cancelled) = (self.stored(environment, name), CancellationToken::new());
        let claim = self.claims.take(build, Some(cancelled.clone())).await?;
        let record = build.record().await?;
        let (spec, input, ledger) = build.open(&record).await?;
        let progress = BuildProgress {
            number: progress_of(&record)?.map_or(1, |earlier| earlier.number + 1),
            state: ApplyState::Running,
            problem: None,
            started_at: now(),
            ended_at: None,
            jobs,
            building: Vec::new(),
            deleted: Vec::new(),
            overwritten: Vec::new(),
            tokens: 0,
            micro_usd: 0,
        };
        let (custody, pipelines) = (build.custody().await?, self.pipelines.clone());
        let (actor, name, usage) = (actor.clone(), name.to_owned(), Mutex::default());
        let site = Site { pipelines, custody: custody.clone(), actor, name, input, options, cancelled, usage };
        let mut apply = Apply::new(site, (spec, ledger), progress.clone(), self.claims.news.clone())?;
        // A caller who hangs up must not leave it begun and not running.
        let begun = custody.clone().spawn(async move {
            apply.begin().await?;
            drop(custody.clone().spawn(async move {
                let _claim = claim;
                tokio::select! {
                    ended = apply.run() => ended.inspect_err(|error| tracing::warn!("an apply did not end: {error}")),
                    () = custody.over() => Ok(()),
                }
            }));
            Ok(())
        });
        begun.await.map(|()| progress)
    }

    /// Ends the runs of the apply that is going on, if one is. What it has built stays.
    pub async fn cancel(&self, actor: &Actor, environment: &Environment, name: &str) -> Result<BuildStatus, Error> {
        environment.authorize(actor, Permission::Plan, "cancel-build").await?;
        self.claims.cancel_apply(self.stored(environment, name));
        self.status(actor, environment, name, BuildQuery::default()).await
    }

    /// Ends the applies that another engine left, and removes their nodes. The next apply does what is left.
    pub async fn take_up(&self) -> Result<(), Error> {
        for (environment, name) in self.engine().store().applying_builds().await? {
            let (builds, environment) = (self.clone(), self.engine().environment(environment.parse()?));
            if !environment.is_owned() {
                continue;
            }
            let Ok(claim) = self.claims.take(self.stored(&environment, &name), None).await else { continue };
            let custody = environment.custody().await?;
            drop(custody.clone().spawn(async move {
                let (_claim, ended) = (claim, builds.end_abandoned(&custody, &name).await);
                ended.inspect_err(|error| tracing::error!(build = name, "cannot end its apply: {error}"))
            }));
        }
        Ok(())
    }

    async fn end_abandoned(&self, custody: &Custody, name: &str) -> Result<(), Error> {
        let build = self.stored(custody.environment(), name);
        let (key, record) = (build.key(), build.record().await?);
        let Some(mut progress) = progress_of(&record)?.filter(|it| it.state == ApplyState::Running) else {
            return Ok(());
        };
        for number in 1..=progress.jobs {
            Workshop::new(self.engine(), key, number)?.clear(&Actor::runner()).await?;
        }
        (progress.state, progress.problem) = (ApplyState::Interrupted, Some("its engine stopped".into()));
        (progress.ended_at, progress.building) = (Some(now()), Vec::new());
        custody.write(vec![custody.store().put_build_progress(key, &Json::new(&progress), false)?]).await
    }

    /// What it holds quotes what tests printed and agents wrote, so this takes the right to enter nodes.
    async fn for_reader<'a>(
        &'a self,
        actor: &Actor,
        environment: &'a Environment,
        name: &'a str,
    ) -> Result<Stored<'a>, Error> {
        environment.authorize(actor, Permission::Enter, "read-build").await?;
        Ok(self.stored(environment, name))
    }

    fn stored<'a>(&'a self, environment: &'a Environment, name: &'a str) -> Stored<'a> {
        Stored { engine: self.engine(), environment, name }
    }

    fn engine(&self) -> &Engine {
        self.pipelines.gateway().engine()
    }
}
