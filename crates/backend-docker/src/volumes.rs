//! Persistent volumes.
//!
//! The Engine keeps a volume for as long as a container mounts it, and a plan's deletes come before the replacement of
//! such a node. So a deleted volume is first *condemned*, by a file of its name, and goes with its last container.

use std::{fs, io};

use bollard::{models::VolumeCreateRequest, query_parameters::RemoveVolumeOptions};
use reeve_backend::Address;

use crate::{
    Result,
    engine::{Answer, says},
    lab::{Lab, unwritable},
    node::volume_name,
};

const CONDEMNED: &str = "condemned";

pub(crate) async fn put(lab: &Lab, address: &Address) -> Result<()> {
    sweep(lab).await?;
    let (name, labels) = (volume_name(lab, address), Some(lab.labels("volume", Some(address), &[])));
    forget(lab, &name)?;
    let request = VolumeCreateRequest { name: Some(name), labels, ..Default::default() };
    lab.docker().create_volume(request).await.doing("create a volume").map(drop)
}

pub(crate) async fn is_there(lab: &Lab, address: &Address) -> Result<bool> {
    let name = volume_name(lab, address);
    let found = lab.docker().inspect_volume(&name).await.if_there("look at a volume")?;
    Ok(found.is_some() && !lab.path(CONDEMNED).join(name).exists())
}

pub(crate) async fn delete(lab: &Lab, address: &Address) -> Result<()> {
    let folder = lab.path(CONDEMNED);
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(volume_name(lab, address)), ""))
        .map_err(unwritable)?;
    sweep(lab).await
}

/// Removes the condemned volumes that no container mounts any more.
pub(crate) async fn sweep(lab: &Lab) -> Result<()> {
    for name in condemned(lab) {
        match lab.docker().remove_volume(&name, None::<RemoveVolumeOptions>).await {
            Err(fault) if says(&fault, "is in use") => continue,
            removed => removed.if_there(format!("remove the volume {name}"))?,
        };
        forget(lab, &name)?;
    }
    Ok(())
}

pub(crate) fn condemned(lab: &Lab) -> Vec<String> {
    let files = fs::read_dir(lab.path(CONDEMNED)).into_iter().flatten().flatten();
    files.filter_map(|file| file.file_name().into_string().ok()).collect()
}

pub(crate) async fn remove(lab: &Lab, name: &str) -> Result<()> {
    let removed = lab.docker().remove_volume(name, None::<RemoveVolumeOptions>).await;
    removed.if_there(format!("remove the volume {name}")).map(drop)
}

fn forget(lab: &Lab, name: &str) -> Result<()> {
    match fs::remove_file(lab.path(CONDEMNED).join(name)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unwritable(error)),
        _ => Ok(()),
    }
}
