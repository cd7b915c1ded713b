//! Seeded lives of the real engine and store: edits, faults, outside damage and crashes, and then a demand to converge.
//!
//! `REEVE_SEEDS=FIRST..END` runs other seeds.

use std::{collections::BTreeSet, ops::Range};

use fastrand::Rng;
use reeve_backend::Presence;
use reeve_backend_sim::{Call, Fault, SimBackend};
use reeve_contracts::OperationState;
use reeve_engine::{Actor, Event, Happening, Stage};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::lab::*;

const NODES: [&str; 4] = ["a", "b", "c", "d"];
const FILES: [&str; 3] = ["x", "y", "z"];
const FAULTS: [Fault; 6] =
    [Fault::FailBefore, Fault::FailAfter, Fault::HangBefore, Fault::HangAfter, Fault::Panic, Fault::Stray];

/// A scenario and its addresses. From one to the next, dependencies turn round and files move between nodes.
fn scenario(rng: &mut Rng) -> (Value, BTreeSet<String>) {
    let mut nodes = NODES.to_vec();
    rng.shuffle(&mut nodes);
    nodes.truncate(rng.usize(1..=NODES.len()));
    let lan = rng.choice(["lan", "dmz"]).unwrap();
    let mut scenario = json!({"name": "seeded", "nodes": {lan: {"type": "switch"}}, "infrastructure": {lan: {}}});
    let mut addresses = BTreeSet::from([format!("provision.network.{lan}")]);
    for (position, node) in nodes.iter().enumerate() {
        let needs: Vec<_> = nodes[..position].iter().filter(|_| rng.bool()).collect();
        scenario["nodes"][node] = json!({"type": "compute"});
        scenario["infrastructure"][node] = json!({"links": [lan], "dependencies": needs});
        addresses.insert(format!("provision.node.{node}"));
    }
    for file in &FILES[..rng.usize(..=FILES.len())] {
        let (target, text) = (rng.choice(&nodes), rng.choice(["one", "two"]));
        scenario["content"][file] = json!({"type": "file", "target": target, "path": format!("/{file}"), "text": text});
        addresses.insert(format!("provision.content.{file}"));
    }
    (scenario, addresses)
}

fn any_address(rng: &mut Rng) -> String {
    let nodes = NODES.map(|node| format!("provision.node.{node}"));
    let files = FILES.map(|file| format!("provision.content.{file}"));
    rng.choice([nodes.as_slice(), &files, &["provision.network.lan".into()]].concat()).unwrap()
}

/// One operation under faults. It returns, and so crashes, at a call that hangs or after some number of events.
async fn troubled_operation(lab: &Lab, rng: &mut Rng) {
    let mut hangs = Vec::new();
    for _ in 0..rng.usize(..4) {
        let calls = [(Call::Apply, Stage::Apply), (Call::Start, Stage::Start), (Call::Delete, Stage::Delete)];
        let ((call, stage), address, fault) =
            (rng.choice(calls).unwrap(), at(&any_address(rng)), rng.choice(FAULTS).unwrap());
        lab.sim.inject(call, &address, fault);
        if matches!(fault, Fault::HangBefore | Fault::HangAfter) {
            hangs.push((Some(address), stage));
        }
    }
    if rng.u8(..4) == 0 {
        lab.env.status().await.unwrap();
        lab.sim.destroy(&at(&any_address(rng))).unwrap();
    }
    let exists = !lab.env.history(None, 1).await.unwrap().is_empty();
    let id = if exists && rng.u8(..5) == 0 {
        lab.env.down(&Actor::owner(), None).await.unwrap().operation_id
    } else {
        lab.begin_up(&scenario(rng).0).await
    };
    let last = lab.env.operation(id).await.unwrap().number + rng.u64(..60);
    let hung = |event: &Event| matches!(event.happening, Happening::Begun { stage, .. } if hangs.contains(&(event.address.clone(), stage)));
    lab.follow(id, |event| event.sequence >= last || hung(event)).await;
}

async fn converge_and_leave_nothing(lab: &Lab, rng: &mut Rng) {
    let (scenario, addresses) = scenario(rng);
    lab.up(&scenario).await;
    assert_eq!(lab.entries().await, Vec::from_iter(addresses));
    assert_eq!(names(&lab.sim.existing()), lab.entries().await);
    let status = lab.env.status().await.unwrap();
    assert!(status.resources.iter().all(|resource| matches!(resource.presence, Presence::Present(_))), "{status:?}");
    assert_eq!(lab.up(&scenario).await, []);

    succeeded(lab.down().await);
    let left = "SELECT address FROM holdings UNION SELECT address FROM owed UNION SELECT address FROM snapshot";
    assert_eq!((lab.column(left).await, lab.sim.existing()), (vec![], vec![]));
    for moves in
        lab.column("SELECT group_concat(state, ' ' ORDER BY sequence) FROM transitions GROUP BY operation_id").await
    {
        let mut states = moves.split(' ').map(|state| state.parse::<OperationState>().unwrap());
        assert_eq!(states.next(), Some(OperationState::Accepted));
        assert!(states.try_fold(OperationState::Accepted, OperationState::advance).unwrap().is_terminal(), "{moves}");
    }
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("REEVE_SEEDS") else { return 0..16 };
    let (first, end) = range.split_once("..").expect("REEVE_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn whatever_went_wrong_up_converges_and_down_leaves_nothing() {
    for seed in seeds() {
        println!("REEVE_SEEDS={seed}..{}", seed + 1);
        let (state, mut rng) = (TempDir::new().unwrap(), Rng::with_seed(seed));
        for _ in 0..5 {
            engine_life(state.path(), SimBackend::new(), async |lab| {
                // One life in four ends while it is still recovering from the last.
                if rng.u8(..4) > 0 {
                    lab.engine.idle().await;
                    troubled_operation(lab, &mut rng).await;
                }
            });
        }
        engine_life(state.path(), SimBackend::new(), async |lab| converge_and_leave_nothing(lab, &mut rng).await);
    }
}
