//! What a node's processes have written, from the kubelet's log of its container.
//!
//! What is masked there is kept in a Secret, since a log outlasts the files of its container.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures_util::AsyncReadExt;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{Api, api::LogParams};
use reeve_backend::{Address, Error, LogLine, LogStream};
use reeve_blueprint::{LOG_PAUSE, digest_of, follow_all, interior::LogReader, poured};
use serde_json::{Map, json};
use tokio::sync::mpsc;

use super::{Guest, runs_image};
use crate::{
    Result,
    lab::Lab,
    names::{ADDRESS, INSTANCE, NODE, key},
    objects::{Kind, Object},
    pods::{CONTAINER, State},
};

const LINES: i64 = 10_000;
/// Enough to hold one process's last words among those of the others.
const LAST_WORDS: i64 = 200;
const CHUNK_BYTES: usize = 256 << 10;
/// How many lines may wait for a slow reader. The rest wait in the kubelet's log.
const WAITING_LINES: usize = 64;

type Sender = mpsc::Sender<Result<LogLine>>;

/// Adds to what is masked in a node's output.
pub(super) async fn mask(lab: &Lab, node: &Address, secrets: &[String]) -> Result<()> {
    let lines = secrets.iter().flat_map(|secret| secret.lines());
    let data: Map<_, _> = lines.map(|line| (digest_of(&line), BASE64_STANDARD.encode(line).into())).collect();
    let name = format!("masked.{}", key(node));
    if !data.is_empty() && !lab.amend(Kind::Secret, &name, json!({ "data": data })).await? {
        lab.create(Kind::Secret, &name, Some(node), json!({ "data": data })).await?;
    }
    Ok(())
}

/// Sends the lines of one pod's log, until it ends or nobody listens. Returns when the last of them came.
async fn read(lab: &Lab, pod: &Object, how: LogParams, lines: &Sender) -> Result<Option<Timestamp>> {
    let pods = Api::<Pod>::namespaced(lab.cluster.client.clone(), &lab.namespace);
    let how = LogParams { container: Some(CONTAINER.into()), ..how };
    let Some(log) = lab.cluster.if_there("read a node's log", pods.log_stream(pod.name(), &how)).await? else {
        return Ok(None);
    };
    let (mut log, mut chunk, mut latest) = (Box::pin(log), vec![0; CHUNK_BYTES], None);
    let mut reader = LogReader::new(pod.annotation(INSTANCE), !runs_image(pod));
    loop {
        let count = match log.read(&mut chunk).await {
            Err(_) if how.follow => 0,
            count => count.map_err(|error| Error::failed(format!("cannot read a node's log: {error}")))?,
        };
        if count > 0 && (how.follow || latest.is_none()) {
            // An edit may have given the node another secret.
            let masked = lab.get(Kind::Secret, &format!("masked.{}", pod.label(ADDRESS))).await?;
            for encoded in masked.iter().filter_map(|it| it.at("/data").as_object()).flat_map(Map::values) {
                let secret = BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap_or_default();
                reader.mask.add(&String::from_utf8_lossy(&secret));
            }
            // The server takes whole seconds, and would send that second's lines again.
            latest = Timestamp::from_second(Timestamp::now().as_second() + 1).ok();
        }
        for line in if count > 0 { reader.read(false, &chunk[..count]) } else { reader.finish() } {
            let _ = lines.send(Ok(line)).await;
        }
        if count == 0 {
            return Ok(latest);
        }
    }
}

fn log_of(lab: Lab, pods: Vec<Object>, tail: i64) -> LogStream {
    poured(WAITING_LINES, move |lines| async move {
        for pod in pods.iter().filter(|pod| !pod.container_id().is_empty()) {
            read(&lab, pod, LogParams { tail_lines: Some(tail), ..Default::default() }, &lines).await?;
        }
        Ok(())
    })
}

/// The end of what one process wrote. The kubelet does not tell stderr from stdout.
pub(super) async fn last_words(lab: &Lab, pod: &Object, process: &str) -> Vec<u8> {
    reeve_blueprint::last_words(log_of(lab.clone(), vec![pod.clone()], LAST_WORDS), process).await
}

async fn pods_of(lab: &Lab, node: Option<&str>) -> Result<Vec<Object>> {
    let mut pods = lab.list(Kind::Pod, None).await?;
    pods.retain(|pod| pod.address().is_some());
    if let Some(name) = node {
        pods.retain(|pod| [INSTANCE, NODE].iter().any(|key| pod.annotation(key) == name));
        pods.first().ok_or_else(|| Error::not_found(format!("no node named `{name}` is running")))?;
    }
    pods.sort_by(|one, other| one.annotation(INSTANCE).cmp(other.annotation(INSTANCE)));
    Ok(pods)
}

pub(crate) async fn logs(lab: Lab, node: Option<&str>) -> Result<LogStream> {
    let pods = pods_of(&lab, node).await?;
    Ok(log_of(lab, pods, LINES))
}

async fn instances(lab: Lab, node: Option<String>) -> Result<Vec<String>> {
    Ok(pods_of(&lab, node.as_deref()).await?.iter().map(|pod| pod.annotation(INSTANCE).to_owned()).collect())
}

pub(crate) async fn follow_logs(lab: Lab, node: Option<&str>) -> Result<LogStream> {
    let (listed, node) = (lab.clone(), node.map(str::to_owned));
    let roster = move || instances(listed.clone(), node.clone());
    follow_all(roster, move |instance| poured(WAITING_LINES, |lines| follow(lab.clone(), instance, lines))).await
}

/// Follows one instance. The kubelet ends a log's stream whenever its container stops.
async fn follow(lab: Lab, instance: String, lines: Sender) -> Result<()> {
    let (mut container, mut latest) = (String::new(), None);
    loop {
        if let Ok(Some(Guest { pod, .. })) = Guest::find(&lab, &instance).await {
            let is_new = container != pod.container_id();
            if !pod.container_id().is_empty() && (is_new || pod.state() == State::Running) {
                let since_time = latest.filter(|_| !is_new);
                let how = LogParams { follow: true, since_time, tail_lines: Some(LINES), ..Default::default() };
                match read(&lab, &pod, how, &lines).await {
                    Ok(read) => (container, latest) = (pod.container_id().to_owned(), read.or(since_time)),
                    Err(error) if error.kind() == reeve_backend::ErrorKind::Host && !error.is_transient() => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
            }
        }
        tokio::time::sleep(LOG_PAUSE).await;
    }
}
