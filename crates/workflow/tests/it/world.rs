//! A driver for tests. Its nodes are a table of what each probe shows, and its time jumps.

use std::{collections::BTreeMap, fmt::Write as _, io::Write as _, time::Duration};

use reeve_contracts::{
    Address, Digest, Json, PlanScope, Resource, RuntimeSnapshot, SnapshotEntry, Timestamp,
    run::{FiringState, RunHappening, RunReport, RunState, RunSummary},
    truth::Truth,
    workflow::{WorkflowEvent, WorkflowResult},
};
use reeve_sdl::{Bundle, Parameters};
use reeve_workflow::{
    Acted, Action, Command, Input, Measures, Program, Question, Reading, Run, Task, Terms, Ticket, Update,
};

/// Each fact `F` is a condition on the node `app`, a proposition, an objective, and the assertions `F`,
/// `if-F` and `always-F`. `objectives` are further ones, a line each.
pub(crate) fn scenario(facts: &str, objectives: &str, rest: &str) -> String {
    let (mut conditions, mut propositions, mut assertions, mut goals) = <[String; 4]>::default().into();
    for fact in facts.split(' ') {
        writeln!(conditions, "  {fact}: {{proposition: {fact}, interval: 1, command: {fact}}}").unwrap();
        writeln!(propositions, "  {fact}: {}", observed("[nodes.app]", "kind: boolean, expected: true")).unwrap();
        for (prefix, role) in [("", "postcondition"), ("if-", "precondition"), ("always-", "invariant")] {
            writeln!(assertions, "  {prefix}{fact}: {{proposition: {fact}, role: {role}}}").unwrap();
        }
        writeln!(goals, "  {fact}: {{entity: crew, success: {{assertions: [{fact}]}}}}").unwrap();
    }
    objectives.lines().for_each(|line| writeln!(goals, "  {}", line.trim()).unwrap());
    format!(
        "{HEAD}nodes: {{app: {{type: compute, conditions: [{}]}}}}\nconditions:\n{conditions}\
         propositions:\n{propositions}assertions:\n{assertions}objectives:\n{goals}{rest}",
        facts.replace(' ', ", ")
    )
}

pub(crate) const HEAD: &str = "name: test
entities: {crew: {role: blue}}
evidence_requirements:
  output: {source_class: scenario_state, scope: run, window: run, channel: log, sensitivity: plain,
           redaction: none, integrity: checksum, retention: run_lifetime, loss_disclosure: required}
";

pub(crate) fn observed(subjects: &str, predicate: &str) -> String {
    format!(
        "{{description: d, subjects: {subjects}, basis: observed_state, evidence_requirements: [output], \
         predicate: {{property: p, semantic_ref: 'urn:test:p', {predicate}}}}}"
    )
}

pub(crate) fn compile(text: &str) -> Vec<Resource> {
    let scenario = reeve_sdl::load(&Bundle::from_text(text), &Parameters::new());
    let scenario = scenario.unwrap_or_else(|report| panic!("{report:#?}\n{text}"));
    reeve_planner::compile(&scenario, &reeve_planner::default_target(), &PlanScope::default()).resources().to_vec()
}

pub(crate) fn measures(plan: &[Resource]) -> Measures {
    Measures::read(plan, "test", |resource| resource.payload.clone()).unwrap()
}

pub(crate) fn reading(exit: i32, stdout: &[u8]) -> Reading {
    let evidence = Digest::of(&[&exit.to_le_bytes(), stdout].concat());
    Reading { exit: Ok(exit), stdout: Some(stdout.to_vec()), evidence }
}

pub(crate) fn workflow(name: &str) -> Address {
    format!("orchestration.workflow.{name}").parse().unwrap()
}

pub(crate) fn second(seconds: f64) -> Timestamp {
    Timestamp::from_micros((seconds * 1e6).round() as i64)
}

/// What a step or an inject does.
#[derive(Debug, Clone, Default)]
pub(crate) struct Deed {
    pub(crate) seconds: f64,
    /// The exit codes that it gives to facts, as it ends.
    pub(crate) sets: Vec<(String, i32)>,
    pub(crate) repeatable: bool,
    pub(crate) fails: bool,
}

pub(crate) fn takes(seconds: f64) -> Deed {
    Deed { seconds, ..Deed::default() }
}

impl Deed {
    pub(crate) fn setting(mut self, fact: &str, exit: i32) -> Self {
        self.sets.push((fact.into(), exit));
        self
    }
}

pub(crate) struct World {
    pub(crate) run: Run,
    pub(crate) now: Timestamp,
    /// A fact that is not here exits 1.
    pub(crate) facts: BTreeMap<String, i32>,
    /// Each action that was begun, as `WORKFLOW.STEP` or an inject's name, with its ticket.
    pub(crate) begun: Vec<(String, Ticket)>,
    pub(crate) journal: Vec<(Timestamp, Input)>,
    pub(crate) log: Vec<RunHappening>,
    pub(crate) snapshot: RuntimeSnapshot,
    deeds: BTreeMap<String, Deed>,
    measures: Measures,
    in_flight: BTreeMap<Ticket, (Timestamp, Task)>,
}

fn name(action: &Action) -> String {
    let last = |address: &Address| address.as_str().rsplit('.').next().unwrap().to_owned();
    match action {
        Action::Step { workflow, step } => format!("{}.{step}", last(workflow)),
        Action::Inject(inject) => last(inject),
    }
}

impl World {
    /// Starts a run at second 0. `passing` are the facts that hold at first.
    pub(crate) fn start(text: &str, passing: &str, deeds: &[(&str, Deed)]) -> Self {
        Self::start_at_speed(1.0, text, passing, deeds)
    }

    pub(crate) fn start_at_speed(speed: f64, text: &str, passing: &str, deeds: &[(&str, Deed)]) -> Self {
        let summary = RunSummary {
            number: 1,
            operation_id: 1_u128.into(),
            scenario_name: "test".into(),
            state: RunState::Running,
            speed,
            started_at: second(0.0),
            ended_at: None,
            outcome: None,
        };
        let (begun, journal, log, snapshot, measures, in_flight) = Default::default();
        let facts = passing.split(' ').map(|fact| (fact.to_owned(), 0)).collect();
        let deeds = deeds.iter().map(|(name, deed)| ((*name).to_owned(), deed.clone())).collect();
        let (run, now) = (Run::new(summary), second(0.0));
        let mut world = Self { run, now, facts, begun, journal, log, snapshot, deeds, measures, in_flight };
        world.plan(text);
        world
    }

    /// Makes `text` the scenario, and starts the roots that are new or changed.
    pub(crate) fn plan(&mut self, text: &str) {
        let plan = compile(text);
        let terms =
            |deed: &Deed| Terms { repeatable: deed.repeatable, pause: Duration::from_secs(1), longest_pause: None };
        let program = Program::read(&plan, |action| self.deeds.get(&name(action)).map(terms)).unwrap();
        let entries: BTreeMap<_, _> =
            plan.iter().map(|it| (it.address.clone(), SnapshotEntry::new(it.clone(), "bound"))).collect();
        let (snapshot, before) = (&mut self.snapshot, entries.clone());
        let before = std::mem::replace(&mut snapshot.entries, before);
        let mut changed: std::collections::BTreeSet<_> = before.keys().chain(entries.keys()).cloned().collect();
        changed.retain(|address| before.get(address) != entries.get(address));
        snapshot.orchestration_results.retain(|address, _| !changed.contains(address));
        snapshot.orchestration_history.retain(|address, _| !changed.contains(address));
        // Condition bindings have their results from the engine, and not from a run.
        snapshot.entries.retain(|address, _| !address.as_str().starts_with("evaluation.condition."));
        self.measures = measures(&plan);
        let start = &program.roots() & &changed;
        self.tell(Input::Planned { program, changed, start });
    }

    pub(crate) fn tell(&mut self, input: Input) {
        // As a journal would give it back.
        self.journal.push((self.now, Json::new(&input).parse().unwrap()));
        let output = self.run.handle(self.now, input);
        self.log.extend(output.events);
        for command in output.commands {
            match command {
                Command::Start(ticket, task) => self.begin(ticket, task),
                Command::Abandon(ticket, _) => _ = self.in_flight.remove(&ticket),
            }
        }
        for (address, update) in self.run.take_updates() {
            let snapshot = &mut self.snapshot;
            match update {
                Update::Workflow { result, history, .. } => {
                    snapshot.orchestration_results.insert(address.clone(), result);
                    snapshot.orchestration_history.insert(address, history);
                }
                Update::Objective { result, history } => {
                    snapshot.evaluation_results.insert(address.clone(), result);
                    snapshot.evaluation_history.insert(address, history);
                }
                Update::Truth(result) => {
                    snapshot.proposition_truth_results.insert(address, result);
                }
            }
        }
        check(&self.snapshot);
    }

    fn begin(&mut self, ticket: Ticket, task: Task) {
        let seconds = match &task {
            Task::Act { action, .. } => {
                self.begun.push((name(action), ticket));
                self.deeds[&name(action)].seconds
            }
            Task::Judge(_) => 0.0,
            Task::Watch(..) => 1.0,
        };
        self.in_flight
            .insert(ticket, (Timestamp::from_micros(self.now.as_micros() + second(seconds).as_micros()), task));
    }

    fn judge(&self, question: &Question) -> Vec<reeve_contracts::run::Finding> {
        let shown = |probe: &reeve_workflow::Probe| reading(*self.facts.get(&probe.condition).unwrap_or(&1), b"");
        let readings = self.measures.probes_for(question).into_iter().map(|it| (it.address.clone(), shown(it)));
        self.measures.judge(question, &readings.collect())
    }

    /// Does the next thing that is due no later than `limit`. Returns whether there was one.
    pub(crate) fn step(&mut self, limit: Timestamp) -> bool {
        let task = self.in_flight.iter().map(|(ticket, (due, _))| (*due, Some(*ticket))).min();
        let next = task.into_iter().chain(self.run.wake_at().map(|due| (due, None))).min();
        let Some((due, ticket)) = next.filter(|(due, _)| *due <= limit && !self.has_ended()) else { return false };
        self.now = self.now.max(due);
        match ticket.map(|ticket| (ticket, self.in_flight.remove(&ticket).unwrap().1)) {
            None => self.tell(Input::Tick),
            Some((ticket, Task::Act { action, .. })) => {
                let deed = self.deeds[&name(&action)].clone();
                self.facts.extend(deed.sets);
                let (problem, evidence) = (deed.fails.then(|| "it failed".into()), vec![Digest::of(b"acted")]);
                self.tell(Input::Acted(ticket, Acted { problem, evidence, is_final: false }));
            }
            Some((ticket, Task::Watch(question, until))) if !until.is_met_by(&self.judge(&question)) => {
                self.begin(ticket, Task::Watch(question, until));
            }
            Some((ticket, Task::Judge(question) | Task::Watch(question, _))) => {
                self.tell(Input::Judged(ticket, self.judge(&question)));
            }
        }
        true
    }

    pub(crate) fn until(&mut self, seconds: f64) {
        while self.step(second(seconds)) {}
        self.now = second(seconds);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.run.summary().state.has_ended()
    }

    pub(crate) fn finish(&mut self) -> RunReport {
        while self.step(second(1e6)) {}
        assert!(self.has_ended(), "{:#?}", self.run.report());
        assert!(self.in_flight.is_empty(), "{:?} outlive the run", self.in_flight);
        self.run.report()
    }

    /// Loses the run and all that is in flight, and recovers it `downtime` seconds later.
    pub(crate) fn crash(&mut self, downtime: f64) {
        let mut recovered = Run::new(self.run.summary().clone());
        self.journal.iter().for_each(|(at, input)| _ = recovered.handle(*at, input.clone()));
        assert_eq!(recovered.report(), self.run.report());
        (self.run, self.in_flight) = (recovered, BTreeMap::new());
        self.now = Timestamp::from_micros(self.now.as_micros() + second(downtime).as_micros());
        self.tell(Input::Recovered);
    }

    pub(crate) fn cancel(&mut self, name: &str) {
        self.tell(Input::Cancel { workflow: workflow(name), reason: "enough".into() });
    }

    pub(crate) fn acts(&self) -> Vec<&str> {
        self.begun.iter().map(|(name, _)| name.as_str()).collect()
    }

    pub(crate) fn result(&self, name: &str) -> &WorkflowResult {
        &self.snapshot.orchestration_results[&workflow(name)]
    }

    pub(crate) fn events(&self, name: &str) -> &[WorkflowEvent] {
        &self.snapshot.orchestration_history[&workflow(name)]
    }

    /// `STATUS/COMPENSATION`, and then `STEP:OUTCOME:ATTEMPTS` for each step.
    pub(crate) fn state(&self, name: &str) -> String {
        let result = self.result(name);
        let steps = result.steps.iter().map(|(name, step)| {
            format!(" {name}:{}:{}", step.outcome.map_or(step.lifecycle.as_str(), |it| it.as_str()), step.attempts)
        });
        format!("{}/{}{}", result.workflow_status, result.compensation_status, steps.collect::<String>())
    }

    /// Each event's type and its branch or else its step.
    pub(crate) fn history(&self, name: &str) -> String {
        let words = |event: &WorkflowEvent| match event.branch_name.as_ref().or(event.step_name.as_ref()) {
            Some(step) => format!("{} {step}", event.event_type),
            None => event.event_type.to_string(),
        };
        self.events(name).iter().map(words).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn truth(&self, objective: &str) -> Option<Truth> {
        self.run.report().objectives.into_iter().find(|it| it.name == objective).unwrap().truth
    }

    /// Each event's name, state and actual time.
    pub(crate) fn firings(&self) -> Vec<(String, FiringState, Option<f64>)> {
        self.run.report().events.into_iter().map(|it| (it.name, it.state, it.actual)).collect()
    }
}

/// Holds a snapshot to its contracts, and leaves it where `conformance/differential/results.py` has RAES do the same.
pub(crate) fn check(snapshot: &RuntimeSnapshot) {
    assert_eq!(snapshot.violations(), []);
    let Some(folder) = std::env::var_os("REEVE_TEST_SNAPSHOTS") else { return };
    let thread = std::thread::current();
    let path = std::path::Path::new(&folder).join(format!("workflow-{}.jsonl", thread.name().unwrap()));
    let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
    writeln!(file, "{}", Json::new(snapshot).as_str()).unwrap();
}
