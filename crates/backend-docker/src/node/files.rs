//! A container's files, through the Engine. This needs no program in the container, nor that it runs.

use bollard::query_parameters::{DownloadFromContainerOptions, UploadToContainerOptions};
use futures_util::TryStreamExt;
use reeve_backend::async_trait;
use reeve_blueprint::interior::{Archive, Files};

use crate::{
    Result,
    engine::{Answer, says},
    lab::Lab,
};

pub(crate) struct Archives<'a> {
    lab: &'a Lab,
    container: &'a str,
}

impl<'a> Archives<'a> {
    pub(crate) fn of(lab: &'a Lab, container: &'a str) -> Self {
        Self { lab, container }
    }
}

#[async_trait]
impl Files for Archives<'_> {
    async fn put(&self, directory: &str, archive: Archive) -> Result<()> {
        // Otherwise a file would take the place of a directory and all that is in it.
        let careful = Some("true".to_owned());
        let options =
            UploadToContainerOptions { path: directory.into(), no_overwrite_dir_non_dir: careful, copy_uidgid: None };
        let body = bollard::body_full(archive.finish()?.into());
        self.lab.docker().upload_to_container(self.container, Some(options), body).await.doing("write a node's files")
    }

    async fn head(&self, path: &str, length: usize) -> Result<Vec<u8>> {
        let options = DownloadFromContainerOptions { path: path.into() };
        let (mut chunks, mut head) =
            (self.lab.docker().download_from_container(self.container, Some(options)), Vec::new());
        while head.len() < length {
            match chunks.try_next().await {
                Err(fault) if says(&fault, "not a directory") => break,
                chunk => match chunk.if_there(format!("read {path}"))?.flatten() {
                    None => break,
                    Some(chunk) => head.extend_from_slice(&chunk),
                },
            }
        }
        Ok(head)
    }
}
