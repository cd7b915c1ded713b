//! What callers may ask of builds, and the one apply that each may have going on.

use std::{
    collections::{HashMap, hash_map},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reeve_contracts::{Json, OperationKind};
use reeve_engine::{Actor, Custody, Engine, Environment, EnvironmentName, Error, Owner, Permission, now};
use reeve_pipelines::Pipelines;
use reeve_store::BuildRecord;
use reeve_wire::builds::{
    ApplyBuild, ApplyState, BuildFiles, BuildFilesQuery, BuildPlan, BuildProgress, BuildQuery, BuildSpec, BuildStatus,
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    apply::Apply,
    input::{Input, MAX_FILE_BYTES},
    ledger::{self, Ledger, decode},
    plan, status,
    work::Site,
    workshop::Workshop,
};

const USUAL_JOBS: u32 = 4;
const MOST_JOBS: u32 = 64;
const LONGEST_WAIT: Duration = Duration::from_secs(25);

/// The builds of all of an engine's environments. Clones share it.
#[derive(Debug, Clone)]
pub struct Builds(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    pipelines: Pipelines,
    /// The builds that are being changed. One that is being applied has the token that cancels that.
    claims: Mutex<HashMap<Name, Option<CancellationToken>>>,
    /// Changes after each write to any build, and when a claim ends.
    news: watch::Sender<()>,
}

type Name = (EnvironmentName, String);

/// The sole right to change a build.
struct Claim(Builds, Name);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.claims().remove(&self.1);
        self.0.0.news.send_replace(());
    }
}

impl Builds {
    /// An engine has one of these.
    pub fn new(pipelines: Pipelines) -> Self {
        Self(Arc::new(Shared { pipelines, claims: Mutex::default(), news: watch::Sender::default() }))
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
        check_name(name)?;
        let (spec, input) = load(spec).await?;
        // Otherwise an upload could have someone else's apply send the server's keys anywhere.
        if input.side_file.reaches_beyond_nodes() {
            self.engine().authorize(actor, Permission::NameEndpoints, None, "name-endpoints").await?;
        }
        let (_claim, store, key) =
            (self.claim(environment, name, None).await?, self.engine().store(), key(environment, name));
        let document = Json::new(&spec);
        if store.build(key).await?.is_none_or(|record| record.spec != document) {
            // An environment's first operation makes it, so this comes before the write.
            let request = json!({"build": name, "spec": store.keyed_digest(document.as_str().as_bytes())});
            let asked = ("set-build", OperationKind::Orchestration, request);
            environment.attest(actor, asked, None, async { Ok(()) }).await?;
            self.custody(environment).await?.write(vec![store.put_build(key, &document)?]).await?;
        }
        Ok(plan::describe(&input, &Ledger::read(store, key, spec.edits).await?))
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
        check_name(name)?;
        let (spec, input) = load(spec).await?;
        Ok(plan::describe(&input, &Ledger::read(self.engine().store(), key(environment, name), spec.edits).await?))
    }

    pub async fn plan(&self, actor: &Actor, environment: &Environment, name: &str) -> Result<BuildPlan, Error> {
        environment.authorize(actor, Permission::Read, "plan-build").await?;
        let (_, input, ledger) = self.open(environment, name, &self.record(environment, name).await?).await?;
        Ok(plan::describe(&input, &ledger))
    }

    /// It quotes what tests printed, so it takes the right to enter nodes.
    pub async fn status(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        query: BuildQuery,
    ) -> Result<BuildStatus, Error> {
        environment.authorize(actor, Permission::Enter, "read-build").await?;
        let (mut news, deadline) = (self.0.news.subscribe(), tokio::time::Instant::now() + LONGEST_WAIT);
        let (record, progress) = loop {
            let record = self.record(environment, name).await?;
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
        let (_, input, ledger) = self.open(environment, name, &record).await?;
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
        environment.authorize(actor, Permission::Enter, "read-build").await?;
        let (_, input) = load(decode(&self.record(environment, name).await?.spec)?).await?;
        let unknown = || Error::NotFound(format!("the build `{name}` has no contract `{id:.128}`"));
        Ok(input.units[*input.positions.get(id).ok_or_else(unknown)?].contract.nested())
    }

    /// Only files whose tests have passed.
    pub async fn files(
        &self,
        actor: &Actor,
        environment: &Environment,
        name: &str,
        query: BuildFilesQuery,
    ) -> Result<BuildFiles, Error> {
        environment.authorize(actor, Permission::Enter, "read-build").await?;
        self.record(environment, name).await?;
        let (store, key, mut found) = (self.engine().store(), key(environment, name), BuildFiles::default());
        let ids: Vec<_> = match query.contract {
            Some(id) => vec![id],
            None => store.build_entries(key).await?.into_iter().map(|(id, _)| id).collect(),
        };
        for id in ids {
            found.files.extend(ledger::files_of(store, key, &id).await?);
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
        let cancelled = CancellationToken::new();
        let claim = self.claim(environment, name, Some(cancelled.clone())).await?;
        let record = self.record(environment, name).await?;
        let (spec, input, ledger) = self.open(environment, name, &record).await?;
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
        let (custody, pipelines) = (self.custody(environment).await?, self.0.pipelines.clone());
        let (actor, name, usage) = (actor.clone(), name.to_owned(), Mutex::default());
        let site = Site { pipelines, custody: custody.clone(), actor, name, input, options, cancelled, usage };
        let mut apply = Apply::new(site, (spec, ledger), progress.clone(), self.0.news.clone())?;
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
        let token = self.claims().get(&(environment.name().clone(), name.to_owned())).cloned().flatten();
        token.inspect(CancellationToken::cancel);
        self.status(actor, environment, name, BuildQuery::default()).await
    }

    /// Ends the applies that another engine left, and removes their nodes. The next apply does what is left.
    pub async fn take_up(&self) -> Result<(), Error> {
        for (environment, name) in self.engine().store().applying_builds().await? {
            let (builds, environment) = (self.clone(), self.engine().environment(environment.parse()?));
            if !environment.is_owned() {
                continue;
            }
            let Ok(claim) = self.claim(&environment, &name, None).await else { continue };
            let custody = environment.custody().await?;
            drop(custody.clone().spawn(async move {
                let (_claim, ended) = (claim, builds.end_abandoned(&custody, &name).await);
                ended.inspect_err(|error| tracing::error!(build = name, "cannot end its apply: {error}"))
            }));
        }
        Ok(())
    }

    async fn end_abandoned(&self, custody: &Custody, name: &str) -> Result<(), Error> {
        let (key, record) = (key(custody.environment(), name), self.record(custody.environment(), name).await?);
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

    /// Waits for any holder but an apply.
    async fn claim(
        &self,
        environment: &Environment,
        name: &str,
        token: Option<CancellationToken>,
    ) -> Result<Claim, Error> {
        let (name, mut news) = ((environment.name().clone(), name.to_owned()), self.0.news.subscribe());
        loop {
            let is_applied = match self.claims().entry(name.clone()) {
                hash_map::Entry::Occupied(holder) => holder.get().is_some(),
                hash_map::Entry::Vacant(vacancy) => {
                    vacancy.insert(token);
                    return Ok(Claim(self.clone(), name));
                }
            };
            // An apply that has just ended lets go a moment later.
            if is_applied
                && self.engine().store().applying_builds().await?.contains(&(name.0.to_string(), name.1.clone()))
            {
                return Err(Error::Conflict(format!("the build `{}` is being applied; wait, or cancel that", name.1)));
            }
            news.changed().await.map_err(|_| Error::ShuttingDown)?;
        }
    }

    /// Among replicas, an environment that has just been made has no owner at first.
    async fn custody(&self, environment: &Environment) -> Result<Custody, Error> {
        match environment.owner().await? {
            Owner::Here => self.engine().environment(environment.name().clone()).custody().await,
            Owner::Elsewhere(_) => Err(Error::TakenOver),
        }
    }

    async fn record(&self, environment: &Environment, name: &str) -> Result<BuildRecord, Error> {
        let unknown = || Error::NotFound(format!("the environment `{}` has no build `{name:.64}`", environment.name()));
        self.engine().store().build(key(environment, name)).await?.ok_or_else(unknown)
    }

    async fn open(
        &self,
        environment: &Environment,
        name: &str,
        record: &BuildRecord,
    ) -> Result<(BuildSpec, Input, Ledger), Error> {
        let (spec, input) = load(decode(&record.spec)?).await?;
        let ledger = Ledger::read(self.engine().store(), key(environment, name), spec.edits.clone()).await?;
        Ok((spec, input, ledger))
    }

    fn engine(&self) -> &Engine {
        self.0.pipelines.gateway().engine()
    }

    fn claims(&self) -> MutexGuard<'_, HashMap<Name, Option<CancellationToken>>> {
        self.0.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key<'a>(environment: &'a Environment, name: &'a str) -> ledger::Key<'a> {
    (environment.name().as_str(), name)
}

/// It becomes part of its workshops' names.
fn check_name(name: &str) -> Result<(), Error> {
    let rule = "a build's name is 1 to 64 lower-case letters, digits, `_` and `-`, led by a letter or digit";
    name.parse::<EnvironmentName>().map(drop).map_err(|_| Error::Malformed(rule.into()))
}

fn progress_of(record: &BuildRecord) -> Result<Option<BuildProgress>, Error> {
    record.progress.as_ref().map(decode).transpose()
}

/// On another thread, since its cost grows with the contracts.
async fn load(spec: BuildSpec) -> Result<(BuildSpec, Input), Error> {
    if let Some((path, _)) = spec.edits.iter().find(|(_, text)| text.len() > MAX_FILE_BYTES) {
        return Err(Error::Malformed(format!("the edit of `{path:.256}` is larger than 256 KiB")));
    }
    let loaded = tokio::task::spawn_blocking(|| Input::load(&spec).map(|input| (spec, input))).await?;
    loaded.map_err(|report| Error::Malformed(format!("the contracts are not valid:\n{report}")))
}
