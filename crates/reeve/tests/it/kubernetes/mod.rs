//! The `kubernetes` backend, on the cluster of `.ci/cluster` whose directory `REEVE_TEST_KUBERNETES` names.
//!
//! Reeve has only the role of `deploy/kubernetes/access.yaml` there.

mod faults;
mod networks;
mod nodes;

use std::{ops::Deref, path::PathBuf};

use serde_json::Value;

use crate::harness::{Lab, Run};

const IMAGE: &str = "reeve-test:latest";
/// The trial of a policy takes seconds, so it has a test of its own.
const UP: &str = "up lab.sdl.yaml --backend kubernetes --backend-option network-policy=trusted \
    --backend-option image-os=debian:12 --yes";

struct Kube {
    lab: Lab,
    cluster: PathBuf,
}

impl Deref for Kube {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Kube {
    /// In CI, that there is no cluster is a failure.
    fn with(scenario: &str) -> Option<Self> {
        let Some(cluster) = std::env::var_os("REEVE_TEST_KUBERNETES").map(PathBuf::from) else {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must set REEVE_TEST_KUBERNETES");
            eprintln!("skipped: REEVE_TEST_KUBERNETES names no cluster");
            return None;
        };
        let lab = Lab::with(scenario).with_variable("KUBECONFIG", cluster.join("reeve.kubeconfig").to_str().unwrap());
        Some(Self { lab: lab.with_variable("REEVE_KUBERNETES_IMAGE", IMAGE), cluster })
    }

    fn up(scenario: &str) -> Option<Self> {
        Self::with(scenario).inspect(|kube| drop(kube.ok(UP)))
    }

    /// As the cluster's administrator.
    #[track_caller]
    fn kubectl(&self, line: &str) -> String {
        let mut kubectl = std::process::Command::new(self.cluster.join("bin/kubectl"));
        kubectl
            .arg("--kubeconfig")
            .arg(self.cluster.join("kubeconfig"))
            .arg("--cache-dir")
            .arg(self.cluster.join("cache"));
        let run = Run::from(kubectl.args(shlex::split(line).unwrap()).output().unwrap());
        assert_eq!(run.code, Some(0), "kubectl {line}\n{run}");
        run.stdout
    }

    #[track_caller]
    fn sh(&self, node: &str, script: &str) -> String {
        self.ok(&format!("exec {node} -- sh -c {}", shlex::try_quote(script).unwrap()))
    }

    fn namespace(&self, node: &str) -> String {
        self.sh(node, "cat /etc/resolv.conf").strip_prefix("search ").unwrap().split('.').next().unwrap().to_owned()
    }

    /// The concerns that `status` lists as not realized.
    fn unrealized(&self) -> Vec<String> {
        let mut found = Vec::new();
        concerns(&self.json("status --format json"), &mut found);
        found.sort();
        found.dedup();
        found
    }

    #[track_caller]
    fn assert_fails(&self, line: &str, words: &str) {
        let run = self.run(line);
        assert!(run.code != Some(0) && run.to_string().contains(words), "reeve {line}\n{run}");
    }
}

fn concerns(value: &Value, found: &mut Vec<String>) {
    found.extend(value["concern"].as_str().filter(|_| value["reason"].is_string()).map(str::to_owned));
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|inner| concerns(inner, found));
}
