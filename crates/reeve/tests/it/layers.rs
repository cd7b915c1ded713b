//! The workspace keeps to the table of crates in `docs/architecture.md`.

use std::{collections::BTreeMap, process::Command};

use serde_json::Value;

use crate::harness::repository;

const ARCHITECTURE: &str = include_str!("../../../../docs/architecture.md");

/// The crates that must stay free of I/O and of async code, and what would bring either in.
const PURE: [&str; 5] = ["contracts", "wire", "sdl", "planner", "workflow"];
const IMPURE: [&str; 7] = ["tokio", "sqlx", "axum", "rustix", "libc", "getrandom", "futures-util"];

fn short(name: &Value) -> String {
    name.as_str().unwrap().trim_start_matches("reeve-").to_owned()
}

fn packages() -> Vec<Value> {
    let metadata =
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version", "1"]).output().unwrap();
    serde_json::from_slice::<Value>(&metadata.stdout).unwrap()["packages"].as_array().unwrap().clone()
}

/// Each crate's dependencies, leaving out those of its tests.
fn workspace() -> BTreeMap<String, Vec<String>> {
    let uses = |package: &Value| {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        dependencies
            .filter(|dependency| dependency["kind"] != "dev")
            .map(|dependency| short(&dependency["name"]))
            .collect()
    };
    packages().iter().map(|package| (short(&package["name"]), uses(package))).collect()
}

/// Each row's crate, and its last column.
fn table() -> BTreeMap<&'static str, &'static str> {
    let rows = ARCHITECTURE.lines().skip_while(|line| !line.starts_with("| Crate |")).skip(2);
    let cells =
        rows.take_while(|line| line.starts_with('|')).map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
    cells.map(|cells| (cells[1].trim_matches('`'), cells[4])).collect()
}

#[test]
fn each_crate_uses_only_what_the_architecture_allows() {
    let (workspace, table) = (workspace(), table());
    assert!(workspace.keys().eq(table.keys()), "the table must list exactly these: {:?}", workspace.keys());
    for (name, dependencies) in &workspace {
        let allowed = table[name.as_str()];
        for used in dependencies.iter().filter(|used| workspace.contains_key(*used) && *used != "contracts") {
            assert!(allowed == "all" || allowed.contains(&format!("`{used}`")), "{name} may not use {used}");
        }
    }
}

#[test]
fn only_the_promised_crates_show_their_items() {
    let promised = ARCHITECTURE.lines().find(|line| line.starts_with("Programs may build on")).unwrap();
    for name in table().into_keys() {
        if let Ok(root) = std::fs::read_to_string(repository(&format!("crates/{name}/src/lib.rs"))) {
            assert_ne!(promised.contains(&format!("`{name}`")), root.contains("#![doc(hidden)]"), "{name}");
        }
    }
}

/// The README begins with it.
#[test]
fn cargo_run_has_one_binary_to_choose() {
    let packages = packages();
    assert_eq!(packages.iter().filter_map(|it| it["default_run"].as_str()).collect::<Vec<_>>(), ["reeve"]);
}

#[test]
fn the_pure_crates_have_no_runtime_and_only_the_store_has_sql() {
    for (name, dependencies) in workspace() {
        for used in dependencies {
            assert!(!(PURE.contains(&name.as_str()) && IMPURE.contains(&used.as_str())), "{name} may not use {used}");
            assert!(used != "sqlx" || name == "store", "{name} may not use {used}");
        }
    }
}
