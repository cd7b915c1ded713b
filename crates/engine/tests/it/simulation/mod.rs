//! A seeded simulation of the real engine and store over `sim`, checked against a model.
//!
//! A seed is one store that lives through [`SCHEDULES`] *schedules*: a request, the troubles that befall it, and the
//! way back to rest. Every backend call waits for the [`director`], which acts only while the engine is still, so a
//! seed always runs the same way. `REEVE_SEEDS=FIRST..END` runs other seeds.

mod director;
mod model;
mod puppet;
mod records;
mod script;

use std::collections::BTreeMap;

use self::{director::simulate, model::Rule};

const SCHEDULES: usize = 10;

/// Seeds that reach a corner which the first twenty do not.
const CORNERS: [u64; 2] = [83, 405];

fn seeds() -> Vec<u64> {
    let Ok(range) = std::env::var("REEVE_SEEDS") else { return (0..20).chain(CORNERS).collect() };
    let (first, end) = range.split_once("..").expect("REEVE_SEEDS is FIRST..END");
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

#[test]
fn every_fault_schedule_keeps_the_rules() {
    let mut tally = BTreeMap::<_, usize>::new();
    for seed in seeds() {
        let story = simulate(seed, None);
        if let Some((rule, how)) = &story.broken {
            panic!(
                "{}\n{rule:?} is broken: {how}\nreplay it with REEVE_SEEDS={seed}..{}",
                story.lines.join("\n"),
                seed + 1
            );
        }
        story.tally.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count);
    }
    println!("{tally:#?}");
    if std::env::var_os("REEVE_SEEDS").is_none() {
        let troubles =
            ["crash", "store failure", "shutdown", "cancel", "error", "abandoned call", "late effect", "drift"];
        let reached = ["reset", "rollback", "replace", "target", "ended indeterminate", "ended cancelled", "child"];
        for what in troubles.iter().chain(&reached) {
            assert!(tally.contains_key(*what), "no schedule had a {what}");
        }
    }
}

#[test]
fn a_seed_replays_line_for_line() {
    for seed in seeds().into_iter().take(4) {
        assert_eq!(simulate(seed, None).lines, simulate(seed, None).lines, "seed {seed}");
    }
}

/// Whether `rule` is soon broken when the database silently drops every write to one table.
fn breaks_without(table: &str, rule: Rule) -> bool {
    let sabotage = format!("CREATE TRIGGER sabotage BEFORE INSERT ON {table} BEGIN SELECT RAISE(IGNORE); END");
    (0..20).filter_map(|seed| simulate(seed, Some(&sabotage)).broken).any(|(broken, _)| broken == rule)
}

#[test]
fn it_fails_without_the_intent_write() {
    assert!(breaks_without("holdings", Rule::NothingLeaks));
}

#[test]
fn it_fails_without_the_owed_mark() {
    assert!(breaks_without("owed", Rule::SnapshotIsTrue));
}
