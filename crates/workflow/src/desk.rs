//! What the machines of a run share: its time, its tasks and timers, and the spans that windows name.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use reeve_contracts::{
    Address, Timestamp,
    run::{Finding, RunHappening},
};

use crate::{Acted, Action, Cause, Command, Output, Question, Task, Terms, Ticket, Until, program::Span};

#[derive(Debug)]
pub(crate) struct Desk {
    pub(crate) run_id: String,
    /// It never goes back, whatever the driver's clock does.
    pub(crate) now: Timestamp,
    issued: u64,
    pending: BTreeMap<Ticket, Pending>,
    alarms: BTreeSet<(Timestamp, Ticket)>,
    phases: BTreeMap<Span, Phase>,
    moved: VecDeque<Span>,
    output: Output,
    /// The workflows, objectives and assertions whose results have changed since they were last taken.
    pub(crate) changed: BTreeSet<Address>,
}

#[derive(Debug)]
enum Pending {
    Task { task: Task, repeatable: bool },
    Alarm(Timestamp),
}

/// The answer to a ticket.
#[derive(Debug)]
pub(crate) enum Reply {
    Acted(Acted),
    Judged(Vec<Finding>),
    Rang,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Ahead,
    Open,
    Closed,
    /// It did not open, and no longer can.
    Missed,
}

impl Desk {
    pub(crate) fn new(run_id: String, now: Timestamp) -> Self {
        let (pending, alarms, phases, moved, output, changed) = Default::default();
        Self { run_id, now, issued: 0, pending, alarms, phases, moved, output, changed }
    }

    pub(crate) fn act(&mut self, action: Action, attempt: u64, terms: Terms) -> Ticket {
        self.start(Task::Act { action, attempt }, terms.repeatable)
    }

    pub(crate) fn judge(&mut self, asker: &Address, assertions: Vec<Address>) -> Ticket {
        self.start(Task::Judge(self.question(asker, assertions)), true)
    }

    pub(crate) fn watch(&mut self, asker: &Address, assertions: Vec<Address>, until: Until) -> Ticket {
        self.start(Task::Watch(self.question(asker, assertions), until), true)
    }

    pub(crate) fn alarm(&mut self, wait: Duration) -> Ticket {
        let due = self.now.saturating_add(wait);
        let ticket = self.issue(Pending::Alarm(due));
        self.alarms.insert((due, ticket));
        ticket
    }

    pub(crate) fn abandon(&mut self, ticket: Ticket) {
        self.abandon_for(ticket, Cause::Other);
    }

    pub(crate) fn abandon_for(&mut self, ticket: Ticket, cause: Cause) {
        match self.pending.remove(&ticket) {
            Some(Pending::Task { .. }) => self.output.commands.push(Command::Abandon(ticket, cause)),
            Some(Pending::Alarm(due)) => _ = self.alarms.remove(&(due, ticket)),
            None => {}
        }
    }

    /// Takes a task's ticket back, if it is still wanted and `reply` is of its kind. Returns whether it did.
    pub(crate) fn redeem(&mut self, ticket: Ticket, reply: &Reply) -> bool {
        let Some(Pending::Task { task, .. }) = self.pending.get(&ticket) else { return false };
        matches!(task, Task::Act { .. }) == matches!(reply, Reply::Acted(_)) && self.pending.remove(&ticket).is_some()
    }

    pub(crate) fn next_alarm(&self) -> Option<Timestamp> {
        self.alarms.first().map(|(due, _)| *due)
    }

    pub(crate) fn take_due_alarm(&mut self) -> Option<Ticket> {
        let (_, ticket) = self.alarms.first().copied().filter(|(due, _)| *due <= self.now)?;
        self.abandon(ticket);
        Some(ticket)
    }

    /// Asks again for every task that is safe to repeat, and returns the others.
    pub(crate) fn reissue(&mut self) -> Vec<Ticket> {
        let mut lost = Vec::new();
        for (&ticket, pending) in &self.pending {
            match pending {
                Pending::Task { task, repeatable: true } => {
                    self.output.commands.push(Command::Start(ticket, task.clone()));
                }
                Pending::Task { .. } => lost.push(ticket),
                Pending::Alarm(_) => {}
            }
        }
        lost
    }

    pub(crate) fn phase(&self, span: &Span) -> Phase {
        // A workflow may be called at any time, but the timeline announces all that it will play.
        let unheard_of = if span.is_on_timeline() { Phase::Missed } else { Phase::Ahead };
        self.phases.get(span).copied().unwrap_or(unheard_of)
    }

    pub(crate) fn set_phase(&mut self, span: Span, phase: Phase) {
        self.phases.insert(span.clone(), phase);
        self.moved.push_back(span);
    }

    /// Closes a span if it is open, and gives it up if it is still ahead.
    pub(crate) fn end(&mut self, span: Span) {
        match self.phase(&span) {
            Phase::Open => self.set_phase(span, Phase::Closed),
            Phase::Ahead => self.set_phase(span, Phase::Missed),
            Phase::Closed | Phase::Missed => {}
        }
    }

    pub(crate) fn forget_spans_of(&mut self, workflows: &BTreeSet<Address>) {
        self.phases.retain(|span, _| span.workflow().is_none_or(|workflow| !workflows.contains(workflow)));
    }

    pub(crate) fn take_moved_span(&mut self) -> Option<Span> {
        self.moved.pop_front()
    }

    pub(crate) fn tell(&mut self, happening: RunHappening) {
        self.output.events.push(happening);
    }

    /// A task that was both started and abandoned since the last time is left out, so it never begins.
    pub(crate) fn take_output(&mut self) -> Output {
        let mut output = std::mem::take(&mut self.output);
        output.commands.retain(|command| !matches!(command, Command::Start(it, _) if !self.pending.contains_key(it)));
        output
    }

    fn question(&self, asker: &Address, assertions: Vec<Address>) -> Question {
        Question { id: format!("{}/{}", self.run_id, self.issued + 1), asker: asker.clone(), assertions }
    }

    fn start(&mut self, task: Task, repeatable: bool) -> Ticket {
        let ticket = self.issue(Pending::Task { task: task.clone(), repeatable });
        self.output.commands.push(Command::Start(ticket, task));
        ticket
    }

    fn issue(&mut self, pending: Pending) -> Ticket {
        self.issued += 1;
        self.pending.insert(Ticket(self.issued), pending);
        Ticket(self.issued)
    }
}
