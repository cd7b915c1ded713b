//! The run, which joins the workflows, the timeline and the scoring.

mod report;

use std::collections::BTreeSet;

use reeve_contracts::{
    Address, Timestamp,
    run::{RunHappening, RunState, RunSummary},
};

pub use self::report::Update;
use crate::{
    Acted, Input, Output, Program, Ticket,
    desk::{Desk, Phase, Reply},
    evaluation::Scoring,
    program::Span,
    timeline::Timeline,
    workflows::{Context, Workflows},
};

/// A state machine with no I/O and no clock. It begins empty: its first input is [`Input::Planned`].
#[derive(Debug)]
pub struct Run {
    summary: RunSummary,
    program: Program,
    desk: Desk,
    timeline: Timeline,
    workflows: Workflows,
    scoring: Scoring,
    /// The stories and workflows that the run itself started.
    roots: BTreeSet<Address>,
    /// Whether a new plan took away something that it had started.
    was_amended: bool,
    /// Why it was told to stop, if it was.
    stop: Option<String>,
}

/// The `run_id` of a run's results.
pub fn run_id(number: u64) -> String {
    format!("run-{number}")
}

impl Run {
    /// Of `summary` it takes what is fixed at the start.
    pub fn new(summary: RunSummary) -> Self {
        Self::named(run_id(summary.number), summary)
    }

    /// A run that is none of an environment's numbered ones, and that no operation has to have started.
    pub fn apart(run_id: String, started_at: Timestamp) -> Self {
        let summary = RunSummary {
            number: 0,
            operation_id: 0.into(),
            scenario_name: String::new(),
            state: RunState::Running,
            speed: 1.0,
            started_at,
            ended_at: None,
            outcome: None,
        };
        Self::named(run_id, summary)
    }

    fn named(run_id: String, summary: RunSummary) -> Self {
        let mut desk = Desk::new(run_id, summary.started_at);
        desk.set_phase(Span::Run, Phase::Open);
        desk.tell(RunHappening::Entered { state: RunState::Running, reason: None });
        let timeline = Timeline::new(summary.speed, summary.started_at);
        let summary = RunSummary { state: RunState::Running, ended_at: None, outcome: None, ..summary };
        let (program, workflows, scoring, roots, was_amended, stop) = Default::default();
        Self { summary, program, desk, timeline, workflows, scoring, roots, was_amended, stop }
    }

    pub fn summary(&self) -> &RunSummary {
        &self.summary
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// When it next needs an [`Input::Tick`], if nothing else comes first.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let cue = self.timeline.next_cue().filter(|_| !self.scoring.holds(None));
        self.desk.next_alarm().into_iter().chain(cue).min()
    }

    /// Takes one input. Whatever was due by `at` happens first. Once the run has ended, nothing does.
    pub fn handle(&mut self, at: Timestamp, input: Input) -> Output {
        if self.summary.state.has_ended() {
            return Output::default();
        }
        let (before, now) = (self.desk.now, self.desk.now.max(at));
        self.desk.now = now;
        let mut lost = Vec::new();
        if input == Input::Recovered {
            self.timeline.skip(before, now);
            self.desk.tell(RunHappening::Recovered);
            lost = self.desk.reissue();
        }
        self.settle();
        for ticket in lost {
            let problem = Some("the engine stopped while it ran, so its outcome is unknown".into());
            self.answer(ticket, Reply::Acted(Acted { problem, ..Acted::default() }));
        }
        self.take(input);
        self.settle();
        self.end_if_done();
        self.desk.take_output()
    }

    fn take(&mut self, input: Input) {
        let is_stopping = self.stop.is_some();
        match input {
            Input::Tick | Input::Recovered => {}
            Input::Acted(ticket, acted) => self.answer(ticket, Reply::Acted(acted)),
            Input::Judged(ticket, findings) => self.answer(ticket, Reply::Judged(findings)),
            Input::Planned { program, mut changed, start } => {
                changed.extend(self.program.differences(&program));
                self.replan(program, &changed, if self.takes_starts() { start } else { BTreeSet::new() });
            }
            Input::Cancel { workflow, reason } => self.in_workflows(|it, cx| it.cancel(cx, &workflow, &reason)),
            Input::Abort { reason } => {
                self.timeline.stop(&mut self.desk);
                self.in_workflows(|workflows, cx| workflows.abort_all(cx, &reason));
                self.stop = Some(reason);
                self.end();
            }
            Input::Pause | Input::Resume | Input::Fire(_) | Input::Stop { .. } if is_stopping => {}
            Input::Pause => {
                self.timeline.pause(&mut self.desk);
                self.enter(RunState::Paused);
            }
            Input::Resume => {
                self.timeline.resume(self.desk.now);
                self.enter(RunState::Running);
            }
            Input::Fire(inject) => self.timeline.fire_by_hand(&self.program, &mut self.desk, &inject),
            Input::Stop { reason } => {
                self.stop = Some(reason.clone());
                self.enter(RunState::Stopping);
                self.timeline.stop(&mut self.desk);
                self.in_workflows(|workflows, cx| workflows.cancel_roots(cx, &reason));
            }
        }
    }

    /// Whether a story or a workflow can still join it. One that is stopping or taking its last verdicts has no room.
    pub fn takes_starts(&self) -> bool {
        self.stop.is_none() && self.desk.phase(&Span::Run) == Phase::Open
    }

    fn replan(&mut self, program: Program, changed: &BTreeSet<Address>, start: BTreeSet<Address>) {
        self.timeline.forget(&mut self.desk, changed);
        self.in_workflows(|workflows, cx| workflows.forget(cx, changed));
        self.desk.forget_spans_of(changed);
        self.was_amended |= self.roots.extract_if(.., |root| changed.contains(root)).count() > 0;
        self.desk.changed.extend(changed.iter().cloned());
        self.program = program;

        self.timeline.start(&self.program, &mut self.desk, &start);
        self.in_workflows(|workflows, cx| {
            let known = start.iter().filter(|address| cx.program.workflows.contains_key(*address));
            known.for_each(|workflow| workflows.start_root(cx, workflow));
        });
        self.roots.extend(start);
        self.scoring.replan(&self.program, &mut self.desk, changed);
    }

    fn answer(&mut self, ticket: Ticket, reply: Reply) {
        if !self.desk.redeem(ticket, &reply) {
            return;
        }
        if let Reply::Judged(findings) = &reply {
            self.scoring.record(&mut self.desk, findings);
            self.scoring.answer(&self.program, &mut self.desk, ticket, findings);
        }
        if self.timeline.awaits(ticket) {
            self.timeline.answer(&self.program, &mut self.desk, ticket, reply);
        } else {
            self.in_workflows(|workflows, cx| workflows.answer(cx, ticket, reply));
        }
    }

    /// Moves the machines until all wait. Windows hear of each move before the next is made.
    fn settle(&mut self) {
        while !self.summary.state.has_ended() {
            if let Some(span) = self.desk.take_moved_span() {
                self.scoring.notice(&self.program, &mut self.desk, &span);
            } else if let Some(alarm) = self.desk.take_due_alarm() {
                self.in_workflows(|workflows, cx| workflows.answer(cx, alarm, Reply::Rang));
            } else if !self.advance_timeline() && !self.in_workflows(Workflows::advance) {
                return;
            }
        }
    }

    fn advance_timeline(&mut self) -> bool {
        !self.scoring.holds(None) && self.timeline.advance(&self.program, &mut self.desk)
    }

    fn end_if_done(&mut self) {
        let is_done = |run: &Self| run.timeline.is_idle() && run.workflows.is_idle() && run.scoring.is_idle();
        if !self.summary.state.has_ended() && is_done(self) {
            self.desk.end(Span::Run);
            self.settle();
            if is_done(self) {
                self.end();
            }
        }
    }

    fn end(&mut self) {
        let why = format!("its window was cut short: {}", self.stop.as_deref().unwrap_or_default());
        self.scoring.conclude(&self.program, &mut self.desk, &why);
        (self.summary.ended_at, self.summary.outcome) = (Some(self.desk.now), Some(self.outcome().0));
        self.enter(if self.stop.is_some() { RunState::Stopped } else { RunState::Finished });
    }

    fn enter(&mut self, state: RunState) {
        if std::mem::replace(&mut self.summary.state, state) != state {
            self.desk.tell(RunHappening::Entered { state, reason: self.stop.clone() });
        }
    }

    fn in_workflows<T>(&mut self, act: impl FnOnce(&mut Workflows, &mut Context<'_>) -> T) -> T {
        let mut cx = Context { program: &self.program, desk: &mut self.desk, scoring: &mut self.scoring };
        act(&mut self.workflows, &mut cx)
    }
}
