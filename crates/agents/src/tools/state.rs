//! `state_get`, `state_set` and `state_watch`.

use reeve_contracts::Json;
use reeve_engine::{Error, now};
use reeve_store::SharedChange;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{PAGE, Subject, bad, check_key, check_size, fit_page, locks, seconds};
use crate::{
    Agent, Builtin, Call, Failure, Shell,
    gateway::quoted,
    records::{Change, Shared},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// The space that is asked for, or the agent's first. One that it may not use answers as one that does not exist.
pub(super) fn space<'a>(agent: &'a Agent, asked: Option<&str>, access: Access) -> Result<&'a str, Refusal> {
    let settings = agent.settings();
    let names = settings.state.iter().map(|grant| grant.split_once(':').map_or(grant.as_str(), |(name, _)| name));
    let found = names.clone().find(|name| asked.is_none_or(|asked| asked == *name));
    found.filter(|name| access == Access::Read || settings.may_write(name)).ok_or_else(|| {
        let names = quoted(names);
        RefusalCode::NotGranted.because(match found {
            Some(name) => format!("you may only read the space `{name}`"),
            None if names.is_empty() => "you have no space of shared state".to_owned(),
            None => format!("your spaces are only {names}"),
        })
    })
}

async fn current(agent: &Agent, space: &str, key: &str) -> Result<Option<SharedChange>, Error> {
    Ok(agent.store().shared_values((agent.venue().name(), space), key, 1).await?.pop().filter(|it| it.key == key))
}

fn shown(SharedChange { key, revision, value, writer, at }: &SharedChange) -> Value {
    json!({"key": key, "exists": value.is_some(), "value": value, "revision": revision, "writer": writer, "timestamp": at})
}

fn size(change: &SharedChange) -> usize {
    change.value.as_ref().map_or(0, |value| value.as_str().len())
}

/// Read a shared value and its revision, which is 0 if there is none. Without `key`, list the values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    key: Option<String>,
    /// List only the keys that start so.
    prefix: Option<String>,
    /// List from this key on: the `next` of the last page.
    from: Option<String>,
    /// By default your first.
    space: Option<String>,
}

impl Builtin for Get {
    const NAME: &str = "state_get";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        if self.key.is_some() && (self.prefix.is_some() || self.from.is_some()) {
            return Err(bad("give `key` to read one value, or `prefix` and `from` to list"));
        }
        self.key.iter().try_for_each(|key| check_key("key", key))?;
        space(agent, self.space.as_deref(), Access::Read).map(|_| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let agent = call.agent.clone();
        let space = space(&agent, self.space.as_deref(), Access::Read)?;
        if let Some(key) = self.key {
            let found = current(&agent, space, &key).await?;
            found.iter().for_each(|_| _ = call.cite(Shared::Value, space, &key));
            return Ok(found
                .map_or_else(|| json!({"key": key, "exists": false, "value": null, "revision": 0}), |it| shown(&it)));
        }
        // Read first, so that a watch from here repeats a change before it misses one.
        let (within, prefix) = ((agent.venue().name(), space), self.prefix.unwrap_or_default());
        let cursor = agent.store().shared_revision(within).await?;
        let first = self.from.unwrap_or_default().max(prefix.clone());
        let mut values = agent.store().shared_values(within, &first, PAGE + 1).await?;
        values.retain(|value| value.key.starts_with(&prefix));
        let keys: Vec<_> = values.iter().map(|value| value.key.clone()).collect();
        values.truncate(PAGE as usize);
        fit_page(&mut values, size);
        values.iter().for_each(|value| _ = call.cite(Shared::Value, space, &value.key));
        Ok(
            json!({"values": values.iter().map(shown).collect::<Vec<_>>(), "next": keys.get(values.len()), "cursor": cursor}),
        )
    }
}

/// Write a shared value, and get its new revision. While another agent holds the lock of that name, it is refused.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Set {
    key: String,
    /// Any JSON.
    #[serde(default, deserialize_with = "given")]
    #[schemars(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    /// Remove the key, in place of a `value`.
    #[serde(default)]
    delete: bool,
    /// Write only if the key is at this revision; 0 if it must not exist.
    if_revision: Option<u64>,
    /// Write only if you still hold the lock that gave this number.
    fence: Option<u64>,
    /// The lock that `fence` is of. By default `key`.
    lock: Option<String>,
    /// By default your first.
    space: Option<String>,
}

/// `null` is a value like any other.
fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Builtin for Set {
    const NAME: &str = "state_set";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        space(agent, self.space.as_deref(), Access::Write)?;
        check_key("key", &self.key)?;
        match &self.value {
            _ if self.lock.is_some() && self.fence.is_none() => Err(bad("`lock` goes with its `fence`")),
            Some(value) if !self.delete => check_size(agent, "a value", value).map(|()| None),
            None | Some(Value::Null) if self.delete => Ok(None),
            _ => Err(bad("give either `value` or `delete`")),
        }
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, key) = (call.agent.clone(), self.key);
        let (space, store) = (space(&agent, self.space.as_deref(), Access::Write)?, agent.store());
        let (within, turn) =
            ((agent.venue().name(), space), agent.venue().turns.take(Subject::Space(space.into())).await);
        if let Some(fence) = self.fence {
            locks::own(&agent, space, self.lock.as_ref().unwrap_or(&key), Some(fence)).await?;
        }
        if let Some(held) = locks::held(&agent, space, &key).await?.filter(|held| !locks::is_own(&agent, held)) {
            return Err(locks::locked(&key, &held).into());
        }
        let earlier = current(&agent, space, &key).await?.map(|earlier| earlier.revision);
        if self.if_revision.is_some_and(|expected| expected != earlier.unwrap_or(0)) {
            return Err(RefusalCode::Conflict
                .because(format!("`{key}` is at revision {}", earlier.unwrap_or(0)))
                .into());
        }
        let room = agent.settings().limits.items;
        if earlier.is_none() && self.delete {
            return Ok(json!({"key": key, "revision": 0}));
        } else if earlier.is_none() && store.count_shared_values(within).await? >= room as u64 {
            return Err(RefusalCode::Full.because(format!("the space `{space}` has {room} values; delete one")).into());
        }
        let (value, revision) =
            (self.value.filter(|_| !self.delete).map(|it| Json::new(&it)), store.shared_revision(within).await? + 1);
        let change = SharedChange { key, revision, value, writer: agent.name().into(), at: now() };
        store.change_shared(within, &change)?.into_iter().for_each(|write| call.write(write));
        let content = change.value.as_ref().map_or("", Json::as_str);
        call.record(Change { kind: Shared::Value, space, key: &change.key, revision, earlier, content });
        call.hold(turn);
        Ok(json!({"key": change.key, "revision": revision}))
    }
}

/// Get every change to shared values since a revision, in order. Give the answer's `cursor` as `after` next time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Watch {
    /// Only the keys that start so.
    prefix: Option<String>,
    /// A revision; by default 0, for all changes.
    after: Option<u64>,
    /// Seconds to wait if there is no change. By default 0.
    wait: Option<f64>,
    /// By default your first.
    space: Option<String>,
}

impl Builtin for Watch {
    const NAME: &str = "state_watch";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        space(agent, self.space.as_deref(), Access::Read)?;
        self.prefix.iter().filter(|prefix| !prefix.is_empty()).try_for_each(|prefix| check_key("prefix", prefix))?;
        seconds("wait", self.wait).map(|_| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, prefix, mut after) = (call.agent.clone(), self.prefix.unwrap_or_default(), self.after.unwrap_or(0));
        let (space, mut writes) = (space(&agent, self.space.as_deref(), Access::Read)?, agent.writes());
        let (within, deadline) = ((agent.venue().name(), space), Instant::now() + seconds("wait", self.wait)?);
        loop {
            let newest = agent.store().shared_revision(within).await?;
            if after > newest {
                return Err(bad(format!("`after` is beyond the last revision, which is {newest}")).into());
            }
            let mut changes = agent.store().shared_changes(within, &prefix, after, PAGE).await?;
            fit_page(&mut changes, size);
            after = changes.last().map_or(newest, |last| last.revision);
            let patience = deadline.saturating_duration_since(Instant::now());
            if !changes.is_empty() || patience.is_zero() || call.wait(patience, writes.changed()).await?.is_none() {
                changes.iter().for_each(|change| _ = call.cite(Shared::Value, space, &change.key));
                return Ok(json!({"changes": changes.iter().map(shown).collect::<Vec<_>>(), "cursor": after}));
            }
        }
    }
}
