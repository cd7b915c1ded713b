//! Carrying out a run's tasks, each in a task of the runtime that ends by sending its answer.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::future::join_all;
use reeve_backend::Exit;
use reeve_contracts::{Address, run::Finding, truth::Truth};
use reeve_store::NewEvidence;
use reeve_workflow::{Acted, Action, Command, Input, Question, Task, Ticket, Until};
use tokio::{sync::mpsc, time::MissedTickBehavior};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{command, deeds::Deed, setting::Setting};
use crate::{Environment, Error};

/// How often an event's preconditions are tried.
const EVENT_RETRY: Duration = Duration::from_secs(1);
/// How long an inject waits for the one that is due with it and before it, so that short ones keep their order.
const HEAD_START: Duration = Duration::from_millis(250);

/// An input, with the evidence that it cites.
pub(super) type Answer = (Input, Vec<NewEvidence>);

/// Dropping it kills whatever is in flight.
#[derive(Debug)]
pub(super) struct Performer {
    in_flight: HashMap<Ticket, AbortOnDropHandle<()>>,
    /// Those of `in_flight` that could not be repeated.
    delicate: HashSet<Ticket>,
    timer: Option<AbortOnDropHandle<()>>,
    /// Bounded by the tasks in flight, since each answers once.
    answers: mpsc::UnboundedSender<Answer>,
}

impl Performer {
    pub(super) fn new(answers: mpsc::UnboundedSender<Answer>) -> Self {
        Self { in_flight: HashMap::new(), delicate: HashSet::new(), timer: None, answers }
    }

    pub(super) fn forget(&mut self, ticket: Ticket) {
        self.in_flight.remove(&ticket);
        self.delicate.remove(&ticket);
    }

    /// Whether killing what is in flight would lose nothing.
    pub(super) fn can_be_dropped(&self) -> bool {
        self.delicate.is_empty()
    }

    /// Answers with a tick after `wait`, instead of whenever it was going to.
    pub(super) fn wake_in(&mut self, wait: Duration) {
        self.timer = Some(self.spawn(async move {
            tokio::time::sleep(wait).await;
            (Input::Tick, Vec::new())
        }));
    }

    pub(super) fn carry_out(&mut self, setting: &Arc<Setting>, commands: Vec<Command>) {
        let mut starts = BTreeMap::new();
        for command in commands {
            match command {
                Command::Start(ticket, task) => _ = starts.insert(ticket, task),
                Command::Abandon(ticket) => {
                    starts.remove(&ticket);
                    self.forget(ticket);
                }
            }
        }
        let mut latest_inject = None;
        for (ticket, task) in starts {
            if let Task::Act { action, .. } = &task
                && setting.deeds.get(action).is_some_and(|deed| !deed.terms().repeatable)
            {
                self.delicate.insert(ticket);
            }
            let (setting, done) = (setting.clone(), CancellationToken::new());
            let is_inject = matches!(task, Task::Act { action: Action::Inject(_), .. });
            let earlier = if is_inject { latest_inject.replace(done.clone()) } else { None };
            let work = self.spawn(async move {
                let _done = done.drop_guard();
                if let Some(earlier) = earlier {
                    let _ = tokio::time::timeout(HEAD_START, earlier.cancelled()).await;
                }
                match task {
                    Task::Act { action, attempt } => act(&setting, ticket, &action, attempt).await,
                    Task::Judge(question) => judge(&setting, ticket, &question).await,
                    Task::Watch(question, until) => watch(&setting, ticket, &question, until).await,
                }
            });
            self.in_flight.insert(ticket, work);
        }
    }

    fn spawn(&self, work: impl Future<Output = Answer> + Send + 'static) -> AbortOnDropHandle<()> {
        let answers = self.answers.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { _ = answers.send(work.await) }))
    }
}

async fn act(setting: &Setting, ticket: Ticket, action: &Action, attempt: u64) -> Answer {
    let commands = match setting.deeds.get(action) {
        Some(Deed::Commands(commands, _)) => commands.as_slice(),
        Some(Deed::Episode(agent)) => {
            let problem = Some(format!("the agent `{agent}` has no live episode, so the step only checks"));
            return (Input::Acted(ticket, Acted { problem, evidence: Vec::new() }), Vec::new());
        }
        None => &[],
    };
    let runs = commands.iter().map(|(node, command)| {
        let mut command = command.clone();
        if matches!(action, Action::Step { .. }) {
            command.environment.push(("REEVE_ATTEMPT".into(), attempt.to_string()));
        }
        setting.instruments.run(node, command)
    });
    let runs = join_all(runs).await;
    let problem = commands.iter().zip(&runs).find_map(|((node, _), ran)| match &ran.reading.exit {
        Ok(0) => None,
        Ok(code) => Some(format!("its command on {node} {}", Exit::Code(*code))),
        Err(words) => Some(format!("its command on {node} {words}")),
    });
    let evidence: Vec<_> = runs.into_iter().map(|ran| ran.evidence).collect();
    (Input::Acted(ticket, Acted { problem, evidence: evidence.iter().map(|it| it.digest).collect() }), evidence)
}

async fn judge(setting: &Setting, ticket: Ticket, question: &Question) -> Answer {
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
    let mut evidence: Vec<_> = instruments.measures.declarations(question).iter().map(command::record).collect();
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

async fn watch(setting: &Setting, ticket: Ticket, question: &Question, until: Until) -> Answer {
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
