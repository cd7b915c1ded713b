//! What a change costs follows the change, and not the size of the lab. This counts, and never times.

use std::{collections::BTreeMap, fs};

use rustix::process::Signal;
use serde_json::json;

use crate::harness::Lab;

/// Each node has an account and a file.
fn fleet(nodes: usize, first_text: &str) -> String {
    let mut fleet = json!({"name": "fleet"});
    for n in 0..nodes {
        let (node, text) = (format!("node-{n}"), if n == 0 { first_text } else { "" });
        fleet["nodes"][&node] = json!({"type": "compute"});
        fleet["accounts"][format!("user-{n}")] = json!({"node": node, "username": "user"});
        fleet["content"][format!("file-{n}")] = json!({"type": "file", "target": node, "path": "/note", "text": text});
    }
    fleet.to_string()
}

#[derive(Debug, Default, PartialEq, Eq)]
struct Cost {
    /// How often each statement ran, and the rows that it wrote, by its first words.
    statements: BTreeMap<String, (u64, u64)>,
    backend_calls: usize,
}

impl Cost {
    /// That of an `up` of `scenario`, from the server's log and from that of the simulated world.
    fn of(lab: &Lab, scenario: &str) -> Self {
        let world = lab.state().join("environments/default/simulated-world.jsonl");
        let effects = || fs::read_to_string(&world).unwrap().lines().count();
        let (effects_before, (server, _)) = (effects(), lab.serve("--drift off"));
        lab.write("lab.sdl.yaml", scenario);
        lab.ok("up lab.sdl.yaml");
        server.signal(Signal::TERM);
        let log = server.finish().stderr;

        let mut cost = Self { backend_calls: effects() - effects_before, ..Self::default() };
        let mut looks = 0;
        for entry in log.split("summary=\"").skip(1) {
            let (words, rest) = entry.split_once('"').unwrap();
            // How often a client looks for news depends on who is faster.
            if ["SELECT * FROM operations", "SELECT * FROM journal"].iter().any(|poll| words.starts_with(poll)) {
                continue;
            }
            // So does how many of the reconciler's wake-ups merge.
            if ["SELECT * FROM environments", "SELECT * FROM upkeep"].iter().any(|look| words.starts_with(look)) {
                looks += 1;
                continue;
            }
            let (runs, rows) = cost.statements.entry(words.into()).or_default();
            *runs += 1;
            if ["INSERT", "UPDATE", "DELETE"].iter().any(|verb| words.starts_with(verb)) {
                let affected = rest.split_once("rows_affected=").unwrap().1.split(' ').next().unwrap();
                *rows += affected.parse::<u64>().unwrap();
            }
        }
        assert!(looks < 30, "the environment's row was read {looks} times");
        cost
    }

    /// Each commit is one sync.
    fn syncs(&self) -> u64 {
        self.statements["COMMIT"].0
    }
}

#[test]
fn one_edit_takes_the_same_rows_statements_syncs_and_calls_at_30_nodes_as_at_3000() {
    let [small, large] = [30, 3000].map(|nodes| {
        let lab = Lab::with(&fleet(nodes, "before"));
        lab.ok("up lab.sdl.yaml --backend sim");
        let lab = lab.with_variable("REEVE_LOG", "debug");
        let cost = Cost::of(&lab, &fleet(nodes, "after"));
        // A simulated lab is only files, so taking it down would only take time.
        fs::remove_dir_all(lab.state()).unwrap();
        cost
    });
    assert_eq!(small, large);
    assert_eq!((small.backend_calls, small.statements["INSERT INTO history (environment, …"]), (1, (1, 1)));
    // The server's start, and the operation's admission, start, plan, intent and end.
    assert_eq!(small.syncs(), 6);
}
