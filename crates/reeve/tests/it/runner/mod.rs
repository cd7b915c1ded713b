//! The runner and `reeve run --agent`, in real nodes, against the scripted model.

mod budgets;
mod context;
mod crashes;
mod directing;
mod fairness;
mod playing;
mod programs;

use std::{
    fs,
    sync::{Arc, Mutex},
};

use reeve_models::script::{Exchange, Script, serve};
use serde_json::Value;

use crate::harness::{Lab, repository};

const UNLOCK: &str = r#"calls = [{ tool = "exec", arguments = { command = "rm -f /var/spool/orders/.lock" } }]"#;
const RUN: &str = "run lab.sdl.yaml --agent clerk=runner --format json";

/// The example's scenario, with that side file.
fn depot(side_file: &str) -> Lab {
    let lab = Lab::with(&fs::read_to_string(repository("examples/orders.sdl.yaml")).unwrap());
    if !side_file.is_empty() {
        lab.write("lab.reeve.toml", side_file);
    }
    lab
}

/// A scripted model in this process.
pub(crate) struct Model {
    pub(crate) url: String,
    exchanges: Arc<Mutex<Vec<Exchange>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Model {
    pub(crate) fn of(script: &str) -> Self {
        Self::watched(script, |_| {})
    }

    /// The answer waits for `watcher`.
    pub(crate) fn watched(script: &str, watcher: impl Fn(&Exchange) + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, exchanges) =
            (format!("http://{}/v1", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let seen = exchanges.clone();
        runtime.spawn(serve(Script::from_toml(script).unwrap(), listener, move |exchange| {
            watcher(&exchange);
            seen.lock().unwrap().push(exchange);
        }));
        Self { url, exchanges, _runtime: runtime }
    }

    pub(crate) fn options(&self) -> String {
        format!("--model small --model-url {}", self.url)
    }

    /// Each as it was on the wire. None may have differed from the script.
    #[track_caller]
    pub(crate) fn requests(&self) -> Vec<String> {
        let exchanges = self.exchanges.lock().unwrap();
        assert_eq!(exchanges.iter().find_map(|it| it.mismatch.as_ref()), None);
        exchanges.iter().map(|it| it.request.to_string()).collect()
    }

    /// By its own count.
    pub(crate) fn tokens(&self) -> u64 {
        self.exchanges.lock().unwrap().iter().filter_map(|it| it.usage).map(|usage| usage.total()).sum()
    }
}

/// Runs a command that must exit as `code` says, and returns its JSON.
#[track_caller]
fn report(lab: &Lab, line: &str, code: i32) -> Value {
    let run = lab.run(line);
    assert_eq!(run.code, Some(code), "reeve {line}\n{}\n{:.3000}", run.stderr, run.stdout);
    serde_json::from_str(&run.stdout).unwrap()
}

fn ending(report: &Value) -> (&str, &str) {
    let ending = &report["episodes"][0]["ending"];
    (ending["reason"].as_str().unwrap(), ending["detail"].as_str().unwrap())
}

/// The entries of that kind in the latest episode's transcript.
fn entries(lab: &Lab, kind: &str) -> Vec<Value> {
    let lines = lab.ok("agent transcript clerk --format jsonl");
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|it| it["kind"] == kind).collect()
}

fn turn(expect_new: &str, command: &str) -> String {
    format!(
        "[[turn]]\nexpect_new = '{expect_new}'\ncalls = [{{ tool = 'exec', arguments = {{ command = '{command}' }} }}]\n"
    )
}
