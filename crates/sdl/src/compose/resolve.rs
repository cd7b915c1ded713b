//! Which file an import names, and whether that file will do.

use pep440_rs::{Version, VersionSpecifiers};
use reeve_contracts::Digest;

use super::lock::Lock;
use crate::model::{Import, ModuleDescriptor};

/// An import with its lock applied.
pub(super) struct Request {
    /// From the root file's folder.
    pub(super) path: String,
    version: String,
    /// Each digest that the file must have, and who says so.
    digests: Vec<(String, &'static str)>,
}

impl Request {
    /// The error is the message for the import's `source`.
    pub(super) fn new(import: &Import, importer: &str, lock: Option<&Lock>) -> Result<Self, String> {
        let records = || lock.into_iter().flat_map(|lock| &lock.imports);
        let (mut source, mut version) = (import.full_source(), import.version.clone());
        let mut digests = vec![(import.digest.clone(), "the import")];
        if let Some(reference) = source.strip_prefix("locked:") {
            let record = records().find(|record| record.resolved_source == reference || record.source == reference);
            let record = record.ok_or_else(|| format!("`{reference}` is not in a lock file beside this one"))?;
            if import.digest.is_empty() {
                digests.push((record.content_digest.clone(), "the lock file"));
            }
            (source, version) = (record.source.clone(), record.requested_version.clone());
        }
        let requested = if version.is_empty() { "*" } else { &version };
        let locked = records()
            .find(|it| (&it.source, &it.namespace, &*it.requested_version) == (&source, &import.namespace, requested));
        digests.extend(locked.map(|record| (record.content_digest.clone(), "the lock file")));
        let path = match source.split_once(':') {
            Some(("local", path)) => beside(importer, path).ok_or("an import cannot leave the folder of its file")?,
            Some(("oci", _)) => {
                return Err("a module cannot be fetched from a registry: copy it and use `local:`".into());
            }
            _ => return Err("a source starts with `local:`, `locked:` or `oci:`".into()),
        };
        Ok(Self { path, version, digests })
    }

    pub(super) fn check_digest(&self, text: &str) -> Result<(), String> {
        let mut pins = self.digests.iter().filter(|(digest, _)| !digest.is_empty()).peekable();
        let Some(actual) = pins.peek().map(|_| Digest::of(text.as_bytes())) else { return Ok(()) };
        match pins.find(|(digest, _)| digest.strip_prefix("sha256:").unwrap_or(digest) != actual.hex()) {
            Some((_, who)) => Err(format!("`{}` is not the file that {who} pins: its digest is {actual}", self.path)),
            None => Ok(()),
        }
    }

    pub(super) fn check_version(&self, module: &ModuleDescriptor) -> Result<(), String> {
        let wanted = self.version.trim();
        if matches!(wanted, "" | "*") {
            return Ok(());
        }
        let operator = if wanted.contains(['<', '>', '!', '=', '~']) { "" } else { "==" };
        let Ok(range) = format!("{operator}{wanted}").parse::<VersionSpecifiers>() else {
            return Err(format!("`{wanted}` is not a version or a range, such as `1.2`, `~=1.2` or `>=1,<2`"));
        };
        if module.version.parse::<Version>().map_or(module.version == wanted, |version| range.contains(&version)) {
            return Ok(());
        }
        Err(format!("`{}` is at version {}, and not {wanted}", module.id, module.version))
    }
}

/// The path of `relative` from the folder of `file`, unless it ends outside that folder.
pub(super) fn beside(file: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    let folder = file.rfind('/').map_or("", |end| &file[..=end]);
    (!relative.starts_with('/')).then(|| format!("{folder}{}", parts.join("/")))
}
