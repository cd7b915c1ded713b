//! What a seed chooses: scenarios, requests and troubles.

use std::collections::BTreeSet;

use fastrand::Rng;
use reeve_engine::Directions;
use serde_json::{Value, json};

const NODES: [&str; 3] = ["a", "b", "c"];
const FILES: [&str; 3] = ["x", "y", "z"];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Scenario {
    pub(super) document: Value,
    pub(super) addresses: BTreeSet<String>,
}

impl Scenario {
    /// From one to the next, networks are renamed, dependencies turn round and files move between nodes.
    pub(super) fn random(rng: &mut Rng) -> Self {
        let mut nodes = NODES.to_vec();
        rng.shuffle(&mut nodes);
        nodes.truncate(rng.usize(1..=NODES.len()));
        let lan = if rng.u8(..4) == 0 { "dmz" } else { "lan" };
        let mut document = json!({"name": "seeded", "nodes": {lan: {"type": "switch"}}, "infrastructure": {lan: {}}});
        let mut addresses = BTreeSet::from([format!("provision.network.{lan}")]);
        for (position, node) in nodes.iter().enumerate() {
            let needs: Vec<_> = nodes[..position].iter().filter(|_| rng.u8(..3) == 0).collect();
            document["nodes"][node] = json!({"type": "compute"});
            document["infrastructure"][node] = json!({"links": [lan], "dependencies": needs});
            addresses.insert(format!("provision.node.{node}"));
        }
        for file in &FILES[..rng.usize(..=FILES.len())] {
            let (target, text) = (rng.choice(&nodes), rng.choice(["one", "two"]));
            document["content"][file] =
                json!({"type": "file", "target": target, "path": format!("/{file}"), "text": text});
            addresses.insert(format!("provision.content.{file}"));
        }
        Self { document, addresses }
    }

    fn any(&self, rng: &mut Rng, kinds: &[&str]) -> String {
        let fits = |address: &&String| kinds.iter().any(|kind| address.contains(kind));
        rng.choice(self.addresses.iter().filter(fits).collect::<Vec<_>>()).unwrap().clone()
    }
}

#[derive(Debug, Clone)]
pub(super) enum Request {
    Up(Scenario, Directions),
    Down(Option<u64>),
    Reset(String),
    Rollback(u64),
}

impl Request {
    /// `latest` is the last scenario that was asked for, and `revision` the snapshot's.
    pub(super) fn random(rng: &mut Rng, latest: Option<&Scenario>, revision: u64, troubles: Troubles) -> Self {
        // With no time at all, a call is dropped while it still waits for the director.
        let timeout = (troubles.hangs && rng.bool()).then_some(0);
        let scenario = match (latest, rng.u8(..12)) {
            (Some(_), 0) => return Self::Down(timeout),
            (Some(latest), 1 | 2) => return Self::Reset(latest.any(rng, &[".node."])),
            (Some(_), 3) => return Self::Rollback(rng.u64(..=revision)),
            (Some(latest), 4..=6) => latest.clone(),
            _ => Scenario::random(rng),
        };
        let mut directions = Directions::default();
        directions.targets.extend((rng.u8(..6) == 0).then(|| scenario.any(rng, &["."])));
        directions.replace.extend((rng.u8(..4) == 0).then(|| scenario.any(rng, &[".node.", ".content."])));
        directions.timeout_ms.extend(timeout.map(|timeout| (scenario.any(rng, &["."]), timeout)));
        directions.retries.extend((rng.u8(..3) == 0).then(|| (Directions::ALL.to_owned(), rng.u32(..3))));
        Self::Up(scenario, directions)
    }
}

/// The kinds of trouble that one schedule may meet. Each has a few, so that none hides the others for good.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Troubles {
    pub(super) crashes: bool,
    pub(super) outages: bool,
    pub(super) errors: bool,
    pub(super) hangs: bool,
    /// Cancels, and further requests while the first is running.
    pub(super) meddling: bool,
    pub(super) drift: bool,
    pub(super) blindness: bool,
}

impl Troubles {
    pub(super) fn random(rng: &mut Rng) -> Self {
        loop {
            let chosen = [2, 3, 4, 6, 4, 6, 6].map(|odds| rng.u8(..odds) == 0);
            let [crashes, outages, errors, hangs, meddling, drift, blindness] = chosen;
            if chosen.contains(&true) {
                return Self { crashes, outages, errors, hangs, meddling, drift, blindness };
            }
        }
    }
}
