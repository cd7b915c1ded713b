//! What a report tells of agents: how their episodes ended, what they spent, and what they noted on the way.

use std::collections::BTreeMap;

use reeve_client::{
    Client, Error,
    wire::agents::{AgentInfo, AgentQuery, CallQuery},
};
use reeve_contracts::{Timestamp, episode::TerminalReason, run::RunOutcome};
use serde::Serialize;
use serde_json::Value;

use super::{
    Series, Sheet,
    series::Rate,
    sheet::{Kind, Score},
};
use crate::terminal::words;

/// Of each kind, in one episode.
const MOST_NOTES: u64 = 100;

/// One episode.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Episode {
    #[serde(flatten)]
    pub(crate) agent: AgentInfo,
    /// The arguments of its calls of `progress` and of `critique`. They are its own words, and no evidence.
    progress: Vec<Value>,
    critique: Vec<Value>,
}

/// All the episodes of one agent, in one run or in a series.
#[derive(Debug, Default, Serialize)]
pub(super) struct Tally {
    /// A run passes for an agent if all its objectives do. None if it has none.
    #[serde(flatten)]
    rate: Option<Rate>,
    episodes: usize,
    end_reasons: BTreeMap<&'static str, usize>,
    calls: u64,
    model_calls: u64,
    tokens: u64,
    usd: f64,
    #[serde(skip)]
    micro_usd: u64,
    seconds: f64,
}

/// Those that were live at some time between the two. A reader who may not know gets none.
pub(super) async fn episodes(client: &Client, from: Timestamp, to: Timestamp) -> Result<Vec<Episode>, Error> {
    let mut query = AgentQuery::default();
    query.since = Some(from);
    let mut episodes = Vec::new();
    for agent in unless_forbidden(client.agents(query).await.map(|it| it.agents))? {
        if agent.joined_at <= to {
            let (progress, critique) =
                (notes(client, &agent, "progress").await?, notes(client, &agent, "critique").await?);
            episodes.push(Episode { agent, progress, critique });
        }
    }
    Ok(episodes)
}

async fn notes(client: &Client, agent: &AgentInfo, tool: &str) -> Result<Vec<Value>, Error> {
    let mut query = CallQuery::default();
    (query.tool, query.agent, query.limit) = (Some(tool.into()), Some(agent.id.clone()), Some(MOST_NOTES));
    let calls = unless_forbidden(client.calls(&agent.participant, &query).await.map(|it| it.calls))?;
    let taken = calls.into_iter().filter(|call| call.answer.as_ref().is_some_and(|it| it.refusal().is_none()));
    Ok(taken.map(|call| call.arguments).collect())
}

fn unless_forbidden<T>(read: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
    match read {
        Err(Error::Refused { status, .. }) if status == 403 => Ok(Vec::new()),
        other => other,
    }
}

impl Episode {
    /// Why the run has no verdict, if that is this episode's doing.
    pub(super) fn fault(&self) -> Option<String> {
        let ending = self.agent.ending.as_ref().filter(|ending| ending.no_verdict)?;
        Some(format!("agent {}: {}", self.agent.participant, ending.detail))
    }

    pub(super) const HEADINGS: [&str; 7] = ["Agent", "Ended", "Calls", "Model calls", "Tokens", "Cost", "Why"];

    pub(super) fn cells(&self) -> [String; 7] {
        let (AgentInfo { participant, usage, ending, .. }, ended) =
            (&self.agent, end_reason(&self.agent).replace('_', " "));
        let why = ending.as_ref().map(|ending| ending.detail.clone()).unwrap_or_default();
        let [calls, model_calls, tokens] = [usage.calls, usage.model_calls, usage.tokens].map(|it| it.to_string());
        [participant.clone(), ended, calls, model_calls, tokens, dollars(usage.micro_usd), why]
    }

    /// `oncall, progress (blocked): the disk is full`.
    pub(super) fn notes(&self) -> Vec<String> {
        let told = |tool: &str, note: &Value| {
            let (labels, others): (Vec<_>, Vec<_>) = (note.as_object().into_iter().flatten())
                .partition(|(name, _)| ["status", "category", "severity"].contains(&name.as_str()));
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let labels: Vec<_> = labels.into_iter().map(|(_, value)| text(value)).collect();
            let others: Vec<_> = others
                .into_iter()
                .map(|(name, value)| format!("{}: {}", name.replace('_', " "), text(value)))
                .collect();
            format!("{}'s {tool} ({}) {}", self.agent.participant, labels.join(", "), others.join("; "))
        };
        let progress = self.progress.iter().map(|note| told("progress", note));
        progress.chain(self.critique.iter().map(|note| told("critique", note))).collect()
    }
}

/// One line about an episode.
pub(crate) fn summary(agent: &AgentInfo) -> String {
    let count = |number: u64, noun| words::count(number as usize, noun);
    let cost = if agent.usage.micro_usd > 0 { format!(", {}", dollars(agent.usage.micro_usd)) } else { String::new() };
    words::harmless(&format!(
        "{} {}: {}. {}, {}, {}{cost}.",
        agent.participant,
        end_reason(agent).replace('_', " "),
        agent.ending.as_ref().map_or("", |ending| &ending.detail),
        count(agent.usage.calls, "call"),
        count(agent.usage.model_calls, "model call"),
        count(agent.usage.tokens, "token"),
    ))
}

fn end_reason(agent: &AgentInfo) -> &'static str {
    agent.ending.as_ref().map_or("running", |ending| ending.reason.as_str())
}

/// Nothing is shown as free, since a model without prices costs the same here.
fn dollars(micro_usd: u64) -> String {
    match micro_usd {
        0 => "-".into(),
        1..100 => format!("${:.6}", micro_usd as f64 / 1e6),
        _ => format!("${:.4}", micro_usd as f64 / 1e6),
    }
}

impl Sheet {
    pub(super) fn agent_tallies(&self) -> BTreeMap<&str, Tally> {
        tallies(self.episodes.iter())
    }

    /// Why each episode that did not complete ended, unless that is among the reasons already.
    pub(super) fn early_endings(&self) -> Vec<String> {
        let told = |Episode { agent, .. }: &Episode| {
            let ending = agent.ending.as_ref().filter(|it| it.reason != TerminalReason::Completed && !it.no_verdict)?;
            Some(format!("agent {} {}: {}", agent.participant, end_reason(agent).replace('_', " "), ending.detail))
        };
        self.episodes.iter().filter_map(told).collect()
    }

    fn outcome_for(&self, owns: impl Fn(&str) -> bool) -> RunOutcome {
        let objectives = self.of_kind(Kind::Objective).filter(|check| owns(&check.name));
        match objectives.map(|check| check.outcome.unwrap_or(RunOutcome::NoVerdict)).collect() {
            Score { no_verdict: 0, failed: 1.., .. } => RunOutcome::Failed,
            Score { no_verdict: 0, passed: 1.., .. } => RunOutcome::Passed,
            _ => RunOutcome::NoVerdict,
        }
    }
}

impl Series {
    pub(super) fn agent_tallies(&self) -> BTreeMap<&str, Tally> {
        let sheets = || self.trials.values().map(|trial| &trial.sheet);
        let mut tallies = tallies(sheets().flat_map(|sheet| &sheet.episodes));
        for (name, tally) in tallies.iter_mut().filter(|(name, _)| self.owners.values().any(|it| it == *name)) {
            let owns = |objective: &str| self.owners.get(objective).is_some_and(|owner| owner == name);
            tally.rate = Some(Rate::of(sheets().map(|sheet| sheet.outcome_for(owns)).collect()));
        }
        tallies
    }
}

fn tallies<'a>(episodes: impl Iterator<Item = &'a Episode>) -> BTreeMap<&'a str, Tally> {
    let mut tallies = BTreeMap::<_, Tally>::new();
    for Episode { agent, .. } in episodes {
        let (tally, usage) = (tallies.entry(agent.participant.as_str()).or_default(), agent.usage);
        tally.episodes += 1;
        *tally.end_reasons.entry(end_reason(agent)).or_default() += 1;
        tally.calls += usage.calls;
        tally.model_calls += usage.model_calls;
        tally.tokens = tally.tokens.saturating_add(usage.tokens);
        tally.micro_usd = tally.micro_usd.saturating_add(usage.micro_usd);
        tally.usd = tally.micro_usd as f64 / 1e6;
        tally.seconds += usage.seconds;
    }
    tallies
}

impl Tally {
    pub(super) const HEADINGS: [&str; 7] = ["Agent", "Pass rate", "Ended", "Calls", "Model calls", "Tokens", "Cost"];

    /// Each total has its mean for an episode beside it.
    pub(super) fn cells(&self, name: &str) -> [String; 7] {
        let reasons: Vec<_> =
            self.end_reasons.iter().map(|(why, count)| format!("{count} {}", why.replace('_', " "))).collect();
        let episodes = self.episodes.max(1) as u64;
        let [calls, model_calls, tokens] = [self.calls, self.model_calls, self.tokens]
            .map(|total| format!("{total} ({} each)", (total as f64 / episodes as f64 * 10.0).round() / 10.0));
        let cost = match self.micro_usd {
            0 => dollars(0),
            total => format!("{} ({} each)", dollars(total), dollars(total.div_ceil(episodes))),
        };
        let rate = self.rate.and_then(|it| it.rate).map_or("-".into(), |rate| format!("{:.1}%", rate * 100.0));
        [name.to_owned(), rate, reasons.join(", "), calls, model_calls, tokens, cost]
    }
}
