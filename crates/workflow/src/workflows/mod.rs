//! The workflow interpreter.
//!
//! Nothing here recurses or runs ahead: each [`Move`] is small and goes through one agenda, so that an objective
//! can be judged at the edge of a step before its workflow moves on.

mod attempts;
mod instance;
mod lifecycle;
mod steps;
mod unattended;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub(crate) use instance::Instance;
use reeve_contracts::Address;
pub use unattended::Unattended;

use self::instance::{Branch, Caller, Exit};
use crate::{
    Program, Ticket,
    desk::{Desk, Phase, Reply},
    evaluation::Scoring,
    program::Step,
};

#[derive(Debug, Default)]
pub(crate) struct Workflows {
    /// The latest run of each workflow that has had one.
    instances: BTreeMap<Address, Instance>,
    /// Calls take turns. Those that wait for theirs are here.
    queues: BTreeMap<Address, VecDeque<Caller>>,
    agenda: VecDeque<(Address, Move)>,
    waits: BTreeMap<Ticket, (Address, Wait)>,
    started: u64,
    /// How many have started and not yet concluded.
    busy: usize,
    /// Why each step that ended without a verdict had none, by `WORKFLOW.STEP`.
    pub(crate) undecided: BTreeMap<String, String>,
}

/// What the interpreter works with.
pub(crate) struct Context<'a> {
    pub(crate) program: &'a Program,
    pub(crate) desk: &'a mut Desk,
    pub(crate) scoring: &'a mut Scoring,
}

impl<'a> Context<'a> {
    fn step(&self, workflow: &Address, step: &str) -> Option<&'a Step> {
        self.program.workflows.get(workflow)?.steps.get(step)
    }

    fn assertions(&self, objective: &Address) -> &'a [Address] {
        self.program.objectives.get(objective).map_or(&[], |objective| &objective.assertions)
    }
}

#[derive(Debug)]
enum Move {
    /// Control reaches a step, inside a branch or outside any.
    Arrive(String, Option<Branch>),
    /// A step that has started does its work.
    Work(String),
    /// Control goes on from a step that has ended.
    Leave(String, Exit, Option<Branch>),
    /// The workflow has ended: it takes its next compensation, or is done.
    Conclude,
}

#[derive(Debug)]
enum Wait {
    Timeout,
    Action(String),
    Verdict(String),
    Pause(String),
    Predicates(String),
}

impl Workflows {
    pub(crate) fn instance(&self, workflow: &Address) -> Option<&Instance> {
        self.instances.get(workflow)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.busy == 0
    }

    pub(crate) fn start_root(&mut self, cx: &mut Context<'_>, workflow: &Address) {
        self.request(cx, workflow, Caller::Run);
    }

    /// Makes one move that is ready. Returns whether there was one.
    pub(crate) fn advance(&mut self, cx: &mut Context<'_>) -> bool {
        let ready = self.agenda.iter().position(|(workflow, next)| self.is_ready(cx, workflow, next));
        let Some((workflow, next)) = ready.and_then(|position| self.agenda.remove(position)) else { return false };
        match next {
            Move::Arrive(step, branch) => self.arrive(cx, &workflow, step, branch),
            Move::Work(step) => self.work(cx, &workflow, &step),
            Move::Leave(step, exit, branch) => self.leave(cx, &workflow, &step, exit, branch),
            Move::Conclude => self.conclude(cx, &workflow),
        }
        true
    }

    pub(crate) fn answer(&mut self, cx: &mut Context<'_>, ticket: Ticket, reply: Reply) {
        let Some((workflow, wait)) = self.waits.remove(&ticket) else { return };
        self.running(&workflow).tickets.remove(&ticket);
        match (wait, reply) {
            (Wait::Timeout, _) => self.time_out(cx, &workflow),
            (Wait::Pause(step), _) => self.try_again(cx, &workflow, &step),
            (Wait::Action(step), Reply::Acted(acted)) => self.check(cx, &workflow, &step, acted),
            (Wait::Verdict(step), Reply::Judged(findings)) => self.end_attempt(cx, &workflow, &step, &findings),
            (Wait::Predicates(step), Reply::Judged(findings)) => self.choose(cx, &workflow, &step, &findings),
            // The desk lets no task be answered as another kind.
            _ => {}
        }
    }

    /// Drops the workflows that a new plan has changed. Nothing of theirs is compensated: it is no longer declared.
    pub(crate) fn forget(&mut self, cx: &mut Context<'_>, changed: &BTreeSet<Address>) {
        const REASON: &str = "its plan changed";
        let known: Vec<_> = changed.iter().filter(|workflow| self.instances.contains_key(*workflow)).collect();
        let mut callers = Vec::new();
        for &workflow in &known {
            callers.extend(self.give_up(cx, workflow, REASON).map(|caller| (workflow, caller)));
            callers.extend(self.queues.remove(workflow).into_iter().flatten().map(|caller| (workflow, caller)));
        }
        known.into_iter().for_each(|workflow| _ = self.instances.remove(workflow));
        callers.into_iter().for_each(|(workflow, caller)| self.report_back(cx, workflow, caller, Err(REASON.into())));
        self.agenda.retain(|(workflow, _)| !changed.contains(workflow));
    }

    fn is_ready(&self, cx: &Context<'_>, workflow: &Address, next: &Move) -> bool {
        !cx.scoring.holds(Some(workflow))
            && match next {
                Move::Arrive(..) | Move::Leave(..) => true,
                Move::Work(step) => match cx.step(workflow, step) {
                    Some(Step::Pursue(pursuit)) => window_is_decided(cx, &pursuit.objective),
                    _ => true,
                },
                // What it called is undone before what it did itself.
                Move::Conclude => self.instances[workflow].calls.is_empty(),
            }
    }

    /// # Panics
    /// If the workflow has not started. Moves and waits are made only for one that has, and go when it is dropped.
    fn running(&mut self, workflow: &Address) -> &mut Instance {
        self.instances.get_mut(workflow).expect("the workflow has started")
    }

    fn wait(&mut self, workflow: &Address, ticket: Ticket, wait: Wait) {
        self.running(workflow).tickets.insert(ticket);
        self.waits.insert(ticket, (workflow.clone(), wait));
    }
}

/// Whether the part of an objective's window that is on the timeline has opened, or no longer can.
fn window_is_decided(cx: &Context<'_>, objective: &Address) -> bool {
    let window = cx.program.objectives.get(objective).into_iter().flat_map(|objective| &objective.window);
    let mut phases = window.filter(|span| span.is_on_timeline()).map(|span| cx.desk.phase(span));
    let has_opened = phases.clone().any(|phase| matches!(phase, Phase::Open | Phase::Closed));
    (has_opened || phases.all(|phase| phase == Phase::Missed)) && !cx.scoring.is_opening(objective)
}
