//! Drift is noticed and mended, and nothing else is.

use std::time::Duration;

use reeve_backend_sim::{Call, Fault};
use reeve_contracts::{OperationState, Role};
use reeve_engine::{
    Actor, Backoff, Directions, Error, HistoryEntry, NewToken, Order, RepairPolicy, Request, Restraint, Upkeep,
    UpkeepConfig,
};
use serde_json::json;

use crate::lab::*;

const NEVER: Duration = Duration::from_secs(3600);
const OFTEN: Duration = Duration::from_millis(1);

/// The shop, under an engine whose backoff no test outlasts.
async fn kept(policy: Option<RepairPolicy>, interval: Duration) -> Lab {
    kept_with(policy, interval, Backoff { first: NEVER, longest: NEVER * 8 }).await
}

async fn kept_with(policy: Option<RepairPolicy>, interval: Duration, backoff: Backoff) -> Lab {
    let (lab, mut config) = (Lab::new().await, UpkeepConfig::new(policy));
    (config.interval, config.backoff) = (interval, backoff);
    lab.engine.start_upkeep(config).await.unwrap();
    lab.up(&shop()).await;
    lab
}

impl Lab {
    /// The repairs that have ended, oldest first.
    async fn repairs(&self) -> Vec<HistoryEntry> {
        let history = self.env.history(None, 1000).await.unwrap().into_iter().rev();
        history.filter(|it| it.request == Request::Repair && it.status.state.is_terminal()).collect()
    }

    async fn nth_repair(&self, count: usize) -> HistoryEntry {
        eventually(async || self.repairs().await.into_iter().nth(count - 1)).await
    }

    async fn upkeep_when(&self, holds: impl Fn(&Upkeep) -> bool) -> Upkeep {
        eventually(async || Some(self.env.upkeep().await.unwrap()).filter(&holds)).await
    }

    async fn restrained(&self, by: Restraint) {
        self.upkeep_when(|upkeep| upkeep.restraint == Some(by)).await;
    }

    /// Returns once the reconciler has looked at everything a few times more.
    async fn looked_again(&self) {
        let enough = self.sim.looks() + 3 * ALL.len() as u64;
        eventually(async || (self.sim.looks() >= enough).then_some(())).await;
    }

    fn kill(&self, address: &str) {
        self.sim.destroy(&at(address)).unwrap();
    }
}

#[tokio::test]
async fn a_hint_is_enough_and_a_repair_is_an_audited_operation_that_mends_only_what_drifted() {
    let lab = kept(Some(RepairPolicy::Repair), NEVER).await;
    let up = lab.env.history(None, 1).await.unwrap().remove(0);
    lab.kill(DB);
    let repair = succeeded(lab.nth_repair(1).await.status);
    assert_eq!(lab.calls(), calls(&[(Call::Apply, DB), (Call::Apply, ROWS), (Call::Start, DB)]));
    assert_eq!(names(&repair.changed_addresses), [ROWS, DB]);
    assert_eq!(repair.context.parent_operation_id, Some(up.status.operation_id));
    let audit = lab.column("SELECT actor || ' ' || action FROM audit ORDER BY id").await;
    assert_eq!(audit, ["owner up", "reconciler repair"]);

    lab.kill(PAGE);
    succeeded(lab.nth_repair(2).await.status);
    assert_eq!(lab.calls(), calls(&[(Call::Apply, PAGE)]));
    let recorded = eventually(async || {
        Some(lab.env.drift().await.unwrap().recorded).filter(|all| all.iter().all(|it| it.ended_at.is_some()))
    });
    let recorded: Vec<_> = recorded.await.into_iter().map(|spell| spell.address).collect();
    assert_eq!(names(&recorded), [PAGE, ROWS, DB]);
    assert_eq!(lab.up(&shop()).await, []);
}

#[tokio::test]
async fn a_quiet_environment_writes_nothing_and_what_cannot_be_seen_is_not_drift() {
    let lab = kept(Some(RepairPolicy::Repair), OFTEN).await;
    eventually(async || lab.column("SELECT id FROM store WHERE pruned_at IS NOT NULL").await.pop()).await;
    let mut database = lab.database().await;
    let mut commits = async || sqlx::query_scalar::<_, i64>("PRAGMA data_version").fetch_one(&mut database).await;
    let before = commits().await.unwrap();
    lab.sim.inject(Call::Observe, &at(WEB), Fault::FailBefore);
    lab.looked_again().await;
    assert_eq!(commits().await.unwrap(), before);
    assert_eq!(lab.calls(), []);
}

#[tokio::test]
async fn drift_is_only_recorded_under_report_or_a_pause_and_is_repaired_once_both_are_lifted() {
    let (lab, owner) = (kept(Some(RepairPolicy::Report), OFTEN).await, Actor::owner());
    lab.kill(CACHE);
    lab.restrained(Restraint::Policy).await;
    lab.env.pause_repair(&owner).await.unwrap();
    lab.env.set_repair_policy(&owner, Some(RepairPolicy::Repair)).await.unwrap();
    lab.restrained(Restraint::Paused).await;
    lab.looked_again().await;
    assert_eq!((lab.calls(), lab.env.drift().await.unwrap().recorded.len()), (vec![], 1));

    let token = lab.engine.create_token(&owner, NewToken::new(Role::Backend)).await.unwrap().token;
    let backend = lab.engine.authenticate(&token).await.unwrap();
    assert!(matches!(lab.env.resume_repair(&backend).await, Err(Error::Forbidden { .. })));
    lab.env.resume_repair(&owner).await.unwrap();
    succeeded(lab.nth_repair(1).await.status);
}

#[tokio::test]
async fn an_engine_with_no_policy_repairs_only_what_is_attended() {
    let lab = kept(None, OFTEN).await;
    lab.env.set_repair_policy(&Actor::owner(), Some(RepairPolicy::Repair)).await.unwrap();
    lab.kill(CACHE);
    assert_eq!(lab.env.upkeep().await.unwrap().policy, RepairPolicy::Off);
    let repair = eventually(async || {
        lab.env.attend(&Actor::owner()).await.unwrap();
        lab.repairs().await.pop()
    });
    succeeded(repair.await.status);
}

#[tokio::test]
async fn a_repair_that_fails_backs_off_with_its_reason_and_delays_no_other() {
    let lab = kept(Some(RepairPolicy::Repair), OFTEN).await;
    lab.sim.inject(Call::Apply, &at(CACHE), Fault::FailBefore);
    lab.kill(CACHE);
    let first = lab.upkeep_when(|upkeep| upkeep.setback.is_some()).await.setback.unwrap();
    assert_eq!((first.attempts, first.reason.as_str()), (1, "a simulated failure"));
    lab.looked_again().await;
    assert_eq!(lab.repairs().await.len(), 1);

    lab.sim.inject(Call::Apply, &at(CACHE), Fault::FailBefore);
    lab.kill(PAGE);
    assert_eq!(names(&lab.nth_repair(2).await.status.changed_addresses), [PAGE]);
    let second = lab.upkeep_when(|it| it.setback.as_ref().is_some_and(|it| it.attempts == 2)).await.setback.unwrap();
    let hours = (second.retry_at.as_micros() - first.retry_at.as_micros()) as f64 / 3.6e9;
    assert_eq!(hours.round(), 1.0, "the pause doubles");

    lab.env.resume_repair(&Actor::owner()).await.unwrap();
    succeeded(lab.nth_repair(3).await.status);
    lab.upkeep_when(|upkeep| upkeep.setback.is_none()).await;
}

#[tokio::test]
async fn a_failed_repair_is_tried_again_unprompted() {
    let lab = kept_with(Some(RepairPolicy::Repair), NEVER, Backoff { first: OFTEN, longest: OFTEN }).await;
    lab.sim.inject(Call::Start, &at(CACHE), Fault::FailBefore);
    lab.kill(CACHE);
    let (failed, retried) = (lab.nth_repair(1).await.status, succeeded(lab.nth_repair(2).await.status));
    assert_eq!(failed.state, OperationState::Failed);
    assert_eq!(retried.context.parent_operation_id, Some(failed.operation_id));
}

#[tokio::test]
async fn repairs_that_never_last_are_backed_off_too() {
    let lab = kept(Some(RepairPolicy::Repair), NEVER).await;
    let setback = eventually(async || {
        if lab.env.queue().await.unwrap().is_empty() {
            lab.kill(PAGE);
        }
        lab.env.upkeep().await.unwrap().setback
    });
    assert_eq!(setback.await.reason, "it drifts again after each repair");
}

#[tokio::test]
async fn repair_undoes_neither_a_cancel_nor_a_down() {
    let (lab, owner) = (kept(Some(RepairPolicy::Repair), OFTEN).await, Actor::owner());
    lab.sim.inject(Call::Start, &at(CACHE), Fault::HangBefore);
    lab.kill(CACHE);
    let repair = eventually(async || lab.env.queue().await.unwrap().pop()).await.status.operation_id;
    lab.until_called(repair, Call::Start, CACHE).await;
    lab.env.cancel(&owner, repair).await.unwrap();
    lab.restrained(Restraint::Cancelled).await;
    lab.looked_again().await;
    assert_eq!(lab.calls(), []);

    lab.sim.inject(Call::Start, &at(CACHE), Fault::HangBefore);
    lab.env.resume_repair(&owner).await.unwrap();
    let repair = eventually(async || lab.env.queue().await.unwrap().pop()).await.status.operation_id;
    lab.until_called(repair, Call::Start, CACHE).await;
    succeeded(lab.down().await);
    lab.upkeep_when(|upkeep| upkeep.last_repair.is_none()).await;
    assert_eq!((lab.sim.existing(), lab.env.queue().await.unwrap()), (vec![], vec![]));
}

#[tokio::test]
async fn a_repair_that_hangs_makes_way_for_an_edit() {
    let lab = kept(Some(RepairPolicy::Repair), NEVER).await;
    lab.sim.inject(Call::Start, &at(CACHE), Fault::HangBefore);
    lab.kill(CACHE);
    let repair = eventually(async || lab.env.queue().await.unwrap().pop()).await.status.operation_id;
    lab.until_called(repair, Call::Start, CACHE).await;
    lab.up(&shop_with(&["content", "page", "text"], json!("closed"))).await;
    assert_eq!(lab.nth_repair(1).await.status.state, OperationState::Cancelled);
    lab.kill(CACHE);
    succeeded(lab.nth_repair(2).await.status);
}

#[tokio::test]
async fn repair_neither_builds_edits_nor_deletes_what_a_targeted_up_left_out() {
    let lab = kept(Some(RepairPolicy::Repair), OFTEN).await;
    let mut edited = shop_with(&["content", "page", "text"], json!("closed"));
    edited["nodes"]["spare"] = json!({"type": "compute"});
    edited["content"].as_object_mut().unwrap().remove("rows");
    let mut directions = Directions::default();
    directions.targets.insert("cache".into());
    let receipt = lab.env.up(&Actor::owner(), Order::new(desired(&edited), directions), None, None).await.unwrap();
    succeeded(lab.settle(receipt).await);

    lab.calls();
    lab.kill(CACHE);
    succeeded(lab.nth_repair(1).await.status);
    assert_eq!(lab.calls(), calls(&[(Call::Apply, CACHE), (Call::Start, CACHE)]));
    lab.kill(WEB);
    lab.restrained(Restraint::TakesRequest).await;
    assert_eq!((lab.calls(), lab.repairs().await.len()), (vec![], 1));
}
