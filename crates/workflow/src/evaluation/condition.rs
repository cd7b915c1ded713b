//! A condition as one node binds it, and the smoothed result of probing it again and again.

use std::time::Duration;

use reeve_contracts::{
    Address, Resource, Timestamp,
    evaluation::{EvaluationEvent, EvaluationResult, EvaluationStatus},
};
use serde::Deserialize;

use super::Reading;
use crate::{Unreadable, program::read};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probe {
    pub address: Address,
    pub condition: String,
    pub node: String,
    pub node_address: Address,
    /// Empty for root.
    pub role: String,
    /// For `/bin/sh -c`. `None` for a condition that has only a `source`.
    pub command: Option<String>,
    /// Each `NAME=VALUE`.
    pub environment: Vec<String>,
    pub interval: Duration,
    pub timeout: Duration,
    pub start_period: Duration,
    retries: u64,
    /// Empty if it names none.
    pub(super) proposition: String,
}

impl Probe {
    pub(super) fn read(resource: &Resource) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Payload {
            condition_name: String,
            node_name: String,
            node_address: Address,
            role_name: String,
            proposition_address: String,
            spec: Spec,
        }
        #[derive(Deserialize)]
        struct Spec {
            template: Condition,
        }
        #[derive(Deserialize)]
        struct Condition {
            command: Option<String>,
            interval: Option<u64>,
            timeout: Option<u64>,
            retries: Option<u64>,
            start_period: Option<u64>,
            #[serde(default)]
            environment: Vec<String>,
        }
        let payload: Payload = read(resource)?;
        let condition = payload.spec.template;
        Ok(Self {
            address: resource.address.clone(),
            condition: payload.condition_name,
            node: payload.node_name,
            node_address: payload.node_address,
            role: payload.role_name,
            command: condition.command,
            environment: condition.environment,
            interval: Duration::from_secs(condition.interval.unwrap_or(1)),
            timeout: condition.timeout.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            start_period: Duration::from_secs(condition.start_period.unwrap_or(0)),
            retries: condition.retries.unwrap_or(0),
            proposition: payload.proposition_address,
        })
    }

    pub(super) fn label(&self) -> String {
        format!("`{}` on {}", self.condition, self.node)
    }
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Probe").field(&self.address).finish()
    }
}

/// Turns a binding's readings into the few events that change its result.
#[derive(Debug)]
pub struct Smoother {
    since: Timestamp,
    level: Option<Level>,
    misses: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Passing,
    Missing,
    Broken,
}

impl Smoother {
    /// Goes on from a binding's result. If that has no verdict yet, the start period begins `now`.
    pub fn new(result: &EvaluationResult, now: Timestamp) -> Self {
        let level = match (result.status, result.passed) {
            (EvaluationStatus::Failed, _) => Some(Level::Broken),
            (_, passed) => passed.map(|passed| if passed { Level::Passing } else { Level::Missing }),
        };
        Self { since: now, level, misses: 0 }
    }

    pub fn has_result(&self) -> bool {
        self.level.is_some()
    }

    /// How long to wait before the next probe. The first result is never later than the start period's end.
    pub fn pause(&self, probe: &Probe, now: Timestamp) -> Duration {
        match self.level {
            None => probe.interval.min(probe.start_period.saturating_sub(now.saturating_duration_since(self.since))),
            Some(_) => probe.interval,
        }
    }

    /// The event that a reading makes, if it changes the result. A binding with no command has no reading.
    pub fn take(&mut self, probe: &Probe, reading: Option<&Reading>, now: Timestamp) -> Option<EvaluationEvent> {
        let Some(reading) = reading else {
            let is_news = self.level.replace(Level::Broken).is_none();
            return is_news.then(|| EvaluationEvent::failed(now, "unsupported: the condition has no command"));
        };
        let (level, event) = match reading.passed() {
            Ok(true) => (Level::Passing, EvaluationEvent::ready(now, true)),
            Ok(false) => (Level::Missing, EvaluationEvent::ready(now, false).with_detail(reading.ending())),
            Err(words) => (Level::Broken, EvaluationEvent::failed(now, format!("unknown: the probe {words}"))),
        };
        self.misses = if level == Level::Passing { 0 } else { self.misses.saturating_add(1) };
        let is_forgiven = match self.level {
            None => now.saturating_duration_since(self.since) < probe.start_period,
            Some(Level::Passing) => self.misses <= probe.retries,
            Some(Level::Missing | Level::Broken) => false,
        };
        if self.level == Some(level) || (self.misses > 0 && is_forgiven) {
            return None;
        }
        self.level = Some(level);
        Some(event.with_evidence(vec![reading.evidence.to_string()]))
    }
}
