//! The store's guarantees, on a real SQLite file and, given `REEVE_TEST_POSTGRES=URL`, on a real PostgreSQL.
#![allow(clippy::unwrap_used)]

mod backup;
mod charges;
mod every_table;
mod home;
mod leases;
mod postgres;
mod results;

use reeve_contracts::{
    Address, AdmissionContext, ChangeAction, Digest, Json, OperationKind, OperationState, Receipt, Resource,
    ResourceType, Role, SnapshotEntry, Timestamp,
};
use reeve_store::{
    Admission, AuditRecord, Batch, Claim, Conclusion, Error, Lease, NewHolding, NewOperation, NewRecord,
    OperationNumber, Outcome, Published, Room, Store,
};
use tempfile::TempDir;

use self::home::Home;

const NOW: Timestamp = Timestamp::from_micros(1_000_000);
const LAB: &str = "lab";

fn web() -> Address {
    "provision.node.web".parse().unwrap()
}

fn operation(id: u128) -> NewOperation {
    let context = AdmissionContext::new("ann", Role::Operator, LAB, None, OperationKind::Provisioning, Digest::of(b""));
    NewOperation {
        environment: LAB.into(),
        backend: "sim".into(),
        receipt: Receipt::accepted(id.into(), NOW, context),
        job: Json::default(),
        sealed: None,
        claim: None,
        action: "up".into(),
        room: Room::Always,
        charge: None,
    }
}

fn operation_in(environment: &str, id: u128) -> NewOperation {
    NewOperation { environment: environment.into(), ..operation(id) }
}

fn audit(action: &str) -> AuditRecord {
    let (environment, actor, operation_id, reason) = Default::default();
    AuditRecord { at: NOW, environment, actor, action: action.into(), allowed: true, operation_id, reason }
}

struct Running {
    store: Store,
    lease: Lease,
    number: OperationNumber,
}

impl Running {
    async fn start(store: &Store, id: u128) -> Self {
        let Admission::Stored(number) = store.admit(operation(id)).await.unwrap() else { panic!("not admitted") };
        let lease = store.environment(LAB).await.unwrap().unwrap().lease();
        store.leave_queue(&lease, number, OperationState::Running, NOW).await.unwrap().unwrap();
        Self { store: store.clone(), lease, number }
    }

    async fn append(&self, mut batch: Batch) -> Result<u64, Error> {
        batch.records.push(NewRecord { kind: "note", address: None, detail: None });
        self.store.append(&self.lease, self.number, NOW, batch).await
    }

    /// Returns the holding's digest and its mark.
    async fn intend(&self, intent: &str) -> (Digest, u64) {
        let holding = NewHolding::sealed(web(), self.store.seal(&Json::new(intent)).unwrap());
        let digest = holding.digest();
        let batch = Batch { holdings: vec![holding], owed: [(web(), "begun".into())].into(), ..Batch::default() };
        (digest, self.append(batch).await.unwrap())
    }

    async fn conclude(&self, state: OperationState, batch: Batch) -> Result<(), Error> {
        let conclusion = Conclusion { batch, ..Conclusion::unchanged(state, vec![]) };
        self.store.conclude(&self.lease, self.number, NOW, conclusion).await
    }
}

fn success((holding, mark): (Digest, u64)) -> Batch {
    let entry = SnapshotEntry::new(Resource::new(web(), ResourceType::Node, Json::default()), "applied");
    let published = Some(Published {
        entry,
        sealed_payload: None,
        holding: Some(holding),
        authority: None,
        provenance: vec![],
        observations: vec![],
    });
    let outcome =
        Outcome { address: web(), resource_type: ResourceType::Node, action: ChangeAction::Create, mark, published };
    Batch { outcomes: vec![outcome], ..Batch::default() }
}

async fn open() -> (Home, Store) {
    let folder = Home::of_this_run().await;
    let store = folder.open().await.unwrap();
    assert!(Store::exists_in(folder.path()));
    (folder, store)
}

#[test]
fn the_whole_suite_holds_on_postgres_too() {
    // Those tests choose their databases themselves.
    home::run_again_on_postgres(&["--skip", "postgres::", "--skip", "backup::"]);
}

#[tokio::test]
async fn an_outcome_is_published_only_when_its_operation_ends_and_then_settles_its_holding() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    run.intend("a failed attempt").await;
    run.append(success(run.intend("the one that worked").await)).await.unwrap();
    let before = store.state(LAB).await.unwrap();
    assert_eq!((before.entries.len(), before.holdings.len(), before.owed.len()), (0, 2, 1));
    assert_eq!(store.paid(LAB).await.unwrap(), [web()].into());

    run.conclude(OperationState::Failed, Batch::default()).await.unwrap();
    let after = store.state(LAB).await.unwrap();
    assert_eq!((after.environment.unwrap().revision, after.entries.len(), after.owed.len()), (1, 1, 0));
    let holdings: Vec<_> = after.holdings.iter().map(|holding| (holding.intent.as_str(), holding.settled)).collect();
    assert_eq!(holdings, [("\"the one that worked\"", true)]);
    assert_eq!(store.changed_since(LAB, 0).await.unwrap(), [web()].into());
    assert_eq!(store.changed_since(LAB, 1).await.unwrap(), [].into());
}

#[tokio::test]
async fn a_success_does_not_clear_a_mark_that_is_newer_than_its_intent() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    let intent = run.intend("first").await;
    run.append(Batch { owed: [(web(), "drifted".into())].into(), ..Batch::default() }).await.unwrap();
    run.append(success(intent)).await.unwrap();
    assert_eq!(store.paid(LAB).await.unwrap(), [].into());
    run.conclude(OperationState::Succeeded, Batch::default()).await.unwrap();
    assert_eq!(store.state(LAB).await.unwrap().owed, [(web(), "drifted".into())].into());
}

#[tokio::test]
async fn a_terminal_state_never_changes_and_a_refused_write_leaves_nothing() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    assert!(matches!(run.conclude(OperationState::Accepted, Batch::default()).await, Err(Error::Transition(_))));
    let intent = run.intend("first").await;
    run.conclude(OperationState::Failed, Batch::default()).await.unwrap();

    assert!(matches!(run.conclude(OperationState::Succeeded, success(intent)).await, Err(Error::Moved)));
    assert_eq!(store.leave_queue(&run.lease, run.number, OperationState::Cancelled, NOW).await.unwrap(), None);
    assert_eq!(store.outcomes(LAB, run.number).await.unwrap(), [].into());
    let record = store.operation(LAB, 1.into()).await.unwrap().unwrap();
    assert_eq!((record.status.state, record.revision), (OperationState::Failed, None));
}

#[tokio::test]
async fn a_write_that_fails_takes_none_of_those_that_share_its_commit() {
    let (_folder, store) = open().await;
    let twins = [1, 2, 2, 3].map(|id| store.admit(operation(id)));
    let admitted = futures_util::future::join_all(twins).await;
    assert_eq!(admitted.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, false, true]);
    let numbers: Vec<_> = store.unfinished(LAB).await.unwrap().iter().map(|record| record.number.0).collect();
    assert_eq!(numbers, [1, 2, 3]);
}

#[tokio::test]
async fn an_operation_that_must_come_next_is_turned_away_once_another_has() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    let next = |id| NewOperation { room: Room::RightAfter(run.number), ..operation(id) };
    assert!(matches!(store.admit(next(2)).await, Ok(Admission::Stored(_))));
    assert!(matches!(store.admit(next(3)).await, Ok(Admission::NoRoom)));
}

#[tokio::test]
async fn a_lease_ends_with_a_takeover_but_admission_needs_none() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    store.take_over().await.unwrap();
    assert!(matches!(run.append(Batch::default()).await, Err(Error::Fenced)));
    assert!(matches!(run.conclude(OperationState::Failed, Batch::default()).await, Err(Error::Fenced)));
    assert!(matches!(store.admit(operation(2)).await, Ok(Admission::Stored(_))));
}

#[tokio::test]
async fn a_key_is_claimed_with_its_operation_and_outlives_the_process() {
    let (folder, store) = open().await;
    let keyed =
        |id| NewOperation { claim: Some(Claim { key: "'; --".into(), request: Digest::of(b"") }), ..operation(id) };
    assert!(matches!(store.admit(keyed(1)).await, Ok(Admission::Stored(_))));
    store.close().await;
    assert!(matches!(store.admit(operation(2)).await, Err(Error::Closed)));

    let reopened = folder.open().await.unwrap();
    assert_eq!(reopened.id(), store.id());
    let Ok(Admission::KeyTaken(first)) = reopened.admit(keyed(3)).await else { panic!("the key was forgotten") };
    assert_eq!(first.receipt(), operation(1).receipt);
}

#[tokio::test]
async fn a_long_batch_is_numbered_in_order_and_read_in_pages() {
    let (_folder, store) = open().await;
    let run = Running::start(&store, 1).await;
    let records = (0..199).map(|n| NewRecord { kind: "note", address: None, detail: Some(Json::new(&n)) }).collect();
    assert_eq!(run.append(Batch { records, ..Batch::default() }).await.unwrap(), 202);
    let page = store.journal(LAB, run.number, 130, 2).await.unwrap();
    let page: Vec<_> = page.iter().map(|record| (record.sequence, record.detail.as_ref().unwrap().as_str())).collect();
    assert_eq!(page, [(131, "128"), (132, "129")]);
}

#[tokio::test]
async fn text_is_kept_whatever_it_holds_and_sorts_by_byte() {
    let (_folder, store) = open().await;
    let names = ["B", "a", "a\0", "a\0\x02", "a\x01", "a\x01\x01", "a\x02", "a-b", "aa", "é"];
    for (name, id) in names.into_iter().rev().zip(1..) {
        let _ = store.admit(operation_in(name, id)).await.unwrap();
    }
    assert_eq!(store.environments().await.unwrap().iter().map(|it| &it.name).collect::<Vec<_>>(), names);
}

#[tokio::test]
async fn only_the_latest_records_of_strangers_are_kept() {
    let (_folder, store) = open().await;
    for action in ["first", "second", "third"] {
        store.audit_stranger(audit(action), 2).await.unwrap();
    }
    let kept = store.audit_trail(Default::default(), u64::MAX, 9).await.unwrap();
    assert_eq!(kept, [(3, audit("third")), (2, audit("second"))]);
}

#[tokio::test]
async fn a_file_that_is_no_database_is_an_error_and_is_left_as_it_is() {
    let folder = TempDir::new().unwrap();
    let (file, text) = (folder.path().join("reeve.db"), "not a database, ".repeat(100));
    std::fs::write(&file, &text).unwrap();
    assert!(matches!(Store::open(folder.path()).await, Err(Error::Damaged(_))));
    assert_eq!(std::fs::read_to_string(file).unwrap(), text);
}

#[tokio::test]
async fn a_path_that_is_too_long_is_named_as_the_cause() {
    let folder = TempDir::new().unwrap();
    let deep = folder.path().join(["d".repeat(200), "e".repeat(200), "f".repeat(200)].join("/"));
    std::fs::create_dir_all(&deep).unwrap();
    assert!(Store::open(&deep).await.unwrap_err().to_string().contains("no path over 504 bytes"));
}

#[test]
fn a_directory_that_cannot_be_looked_into_is_not_taken_for_empty() {
    let (file, empty) = (tempfile::NamedTempFile::new().unwrap(), TempDir::new().unwrap());
    assert!(Store::exists_in(file.path()));
    assert!(!Store::exists_in(empty.path()) && !Store::exists_in(&empty.path().join("missing")));
}
