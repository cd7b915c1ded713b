//! The results of a backend's own orchestrator, evaluator and participant runtime, held to their contracts.

use reeve_contracts::{
    Address, Diagnostic, InvalidDocument, Json, Resource, ResourceType,
    episode::{self, Episode, EpisodeEvent},
    evaluation,
    truth::TruthResult,
    workflow,
};
use serde::{Serialize, de::DeserializeOwned};

use super::BREACH;
use crate::Compiled;

const MAX_EVENT_BYTES: usize = 64 << 10;
const MAX_RESULT_BYTES: usize = 16 << 20;

/// A result and its history that may be published, with every default spelt out.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reported {
    pub result: Json,
    pub history: Vec<Json>,
}

/// Says which rule was broken.
struct Broken(String);

impl From<InvalidDocument> for Broken {
    fn from(invalid: InvalidDocument) -> Self {
        Self(format!("the backend's result is not valid: {invalid}"))
    }
}

impl Broken {
    fn at(self, address: &Address) -> Diagnostic {
        Diagnostic::error(BREACH, "runtime", address, self.0)
    }
}

fn require(holds: bool, rule: &str) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(Broken(rule.to_owned())) }
}

/// Whether whoever loads this entry must give a result for it. An assertion may have one, and nothing else.
pub fn needs_report(entry: &Resource) -> bool {
    matches!(entry.resource_type, ResourceType::Workflow | ResourceType::Objective | ResourceType::ConditionBinding)
}

/// Judges what a backend reports on one orchestration or evaluation `entry` of `compiled`.
pub fn judge_report(
    compiled: &Compiled,
    entry: &Resource,
    result: &Json,
    history: &[Json],
) -> Result<Reported, Diagnostic> {
    let payload = &entry.payload;
    let judged = match entry.resource_type {
        ResourceType::Workflow => {
            read(result, history, |result, history| Ok(workflow::Contract::of(payload)?.check(result, history)?))
        }
        ResourceType::Objective | ResourceType::ConditionBinding => {
            read(result, history, |result, history| Ok(evaluation::Contract::of(payload)?.check(result, history)?))
        }
        ResourceType::Assertion => read(result, history, |truth: &TruthResult, history: &[Json]| {
            require(history.is_empty(), "an assertion has no history")?;
            require(truth.assertion_address == entry.address.as_str(), "the result is that of another assertion")?;
            let proposition = truth.proposition_address.parse().ok().and_then(|address| compiled.resource(&address));
            let proposition = proposition.ok_or_else(|| Broken("the result names an unknown proposition".into()))?;
            Ok(truth.check(payload, &proposition.payload)?)
        }),
        other => Err(Broken(format!("a resource of the type {other} has no result"))),
    };
    judged.map_err(|broken| broken.at(&entry.address))
}

/// Judges what a participant runtime reports after a move that should lead to `expected`. `known` is the history so far.
pub fn judge_episode(
    participant: &Address,
    expected: &Episode,
    known: &[Json],
    result: &Json,
    history: &[Json],
) -> Result<Reported, Diagnostic> {
    let judged = read(result, history, |episode: &Episode, history: &[EpisodeEvent]| {
        episode::check(participant.as_str(), Some(episode), history)?;
        let is_kept = known.iter().zip(history).all(|(known, event)| *known == Json::new(event));
        require(is_kept && history.len() > known.len(), "a participant's history may only grow, and must with a move")?;
        let is_asked = episode.episode_id == expected.episode_id && episode.terminal_reason == expected.terminal_reason;
        require(is_asked, "the backend made another move than the one that it was asked for")
    });
    judged.map_err(|broken| broken.at(participant))
}

fn read<R: Serialize + DeserializeOwned, E: Serialize + DeserializeOwned>(
    result: &Json,
    history: &[Json],
    check: impl FnOnce(&R, &[E]) -> Result<(), Broken>,
) -> Result<Reported, Broken> {
    require(result.as_str().len() <= MAX_RESULT_BYTES, "the result is over 16 MiB")?;
    require(history.iter().all(|event| event.as_str().len() <= MAX_EVENT_BYTES), "an event is over 64 KiB")?;
    let (result, history) = (result.read()?, history.iter().map(Json::read).collect::<Result<Vec<E>, _>>()?);
    check(&result, &history)?;
    Ok(Reported { result: Json::new(&result), history: history.iter().map(Json::new).collect() })
}
