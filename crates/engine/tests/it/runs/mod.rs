//! Runs and probes, in simulated nodes that understand a few commands.

mod agents;
mod conditions;
mod crashes;
mod drift;
mod driving;
mod plans;

use std::{
    collections::BTreeSet,
    io::Write as _,
    sync::{Arc, Mutex},
    time::Duration,
};

use reeve_backend::{Command, Exit, Process};
use reeve_backend_sim::{SimBackend, process};
use reeve_contracts::{
    Json, RuntimeSnapshot,
    run::{RunEvent, RunHappening, RunReport},
};
use reeve_engine::{Actor, Desired, Steer};
use reeve_sdl::Bundle;
use serde_json::{Value, json};
use tokio::{io::AsyncReadExt, sync::watch};

use crate::lab::{Lab, succeeded};

/// They know `make X`, `has X`, `say X`, `flood BYTES` and `hang`.
#[derive(Clone, Default)]
struct Nodes(Arc<Shared>);

#[derive(Default)]
struct Shared {
    made: Mutex<BTreeSet<String>>,
    begun: watch::Sender<Vec<(String, Command)>>,
    hanging: watch::Sender<usize>,
    /// From this many commands on, each has its effect and never ends.
    fatal: Mutex<Option<usize>>,
}

impl Nodes {
    fn of(sim: &SimBackend) -> Self {
        Self::default().serving(sim)
    }

    fn serving(self, sim: &SimBackend) -> Self {
        let nodes = self.clone();
        sim.answer_commands(move |node, command| nodes.run(node, command));
        self
    }

    fn run(&self, node: &str, command: &Command) -> Process {
        self.0.begun.send_modify(|begun| begun.push((node.into(), command.clone())));
        let (verb, word) = command.argv[2].split_once(' ').unwrap_or((&command.argv[2], ""));
        let mut made = self.0.made.lock().unwrap();
        made.extend((verb == "make").then(|| word.to_owned()));
        let is_fatal = self.0.fatal.lock().unwrap().is_some_and(|fatal| self.0.begun.borrow().len() >= fatal);
        let exits = |code| async move { Exit::Code(code) };
        match verb {
            _ if is_fatal || verb == "hang" => process("", self.hang()),
            "make" => process("", exits(0)),
            "has" => process("", exits((!made.contains(word)).into())),
            "say" => process(word, exits(0)),
            "flood" => {
                let flood = tokio::io::repeat(b'x').take(word.parse().unwrap());
                Process::new(tokio::io::sink(), flood, tokio::io::empty(), async { Ok(Exit::Code(0)) })
            }
            _ => process("", exits(127)),
        }
    }

    fn hang(&self) -> impl Future<Output = Exit> + use<> {
        struct Alive(Nodes);
        impl Drop for Alive {
            fn drop(&mut self) {
                self.0.0.hanging.send_modify(|count| *count -= 1);
            }
        }
        self.0.hanging.send_modify(|count| *count += 1);
        let alive = Alive(self.clone());
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    }

    fn set(&self, name: &str, is_there: bool) {
        let mut made = self.0.made.lock().unwrap();
        _ = if is_there { made.insert(name.into()) } else { made.remove(name) };
    }

    /// How often a command was begun.
    fn count(&self, script: &str) -> usize {
        self.0.begun.borrow().iter().filter(|(_, command)| command.argv[2] == script).count()
    }

    async fn until_begun(&self, script: &str, times: usize) {
        let count = |begun: &Vec<(String, Command)>| begun.iter().filter(|(_, it)| it.argv[2] == script).count();
        self.0.begun.subscribe().wait_for(|begun| count(begun) >= times).await.unwrap();
    }

    async fn until_hanging(&self, is_enough: impl Fn(usize) -> bool) {
        self.0.hanging.subscribe().wait_for(|count| is_enough(*count)).await.unwrap();
    }
}

/// Each fact is a condition `has FACT` on `app`, a proposition, an assertion and an objective.
fn drill(facts: &[&str]) -> Value {
    let mut scenario = json!({
        "name": "drill",
        "nodes": {"app": {"type": "compute", "conditions": facts}},
        "entities": {"crew": {"role": "blue"}},
        "evidence_requirements": {"output": {
            "source_class": "scenario_state", "scope": "run", "window": "run", "channel": "log", "sensitivity": "plain",
            "redaction": "none", "integrity": "checksum", "retention": "run_lifetime", "loss_disclosure": "required",
        }},
    });
    for &fact in facts {
        scenario["conditions"][fact] = json!({"proposition": fact, "interval": 3600, "command": format!("has {fact}")});
        scenario["propositions"][fact] = json!({
            "description": "d", "subjects": ["nodes.app"], "basis": "observed_state", "evidence_requirements": ["output"],
            "predicate": {"kind": "presence", "property": "p", "semantic_ref": "urn:test:p"},
        });
        scenario["assertions"][fact] = json!({"proposition": fact, "role": "postcondition"});
        scenario["objectives"][fact] = json!({"entity": "crew", "success": {"assertions": [fact]}});
    }
    scenario
}

/// A workflow with a step for each objective, of the same name.
fn chain(objectives: &[&str]) -> Value {
    let mut steps = json!({"done": {"type": "end"}});
    for (&objective, next) in objectives.iter().zip(objectives[1..].iter().chain(&["done"])) {
        steps[objective] = json!({"type": "objective", "objective": objective, "on_success": next});
    }
    json!({"start": objectives[0], "steps": steps})
}

/// Adds a story of an hour, in which `bell` fires `inject` at once.
fn with_story(mut scenario: Value, inject: &str) -> Value {
    scenario["injects"][inject] = json!({"environment": ["JOBS=3"]});
    scenario["nodes"]["app"]["injects"] = json!([inject]);
    scenario["events"] = json!({"bell": {"injects": [inject]}});
    scenario["scripts"] = json!({"hour": {"start_time": 0, "end_time": 3600, "speed": 1, "events": {"bell": 0}}});
    scenario["stories"] = json!({"day": {"scripts": ["hour"]}});
    scenario
}

/// The side file's table for a step on `app`.
fn step(name: &str, run: &str) -> String {
    format!("[step.{name}]\nnode = 'app'\nrun = '{run}'\npause = 0\n")
}

impl Lab {
    async fn stage(&self, scenario: &Value, side_file: &str) {
        let desired = Desired::new(Bundle::from_text(scenario.to_string()).with_side_file(side_file));
        succeeded(self.settle(self.env.up(&Actor::owner(), desired, None, None).await.unwrap()).await);
    }

    async fn start(&self, speed: f64) -> u64 {
        let status = succeeded(self.settle(self.env.start_run(&Actor::owner(), speed, None).await.unwrap()).await);
        self.env.run_started_by(status.operation_id).await.unwrap().unwrap().number
    }

    async fn steer(&self, run: u64, steer: Steer) -> reeve_contracts::Status {
        self.settle(self.env.steer_run(&Actor::owner(), run, steer, None).await.unwrap()).await
    }

    /// A run's events up to the page with the first that `is_last`, or to its end.
    async fn log(&self, run: u64, is_last: impl Fn(&RunHappening) -> bool) -> Vec<RunEvent> {
        let mut events = Vec::new();
        loop {
            let page = self.env.run_events(run, events.len() as u64, Duration::MAX).await.unwrap();
            let is_done = page.ended || page.events.iter().any(|event| is_last(&event.happening));
            events.extend(page.events);
            if is_done {
                return events;
            }
        }
    }

    async fn finish(&self, run: u64) -> RunReport {
        self.log(run, |_| false).await;
        let (report, results) = (self.env.run(run).await.unwrap(), self.results().await);
        for workflow in report.workflows.iter().filter(|it| results.entries.contains_key(&it.address)) {
            assert_eq!(results.orchestration_results[&workflow.address], workflow.result);
            assert_eq!(results.orchestration_history[&workflow.address], workflow.history);
        }
        report
    }

    /// The snapshot. It is also left where `conformance/differential/results.py` has RAES judge it, if that is asked.
    async fn results(&self) -> RuntimeSnapshot {
        let (_, snapshot) = self.env.snapshot().await.unwrap();
        assert_eq!(snapshot.violations(), []);
        if let Some(folder) = std::env::var_os("REEVE_TEST_SNAPSHOTS") {
            let path =
                std::path::Path::new(&folder).join(format!("engine-{}.jsonl", std::thread::current().name().unwrap()));
            let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
            writeln!(file, "{}", Json::new(&snapshot).as_str()).unwrap();
        }
        snapshot
    }

    async fn rows(&self, query: &'static str) -> u64 {
        sqlx::query_scalar(query).fetch_one(&mut self.database().await).await.unwrap()
    }
}
