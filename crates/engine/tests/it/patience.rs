//! Time limits, retries, and going on after a fault of the store.
//!
//! The simulated backend answers at once or never, so no load can make a limit run out on a call that answers.

use std::time::Duration;

use reeve_backend_sim::{
    Call::{Apply, Delete, Start},
    Fault,
};
use reeve_contracts::{OperationState::*, Status};
use reeve_engine::{Actor, Backoff, Directions, Error, Happening, Order};
use serde_json::json;

use crate::lab::*;

const BRIEF: Duration = Duration::from_millis(1);

async fn hasty() -> Lab {
    Lab::configured(|mut config| {
        config.call_backoff = Backoff { first: BRIEF, longest: BRIEF };
        config.store_backoff = config.call_backoff;
        config
    })
    .await
}

async fn up_with(lab: &Lab, direct: impl FnOnce(&mut Directions)) -> Status {
    let mut order = Order::from(desired(&shop()));
    direct(&mut order.directions);
    lab.settle(lab.env.up(&Actor::owner(), order, None, None).await.unwrap()).await
}

fn applies_of(lab: &Lab, address: &str) -> usize {
    lab.calls().iter().filter(|(call, at)| (*call, at.as_str()) == (Apply, address)).count()
}

#[test]
fn pauses_double_up_to_the_longest() {
    let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(5) };
    assert_eq!([1, 2, 3, 4, u32::MAX].map(|failures| backoff.pause(failures).as_secs()), [1, 2, 4, 5, 5]);
}

#[tokio::test]
async fn a_transient_error_is_retried_unasked_and_the_retry_is_an_event() {
    let lab = hasty().await;
    lab.sim.inject(Apply, &at(ROWS), Fault::Transient);
    let id = succeeded(lab.try_up(&shop()).await).operation_id;
    assert_eq!(applies_of(&lab, ROWS), 2);
    let events = lab.follow(id, |_| false).await.into_iter();
    let retries: Vec<_> = events.filter(|event| matches!(event.happening, Happening::Retrying { .. })).collect();
    let expected = Happening::Retrying { retry: 1, of: 3, pause_ms: 1, reason: "a simulated hiccup".into() };
    assert_eq!(
        retries.iter().map(|it| (&it.address, &it.happening)).collect::<Vec<_>>(),
        [(&Some(at(ROWS)), &expected)]
    );
}

#[tokio::test]
async fn other_failures_are_retried_only_as_the_nearest_setting_says() {
    let cases: [(&[(&str, u32)], _, _); 6] = [
        (&[], Fault::FailAfter, 1),
        (&[("*", 1)], Fault::FailAfter, 2),
        (&[("*", 1), ("db", 0)], Fault::FailAfter, 1),
        (&[("db", 0), ("rows", 1)], Fault::FailBefore, 2),
        (&[("*", 0)], Fault::Transient, 1),
        // The gate's refusal is no failure of the call.
        (&[("*", 1)], Fault::Stray, 1),
    ];
    for (retries, fault, calls) in cases {
        let lab = hasty().await;
        lab.sim.inject(Apply, &at(ROWS), fault);
        let status =
            up_with(&lab, |it| it.retries.extend(retries.iter().map(|(name, n)| (name.to_string(), *n)))).await;
        assert_eq!((applies_of(&lab, ROWS), status.state == Succeeded), (calls, calls == 2), "{retries:?} {fault:?}");
    }
}

#[tokio::test]
async fn a_command_that_may_have_run_is_retried_only_if_it_is_repeatable() {
    let mut scenario = shop_with(&["features", "seed"], json!({"type": "configuration"}));
    scenario["nodes"]["db"]["features"] = json!(["seed"]);
    for (repeatable, fault, state) in
        [(false, Fault::FailAfter, Failed), (false, Fault::FailBefore, Succeeded), (true, Fault::FailAfter, Succeeded)]
    {
        let lab = hasty().await;
        let mut order = Order::from(desired(&scenario));
        let side_file = format!("[feature.seed]\nrun = 'true'\nrepeatable = {repeatable}\n");
        order.desired.bundle = order.desired.bundle.with_side_file(side_file);
        order.directions.retries.insert(Directions::ALL.into(), 1);
        lab.sim.inject(Apply, &at("provision.feature.db.seed"), fault);
        let status = lab.settle(lab.env.up(&Actor::owner(), order, None, None).await.unwrap()).await;
        assert_eq!(status.state, state, "{repeatable} {fault:?}");
    }
}

#[tokio::test]
async fn a_hung_call_fails_at_its_deadline_and_stays_on_record() {
    let lab = hasty().await;
    lab.sim.inject(Apply, &at(ROWS), Fault::HangBefore);
    let status = up_with(&lab, |it| _ = it.timeout_ms.insert("db".into(), 1)).await;
    assert_eq!((status.state, codes(&status.diagnostics)[0]), (Failed, "runtime.backend-call-timed-out"));
    assert_eq!(lab.column("SELECT address FROM holdings WHERE address LIKE '%rows'").await, [ROWS]);
    assert!(lab.entries().await.contains(&CACHE.into()));
}

#[tokio::test]
async fn a_reply_that_is_late_counts_if_its_effect_is_seen_and_is_not_asked_for_again() {
    let lab = hasty().await;
    lab.sim.inject(Apply, &at(ROWS), Fault::HangAfter);
    lab.sim.inject(Start, &at(WEB), Fault::HangAfter);
    succeeded(up_with(&lab, |it| _ = it.timeout_ms.insert(Directions::ALL.into(), 1)).await);
    assert_eq!(applies_of(&lab, ROWS), 1);
    assert_eq!(lab.entries().await, ALL);
}

#[tokio::test]
async fn a_cancel_does_not_wait_for_a_retry() {
    let lab = Lab::configured(|mut config| {
        config.call_backoff = Backoff { first: Duration::MAX, longest: Duration::MAX };
        config
    });
    let lab = lab.await;
    lab.sim.inject(Apply, &at(LAN), Fault::Transient);
    let id = lab.begin_up(&shop()).await;
    lab.follow(id, |event| matches!(event.happening, Happening::Retrying { .. })).await;
    lab.env.cancel(&Actor::owner(), id).await.unwrap();
    assert_eq!((lab.env.wait(id).await.unwrap().state, applies_of(&lab, LAN)), (Cancelled, 1));
}

#[tokio::test]
async fn down_gets_past_a_delete_that_fails_or_hangs() {
    for fault in [Fault::FailBefore, Fault::HangBefore, Fault::Panic] {
        let lab = hasty().await;
        lab.up(&shop()).await;
        lab.sim.inject(Delete, &at(WEB), fault);
        succeeded(lab.settle(lab.env.down_within(&Actor::owner(), Some(1), None).await.unwrap()).await);
        let left = "SELECT address FROM holdings UNION SELECT address FROM owed UNION SELECT address FROM snapshot";
        assert_eq!((lab.column(left).await, lab.sim.existing()), (vec![], vec![]), "{fault:?}");
    }
}

#[tokio::test]
async fn after_a_fault_of_the_store_the_work_goes_on_by_itself() {
    let lab = hasty().await;
    let mut database = lab.database().await;
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON history BEGIN SELECT RAISE(ABORT, 'no outcomes today'); END";
    sqlx::query(refuse).execute(&mut database).await.unwrap();
    let id = lab.begin_up(&shop()).await;
    while lab.engine.stalls().is_empty() {
        tokio::time::sleep(BRIEF).await;
    }
    assert!(matches!(lab.engine.stalls().as_slice(), [Error::Store(why)] if why.contains("no outcomes today")));

    sqlx::query("DROP TRIGGER refuse").execute(&mut database).await.unwrap();
    while !lab.env.queue().await.unwrap().is_empty() {
        tokio::time::sleep(BRIEF).await;
    }
    let child = lab.env.history(None, 1).await.unwrap().remove(0).status;
    assert_eq!(succeeded(child).context.parent_operation_id, Some(id));
    assert_eq!((lab.entries().await, applies_of(&lab, LAN)), (ALL.map(String::from).into(), 1));
    assert!(lab.engine.stalls().is_empty());
}
