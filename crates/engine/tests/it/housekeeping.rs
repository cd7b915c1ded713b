//! Expiry, retention, orphans, the removal of an environment, and backups.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use reeve_backend_sim::SimBackend;
use reeve_contracts::Role;
use reeve_engine::{Actor, Error, NewToken, Request, StateDirectory, UpkeepConfig};
use serde_json::{Value, json};
use sqlx::AssertSqlSafe;
use tempfile::TempDir;

use crate::{home::Home, lab::*};

const DAY: Duration = Duration::from_hours(24);

/// The shop, with a page that is secret, so that its intent is sealed.
fn edition(number: usize) -> Value {
    let mut scenario = shop_with(&["content", "page", "text"], json!(format!("edition {number}")));
    scenario["content"]["page"]["sensitive"] = json!(true);
    scenario
}

impl Lab {
    async fn count(&self, table: &str) -> i64 {
        let count = sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        count.fetch_one(&mut self.either_database().await).await.unwrap()
    }

    async fn let_two_days_pass(&self) {
        let script = [("operations", "updated_at"), ("audit", "at"), ("plan_forms", "recorded_at")]
            .map(|(table, time)| format!("UPDATE {table} SET {time} = {time} - {};", 2 * DAY.as_micros()));
        sqlx::raw_sql(AssertSqlSafe(script.concat())).execute(&mut self.either_database().await).await.unwrap();
    }
}

#[test]
fn an_expiry_outlives_the_engine_and_takes_the_lab_down_once() {
    let (state, sim, owner) = (TempDir::new().unwrap(), SimBackend::new(), Actor::owner());
    engine_life(state.path(), sim.clone(), async |lab| {
        assert!(matches!(lab.env.set_ttl(&owner, Some(DAY)).await, Err(Error::NotFound(_))));
        lab.up(&shop()).await;
        assert!(matches!(lab.env.set_ttl(&owner, Some(Duration::MAX)).await, Err(Error::Malformed(_))));
        lab.env.set_ttl(&owner, Some(Duration::from_millis(1))).await.unwrap();
    });
    engine_life(state.path(), sim, async |lab| {
        assert!(lab.engine.awaits_expiry().await);
        lab.engine.start_upkeep(UpkeepConfig::new(None)).await.unwrap();
        lab.engine.nothing_expires().await;
        let down = lab.env.history(None, 1).await.unwrap().remove(0);
        assert_eq!((down.request, down.status.context.actor_id.as_str()), (Request::Down, "reconciler"));
        succeeded(lab.env.wait(down.status.operation_id).await.unwrap());
        assert_eq!(lab.sim.existing(), []);
    });
}

#[tokio::test]
async fn an_expiry_and_a_pause_last_through_an_edit_and_end_with_their_lab() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    lab.up(&shop()).await;
    lab.env.set_ttl(&owner, Some(DAY)).await.unwrap();
    lab.env.pause_repair(&owner).await.unwrap();
    lab.up(&edition(1)).await;
    let upkeep = lab.env.upkeep().await.unwrap();
    assert!(upkeep.paused && upkeep.expires_at.is_some());
    succeeded(lab.down().await);
    assert!(lab.env.pause_repair(&owner).await.unwrap_err().to_string().starts_with("nothing is up"));
    let upkeep = lab.env.upkeep().await.unwrap();
    assert_eq!((upkeep.paused, upkeep.expires_at), (false, None));
}

#[tokio::test]
async fn retention_bounds_every_table_and_keeps_what_snapshots_plans_keys_and_rollback_need() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    assert!(matches!(lab.engine.set_retention(&owner, DAY / 2).await, Err(Error::Malformed(_))));
    let mut sizes = Vec::new();
    for editions in [0..103, 103..110] {
        for number in editions {
            lab.up(&edition(number)).await;
        }
        lab.plans(&edition(1000 + sizes.len())).await;
        assert_eq!(lab.engine.set_retention(&owner, 30 * DAY).await.unwrap(), 0, "all is younger than that");
        let earliest = lab.env.revision().await.unwrap() - 100;
        let snapshots = async || (lab.env.snapshot().await.unwrap(), lab.env.snapshot_at(earliest).await.unwrap());
        let before = snapshots().await;
        lab.let_two_days_pass().await;
        assert!(lab.engine.set_retention(&owner, DAY).await.unwrap() > 0);
        assert_eq!(snapshots().await, before);
        assert!(matches!(lab.env.snapshot_at(earliest - 1).await, Err(Error::NotFound(_))));
        let mut size = Vec::new();
        for table in ["operations", "journal", "history", "provenance", "plans", "plan_forms", "audit", "sealed"] {
            size.push((table, lab.count(table).await));
        }
        sizes.push(size);
    }
    assert_eq!(sizes[0], sizes[1]);

    assert!(matches!(lab.env.rollback(&owner, 5, None, None).await, Err(Error::NotFound(_))));
    succeeded(lab.settle(lab.env.rollback(&owner, 11, None, None).await.unwrap()).await);
    let keyed = async || lab.env.up(&owner, desired(&edition(1)), None, Some("key")).await.unwrap();
    let first = keyed().await;
    succeeded(lab.settle(first.clone()).await);
    let plans = lab.plans(&edition(2)).await;
    lab.engine.set_retention(&owner, DAY).await.unwrap();
    assert_eq!(keyed().await, first);
    succeeded(lab.settle(lab.submit(plans.values().next().unwrap()).await).await);
}

#[tokio::test]
async fn only_an_environment_that_is_down_is_removed_and_its_name_can_be_used_again() {
    let (lab, owner) = (Lab::new().await, Actor::owner());
    assert!(matches!(lab.env.remove(&owner).await, Err(Error::NotFound(_))));
    lab.up(&shop()).await;
    assert!(matches!(lab.env.remove(&owner).await, Err(Error::Conflict(_))));
    succeeded(lab.down().await);
    let token = lab.engine.create_token(&owner, NewToken::new(Role::Operator).only_in("default")).await.unwrap().token;
    lab.env.remove(&owner).await.unwrap();
    lab.engine.authenticate(&token).await.unwrap();
    assert_eq!(lab.engine.environments().await.unwrap(), []);
    assert_eq!((lab.count("operations").await, lab.count("history").await, lab.count("audit").await), (0, 0, 4));
    lab.up(&shop()).await;
    assert_eq!((lab.env.revision().await.unwrap(), lab.entries().await), (1, ALL.map(String::from).to_vec()));
}

async fn backup_of(state: &Path) -> Vec<u8> {
    let mut backup = Vec::new();
    StateDirectory::back_up(state, None, &["extra"], &mut backup).await.unwrap();
    backup
}

async fn restore(state: &Path, backup: &[u8]) -> Result<reeve_engine::Restored, Error> {
    StateDirectory::claim(state).unwrap().restore(backup, None, &["extra"], "sim").await
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

#[test]
fn a_restored_store_takes_over_what_runs_and_gc_removes_only_what_it_does_not_know() {
    let (state, sim, owner) = (TempDir::new().unwrap(), SimBackend::new(), Actor::owner());
    let (backup, snapshot) = engine_life(state.path(), sim.clone(), async |lab| {
        lab.up(&edition(1)).await;
        fs::create_dir(state.path().join("extra")).unwrap();
        fs::write(state.path().join("extra/note"), "kept").unwrap();
        (backup_of(state.path()).await, lab.env.snapshot().await.unwrap())
    });
    for _raises_the_fence in 0..2 {
        engine_life(state.path(), sim.clone(), async |lab| {
            let mut grown = edition(1);
            grown["nodes"]["spare"] = json!({"type": "compute"});
            lab.up(&grown).await;
            let other = lab.engine.environment("other".parse().unwrap());
            let receipt = other.up(&owner, desired(&shop()), None, None).await.unwrap();
            succeeded(other.wait(receipt.operation_id).await.unwrap());
            lab.engine.shutdown().await;
        });
    }
    fs::write(state.path().join("reeve.db"), "no database").unwrap();
    fs::remove_dir_all(state.path().join("extra")).unwrap();
    let aside = block_on(restore(state.path(), &backup)).unwrap().replaced.unwrap();
    assert_eq!(fs::read_to_string(aside.join("reeve.db")).unwrap(), "no database");
    assert_eq!(fs::read_to_string(state.path().join("extra/note")).unwrap(), "kept");

    engine_life(state.path(), sim, async |lab| {
        assert_eq!(lab.env.snapshot().await.unwrap(), snapshot);
        assert_eq!(lab.env.orphans().await.unwrap(), BTreeSet::from([at("provision.node.spare")]));
        let asked = BTreeSet::from([at("provision.node.spare"), at(WEB)]);
        let collected = succeeded(lab.settle(lab.env.collect(&owner, asked, None).await.unwrap()).await);
        assert_eq!(names(&collected.changed_addresses), ["provision.node.spare"]);

        let other = lab.engine.environment("other".parse().unwrap());
        let receipt = other.collect(&owner, other.orphans().await.unwrap(), None).await.unwrap();
        succeeded(other.wait(receipt.operation_id).await.unwrap());
        assert!(!state.path().join("environments/other").exists());
        assert_eq!(names(&lab.sim.existing()), ALL);
        assert_eq!(lab.up(&edition(1)).await, []);
    });
}

#[tokio::test]
async fn a_backup_that_is_cut_or_changed_anywhere_is_refused_and_leaves_no_trace() {
    let lab = Lab::new().await;
    lab.up(&edition(1)).await;
    let (backup, state) = (backup_of(lab.engine.directory()).await, TempDir::new().unwrap());
    // The first ten bytes are gzip's own header, of which most mean nothing.
    for place in (10..backup.len()).step_by(backup.len() / 6).chain([backup.len() - 1]) {
        let mut changed = backup.clone();
        changed[place] ^= 0x10;
        for damaged in [&backup[..place], &changed] {
            let refusal = restore(state.path(), damaged).await.unwrap_err().to_string();
            assert!(refusal.starts_with("the backup "), "{place}: {refusal}");
            assert!(!StateDirectory::exists(state.path()));
        }
    }
    assert_eq!(restore(state.path(), &backup).await.unwrap().replaced, None);
    StateDirectory::verify(state.path(), None).await.unwrap();
}

#[tokio::test]
async fn a_replica_starts_although_a_crash_left_its_site_unnamed() {
    let Some(home) = Home::postgres().await else { return };
    let site = StateDirectory::create(home.path()).unwrap().join("site");
    fs::write(&site, "").unwrap();
    let lab = Lab::open_with(home.path(), SimBackend::new(), |mut config| {
        config.postgres = home.database();
        config
    });
    lab.await.engine.shutdown().await;
    assert_ne!(fs::read_to_string(site).unwrap(), "");
}
