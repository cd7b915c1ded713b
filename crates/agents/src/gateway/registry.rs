//! What an operator can read of agents. What agents wrote or saw needs the right to enter nodes.

use std::{collections::HashMap, sync::Arc, time::Duration};

use reeve_engine::{Actor, Environment, Error, Permission, Scene, now};
use reeve_store::{AgentRecord, CallFilter, Spending};
use reeve_wire::agents::{
    AgentInfo, AgentQuery, AgentStats, AgentStatus, Agents, CallInfo, CallQuery, Calls, Checkpoints, Ending, Usage,
    Workspace,
};
use reeve_wire::gateway::{Answer, Outcome};

use super::{
    Agent, Gateway, Grants, Venue,
    agent::{Enrolment, active_time},
    decode,
    grants::name_of,
    inbox::mask_within,
    lock,
};

const DEFAULT_PAGE: u64 = 100;
const MAX_PAGE: u64 = 1000;

pub(super) fn time_used(record: &AgentRecord) -> Result<Duration, Error> {
    let end = record.ending.as_ref().map(decode::<Ending>).transpose()?.map_or_else(now, |ending| ending.at);
    Ok(active_time(record.joined_at, record.paused_at, record.paused_for, end))
}

fn usage(Spending { calls, model_calls, tokens, micro_usd }: Spending, time: Duration) -> Usage {
    Usage { calls, model_calls, tokens, micro_usd, seconds: time.as_secs_f64() }
}

/// As for an agent that has ended, has spent nothing, and was last seen as it joined.
fn outline(id: &str, participant: &str, joined_at: reeve_contracts::Timestamp, enrolment: &Enrolment) -> AgentInfo {
    let Enrolment { episode_id, driver, join, parent, .. } = enrolment;
    let identity = join.manifest.as_ref().map(|manifest| &manifest.identity);
    AgentInfo {
        id: id.to_owned(),
        participant: participant.to_owned(),
        episode_id: episode_id.clone(),
        driver: *driver,
        status: AgentStatus::Ended,
        parent: parent.as_ref().map(|parent| parent.participant.clone()),
        name: identity.map(|it| it.name.to_string()).or(join.name.clone()),
        version: identity.map(|it| it.version.to_string()).or(join.version.clone()),
        host: join.host.clone(),
        port: join.port,
        joined_at,
        seen_at: joined_at,
        usage: Usage::default(),
        ending: None,
    }
}

impl Agent {
    /// Its submission is not masked.
    pub fn info(&self) -> AgentInfo {
        let ending = self.ending();
        let status = match ending {
            Some(_) => AgentStatus::Ended,
            None if self.is_paused() => AgentStatus::Paused,
            None if self.silence().as_secs_f64() > self.settings().limits.healthy_seconds => AgentStatus::Unhealthy,
            None => AgentStatus::Healthy,
        };
        let (spent, seen_at) = (lock(&self.venue().books).own(self.id()), *lock(&self.0.seen_at));
        let usage = usage(spent, self.active_time());
        AgentInfo {
            status,
            seen_at,
            usage,
            ending,
            ..outline(self.id(), self.name(), self.joined_at(), &self.0.enrolment)
        }
    }
}

impl Venue {
    pub(crate) async fn latest(&self, name: &str) -> Result<AgentRecord, Error> {
        let latest = self.store().latest_agent(self.name(), name).await?;
        latest.ok_or_else(|| Error::NotFound(format!("no agent `{name:.128}` has joined `{}`", self.name())))
    }

    /// An agent whose episode has ended. It can run hooks and be looked at, and makes no call.
    pub(crate) async fn recall(self: &Arc<Self>, record: &AgentRecord) -> Result<Agent, Error> {
        let scene = self.scene(record.scenario).await?;
        let grants = Grants::on_record(&scene, record)?;
        Agent::new(self, scene, grants, record, None, Vec::new())
    }

    pub(super) async fn describe(&self, record: AgentRecord, reader: &Actor) -> Result<AgentInfo, Error> {
        let mut info = match self.agent_with_id(&record.id).await? {
            Some(live) => live.info(),
            None => {
                // It may have ended since `record` was read.
                let record = self.store().agent(self.name(), &record.id).await?.unwrap_or(record.clone());
                AgentInfo {
                    seen_at: record.seen_at,
                    usage: usage(record.spent, time_used(&record)?),
                    ending: record.ending.as_ref().map(decode).transpose()?,
                    ..outline(&record.id, &record.participant, record.joined_at, &decode(&record.enrolment)?)
                }
            }
        };
        if let Some(ending) = &mut info.ending {
            ending.submission.take_if(|_| !Permission::Enter.is_granted_to(reader.role()));
            if let Some(submission) = &mut ending.submission {
                mask_within(&*self.scene(record.scenario).await?, submission);
            }
        }
        Ok(info)
    }
}

impl Gateway {
    pub async fn agents(&self, actor: &Actor, environment: &Environment, query: AgentQuery) -> Result<Agents, Error> {
        let (venue, mut agents) = (self.venue_for(actor, environment, Permission::Read).await?, Vec::new());
        let records = match query.since {
            Some(since) => venue.store().agents_since(venue.name(), since).await?,
            None => venue.store().latest_agents(venue.name()).await?,
        };
        for record in records {
            agents.push(venue.describe(record, actor).await?);
        }
        agents.retain(|agent| !query.healthy_only || agent.status == AgentStatus::Healthy);
        Ok(Agents { agents })
    }

    /// A participant's latest episode.
    pub async fn describe(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<AgentInfo, Error> {
        let venue = self.venue_for(actor, environment, Permission::Read).await?;
        venue.describe(venue.latest(name_of(participant)).await?, actor).await
    }

    /// A participant's live episode.
    pub async fn agent(&self, actor: &Actor, environment: &Environment, participant: &str) -> Result<Agent, Error> {
        let (venue, name) = (self.venue_for(actor, environment, Permission::Enter).await?, name_of(participant));
        venue
            .agent(name)
            .await?
            .ok_or_else(|| Error::Conflict(format!("`{name:.128}` has no live episode; joining begins one")))
    }

    pub async fn stats(&self, actor: &Actor, environment: &Environment) -> Result<AgentStats, Error> {
        let agents = self.agents(actor, environment, AgentQuery::default()).await?.agents;
        let statuses = [AgentStatus::Healthy, AgentStatus::Unhealthy, AgentStatus::Paused, AgentStatus::Ended];
        let [healthy, unhealthy, paused, ended] =
            statuses.map(|status| agents.iter().filter(|it| it.status == status).count() as u64);
        let (episodes, Spending { calls, model_calls, tokens, micro_usd }) =
            self.engine().store().agent_totals(environment.name().as_str()).await?;
        Ok(AgentStats { healthy, unhealthy, paused, ended, episodes, calls, model_calls, tokens, micro_usd })
    }

    pub async fn calls(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
        query: &CallQuery,
    ) -> Result<Calls, Error> {
        let (venue, participant) = (self.venue_for(actor, environment, Permission::Enter).await?, name_of(participant));
        let limit = query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE);
        venue.latest(participant).await?;
        let filter = CallFilter {
            participant,
            agent: query.agent.as_deref(),
            tool: query.tool.as_deref(),
            after: query.since,
            limit,
        };
        let (mut calls, mut scenes) = (Vec::new(), HashMap::new());
        for (number, call) in venue.store().calls(venue.name(), filter).await? {
            if !scenes.contains_key(&call.agent) {
                let record = venue.store().agent(venue.name(), &call.agent).await?;
                let record = record.ok_or_else(|| Error::Store("a call's agent is not on record".into()))?;
                scenes.insert(call.agent.clone(), venue.scene(record.scenario).await?);
            }
            let mut arguments = decode(&call.request)?;
            mask_within(&scenes[&call.agent], &mut arguments);
            let answer =
                call.outcome.as_ref().map(decode).transpose()?.map(|answer| masked(&scenes[&call.agent], answer));
            let tool = scenes[&call.agent].mask(&call.tool);
            calls.push(CallInfo {
                number,
                id: call.id,
                agent: call.agent,
                tool,
                arguments,
                started_at: call.started_at,
                answer,
            });
        }
        let next = calls.last().map(|call| call.number).filter(|_| calls.len() as u64 == limit);
        Ok(Calls { calls, next })
    }

    pub async fn checkpoints(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<Checkpoints, Error> {
        let (venue, name) = (self.venue_for(actor, environment, Permission::Read).await?, name_of(participant));
        venue.latest(name).await?;
        let found = venue.store().checkpoints(venue.name(), name).await?;
        Ok(Checkpoints { checkpoints: found.iter().map(decode).collect::<Result<_, _>>()? })
    }

    /// It asks the backend and the node, so it needs the node to be up.
    pub async fn workspace(
        &self,
        actor: &Actor,
        environment: &Environment,
        participant: &str,
    ) -> Result<Workspace, Error> {
        let (venue, name) = (self.venue_for(actor, environment, Permission::Enter).await?, name_of(participant));
        let agent = venue.recall(&venue.latest(name).await?).await?;
        let shell = agent
            .shells()
            .first()
            .ok_or_else(|| Error::NotFound(format!("`{name}` has no shell, and so no workspace")))?;
        let instance = agent.scene().observe(&shell.node).await?.and_then(|seen| seen.instances.into_iter().next());
        Ok(Workspace {
            id: agent.id().replace("agent-", "workspace-"),
            node: shell.node.clone(),
            user: shell.user.clone(),
            directory: agent.working_directory(shell).await?,
            backend: agent.scene().backend().to_owned(),
            image: instance.as_ref().and_then(|instance| instance.image.clone()),
            handle: instance.map(|instance| instance.name),
            created_at: agent.joined_at(),
        })
    }

    pub(crate) async fn venue_for(
        &self,
        actor: &Actor,
        environment: &Environment,
        permission: Permission,
    ) -> Result<Arc<Venue>, Error> {
        environment.authorize(actor, permission, "read-agents").await?;
        self.venue(environment).await
    }
}

fn masked(scene: &Scene, mut answer: Answer) -> Answer {
    match &mut answer.outcome {
        Outcome::Result(result) => mask_within(scene, result),
        Outcome::Refusal(refusal) => refusal.detail = scene.mask(&refusal.detail),
    }
    answer.notices.iter_mut().for_each(|notice| *notice = scene.mask(notice));
    answer
}
