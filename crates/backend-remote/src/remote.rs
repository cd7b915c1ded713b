//! The [`Backend`] whose every method is a call to a program.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError, RwLock},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use reeve_backend::{
    Backend, Change, Command, Error, Evaluator, Hints, Holding, Intent, LogStream, Observed, Orchestrator,
    ParticipantRuntime, PlanProvisioner, Prepared, Presence, Process, Progress, Proposal, Realized, Scope, async_trait,
    protocol::{Call, Done, calls::*},
};
use reeve_contracts::{Address, Json, Target};

use crate::{
    Program,
    connection::Ticket,
    session::{Patience, Session},
    streams,
};

type Attempt = Shared<BoxFuture<'static, Result<Arc<Session>, Error>>>;

/// A backend in another process. One that is lost is started again by the next call, and the last clone ends it.
#[derive(Clone)]
pub struct Remote(Arc<Inner>);

struct Inner {
    program: Program,
    patience: Patience,
    /// The latest attempt to start the program. Calls that find it under way share its outcome.
    attempt: Mutex<Attempt>,
    /// The latest session that began, for the methods that cannot wait for one.
    latest: RwLock<Arc<Session>>,
}

impl Remote {
    /// Starts the program, and learns what it builds.
    pub async fn start(program: Program) -> Result<Self, Error> {
        Self::start_with(program, Patience::default()).await
    }

    pub async fn start_with(program: Program, patience: Patience) -> Result<Self, Error> {
        let attempt = Session::begin(program.clone(), patience).boxed().shared();
        let latest = attempt.clone().await?.into();
        Ok(Self(Arc::new(Inner { program, patience, attempt: attempt.into(), latest })))
    }

    /// The running program, which is started again if need be.
    pub(crate) async fn session(&self) -> Result<Arc<Session>, Error> {
        let Inner { program, patience, attempt, latest } = &*self.0;
        let attempt = {
            let mut attempt = attempt.lock().unwrap_or_else(PoisonError::into_inner);
            if attempt.peek().is_some_and(|ended| !ended.as_ref().is_ok_and(|session| !session.connection.is_lost())) {
                *attempt = Session::begin(program.clone(), *patience).boxed().shared();
            }
            attempt.clone()
        };
        let session = attempt.await?;
        *latest.write().unwrap_or_else(PoisonError::into_inner) = session.clone();
        Ok(session)
    }

    fn latest(&self) -> Arc<Session> {
        self.0.latest.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn if_it_answers<C: Call>(&self) -> Option<&Self> {
        self.latest().answers::<C>().then_some(self)
    }

    /// A session in which nothing that was given up is still at work on `scope`, if the program answers a `C`.
    async fn ready_for<C: Call>(&self, scope: &Scope) -> Result<Option<Arc<Session>>, Error> {
        self.session().await?.connection.quiesce(scope, self.0.patience.to_cancel).await;
        Ok(Some(self.session().await?).filter(|session| session.answers::<C>()))
    }

    /// `None` if the program does not answer this call.
    async fn ask<C: Call>(&self, scope: &Scope, call: C, progress: Progress) -> Result<Option<C::Answer>, Error> {
        let Some(session) = self.ready_for::<C>(scope).await? else { return Ok(None) };
        session.connection.call(Some(scope), &call, progress).await.map(Some)
    }

    pub(crate) async fn offer<C: Call>(&self, scope: &Scope, call: C) -> Result<Option<C::Answer>, Error> {
        self.ask(scope, call, Progress::default()).await
    }

    /// `what` completes "this backend cannot …".
    pub(crate) async fn require<C: Call>(&self, scope: &Scope, call: C, what: &str) -> Result<C::Answer, Error> {
        self.offer(scope, call).await?.ok_or_else(|| Error::unsupported(what))
    }

    async fn open<C: Call<Answer = Done>>(&self, scope: &Scope, call: C, what: &str) -> Result<Ticket, Error> {
        let session = self.ready_for::<C>(scope).await?.ok_or_else(|| Error::unsupported(what))?;
        // A command changes no resource, so one that is given up need not be waited for.
        Ok(session.connection.open(None, &call, Progress::default()).await?.0)
    }
}

#[async_trait]
impl Backend for Remote {
    fn target(&self) -> Target {
        self.latest().target.clone()
    }

    fn operator_options(&self) -> Vec<String> {
        self.latest().operator_options.clone()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let (wanted, held, observed) = (proposal.wanted.to_vec(), proposal.held.clone(), proposal.observed.clone());
        let call = Prepare { scope: scope.clone(), wanted, held, observed, options: proposal.options.clone() };
        Ok(self.offer(scope, call).await?.unwrap_or_default())
    }

    async fn begin(&self, scope: &Scope, shared: &Json) -> Result<(), Error> {
        self.offer(scope, Begin { scope: scope.clone(), shared: shared.clone() }).await.map(drop)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let call = Apply { scope: scope.clone(), change: change.clone() };
        self.ask(scope, call, change.progress.clone()).await?.ok_or_else(|| Error::unsupported("make one resource"))
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let call = Start { scope: scope.clone(), change: change.clone() };
        Ok(self.ask(scope, call, change.progress.clone()).await?.unwrap_or_default())
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        let call = Delete { scope: scope.clone(), holding: holding.clone() };
        self.require(scope, call, "delete one resource").await.map(drop)
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.observe_all(scope, &[intent]).await.swap_remove(0)
    }

    async fn observe_all(&self, scope: &Scope, intents: &[&Intent]) -> Vec<Observed> {
        let call = Observe { scope: scope.clone(), intents: intents.iter().copied().cloned().collect() };
        let why = match self.require(scope, call, "observe").await {
            Ok(seen) if seen.len() == intents.len() => return seen,
            Ok(seen) => format!("the backend gave {} answers for {} resources", seen.len(), intents.len()),
            Err(error) => error.to_string(),
        };
        vec![Presence::Unknown(why).into(); intents.len()]
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        self.require(scope, List { scope: scope.clone() }, "list what it built").await
    }

    async fn discard(&self, scope: &Scope, address: &Address) -> Result<(), Error> {
        let call = Discard { scope: scope.clone(), address: address.clone() };
        self.require(scope, call, "remove what it has no intent for").await.map(drop)
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        self.offer(scope, Release { scope: scope.clone() }).await.map(drop)
    }

    async fn exec(&self, scope: &Scope, node: &str, command: Command) -> Result<Process, Error> {
        let call = Exec { scope: scope.clone(), node: node.to_owned(), command };
        self.open(scope, call, "run commands in a node").await.map(streams::process)
    }

    async fn logs(&self, scope: &Scope, node: Option<&str>) -> Result<LogStream, Error> {
        let call = Logs { scope: scope.clone(), node: node.map(str::to_owned) };
        self.open(scope, call, "show a node's logs").await.map(streams::logs)
    }

    fn builds_outages(&self) -> bool {
        self.latest().builds_outages
    }

    async fn watch(&self, scope: &Scope) -> Result<Hints, Error> {
        self.open(scope, Watch { scope: scope.clone() }, "watch for drift").await.map(streams::hints)
    }

    fn hints_at_all_drift(&self) -> bool {
        self.latest().hints_at_all_drift
    }

    fn plan_provisioner(&self) -> Option<&dyn PlanProvisioner> {
        Some(self.if_it_answers::<ApplyPlan>()?)
    }

    fn orchestrator(&self) -> Option<&dyn Orchestrator> {
        Some(self.if_it_answers::<Orchestrate>()?)
    }

    fn evaluator(&self) -> Option<&dyn Evaluator> {
        Some(self.if_it_answers::<Evaluate>()?)
    }

    fn participant_runtime(&self) -> Option<&dyn ParticipantRuntime> {
        Some(self.if_it_answers::<Episode>()?)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.0.program).finish()
    }
}
