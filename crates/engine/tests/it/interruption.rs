//! Cancels, shutdowns and crashes.

use std::path::Path;

use reeve_backend_sim::{
    Call::{self, Apply, Delete, Observe, Start},
    Fault, SimBackend,
};
use reeve_contracts::{OperationId, OperationState::*, Status};
use reeve_engine::{Actor, ClaimError, Error, StateDirectory};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lab::*;

/// Crashes while `call` hangs. With no scenario, that is in taking the shop down.
fn crash(state: &Path, scenario: Option<&Value>, call: Call, address: &str, fault: Fault) -> OperationId {
    engine_life(state, SimBackend::new(), async |lab| {
        if scenario.is_none() {
            lab.up(&shop()).await;
        }
        lab.sim.inject(call, &at(address), fault);
        let id = match scenario {
            Some(scenario) => lab.begin_up(scenario).await,
            None => lab.env.down(&Actor::owner(), None).await.unwrap().operation_id,
        };
        lab.until_called(id, call, address).await;
        id
    })
}

/// The interrupted operation's status, once the engine has nothing left to do.
async fn recovered(lab: &Lab, id: OperationId) -> Status {
    lab.engine.idle().await;
    let status = lab.env.wait(id).await.unwrap();
    let latest = lab.env.history(None, 1).await.unwrap().remove(0).status;
    if status.state != Succeeded {
        assert_eq!(succeeded(latest).context.parent_operation_id, Some(id));
    }
    status
}

#[test]
fn after_a_crash_at_any_call_the_next_engine_finishes_the_job() {
    let applies = ALL.map(|address| (Apply, address));
    for (call, address) in applies.into_iter().chain([(Start, DB), (Start, WEB)]) {
        for fault in [Fault::HangBefore, Fault::HangAfter] {
            let state = TempDir::new().unwrap();
            let id = crash(state.path(), Some(&shop()), call, address, fault);
            engine_life(state.path(), SimBackend::new(), async |lab| {
                recovered(lab, id).await;
                let repeated = lab.calls().contains(&(call, address.into()));
                // A node that was only made is not yet as intended, so it is applied again.
                let took_effect = fault == Fault::HangAfter && (call == Start || !address.contains(".node."));
                assert_eq!(repeated, !took_effect, "{call:?} {address} {fault:?}");
                assert_eq!(lab.entries().await, ALL);
                assert_eq!(names(&lab.sim.existing()), ALL);
                assert_eq!(lab.up(&shop()).await, []);
            });
        }
    }
}

#[test]
fn an_interrupted_operation_ends_by_what_can_be_seen() {
    let one_file = json!({
        "name": "one", "nodes": {"db": {"type": "compute"}}, "content": {"rows": shop()["content"]["rows"]},
    });
    let cases = [
        (Start, DB, Fault::HangAfter, false, Succeeded, "applied"),
        (Apply, ROWS, Fault::HangAfter, false, Failed, "applied"),
        (Apply, ROWS, Fault::HangBefore, false, Failed, "absent"),
        (Apply, ROWS, Fault::HangAfter, true, Indeterminate, "unobservable"),
        (Apply, DB, Fault::HangAfter, false, Indeterminate, "unobservable"),
    ];
    for (call, address, fault, blind, state, verdict) in cases {
        let folder = TempDir::new().unwrap();
        let id = crash(folder.path(), Some(&one_file), call, address, fault);
        let sim = SimBackend::new();
        if blind {
            sim.inject(Observe, &at(address), Fault::FailBefore);
        }
        let status = engine_life(folder.path(), sim, async |lab| recovered(lab, id).await);
        let code = format!("runtime.control-plane.recovery-effect-{verdict}");
        assert_eq!(
            (status.state, codes(&status.diagnostics)[0]),
            (state, code.as_str()),
            "{call:?} {address} {fault:?}"
        );
    }
}

#[test]
fn after_a_crash_in_down_the_next_engine_leaves_nothing() {
    for address in [WEB, DB, LAN] {
        for fault in [Fault::HangBefore, Fault::HangAfter] {
            let state = TempDir::new().unwrap();
            let id = crash(state.path(), None, Delete, address, fault);
            engine_life(state.path(), SimBackend::new(), async |lab| {
                recovered(lab, id).await;
                assert_eq!(lab.entries().await, [""; 0]);
                assert!(!state.path().join("environments/default").exists());
            });
        }
    }
}

#[test]
fn a_queued_operation_survives_a_crash_and_stands_in_for_a_child() {
    let state = TempDir::new().unwrap();
    let edited = shop_with(&["content", "page", "text"], json!("closed"));
    let queued = engine_life(state.path(), SimBackend::new(), async |lab| {
        lab.sim.inject(Apply, &at(LAN), Fault::HangAfter);
        lab.until_called(lab.begin_up(&shop()).await, Apply, LAN).await;
        lab.begin_up(&edited).await
    });
    engine_life(state.path(), SimBackend::new(), async |lab| {
        succeeded(lab.env.wait(queued).await.unwrap());
        assert_eq!(lab.env.history(None, 10).await.unwrap().len(), 2);
        assert_eq!(lab.up(&edited).await, []);
    });
}

#[test]
fn a_shutdown_settles_what_is_in_flight_and_the_next_engine_does_the_rest() {
    let state = TempDir::new().unwrap();
    let slow = SimBackend::new().with_latency(std::time::Duration::from_millis(50));
    let id = engine_life(state.path(), slow, async |lab| {
        let id = lab.begin_up(&shop()).await;
        lab.until_called(id, Apply, LAN).await;
        lab.engine.begin_shutdown();
        let status = lab.env.wait(id).await.unwrap();
        assert_eq!((status.state, status.changed_addresses.contains(&at(LAN))), (Cancelled, true));
        assert!(matches!(lab.env.down(&Actor::owner(), None).await, Err(Error::ShuttingDown)));
        lab.engine.shutdown().await;
        id
    });
    engine_life(state.path(), SimBackend::new(), async |lab| {
        recovered(lab, id).await;
        assert_eq!(lab.entries().await, ALL);
    });
}

#[test]
fn the_snapshot_the_keys_and_the_recorded_plans_outlive_the_engine() {
    let state = TempDir::new().unwrap();
    let edited = shop_with(&["content", "page", "text"], json!("closed"));
    let up = async |lab: &Lab| lab.env.up(&Actor::owner(), desired(&shop()), None, Some("first")).await.unwrap();
    let (receipt, snapshot, plans) = engine_life(state.path(), SimBackend::new(), async |lab| {
        let receipt = up(lab).await;
        succeeded(lab.settle(receipt.clone()).await);
        (receipt, lab.env.snapshot().await.unwrap(), lab.plans(&edited).await)
    });
    engine_life(state.path(), SimBackend::new(), async |lab| {
        assert_eq!((up(lab).await, lab.env.snapshot().await.unwrap()), (receipt, snapshot));
        succeeded(lab.settle(lab.submit(&plans[&reeve_contracts::Domain::Provisioning]).await).await);
        assert_eq!(lab.calls(), calls(&[(Apply, PAGE)]));
    });
}

#[tokio::test]
async fn down_cancels_a_hung_create_and_all_that_waits_behind_it() {
    let lab = Lab::new().await;
    lab.sim.inject(Apply, &at(DB), Fault::HangAfter);
    let hung = lab.begin_up(&shop()).await;
    lab.until_called(hung, Apply, DB).await;
    let queued = lab.begin_up(&shop()).await;

    succeeded(lab.down().await);
    assert_eq!(lab.sim.existing(), []);
    for id in [hung, queued] {
        assert_eq!(lab.env.wait(id).await.unwrap().state, Cancelled);
    }
    let moves = lab.column("SELECT group_concat(state, ' ' ORDER BY sequence) FROM transitions GROUP BY operation_id ORDER BY min(sequence)");
    assert_eq!(moves.await, ["accepted running cancelled", "accepted cancelled", "accepted running succeeded"]);
}

#[tokio::test]
async fn a_cancel_gives_up_on_a_node_that_is_starting_and_the_next_up_goes_on_from_there() {
    let lab = Lab::new().await;
    lab.sim.inject(Start, &at(WEB), Fault::HangBefore);
    let id = lab.begin_up(&shop()).await;
    lab.until_called(id, Start, WEB).await;
    lab.env.cancel(&Actor::owner(), id).await.unwrap();

    let status = lab.env.wait(id).await.unwrap();
    assert_eq!((status.state, status.changed_addresses.contains(&at(WEB))), (Cancelled, false));
    assert_eq!(lab.up(&shop()).await, calls(&[(Apply, WEB), (Start, WEB)]));
}

#[tokio::test]
async fn a_queued_operation_is_cancelled_at_once_and_reads_do_not_wait() {
    let lab = Lab::new().await;
    lab.sim.inject(Apply, &at(DB), Fault::HangBefore);
    let hung = lab.begin_up(&shop()).await;
    lab.until_called(hung, Apply, DB).await;
    let queued = lab.begin_up(&shop()).await;

    assert_eq!(lab.env.cancel(&Actor::owner(), queued).await.unwrap().state, Cancelled);
    assert_eq!(lab.env.operation(hung).await.unwrap().status.state, Running);
    assert_eq!(lab.entries().await, [""; 0], "outcomes are published only when their operation ends");
    succeeded(lab.down().await);
}

#[tokio::test]
async fn an_engine_that_was_taken_over_calls_no_backend() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    sqlx::query("UPDATE environments SET fence = fence + 1").execute(&mut lab.database().await).await.unwrap();
    let id = lab.begin_up(&shop_with(&["content", "page", "text"], json!("closed"))).await;
    assert!(matches!(lab.env.wait(id).await, Err(Error::TakenOver)));
    assert_eq!(lab.calls(), []);
}

#[test]
fn a_state_directory_has_one_engine_and_is_never_someone_elses_folder() {
    let folder = TempDir::new().unwrap();
    let state = folder.path().join("state");
    let held = StateDirectory::claim(&state).unwrap();
    assert!(
        matches!(StateDirectory::claim(&state), Err(ClaimError::Held { pid, .. }) if pid == Some(std::process::id()))
    );
    drop(held);
    StateDirectory::claim(&state).unwrap();
    assert!(matches!(StateDirectory::claim(folder.path()), Err(ClaimError::Foreign { .. })));
}
