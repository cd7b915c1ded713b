//! Carrying out a run's tasks, each in a task of the runtime that ends by sending its answer.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::future::join_all;
use reeve_backend::Exit;
use reeve_contracts::Address;
use reeve_store::NewEvidence;
use reeve_workflow::{Acted, Action, Command, Input, Task, Ticket, run_id};
use tokio::sync::mpsc;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Errand, ErrandDone, agents,
    deeds::Deed,
    judging::{judge, watch},
    setting::Setting,
};
use crate::Environment;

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
    /// Those that wait for an episode, each with its participant.
    episodes: HashMap<Ticket, Address>,
    errands: HashMap<Ticket, Errand>,
    timer: Option<AbortOnDropHandle<()>>,
    /// Bounded by the tasks in flight, since each answers once.
    answers: mpsc::UnboundedSender<Answer>,
}

impl Performer {
    pub(super) fn new(answers: mpsc::UnboundedSender<Answer>) -> Self {
        Self {
            in_flight: HashMap::new(),
            delicate: HashSet::new(),
            episodes: HashMap::new(),
            errands: HashMap::new(),
            timer: None,
            answers,
        }
    }

    pub(super) fn forget(&mut self, ticket: Ticket) {
        self.in_flight.remove(&ticket);
        self.delicate.remove(&ticket);
        self.episodes.remove(&ticket);
        self.errands.remove(&ticket);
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

    pub(super) fn carry_out(
        &mut self,
        environment: &Environment,
        setting: &Arc<Setting>,
        run: u64,
        commands: Vec<Command>,
    ) {
        let mut starts = BTreeMap::new();
        for command in commands {
            match command {
                Command::Start(ticket, task) => _ = starts.insert(ticket, task),
                Command::Abandon(ticket, cause) => {
                    if let Some(participant) = self.episodes.get(&ticket) {
                        agents::end_episode(environment, participant.clone(), cause);
                    }
                    if let Some(errand) = self.errands.remove(&ticket) {
                        abandon(environment, errand);
                    }
                    starts.remove(&ticket);
                    self.forget(ticket);
                }
            }
        }
        let mut latest_inject = None;
        for (ticket, task) in starts {
            if let Task::Act { action, .. } = &task {
                match setting.deeds.get(action) {
                    Some(Deed::Episode(participant)) => _ = self.episodes.insert(ticket, participant.clone()),
                    Some(Deed::Errand { workflow, step, .. }) => {
                        let (id, workflow, step) =
                            (format!("{}/{ticket}", run_id(run)), workflow.clone(), step.clone());
                        let errand = Errand { id, run, scenario: setting.basis.0, workflow, step };
                        self.errands.insert(ticket, errand.clone());
                        self.in_flight.insert(ticket, self.spawn(hand_over(environment.clone(), ticket, errand)));
                        continue;
                    }
                    Some(deed) if !deed.terms().repeatable => _ = self.delicate.insert(ticket),
                    _ => {}
                }
            }
            let (environment, setting, done) = (environment.clone(), setting.clone(), CancellationToken::new());
            let is_inject = matches!(task, Task::Act { action: Action::Inject(_), .. });
            let earlier = if is_inject { latest_inject.replace(done.clone()) } else { None };
            let work = self.spawn(async move {
                let _done = done.drop_guard();
                if let Some(earlier) = earlier {
                    let _ = tokio::time::timeout(HEAD_START, earlier.cancelled()).await;
                }
                match task {
                    Task::Act { action, attempt } => act(&environment, &setting, ticket, &action, attempt).await,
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

async fn act(environment: &Environment, setting: &Setting, ticket: Ticket, action: &Action, attempt: u64) -> Answer {
    let commands = match setting.deeds.get(action) {
        Some(Deed::Commands(commands, _)) => commands.as_slice(),
        Some(Deed::Episode(participant)) => {
            return (Input::Acted(ticket, agents::await_episode(environment, participant).await), Vec::new());
        }
        Some(Deed::Errand { .. }) | None => &[],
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
    (Input::Acted(ticket, cited(problem, &evidence)), evidence)
}

fn cited(problem: Option<String>, evidence: &[NewEvidence]) -> Acted {
    Acted { problem, evidence: evidence.iter().map(|it| it.digest).collect(), is_final: false }
}

async fn hand_over(environment: Environment, ticket: Ticket, errand: Errand) -> Answer {
    let contractor = environment.engine.contractor().await;
    let ErrandDone { problem, evidence } = contractor.perform(environment, errand).await;
    let evidence: Vec<_> = evidence.iter().map(NewEvidence::from).collect();
    (Input::Acted(ticket, cited(problem, &evidence)), evidence)
}

fn abandon(environment: &Environment, errand: Errand) {
    if let Some(contractor) = &*environment.engine.engagement().borrow() {
        contractor.abandon(environment.clone(), errand);
    }
}
