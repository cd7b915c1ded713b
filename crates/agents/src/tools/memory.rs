//! `remember` and `recall`.

use reeve_contracts::{Json, Timestamp};
use reeve_engine::{Error, now};
use reeve_store::Mind;
use reeve_wire::gateway::{Refusal, RefusalCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{PAGE, Subject, check_key, check_size, fit_page};
use crate::{Agent, Builtin, Call, Failure, Shell, gateway::decode};

const USUAL_COUNT: u64 = 10;
/// Each is counted in every item.
const MAX_QUERY_WORDS: usize = 64;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Semantic,
    Episodic,
    Procedural,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Item {
    pub(crate) key: String,
    kind: Kind,
    content: Value,
    tags: Vec<String>,
    timestamp: Timestamp,
}

pub(crate) fn mind(agent: &Agent) -> Mind<'_> {
    let episode = if agent.settings().keep_memory { "" } else { agent.id() };
    Mind { environment: agent.venue().name(), participant: agent.name(), episode }
}

/// Shows `visit` every item, with a page of them in memory at a time.
pub(crate) async fn each(agent: &Agent, mut visit: impl FnMut(Item)) -> Result<(), Error> {
    let mut after = String::new();
    loop {
        let page = agent.store().memories(mind(agent), &after, PAGE).await?;
        for item in page.iter().map(decode::<Item>) {
            let item = item?;
            after.clone_from(&item.key);
            visit(item);
        }
        if (page.len() as u64) < PAGE {
            return Ok(());
        }
    }
}

/// Note something for yourself, to `recall` later. Nobody else can read it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remember {
    /// Text, or any JSON.
    #[serde(alias = "value", alias = "text")]
    content: Value,
    /// A name for it, which replaces the item of that name. By default a new one.
    key: Option<String>,
    /// `semantic` for a fact (the default), `episodic` for what happened, `procedural` for how to do a thing.
    kind: Option<Kind>,
    tags: Option<Vec<String>>,
}

impl Builtin for Remember {
    const NAME: &str = "remember";
    const IS_ATOMIC: bool = true;

    fn route(&self, agent: &Agent) -> Result<Option<Shell>, Refusal> {
        self.key.iter().try_for_each(|key| check_key("key", key))?;
        check_size(agent, "an item with its tags", &(&self.content, &self.tags)).map(|()| None)
    }

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, key) = (call.agent.clone(), self.key.unwrap_or_else(|| call.id.replace("call", "note")));
        let (turn, room) =
            (agent.venue().turns.take(Subject::Memory(agent.name().into())).await, agent.settings().limits.items);
        if agent.store().memories_besides(mind(&agent), &key).await? >= room as u64 {
            return Err(RefusalCode::Full
                .because(format!("you remember {room} items; replace one, by its key"))
                .into());
        }
        let (kind, tags) = (self.kind.unwrap_or_default(), self.tags.unwrap_or_default());
        let item = Item { key, kind, content: self.content, tags, timestamp: now() };
        call.write(agent.store().remember(mind(&agent), &item.key, &Json::new(&item))?);
        call.hold(turn);
        Ok(json!({"key": item.key}))
    }
}

/// Find what you have remembered: by key, by tag, or by words, the best match first. With none of them, the newest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Recall {
    key: Option<String>,
    tag: Option<String>,
    /// Words, of which an item must have at least one.
    query: Option<String>,
    kind: Option<Kind>,
    /// The most items to get: usually 10, and at most 100.
    limit: Option<std::num::NonZeroU64>,
}

/// What ranking needs of an item.
struct Tally {
    key: String,
    timestamp: Timestamp,
    words: usize,
    /// Of each word of the query.
    counts: Vec<f64>,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

impl Tally {
    fn of(item: Item, query: &[String]) -> Self {
        let mut tally = Self { key: item.key, timestamp: item.timestamp, words: 0, counts: vec![0.0; query.len()] };
        let mut unread =
            if query.is_empty() { Vec::new() } else { vec![item.content, json!(item.tags), json!(tally.key)] };
        while let Some(value) = unread.pop() {
            match value {
                Value::Array(items) => unread.extend(items),
                Value::Object(fields) => {
                    unread.extend(fields.into_iter().flat_map(|(name, value)| [name.into(), value]))
                }
                Value::String(text) => words(&text).for_each(|word| {
                    tally.words += 1;
                    query.binary_search(&word).into_iter().for_each(|at| tally.counts[at] += 1.0);
                }),
                other => unread.push(other.to_string().into()),
            }
        }
        tally
    }
}

/// The keys of those that match, by Okapi BM25 with its usual constants, and then the newest first.
fn rank(tallies: Vec<Tally>, terms: usize) -> impl Iterator<Item = String> {
    const SATURATION: f64 = 1.2;
    const BY_LENGTH: f64 = 0.75;
    let total = tallies.len() as f64;
    let mean_length = tallies.iter().map(|it| it.words).sum::<usize>().max(1) as f64 / total;
    let holders = |term: usize| tallies.iter().filter(|it| it.counts[term] > 0.0).count() as f64;
    let rarities: Vec<_> =
        (0..terms).map(holders).map(|holders| ((total - holders + 0.5) / (holders + 0.5)).ln_1p()).collect();
    let score = |tally: &Tally| -> f64 {
        let damping = SATURATION * (1.0 - BY_LENGTH + BY_LENGTH * tally.words as f64 / mean_length);
        tally.counts.iter().zip(&rarities).map(|(count, rarity)| rarity * count / (count + damping)).sum()
    };
    let mut scored: Vec<_> =
        tallies.into_iter().map(|it| (score(&it), it)).filter(|(score, _)| terms == 0 || *score > 0.0).collect();
    scored.sort_by(|(a, first), (b, second)| b.total_cmp(a).then(second.timestamp.cmp(&first.timestamp)));
    scored.into_iter().map(|(_, tally)| tally.key)
}

impl Builtin for Recall {
    const NAME: &str = "recall";
    const IS_ATOMIC: bool = true;

    async fn run(self, call: &mut Call) -> Result<Value, Failure> {
        let (agent, mut tallies) = (&call.agent, Vec::new());
        let mut query: Vec<_> = self.query.iter().flat_map(|query| words(query)).take(MAX_QUERY_WORDS).collect();
        query.sort();
        query.dedup();
        let mut consider = |item: Item| {
            if self.kind.is_none_or(|kind| kind == item.kind)
                && self.tag.as_ref().is_none_or(|tag| item.tags.contains(tag))
            {
                tallies.push(Tally::of(item, &query));
            }
        };
        match &self.key {
            Some(key) => {
                if let Some(item) = agent.store().memory(mind(agent), key).await? {
                    consider(decode(&item)?);
                }
            }
            None => each(agent, &mut consider).await?,
        }
        let mut items = Vec::new();
        for key in
            rank(tallies, query.len()).take(self.limit.map_or(USUAL_COUNT, |limit| limit.get().min(PAGE)) as usize)
        {
            items.extend(agent.store().memory(mind(agent), &key).await?);
        }
        fit_page(&mut items, |item| item.as_str().len());
        Ok(json!({"items": items}))
    }
}
