//! Persistent volumes, as claims. One that is deleted stays on the cluster until its last pod has gone.

use reeve_backend::{
    Address, Error, Presence, Realized, Resource,
    model::{VolumeAccess, VolumeLifecycle},
    planned_volume,
};
use serde_json::json;

use crate::{
    Result,
    lab::Lab,
    names::object_of,
    objects::{Kind, Object},
};

const RETAIN: &str = "reeve.retain";
const MANY: &str = "ReadWriteMany";

/// To Kubernetes "once" is on one host, whoever writes. So a volume with readers is for many too.
fn access_mode(resource: &Resource) -> Result<&'static str> {
    let volume = planned_volume(resource)?;
    let is_private = volume.access_mode == VolumeAccess::ReadWriteOnce && volume.consumers.len() == 1;
    Ok(if is_private { "ReadWriteOnce" } else { MANY })
}

pub(crate) fn is_retained(claim: &Object) -> bool {
    claim.label(RETAIN) == "true" && !claim.is_going()
}

pub(crate) async fn put(lab: &Lab, resource: &Resource) -> Result<()> {
    let (address, name, mode) = (&resource.address, object_of(&resource.address), access_mode(resource)?);
    let retain = planned_volume(resource)?.lifecycle == VolumeLifecycle::Retain;
    let mut body = json!({ "metadata": { "labels": { RETAIN: retain.to_string() } } });
    match lab.list(Kind::Claim, Some(address)).await?.pop() {
        Some(old) if old.is_going() => {
            let mut pods = lab.list(Kind::Pod, None).await?;
            pods.retain(|pod| {
                let mut volumes = pod.at("/spec/volumes").as_array().into_iter().flatten();
                volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == name)
            });
            if let Some(pod) = pods.iter().find(|pod| !pod.is_going()) {
                let message = format!("its claim has been deleted, and the pod {} still mounts it", pod.name());
                return Err(Error::failed(message)
                    .with_hint("run `reeve down`, and `reeve up` again")
                    .without_effect());
            }
            lab.remove(Kind::Claim, &[old]).await?;
        }
        Some(old) if mode == MANY && old.text("/spec/accessModes/0") != MANY => {
            let message = "its claim was made for one node, and Kubernetes cannot change that";
            return Err(Error::failed(message).with_hint("give the volume another name").without_effect());
        }
        Some(_) => return lab.amend(Kind::Claim, &name, body).await.map(drop),
        None => {}
    }
    let storage = &lab.shared()?.storage;
    let resources = json!({ "requests": { "storage": storage.size } });
    body["spec"] = json!({ "accessModes": [mode], "storageClassName": storage.class, "resources": resources });
    lab.create(Kind::Claim, &name, Some(address), body).await.map(drop)
}

pub(crate) async fn delete(lab: &Lab, address: &Address) -> Result<()> {
    for claim in lab.list(Kind::Claim, Some(address)).await? {
        lab.delete(Kind::Claim, &claim).await?;
    }
    Ok(())
}

pub(crate) fn presence(address: &Address, retain: bool, claims: &[Object]) -> Presence {
    let name = object_of(address);
    match claims.iter().find(|claim| claim.name() == name && !claim.is_going()) {
        None => Presence::Absent,
        Some(claim) if is_retained(claim) != retain => Presence::Different("it has another lifecycle".into()),
        Some(_) => Presence::Present(Realized::default()),
    }
}
