//! The files of generated artifacts. Each mount is a volume of the container's own, which it cannot write.

use bollard::models::{ContainerCreateBody, ContainerSummary, HostConfig, Mount, MountType, MountVolumeOptions};
use reeve_backend::Error;
use reeve_blueprint::{
    Delivery,
    interior::{Archive, Files},
};

use super::{Archives, Guest};
use crate::{
    Result,
    engine::Answer,
    lab::{Lab, digest_of},
    volumes,
};

/// The Engine mounts only a volume with a name read-only.
const VOLUME: &str = "Artifact-";

/// It follows from the paths too, so a volume that has outlived its container never shows a file too many.
pub(super) fn volume_name(lab: &Lab, instance: &str, target: &str, deliveries: &[Delivery]) -> String {
    let paths = Vec::from_iter(deliveries.iter().flat_map(|it| &it.files).map(|(entry, _)| &entry.path));
    lab.name(&format!("{VOLUME}{:.16}", digest_of(&(instance, target, paths))))
}

/// Those of containers that have been removed.
pub(super) async fn remove_volumes(lab: &Lab, removed: &[ContainerSummary]) -> Result<()> {
    let mounted = removed.iter().flat_map(|it| it.mounts.iter().flatten()).filter_map(|mount| mount.name.as_deref());
    for volume in Vec::from_iter(mounted.filter(|name| name.starts_with(&lab.name(VOLUME)))) {
        volumes::remove(lab, volume).await?;
    }
    Ok(())
}

impl Guest<'_> {
    /// Writes in a read-only volume, through a container that has it writable and never runs.
    pub(super) async fn put_through_writer(&self, target: &str, archive: Archive) -> Result<()> {
        let mut mounted = self.container.0.mounts.iter().flatten();
        let volume = mounted.find(|it| it.destination.as_deref() == Some(target)).and_then(|it| it.name.clone());
        let mount = Mount {
            typ: Some(MountType::VOLUME),
            source: Some(volume.ok_or_else(|| Error::failed(format!("nothing is mounted on {target}")))?),
            target: Some(target.to_owned()),
            volume_options: Some(MountVolumeOptions { no_copy: Some(true), ..Default::default() }),
            ..Default::default()
        };
        let host = HostConfig { network_mode: Some("none".into()), mounts: Some(vec![mount]), ..Default::default() };
        let body = ContainerCreateBody {
            image: self.container.0.image.clone(),
            cmd: Some(vec!["unused".into()]),
            labels: Some(self.lab.labels("writer", None, &[])),
            host_config: Some(host),
            ..Default::default()
        };
        // A task of its own removes the writer even if this call is dropped.
        let lab = self.lab.clone();
        let written = tokio::spawn(async move {
            let writer = lab.docker().create_container(None, body).await.doing("write generated files")?.id;
            let written = Archives::of(&lab, &writer).put("/", archive).await;
            lab.remove(&writer).await.and(written)
        });
        written.await.map_err(|_| Error::failed("cannot write generated files"))?
    }
}
