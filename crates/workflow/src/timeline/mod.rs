//! Stories, scripts and events, on the scenario's clock.

mod clock;
mod firing;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use reeve_contracts::{
    Address, Timestamp,
    run::{Firing, FiringState},
};

use self::{clock::Clock, firing::Occurrence};
use crate::{
    Program, Ticket,
    desk::{Desk, Phase, Reply},
    program::Span,
};

#[derive(Debug)]
pub(crate) struct Timeline {
    clock: Clock,
    speed: f64,
    /// By the clock's reading.
    cues: BTreeSet<(Duration, Cue)>,
    /// The scripts that are playing, each with its occurrences.
    plays: BTreeMap<Address, Vec<usize>>,
    /// Those whose time is up, and that wait for an event in flight.
    overtime: BTreeSet<Address>,
    /// The stories that are being told, each with its scripts that are still playing.
    stories: BTreeMap<Address, BTreeSet<Address>>,
    occurrences: Vec<Occurrence>,
    waits: BTreeMap<Ticket, usize>,
}

/// In the order in which those of one instant are taken.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cue {
    Open(Address),
    /// An event's name, and its occurrence.
    Due(String, usize),
    Close(Address),
}

impl Timeline {
    pub(crate) fn new(speed: f64, now: Timestamp) -> Self {
        let (cues, plays, overtime, stories, occurrences, waits) = Default::default();
        Self { clock: Clock::new(now), speed, cues, plays, overtime, stories, occurrences, waits }
    }

    /// A script that several of the stories list plays once: at the fastest pace, and for as long as the slowest.
    pub(crate) fn start(&mut self, program: &Program, desk: &mut Desk, stories: &BTreeSet<Address>) {
        let mut paces = BTreeMap::<&Address, (f64, f64)>::new();
        for (address, story) in program.stories.iter().filter(|(address, _)| stories.contains(*address)) {
            let scripts = story.scripts.iter().filter(|script| program.scripts.contains_key(*script));
            for script in scripts.clone() {
                let (fastest, slowest) = paces.entry(script).or_insert((story.speed, story.speed));
                (*fastest, *slowest) = (fastest.max(story.speed), slowest.min(story.speed));
            }
            self.stories.insert(address.clone(), scripts.cloned().collect());
            desk.set_phase(Span::Story(address.clone()), Phase::Open);
        }
        for (script, (fastest, slowest)) in paces {
            if !self.plays.contains_key(script) {
                self.play(program, desk, script, fastest, slowest);
            }
        }
        self.close_told_stories(desk);
    }

    fn play(&mut self, program: &Program, desk: &mut Desk, address: &Address, fastest: f64, slowest: f64) {
        let (script, began, speed) = (&program.scripts[address], self.clock.read(desk.now), self.speed);
        let at = |seconds: f64, pace: f64| {
            // Whole microseconds, as the clock has them, or a cue could be forever just ahead of it.
            began.saturating_add(Duration::from_micros((seconds / (script.speed * pace * speed) * 1e6).ceil() as u64))
        };
        self.cues.insert((at(script.start, fastest), Cue::Open(address.clone())));
        self.cues.insert((at(script.end, slowest), Cue::Close(address.clone())));
        desk.set_phase(Span::Script(address.clone()), Phase::Ahead);
        let mut occurrences = Vec::new();
        for (event_address, &seconds) in &script.events {
            let Some(event) = program.events.get(event_address) else { continue };
            let (due, index) = (at(seconds, fastest), self.occurrences.len());
            let report = Firing::pending(&event.name, Some(&script.name), due.as_secs_f64());
            let place = Some((address.clone(), event_address.clone()));
            let occurrence = Occurrence::new(report, place, &event.assertions, &event.injects);
            occurrence.span().into_iter().for_each(|span| desk.set_phase(span, Phase::Ahead));
            self.occurrences.push(occurrence);
            self.cues.insert((due, Cue::Due(event.name.clone(), index)));
            occurrences.push(index);
        }
        self.plays.insert(address.clone(), occurrences);
    }

    /// It does not wait for the clock, so it works during a pause.
    pub(crate) fn fire_by_hand(&mut self, program: &Program, desk: &mut Desk, inject: &Address) {
        let Some(name) = program.injects.get(inject).map(|inject| &inject.name) else { return };
        let report = Firing::pending(name, None, self.clock.read(desk.now).as_secs_f64());
        self.occurrences.push(Occurrence::new(report, None, &[], std::slice::from_ref(inject)));
        self.fall_due(program, desk, self.occurrences.len() - 1);
    }

    /// Takes one cue that is due. Returns whether there was one.
    pub(crate) fn advance(&mut self, program: &Program, desk: &mut Desk) -> bool {
        if self.clock.is_paused() {
            return false;
        }
        if self.next_cue().is_some_and(|due| due <= desk.now) {
            match self.cues.pop_first().map(|(_, cue)| cue) {
                Some(Cue::Open(script)) => desk.set_phase(Span::Script(script), Phase::Open),
                Some(Cue::Due(_, index)) => self.fall_due(program, desk, index),
                Some(Cue::Close(script)) => _ = self.overtime.insert(script),
                None => {}
            }
            return true;
        }
        let is_quiet = |script: &&Address| !self.plays[*script].iter().any(|&index| self.occurrences[index].is_busy());
        let Some(script) = self.overtime.iter().find(is_quiet).cloned() else { return false };
        self.close(desk, &script, "its script ended");
        true
    }

    pub(crate) fn next_cue(&self) -> Option<Timestamp> {
        self.clock.when(self.cues.first()?.0)
    }

    pub(crate) fn awaits(&self, ticket: Ticket) -> bool {
        self.waits.contains_key(&ticket)
    }

    pub(crate) fn answer(&mut self, program: &Program, desk: &mut Desk, ticket: Ticket, reply: Reply) {
        let Some(&index) = self.waits.get(&ticket) else { return };
        let reading = self.clock.read(desk.now).as_secs_f64();
        self.update(index, |occurrence| occurrence.answer(program, desk, reading, reply));
    }

    /// Injects in flight go on. Events that wait for their preconditions are tried again on resuming.
    pub(crate) fn pause(&mut self, desk: &mut Desk) {
        self.clock.pause(desk.now);
        for index in self.waits.values().copied().collect::<Vec<_>>() {
            if self.update(index, |occurrence| occurrence.suspend(desk)) {
                self.cues.insert((Duration::ZERO, Cue::Due(self.occurrences[index].report.name.clone(), index)));
            }
        }
    }

    pub(crate) fn resume(&mut self, now: Timestamp) {
        self.clock.resume(now);
    }

    pub(crate) fn skip(&mut self, from: Timestamp, to: Timestamp) {
        self.clock.skip(from, to);
    }

    /// Ends the scripts and stories that a new plan has changed, and the scripts that only such stories list.
    pub(crate) fn forget(&mut self, desk: &mut Desk, changed: &BTreeSet<Address>) {
        let kept = self.stories.iter().filter(|(story, _)| !changed.contains(*story)).flat_map(|(_, scripts)| scripts);
        let kept: BTreeSet<_> = kept.filter(|script| !changed.contains(*script)).collect();
        let ended: Vec<_> = self.plays.keys().filter(|script| !kept.contains(script)).cloned().collect();
        ended.iter().for_each(|script| self.close_early(desk, script, "its plan changed"));
    }

    pub(crate) fn stop(&mut self, desk: &mut Desk) {
        const WHY: &str = "the run was stopped";
        self.plays.clone().keys().for_each(|script| self.close_early(desk, script, WHY));
        for index in self.waits.values().copied().collect::<Vec<_>>() {
            self.update(index, |occurrence| occurrence.cut_off(desk, WHY));
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.plays.is_empty() && !self.waits.values().any(|&index| self.occurrences[index].is_injecting())
    }

    /// By due time and name.
    pub(crate) fn firings(&self) -> Vec<Firing> {
        let mut firings: Vec<_> = self.occurrences.iter().map(|occurrence| occurrence.report.clone()).collect();
        firings.sort_by(|a, b| a.due.total_cmp(&b.due).then_with(|| a.name.cmp(&b.name)));
        firings
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &Firing> {
        self.occurrences.iter().map(|it| &it.report).filter(|firing| firing.state == FiringState::Failed)
    }

    fn fall_due(&mut self, program: &Program, desk: &mut Desk, index: usize) {
        let reading = self.clock.read(desk.now).as_secs_f64();
        self.update(index, |occurrence| occurrence.fall_due(program, desk, reading));
    }

    fn close_early(&mut self, desk: &mut Desk, script: &Address, why: &str) {
        self.cues.retain(|(_, cue)| match cue {
            Cue::Open(its) | Cue::Close(its) => its != script,
            Cue::Due(_, index) => self.occurrences[*index].place.as_ref().is_none_or(|(its, _)| its != script),
        });
        self.close(desk, script, why);
    }

    fn close(&mut self, desk: &mut Desk, script: &Address, why: &str) {
        self.overtime.remove(script);
        for index in self.plays.remove(script).unwrap_or_default() {
            self.update(index, |occurrence| occurrence.cut_off(desk, why));
            self.occurrences[index].span().into_iter().for_each(|span| desk.end(span));
        }
        desk.end(Span::Script(script.clone()));
        self.stories.values_mut().for_each(|scripts| _ = scripts.remove(script));
        self.close_told_stories(desk);
    }

    fn close_told_stories(&mut self, desk: &mut Desk) {
        self.stories
            .extract_if(.., |_, scripts| scripts.is_empty())
            .for_each(|(story, _)| desk.end(Span::Story(story)));
    }

    /// Changes an occurrence, and keeps track of the ticket that it waits on.
    fn update<T>(&mut self, index: usize, change: impl FnOnce(&mut Occurrence) -> T) -> T {
        let occurrence = &mut self.occurrences[index];
        if let Some(ticket) = occurrence.ticket() {
            self.waits.remove(&ticket);
        }
        let result = change(occurrence);
        self.waits.extend(occurrence.ticket().map(|ticket| (ticket, index)));
        result
    }
}
