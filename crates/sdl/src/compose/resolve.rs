//! Which file an import names, and whether that file will do.

use pep440_rs::{Version, VersionSpecifiers};
use reeve_contracts::Digest;

use super::{
    gather::Policies,
    lock::{Lock, LockedImport, TRUST_FILE},
    registry::{Wanted, is_pulled},
};
use crate::model::{Import, ModuleDescriptor};

/// An import with its lock applied.
pub(super) struct Request {
    /// From the root file's folder.
    pub(super) path: String,
    /// `Some` for a module from a registry, whose digests are checked as it is pulled.
    pub(super) wanted: Option<Wanted>,
    version: String,
    /// Each digest that the file must have, and who says so.
    digests: Vec<(String, &'static str)>,
}

impl Request {
    /// The error is the message for the import's `source`.
    pub(super) fn new(import: &Import, importer: &str, Policies { lock, trust }: &Policies) -> Result<Self, String> {
        let (mut source, mut version) = (import.full_source(), import.version.clone());
        let mut digests = vec![(import.digest.clone(), "the import")];
        if let Some(reference) = source.strip_prefix("locked:") {
            let record = locked_record(lock.as_ref(), reference);
            let record = record.ok_or_else(|| format!("`{reference}` is not in a lock file beside this one"))?;
            if import.digest.is_empty() {
                digests.push((record.content_digest.clone(), "the lock file"));
            }
            (source, version) = (record.source.clone(), record.requested_version.clone());
        }
        let requested = if version.is_empty() { "*" } else { &version };
        let locked = lock
            .iter()
            .flat_map(|lock| &lock.imports)
            .find(|it| (&it.source, &it.namespace, &*it.requested_version) == (&source, &import.namespace, requested));
        digests.extend(locked.map(|record| (record.content_digest.clone(), "the lock file")));
        let trusts_local = is_pulled(importer) || trust.as_ref().is_none_or(|trust| trust.allow_unsigned_local_sources);
        match source.split_once(':') {
            Some(("local", _)) if !trusts_local => Err(format!("`{TRUST_FILE}` forbids local imports")),
            Some(("local", path)) => {
                let path = beside(importer, path).ok_or("an import cannot leave the folder of its file")?;
                Ok(Self { path, wanted: None, version, digests })
            }
            Some(("oci", reference)) => {
                let wanted = Wanted::new(reference, requested, digests, locked, trust.as_ref())?;
                Ok(Self { path: wanted.path.clone(), wanted: Some(wanted), version, digests: Vec::new() })
            }
            _ => Err("a source starts with `local:`, `locked:` or `oci:`".into()),
        }
    }

    pub(super) fn check_digest(&self, text: &str) -> Result<(), String> {
        let mut pins = self.digests.iter().filter(|(digest, _)| !digest.is_empty()).peekable();
        let Some(actual) = pins.peek().map(|_| Digest::of(text.as_bytes())) else { return Ok(()) };
        match pins.find(|(digest, _)| digest.strip_prefix("sha256:").unwrap_or(digest) != actual.hex()) {
            Some((_, who)) => Err(format!(
                "`{}` is not the file that {who} pins: its digest is {actual}. If the change is meant, pin it again; \
                 `reeve lock` renews a lock file",
                self.path
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check_version(&self, module: &ModuleDescriptor) -> Result<(), String> {
        let wanted = self.version.trim();
        let Some(range) = version_range(wanted)? else { return Ok(()) };
        if module.version.parse::<Version>().map_or(module.version == wanted, |version| range.contains(&version)) {
            return Ok(());
        }
        Err(format!("`{}` is at version {}, and not {wanted}", module.id, module.version))
    }
}

/// The record that `locked:REFERENCE` names.
pub(super) fn locked_record<'a>(lock: Option<&'a Lock>, reference: &str) -> Option<&'a LockedImport> {
    lock?.imports.iter().find(|record| record.resolved_source == reference || record.source == reference)
}

/// Gives `None` if any version will do.
pub(super) fn version_range(wanted: &str) -> Result<Option<VersionSpecifiers>, String> {
    let wanted = wanted.trim();
    if matches!(wanted, "" | "*") {
        return Ok(None);
    }
    let operator = if wanted.contains(['<', '>', '!', '=', '~']) { "" } else { "==" };
    let refusal = |_| format!("`{wanted}` is not a version or a range, such as `1.2`, `~=1.2` or `>=1,<2`");
    format!("{operator}{wanted}").parse().map(Some).map_err(refusal)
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
