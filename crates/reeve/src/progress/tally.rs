//! What an operation's events add up to, and the line that each one earns.

use std::{collections::HashMap, time::Duration};

use reeve_client::wire::{Effect, Event, Fault, Happening, Stage};
use reeve_contracts::{Address, ChangeAction, OperationState, Timestamp};
use tokio::time::Instant;

use crate::terminal::{
    style::{self, Paint, Style},
    words,
};

/// Names are padded to this, so that most lines align without knowing what is to come.
const NAME_WIDTH: usize = 24;
/// The most resources that one reminder names.
const MOST_AWAITED: usize = 5;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    running: bool,
    planned: usize,
    open: HashMap<Address, Open>,
    created: usize,
    updated: usize,
    deleted: usize,
    skipped: usize,
    /// The latest, which is likely to be the one that the others serve.
    pub(crate) created_node: Option<String>,
    pub(super) faults: Vec<(Option<Address>, Fault)>,
}

/// A resource that is begun and has not ended.
#[derive(Debug)]
struct Open {
    begun: Timestamp,
    /// None while a node only waits for other resources.
    activity: Option<Activity>,
}

#[derive(Debug)]
struct Activity {
    what: String,
    since: Instant,
}

impl Tally {
    pub(super) fn is_running(&self) -> bool {
        self.running
    }

    /// `3 created, 1 failed`; nothing if nothing happened.
    pub(crate) fn summary(&self) -> Option<String> {
        let failed = self.faults.iter().filter(|(address, _)| address.is_some()).count();
        let done = [(self.created, "created"), (self.updated, "updated"), (self.deleted, "deleted")];
        words::tally(&[done.as_slice(), &[(failed, "failed"), (self.skipped, "left undone")]].concat())
    }

    /// Takes an event into account, and returns the line to print for it, if any.
    pub(super) fn record(&mut self, Event { at, address, happening, .. }: Event) -> Option<String> {
        match (happening, address) {
            (Happening::Entered { state }, _) => self.running = state != OperationState::Accepted,
            (Happening::Planned { changes }, _) => self.planned = changes,
            (Happening::Begun { stage, action, .. }, Some(address)) => {
                self.note(address, at, Some(doing(stage, action)))
            }
            (Happening::Waiting { note }, Some(address)) => self.note(address, at, Some(&note)),
            (Happening::Retrying { retry, of, pause_ms, reason }, Some(address)) => {
                let (gist, pause) = (gist(&reason), words::duration(Duration::from_millis(pause_ms)));
                self.note(address.clone(), at, Some("to be tried again"));
                return Some(line(
                    style::NOTICE,
                    "redo",
                    &address,
                    &format!("{gist}; retry {retry} of {of} in {pause}"),
                ));
            }
            (Happening::Made, Some(address)) => self.note(address, at, None),
            (Happening::Settled { action, effect }, Some(address)) => return self.settle(&address, at, action, effect),
            (Happening::Skipped { because }, Some(address)) => return self.skip(&address, because),
            (Happening::Failed(fault), address) => return self.fail(address, fault),
            _ => {}
        }
        None
    }

    fn note(&mut self, address: Address, at: Timestamp, what: Option<&str>) {
        let activity = what.map(|what| Activity { what: words::harmless(what), since: Instant::now() });
        self.open.entry(address).or_insert(Open { begun: at, activity: None }).activity = activity;
    }

    fn settle(&mut self, address: &Address, at: Timestamp, action: ChangeAction, effect: Effect) -> Option<String> {
        *match action {
            ChangeAction::Create => &mut self.created,
            ChangeAction::Delete => &mut self.deleted,
            // What was lost is an update to the records, and is made anew.
            ChangeAction::Update if effect == Effect::Create => &mut self.created,
            ChangeAction::Update => &mut self.updated,
            ChangeAction::Unchanged => return None,
        } += 1;
        // What no backend was called for is only counted.
        let took = words::duration(at.saturating_duration_since(self.open.remove(address)?.begun));
        if let (ChangeAction::Create, Some(("node", name))) = (action, words::kind_and_name(address.as_str())) {
            self.created_node = Some(name.to_owned());
        }
        let is_volume = matches!(words::kind_and_name(address.as_str()), Some(("persistent-volume", _)));
        let done = match (action, effect) {
            // One that is retained keeps its data, and the event does not say which this is.
            (ChangeAction::Delete, _) if is_volume => "released",
            (ChangeAction::Delete, _) => "deleted",
            (ChangeAction::Create, _) | (_, Effect::Create) => "created",
            (_, Effect::Replace) => "replaced",
            (_, Effect::Restart) => "restarted",
            _ => "updated",
        };
        Some(line(style::GOOD, "ok", address, &format!("{done:<9}  {}", took.paint(style::DIM))))
    }

    fn skip(&mut self, address: &Address, because: Option<Address>) -> Option<String> {
        self.open.remove(address);
        self.skipped += 1;
        Some(line(style::DIM, "skip", address, &format!("needs {}", words::resource(because?.as_str()))))
    }

    fn fail(&mut self, address: Option<Address>, fault: Fault) -> Option<String> {
        let shown = address.as_ref().map(|address| {
            self.open.remove(address);
            line(style::BAD, "fail", address, &gist(&fault.message))
        });
        self.faults.push((address, fault));
        shown
    }

    /// What is in flight, the longest awaited first.
    fn activities(&self) -> Vec<(&Address, &Activity)> {
        let open = self.open.iter();
        let mut active: Vec<_> = open.filter_map(|(address, open)| Some((address, open.activity.as_ref()?))).collect();
        active.sort_by_key(|(address, activity)| (activity.since, *address));
        active
    }

    /// Lines that say what the operation is waiting for. There is always one.
    pub(super) fn awaited(&self) -> Vec<String> {
        let active = self.activities();
        let describe = |(address, activity): &(&Address, &Activity)| {
            line(
                style::NOTICE,
                "wait",
                address,
                &format!("{} ({}s)", activity.what, activity.since.elapsed().as_secs()),
            )
        };
        let mut lines: Vec<_> = active.iter().take(MOST_AWAITED).map(describe).collect();
        let rest = match active.len() {
            0 => "for the backend".to_owned(),
            1..=MOST_AWAITED => return lines,
            all => format!("and {} more", all - MOST_AWAITED),
        };
        lines.push(format!("  {}  {rest}", "wait".paint(style::NOTICE)));
        lines
    }

    /// One line for a terminal to redraw.
    pub(super) fn headline(&self) -> String {
        if !self.running {
            return "queued".into();
        }
        let ended = self.created + self.updated + self.deleted + self.skipped + self.faults.len();
        let oldest = self
            .activities()
            .first()
            .map(|(address, activity)| format!(", waiting: {} {}", words::resource(address.as_str()), activity.what));
        format!("{ended} of {}{}", self.planned, oldest.unwrap_or_default())
    }
}

fn gist(message: &str) -> String {
    words::harmless(message.lines().next().unwrap_or_default().trim_end_matches(':'))
}

fn doing(stage: Stage, action: ChangeAction) -> &'static str {
    match (stage, action) {
        (Stage::Start, _) => "to start",
        (Stage::Delete, _) => "to be deleted",
        (_, ChangeAction::Create) => "to be created",
        _ => "to be updated",
    }
}

fn line(style: Style, verdict: &str, address: &Address, rest: &str) -> String {
    format!("  {:<4}  {:<NAME_WIDTH$}  {rest}", verdict.paint(style), words::resource(address.as_str()))
}
