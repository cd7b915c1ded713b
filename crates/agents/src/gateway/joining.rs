//! How an episode begins.

use std::sync::Arc;

use reeve_contracts::{
    Address, Json, OperationState, Status, Timestamp,
    episode::{Initialize, Request, Restart},
};
use reeve_engine::{Actor, Environment, Error, Permission, Scene, now};
use reeve_sdl::side_file;
use reeve_store::AgentRecord;
use reeve_wire::agents::{Driver, Join};

use super::{
    Agent, Assignment, Gateway, Grants, Venue,
    agent::{Enrolment, Parent},
    decode, grants, lock, new_id,
};
use crate::{records, runner};

const MAX_JOIN_BYTES: usize = 64 << 10;

/// Where an episode comes from.
pub(super) enum Origin<'a> {
    Joined,
    Delegated {
        by: &'a Agent,
        task: &'a str,
    },
    Assigned {
        assignment: &'a Assignment,
        scene: Arc<Scene>,
        payer: Option<&'a Agent>,
    },
    /// It goes on from what this one had spent, and had used of its time.
    Restored {
        after: &'a AgentRecord,
        micros: u64,
    },
}

impl Gateway {
    /// Begins an episode of one of the scenario's agents. If one is live, that is the answer.
    pub async fn join(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        join: Join,
    ) -> Result<Agent, Error> {
        environment.authorize(actor, Permission::Enter, "join").await?;
        // Otherwise an operator could have any variable of the server's sent anywhere.
        if join.runner.as_ref().is_some_and(|start| start.endpoint.is_some()) {
            environment.authorize(actor, Permission::NameEndpoints, "name-endpoints").await?;
        }
        if Json::new(&join).as_str().len() > MAX_JOIN_BYTES {
            return Err(Error::Malformed("what a client says of itself may take 64 KiB in all".into()));
        }
        let (venue, actor, name) =
            (self.venue(environment).await?, actor.clone(), grants::name_of(participant).to_owned());
        let joined = venue.custody.clone().spawn(async move {
            let (_door, live) = venue.enter(&name).await?;
            match live {
                Some(live) if join.driver.is_none_or(|driver| driver == live.driver()) => Ok(live),
                Some(live) => {
                    Err(Error::Conflict(format!("`{name}` is in an episode whose driver is `{}`", live.driver())))
                }
                None => venue.enrol(&actor, &name, join, Origin::Joined).await?.begin(Vec::new()).await,
            }
        });
        joined.await
    }
}

pub(super) fn cannot_begin(status: &Status) -> Error {
    let why = status.diagnostics.first().map_or("it was cancelled", |diagnostic| &diagnostic.message);
    Error::Conflict(format!("the episode cannot begin: {why}"))
}

/// An agent whose episode has begun in the snapshot, and that is not yet on record.
pub(super) struct Recruit {
    pub(super) agent: Agent,
    record: AgentRecord,
}

impl Recruit {
    /// Writes it down together with `writes`, and lets it act.
    pub(super) async fn begin(self, mut writes: Vec<reeve_store::Write>) -> Result<Agent, Error> {
        let Self { agent, record } = self;
        writes.insert(0, agent.store().enrol(&record)?);
        writes.extend(records::joined(&agent).await?);
        agent.write(writes).await?;
        agent.launch();
        let Enrolment { driver, parent, predecessor, assignment, .. } = &agent.0.enrolment;
        // Whoever joins says when the runner is to begin.
        if *driver == Driver::Runner && (parent.is_some() || predecessor.is_some() || assignment.is_some()) {
            runner::start(&agent);
        }
        Ok(agent)
    }
}

impl Venue {
    /// Takes the door, once `name` has no episode that is ending. Gives its live one, if there is one.
    pub(super) async fn enter(&self, name: &str) -> Result<(tokio::sync::MutexGuard<'_, ()>, Option<Agent>), Error> {
        loop {
            let door = self.door.lock().await;
            match self.agent(name).await? {
                Some(leaving) if leaving.ending().is_some() => {
                    // Its last calls may be waiting for the door.
                    drop(door);
                    leaving.closed().await?;
                }
                live => return Ok((door, live)),
            }
        }
    }

    /// The caller holds the door, and `name` has no live agent.
    pub(super) async fn enrol(
        self: &Arc<Self>,
        actor: &Actor,
        name: &str,
        join: Join,
        origin: Origin<'_>,
    ) -> Result<Recruit, Error> {
        let desired = self.desired().await?;
        let (scene, assignment) = match &origin {
            Origin::Assigned { assignment, scene, .. } => (scene.clone(), Some(*assignment)),
            _ => (self.scene(desired).await?, None),
        };
        let grants = Grants::of(&scene, name, assignment)?;
        let driver = join.driver.unwrap_or(match grants.settings.driver {
            side_file::Driver::Runner => Driver::Runner,
            _ => Driver::External,
        });
        if driver == Driver::Runner {
            let delegator = if let Origin::Delegated { by, .. } = origin { Some(by) } else { None };
            runner::check(&scene, name, &grants.settings, &join, delegator)?;
        } else {
            runner::check_outsider(name, &grants.settings.budget)?;
        }
        records::check(&scene, name, &grants).await?;
        let episode_id = self.begin_episode(actor, &grants.address, &origin).await?;

        let (id, joined_at) = (new_id::<4>("agent")?, now());
        let (series, series_began_at) = self.series(&origin).await?.unwrap_or((id.clone(), joined_at));
        let (parent, task, predecessor) = match origin {
            Origin::Joined => (None, "", None),
            Origin::Assigned { payer, .. } => (payer, "", None),
            Origin::Delegated { by, task } => (Some(by), task, None),
            Origin::Restored { after, micros } => (None, "", Some((after.id.clone(), micros))),
        };
        let enrolment = Enrolment {
            episode_id,
            driver,
            join,
            parent: parent.map(|by| Parent { id: by.id().into(), participant: by.name().into(), task: task.into() }),
            predecessor,
            series_began_at,
            assignment: assignment.cloned(),
        };
        let record = AgentRecord {
            environment: self.name().to_owned(),
            id,
            participant: name.to_owned(),
            series,
            scenario: scene.digest(),
            enrolment: Json::new(&enrolment),
            joined_at,
            seen_at: joined_at,
            spent: Default::default(),
            noticed: 0,
            paused_at: None,
            paused_for: 0,
            ending: None,
            ended_at: None,
        };
        self.open_books(&record.series).await?;
        enrolment.open_account(&mut lock(&self.books), &record);
        Ok(Recruit { agent: Agent::new(self, scene, grants, &record, parent, Vec::new())?, record })
    }

    /// One that was begun through RAES's routes, and that nobody drives, is taken as it is.
    async fn begin_episode(&self, actor: &Actor, participant: &Address, origin: &Origin<'_>) -> Result<String, Error> {
        let environment = self.environment();
        let request = match environment.episode(participant).await? {
            Some(episode) if episode.is_live() => return Ok(episode.episode_id),
            None => Request::Initialize(Initialize::default()),
            Some(_) => {
                let mut restart = Restart::default();
                restart.reason = match origin {
                    Origin::Joined | Origin::Assigned { .. } => "it joined again".into(),
                    Origin::Delegated { by, .. } => format!("{} delegated to it", by.name()),
                    Origin::Restored { .. } => "it was restored from a checkpoint".into(),
                };
                Request::Restart(restart)
            }
        };
        let receipt = environment.move_episode(actor, participant.clone(), request, None).await?;
        let status = environment.wait(receipt.operation_id).await?;
        let begun = environment.episode(participant).await?.filter(|_| status.state == OperationState::Succeeded);
        begun.map(|episode| episode.episode_id).ok_or_else(|| cannot_begin(&status))
    }

    /// The series that a new agent belongs to, and when it began. One lasts while an agent is live or a run goes on.
    async fn series(&self, origin: &Origin<'_>) -> Result<Option<(String, Timestamp)>, Error> {
        let of = |record: &AgentRecord| {
            Ok(Some((record.series.clone(), decode::<Enrolment>(&record.enrolment)?.series_began_at)))
        };
        let fellow = match origin {
            Origin::Restored { after, .. } => return of(after),
            Origin::Delegated { by, .. } | Origin::Assigned { payer: Some(by), .. } => Some((*by).clone()),
            Origin::Assigned { assignment, .. } if assignment.footing.series.is_some() => {
                return Ok(assignment.footing.series.clone());
            }
            // A pipeline may have a series of its own, which is not to be joined.
            Origin::Joined | Origin::Assigned { .. } => {
                let is_apart = |it: &Assignment| it.footing.series.is_some() || it.footing.payer.is_some();
                self.live().await?.into_iter().rfind(|it| !it.assignment().is_some_and(is_apart))
            }
        };
        if let Some(Agent(fellow)) = fellow {
            return Ok(Some((fellow.series.clone(), fellow.enrolment.series_began_at)));
        }
        let Some(run) = self.run().await? else { return Ok(None) };
        let latest = self.store().latest_agents(self.name()).await?;
        latest.iter().find(|record| record.ended_at > Some(run.started_at)).map_or(Ok(None), of)
    }
}

impl Agent {
    /// It opens only the gateway, and only while the episode lasts.
    pub fn token(&self) -> String {
        self.gateway().token(self.venue().name(), self.id())
    }
}
