//! What `up` and `down` ask of a backend, in what order, and what they publish.

use reeve_backend::{Effect, Presence};
use reeve_backend_sim::{
    Call::{Apply, Delete, Observe, Start},
    Fault,
};
use reeve_contracts::{ChangeAction, Explicitness, OperationState, Origin};
use reeve_engine::{Actor, Cause, Error, Happening};
use serde_json::{Value, json};

use crate::lab::*;

#[tokio::test]
async fn a_node_starts_after_its_files_and_after_what_it_depends_on() {
    let lab = Lab::new().await;
    let made = lab.up(&shop()).await;

    let position = |call, address: &str| made.iter().position(|made| *made == (call, address.into())).unwrap();
    let chain = [(Apply, LAN), (Apply, WEB), (Apply, ADMIN), (Apply, PAGE), (Start, WEB)];
    assert!(chain.map(|(call, address)| position(call, address)).is_sorted(), "{made:?}");
    assert!(position(Apply, ROWS) < position(Start, DB) && position(Start, DB) < position(Start, WEB), "{made:?}");
    assert_eq!(made.len(), ALL.len() + 3);
    assert_eq!(lab.entries().await, ALL);
}

#[tokio::test]
async fn a_second_up_calls_nothing_and_keeps_the_revision() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    assert_eq!(lab.up(&shop()).await, []);
    assert_eq!(lab.env.revision().await.unwrap(), 1);
}

#[tokio::test]
async fn an_edited_file_is_the_only_thing_applied() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    assert_eq!(lab.up(&shop_with(&["content", "page", "text"], json!("closed"))).await, calls(&[(Apply, PAGE)]));

    let (revision, snapshot) = lab.env.snapshot().await.unwrap();
    assert_eq!(revision, 2);
    assert_eq!(snapshot.entries[PAGE].payload.parse::<Value>().unwrap()["spec"]["text"], "closed");
}

#[tokio::test]
async fn a_refresh_is_a_change_on_the_wire_but_no_call() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let edited = shop_with(&["nodes", "lan", "description"], json!("the office"));

    let preview = lab.env.preview(&Actor::owner(), desired(&edited)).await.unwrap();
    let change = |address: &str| preview.changes.iter().find(|change| change.address == at(address)).unwrap();
    let Some(Cause::Edited { fields }) = &change(LAN).cause else { panic!("{:?}", change(LAN)) };
    assert_eq!(
        (fields[0].path.as_str(), fields[0].values.clone()),
        ("description", Some(("none".into(), "the office".into())))
    );
    assert_eq!(
        (change(DB).effect, change(DB).cause.clone()),
        (Effect::RecordOnly, Some(Cause::Refresh { address: at(LAN) }))
    );

    assert_eq!(names(&succeeded(lab.try_up(&edited).await).changed_addresses), ALL);
    assert_eq!(lab.calls(), calls(&[(Apply, LAN)]));
}

#[tokio::test]
async fn a_failure_stops_its_dependents_and_the_next_up_does_only_what_is_left() {
    let lab = Lab::new().await;
    lab.sim.inject(Apply, &at(ROWS), Fault::FailAfter);
    let status = lab.try_up(&shop()).await;

    assert_eq!(status.state, OperationState::Failed);
    assert_eq!(codes(&status.diagnostics), ["runtime.backend-call-failed", "runtime.control-plane.operation-failed"]);
    assert_eq!(status.diagnostics[0].address, format!("/{ROWS}"));
    assert_eq!(names(&status.changed_addresses), [ADMIN, PAGE, LAN, CACHE]);
    assert_eq!(lab.entries().await, [ADMIN, PAGE, LAN, CACHE]);

    let events = lab.follow(status.operation_id, |_| false).await;
    let last = |address| &events.iter().rfind(|event| event.address == Some(at(address))).unwrap().happening;
    assert_eq!(last(WEB), &Happening::Skipped { because: Some(at(ROWS)) });
    assert!(matches!(last(ROWS), Happening::Failed(failure) if failure.place.is_some()));

    let mut left = lab.up(&shop()).await;
    left.sort();
    assert_eq!(left, calls(&[(Apply, ROWS), (Apply, DB), (Apply, WEB), (Start, DB), (Start, WEB)]));
    assert_eq!(lab.entries().await, ALL);
    assert_eq!(lab.column("SELECT address FROM owed").await, [""; 0]);
}

#[tokio::test]
async fn what_a_failed_call_left_is_cleaned_up_though_no_snapshot_has_it() {
    for fault in [Fault::FailAfter, Fault::Panic, Fault::Stray] {
        let lab = Lab::new().await;
        lab.sim.inject(Apply, &at(PAGE), fault);
        let status = lab.try_up(&shop()).await;
        let code =
            if fault == Fault::Stray { "runtime.backend-contract-invalid" } else { "runtime.backend-call-failed" };
        assert_eq!((status.state, codes(&status.diagnostics)[0]), (OperationState::Failed, code));
        assert!(!lab.entries().await.contains(&PAGE.into()));

        let mut without_page = shop();
        without_page["content"].as_object_mut().unwrap().remove("page");
        let status = succeeded(lab.try_up(&without_page).await);
        assert!(!status.changed_addresses.contains(&at(PAGE)));
        assert!(!lab.sim.existing().contains(&at(PAGE)), "{fault:?}");
    }
}

#[tokio::test]
async fn a_call_that_had_no_effect_leaves_nothing_to_clean_up() {
    let lab = Lab::new().await;
    lab.sim.inject(Apply, &at(LAN), Fault::FailBefore);
    assert_eq!(lab.try_up(&shop()).await.state, OperationState::Failed);
    lab.calls();
    succeeded(lab.down().await);
    assert_eq!((lab.calls(), lab.env.revision().await.unwrap()), (vec![], 0));
}

#[tokio::test]
async fn a_lost_node_is_seen_and_comes_back_with_its_files() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    lab.sim.destroy(&at(DB)).unwrap();

    let status = lab.env.status().await.unwrap();
    let missing = status.resources.iter().filter(|resource| resource.presence == Presence::Absent);
    assert_eq!(missing.map(|resource| resource.address.as_str()).collect::<Vec<_>>(), [ROWS, DB]);
    assert_eq!(lab.up(&shop()).await, calls(&[(Apply, DB), (Apply, ROWS), (Start, DB)]));
}

#[tokio::test]
async fn the_files_of_a_rebuilt_node_stay_owed_even_if_they_cannot_be_seen() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    lab.sim.destroy(&at(DB)).unwrap();
    lab.sim.inject(Apply, &at(DB), Fault::FailAfter);
    assert_eq!(lab.try_up(&shop()).await.state, OperationState::Failed);

    lab.sim.inject(Observe, &at(ROWS), Fault::FailBefore);
    assert_eq!(lab.up(&shop()).await, calls(&[(Apply, DB), (Apply, ROWS), (Start, DB)]));
}

#[tokio::test]
async fn what_cannot_be_seen_is_not_drift() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    lab.sim.inject(Observe, &at(DB), Fault::FailBefore);
    assert_eq!(lab.up(&shop()).await, []);
}

#[tokio::test]
async fn deletes_go_before_builds_so_that_a_new_name_can_take_the_old_ones_place() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let mut renamed = shop();
    renamed["content"]["index"] = renamed["content"].as_object_mut().unwrap().remove("page").unwrap();
    assert_eq!(lab.up(&renamed).await, calls(&[(Delete, PAGE), (Apply, "provision.content.index")]));
}

#[tokio::test]
async fn down_deletes_dependents_first_and_keeps_only_the_history() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    assert_eq!(names(&succeeded(lab.down().await).changed_addresses), ALL);

    let deleted: Vec<_> = lab.calls().into_iter().filter(|(_, address)| address != CACHE).collect();
    assert_eq!(deleted, calls(&[(Delete, WEB), (Delete, DB), (Delete, LAN)]));
    let (_, snapshot) = lab.env.snapshot().await.unwrap();
    assert!(snapshot.entries.is_empty() && snapshot.realization_provenance.is_empty() && lab.sim.existing().is_empty());
    assert_eq!(lab.column("SELECT address FROM holdings UNION SELECT address FROM owed").await, [""; 0]);
    assert_eq!(lab.env.history(None, 10).await.unwrap().len(), 2);
    succeeded(lab.down().await);
}

#[tokio::test]
async fn a_file_stays_on_record_until_its_node_is_really_gone() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    lab.sim.inject(Delete, &at(DB), Fault::FailBefore);
    let only_cache = json!({"name": "shop", "nodes": {"cache": {"type": "compute"}}});
    assert_eq!(lab.try_up(&only_cache).await.state, OperationState::Failed);
    assert_eq!(lab.entries().await, [ROWS, LAN, CACHE, DB]);
    lab.up(&only_cache).await;
    assert_eq!(lab.entries().await, [CACHE]);
}

#[tokio::test]
async fn provenance_says_who_chose_each_concern() {
    let lab = Lab::new().await;
    lab.up(&shop()).await;
    let (_, snapshot) = lab.env.snapshot().await.unwrap();
    let of_web = snapshot.realization_provenance.iter().filter(|entry| entry.address == at(WEB));
    let mut chosen: Vec<_> =
        of_web.map(|entry| (entry.requirement_kind.as_str(), entry.explicitness, entry.provenance)).collect();
    chosen.sort();
    let expected = [
        ("compute-substrate", Explicitness::Open, Origin::BackendRealized),
        ("node-type", Explicitness::Exact, Origin::AuthorDeclared),
    ];
    assert_eq!(chosen, expected);
    assert!(snapshot.realization_envelope.is_some());
}

#[tokio::test]
async fn what_a_backend_cannot_build_stops_up_unless_it_is_waived_and_then_it_is_disclosed() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    let scenario = shop_with(&["nodes", "db", "os"], json!("freebsd"));
    let Err(Error::Unbuildable(preview)) = lab.env.up(&owner, desired(&scenario), None, None).await else { panic!() };
    assert!(preview.obstacles.iter().all(|obstacle| obstacle.stand_in_waives && obstacle.place.is_some()));
    assert!(lab.engine.environments().await.unwrap().is_empty());

    let mut stand_in = desired(&scenario);
    stand_in.stand_in = true;
    succeeded(lab.settle(lab.env.up(&owner, stand_in, None, None).await.unwrap()).await);
    let disclosed = lab.env.status().await.unwrap().not_realized;
    assert!(!disclosed.is_empty() && disclosed.iter().all(|waiver| waiver.address == DB), "{disclosed:?}");
    let (_, snapshot) = lab.env.snapshot().await.unwrap();
    assert!(snapshot.realization_provenance.iter().all(|entry| entry.requirement_kind != "os-family"));

    lab.up(&shop()).await;
    assert_eq!(lab.env.disclosures().await.unwrap(), []);
}

#[tokio::test]
async fn a_changed_side_file_is_a_change_though_the_payload_is_the_same() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    let mut scenario = shop_with(&["features"], json!({"tools": {"type": "service", "source": "tools"}}));
    scenario["nodes"]["db"]["features"] = json!(["tools"]);
    let with_command = |command: &str| {
        let mut desired = desired(&scenario);
        desired.bundle = desired.bundle.with_side_file(format!("[feature.tools]\nrun = '{command}'"));
        desired
    };
    succeeded(lab.settle(lab.env.up(&owner, with_command("true"), None, None).await.unwrap()).await);

    let changes = lab.env.preview(&owner, with_command("date")).await.unwrap().changes;
    let changes: Vec<_> =
        changes.iter().map(|change| (change.address.as_str(), change.action, change.effect)).collect();
    assert_eq!(changes, [("provision.feature.db.tools", ChangeAction::Update, Effect::InPlace)]);
    assert_eq!(lab.env.preview(&owner, with_command("true")).await.unwrap().changes, []);
}

#[tokio::test]
async fn an_environment_keeps_its_backend_until_it_is_taken_down() {
    let lab = Lab::configured(|config| config.with_backend("other", reeve_backend_sim::SimBackend::new())).await;
    lab.up(&shop()).await;
    let mut elsewhere = desired(&shop());
    elsewhere.backend = Some("other".into());
    assert!(matches!(lab.env.up(&Actor::owner(), elsewhere.clone(), None, None).await, Err(Error::Conflict(_))));

    succeeded(lab.down().await);
    succeeded(lab.settle(lab.env.up(&Actor::owner(), elsewhere, None, None).await.unwrap()).await);
    assert_eq!(lab.up(&shop()).await, []);
    assert_eq!(lab.env.status().await.unwrap().backend.as_deref(), Some("other"));
}

#[tokio::test]
async fn while_an_up_runs_the_status_has_what_it_has_settled_as_present() {
    let lab = Lab::new().await;
    lab.sim.inject(Start, &at(WEB), Fault::HangAfter);
    let id = lab.begin_up(&shop()).await;
    // `web` starts only once `db` is settled.
    while !lab.calls().contains(&(Start, WEB.into())) {
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
    let status = lab.env.status().await.unwrap();
    assert_eq!(status.operations[0].status.operation_id, id);
    let presence = |address| &status.resources.iter().find(|it| it.address == at(address)).unwrap().presence;
    assert!(matches!(presence(DB), Presence::Present(_)), "{:?}", presence(DB));
    assert!(matches!(presence(WEB), Presence::Different(_)), "{:?}", presence(WEB));
}
