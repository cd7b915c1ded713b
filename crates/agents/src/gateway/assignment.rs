//! Episodes that no scenario declares: one of the project's agents, at one stage of a pipeline.

use std::sync::Arc;

use reeve_contracts::Timestamp;
use reeve_engine::{Actor, Environment, Error, Scene};
use reeve_wire::{
    agents::{Driver, Join},
    runner::RunnerStart,
};
use serde::{Deserialize, Serialize};

use super::{Agent, Gateway, Grants, Shell, joining::Origin};

/// On what terms the agents of one pipeline run work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Footing {
    pub shell: Shell,
    /// The choice of model.
    pub start: RunnerStart,
    /// How many child runs and delegations lie above.
    pub depth: i64,
    /// The scenario's agent whose rights and limits apply.
    pub principal: Option<String>,
    /// The id of the live agent that pays too, and with whose episode the work ends.
    pub payer: Option<String>,
    /// What shares the side file's `[budget]`, and since when. By default, what an agent that joined now would share.
    pub series: Option<(String, Timestamp)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub run: String,
    pub pipeline: String,
    pub stage: String,
    /// All that the model is told of its work.
    pub task: String,
    pub footing: Footing,
}

impl Gateway {
    /// Has the runner play an assignment under `name`. If that episode is live already, it is the answer.
    pub async fn assign(
        &self,
        environment: &Environment,
        scene: Arc<Scene>,
        name: &str,
        assignment: Assignment,
    ) -> Result<Agent, Error> {
        let (venue, name) = (self.venue(environment).await?, name.to_owned());
        let assigned = venue.custody.clone().spawn(async move {
            let _door = venue.door.lock().await;
            if let Some(live) = venue.agent(&name).await? {
                return Ok(live);
            }
            let payer = match &assignment.footing.payer {
                Some(id) => {
                    let gone = || Error::Conflict("the agent that started the pipeline has ended".into());
                    Some(venue.agent_with_id(id).await?.ok_or_else(gone)?)
                }
                None => None,
            };
            let mut join = Join::default();
            (join.driver, join.runner) = (Some(Driver::Runner), Some(assignment.footing.start.clone()));
            join.unattended = payer.as_ref().is_some_and(|payer| payer.client().unattended);
            let origin = Origin::Assigned { assignment: &assignment, scene, payer: payer.as_ref() };
            venue.enrol(&Actor::runner(), &name, join, origin).await?.begin(Vec::new()).await
        });
        assigned.await
    }

    /// The agent with this id, until its episode is closed.
    pub async fn live_agent(&self, environment: &Environment, id: &str) -> Result<Option<Agent>, Error> {
        self.venue(environment).await?.agent_with_id(id).await
    }
}

impl Shell {
    pub fn new(node: String, user: String, directory: Option<String>) -> Self {
        Self { node, user, directory }
    }

    /// Where one of the scenario's agents acts by default.
    pub fn of_participant(scene: &Scene, name: &str) -> Result<Self, Error> {
        let first = Grants::of(scene, name, None)?.shells.into_iter().next();
        first.ok_or_else(|| Error::Malformed(format!("`{name}` has no shell in any node")))
    }
}

impl Agent {
    pub fn assignment(&self) -> Option<&Assignment> {
        self.0.enrolment.assignment.as_ref()
    }

    /// The terms of a pipeline that it starts. None if it has no shell.
    pub fn footing_of_child(&self) -> Option<Footing> {
        let own = self.assignment().map(|it| &it.footing);
        let mut start = crate::runner::start_of(self.client(), self.parent());
        (start.listen, start.instructions) = (false, None);
        Some(Footing {
            shell: self.shells().first()?.clone(),
            start,
            depth: own.map_or(self.lineage().count() as i64, |own| own.depth + 1),
            principal: own.map_or_else(|| Some(self.name().to_owned()), |own| own.principal.clone()),
            payer: Some(self.id().to_owned()),
            series: None,
        })
    }
}
