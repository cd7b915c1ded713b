//! What only PostgreSQL has: several processes, writes side by side, and a server that may go away.

mod faults;
mod schema;

use futures_util::future::join_all;
use reeve_store::{AuditFilter, Horizon, Postgres};
use sqlx::{Connection, Executor, PgConnection};

use super::*;

/// The store of `home`, as another replica opens it.
pub(crate) async fn replica_of(home: &Home) -> (TempDir, Store) {
    let (folder, mut postgres) = (TempDir::new().unwrap(), home.database().unwrap());
    postgres.key_file = Some(home.path().join("reeve.key"));
    let store = Store::open_shared(folder.path(), &postgres).await.unwrap();
    (folder, store)
}

async fn session(home: &Home) -> PgConnection {
    PgConnection::connect(&home.url().unwrap()).await.unwrap()
}

/// Returns once another connection waits for a lock that this one holds.
async fn until_in_the_way(session: &mut PgConnection) {
    const FIND: &str = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    let found = async {
        while session.fetch_all(FIND).await.unwrap().is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_mins(1), found).await.unwrap();
}

async fn refusal(folder: &std::path::Path, postgres: &Postgres) -> String {
    Store::open_shared(folder, postgres).await.unwrap_err().to_string()
}

#[tokio::test]
async fn replicas_that_start_together_make_one_store() {
    let Some(home) = Home::postgres().await else { return };
    let replicas = join_all([(); 4].map(|()| replica_of(&home))).await;
    assert!(replicas.iter().all(|(_, store)| store.id() == replicas[0].1.id()));
    let sealed = replicas[0].1.seal(&Json::new("secret")).unwrap();
    let digest = sealed.digest();
    let _ = replicas[0].1.admit(NewOperation { sealed: Some(sealed), ..operation(1) }).await.unwrap();
    assert_eq!(replicas[3].1.unseal(digest).await.unwrap(), Json::new("secret"));
}

#[tokio::test]
async fn a_replica_is_refused_without_the_key_and_takes_it_as_an_editor_saves_it() {
    let Some(home) = Home::postgres().await else { return };
    let (other, postgres) = (TempDir::new().unwrap(), home.database().unwrap());
    let key_file = other.path().join("reeve.key");
    std::fs::write(&key_file, "short").unwrap();
    assert!(refusal(other.path(), &postgres).await.contains("has under 32 characters"));
    std::fs::remove_file(&key_file).unwrap();

    home.open().await.unwrap();
    assert!(refusal(other.path(), &postgres).await.contains("reeve.key is missing; all replicas share one key"));
    assert!(!key_file.exists());
    std::fs::write(&key_file, "0".repeat(64)).unwrap();
    assert!(refusal(other.path(), &postgres).await.contains("is not the key that sealed this store"));
    let key = std::fs::read_to_string(home.path().join("reeve.key")).unwrap();
    std::fs::write(&key_file, format!("\u{feff}{}\r\n", key.trim())).unwrap();
    Store::open_shared(other.path(), &postgres).await.unwrap();
}

#[tokio::test]
async fn a_state_directory_keeps_to_its_store_and_a_database_to_its_program() {
    let (Some(home), Some(empty), local) = (Home::postgres().await, Home::postgres().await, Home::sqlite()) else {
        return;
    };
    home.open().await.unwrap();
    local.open().await.unwrap();
    let elsewhere = empty.database().unwrap();
    assert!(Store::open(home.path()).await.unwrap_err().to_string().contains("its records are in PostgreSQL"));
    assert!(refusal(home.path(), &elsewhere).await.contains("does not hold the store that this state directory"));
    assert!(refusal(local.path(), &elsewhere).await.contains("has a SQLite store"));
    session(&empty).await.execute("CREATE TABLE audit (theirs TEXT)").await.unwrap();
    assert!(refusal(empty.path(), &elsewhere).await.contains("holds another program's tables"));
}

#[tokio::test]
async fn a_password_is_never_shown() {
    let bad = [
        "postgres://ann:hunter2@db:port/reeve",
        "postgres://ann:1/hunter2@db/reeve",
        "postgres://ann:1?hunter2@db/reeve",
        "postgres://ann:1#hunter2@db/reeve",
        "postgres://db/reeve?passwd=hunter2",
        "postgres://db/reeve?sslmode=hunter2",
        "mysql://ann:hunter2@db/reeve",
        "postgres:hunter2",
        "host=db password=hunter2",
    ];
    for url in bad {
        let error = Postgres::new(url).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    let good = Postgres::new("postgresql://ann:hunter2@db:6432/reeve?password=hunter2").unwrap();
    assert_eq!([good.to_string(), format!("{good:?}")], ["PostgreSQL at db:6432/reeve"; 2]);
}

#[tokio::test]
async fn replicas_that_race_claim_a_key_once_and_do_not_overfill_a_queue() {
    let Some(home) = Home::postgres().await else { return };
    let replicas = join_all([(); 3].map(|()| replica_of(&home))).await;
    for round in 0..10 {
        let admit = async |index: u128, room, claim| {
            let operation = NewOperation { room, claim, ..operation_in(&format!("lab-{round}"), round * 100 + index) };
            replicas[index as usize % 3].1.admit(operation).await.unwrap()
        };
        let stored = |all: Vec<Admission>| all.iter().filter(|it| matches!(it, Admission::Stored(_))).count();
        let claim = Claim { key: "once".into(), request: Digest::of(b"") };
        assert_eq!(stored(join_all((0..6).map(|n| admit(n, Room::Always, Some(claim.clone())))).await), 1);
        assert_eq!(stored(join_all((6..15).map(|n| admit(n, Room::Below(3), None))).await), 2);
    }
}

#[tokio::test]
async fn an_environment_that_is_held_up_holds_up_no_other_and_its_audit_record_comes_last() {
    let Some(home) = Home::postgres().await else { return };
    let (store, mut other) = (home.open().await.unwrap(), session(&home).await);
    let _ = store.admit(operation(1)).await.unwrap();
    let stall =
        "BEGIN; INSERT INTO audit (at, action, allowed) VALUES (0, 'slow', 1); UPDATE environments SET fence = 1";
    other.execute(stall).await.unwrap();
    // There are more of them than connections.
    let held_up = join_all((2..30).map(|id| store.admit(operation(id))));
    let meanwhile = async {
        until_in_the_way(&mut other).await;
        let _ = store.admit(operation_in("free", 30)).await.unwrap();
        other.execute("COMMIT").await.unwrap();
    };
    assert!(tokio::join!(held_up, meanwhile).0.iter().all(Result::is_ok));
    let trail = store.audit_trail(AuditFilter::default(), 5, 10).await.unwrap();
    let trail: Vec<_> = trail.iter().map(|(number, record)| (*number, record.environment.as_deref())).collect();
    assert_eq!(trail, [(4, Some(LAB)), (3, None), (2, Some("free")), (1, Some(LAB))]);
}

#[tokio::test]
async fn pruning_spares_a_document_that_another_replica_is_about_to_name() {
    let Some(home) = Home::postgres().await else { return };
    let (store, mut other) = (home.open().await.unwrap(), session(&home).await);
    let sealed = store.seal(&Json::new("unnamed")).unwrap();
    let digest = sealed.digest();
    let _ = store.admit(NewOperation { sealed: Some(sealed), ..operation(1) }).await.unwrap();
    let naming = "BEGIN; INSERT INTO sealed SELECT * FROM sealed ON CONFLICT DO NOTHING;
        UPDATE operations SET job = (SELECT digest FROM sealed)";
    other.execute(naming).await.unwrap();
    let horizon = Horizon { before: Timestamp::from_micros(0), newest: 1 };
    let commit = async {
        until_in_the_way(&mut other).await;
        other.execute("COMMIT").await.unwrap();
    };
    tokio::join!(store.prune(horizon, NOW), commit).0.unwrap();
    store.unseal(digest).await.unwrap();

    other.execute("UPDATE operations SET job = 'null'").await.unwrap();
    store.prune(horizon, NOW).await.unwrap();
    store.unseal(digest).await.unwrap_err();
}
