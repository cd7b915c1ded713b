//! Leases and claims, which only PostgreSQL has.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join_all;
use reeve_store::{Adoption, Claimant, Membership, Notice, Ownership, ReplicaRecord};

use super::*;

const LONG: Duration = Duration::from_hours(1);

struct Replica {
    record: ReplicaRecord,
    site: String,
    roaming: Vec<String>,
    membership: Membership,
}

impl Replica {
    async fn join(store: &Store, id: &str) -> Self {
        let record = ReplicaRecord { id: id.into(), url: Some(format!("http://{id}")), certificate: None };
        let mut membership = store.membership().await.unwrap();
        assert!(membership.renew(&record, LONG).await.unwrap());
        Self { record, site: id.into(), roaming: vec!["sim".into()], membership }
    }

    async fn claim(&mut self, most: u64) -> Vec<Adoption> {
        let claimant = Claimant { replica: &self.record, site: &self.site, roaming: &self.roaming };
        self.membership.claim(claimant, None, most).await.unwrap()
    }

    async fn run_out(&mut self) {
        assert!(self.membership.renew(&self.record, Duration::ZERO).await.unwrap());
        self.membership.end_expired().await.unwrap();
    }
}

#[tokio::test]
async fn an_environment_moves_only_when_its_lease_has_run_out_and_its_former_owner_then_writes_nothing() {
    let Some(home) = Home::postgres().await else { return };
    let store = home.open().await.unwrap();
    let (mut first, mut second) = (Replica::join(&store, "first").await, Replica::join(&store, "second").await);
    let run = Running::start(&store, 1).await;
    assert_eq!(first.claim(1).await[0].lease, run.lease, "a first claim keeps the fence that a draft was made under");
    second.membership.end_expired().await.unwrap();
    assert_eq!(second.claim(1).await, []);
    assert_eq!(store.ownership(LAB).await.unwrap(), Some(Ownership::Held(first.record.clone())));

    first.run_out().await;
    assert!(!first.membership.renew(&first.record, LONG).await.unwrap(), "a lease that has ended stays so");
    assert_eq!(store.ownership(LAB).await.unwrap(), Some(Ownership::Vacant { site: Some("first".into()) }));
    let adoption = second.claim(1).await.remove(0);
    assert!(adoption.has_work && !adoption.has_run && adoption.lease.fence() > run.lease.fence());
    assert!(matches!(run.append(Batch::default()).await, Err(Error::Fenced)));
    assert!(matches!(store.admit_as_owner(&run.lease, operation(2)).await, Err(Error::Fenced)));
    assert!(matches!(store.admit(operation(2)).await, Ok(Admission::Stored(_))));
}

#[tokio::test]
async fn what_is_built_on_one_host_waits_for_its_own_site_until_it_holds_nothing() {
    let Some(home) = Home::postgres().await else { return };
    let store = home.open().await.unwrap();
    let (mut first, mut other) = (Replica::join(&store, "first").await, Replica::join(&store, "other").await);
    other.roaming.clear();
    let mut run = Running::start(&store, 1).await;
    first.claim(1).await;
    run.intend("a node").await;
    first.run_out().await;
    assert_eq!(other.claim(1).await, []);

    let mut again = Replica { site: first.site, roaming: Vec::new(), ..Replica::join(&store, "again").await };
    run.lease = again.claim(1).await.remove(0).lease;
    run.conclude(OperationState::Failed, Batch { retracted: vec![web()], ..Batch::default() }).await.unwrap();
    again.membership.resign("again").await.unwrap();
    assert_eq!(other.claim(1).await.len(), 1);
}

#[tokio::test]
async fn replicas_that_claim_together_never_get_the_same_environment() {
    let Some(home) = Home::postgres().await else { return };
    let store = home.open().await.unwrap();
    for id in 0..60 {
        let _ = store.admit(NewOperation { environment: format!("lab-{id}"), ..operation(id) }).await.unwrap();
    }
    let claim_all = async |id| {
        let (mut replica, mut names) = (Replica::join(&store, id).await, Vec::new());
        while let claimed @ [_, ..] = replica.claim(3).await.as_slice() {
            names.extend(claimed.iter().map(|adoption| adoption.name.clone()));
        }
        names
    };
    let claimed = join_all(["a", "b", "c", "d"].map(claim_all)).await.concat();
    assert_eq!((claimed.len(), BTreeSet::from_iter(&claimed).len()), (60, 60));
}

#[tokio::test]
async fn a_replica_hears_what_is_committed_in_its_own_store_and_in_no_other() {
    let (Some(home), Some(next_door)) = (Home::postgres().await, Home::postgres().await) else { return };
    let (store, neighbour) = (home.open().await.unwrap(), next_door.open().await.unwrap());
    let mut listener = Replica::join(&store, "listener").await.membership;
    let _ = neighbour.admit(NewOperation { environment: "next-door".into(), ..operation(1) }).await.unwrap();
    let _ = store.admit(operation(1)).await.unwrap();
    Replica::join(&store, "leaver").await.membership.resign("leaver").await.unwrap();
    for expected in [Notice::Changed(LAB.into()), Notice::Admitted(LAB.into()), Notice::Departed] {
        assert_eq!(listener.notice().await.unwrap(), expected);
    }
}
