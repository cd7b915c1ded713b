//! Making a pod, and reading its state.

use reeve_backend::{Address, Error, Progress};
use serde_json::Value;

use crate::{
    Result,
    cluster::Waiting,
    lab::Lab,
    objects::{Kind, Object},
};

/// The container that is the node.
pub(crate) const CONTAINER: &str = "node";

/// How a pod's containers are doing.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// With what it waits for, if that is known.
    Starting(String),
    /// It will not start as it is.
    Stuck {
        why: String,
        is_image: bool,
    },
    Running,
    /// Its process has ended with this code, and the kubelet is going to start it again.
    Restarting(i32),
    Ended(i32),
    /// It has been deleted or evicted.
    Lost,
}

impl Object {
    /// The status of the container that is the node.
    pub(crate) fn container(&self) -> &Value {
        self.containers().find(|it| it["name"] == CONTAINER).unwrap_or(&Value::Null)
    }

    fn containers(&self) -> impl Iterator<Item = &Value> {
        self.at("/status/containerStatuses").as_array().into_iter().flatten()
    }

    /// It changes whenever the node loses its files.
    pub(crate) fn container_id(&self) -> &str {
        self.container()["containerID"].as_str().unwrap_or_default()
    }

    pub(crate) fn state(&self) -> State {
        let (own, phase) = (self.container(), self.text("/status/phase"));
        let words =
            |it: &Value| format!("{:.600}", it["message"].as_str().unwrap_or_default().replace(char::is_control, " "));
        let code = |state: &str| Some(own[state]["terminated"]["exitCode"].as_i64()? as i32);
        if self.is_going() {
            return State::Lost;
        }
        for container in self.containers() {
            let (waiting, terminated) = (&container["state"]["waiting"], &container["state"]["terminated"]);
            let reason = waiting["reason"].as_str().unwrap_or_default();
            if reason.contains("Image") || reason.ends_with("Error") {
                return State::Stuck { why: words(waiting), is_image: reason.contains("Image") };
            } else if terminated["reason"] == "StartError" {
                return State::Stuck { why: words(terminated), is_image: false };
            }
        }
        match (phase, code("state")) {
            ("Failed", _) if !self.text("/status/reason").is_empty() => State::Lost,
            ("Succeeded" | "Failed", code) => code.map_or(State::Lost, State::Ended),
            (_, Some(code)) if self.text("/spec/restartPolicy") == "Never" => State::Ended(code),
            (_, Some(code)) => State::Restarting(code),
            _ if own.is_object() && self.containers().all(|it| it["state"]["running"].is_object()) => State::Running,
            _ if let Some(code) = code("lastState") => State::Restarting(code),
            _ => {
                let mut conditions = self.at("/status/conditions").as_array().into_iter().flatten();
                State::Starting(conditions.find(|it| it["reason"] == "Unschedulable").map(words).unwrap_or_default())
            }
        }
    }
}

impl Lab {
    pub(crate) async fn create_pod(&self, name: &str, address: Option<&Address>, body: Value) -> Result<Object> {
        let mut waiting = Waiting::new();
        loop {
            match self.create(Kind::Pod, name, address, body.clone()).await {
                // A controller gives a new namespace its account, and no pod is admitted before that.
                Err(error) if error.to_string().contains("serviceaccount \"default\" not found") => {
                    waiting.pause(error).await?;
                }
                created => return created,
            }
        }
    }

    /// Waits until its process has been started.
    pub(crate) async fn await_pod(&self, mut pod: Object, progress: &Progress) -> Result<Object> {
        let (name, image) = (pod.name().to_owned(), pod.text("/spec/containers/0/image").to_owned());
        let describe = format!("`kubectl -n {} describe pod {name}` says more", self.namespace);
        let (mut waiting, mut announced) = (Waiting::new(), None);
        loop {
            match pod.state() {
                State::Starting(why) => {
                    let note = if why.is_empty() { format!("its pod of {image}") } else { format!("room: {why}") };
                    if announced.as_ref() != Some(&note) {
                        progress.waiting(format!("for {note}"));
                    }
                    let note = announced.insert(note);
                    let paused = waiting.pause(format!("it still waits for {note}")).await;
                    paused.map_err(|error| error.with_hint(&describe))?;
                }
                State::Stuck { why, is_image: true } => {
                    let hint =
                        "name one that the cluster can pull, with `--image NAME=REF` or `--backend-option image=REF`";
                    return Err(Error::failed(format!("cannot pull {image}: {why}")).with_hint(hint));
                }
                State::Stuck { why, .. } => {
                    return Err(Error::failed(format!("cannot start {image}: {why}")).with_hint(describe));
                }
                State::Lost => {
                    let why = pod.text("/status/message");
                    return Err(Error::failed(format!("the pod {name} was deleted or evicted as it started. {why}")));
                }
                State::Running | State::Restarting(_) | State::Ended(_) => return Ok(pod),
            }
            let gone = || Error::failed(format!("the pod {name} was deleted as it started"));
            pod = self.get(Kind::Pod, &name).await?.ok_or_else(gone)?;
        }
    }
}
