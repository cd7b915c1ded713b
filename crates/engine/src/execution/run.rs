//! Runs a draft's graph: commit every intent that is ready, then make the calls, then take what has come back.
//!
//! One commit carries the outcomes of the last round and the intents of the next, so wide graphs need few.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use reeve_backend::{Change, Effect, Progress, Realized};
use reeve_contracts::{Address, Diagnostic, Digest, Domain, OperationState, ResourceType};
use tokio::{sync::mpsc, task::JoinSet};

use super::{
    Ledger, Open, Verdict,
    graph::{self, Task},
    ledger::Held,
    schedule::{Schedule, TaskId},
    stop::{GRACE, Stop},
};
use crate::{
    Error, Failure, Happening, Stage,
    planning::{Draft, Step, Work},
};

/// Progress notes beyond this many between two commits are dropped.
const NOTES: usize = 256;

/// One backend call, and the task that waits on it.
#[derive(Debug, Clone, Copy)]
struct Call {
    task: TaskId,
    step: usize,
    stage: Stage,
}

type Answer = (Call, Result<Realized, reeve_backend::Error>);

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
    concurrency: usize,
    /// The mark of what was found owed in planning, which is all that a record-only change answers.
    planned_mark: u64,
    /// The placements that exist on each node, which a rebuild of it loses.
    placed_on: HashMap<&'a Address, Vec<&'a Address>>,
    attempts: HashMap<usize, Attempt>,
    /// The steps whose latest call has not been answered.
    open: BTreeMap<usize, Stage>,
    /// For each step that can no longer be done, the step whose failure stopped it.
    stopped_by: HashMap<usize, usize>,
}

impl<'a, 'turn> Run<'a, 'turn> {
    pub(super) fn new(
        draft: &'a Draft,
        ledger: &'a mut Ledger<'turn>,
        stop: &'a mut Stop,
        concurrency: usize,
        planned_mark: u64,
    ) -> Self {
        let mut placed_on = HashMap::<_, Vec<_>>::new();
        for step in draft.steps.iter().filter(|step| matches!(step.work, Work::Build { previous: Some(_), .. })) {
            step.resource
                .placed_on()
                .into_iter()
                .for_each(|node| placed_on.entry(node).or_default().push(step.address()));
        }
        let (attempts, open, stopped_by) = Default::default();
        Self { draft, ledger, stop, concurrency, planned_mark, placed_on, attempts, open, stopped_by }
    }

    /// Does all the work that can be done, and returns the state in which the operation ends.
    pub(super) async fn finish(mut self) -> Result<OperationState, Error> {
        let draft = self.draft;
        let calls_backend = draft.steps.iter().any(|step| step.effect() > Effect::RecordOnly);
        let mut whole = draft.empties || !calls_backend || self.call_once(draft.substrate.begin(&draft.shared)).await;
        let mut unobservable = false;
        if whole && draft.substrate.applies_whole_plans() {
            unobservable = super::whole::provision(draft, self.ledger, self.stop, self.planned_mark).await?;
        } else if whole && draft.changes().any(|step| step.resource.domain() == Domain::Provisioning) {
            // Deletes go first, since what is new may take their addresses and paths.
            self.drive(graph::deletes(&draft.steps)).await?;
            self.drive(graph::builds(&draft.steps)).await?;
        }
        let (provisioning, entries): (Vec<_>, Vec<_>) =
            draft.changes().partition(|step| step.resource.domain() == Domain::Provisioning);
        whole &= !self.ledger.has_errors() && provisioning.iter().all(|step| self.ledger.has_ended(step.address()));
        if whole && draft.empties {
            self.ledger.commit().await?;
            whole = self.call_once(draft.substrate.release()).await;
        }
        if whole {
            entries.into_iter().for_each(|step| self.ledger.enter(&step.into()));
            return Ok(OperationState::Succeeded);
        }

        unobservable |= self.settle_open_calls().await;
        for (at, step) in draft.steps.iter().enumerate().filter(|(_, step)| step.is_change()) {
            self.ledger.skip(step.address(), self.stopped_by.get(&at).map(|&failed| draft.steps[failed].address()));
        }
        Ok(match self.stop.reason() {
            _ if unobservable => OperationState::Indeterminate,
            Some(_) => OperationState::Cancelled,
            None if self.ledger.has_errors() => OperationState::Failed,
            None => {
                let message = "what is left waits on itself: a store is ordered after something that needs it";
                self.ledger.fail(None, Failure::new("provisioning.ordering-cycle", message));
                OperationState::Failed
            }
        })
    }

    /// Makes a call that concerns the whole environment. Returns whether it succeeded.
    async fn call_once(&mut self, call: impl Future<Output = Result<(), reeve_backend::Error>>) -> bool {
        let answer = self.stop.or(call).await;
        answer.is_some_and(|answer| answer.map_err(|error| self.ledger.fail(None, error.into())).is_ok())
    }

    async fn drive(&mut self, mut schedule: Schedule<Task>) -> Result<(), Error> {
        // Dropped with an error, it drops its calls: an engine that cannot write calls no backend.
        let mut flights = JoinSet::<Answer>::new();
        let (notify, mut notes) = mpsc::channel::<(usize, String)>(NOTES);
        loop {
            let mut calls = Vec::new();
            while flights.len() + calls.len() < self.concurrency
                && self.stop.reason().is_none()
                && let Some((id, task)) = schedule.next_ready()
            {
                calls.extend(self.take_up(&mut schedule, id, task)?);
            }
            if calls.is_empty() && flights.is_empty() {
                return Ok(());
            }
            let mark = self.ledger.commit().await?;
            for call in calls {
                flights.spawn(self.launch(call, mark, notify.clone()));
            }

            // A start mostly waits, and the node goes on starting without it.
            let patience = if self.open.values().all(|stage| *stage == Stage::Start) { Duration::ZERO } else { GRACE };
            tokio::select! {
                biased;
                Some(answer) = flights.join_next() => self.answered(&mut schedule, answer?),
                Some((step, note)) = notes.recv() => self.note(step, &note),
                () = self.stop.abandon(patience) => break,
            }
            while let Some(answer) = flights.try_join_next() {
                self.answered(&mut schedule, answer?);
            }
            while let Ok((step, note)) = notes.try_recv() {
                self.note(step, &note);
            }
        }
        // "Absent" means nothing while a call may still be working, so each is seen to be dead first.
        flights.abort_all();
        while let Some(answer) = flights.join_next().await {
            answer.into_iter().for_each(|answer| self.answered(&mut schedule, answer));
        }
        Ok(())
    }

    /// Does a task that needs no backend, or enters the intent of the call that it needs.
    fn take_up(&mut self, schedule: &mut Schedule<Task>, id: TaskId, task: Task) -> Result<Option<Call>, Error> {
        let (at, stage) = match task {
            Task::Change(at) if matches!(self.draft.steps[at].work, Work::Delete(_)) => (at, Stage::Delete),
            Task::Change(at) => (at, Stage::Apply),
            Task::Start(at) if self.attempts.contains_key(&at) => (at, Stage::Start),
            Task::Start(_) | Task::Junction => {
                schedule.complete(id);
                return Ok(None);
            }
        };
        let (step, call) = (&self.draft.steps[at], Call { task: id, step: at, stage });
        let mut passed = true;
        match &step.work {
            Work::Build { .. } | Work::Delete(_) => return self.intend(call).map(|()| Some(call)),
            Work::Nothing if step.is_change() => self.ledger.settled(&step.into()),
            Work::Nothing => {}
            Work::Entry => self.ledger.enter(&step.into()),
            Work::Record { intent, realized } => {
                let held = Held { digest: self.ledger.hold(intent)?, mark: self.planned_mark };
                passed = self.ledger.built(&step.into(), held, realized);
            }
        }
        self.advance(schedule, call, passed);
        Ok(None)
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
        self.ledger.owe(address, "its last change has not finished");
        if let Work::Build { intent, .. } = &step.work {
            let digest = self.ledger.hold(intent)?;
            self.attempts.insert(at, Attempt { digest, mark: 0, realized: Realized::default() });
        }
        // Without these marks, a node rebuilt just before a crash would never get its files back.
        let lost = self.placed_on.get(address).filter(|_| matches!(effect, Effect::Create | Effect::Replace));
        lost.into_iter().flatten().for_each(|placed| self.ledger.owe(placed, "its node was built again"));
        Ok(())
    }

    /// The call itself. It is made only once its intent is durable under `mark`.
    fn launch(
        &mut self,
        call: Call,
        mark: u64,
        notify: mpsc::Sender<(usize, String)>,
    ) -> impl Future<Output = Answer> + use<> {
        enum Request {
            Build(Box<Change>),
            Delete(reeve_backend::Holding),
        }
        if let Some(attempt) = self.attempts.get_mut(&call.step).filter(|_| call.stage == Stage::Apply) {
            attempt.mark = mark;
        }
        let request = match &self.draft.steps[call.step].work {
            Work::Build { intent, effect, previous } => {
                let progress = Progress::new(move |note| _ = notify.try_send((call.step, note)));
                Request::Build(Box::new(Change::new(intent.clone(), *effect, previous.clone(), progress)))
            }
            Work::Delete(holding) => Request::Delete(holding.clone()),
            Work::Nothing | Work::Entry | Work::Record { .. } => unreachable!("only builds and deletes are intended"),
        };
        let substrate = self.draft.substrate.clone();
        async move {
            let answer = match request {
                Request::Build(change) if call.stage == Stage::Start => substrate.start(&change).await,
                Request::Build(change) => substrate.apply(&change).await,
                Request::Delete(holding) => substrate.delete(&holding).await.map(|()| Realized::default()),
            };
            (call, answer)
        }
    }

    fn note(&mut self, step: usize, note: &str) {
        if self.open.contains_key(&step) {
            self.ledger.waiting(self.draft.steps[step].address(), note);
        }
    }

    fn answered(&mut self, schedule: &mut Schedule<Task>, (call, answer): Answer) {
        let step = &self.draft.steps[call.step];
        self.open.remove(&call.step);
        let passed = match (answer, self.attempts.remove(&call.step)) {
            (Err(error), _) => {
                let first_call = call.stage == Stage::Apply && matches!(step.work, Work::Build { previous: None, .. });
                if first_call && !error.may_have_effect() {
                    self.ledger.retract(step.address());
                }
                self.ledger.fail(Some(step.address()), error.into());
                false
            }
            (Ok(_), None) => {
                self.ledger.enter(&step.into());
                true
            }
            (Ok(realized), Some(attempt)) if call.stage == Stage::Apply && is_node(step) => {
                self.ledger.journal(Some(step.address()), &Happening::Made);
                self.attempts.insert(call.step, Attempt { realized, ..attempt });
                true
            }
            (Ok(latest), Some(Attempt { digest, mark, realized })) => {
                self.ledger.built(&step.into(), Held { digest, mark }, &realized.then(latest))
            }
        };
        self.advance(schedule, call, passed);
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

    /// Finds out what became of the calls that were given up. Returns whether any cannot be told.
    async fn settle_open_calls(&mut self) -> bool {
        let open = self.open.keys().filter_map(|&at| {
            let step = &self.draft.steps[at];
            let held = self.attempts.get(&at).map(|&Attempt { digest, mark, .. }| Held { digest, mark });
            match &step.work {
                Work::Build { intent, .. } => Some(Open { change: step.into(), intent, held }),
                Work::Delete(holding) => Some(Open { change: step.into(), intent: holding.latest(), held: None }),
                Work::Nothing | Work::Entry | Work::Record { .. } => None,
            }
        });
        let open: Vec<_> = open.collect();
        let verdicts = self.ledger.observe(&self.draft.substrate, &open).await;
        let unobservable = open.iter().zip(verdicts).filter(|(_, verdict)| *verdict == Verdict::Unobservable);
        let diagnostics: Vec<Diagnostic> =
            unobservable.map(|(call, verdict)| verdict.diagnostic(&call.change.address)).collect();
        let any = !diagnostics.is_empty();
        diagnostics.into_iter().for_each(|diagnostic| self.ledger.diagnose(diagnostic));
        any
    }
}

fn is_node(step: &Step) -> bool {
    step.resource.resource_type == ResourceType::Node
}
