//! What each release promised, as `compat/record.py` recorded it, held against this build.

mod api;
mod breaks;
mod stores;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Lab, repository};

/// Each release, unpacked in a lab of its own.
fn releases() -> Vec<Lab> {
    let files = fs::read_dir(repository("compat")).unwrap().map(|entry| entry.unwrap().path());
    let unpack = |archive| {
        let lab = Lab::new();
        tar::Archive::new(GzDecoder::new(File::open(archive).unwrap())).unpack(lab.path()).unwrap();
        lab
    };
    let releases: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "gz")).map(unpack).collect();
    assert!(!releases.is_empty());
    releases
}

fn json_file(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn every_released_command_takes_its_released_options() {
    for release in releases() {
        let commands: BTreeMap<String, Vec<String>> =
            serde_json::from_value(json_file(release.path().join("commands.json"))).unwrap();
        for (command, options) in commands {
            let help = release.ok(&format!("{command} --help"));
            let lost: Vec<_> = options.iter().filter(|it| !help.split_whitespace().any(|word| word == *it)).collect();
            assert!(lost.is_empty(), "`reeve {command}` has lost {lost:?}");
        }
    }
}

#[test]
fn released_scenarios_side_files_lock_files_and_archives_are_read() {
    for release in releases() {
        for scenario in ["class", "outage", "orders", "crew/crew", "pipeline/pipelines"] {
            release.ok(&format!("validate examples/{scenario}.sdl.yaml"));
        }
        release.ok("pipeline validate examples/pipeline");
        release.ok("lock --check lab.sdl.yaml");
        release.ok("verify run.tar.gz");
    }
}
