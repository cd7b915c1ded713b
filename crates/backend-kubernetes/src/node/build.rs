//! Making a node's pods, with the policy, the names and the Secrets that go with them.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures_util::{StreamExt, TryStreamExt, stream};
use kube::ResourceExt;
use reeve_backend::{Address, Error, Progress};
use reeve_blueprint::{InstanceDesign, interior::Difference};
use serde_json::{Map, Value, json};

use super::{ENTERED, Guest, SOURCE, logs};
use crate::{
    Result,
    backend::AT_ONCE,
    design::{Node, is_policy},
    lab::Lab,
    names::{ADDRESS, CLASS, INSTANCE, NODE, POD, SHAPE, fitted, is_link, key, member_of, object_of},
    objects::{Kind, Object},
    pods::State,
};

/// The objects that give nodes their names and their reach.
pub(crate) struct Surroundings {
    pub policies: Vec<Object>,
    services: Vec<Object>,
}

impl Surroundings {
    pub(crate) async fn of(lab: &Lab, node: Option<&Address>) -> Result<Self> {
        let (policies, services) = tokio::try_join!(lab.list(Kind::Policy, node), lab.list(Kind::Service, node))?;
        Ok(Self { policies, services })
    }

    pub(super) fn difference(&self, node: &Node<'_>) -> Difference {
        let name = object_of(&node.design.resource);
        if !self.policies.iter().any(|policy| policy.name() == name && is_policy(policy, &node.part.policy)) {
            return Some("its NetworkPolicy is gone, or was edited".into());
        }
        let serves =
            |it: &&Object| node.part.names.get(it.name()).is_some_and(|to| *it.at("/spec/selector") == selector(to));
        let served = self.services.iter().filter(serves).count();
        (served < node.part.names.len()).then(|| "one of its Services is gone, or was edited".into())
    }
}

fn selector(instance: &str) -> Value {
    json!({ POD: fitted(instance) })
}

pub(crate) async fn build(lab: &Lab, node: &Node<'_>, progress: &Progress) -> Result<()> {
    let (design, address) = (node.design, Some(&node.design.resource));
    // First, so that no pod is ever without it.
    lab.put(Kind::Policy, &object_of(&design.resource), address, json!({ "spec": node.part.policy })).await?;
    for stale in lab.list(Kind::Service, address).await?.iter().filter(|it| !node.part.names.contains_key(it.name())) {
        lab.delete(Kind::Service, stale).await?;
    }
    for (name, instance) in &node.part.names {
        // With no address of its own, its name leads to every port of the pod.
        let spec = json!({ "clusterIP": "None", "publishNotReadyAddresses": true, "selector": selector(instance) });
        lab.put(Kind::Service, name, address, json!({ "spec": spec })).await?;
    }
    logs::mask(lab, &design.resource, &design.secrets).await?;
    if node.runs_image && !design.environment.is_empty() {
        let values = design.environment.iter().map(|(_, value)| BASE64_STANDARD.encode(value).into());
        let data: Map<_, _> = (0..).map(|index: u32| index.to_string()).zip(values).collect();
        lab.put(Kind::Secret, &node.variables_secret(), address, json!({ "data": data })).await?;
    }

    let mut useless = lab.list(Kind::Pod, address).await?;
    let wanted: std::collections::HashSet<_> = design.instances.iter().map(|it| it.name.as_str()).collect();
    useless.retain(|pod| !wanted.contains(pod.annotation(INSTANCE)) || is_dead(pod));
    remove_pods(lab, &useless).await?;
    // An image's process that needs nothing placed waits for the nodes that it depends on.
    if node.is_entered {
        node.put_pods(lab, progress).await?;
    }
    Ok(())
}

/// Whether only a new pod will do. An image's process that has done its work is not run again.
pub(super) fn is_dead(pod: &Object) -> bool {
    match pod.state() {
        State::Ended(code) => code != 0 || !super::runs_image(pod),
        State::Lost | State::Stuck { .. } => true,
        State::Starting(_) | State::Running | State::Restarting(_) => false,
    }
}

pub(crate) async fn remove_pods(lab: &Lab, pods: &[Object]) -> Result<()> {
    pods.iter().for_each(|pod| lab.common.memories.forget(pod.container_id()));
    lab.remove(Kind::Pod, pods).await
}

impl Node<'_> {
    pub(super) async fn put_pods(&self, lab: &Lab, progress: &Progress) -> Result<()> {
        let making: Vec<_> = self.design.instances.iter().map(|it| self.put_pod(lab, it, progress)).collect();
        stream::iter(making).buffer_unordered(AT_ONCE).try_collect().await
    }

    async fn put_pod(&self, lab: &Lab, instance: &InstanceDesign, progress: &Progress) -> Result<()> {
        let (name, (spec, shape)) = (&instance.name, self.spec_of(instance));
        let mut metadata = json!({
            "labels": self.labels(instance),
            "annotations": {
                NODE: self.design.name, INSTANCE: name, SHAPE: shape,
                SOURCE: self.has_source.to_string(), ENTERED: self.is_entered.to_string(),
            },
        });
        let pod = match Guest::find(lab, name).await?.map(|guest| guest.pod) {
            None => {
                let body = json!({ "metadata": metadata, "spec": spec });
                lab.create_pod(&fitted(name), Some(&self.design.resource), body).await?
            }
            Some(pod) if pod.annotation(SHAPE) != shape => {
                let message = format!("the pod of `{name}` was made with other settings");
                return Err(Error::failed(message).with_hint(format!("make it anew with `reeve reset {name}`")));
            }
            Some(pod) => {
                let wanted = self.labels(instance);
                for left in pod.0.labels().keys().filter(|key| is_link(key) && !wanted.contains_key(*key)) {
                    metadata["labels"][left] = Value::Null;
                }
                lab.amend(Kind::Pod, pod.name(), json!({ "metadata": metadata })).await?;
                pod
            }
        };
        let guest = Guest::new(lab, lab.await_pod(pod, progress).await?);
        if self.is_entered {
            guest.must_run()?;
            guest.interior().furnish(self.design).await?;
        }
        Ok(())
    }

    /// Those that its Services and the policies select it by.
    fn labels(&self, instance: &InstanceDesign) -> Map<String, Value> {
        let own =
            [(POD, fitted(&instance.name)), (CLASS, self.part.class.clone()), (ADDRESS, key(&self.design.resource))];
        let own = own.map(|(key, value)| (key.to_owned(), value));
        let links = instance.links.iter().map(|link| (member_of(&link.network), String::new()));
        own.into_iter().chain(links).map(|(key, value)| (key, value.into())).collect()
    }

    pub(super) fn pod_difference(&self, instance: &InstanceDesign, pod: &Object) -> Difference {
        let (wanted, found) = (self.labels(instance), pod.0.labels());
        if pod.annotation(SHAPE) != self.spec_of(instance).1 {
            return Some("its pod was made with other settings".into());
        }
        let is_labelled = wanted.iter().all(|(key, value)| found.get(key).is_some_and(|found| value == found))
            && found.keys().all(|key| !is_link(key) || wanted.contains_key(key));
        (!is_labelled).then(|| "its pod has other labels".into())
    }
}
