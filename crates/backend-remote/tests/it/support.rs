use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use reeve_backend::{Change, Effect, Inputs, Intent, Json, Progress, Resource, ResourceType, Scope, serde_json::json};
use reeve_backend_remote::Program;
use rustix::process::{Pid, test_kill_process};

pub(crate) fn scope(directory: &Path) -> Scope {
    Scope::new("5702e", "lab", 7, directory.to_owned())
}

pub(crate) fn intent(node: &str) -> Intent {
    let address = format!("provision.node.{node}").parse().unwrap();
    let resource = Resource::new(address, ResourceType::Node, Json::new(&json!({ "name": node })));
    Intent::new(resource, Inputs::default(), Json::default())
}

pub(crate) fn create(node: &str) -> Change {
    Change::new(intent(node), Effect::Create, None, Progress::default())
}

pub(crate) fn program(words: &[&str], options: &[(&str, &str)]) -> Program {
    let options: BTreeMap<_, _> = options.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Program::new(&shlex::try_join(words.iter().copied()).unwrap(), options).unwrap()
}

pub(crate) async fn until(mut holds: impl FnMut() -> bool) {
    while !holds() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// One that has ended and has not been reaped does not count, where `/proc` tells: a container may reap no orphan.
pub(crate) fn is_running(pid: &str) -> bool {
    let pid = pid.trim().parse().unwrap();
    let is_zombie = fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && test_kill_process(Pid::from_raw(pid).unwrap()).is_ok()
}
