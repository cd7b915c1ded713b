//! Objectives: when their windows open and close, and what was true in between.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{
    Address, Timestamp,
    run::{Finding, RunHappening},
    truth::Truth,
};

use super::Verdict;
use crate::{
    Program, Ticket, Until,
    desk::{Desk, Phase},
    program::{Objective, Span},
};

#[derive(Debug, Default)]
pub(crate) struct Scoring {
    standings: BTreeMap<Address, Standing>,
    /// The objectives whose windows name each span.
    watchers: BTreeMap<Span, Vec<Address>>,
    waits: BTreeMap<Ticket, Address>,
    /// The samples at a window's edge that are in flight, each with the span that must not move on before it.
    holds: BTreeMap<Ticket, Span>,
    /// The latest finding of each assertion.
    pub(crate) truths: BTreeMap<Address, Finding>,
}

#[derive(Debug, Default)]
pub(crate) struct Standing {
    stage: Stage,
    pub(crate) opened_at: Option<Timestamp>,
    opening: Option<Ticket>,
    watches: BTreeMap<Address, Ticket>,
    /// For each invariant that has not always been true, the sample that settles it.
    breaches: BTreeMap<Address, Finding>,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Pending,
    Open,
    Closing(Ticket),
    /// Judged at a closing, which is the last unless another of its spans still opens.
    Lapsed(Verdict),
    Final(Timestamp, Verdict),
}

impl Standing {
    pub(crate) fn verdict(&self) -> Option<(Timestamp, &Verdict)> {
        if let Stage::Final(at, verdict) = &self.stage { Some((*at, verdict)) } else { None }
    }
}

impl Scoring {
    pub(crate) fn standing(&self, objective: &Address) -> Option<&Standing> {
        self.standings.get(objective)
    }

    pub(crate) fn replan(&mut self, program: &Program, desk: &mut Desk, changed: &BTreeSet<Address>) {
        for address in changed {
            self.stand_down(desk, address);
            self.standings.remove(address);
            self.truths.remove(address);
        }
        self.watchers.clear();
        for (address, objective) in &program.objectives {
            for span in &objective.window {
                self.watchers.entry(span.clone()).or_default().push(address.clone());
            }
            if !self.standings.contains_key(address) {
                self.standings.insert(address.clone(), Standing::default());
                desk.changed.insert(address.clone());
                self.review(desk, address, objective, &Span::Run);
            }
        }
    }

    pub(crate) fn notice(&mut self, program: &Program, desk: &mut Desk, span: &Span) {
        for address in self.watchers.get(span).cloned().unwrap_or_default() {
            self.review(desk, &address, &program.objectives[&address], span);
        }
    }

    /// Whether a workflow, or with `None` the timeline, must wait for a sample at the edge of a window.
    pub(crate) fn holds(&self, workflow: Option<&Address>) -> bool {
        self.holds.values().any(|span| *span == Span::Run || span.workflow() == workflow)
    }

    pub(crate) fn is_opening(&self, objective: &Address) -> bool {
        self.standings.get(objective).is_some_and(|standing| standing.opening.is_some())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.holds.is_empty()
    }

    pub(crate) fn answer(&mut self, program: &Program, desk: &mut Desk, ticket: Ticket, findings: &[Finding]) {
        self.holds.remove(&ticket);
        let Some(address) = self.waits.remove(&ticket) else { return };
        let verdict = self.weigh(program, desk, &address, findings);
        let Some(standing) = self.standings.get_mut(&address) else { return };
        standing.opening.take_if(|opening| *opening == ticket);
        standing.watches.retain(|_, watch| *watch != ticket);
        if matches!(standing.stage, Stage::Closing(closing) if closing == ticket) {
            standing.stage = Stage::Lapsed(verdict);
        }
        let objective = &program.objectives[&address];
        self.review(desk, &address, objective, &Span::Run);
        self.watch(desk, &address, objective);
    }

    /// What fresh findings make of an objective. While its window is open they count as a sample of its invariants.
    pub(crate) fn weigh(
        &mut self,
        program: &Program,
        desk: &mut Desk,
        address: &Address,
        fresh: &[Finding],
    ) -> Verdict {
        let (Some(objective), Some(standing)) = (program.objectives.get(address), self.standings.get_mut(address))
        else {
            return Verdict::unknown("the plan no longer has this objective");
        };
        let is_sampling = matches!(standing.stage, Stage::Open | Stage::Closing(_) | Stage::Lapsed(_));
        let mut findings = Vec::new();
        for finding in fresh.iter().filter(|finding| objective.assertions.contains(&finding.assertion)) {
            let earlier = standing.breaches.get(&finding.assertion);
            let is_worse = match earlier {
                None => finding.truth != Truth::True,
                Some(earlier) => earlier.truth != Truth::False && finding.truth == Truth::False,
            };
            findings.push(earlier.filter(|_| !is_worse).unwrap_or(finding).clone());
            if is_worse && is_sampling && objective.invariants.contains(&finding.assertion) {
                standing.breaches.insert(finding.assertion.clone(), finding.clone());
            }
        }
        self.record(desk, &findings);
        Verdict::of(objective, findings)
    }

    pub(crate) fn record(&mut self, desk: &mut Desk, findings: &[Finding]) {
        for finding in findings {
            desk.changed.insert(finding.assertion.clone());
            self.truths.insert(finding.assertion.clone(), finding.clone());
        }
    }

    /// Gives every objective its last word. `why` is for those whose windows are still open.
    pub(crate) fn conclude(&mut self, program: &Program, desk: &mut Desk, why: &str) {
        for (address, objective) in &program.objectives {
            let verdict = match self.standings.get(address).map(|standing| &standing.stage) {
                None | Some(Stage::Final(..)) => continue,
                Some(Stage::Pending) => Verdict::unknown("its window never opened"),
                Some(Stage::Open | Stage::Closing(_)) => Verdict::unknown(why),
                Some(Stage::Lapsed(verdict)) => verdict.clone(),
            };
            self.settle(desk, address, objective, verdict);
        }
    }

    /// Brings an objective into line with its spans, of which `moved` has just changed.
    fn review(&mut self, desk: &mut Desk, address: &Address, objective: &Objective, moved: &Span) {
        let any = |phase| objective.window.iter().any(|span| desk.phase(span) == phase);
        let (is_open, has_closed, may_open) = (any(Phase::Open), any(Phase::Closed), any(Phase::Ahead));
        let Some(standing) = self.standings.get_mut(address) else { return };
        let mut sample = |desk: &mut Desk, assertions: &[Address]| {
            let ticket = desk.judge(address, assertions.to_vec());
            self.waits.insert(ticket, address.clone());
            self.holds.insert(ticket, moved.clone());
            ticket
        };
        if matches!(standing.stage, Stage::Pending) && (is_open || has_closed) {
            (standing.stage, standing.opened_at) = (Stage::Open, Some(desk.now));
            standing.opening = (!objective.invariants.is_empty()).then(|| sample(desk, &objective.invariants));
            desk.changed.insert(address.clone());
            desk.tell(RunHappening::WindowOpened { objective: objective.name.clone() });
        }
        match &standing.stage {
            Stage::Open if !is_open => standing.stage = Stage::Closing(sample(desk, &objective.assertions)),
            // The sample in flight still counts for the invariants.
            Stage::Closing(_) | Stage::Lapsed(_) if is_open => standing.stage = Stage::Open,
            Stage::Lapsed(verdict) if !may_open => {
                let verdict = verdict.clone();
                self.settle(desk, address, objective, verdict);
            }
            _ => {}
        }
    }

    /// Has each invariant sampled that is not already false for good.
    fn watch(&mut self, desk: &mut Desk, address: &Address, objective: &Objective) {
        let Some(standing) = self.standings.get_mut(address).filter(|it| it.verdict().is_none()) else { return };
        for invariant in &objective.invariants {
            let until = match standing.breaches.get(invariant) {
                _ if standing.watches.contains_key(invariant) => continue,
                Some(breach) if breach.truth == Truth::False => continue,
                Some(_) => Until::False,
                None => Until::NotTrue,
            };
            let ticket = desk.watch(address, vec![invariant.clone()], until);
            standing.watches.insert(invariant.clone(), ticket);
            self.waits.insert(ticket, address.clone());
        }
    }

    fn settle(&mut self, desk: &mut Desk, address: &Address, objective: &Objective, verdict: Verdict) {
        self.stand_down(desk, address);
        let (truth, why) = (verdict.truth, verdict.why.clone());
        desk.tell(RunHappening::Verdict { objective: objective.name.clone(), truth, why });
        desk.changed.insert(address.clone());
        self.standings.entry(address.clone()).or_default().stage = Stage::Final(desk.now, verdict);
    }

    /// Abandons the samples that an objective waits for.
    fn stand_down(&mut self, desk: &mut Desk, address: &Address) {
        let Some(standing) = self.standings.get_mut(address) else { return };
        let closing = if let Stage::Closing(ticket) = standing.stage { Some(ticket) } else { None };
        let watches = std::mem::take(&mut standing.watches).into_values();
        for ticket in watches.chain(standing.opening.take()).chain(closing) {
            desk.abandon(ticket);
            self.waits.remove(&ticket);
            self.holds.remove(&ticket);
        }
    }
}
