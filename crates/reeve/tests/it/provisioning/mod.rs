//! What each construct of a scenario comes to. One body runs on `local` and on `docker`, so that they cannot drift apart.

mod artifacts;
mod confinement;
mod networks;
mod nodes;
mod shortfalls;
mod sources;
mod way_out;

use std::{fs, ops::Deref};

use serde_json::Value;

use crate::{
    docker,
    harness::{Lab, Run, host_has, skip},
};

/// Makes two tests of each function that takes a [`Backend`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod on_local {
            $(#[test] fn $test() { super::$test(crate::provisioning::Backend::Local) })*
        }
        mod on_docker {
            $(
                #[test]
                #[ignore = "slow: `.ci/run --thorough` runs it"]
                fn $test() { super::$test(crate::provisioning::Backend::Docker) }
            )*
        }
    };
}
pub(crate) use on_both;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backend {
    Local,
    Docker,
}

/// A lab on one backend.
pub(crate) struct Site {
    lab: Lab,
    backend: &'static str,
}

impl Deref for Site {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Site {
    /// `LAB` in the scenario stands for the lab's directory.
    pub(crate) fn with(backend: Backend, scenario: &str) -> Option<Self> {
        let (lab, backend) = match backend {
            Backend::Local => (host_has("/usr/bin/python3").then(Lab::new)?, "local"),
            Backend::Docker => (docker::lab()?, "docker"),
        };
        lab.write("lab.sdl.yaml", scenario.replace("LAB", lab.path().to_str().unwrap()));
        Some(Self { lab, backend })
    }

    fn try_up(&self, options: &str) -> Run {
        self.run(&format!("up lab.sdl.yaml --backend {} {options}", self.backend))
    }

    /// Builds the scenario, and returns the concerns that were not realized.
    #[track_caller]
    pub(crate) fn up(&self, options: &str) -> Vec<String> {
        let built = self.json(&format!("up lab.sdl.yaml --backend {} --format json {options}", self.backend));
        let waivers = built["not_realized"].as_array().unwrap();
        let mut concerns: Vec<_> = waivers.iter().map(|it| it["concern"].as_str().unwrap().to_owned()).collect();
        concerns.sort();
        concerns.dedup();
        concerns
    }

    /// `up` must stop before it makes a node, with each of these words.
    #[track_caller]
    fn assert_refused(&self, options: &str, words: &[&str]) {
        let run = self.try_up(options);
        assert!(run.code == Some(1) && words.iter().all(|words| run.stderr.contains(words)), "{words:?}\n{run}");
        assert_eq!(self.json("status --format json")["nodes"], Value::Array(Vec::new()));
    }

    #[track_caller]
    pub(crate) fn assert_sound(&self) {
        self.ok("drift");
    }

    /// What `status` says of an instance.
    pub(crate) fn node(&self, name: &str) -> Value {
        let status = self.json("status --format json");
        status["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap().clone()
    }

    /// The host's `/proc` directory of the process whose last argument is the lab's directory.
    fn tagged_process(&self) -> std::path::PathBuf {
        let tag = format!("\0{}\0", self.path().display());
        let is_tagged = |process: &std::path::PathBuf| {
            fs::read(process.join("cmdline")).is_ok_and(|line| line.ends_with(tag.as_bytes()))
        };
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).find(is_tagged).unwrap()
    }
}
