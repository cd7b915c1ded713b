//! The `kubernetes` backend, on the cluster of `.ci/cluster` whose directory `REEVE_TEST_KUBERNETES` names.
//!
//! Reeve has only the role of `deploy/kubernetes/access.yaml` there.

mod faults;
mod networks;
mod nodes;

use std::{ops::Deref, path::PathBuf};

use crate::harness::{Lab, Run, skip};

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
    fn with(scenario: &str) -> Option<Self> {
        let Some(cluster) = std::env::var_os("REEVE_TEST_KUBERNETES").map(PathBuf::from) else {
            skip("REEVE_TEST_KUBERNETES names no cluster");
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

    fn namespace(&self, node: &str) -> String {
        self.sh(node, "cat /etc/resolv.conf").strip_prefix("search ").unwrap().split('.').next().unwrap().to_owned()
    }

    /// The concerns that `status` lists as not realized.
    fn unrealized(&self) -> Vec<String> {
        let status = self.json("status --format json");
        let waivers = status["not_realized"].as_array().unwrap();
        let mut found: Vec<_> = waivers.iter().map(|it| it["concern"].as_str().unwrap().to_owned()).collect();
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
