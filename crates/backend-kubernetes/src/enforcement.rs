//! Whether the cluster enforces NetworkPolicy. The API server takes one even if nothing does, so the only way to know
//! is to try: one pod listens on two ports, of which a policy opens one, and another pod connects to both.

use std::time::Duration;

use reeve_backend::{Error, Progress};
use reeve_blueprint::interior::{Access, IDLE};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    Result,
    design::plain_pod,
    lab::Lab,
    names::POD,
    node::Guest,
    objects::{Kind, Object},
    pods::CONTAINER,
};

const TRIAL: &str = include_str!("scripts/trial.py");
/// No node's pod has a dot in its name.
const PODS: [&str; 2] = ["trial.listener", "trial.caller"];
/// The annotation of a namespace that was made on a cluster which passed.
const PASSED: &str = "reeve.policies-enforced";
/// For this long, a trial serves for every new environment.
const SHELF_LIFE: Duration = Duration::from_secs(3600);

pub(crate) async fn verify(lab: &Lab, namespace: &Object, image: &str) -> Result<()> {
    if !namespace.annotation(PASSED).is_empty() {
        return Ok(());
    }
    let mut verified = lab.cluster.verified.lock().await;
    if verified.is_none_or(|then| then.elapsed() > SHELF_LIFE) {
        let outcome = try_policy(lab, image).await;
        let cleared = clear(lab).await;
        outcome.and(cleared.map(drop))?;
        *verified = Some(Instant::now());
    }
    drop(verified);
    lab.amend(Kind::Namespace, &lab.namespace, json!({ "metadata": { "annotations": { PASSED: "true" } } }))
        .await
        .map(drop)
}

/// Returns the pods, which take a moment to go.
async fn clear(lab: &Lab) -> Result<Vec<Object>> {
    let is_trial = |it: &Object| PODS.contains(&it.name());
    let pods: Vec<_> = lab.list(Kind::Pod, None).await?.into_iter().filter(is_trial).collect();
    for pod in &pods {
        lab.delete(Kind::Pod, pod).await?;
    }
    for policy in lab.list(Kind::Policy, None).await?.into_iter().filter(is_trial) {
        lab.delete(Kind::Policy, &policy).await?;
    }
    Ok(pods)
}

async fn try_policy(lab: &Lab, image: &str) -> Result<()> {
    lab.remove(Kind::Pod, &clear(lab).await?).await?;
    let [listener, caller] = PODS.map(|name| json!({ "matchLabels": { POD: name } }));
    let admitted = json!([{ "from": [{ "podSelector": caller }], "ports": [{ "port": 7001 }] }]);
    lab.put(Kind::Policy, PODS[0], None, json!({ "spec": { "podSelector": listener, "ingress": admitted } })).await?;
    let start = async |name: &str| {
        let container =
            json!({ "name": CONTAINER, "image": image, "imagePullPolicy": "IfNotPresent", "command": IDLE });
        let body = json!({ "metadata": { "labels": { POD: name } }, "spec": plain_pod(vec![container]) });
        lab.await_pod(lab.create_pod(name, None, body).await?, &Progress::default()).await
    };
    let (listener, caller) = tokio::try_join!(start(PODS[0]), start(PODS[1]))?;
    let address = listener.text("/status/podIP").to_owned();
    let untried = |error: Error| {
        error.with_hint("the default image needs `python3`; `--backend-option network-policy=trusted` skips this")
    };
    let what = "try a NetworkPolicy";
    let listen = r#"python3 -I -c "$1" </dev/null >/dev/null 2>&1 &"#;
    Guest::new(lab, listener).script(what, listen, &[TRIAL]).await?;
    let call = r#"python3 -I -c "$1" "$2""#;
    match Guest::new(lab, caller).script(what, call, &[TRIAL, &address]).await.map_err(untried)?.trim() {
        "enforced" => Ok(()),
        "ignored" => Err(Error::host(
            "this cluster does not enforce NetworkPolicy, so every node would reach every pod",
            "install a network plugin that does, or accept that with `--backend-option network-policy=unenforced`",
        )),
        _ => Err(Error::host("one pod cannot reach another, though its policy allows it", "check the network plugin")),
    }
}
