//! Runs a draft's graph: commit every intent that is ready, then make the calls, then take what has come back.
//!
//! One commit carries the outcomes of the last round and the intents of the next, so wide graphs need few.

mod ending;
mod fetching;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::Duration,
};

use reeve_backend::{Change, Effect, Progress, Realized};
use reeve_contracts::{Address, ChangeAction, Digest, ResourceType};
use tokio::{sync::mpsc, task::JoinSet};

use super::{
    Ledger,
    flight::{self, Flight},
    graph::Task,
    ledger::Held,
    patience::{Patience, Setback},
    schedule::{Schedule, TaskId},
    stop::{GRACE, Stop},
};
use crate::{
    Config, Error, Failure, Happening, Stage,
    planning::{Draft, Step, TO_BE_REPLACED, UNFINISHED, Work},
};

/// Progress notes beyond this many between two commits are dropped.
const NOTES: usize = 256;

/// One backend call, and the task that waits on it.
#[derive(Debug, Clone, Copy)]
struct Call {
    task: TaskId,
    step: usize,
    stage: Stage,
    /// How often it has failed.
    failures: u32,
    /// Whether any of those failures may have had an effect.
    left_traces: bool,
}

enum Landing {
    Answered(Call, Result<Realized, Setback>),
    /// The pause before a retry is over.
    Rested(Call),
}

/// A build that has begun and is not yet settled.
struct Attempt {
    digest: Digest,
    mark: u64,
    realized: Realized,
}

pub(super) struct Run<'a, 'turn> {
    draft: &'a Draft,
    ledger: &'a mut Ledger<'turn>,
    stop: &'a mut Stop,
    config: &'a Config,
    /// The mark of what was found owed in planning, which is all that a record-only change answers.
    planned_mark: u64,
    /// The steps of the placements that exist on each node, and are lost with it.
    placed_on: HashMap<&'a Address, Vec<usize>>,
    /// Dropped with an error, a run drops its calls: an engine that cannot write calls no backend.
    flights: JoinSet<Landing>,
    /// Calls that follow an earlier one of the same task: a retry, or the second half of a replacement.
    due: VecDeque<Call>,
    attempts: HashMap<usize, Attempt>,
    /// The steps whose latest call has not been answered.
    open: BTreeMap<usize, Stage>,
    /// For each step that can no longer be done, the step whose failure stopped it.
    stopped_by: HashMap<usize, usize>,
    /// The deletes of a `down` that failed. They count only if releasing the backend leaves them too.
    withheld: BTreeMap<usize, Failure>,
}

impl<'a, 'turn> Run<'a, 'turn> {
    pub(super) fn new(
        draft: &'a Draft,
        ledger: &'a mut Ledger<'turn>,
        stop: &'a mut Stop,
        config: &'a Config,
        planned_mark: u64,
    ) -> Self {
        let mut placed_on = HashMap::<_, Vec<_>>::new();
        for (at, step) in draft.steps.iter().enumerate() {
            let existing = match &step.work {
                Work::Build { previous: Some(previous), .. } => &previous.latest().resource,
                Work::Entry => &step.resource,
                _ => continue,
            };
            existing.placed_on().into_iter().for_each(|node| placed_on.entry(node).or_default().push(at));
        }
        let (flights, due, attempts, open, stopped_by, withheld) = Default::default();
        Self {
            draft,
            ledger,
            stop,
            config,
            planned_mark,
            placed_on,
            flights,
            due,
            attempts,
            open,
            stopped_by,
            withheld,
        }
    }

    async fn drive(&mut self, mut schedule: Schedule<Task>) -> Result<(), Error> {
        let (notify, mut notes) = mpsc::channel::<(usize, String)>(NOTES);
        loop {
            let calls = self.intend_what_is_ready(&mut schedule)?;
            if calls.is_empty() && self.flights.is_empty() {
                return Ok(());
            }
            let mark = self.ledger.commit().await?;
            for call in calls {
                self.launch(call, mark, notify.clone());
            }

            // A start mostly waits, and the node goes on starting without it.
            let patience = if self.open.values().all(|stage| *stage == Stage::Start) { Duration::ZERO } else { GRACE };
            tokio::select! {
                biased;
                Some(landing) = self.flights.join_next() => self.land(&mut schedule, landing?),
                Some((step, note)) = notes.recv() => self.note(step, &note),
                () = self.stop.abandon(patience) => break,
            }
            while let Some(landing) = self.flights.try_join_next() {
                self.land(&mut schedule, landing?);
            }
            while let Ok((step, note)) = notes.try_recv() {
                self.note(step, &note);
            }
        }
        // "Absent" means nothing while a call may still be working, so each is seen to be dead first.
        self.flights.abort_all();
        while let Some(landing) = self.flights.join_next().await {
            landing.into_iter().for_each(|landing| self.land(&mut schedule, landing));
        }
        Ok(())
    }

    /// Enters the intents of as many calls as may begin now, and does the tasks that need none.
    fn intend_what_is_ready(&mut self, schedule: &mut Schedule<Task>) -> Result<Vec<Call>, Error> {
        let mut calls = Vec::new();
        while self.flights.len() + calls.len() < self.config.concurrency.get() && self.stop.reason().is_none() {
            if let Some(call) = self.due.pop_front() {
                self.intend(call)?;
                calls.push(call);
            } else if let Some((id, task)) = schedule.next_ready() {
                self.take_up(schedule, id, task)?;
            } else {
                break;
            }
        }
        Ok(calls)
    }

    /// Does a task that needs no backend, or makes the first call that it needs due.
    fn take_up(&mut self, schedule: &mut Schedule<Task>, id: TaskId, task: Task) -> Result<(), Error> {
        let (at, stage) = match task {
            Task::Change(at) if self.draft.steps[at].doomed().is_some() => (at, Stage::Delete),
            Task::Change(at) => (at, Stage::Apply),
            Task::Start(at) if self.attempts.contains_key(&at) => (at, Stage::Start),
            Task::Start(_) | Task::Junction => {
                schedule.complete(id);
                return Ok(());
            }
        };
        let (step, call) = (&self.draft.steps[at], Call { task: id, step: at, stage, failures: 0, left_traces: false });
        if matches!(step.work, Work::Build { .. } | Work::Delete(_)) {
            self.due.push_back(call);
        } else {
            let passed = self.ledger.record_only(step, self.planned_mark)?;
            self.advance(schedule, call, passed);
        }
        Ok(())
    }

    fn intend(&mut self, Call { step: at, stage, .. }: Call) -> Result<(), Error> {
        let step = &self.draft.steps[at];
        let (address, effect) = (step.address(), step.effect());
        let begun = Happening::Begun { stage, resource_type: step.resource.resource_type, action: step.action, effect };
        self.ledger.journal(Some(address), &begun);
        self.open.insert(at, stage);
        if stage == Stage::Start {
            return Ok(());
        }
        let clears = stage == Stage::Delete && effect == Effect::Replace;
        self.ledger.owe(address, if clears { TO_BE_REPLACED } else { UNFINISHED });
        if let (Work::Build { intent, .. }, Stage::Apply) = (&step.work, stage) {
            let digest = self.ledger.hold(intent)?;
            self.attempts.insert(at, Attempt { digest, mark: 0, realized: Realized::default() });
        }
        // Without these marks, a node rebuilt just before a crash would never get its files back.
        let loses_files = stage == Stage::Delete || effect == Effect::Create;
        for placed in self.placed_on.get(address).filter(|_| loses_files).into_iter().flatten() {
            // One that is moving to another node may have left already.
            let address = self.draft.steps[*placed].address();
            if !self.attempts.contains_key(placed) && !self.ledger.has_ended(address) {
                self.ledger.owe(address, "it may have been lost with its node");
            }
        }
        Ok(())
    }

    /// The call itself. It is made only once its intent is durable under `mark`.
    fn launch(&mut self, call: Call, mark: u64, notify: mpsc::Sender<(usize, String)>) {
        if let Some(attempt) = self.attempts.get_mut(&call.step).filter(|_| call.stage == Stage::Apply) {
            attempt.mark = mark;
        }
        let step = &self.draft.steps[call.step];
        let flight = match (&step.work, step.doomed()) {
            (_, Some(holding)) if call.stage == Stage::Delete => Flight::Delete(holding.clone()),
            (Work::Build { intent, effect, previous }, _) => {
                let progress = Progress::new(move |note| _ = notify.try_send((call.step, note)));
                let change = Change::new(intent.clone(), *effect, previous.clone(), progress);
                if call.stage == Stage::Start { Flight::Start(change) } else { Flight::Apply(change) }
            }
            _ => unreachable!("only builds and deletes are intended"),
        };
        let flown = flight.fly(self.draft.substrate.clone(), self.patience(call).timeout);
        self.flights.spawn(async move { Landing::Answered(call, flown.await) });
    }

    fn patience(&self, call: Call) -> Patience {
        Patience::with(&self.draft.steps[call.step], call.stage, &self.draft.directions)
    }

    fn note(&mut self, step: usize, note: &str) {
        if self.open.contains_key(&step) {
            self.ledger.waiting(self.draft.steps[step].address(), note);
        }
    }

    fn land(&mut self, schedule: &mut Schedule<Task>, landing: Landing) {
        let (call, answer) = match landing {
            Landing::Rested(call) => return self.due.push_back(call),
            Landing::Answered(call, answer) => (call, answer),
        };
        self.open.remove(&call.step);
        match answer {
            Ok(realized) => self.succeeded(schedule, call, realized),
            Err(setback) => self.set_back(schedule, call, setback),
        }
    }

    fn succeeded(&mut self, schedule: &mut Schedule<Task>, call: Call, latest: Realized) {
        let step = &self.draft.steps[call.step];
        let mut passed = true;
        match self.attempts.remove(&call.step) {
            None if step.action != ChangeAction::Delete => {
                return self.due.push_back(Call { stage: Stage::Apply, failures: 0, ..call });
            }
            None => self.ledger.enter(&step.into()),
            Some(attempt) if call.stage == Stage::Apply && is_node(step) => {
                self.ledger.journal(Some(step.address()), &Happening::Made);
                self.attempts.insert(call.step, Attempt { realized: latest, ..attempt });
            }
            Some(Attempt { digest, mark, realized }) => {
                passed = self.ledger.built(&step.into(), Held { digest, mark }, &realized.then(latest));
            }
        }
        self.advance(schedule, call, passed);
    }

    fn set_back(&mut self, schedule: &mut Schedule<Task>, call: Call, setback: Setback) {
        let (step, retries) = (&self.draft.steps[call.step], self.patience(call).retries_after(&setback));
        let left_traces = call.left_traces || setback.may_have_effect();
        let failure = Failure { may_have_effect: left_traces, ..setback.into() };
        if call.failures < retries && self.stop.reason().is_none() {
            let retry = Call { failures: call.failures + 1, left_traces, ..call };
            let pause = self.config.call_backoff.pause(retry.failures);
            self.ledger.retrying(step.address(), retry.failures, retries, pause, &failure.message);
            self.flights.spawn(async move {
                flight::rest(pause).await;
                Landing::Rested(retry)
            });
            return;
        }
        self.attempts.remove(&call.step);
        if call.stage == Stage::Apply && matches!(step.work, Work::Build { previous: None, .. }) && !left_traces {
            self.ledger.retract(step.address());
        }
        if self.draft.takes_down() {
            self.withheld.insert(call.step, failure);
        } else {
            self.ledger.fail(Some(step.address()), failure);
        }
        self.advance(schedule, call, false);
    }

    /// A failure stops what depends on it, and nothing else.
    fn advance(&mut self, schedule: &mut Schedule<Task>, call: Call, passed: bool) {
        if passed {
            return schedule.complete(call.task);
        }
        for task in schedule.fail(call.task) {
            if let Task::Change(stopped) | Task::Start(stopped) = task {
                self.stopped_by.entry(stopped).or_insert(call.step);
            }
        }
    }
}

fn is_node(step: &Step) -> bool {
    step.resource.resource_type == ResourceType::Node
}
