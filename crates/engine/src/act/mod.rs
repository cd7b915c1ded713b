//! Acts: the short operations that are not plans.
//!
//! An act is admitted, audited and moved through ADR-104's states like any operation, but by default in a queue of
//! its own, so it never waits for a build. It decides in `perform`, and all that it decided is written in the
//! transaction that ends it. So one that a crash interrupted has had no effect, and is performed again.

mod orphans;
mod resolution;

use std::collections::BTreeSet;

use reeve_contracts::{Address, Diagnostic, OperationId, OperationKind, OperationState};
use reeve_store::Conclusion;
use reeve_wire::Request;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error, Permission, episodes,
    error::rejected,
    execution::Turn,
    job::Queue,
    now,
    runs::{RunAct, Steer},
};

/// What an act is to do. It is stored in clear, so it holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub(crate) enum Act {
    /// Remove those of these that are orphans.
    Collect {
        addresses: BTreeSet<Address>,
    },
    Run(RunAct),
    /// Accept the snapshot after this indeterminate operation.
    Resolve {
        id: OperationId,
    },
    Episode(episodes::Move),
    Control(episodes::Motion),
    /// Nothing: a layer above the engine has done the work, and this is its record.
    Attest {
        /// Its own word in the history, if it has one.
        request: Option<Request>,
    },
    /// The same, for work that could not be done.
    AttestFailure {
        request: Option<Request>,
        why: Diagnostic,
    },
}

impl Act {
    pub(crate) fn queue(&self) -> Queue {
        match self {
            Self::Collect { .. } => Queue::Plans,
            Self::Episode(_) | Self::Control(_) | Self::Attest { .. } | Self::AttestFailure { .. } => Queue::Acts,
            Self::Run(act) => act.queue(),
            Self::Resolve { .. } => Queue::Acts,
        }
    }

    /// What the history calls it.
    pub(crate) fn request(&self, kind: OperationKind) -> Request {
        match self {
            Self::Collect { .. } => Request::Gc,
            Self::Resolve { .. } => Request::Resolve,
            Self::Run(RunAct::Start { .. }) => Request::StartRun,
            Self::Run(RunAct::Steer { steer, .. }) => match steer {
                Steer::Stop | Steer::StopAtOnce | Steer::GiveUp(_) => Request::StopRun,
                Steer::Pause => Request::PauseRun,
                Steer::Resume => Request::ResumeRun,
                Steer::Fire(_) => Request::FireInject,
            },
            Self::Run(RunAct::Cancel { .. } | RunAct::ReconcileTimeouts) => Request::Raes,
            // The gateway and the runner make these too, so the route does not name them.
            Self::Episode(_) => Request::Episode,
            Self::Control(_) => Request::Control,
            Self::Attest { request } | Self::AttestFailure { request, .. } => match (request, kind) {
                (Some(own), _) => *own,
                // The control of an execution service.
                (None, OperationKind::ParticipantAction) => Request::Raes,
                (None, _) => Request::Control,
            },
        }
    }

    /// One that has an effect outside the store must ask [`Turn::was_interrupted`] before it has it again.
    async fn perform(&self, turn: &Turn<'_>) -> Result<Conclusion, Error> {
        match self {
            Self::Collect { addresses } => orphans::discard(turn.environment, addresses).await,
            Self::Run(act) => act.perform(turn).await,
            Self::Resolve { id } => resolution::perform(turn, *id).await,
            Self::Episode(asked) => asked.perform(turn).await,
            Self::Control(motion) => motion.perform(turn).await,
            Self::AttestFailure { why, .. } => Ok(Conclusion::unchanged(OperationState::Failed, vec![why.clone()])),
            Self::Attest { .. } => Ok(Conclusion::succeeded(Vec::new(), Vec::new())),
        }
    }
}

/// A request for an act, as [`Environment::petition`](crate::Environment::petition) admits it.
pub(crate) struct Petition<'a> {
    pub(crate) act: Act,
    /// What the audit log calls it. Each route has its own, so that one key cannot serve two.
    pub(crate) action: &'static str,
    pub(crate) permission: Permission,
    pub(crate) kind: OperationKind,
    /// What the operation's context commits to.
    pub(crate) request: Value,
    pub(crate) run_id: Option<&'a str>,
    pub(crate) parent: Option<OperationId>,
}

impl Petition<'_> {
    pub(crate) fn new(act: Act, action: &'static str, kind: OperationKind, request: Value) -> Self {
        Self { act, action, permission: Permission::Submit, kind, request, run_id: None, parent: None }
    }
}

impl Turn<'_> {
    /// Whether an earlier worker began this operation, and did not end it.
    pub(crate) fn was_interrupted(&self) -> bool {
        self.record.status.state == OperationState::Running
    }
}

pub(crate) async fn take_up(turn: &Turn<'_>, act: &Act) -> Result<(), Error> {
    let Turn { environment, lease, record, .. } = turn;
    let (store, lane) = (environment.store(), environment.lane());
    if !turn.was_interrupted() {
        let started = store.leave_queue(lease, record.number, OperationState::Running, now()).await?;
        lane.committed();
        if started.is_none() {
            return Ok(());
        }
    }
    let conclusion = match act.perform(turn).await {
        Ok(conclusion) => conclusion,
        Err(error @ (Error::ShuttingDown | Error::StoreAway(_))) => return Err(error),
        // Left running, it would hold up every act behind it.
        Err(error) => Conclusion::unchanged(OperationState::Failed, vec![rejected("", error.to_string())]),
    };
    tracing::info!(state = %conclusion.state, "ended");
    store.conclude(lease, record.number, now(), conclusion).await?;
    lane.committed();
    Ok(())
}
