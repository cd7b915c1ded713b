//! One occurrence of an event, or one inject fired by hand: its preconditions, and then its injects in order.

use std::collections::VecDeque;

use reeve_contracts::{
    Address,
    run::{Firing, FiringState, RunHappening},
};

use crate::{
    Action, Program, Ticket, Until,
    desk::{Desk, Phase, Reply},
    evaluation::shortfall,
    program::Span,
};

#[derive(Debug)]
pub(super) struct Occurrence {
    pub(super) report: Firing,
    /// Its script and its event. `None` if it is fired by hand.
    pub(super) place: Option<(Address, Address)>,
    assertions: Vec<Address>,
    /// Those that have not yet ended.
    injects: VecDeque<Address>,
    stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Idle,
    Checking(Ticket),
    Watching(Ticket),
    Injecting(Ticket),
}

impl Occurrence {
    pub(super) fn new(
        report: Firing,
        place: Option<(Address, Address)>,
        assertions: &[Address],
        injects: &[Address],
    ) -> Self {
        let (assertions, injects) = (assertions.to_vec(), injects.iter().cloned().collect());
        Self { report, place, assertions, injects, stage: Stage::Idle }
    }

    pub(super) fn span(&self) -> Option<Span> {
        self.place.clone().map(|(script, event)| Span::Firing { script, event })
    }

    pub(super) fn ticket(&self) -> Option<Ticket> {
        match self.stage {
            Stage::Idle => None,
            Stage::Checking(ticket) | Stage::Watching(ticket) | Stage::Injecting(ticket) => Some(ticket),
        }
    }

    /// Whether its script must wait for it. Even an event that is due at the very end gets its one try.
    pub(super) fn is_busy(&self) -> bool {
        matches!(self.stage, Stage::Checking(_) | Stage::Injecting(_))
    }

    pub(super) fn is_injecting(&self) -> bool {
        matches!(self.stage, Stage::Injecting(_))
    }

    /// `reading` is the scenario's clock, in seconds.
    pub(super) fn fall_due(&mut self, program: &Program, desk: &mut Desk, reading: f64) {
        match self.place.as_ref().filter(|_| !self.assertions.is_empty()) {
            Some((_, event)) => self.stage = Stage::Checking(desk.judge(event, self.assertions.clone())),
            None => self.fire(program, desk, reading),
        }
    }

    pub(super) fn answer(&mut self, program: &Program, desk: &mut Desk, reading: f64, reply: Reply) {
        match (reply, &self.place) {
            (Reply::Judged(findings), _) if Until::AllTrue.is_met_by(&findings) => self.fire(program, desk, reading),
            (Reply::Judged(findings), Some((_, event))) => {
                self.stage = Stage::Watching(desk.watch(event, self.assertions.clone(), Until::AllTrue));
                self.enter(desk, FiringState::Waiting, Some(shortfall(&findings)));
            }
            (Reply::Acted(acted), _) => {
                let inject = self.injects.pop_front().and_then(|inject| program.injects.get(&inject));
                let inject = inject.map(|inject| inject.name.clone()).unwrap_or_default();
                self.report.evidence.extend(&acted.evidence);
                let failure = acted.problem.as_ref().map(|problem| format!("{inject}: {problem}"));
                desk.tell(RunHappening::Inject { inject, problem: acted.problem, evidence: acted.evidence });
                match failure {
                    None => self.inject(program, desk),
                    Some(why) => self.finish(desk, FiringState::Failed, Some(why)),
                }
            }
            (Reply::Judged(_) | Reply::Rang, _) => {}
        }
    }

    /// Stops asking about its preconditions. Returns whether it was, and so must fall due again.
    pub(super) fn suspend(&mut self, desk: &mut Desk) -> bool {
        let (Stage::Checking(ticket) | Stage::Watching(ticket)) = self.stage else { return false };
        desk.abandon(ticket);
        self.stage = Stage::Idle;
        true
    }

    /// Ends it, if it has not ended, because of what `why` says.
    pub(super) fn cut_off(&mut self, desk: &mut Desk, why: &str) {
        self.ticket().into_iter().for_each(|ticket| desk.abandon(ticket));
        match self.report.state {
            FiringState::Firing => self.finish(desk, FiringState::Failed, Some(format!("{why} while it was firing"))),
            FiringState::Pending | FiringState::Waiting => {
                let unmet = self.report.why.as_ref().map(|unmet| format!("; {unmet}")).unwrap_or_default();
                self.finish(desk, FiringState::Skipped, Some(format!("{why}{unmet}")));
            }
            _ => {}
        }
    }

    fn fire(&mut self, program: &Program, desk: &mut Desk, reading: f64) {
        (self.report.actual, self.report.fired_at) = (Some(reading), Some(desk.now));
        self.enter(desk, FiringState::Firing, None);
        self.inject(program, desk);
    }

    fn inject(&mut self, program: &Program, desk: &mut Desk) {
        while let Some(address) = self.injects.front() {
            if let Some(inject) = program.injects.get(address) {
                if let Some(terms) = inject.action {
                    self.stage = Stage::Injecting(desk.act(Action::Inject(address.clone()), 1, terms));
                    return;
                }
                desk.tell(RunHappening::Inject { inject: inject.name.clone(), problem: None, evidence: Vec::new() });
            }
            self.injects.pop_front();
        }
        self.finish(desk, FiringState::Fired, None);
    }

    /// Its window opens only now, so that whoever waits for it finds what its injects did.
    fn finish(&mut self, desk: &mut Desk, state: FiringState, why: Option<String>) {
        self.stage = Stage::Idle;
        self.enter(desk, state, why);
        if let Some(span) = self.span() {
            desk.set_phase(span, if state == FiringState::Fired { Phase::Open } else { Phase::Missed });
        }
    }

    fn enter(&mut self, desk: &mut Desk, state: FiringState, why: Option<String>) {
        let is_news = self.report.state != state;
        (self.report.state, self.report.why) = (state, why);
        if is_news {
            desk.tell(RunHappening::Firing { firing: self.report.clone() });
        }
    }
}
