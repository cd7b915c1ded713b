//! What counts against a quota, and when it is given back.

use futures_util::future::join_all;
use reeve_store::{Charge, Charged, Excess, TokenRecord};

use super::*;

async fn issue(store: &Store) {
    let token = TokenRecord {
        id: "t".into(),
        actor: "ann".into(),
        role: Role::Operator,
        environment: None,
        controls: None,
        quota: None,
        created_at: NOW,
        expires_at: None,
        revoked_at: None,
    };
    store.add_token(Digest::of(b"t"), &token, audit("create-token")).await.unwrap();
}

/// For a node by each of the letters in `names`, with room for four nodes in three environments.
fn charge(names: &str) -> Charge {
    let nodes = names.chars().map(|name| (format!("provision.node.{name}").parse().unwrap(), 1)).collect();
    Charge { token: "t".into(), nodes, is_whole: true, most_environments: Some(3), most_nodes: Some(4), deadline: None }
}

async fn ask(store: &Store, environment: &str, charge: Charge) -> Result<OperationNumber, Excess> {
    let operation = operation_in(environment, getrandom::u64().unwrap().into());
    match store.admit(NewOperation { charge: Some(charge), ..operation }).await.unwrap() {
        Admission::Stored(number) => Ok(number),
        Admission::OverQuota(excess) => Err(excess),
        other => panic!("{other:?}"),
    }
}

/// Ends an operation that leaves something in the environment.
async fn end(store: &Store, number: OperationNumber, state: OperationState) {
    let lease = store.environment(LAB).await.unwrap().unwrap().lease();
    store.leave_queue(&lease, number, OperationState::Running, NOW).await.unwrap();
    let run = Running { store: store.clone(), lease, number };
    run.intend("something").await;
    run.conclude(state, Batch::default()).await.unwrap();
}

#[tokio::test]
async fn requests_that_race_through_replicas_get_no_more_than_the_quota() {
    for (names, admitted) in
        [("a", Charged { environments: 3, nodes: 3 }), ("ab", Charged { environments: 2, nodes: 4 })]
    {
        let (home, store) = open().await;
        issue(&store).await;
        let replica = if store.is_shared() { home.open().await.unwrap() } else { store.clone() };
        let race = async |n: usize| ask([&store, &replica][n % 2], &format!("lab-{n}"), charge(names)).await;
        // Connections that are open already start closer together.
        join_all((0..12).map(|n| [&store, &replica][n % 2].remove_environment(["a", "b", "c"][n % 3], audit(""))))
            .await;
        let stored = join_all((0..24).map(race)).await.iter().flatten().count();
        assert_eq!((stored as u64, store.charged().await.unwrap()["t"]), (admitted.environments, admitted));
        assert_eq!(store.environments().await.unwrap().len(), stored);
    }
}

#[tokio::test]
async fn nodes_count_until_a_whole_scenario_has_replaced_them() {
    let (_home, store) = open().await;
    issue(&store).await;
    let nodes = async || store.charged().await.unwrap()["t"].nodes;
    end(&store, ask(&store, LAB, charge("abc")).await.unwrap(), OperationState::Succeeded).await;
    let partial = Charge { is_whole: false, ..charge("de") };
    assert_eq!(ask(&store, LAB, partial).await, Err(Excess::Nodes { most: 4, here: 5, elsewhere: 0 }));

    end(&store, ask(&store, LAB, charge("de")).await.unwrap(), OperationState::Failed).await;
    assert_eq!(nodes().await, 5);
    assert_eq!(ask(&store, LAB, charge("f")).await, Err(Excess::Nodes { most: 4, here: 6, elsewhere: 0 }));
    assert_eq!(ask(&store, "other", charge("a")).await, Err(Excess::Nodes { most: 4, here: 1, elsewhere: 5 }));
    end(&store, ask(&store, LAB, charge("de")).await.unwrap(), OperationState::Succeeded).await;
    assert_eq!(nodes().await, 2);
}

#[tokio::test]
async fn a_deadline_is_not_put_off_and_goes_with_an_operation_that_built_nothing() {
    let (_home, store) = open().await;
    issue(&store).await;
    let by = |micros| Charge { deadline: Some(Timestamp::from_micros(micros)), ..charge("a") };
    let queued = [ask(&store, LAB, by(5)).await.unwrap(), ask(&store, LAB, by(9)).await.unwrap()];
    let lease = store.environment(LAB).await.unwrap().unwrap().lease();
    for number in queued {
        assert_eq!(store.next_expiry().await.unwrap(), Some((LAB.into(), Timestamp::from_micros(5))));
        store.leave_queue(&lease, number, OperationState::Cancelled, NOW).await.unwrap();
    }
    assert_eq!((store.next_expiry().await.unwrap(), store.charged().await.unwrap()), Default::default());
}
