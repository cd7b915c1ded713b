//! One run in memory: its state machine, what it has not yet committed, and its tasks in flight.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use reeve_contracts::{
    Address, Json, OperationId, Timestamp,
    run::{RunEvent, RunSummary},
};
use reeve_store::{NewEvidence, RunInput, RunRecord, RunStep};
use reeve_workflow::{Command, Input, Run};
use tokio::sync::mpsc;

use super::{
    books::Books,
    performer::{Answer, Performer},
    publisher::Publisher,
    setting::Setting,
};
use crate::{Environment, Error, now};

/// After a crash the scenario's clock goes on from the last input, so one is never longer ago than this.
const HEARTBEAT: Duration = Duration::from_secs(60);
const REPLAY_PAGE: u64 = 1000;

#[derive(Debug)]
pub(super) struct Driver {
    pub(super) run: Run,
    /// `None` only until it has been read, when a run is recovered.
    pub(super) setting: Option<Arc<Setting>>,
    /// The revision of the entries that the run has been told of.
    entries_since: u64,
    books: Books,
    performer: Performer,
    publisher: Publisher,
    inputs: u64,
    events: u64,
    latest_input: Timestamp,
    uncommitted: Uncommitted,
}

#[derive(Debug, Default)]
struct Uncommitted {
    inputs: Vec<RunInput>,
    events: Vec<RunEvent>,
    evidence: Vec<NewEvidence>,
    cues: Vec<OperationId>,
    commands: Vec<Command>,
    /// Whether somebody waits to see the results in the snapshot.
    is_awaited: bool,
}

impl Driver {
    /// The answers of its tasks go to `answers`.
    pub(super) fn new(books: Books, summary: RunSummary, answers: mpsc::UnboundedSender<Answer>) -> Self {
        Self {
            latest_input: summary.started_at,
            run: Run::new(summary),
            setting: None,
            entries_since: 0,
            books,
            performer: Performer::new(answers),
            publisher: Publisher::default(),
            inputs: 0,
            events: 0,
            uncommitted: Uncommitted::default(),
        }
    }

    /// Replays a run's journal. What that commands was carried out at the time.
    pub(super) async fn recover(&mut self, record: &RunRecord) -> Result<(), Error> {
        (self.entries_since, self.events) = (record.entries_since, record.events);
        loop {
            let Books { store, environment, .. } = &self.books;
            let page = store.run_inputs(environment, record.summary.number, self.inputs, REPLAY_PAGE).await?;
            if page.is_empty() {
                self.tell(Input::Recovered, None);
                return Ok(());
            }
            for RunInput { sequence, at, input, .. } in page {
                let Ok(input) = input.parse() else {
                    self.tell(Input::Abort { reason: "another version of Reeve wrote its journal".into() }, None);
                    return Ok(());
                };
                let _ = self.run.handle(at, input);
                self.inputs = sequence;
            }
        }
    }

    /// Nothing comes of an input until it is committed. `by` is the operation that asks for it.
    pub(super) fn tell(&mut self, input: Input, by: Option<OperationId>) {
        (self.inputs, self.latest_input) = (self.inputs + 1, now().max(self.latest_input));
        let (at, uncommitted) = (self.latest_input, &mut self.uncommitted);
        uncommitted.inputs.push(RunInput { sequence: self.inputs, at, operation: by, input: Json::new(&input) });
        uncommitted.is_awaited |= by.is_some();
        let output = self.run.handle(at, input);
        uncommitted.commands.extend(output.commands);
        for happening in output.events {
            self.events += 1;
            uncommitted.events.push(RunEvent { sequence: self.events, at, happening });
        }
    }

    pub(super) fn hear(&mut self, (input, evidence): Answer) {
        match &input {
            Input::Acted(ticket, _) | Input::Judged(ticket, _) => self.performer.forget(*ticket),
            // The timer also rings for results that wait to be published.
            Input::Tick if !self.time_to_tick().is_zero() => return,
            _ => {}
        }
        self.uncommitted.evidence.extend(evidence);
        self.tell(input, None);
    }

    /// [Adopts](Self::adopt) a newer setting.
    pub(super) async fn follow(
        &mut self,
        setting: Arc<Setting>,
        start: BTreeSet<Address>,
        cues: Vec<OperationId>,
    ) -> Result<(), Error> {
        let changed = self.books.store.changed_since(&self.books.environment, self.entries_since).await?;
        self.adopt(setting, changed, start, cues);
        Ok(())
    }

    /// Tells the run of a setting, and starts some of its roots for the operations in `cues`.
    pub(super) fn adopt(
        &mut self,
        setting: Arc<Setting>,
        changed: BTreeSet<Address>,
        start: BTreeSet<Address>,
        cues: Vec<OperationId>,
    ) {
        self.publisher.forget(&changed);
        if self.inputs == 0 || !changed.is_empty() || !start.is_empty() || *self.run.program() != setting.program {
            self.tell(Input::Planned { program: setting.program.clone(), changed, start }, None);
        }
        self.uncommitted.cues.extend(cues);
        self.uncommitted.is_awaited = true;
        (self.entries_since, self.setting) = (setting.basis.1, Some(setting));
    }

    /// Makes all that it was told durable, and only then acts on it. After an error it is of no further use.
    pub(super) async fn commit(&mut self, environment: &Environment) -> Result<(), Error> {
        let Uncommitted { inputs, events, evidence, cues, commands, is_awaited } =
            std::mem::take(&mut self.uncommitted);
        let summary = self.run.summary().clone();
        let report = summary.state.has_ended().then(|| Json::new(&self.run.report()));
        let publishes = is_awaited || report.is_some() || self.publisher.rest().is_zero();
        let results = if publishes { self.publisher.writes(&mut self.run) } else { Vec::new() };
        if is_awaited || !inputs.is_empty() || !results.is_empty() {
            let (entries_since, scenario) = (self.entries_since, self.setting.as_ref().map(|it| it.basis.0));
            let step = RunStep { summary, entries_since, scenario, inputs, events, evidence, results, cues, report };
            self.books.store.advance_run(&self.books.lease, now(), step).await?;
        }
        if let Some(setting) = &self.setting {
            self.performer.carry_out(environment, setting, self.run.summary().number, commands);
        }
        let to_publish = if self.run.has_updates() { self.publisher.rest() } else { Duration::MAX };
        self.performer.wake_in(self.time_to_tick().min(to_publish));
        Ok(())
    }

    pub(super) fn can_be_dropped(&self) -> bool {
        self.performer.can_be_dropped()
    }

    fn time_to_tick(&self) -> Duration {
        let heartbeat = self.latest_input.saturating_add(HEARTBEAT);
        self.run.wake_at().map_or(heartbeat, |due| due.min(heartbeat)).saturating_duration_since(now())
    }
}
