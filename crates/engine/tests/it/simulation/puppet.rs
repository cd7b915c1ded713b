//! A backend whose every effect waits for the director. It looks at a simulated world, or is blind.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard},
};

use reeve_backend::{Backend, Change, Error, Holding, Intent, Observed, Presence, Realized, Scope, async_trait};
use reeve_backend_sim::SimBackend;
use reeve_contracts::{Address, Target};
use tokio::sync::{Notify, oneshot};

#[derive(Debug, Clone)]
pub(super) enum Ask {
    Apply(Change),
    Start(Change),
    Delete(Holding),
    Release,
}

/// `None` makes the backend panic.
pub(super) type Reply = Option<Result<Realized, Error>>;

/// A call that the engine has made.
pub(super) struct Call {
    pub(super) ask: Ask,
    pub(super) scope: Scope,
    pub(super) reply: oneshot::Sender<Reply>,
}

#[derive(Default)]
pub(super) struct Stage {
    /// In the order made.
    pub(super) waiting: Vec<Call>,
    pub(super) calls_made: usize,
    pub(super) blind: bool,
    /// The latest that the world has seen.
    pub(super) scope: Option<Scope>,
}

#[derive(Clone, Default)]
pub(super) struct Puppet {
    pub(super) world: SimBackend,
    stage: Arc<Mutex<Stage>>,
    called: Arc<Notify>,
}

impl Ask {
    pub(super) fn address(&self) -> Option<&Address> {
        match self {
            Self::Apply(change) | Self::Start(change) => Some(&change.intent.resource.address),
            Self::Delete(holding) => Some(&holding.latest().resource.address),
            Self::Release => None,
        }
    }
}

impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply(change) => write!(f, "apply ({})", change.effect),
            Self::Start(_) => f.write_str("start"),
            Self::Delete(_) => f.write_str("delete"),
            Self::Release => f.write_str("release"),
        }?;
        self.address().map_or(Ok(()), |address| write!(f, " {address}"))
    }
}

impl Puppet {
    pub(super) fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap()
    }

    /// Whether the engine still waits for the answer to any call.
    pub(super) fn is_awaited(&self) -> bool {
        self.stage().waiting.iter().any(|call| !call.reply.is_closed())
    }

    pub(super) async fn until_awaited(&self) {
        while !self.is_awaited() {
            self.called.notified().await;
        }
    }

    /// Has a call's effect on the world, which refuses it if a later engine has been there.
    pub(super) async fn perform(&self, ask: &Ask, scope: &Scope) -> Result<Realized, Error> {
        match ask {
            Ask::Apply(change) => self.world.apply(scope, change).await,
            Ask::Start(change) => self.world.start(scope, change).await,
            Ask::Delete(holding) => self.world.delete(scope, holding).await.map(|()| Realized::default()),
            Ask::Release => self.world.release(scope).await.map(|()| Realized::default()),
        }
    }

    async fn ask(&self, scope: &Scope, ask: Ask) -> Result<Realized, Error> {
        let (reply, answer) = oneshot::channel();
        {
            let mut stage = self.stage();
            stage.waiting.push(Call { ask, scope: scope.clone(), reply });
            stage.calls_made += 1;
            stage.scope = Some(scope.clone());
        }
        self.called.notify_one();
        answer.await.unwrap().unwrap_or_else(|| std::panic::resume_unwind(Box::new(())))
    }
}

#[async_trait]
impl Backend for Puppet {
    fn target(&self) -> Target {
        self.world.target()
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.ask(scope, Ask::Apply(change.clone())).await
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        self.ask(scope, Ask::Start(change.clone())).await
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        self.ask(scope, Ask::Delete(holding.clone())).await.map(drop)
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        self.ask(scope, Ask::Release).await.map(drop)
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        self.world.list(scope).await
    }

    async fn discard(&self, scope: &Scope, address: &Address) -> Result<(), Error> {
        self.world.discard(scope, address).await
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        let seen = self.world.observe(scope, intent).await;
        let mut stage = self.stage();
        stage.scope = Some(scope.clone());
        if stage.blind { Presence::Unknown("the backend is blind".into()).into() } else { seen }
    }
}
