//! Finding an environment's owner, for the requests that only it can answer.

use reeve_contracts::Digest;
use reeve_store::{Ownership, ReplicaRecord};
use tokio::sync::watch;

use crate::{Engine, Environment, Error};

#[derive(Debug)]
pub enum Owner {
    /// This engine, or nobody because there is no such environment.
    Here,
    Elsewhere(Peer),
}

/// Another replica, for as long as its lease lasts.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Peer {
    pub id: String,
    pub url: String,
    /// See [`ReplicaConfig::certificate`](super::ReplicaConfig::certificate).
    pub certificate: Option<String>,
    /// Subscribed to before its lease was seen to last.
    departures: watch::Receiver<()>,
}

impl Environment {
    /// Who works here. If nobody does, it waits for as long as a takeover may last.
    pub async fn owner(&self) -> Result<Owner, Error> {
        if self.is_owned() {
            return Ok(Owner::Here);
        }
        let (mut adoptions, mut site) = (self.engine.adoptions(), None);
        let find = async {
            let mut progress = None;
            loop {
                let current = self.engine.environment(self.name.clone());
                if current.is_owned() {
                    return Ok(Owner::Here);
                }
                let departures = self.engine.replica().departures.subscribe();
                match self.store().ownership(self.name.as_str()).await? {
                    None => return Ok(Owner::Here),
                    // The answer to its claim is on the way.
                    Some(Ownership::Held(owner)) if self.engine.has_id(&owner.id) => {}
                    Some(Ownership::Held(ReplicaRecord { id, url: Some(url), certificate })) => {
                        return Ok(Owner::Elsewhere(Peer { id, url, certificate, departures }));
                    }
                    // The engine of one command, which leaves with it.
                    Some(Ownership::Held(_)) => {}
                    Some(Ownership::Vacant { site: last }) => {
                        site = last;
                        self.engine.replica().want(&self.name);
                    }
                }
                // A name that a caller made up gets no lane, so the first look comes before the subscription.
                let Some(progress) = &mut progress else {
                    progress = Some(self.lane().progress());
                    continue;
                };
                tokio::select! {
                    _ = progress.changed() => {}
                    _ = adoptions.changed() => {}
                    () = self.engine.closing().cancelled() => return Err(Error::ShuttingDown),
                }
            }
        };
        let found = tokio::time::timeout(self.engine.takeover_time(), find).await;
        found.unwrap_or_else(|_| Err(Error::Ownerless { environment: self.name.clone(), site }))
    }

    /// Has this engine claim the environment, if nobody owns it. Should that fail, any replica finds it in time.
    pub(crate) async fn find_an_owner(&self) {
        if !self.is_owned()
            && let Ok(Some(Ownership::Vacant { .. })) = self.store().ownership(self.name.as_str()).await
        {
            self.engine.replica().want(&self.name);
        }
    }
}

impl Engine {
    /// The id under which other replicas know this one now. With SQLite there is none.
    pub fn replica_id(&self) -> Option<String> {
        self.tenure().lease.clone()
    }

    /// The longest that an environment goes without an owner, while a replica that may own it is running.
    pub fn takeover_time(&self) -> std::time::Duration {
        self.config().replica.lease * 2
    }

    /// Resolves once the lease of `peer` has ended. It is safe to cancel.
    pub async fn departure_of(&self, peer: &Peer) {
        let mut departures = peer.departures.clone();
        while departures.changed().await.is_ok() {
            // A client that stops reading stops this future too, which must not then be holding a connection.
            let (store, id) = (self.store().clone(), peer.id.clone());
            if let Ok(Ok(false)) = tokio::spawn(async move { store.is_member(&id).await }).await {
                return;
            }
        }
    }

    /// Resolves once the lease that this engine holds now has lapsed. With SQLite it never does.
    pub fn lapse(&self) -> impl Future<Output = ()> + use<> {
        let warrant = self.tenure().warrant.clone();
        async move { warrant.during(std::future::pending()).await.unwrap_or(()) }
    }

    /// A signature that only the replicas of this store can make.
    pub fn vouch(&self, statement: &str) -> Digest {
        self.store().keyed_digest(format!("replica\0{statement}").as_bytes())
    }

    fn has_id(&self, id: &str) -> bool {
        self.replica_id().is_some_and(|own| own == id)
    }
}
