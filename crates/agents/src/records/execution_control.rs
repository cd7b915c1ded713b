//! RAES's control of an execution service, carried out with the gateway's own controls.

use std::{sync::Arc, time::Duration};

use reeve_contracts::{
    Diagnostic, OperationKind, Receipt,
    participant::execution::{ExecutionAction as Action, ExecutionControl, Lifecycle},
};
use reeve_engine::{Actor, Environment, Error, Permission};
use reeve_wire::agents::{Control, Driver, Join};

use super::execution::Service;
use crate::{Agent, Gateway, gateway::Venue, runner, tools::Subject};

const ACTION: &str = "control-participant-execution";
const STALE: &str = "runtime.participant-execution-stale-generation";
const REJECTED: &str = "runtime.participant-execution-rejected";

impl Gateway {
    /// A control that cannot be carried out is an operation that fails. One of an unknown service is a refusal.
    pub async fn control_execution(
        &self,
        actor: &Actor,
        environment: &Environment,
        scope: &str,
        control: ExecutionControl,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        environment.authorize(actor, Permission::Submit, ACTION).await?;
        let asked = (ACTION, OperationKind::ParticipantAction, control.committed(scope));
        let record = self.engine().store().environment(environment.name().as_str()).await?;
        let Some(scenario) = record.and_then(|record| record.desired) else {
            return environment.refuse_execution_control(actor, asked).await;
        };
        let (venue, actor, scope, key) =
            (self.venue(environment).await?, actor.clone(), scope.to_owned(), key.map(str::to_owned));
        let controlled = venue.custody.clone().spawn(async move {
            let (scene, environment) = (venue.scene(scenario).await?, venue.environment());
            let Some(service) = Service::all(scene.scenario()).find(|service| service.scope == scope) else {
                return environment.refuse_execution_control(&actor, asked).await;
            };
            let (_turn, mut failure) = (venue.turns.take(Subject::Execution(scope.clone())).await, None);
            let work = async {
                let done = service.control(&venue, &actor, &control).await?;
                done.map_err(|(code, why)| {
                    Error::Conflict(failure.insert(Diagnostic::error(code, "participant", &scope, why)).message.clone())
                })
            };
            match (environment.attest(&actor, asked.clone(), key.as_deref(), work).await, failure) {
                (_, Some(why)) => environment.attest_failure(&actor, asked, key.as_deref(), why).await,
                (attested, None) => attested,
            }
        });
        controlled.await
    }
}

impl Service<'_> {
    /// The inner error is a code and its message.
    async fn control(
        &self,
        venue: &Arc<Venue>,
        actor: &Actor,
        control: &ExecutionControl,
    ) -> Result<Result<(), (&'static str, String)>, Error> {
        use Lifecycle::{Paused, Quiescent, Running, Stopped, Terminated};
        let (from, generation) =
            self.stored(venue).await?.map_or((Stopped, 0), |it| (it.observed_lifecycle, it.generation));
        let (to, next_generation) = match (control.action, from) {
            _ if control.expected_generation != generation => {
                return Ok(Err((STALE, format!("the service is at generation {generation}"))));
            }
            (Action::Start, Stopped) | (Action::Resume, Paused | Quiescent) => (Running, generation),
            (Action::Pause, Running) => (Paused, generation),
            (Action::Drain, Running | Paused) => (Quiescent, generation),
            (Action::Reset, Stopped | Running | Paused | Quiescent) => (Running, generation + 1),
            (Action::Teardown, Stopped | Running | Paused | Quiescent) => (Terminated, generation),
            (action, _) => return Ok(Err((REJECTED, format!("a service that is {from} cannot {action}")))),
        };
        match self.carry_out(venue, actor, control).await {
            Err(Error::Conflict(why) | Error::Malformed(why)) => Ok(Err((REJECTED, why))),
            done => {
                done?;
                venue
                    .write(self.record(to, next_generation, &format!("actor:{}", actor.id())).into_iter().collect())
                    .await
                    .map(Ok)
            }
        }
    }

    async fn carry_out(&self, venue: &Arc<Venue>, actor: &Actor, control: &ExecutionControl) -> Result<(), Error> {
        let agents = self.agents(venue).await?;
        let each = match control.action {
            Action::Start => None,
            Action::Pause | Action::Drain => Some(Control::Pause {}),
            Action::Resume => Some(Control::Resume {}),
            action => Some(Control::Abort {
                reason: Some(format!("its execution service had a {action}")),
                no_verdict: false,
            }),
        };
        for (agent, each) in agents.iter().zip(each.iter().cycle()) {
            venue.control(actor, agent.name(), each, &mut Default::default()).await?;
        }
        if let Some(seconds) = control.timeout_seconds {
            let drained = futures_util::future::join_all(agents.iter().map(Agent::drained));
            let late =
                |_| Error::Conflict(format!("calls were still running after {seconds} s; the service is paused"));
            tokio::time::timeout(Duration::from_secs(seconds.get()), drained).await.map_err(late)?;
        }
        for name in self.participants.iter().filter(|_| matches!(control.action, Action::Start | Action::Reset)) {
            let earlier = agents.iter().find(|agent| agent.name() == *name);
            let join = earlier.map_or_else(Join::default, |agent| agent.client().clone());
            let agent = venue.gateway.join(&Actor::runner(), venue.environment(), name, join).await?;
            if agent.driver() == Driver::Runner {
                runner::start(&agent);
            }
        }
        Ok(())
    }
}
