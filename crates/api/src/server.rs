use std::{sync::Arc, time::Duration};

use axum::Router;
use futures_util::Stream;
use reeve_agents::Gateway;
use reeve_builds::Builds;
use reeve_engine::{Actor, Engine, Error};
use reeve_pipelines::Pipelines;
use reeve_webhooks::Webhooks;
use tokio::net::{TcpListener, UnixListener};

use crate::{
    Limits, Tls, auth::Gate, connections::Connections, limits::Throttle, metrics::Traffic, reply::broken_off,
    router::router,
};

/// How long a shutdown waits for replies that are under way.
const REPLY_PATIENCE: Duration = Duration::from_secs(5);

/// An engine's API, on any number of listeners. Clones share it.
#[derive(Debug, Clone)]
pub struct Server {
    pub(crate) engine: Engine,
    pub(crate) gateway: Gateway,
    pub(crate) pipelines: Pipelines,
    pub(crate) builds: Builds,
    pub(crate) webhooks: Webhooks,
    pub(crate) connections: Connections,
    pub(crate) limits: Limits,
    pub(crate) throttle: Arc<Throttle>,
    pub(crate) traffic: Traffic,
}

impl Server {
    pub fn new(engine: Engine) -> Self {
        Self::with_limits(engine, Limits::default())
    }

    pub fn with_limits(engine: Engine, limits: Limits) -> Self {
        let gateway = Gateway::new(engine.clone());
        let pipelines = Pipelines::new(gateway.clone());
        Self {
            builds: Builds::new(pipelines.clone()),
            webhooks: Webhooks::new(pipelines.clone()),
            pipelines,
            gateway,
            engine,
            connections: Connections::default(),
            limits,
            throttle: Throttle::new(&limits).into(),
            traffic: Traffic::default(),
        }
    }

    /// Takes up the episodes, pipeline runs, builds and deliveries that other engines leave.
    pub async fn resume_agents(&self) -> Result<(), Error> {
        self.gateway.resume().await?;
        self.pipelines.take_up().await?;
        let (builds, webhooks) = (self.builds.clone(), self.webhooks.clone());
        let take_up = move || {
            let (builds, webhooks) = (builds.clone(), webhooks.clone());
            async move { builds.take_up().await.and(webhooks.take_up().await) }
        };
        self.gateway.at_each_adoption("builds and deliveries", take_up).await
    }

    /// The routes, for a caller with a server of its own. Only health, webhooks and the dashboard's files need no token.
    pub fn router(&self) -> Router {
        router(self.clone(), Gate::Token)
    }

    /// Serves the holders of tokens, in the background.
    pub fn listen(&self, listener: TcpListener) {
        tokio::spawn(self.connections.clone().serve_network(listener, None, self.limits, self.router()));
    }

    /// The same over TLS.
    pub fn listen_with_tls(&self, listener: TcpListener, tls: Tls) {
        tokio::spawn(self.connections.clone().serve_network(listener, Some(tls), self.limits, self.router()));
    }

    /// Serves the user `uid` as the engine's owner, with no token, in the background. Other users are turned away.
    pub fn listen_for_owner(&self, listener: UnixListener, uid: u32) {
        tokio::spawn(self.connections.clone().serve_owner(listener, uid, router(self.clone(), Gate::Owner)));
    }

    /// Resolves once there is neither client nor work. From that moment no client is admitted.
    pub async fn deserted(&self) {
        self.deserted_after(async || {}).await;
    }

    /// [`deserted`](Self::deserted), but only once `duty` has resolved with no client coming meanwhile.
    pub async fn deserted_after(&self, duty: impl AsyncFn()) {
        loop {
            let lull = self.connections.lull().await;
            duty().await;
            self.engine.idle().await;
            if self.connections.close_if_still(lull) {
                return;
            }
        }
    }

    /// Refuses new work, lets what is in flight settle while its callers watch, and closes the listeners and the store.
    pub async fn shutdown(&self) {
        self.engine.begin_shutdown();
        self.engine.idle().await;
        self.connections.close();
        if tokio::time::timeout(REPLY_PATIENCE, self.connections.lull()).await.is_err() {
            tracing::warn!("some replies were not delivered");
        }
        self.engine.shutdown().await;
    }

    /// Resolves, with the reason, when a stream that `actor` opened must end.
    pub(crate) async fn dismissal(&self, actor: &Actor) -> Error {
        tokio::select! {
            () = self.connections.closing().cancelled() => Error::ShuttingDown,
            () = self.engine.lapse() => Error::TakenOver,
            why = self.engine.lapse_of(actor) => why,
        }
    }

    /// `items`, [broken off](broken_off) at the actor's [dismissal](Self::dismissal).
    pub(crate) fn until_dismissal<T>(
        self,
        actor: Actor,
        items: impl Stream<Item = Result<T, Error>>,
    ) -> impl Stream<Item = Result<T, Error>> {
        broken_off(items, async move { self.dismissal(&actor).await })
    }

    /// Awaits `work` for at most `patience`, and not past the server's closing.
    pub(crate) async fn within<T>(&self, patience: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.connections.closing().run_until_cancelled(tokio::time::timeout(patience, work)).await?.ok()
    }
}
