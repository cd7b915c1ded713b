//! Answering a run's questions by probing afresh.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use reeve_contracts::{Address, run::Finding, truth::Truth};
use reeve_store::NewEvidence;
use reeve_workflow::{Input, Question, Ticket, Until};
use tokio::time::MissedTickBehavior;

use super::{performer::Answer, setting::Setting};
use crate::{Environment, Error};

/// How often an event's preconditions are tried.
const EVENT_RETRY: Duration = Duration::from_secs(1);

pub(super) async fn judge(setting: &Setting, ticket: Ticket, question: &Question) -> Answer {
    let (findings, evidence) = find(setting, question).await;
    (Input::Judged(ticket, findings), evidence)
}

/// Judges assertions afresh, outside any run. Says why the first of them that is not true is not.
pub(crate) async fn first_untrue(
    environment: &Environment,
    asker: &Address,
    assertions: Vec<Address>,
) -> Result<Option<String>, Error> {
    let question = Question { id: asker.to_string(), asker: asker.clone(), assertions };
    let (findings, _) = find(&*environment.setting().await?, &question).await;
    let untrue = findings.into_iter().find(|finding| finding.truth != Truth::True);
    Ok(untrue.map(|finding| format!("{} is {}: {}", finding.assertion, finding.truth, finding.why)))
}

async fn find(setting: &Setting, question: &Question) -> (Vec<Finding>, Vec<NewEvidence>) {
    let instruments = &setting.instruments;
    let probes = instruments.measures.probes_for(question);
    let runs = join_all(probes.iter().map(|probe| instruments.probe(probe))).await;
    let mut evidence: Vec<_> = instruments.measures.declarations(question).iter().map(NewEvidence::from).collect();
    let mut readings = BTreeMap::new();
    for (probe, ran) in probes.into_iter().zip(runs).filter_map(|(probe, ran)| Some((probe, ran?))) {
        readings.insert(probe.address.clone(), ran.reading);
        evidence.push(ran.evidence);
    }
    let mut findings = instruments.measures.judge(question, &readings);
    // A number that a probe printed is quoted, and may be a secret.
    findings.iter_mut().for_each(|finding| finding.why = instruments.generation.secrets().mask(&finding.why));
    (findings, evidence)
}

pub(super) async fn watch(setting: &Setting, ticket: Ticket, question: &Question, until: Until) -> Answer {
    let interval = setting.instruments.measures.interval(question);
    let Some(period) = interval.map(|interval| if until == Until::AllTrue { EVENT_RETRY } else { interval }) else {
        return std::future::pending().await;
    };
    let mut beat = tokio::time::interval(period.min(super::LONGEST_WAIT));
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // The first is at once, and the question has only just been answered.
    beat.tick().await;
    loop {
        beat.tick().await;
        let answer = judge(setting, ticket, question).await;
        if matches!(&answer.0, Input::Judged(_, findings) if until.is_met_by(findings)) {
            return answer;
        }
    }
}
