//! One environment's live agents, as its owner has them in memory.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, Weak},
};

use reeve_contracts::{Digest, episode::TerminalReason, run::RunSummary};
use reeve_engine::{Commits, Custody, Environment, Error, Scene};
use reeve_store::{Store, Write};
use reeve_wire::agents::Driver;
use tokio::sync::watch;

use super::{Agent, Gateway, Grants, agent::Enrolment, books::Books, decode, lock};
use crate::runner;

#[derive(Debug)]
pub(crate) struct Venue {
    pub(crate) gateway: Gateway,
    pub(crate) custody: Custody,
    pub(super) books: Mutex<Books>,
    /// By participant. Each is taken out by the task that looks after it.
    pub(super) agents: Mutex<BTreeMap<String, Agent>>,
    /// Held while an episode is begun.
    pub(super) door: tokio::sync::Mutex<()>,
    /// Held while an item of the inbox is closed.
    pub(super) desk: tokio::sync::Mutex<()>,
    pub(crate) turns: crate::tools::Turns,
    /// Which participants wait for which, in `delegate`.
    pub(super) waits: Mutex<Vec<(String, String)>>,
    scenes: tokio::sync::Mutex<HashMap<Digest, Weak<Scene>>>,
    /// Whether the last look failed, and the engine's commits since that look.
    unseen: tokio::sync::Mutex<(bool, Commits)>,
    /// Changes after each write.
    written: watch::Sender<()>,
}

impl Venue {
    pub(super) async fn open(gateway: Gateway, environment: &Environment) -> Result<Arc<Self>, Error> {
        let custody = environment.custody().await?;
        let (unseen, (books, waits, agents, door, desk, turns, scenes, written)) =
            ((true, custody.commits()).into(), Default::default());
        let venue =
            Arc::new(Self { gateway, custody, books, waits, agents, door, desk, turns, scenes, unseen, written });
        let mut found = Vec::<Agent>::new();
        for record in venue.store().live_agents(venue.name()).await? {
            venue.open_books(&record.series).await?;
            let (enrolment, scene): (Enrolment, _) = (decode(&record.enrolment)?, venue.scene(record.scenario).await?);
            let grants = Grants::of(&scene, &record.participant, enrolment.assignment.as_ref())?;
            let parent = found.iter().find(|it| enrolment.parent.as_ref().is_some_and(|parent| parent.id == it.id()));
            let notices = venue.store().notices(venue.name(), &record.id).await?;
            let agent = Agent::new(&venue, scene, grants, &record, parent, notices)?;
            crate::records::resumed(&agent).await?;
            agent.settle_orphans().await?;
            agent.close_questions().await?;
            found.push(agent);
        }
        found.iter().for_each(Agent::launch);
        found.iter().filter(|it| it.driver() == Driver::Runner && it.check_live().is_ok()).for_each(runner::resume);
        Ok(venue)
    }

    pub(crate) fn name(&self) -> &str {
        self.environment().name().as_str()
    }

    pub(crate) fn environment(&self) -> &Environment {
        self.custody.environment()
    }

    pub(crate) fn store(&self) -> &Store {
        self.custody.store()
    }

    /// One transaction. Whoever waits for [a write](Self::writes) then looks again.
    pub(crate) async fn write(&self, writes: Vec<Write>) -> Result<(), Error> {
        let written = self.custody.write(writes).await;
        self.written.send_replace(());
        written
    }

    /// Subscribe before reading the store, and no write is missed.
    pub(crate) fn writes(&self) -> watch::Receiver<()> {
        self.written.subscribe()
    }

    pub(crate) async fn scene(&self, scenario: Digest) -> Result<Arc<Scene>, Error> {
        let mut scenes = self.scenes.lock().await;
        scenes.retain(|_, scene| scene.strong_count() > 0);
        if let Some(scene) = scenes.get(&scenario).and_then(Weak::upgrade) {
            return Ok(scene);
        }
        let scene = Arc::new(self.custody.scene(scenario).await?);
        scenes.insert(scenario, Arc::downgrade(&scene));
        Ok(scene)
    }

    /// The agents whose episodes have not been closed. It reads nothing unless the engine has written since.
    pub(crate) async fn live(&self) -> Result<Vec<Agent>, Error> {
        let (is_stale, commits) = &mut *self.unseen.lock().await;
        *is_stale |= commits.take();
        let agents: Vec<_> = lock(&self.agents).values().cloned().collect();
        if *is_stale && !agents.is_empty() {
            let is_down = self.custody.desired().await?.is_none();
            for agent in agents.iter().filter(|agent| agent.ending().is_none()) {
                self.follow_episode(agent, is_down).await?;
            }
            *is_stale = false;
        }
        Ok(agents)
    }

    pub(crate) async fn agent(&self, participant: &str) -> Result<Option<Agent>, Error> {
        Ok(self.live().await?.into_iter().find(|agent| agent.name() == participant))
    }

    pub(super) async fn agent_with_id(&self, id: &str) -> Result<Option<Agent>, Error> {
        Ok(self.live().await?.into_iter().find(|agent| agent.id() == id))
    }

    /// The scenario that is up.
    pub(crate) async fn desired(&self) -> Result<Digest, Error> {
        let nothing_up = || Error::NotFound(format!("nothing is up in the environment `{}`", self.name()));
        self.custody.desired().await?.ok_or_else(nothing_up)
    }

    pub(crate) async fn latest_run(&self) -> Result<Option<RunSummary>, Error> {
        Ok(self.environment().runs(None, Some(1)).await?.runs.pop())
    }

    /// The run that is going on, if one is.
    pub(super) async fn run(&self) -> Result<Option<RunSummary>, Error> {
        Ok(self.latest_run().await?.filter(|run| run.ended_at.is_none()))
    }

    /// RAES's routes and a workflow's timeout end episodes too.
    async fn follow_episode(&self, agent: &Agent, is_down: bool) -> Result<(), Error> {
        let episode = self.environment().episode(agent.address()).await?;
        let (reason, detail) = match episode.filter(|episode| episode.episode_id == agent.episode_id()) {
            None => (TerminalReason::Interrupted, "another episode replaced it".to_owned()),
            Some(episode) => match episode.terminal_reason {
                Some(reason) => (reason, self.last_words(agent).await?),
                None if is_down => (TerminalReason::Interrupted, "the environment was taken down".to_owned()),
                None => return Ok(()),
            },
        };
        agent.cut_short(reason, detail);
        Ok(())
    }

    async fn last_words(&self, agent: &Agent) -> Result<String, Error> {
        let (_, snapshot) =
            self.store().participant(self.name(), agent.address().as_str(), Some(agent.episode_id())).await?;
        let last = snapshot.participant_episode_history.values().flatten().last();
        let detail = last.and_then(|event| event.details.get("detail")?.as_str());
        Ok(detail.unwrap_or("it was terminated").to_owned())
    }

    /// Enters what a series has spent, unless it is there.
    pub(super) async fn open_books(&self, series: &str) -> Result<(), Error> {
        if lock(&self.books).has(series) {
            return Ok(());
        }
        let records = self.store().agents_of_series(self.name(), series).await?;
        let enrolments = records.iter().map(|it| decode(&it.enrolment)).collect::<Result<Vec<Enrolment>, _>>()?;
        let mut books = lock(&self.books);
        for (record, enrolment) in records.iter().zip(&enrolments) {
            enrolment.open_account(&mut books, record);
        }
        Ok(())
    }
}
