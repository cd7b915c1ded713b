//! What an operator can say about the keeping of an environment, and learn of it.

use std::time::Duration;

use reeve_store::{UpkeepEdit, UpkeepRecord};
use reeve_wire::{RepairPolicy, Upkeep};

use super::{keeper::Account, policy};
use crate::{Actor, Environment, Error, Permission, audit::audit_record, lane::lock, now};

pub const LONGEST_TTL: Duration = Duration::from_hours(24 * 3650);

/// A policy that only a newer Reeve knows is left to the server.
pub(super) fn own_policy(record: &UpkeepRecord) -> Option<RepairPolicy> {
    record.policy.as_deref()?.parse().ok()
}

impl Environment {
    /// It asks no backend.
    pub async fn upkeep(&self) -> Result<Upkeep, Error> {
        let (record, keeper) = (self.store().upkeep(self.name.as_str()).await?, self.keeper());
        let own_policy = own_policy(&record);
        let policy = match &keeper {
            Some(keeper) => keeper.policy(own_policy),
            None => policy::in_force(own_policy, false, self.engine.caretaker().config.get().and_then(|it| it.policy)),
        };
        let Account { restraint, setback, last_repair } =
            keeper.map(|keeper| lock(&keeper.account).clone()).unwrap_or_default();
        let UpkeepRecord { paused, expires_at, .. } = record;
        Ok(Upkeep { policy, own_policy, paused, expires_at, restraint, setback, last_repair })
    }

    /// Sets what is done about drift here, or with `None` leaves it to the server.
    pub async fn set_repair_policy(&self, actor: &Actor, policy: Option<RepairPolicy>) -> Result<Upkeep, Error> {
        let action = format!("repair-policy {}", policy.map_or("default", |policy| policy.as_str()));
        self.edit_upkeep(actor, &action, UpkeepEdit::Policy(policy.map(|policy| policy.as_str()))).await
    }

    /// No repair begins until it is resumed or the environment is taken down. Drift is still recorded.
    pub async fn pause_repair(&self, actor: &Actor) -> Result<Upkeep, Error> {
        self.authorize(actor, Permission::Plan, "pause-repair").await?;
        self.require_lab().await?;
        self.edit_upkeep(actor, "pause-repair", UpkeepEdit::Pause).await
    }

    /// Ends a pause, the restraint that follows a cancel, and any backoff.
    pub async fn resume_repair(&self, actor: &Actor) -> Result<Upkeep, Error> {
        self.edit_upkeep(actor, "resume-repair", UpkeepEdit::Resume).await
    }

    /// Has the environment taken down this long from now, or with `None` never. It replaces any earlier word.
    pub async fn set_ttl(&self, actor: &Actor, ttl: Option<Duration>) -> Result<Upkeep, Error> {
        self.authorize(actor, Permission::Plan, "ttl").await?;
        if ttl.is_some_and(|ttl| ttl.is_zero() || ttl > LONGEST_TTL) {
            return Err(Error::Malformed("a time to live is above zero and at most 3,650 days".into()));
        }
        if ttl.is_some() {
            self.require_lab().await?;
        }
        let action = ttl.map_or_else(|| "ttl off".into(), |ttl| format!("ttl {ttl:?}"));
        let expiry = ttl.map(|ttl| now().saturating_add(ttl));
        self.may_expire_at(actor, expiry).await?;
        self.edit_upkeep(actor, &action, UpkeepEdit::Expiry(expiry)).await
    }

    /// Has drift repaired for the next five seconds whatever the server's policy, unless the environment has its own.
    pub async fn attend(&self, actor: &Actor) -> Result<Upkeep, Error> {
        self.authorize(actor, Permission::Plan, "attend").await?;
        // A name that a caller made up gets no keeper.
        if self.on_record().await?.is_some() {
            self.tell_keeper(super::Keeper::attend);
        }
        self.upkeep().await
    }

    /// What ends with a lab is set only on one that is up or on its way, or it would lie in wait for the next.
    async fn require_lab(&self) -> Result<(), Error> {
        // The queue is read first, since an `up` leaves it only after it has set the scenario.
        let is_coming = !self.store().unfinished(self.name.as_str()).await?.is_empty();
        let is_up = self.desired().await?.is_some();
        if is_coming || is_up { Ok(()) } else { Err(self.nothing_up()) }
    }

    async fn edit_upkeep(&self, actor: &Actor, action: &str, edit: UpkeepEdit) -> Result<Upkeep, Error> {
        self.authorize(actor, Permission::Plan, action).await?;
        let audit = audit_record(Some(actor), Some(&self.name), action, None);
        if !self.store().edit_upkeep(self.name.as_str(), edit, audit).await? {
            return Err(self.unknown());
        }
        self.engine.caretaker().expiry_changed();
        self.reconsider();
        self.upkeep().await
    }
}
