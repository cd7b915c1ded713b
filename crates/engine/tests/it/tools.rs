//! Targets, replacements, resets, rollbacks and resolutions.

use reeve_backend_sim::{
    Call::{Apply, Delete, Start},
    Fault, SimBackend,
};
use reeve_contracts::OperationState::*;
use reeve_engine::{Actor, Error, Order, Request, Resolution};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lab::*;

fn order(scenario: &Value, targets: &[&str], replace: &[&str]) -> Order {
    let mut order = Order::from(desired(scenario));
    order.directions.targets.extend(targets.iter().map(|name| name.to_string()));
    order.directions.replace.extend(replace.iter().map(|name| name.to_string()));
    order
}

async fn carry_out(lab: &Lab, order: Order) -> Vec<(reeve_backend_sim::Call, String)> {
    lab.calls();
    succeeded(lab.settle(lab.env.up(&Actor::owner(), order, None, None).await.unwrap()).await);
    lab.calls()
}

#[tokio::test]
async fn a_target_brings_what_it_needs_and_what_is_on_it_and_leaves_the_rest_for_later() {
    let lab = Lab::new().await;
    carry_out(&lab, order(&shop(), &["db"], &[])).await;
    assert_eq!(lab.entries().await, [ROWS, LAN, DB]);
    carry_out(&lab, order(&shop(), &["content.page"], &[])).await;
    assert_eq!(lab.entries().await, [ADMIN, PAGE, ROWS, LAN, DB, WEB]);
    assert_eq!(lab.column("SELECT address FROM owed").await, [""; 0]);
    assert_eq!(lab.up(&shop()).await, calls(&[(Apply, CACHE), (Start, CACHE)]));
}

#[tokio::test]
async fn only_a_target_is_edited_or_deleted() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let mut edited = shop_with(&["content", "page", "text"], json!("closed"));
    edited["content"]["rows"]["text"] = json!("3");
    for section in ["nodes", "infrastructure"] {
        edited[section].as_object_mut().unwrap().remove("cache");
    }
    assert_eq!(carry_out(&lab, order(&edited, &["db"], &[])).await, calls(&[(Apply, ROWS)]));
    assert_eq!(carry_out(&lab, order(&edited, &[CACHE], &[])).await, calls(&[(Delete, CACHE)]));
    assert_eq!(lab.up(&edited).await, calls(&[(Apply, PAGE)]));
}

#[tokio::test]
async fn a_replaced_or_reset_node_gets_its_files_back_and_its_neighbours_are_left_alone() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let anew = calls(&[(Delete, DB), (Apply, DB), (Apply, ROWS), (Start, DB)]);
    assert_eq!(carry_out(&lab, order(&shop(), &[], &["db"])).await, anew);
    succeeded(lab.settle(lab.env.reset(&Actor::owner(), "db", None).await.unwrap()).await);
    assert_eq!(lab.calls(), anew);
    assert_eq!(lab.env.history(None, 1).await.unwrap()[0].request, Request::Reset);
    assert_eq!(lab.up(&shop()).await, []);
}

#[tokio::test]
async fn a_name_that_will_not_do_is_refused_with_the_reason() {
    let lab = Lab::new().await;
    let twins = shop_with(&["content", "admin"], shop()["content"]["page"].clone());
    let cases = [
        (order(&shop(), &["wbe"], &[]), "there is no resource `wbe`; the nearest is `web`"),
        (order(&shop(), &[], &["lan"]), "`lan` is a network, which nodes stand on"),
        (order(&twins, &["admin"], &[]), "`admin` could be provision."),
    ];
    for (order, reason) in cases {
        let refusal = lab.env.up(&Actor::owner(), order, None, None).await.unwrap_err().to_string();
        assert!(refusal.starts_with(reason), "{refusal}");
    }
    assert!(matches!(lab.env.reset(&Actor::owner(), "web", None).await, Err(Error::NotFound(_))));
    lab.up(&shop()).await;
    let refusal = lab.env.reset(&Actor::owner(), "Cach", None).await.unwrap_err();
    assert_eq!(refusal.to_string(), "there is no node `Cach`; the nearest is `cache`");
}

#[test]
fn a_reset_that_a_crash_interrupts_replaces_its_node_exactly_once() {
    for (call, fault, deletes_after) in
        [(Delete, Fault::HangBefore, 1), (Delete, Fault::HangAfter, 0), (Apply, Fault::HangAfter, 0)]
    {
        let state = TempDir::new().unwrap();
        engine_life(state.path(), SimBackend::new(), async |lab| {
            lab.up(&shop()).await;
            lab.sim.inject(call, &at(DB), fault);
            let id = lab.env.reset(&Actor::owner(), "db", None).await.unwrap().operation_id;
            lab.until_called(id, call, DB).await;
        });
        engine_life(state.path(), SimBackend::new(), async |lab| {
            lab.engine.idle().await;
            let deletes = lab.calls().iter().filter(|(call, _)| *call == Delete).count();
            assert_eq!((deletes, names(&lab.sim.existing())), (deletes_after, ALL.into()), "{call:?} {fault:?}");
        });
    }
}

#[test]
fn a_cancel_outlives_the_engine_that_took_it() {
    let state = TempDir::new().unwrap();
    let id = engine_life(state.path(), SimBackend::new(), async |lab| {
        lab.sim.inject(Apply, &at(LAN), Fault::HangBefore);
        let id = lab.begin_up(&shop()).await;
        lab.until_called(id, Apply, LAN).await;
        lab.env.cancel(&Actor::owner(), id).await.unwrap();
        id
    });
    engine_life(state.path(), SimBackend::new(), async |lab| {
        lab.engine.idle().await;
        assert_eq!((lab.env.wait(id).await.unwrap().state, lab.calls()), (Cancelled, vec![]));
    });
}

#[tokio::test]
async fn a_reset_never_undoes_an_edit_that_was_queued_before_it() {
    let lab = Lab::new().await;
    lab.sim.inject(Start, &at(WEB), Fault::HangBefore);
    let hung = lab.begin_up(&shop()).await;
    lab.until_called(hung, Start, WEB).await;
    let edited = shop_with(&["content", "rows", "text"], json!("3"));
    lab.begin_up(&edited).await;
    let reset = lab.env.reset(&Actor::owner(), "db", None).await.unwrap();
    lab.env.cancel(&Actor::owner(), hung).await.unwrap();
    assert_eq!(codes(&lab.settle(reset).await.diagnostics)[0], "runtime.plan-stale");
    assert_eq!(lab.up(&edited).await, []);
}

#[tokio::test]
async fn a_rollback_goes_back_to_the_scenario_of_a_revision_even_after_down() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    lab.up(&shop()).await;
    lab.up(&shop_with(&["content", "page", "text"], json!("closed"))).await;
    assert_eq!(lab.env.preview_rollback(&owner, 1).await.unwrap().changes[0].address, at(PAGE));
    succeeded(lab.settle(lab.env.rollback(&owner, 1, None, None).await.unwrap()).await);
    assert_eq!((lab.calls(), lab.up(&shop()).await), (calls(&[(Apply, PAGE)]), vec![]));

    succeeded(lab.down().await);
    for (revision, reason) in [(0, "nothing was up at"), (4, "nothing was up at"), (5, "the latest is 4")] {
        let refusal = lab.env.rollback(&owner, revision, None, None).await.unwrap_err().to_string();
        assert!(refusal.contains(reason), "{refusal}");
    }
    succeeded(lab.settle(lab.env.rollback(&owner, 2, None, None).await.unwrap()).await);
    assert_eq!(lab.entries().await, ALL);
}

#[test]
fn an_unknown_outcome_is_resolved_once_by_a_child_that_changes_nothing() {
    let state = TempDir::new().unwrap();
    let id = engine_life(state.path(), SimBackend::new(), async |lab| {
        lab.sim.inject(Apply, &at(DB), Fault::HangAfter);
        let id = lab.begin_up(&shop()).await;
        lab.until_called(id, Apply, DB).await;
        id
    });
    engine_life(state.path(), SimBackend::new(), async |lab| {
        lab.engine.idle().await;
        let (owner, before) = (Actor::owner(), lab.env.snapshot().await.unwrap());
        let resolve = async |id, key| lab.env.resolve(&owner, id, Resolution::default(), key).await;
        let resumed = lab.env.history(None, 1).await.unwrap()[0].status.operation_id;
        assert!(matches!(resolve(resumed, Some("k")).await, Err(Error::Conflict(why)) if why.contains("succeeded")));
        assert!(matches!(resolve(7.into(), Some("k")).await, Err(Error::NotFound(_))));
        assert!(matches!(resolve(id, None).await, Err(Error::Conflict(_))));

        let receipt = resolve(id, Some("k")).await.unwrap();
        let context = succeeded(lab.settle(receipt.clone()).await).context;
        assert_eq!(
            (context.operation_kind.as_str(), context.parent_operation_id),
            ("indeterminate-resolution", Some(id))
        );
        assert_eq!(resolve(id, Some("k")).await.unwrap(), receipt);
        assert!(matches!(resolve(id, Some("other")).await, Err(Error::Conflict(why)) if why.contains("already")));
        assert_eq!((lab.env.wait(id).await.unwrap().state, lab.env.snapshot().await.unwrap()), (Indeterminate, before));
    });
}
