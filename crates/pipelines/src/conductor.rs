//! The task that looks after one run. It journals each entry, and only then starts the work that follows from it.

use std::sync::{Arc, PoisonError};

use reeve_agents::Agent;
use reeve_contracts::{Json, Timestamp};
use reeve_engine::{Commits, Custody, Error, Scene, now};
use reeve_sdl::side_file::WebhookEvent;
use reeve_store::{NewEvidence, PipelineLog, PipelineRecord, Write};
use reeve_wire::pipelines::{PipelineError, PipelineEvent, PipelineHistory, PipelineRun, PipelineStatus};
use reeve_workflow::Ticket;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Pipelines, RETRY_PAUSE, decode,
    graph::Work,
    is_passing,
    machine::{Effects, Entry, Machine, Outcome},
    request::{Request, definition},
    work,
};

const REPLAY_PAGE: u64 = 200;

/// A hold on a run that has a conductor.
#[derive(Debug, Clone)]
pub(crate) struct Leash {
    /// Changes after each commit, and closes as the conductor leaves.
    pub(crate) progress: watch::Receiver<()>,
    pub(crate) cancel: CancellationToken,
}

/// What is kept of a run that has ended.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) run: PipelineRun,
    pub(crate) history: PipelineHistory,
}

/// What all the work of one run shares.
#[derive(Debug)]
pub(crate) struct Stand {
    pub(crate) pipelines: Pipelines,
    pub(crate) custody: Custody,
    pub(crate) scene: Arc<Scene>,
    pub(crate) id: String,
    pub(crate) request: Request,
    /// Cancelled as the run ends.
    pub(crate) stop: CancellationToken,
}

impl Pipelines {
    /// Gives a run a conductor, unless it has one. A `scene` that is at hand saves compiling the run's.
    pub(crate) fn conduct(&self, custody: &Custody, id: &str, scene: Option<Arc<Scene>>) -> Leash {
        let mut leashes = self.0.leashes.lock().unwrap_or_else(PoisonError::into_inner);
        leashes.retain(|_, leash| leash.progress.has_changed().is_ok());
        let begin = || {
            let (progress, cancel) = (watch::Sender::new(()), CancellationToken::new());
            let leash = Leash { progress: progress.subscribe(), cancel: cancel.clone() };
            let post =
                Post { pipelines: self.clone(), custody: custody.clone(), id: id.to_owned(), scene, progress, cancel };
            drop(custody.spawn(post.persist()));
            leash
        };
        leashes.entry((custody.environment().name().clone(), id.to_owned())).or_insert_with(begin).clone()
    }

    /// A live run's machine as its journal leaves it, and the length of that.
    pub(crate) async fn replay(
        &self,
        environment: &str,
        record: &PipelineRecord,
        scene: &Scene,
    ) -> Result<(Machine, u64), Error> {
        let request: Request = decode(&record.request)?;
        let pipeline = definition(scene, &request.pipeline)?;
        let (mut machine, mut length) = (Machine::new(&record.id, request, pipeline, scene.scenario().project()), 0);
        loop {
            let page = self
                .store()
                .pipeline_entries((environment, &record.id), PipelineLog::Inputs, length, REPLAY_PAGE)
                .await?;
            for entry in &page {
                let (at, entry): (Timestamp, Entry) = decode(entry)?;
                machine.handle(at, entry);
                length += 1;
            }
            if page.len() < REPLAY_PAGE as usize {
                return Ok((machine, length));
            }
        }
    }
}

/// What outlasts a conductor that meets a fault of the store.
struct Post {
    pipelines: Pipelines,
    custody: Custody,
    id: String,
    scene: Option<Arc<Scene>>,
    progress: watch::Sender<()>,
    cancel: CancellationToken,
}

impl Post {
    /// Starts again from the journal after each fault of the store.
    async fn persist(self) -> Result<(), Error> {
        loop {
            let conducted = tokio::select! {
                biased;
                () = self.custody.over() => return Ok(()),
                conducted = self.conduct() => conducted,
            };
            let given_up = match conducted {
                Err(error) if !is_passing(&error) => self.give_up(&error).await,
                other => other,
            };
            let Err(error) = given_up else { return Ok(()) };
            if !self.custody.is_over() {
                tracing::warn!(run = self.id, "a pipeline run waits: {error}");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            if !is_passing(&error) {
                return Err(error);
            }
        }
    }

    fn key(&self) -> (&str, &str) {
        (self.custody.environment().name().as_str(), &self.id)
    }

    async fn live_record(&self) -> Result<Option<PipelineRecord>, Error> {
        Ok(self.custody.store().pipeline_run(self.key().0, &self.id).await?.filter(|record| record.report.is_none()))
    }

    async fn conduct(&self) -> Result<(), Error> {
        let commits = self.custody.commits();
        let Some(record) = self.live_record().await? else { return Ok(()) };
        let scene = match self.scene.clone() {
            Some(scene) => scene,
            None => Arc::new(self.custody.scene(record.scenario).await?),
        };
        let (machine, length) = self.pipelines.replay(self.key().0, &record, &scene).await?;
        let request: Request = decode(&record.request)?;
        let payer = match &request.footing.payer {
            Some(id) => self.pipelines.gateway().live_agent(self.custody.environment(), id).await?,
            None => None,
        };
        let (pipelines, custody, id) = (self.pipelines.clone(), self.custody.clone(), self.id.clone());
        let stand = Arc::new(Stand { pipelines, custody, scene, id, request, stop: CancellationToken::new() });
        let mut conductor = Conductor { post: self, stand, machine, length, tasks: JoinSet::new(), commits, payer };
        let mut entry = if length == 0 { Entry::Begin } else { Entry::Recovered };
        while conductor.take(entry).await? {
            entry = conductor.next().await?;
        }
        Ok(())
    }

    /// Ends a run that cannot be conducted, so that nothing waits for it for ever.
    async fn give_up(&self, why: &Error) -> Result<(), Error> {
        tracing::error!(run = self.id, "a pipeline run cannot go on: {why}");
        let Some(record) = self.live_record().await? else { return Ok(()) };
        let mut run = decode::<Request>(&record.request)?.outline(&self.id);
        (run.summary, run.reason) = (decode(&record.summary)?, Some(why.to_string()));
        (run.summary.status, run.summary.error) = (PipelineStatus::Failed, Some(PipelineError::Failed));
        run.summary.ended_at = Some(now());
        let store = self.custody.store();
        let mut writes = vec![store.set_pipeline_summary(self.key().0, &self.id, &Json::new(&run.summary))];
        let report = Json::new(&Report { run, history: PipelineHistory { workflows: Vec::new() } });
        writes.extend(store.close_pipeline_run(self.key(), now(), None, &report)?);
        self.custody.write(writes).await
    }
}

/// Dropping it kills the run's commands. Its episodes and child runs go on, and the next conductor finds them.
struct Conductor<'a> {
    post: &'a Post,
    stand: Arc<Stand>,
    machine: Machine,
    /// Of the journal.
    length: u64,
    tasks: JoinSet<(Ticket, Work, Result<Outcome, Error>)>,
    commits: Commits,
    /// The agent whose call started the run, if one did and is live.
    payer: Option<Agent>,
}

impl Conductor<'_> {
    async fn next(&mut self) -> Result<Entry, Error> {
        let mut entry = None;
        loop {
            // Work that a `down` has cut off says nothing of its stage.
            if self.stand.custody.desired().await?.is_none() {
                return Ok(self.cancellation(entry, "the environment was taken down"));
            }
            if let Some((ticket, _, outcome)) = entry {
                return Ok(Entry::Done(ticket, Box::new(outcome)));
            }
            let wait = self.machine.wake_at().map(|due| due.saturating_duration_since(now()));
            let orphaned = async {
                if let Some(payer) = &self.payer {
                    let _ = payer.while_live(std::future::pending::<()>()).await;
                }
            };
            tokio::select! {
                biased;
                () = self.post.cancel.cancelled() => return Ok(Entry::Cancel("it was cancelled".into())),
                () = orphaned, if self.stand.request.footing.payer.is_some() => {
                    let reason = "the episode of the agent that started it ended";
                    return if self.stand.custody.is_over() { Err(Error::ShuttingDown) } else { Ok(Entry::Cancel(reason.into())) };
                }
                Some(ended) = self.tasks.join_next() => {
                    let (ticket, work, outcome) = ended?;
                    entry = Some((ticket, work, outcome?));
                }
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => return Ok(Entry::Tick),
                () = self.commits.next(), if self.stand.request.parent.is_none() => {}
            }
        }
    }

    fn cancellation(&mut self, cut_off: Option<(Ticket, Work, Outcome)>, reason: &str) -> Entry {
        cut_off.into_iter().for_each(|(_, work, outcome)| self.machine.absorb_stopped(work, &outcome));
        Entry::Cancel(reason.into())
    }

    /// Returns whether the run goes on.
    async fn take(&mut self, entry: Entry) -> Result<bool, Error> {
        let at = now();
        self.length += 1;
        let store = self.stand.custody.store();
        let journaled =
            store.add_pipeline_entry(self.post.key(), PipelineLog::Inputs, self.length, &Json::new(&(at, &entry)))?;
        let mut effects = self.machine.handle(at, entry);
        let (starts, goes_on) = (std::mem::take(&mut effects.starts), self.machine.summary().ended_at.is_none());
        if !goes_on {
            // First, since after a crash nobody would look for the episodes and children of a run that has ended.
            self.stand.stop.cancel();
            while let Some(ended) = self.tasks.join_next().await {
                let (_, work, outcome) = ended?;
                self.machine.absorb_stopped(work, &outcome?);
            }
        }
        self.commit(at, journaled, effects).await?;
        for (ticket, work, attempt) in starts {
            let briefing = work.unit().map(|unit| self.machine.briefing(unit));
            let performed = work::perform(self.stand.clone(), work, attempt, briefing);
            self.tasks.spawn(async move { (ticket, work, performed.await) });
        }
        Ok(goes_on)
    }

    /// The one transaction in which a run or a stage changes its state.
    async fn commit(
        &self,
        at: Timestamp,
        journaled: Write,
        Effects { mut events, evidence, .. }: Effects,
    ) -> Result<(), Error> {
        let Stand { custody, scene, request, .. } = &*self.stand;
        let (store, key @ (environment, id), summary) = (custody.store(), self.post.key(), self.machine.summary());
        let mut writes = vec![
            journaled,
            store.set_pipeline_summary(environment, id, &Json::new(summary)),
            store.put_evidence(environment, at, evidence.iter().map(NewEvidence::from).collect()),
        ];
        for event in &mut events {
            event.text = event.text.as_deref().map(|text| scene.mask(text));
            writes.push(store.add_pipeline_entry(key, PipelineLog::Events, event.sequence, &Json::new(event))?);
            writes.extend(self.announce(event)?);
        }
        if let Some(ended_at) = summary.ended_at {
            let success = (summary.status == PipelineStatus::Success).then(|| request.likeness(store, scene));
            let report = Report { run: self.machine.report(), history: self.machine.history() };
            writes.extend(store.close_pipeline_run(key, ended_at, success, &Json::new(&report))?);
        }
        custody.write(writes).await?;
        self.post.progress.send_replace(());
        Ok(())
    }

    /// What puts an event in the outbox of each webhook that wants it.
    fn announce(&self, event: &PipelineEvent) -> Result<Vec<Write>, Error> {
        let Stand { pipelines, custody, scene, .. } = &*self.stand;
        let Some(&kind) = WebhookEvent::ALL.iter().find(|it| it.as_str() == event.kind.as_str()) else {
            return Ok(Vec::new());
        };
        pipelines.gateway().announce((custody.environment(), scene), kind, || {
            let output = (kind == WebhookEvent::PipelineComplete).then(|| self.machine.report().output);
            json!({"run": self.machine.summary(), "stage": event.stage, "text": event.text, "output": output})
        })
    }
}
