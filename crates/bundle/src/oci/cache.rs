//! What was pulled, by digest. It only saves a download: what is read is checked again, and no failure here matters.

use std::{fs, path::PathBuf};

use reeve_contracts::Digest;

/// The folder, if there is one.
#[derive(Clone, Default)]
pub(super) struct Cache(pub(super) Option<PathBuf>);

impl Cache {
    pub(super) fn get(&self, digest: Digest) -> Option<Vec<u8>> {
        fs::read(self.0.as_ref()?.join(digest.hex())).ok().filter(|bytes| Digest::of(bytes) == digest)
    }

    pub(super) fn put(&self, bytes: &[u8]) {
        let Some(folder) = &self.0 else { return };
        let mut builder = fs::DirBuilder::new();
        // A module may come from a private registry.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        if builder.recursive(true).create(folder).is_ok() {
            let _ = crate::save(&[(folder.join(Digest::of(bytes).hex()), bytes)]);
        }
    }
}
