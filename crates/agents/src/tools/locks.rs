//! `lock` and `unlock`. A lock is a lease: it is held until it expires or its holder's episode ends.

use std::time::Duration;

use reeve_contracts::Timestamp;
use reeve_engine::{Error, now};
use reeve_store::SharedLock;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{
    Subject, bad, check_key, seconds,
    state::{Access, space},
};
use crate::{
    Agent, Builtin, Call, Failure, Shell,
    records::{Change, Shared},
};

fn time_left(lock: &SharedLock) -> Duration {
    lock.expires_at.saturating_duration_since(now())
}

/// The lease on a lock, if it still holds.
pub(super) async fn held(agent: &Agent, space: &str, key: &str) -> Result<Option<SharedLock>, Error> {
    let latest = agent.store().shared_lock((agent.venue().name(), space), key).await?;
    let Some(lock) = latest.filter(|lock| !time_left(lock).is_zero()) else { return Ok(None) };
    let holder = agent.venue().agent(&lock.holder).await?;
    Ok(holder.is_some_and(|holder| is_own(&holder, &lock) && holder.ending().is_none()).then_some(lock))
}

pub(super) fn is_own(agent: &Agent, lock: &SharedLock) -> bool {
    (agent.name(), agent.episode_id()) == (&lock.holder, &lock.episode)
}

/// The agent's lease on a lock, which must be the one that gave `fence`.
pub(super) async fn own(agent: &Agent, space: &str, key: &str, fence: Option<u64>) -> Result<SharedLock, Failure> {
    let lease =
        held(agent, space, key).await?.filter(|it| is_own(agent, it) && fence.is_none_or(|fence| fence == it.fence));
    let under = if fence.is_some() { " under that fence" } else { "" };
    Ok(lease.ok_or_else(|| {
        RefusalCode::Conflict.because(format!("you do not hold the lock `{key}`{under}; it may have expired"))
    })?)
}

/// It does not name the holder, of whom the caller may not be meant to know.
pub(super) fn locked(key: &str, lock: &SharedLock) -> Refusal {
    RefusalCode::Locked.because(format!("`{key}` is locked, for at most {} s more", time_left(lock).as_secs() + 1))
}

/// Gives the lock its next revision. The caller has the space's turn.
fn put(call: &mut Call, space: &str, key: &str, mut lock: SharedLock) -> Value {
    let earlier = Some(lock.revision).filter(|revision| *revision > 0);
    lock.revision += 1;
    call.write(call.agent.store().put_shared_lock((call.agent.venue().name(), space), key, &lock));
    let answer = json!({"key": key, "fence": lock.fence, "expires_at": lock.expires_at});
    call.record(Change {
        kind: Shared::Lock,
        space,
        key,
        revision: lock.revision,
        earlier,
        content: &answer.to_string(),
    });
    answer
}

/// Take a lock, and get its fencing number for `state_set` and `unlock`. It is yours until it expires. You cannot take
/// it twice; to keep it longer, give its `fence`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Lock {
    #[serde(alias = "name")]
    key: String,
    /// Seconds until it expires; usually 60.
    ttl: Option<f64>,
    /// Seconds to wait for it. By default 0.
    wait: Option<f64>,
    /// Renews the lease that has this number.
    fence: Option<u64>,
    /// By default your first.
    space: Option<String>,
}

impl Lock {
    fn expiry(&self, agent: &Agent) -> Result<Timestamp, Refusal> {
        let ttl = seconds("ttl", Some(self.ttl.unwrap_or(agent.settings().limits.lock_seconds)))?;
        let expiry = now().saturating_add(ttl);
        if ttl.is_zero() { Err(bad("`ttl` is more than 0")) } else { Ok(expiry) }
    }

    /// Takes it if it is free, and otherwise gives the lease that is in the way.
    async fn try_take(&self, call: &mut Call, space: &str) -> Result<Result<Value, SharedLock>, Failure> {
        let (agent, key) = (call.agent.clone(), &self.key);
        let (within, turn) =
            ((agent.venue().name(), space), agent.venue().turns.take(Subject::Space(space.into())).await);
        let (fence, revision) = if self.fence.is_some() {
            own(&agent, space, key, self.fence).await.map(|own| (own.fence, own.revision))?
        } else if let Some(other) = held(&agent, space, key).await? {
            return Ok(Err(other));
        } else if let Some(last) = agent.store().shared_lock(within, key).await? {
            (last.fence + 1, last.revision)
        } else if agent.store().count_shared_locks(within).await? < agent.settings().limits.items as u64 {
            (1, 0)
        } else {
            return Err(RefusalCode::Full
                .because(format!("the space `{space}` has as many locks as it may; use one again"))
                .into());
        };
        let (holder, episode) = (agent.name().into(), agent.episode_id().into());
        let answer =
            put(call, space, key, SharedLock { fence, revision, holder, episode, expires_at: self.expiry(&agent)? });
        call.hold(turn);
        Ok(Ok(answer))
    }
}

impl Builtin for Lock {
    const NAME: &str = "lock";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        space(agent, self.space.as_deref(), Access::Write)?;
        check_key("key", &self.key)?;
        self.expiry(agent).and(seconds("wait", self.wait)).map(|_| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, patience) = (call.agent.clone(), seconds("wait", self.wait)?);
        let (space, deadline) = (space(&agent, self.space.as_deref(), Access::Write)?, Instant::now() + patience);
        // Only the first of those who wait keeps looking, so they get it in order, and more of them cost nothing.
        let queue = agent.venue().turns.take(Subject::Queue(space.into(), self.key.clone()));
        let _first = if patience.is_zero() || self.fence.is_some() { None } else { call.wait(patience, queue).await? };
        loop {
            let mut writes = agent.writes();
            let other = match self.try_take(call, space).await? {
                Ok(answer) => return Ok(answer),
                Err(other) => other,
            };
            match deadline.saturating_duration_since(Instant::now()) {
                Duration::ZERO => return Err(locked(&self.key, &other).into()),
                patience => _ = call.wait(patience.min(time_left(&other)), writes.changed()).await?,
            }
        }
    }
}

/// Release a lock that you hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Unlock {
    #[serde(alias = "name")]
    key: String,
    /// Release only the lease that has this number.
    fence: Option<u64>,
    /// By default your first.
    space: Option<String>,
}

impl Builtin for Unlock {
    const NAME: &str = "unlock";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        space(agent, self.space.as_deref(), Access::Write)?;
        check_key("key", &self.key).map(|()| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let agent = call.agent.clone();
        let space = space(&agent, self.space.as_deref(), Access::Write)?;
        let turn = agent.venue().turns.take(Subject::Space(space.into())).await;
        let lease = own(&agent, space, &self.key, self.fence).await?;
        // Not now, for the clock may step back.
        put(call, space, &self.key, SharedLock { expires_at: Timestamp::from_micros(0), ..lease });
        call.hold(turn);
        Ok(json!({"key": self.key, "released": true}))
    }
}
