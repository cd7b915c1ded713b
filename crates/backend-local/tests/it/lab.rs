//! As much of an engine as it takes to drive the backend, with payloads written by hand.

use std::{collections::BTreeMap, time::Duration};

use reeve_backend::{
    Backend, Change, Command, Effect, Error, Exit, FeatureCommand, Holding, Inputs, Intent, Prepared, Presence,
    Progress, Proposal, Scope, Wanted,
};
use reeve_backend_local::LocalBackend;
use reeve_contracts::{Address, Json, Resource, ResourceType};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{io::AsyncReadExt, runtime::Runtime};

pub(crate) type Test = (&'static str, fn());

/// Lists a file's tests for `main`.
macro_rules! tests {
    ($($test:ident),+ $(,)?) => {
        pub(crate) const TESTS: &[crate::lab::Test] = &[$((stringify!($test), $test)),+];
    };
}
pub(crate) use tests;

pub(crate) fn address(tail: &str) -> Address {
    format!("provision.{tail}").parse().unwrap()
}

fn wanted(tail: &str, kind: ResourceType, node: Option<&str>, spec: Value) -> Wanted {
    let payload = json!({ "name": tail.split_once('.').unwrap().1, "spec": spec });
    let dependencies = Vec::from_iter(node.map(|node| address(&format!("node.{node}"))));
    Wanted::new(
        Resource::new(address(tail), kind, Json::new(&payload)).with_dependencies(dependencies, vec![]),
        Inputs::default(),
    )
}

pub(crate) fn switch(name: &str, infrastructure: Value) -> Wanted {
    let spec = json!({ "node": { "type": "switch" }, "infrastructure": infrastructure });
    wanted(&format!("network.{name}"), ResourceType::Network, None, spec)
}

pub(crate) fn lan() -> Wanted {
    switch("lan", json!({ "properties": { "cidr": "10.1.0.0/24", "gateway": "10.1.0.1", "internal": true } }))
}

pub(crate) fn node(name: &str, mut node: Value, infrastructure: Value) -> Wanted {
    node["type"] = "compute".into();
    wanted(&format!("node.{name}"), ResourceType::Node, None, json!({ "node": node, "infrastructure": infrastructure }))
}

pub(crate) fn plain_node(name: &str) -> Wanted {
    node(name, json!({}), json!({ "links": ["lan"] }))
}

pub(crate) fn running(name: &str, runtime: Value) -> Wanted {
    node(name, json!({ "runtime": runtime }), json!({ "links": ["lan"] }))
}

pub(crate) fn account(name: &str, node: &str, groups: &[&str]) -> Wanted {
    let spec = json!({ "username": name, "node": node, "groups": groups });
    wanted(&format!("account.{}", name.replace(':', "-")), ResourceType::AccountPlacement, Some(node), spec)
}

pub(crate) fn file(name: &str, node: &str, path: &str, text: &str) -> Wanted {
    let spec = json!({ "type": "file", "target": node, "path": path, "text": text });
    wanted(&format!("content.{name}"), ResourceType::ContentPlacement, Some(node), spec)
}

pub(crate) fn feature(name: &str, node: &str, script: &str) -> Wanted {
    let spec = json!({ "template": { "type": "configuration" } });
    let mut feature = wanted(&format!("feature.{name}"), ResourceType::FeatureBinding, Some(node), spec);
    feature.inputs.command = Some(FeatureCommand::new(shell(script), Duration::from_secs(60), false));
    feature
}

pub(crate) fn volume(name: &str, lifecycle: &str, consumers: &[(&str, &str)]) -> Wanted {
    let consumer =
        |(node, access): &(&str, &str)| json!({ "node": node, "mount_destination": "/data", "access_mode": access });
    let consumers: Value = consumers.iter().map(consumer).collect();
    let spec = json!({ "lifecycle": lifecycle, "access_mode": "read_write_many", "consumers": consumers });
    wanted(&format!("persistent-volume.{name}"), ResourceType::PersistentVolume, None, spec)
}

fn shell(script: &str) -> Vec<String> {
    ["/bin/sh", "-c", script].map(str::to_owned).into()
}

pub(crate) struct Lab {
    pub backend: LocalBackend,
    pub scope: Scope,
    pub held: BTreeMap<Address, Holding>,
    pub runtime: Runtime,
    _state: TempDir,
}

impl Lab {
    /// Its directory has a path far too long for a socket's address.
    pub(crate) fn new() -> Self {
        let state = TempDir::new().unwrap();
        let scope = Scope::new("5707e", "lab", 1, state.path().join("long, and with a: colon ".repeat(8)).join("lab"));
        Self {
            backend: LocalBackend::new(),
            scope,
            held: BTreeMap::new(),
            runtime: Runtime::new().unwrap(),
            _state: state,
        }
    }

    /// `None`, with a word on stdout, where this host allows no namespaces.
    pub(crate) fn with(scenario: &[Wanted]) -> Option<Self> {
        let mut lab = Self::new();
        match lab.try_up(scenario) {
            Err(error) if error.kind() == reeve_backend::ErrorKind::Host && std::env::var_os("CI").is_none() => {
                println!("skipped: {error}");
                None
            }
            built => built.map(|()| Some(lab)).unwrap(),
        }
    }

    pub(crate) fn prepare(&self, scenario: &[Wanted]) -> Prepared {
        let observed = BTreeMap::new();
        self.runtime
            .block_on(self.backend.prepare(&self.scope, &Proposal::new(scenario, &self.held, &observed)))
            .unwrap()
    }

    /// Holds a scenario as if it had been built, and returns each change with what it replaced.
    pub(crate) fn record(&mut self, scenario: &[Wanted]) -> (Prepared, Vec<Change>) {
        let prepared = self.prepare(scenario);
        assert_eq!(prepared.errors, []);
        let change = |wanted: &Wanted| {
            let (address, decision) = (&wanted.resource.address, &prepared.decisions[&wanted.resource.address]);
            let intent = Intent::new(wanted.resource.clone(), wanted.inputs.clone(), decision.binding.clone());
            let previous = self.held.insert(address.clone(), Holding::settled(intent.clone()));
            Change::new(intent, decision.effect.max(Effect::InPlace), previous, Progress::default())
        };
        let changes = scenario.iter().map(change).collect();
        (prepared, changes)
    }

    /// Applies and starts everything, changed or not, in the order given: each call has to be idempotent.
    pub(crate) fn try_up(&mut self, scenario: &[Wanted]) -> Result<(), Error> {
        let (prepared, changes) = self.record(scenario);
        let unwanted: Vec<_> =
            self.held.extract_if(.., |address, _| !prepared.decisions.contains_key(address)).collect();
        let (backend, scope) = (&self.backend, &self.scope);
        self.runtime.block_on(async {
            backend.begin(scope, &prepared.shared).await?;
            for (_, holding) in &unwanted {
                backend.delete(scope, holding).await?;
            }
            for change in &changes {
                backend.apply(scope, change).await?;
            }
            for change in changes.iter().filter(|change| change.intent.resource.resource_type == ResourceType::Node) {
                backend.start(scope, change).await?;
            }
            Ok(())
        })
    }

    pub(crate) fn up(&mut self, scenario: &[Wanted]) {
        self.try_up(scenario).unwrap();
    }

    pub(crate) fn release(&mut self) {
        self.runtime.block_on(self.backend.release(&self.scope)).unwrap();
        self.held.clear();
    }

    pub(crate) fn observe(&self, tail: &str) -> Presence {
        self.runtime.block_on(self.backend.observe(&self.scope, self.held[&address(tail)].latest())).presence
    }

    /// How a command ended, and its stdout followed by its stderr.
    pub(crate) fn exec(&self, node: &str, command: Command) -> Result<(Exit, String), Error> {
        self.runtime.block_on(async {
            let mut process = self.backend.exec(&self.scope, node, command).await?;
            drop(process.stdin);
            let mut output = String::new();
            process.stdout.read_to_string(&mut output).await.unwrap();
            process.stderr.read_to_string(&mut output).await.unwrap();
            Ok((process.exit.await?, output))
        })
    }

    /// The output of a script that has to succeed.
    pub(crate) fn sh(&self, node: &str, script: &str) -> String {
        let (exit, output) = self.exec(node, Command::new(shell(script))).unwrap();
        assert_eq!(exit, Exit::Code(0), "{script}: {output}");
        output
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.scope.fence = u64::MAX;
        self.release();
    }
}
