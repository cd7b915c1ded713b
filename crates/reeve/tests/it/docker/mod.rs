//! The `docker` backend, on the Engine that `REEVE_TEST_DOCKER` names, with the image of `.ci/docker-image`.

mod builds;
mod faults;
mod images;
mod networks;
mod nodes;

use std::ops::Deref;

use serde_json::Value;

use crate::harness::{Lab, Run, skip};

const IMAGE: &str = "reeve-test:latest";
const UP: &str = "up lab.sdl.yaml --backend docker";

/// A lab on Docker. Dropping it takes the lab down, and removes the images that the test made.
struct Dock {
    lab: Option<Lab>,
    host: String,
    images: Vec<String>,
}

impl Deref for Dock {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        self.lab.as_ref().unwrap()
    }
}

fn engine() -> Option<String> {
    let host = std::env::var("REEVE_TEST_DOCKER").ok();
    if host.is_none() {
        skip("REEVE_TEST_DOCKER names no Docker Engine");
    }
    host
}

/// An empty lab whose commands use the Engine and the image of the tests.
pub(crate) fn lab() -> Option<Lab> {
    Some(Lab::new().with_variable("DOCKER_HOST", &engine()?).with_variable("REEVE_DOCKER_IMAGE", IMAGE))
}

impl Dock {
    fn with(scenario: &str) -> Option<Self> {
        let lab = lab()?;
        lab.write("lab.sdl.yaml", scenario);
        Some(Self { lab: Some(lab), host: engine()?, images: Vec::new() })
    }

    fn up(scenario: &str) -> Option<Self> {
        Self::with(scenario).inspect(|dock| drop(dock.ok(UP)))
    }

    fn with_variable(mut self, name: &str, value: &str) -> Self {
        self.lab = self.lab.take().map(|lab| lab.with_variable(name, value));
        self
    }

    fn try_docker(&self, line: &str) -> Run {
        let mut docker = std::process::Command::new("docker");
        docker.args(["--host", &self.host]).args(shlex::split(line).unwrap()).output().unwrap().into()
    }

    #[track_caller]
    fn docker(&self, line: &str) -> String {
        let run = self.try_docker(line);
        assert_eq!(run.code, Some(0), "docker {line}\n{run}");
        run.stdout
    }

    /// A name that no other test has.
    fn unique(&self) -> String {
        self.path().file_name().unwrap().to_str().unwrap().to_lowercase()
    }

    /// Builds an image from the test image and these lines.
    fn image(&mut self, name: &str, lines: &str) -> String {
        let tag = format!("{name}{}", self.unique());
        self.write("image/Dockerfile", format!("FROM {IMAGE}\n{lines}\nLABEL test={}\n", self.unique()));
        self.docker(&format!("build --quiet --network none --tag {tag} {}/image", self.path().display()));
        self.images.push(tag.clone());
        tag
    }

    /// The id of the container whose network namespace a node is in.
    fn container(&self, node: &str) -> String {
        let mounts = self.ok(&format!("exec {node} -- cat /proc/self/mountinfo"));
        mounts.split_once("/containers/").unwrap().1[..64].to_owned()
    }

    fn inspect(&self, object: &str) -> Value {
        serde_json::from_str::<Value>(&self.docker(&format!("inspect {object}"))).unwrap()[0].take()
    }

    /// What the names of the lab's objects begin with.
    fn prefix(&self, node: &str) -> String {
        let name = self.inspect(&self.container(node))["Name"].as_str().unwrap().to_owned();
        name[1..=name.find('.').unwrap()].to_owned()
    }

    /// The containers, networks and volumes that have the prefix, without it.
    fn objects(&self, prefix: &str) -> Vec<String> {
        let lists = ["ps --all --format {{.Names}}", "network ls --format {{.Name}}", "volume ls --format {{.Name}}"];
        let names = lists.map(|list| self.docker(list)).concat();
        let mut names: Vec<_> = names.lines().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect();
        names.sort();
        names
    }
}

impl Drop for Dock {
    fn drop(&mut self) {
        self.lab = None;
        self.images.iter().for_each(|image| drop(self.try_docker(&format!("image rm {image}"))));
    }
}

#[test]
fn it_passes_conformance() {
    let Some(dock) = Dock::with("") else { return };
    let report = dock.json("conformance --backend docker --format json");
    assert_eq!(report["passed"], true, "{report:#}");
}
