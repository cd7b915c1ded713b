//! Moving a store from one database to the other.

use std::{collections::BTreeSet, io::Read};

use reeve_store::{AuditFilter, Backup, Ownership, Succession};

use super::*;

async fn back_up(home: &Home) -> Vec<u8> {
    let mut file = Vec::new();
    Store::back_up(home.path(), home.database().as_ref(), NOW, Default::default(), &mut file).await.unwrap();
    file
}

async fn restore(home: &Home, file: &[u8]) -> Result<u64, Error> {
    let succession = Succession {
        fence: 1,
        others: vec![],
        backend: "sim".into(),
        site: home.url().map(|_| "here".into()),
        audit: audit("restore"),
    };
    Ok(Backup::read(file)?.restore(home.path(), home.database().as_ref(), succession).await?.rows)
}

/// Each line, with the heading of its table.
fn lines(file: &[u8]) -> BTreeSet<(String, String)> {
    let (mut text, mut table) = (String::new(), "");
    flate2::read::GzDecoder::new(file).read_to_string(&mut text).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with("{\"end\"")).map(|line| {
        table = if line.starts_with("{\"table\"") { line } else { table };
        (table.to_owned(), line.to_owned())
    });
    lines.collect()
}

async fn filled() -> Home {
    let home = Home::sqlite();
    let store = home.open().await.unwrap();
    let run = Running::start(&store, 1).await;
    let records = (0..150).map(|n| NewRecord { kind: "note", address: None, detail: Some(Json::new(&n)) }).collect();
    run.append(Batch { records, ..Batch::default() }).await.unwrap();
    run.conclude(OperationState::Succeeded, success(run.intend("a secret").await)).await.unwrap();
    store.audit(audit("odd \0 \x01 \\ é")).await.unwrap();
    store.close().await;
    every_table::Tables::of(&home).await.fill().await;
    home
}

#[tokio::test]
async fn a_store_goes_to_postgres_and_back_and_gains_only_the_record_of_that() {
    let Some(shared) = Home::postgres().await else { return };
    let (first, back) = (back_up(&filled().await).await, Home::sqlite());
    let rows = restore(&shared, &first).await.unwrap();
    assert_eq!(restore(&back, &back_up(&shared).await).await.unwrap(), rows + 1);
    let (first, last) = (lines(&first), lines(&back_up(&back).await));
    assert!(first.is_subset(&last), "{:?}", &first - &last);
    assert_eq!((&last - &first).iter().map(|(_, row)| row.contains("\"restore\"")).collect::<Vec<_>>(), [true; 2]);

    let store = shared.open().await.unwrap();
    let secret = Json::new("a secret");
    assert_eq!(store.unseal(store.seal(&secret).unwrap().digest()).await.unwrap(), secret);
    assert_eq!(store.ownership(LAB).await.unwrap(), Some(Ownership::Vacant { site: Some("here".into()) }));
    store.audit(audit("next")).await.unwrap();
    let trail = store.audit_trail(AuditFilter::default(), u64::MAX, 9).await.unwrap();
    let trail: Vec<_> = trail.iter().map(|(number, record)| (*number, record.action.as_str())).collect();
    assert_eq!(trail, [(4, "next"), (3, "restore"), (2, "odd \0 \x01 \\ é"), (1, "up")]);
}

#[tokio::test]
async fn a_restore_that_fails_leaves_the_database_empty_and_none_overwrites_a_store_or_a_key() {
    let Some(shared) = Home::postgres().await else { return };
    let (file, key_file) = (back_up(&filled().await).await, shared.path().join("reeve.key"));
    assert!(restore(&shared, &file[..file.len() - 9]).await.unwrap_err().to_string().contains("is damaged"));
    assert!(!Store::exists_in(shared.path()));
    std::fs::write(&key_file, "0".repeat(64)).unwrap();
    assert!(restore(&shared, &file).await.unwrap_err().to_string().contains("holds another key"));
    std::fs::remove_file(key_file).unwrap();
    restore(&shared, &file).await.unwrap();
    assert!(restore(&shared, &file).await.unwrap_err().to_string().contains("has a store already"));
}
