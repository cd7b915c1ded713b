//! Modules that come from an OCI registry. This crate says which are wanted, and a [`Supplier`] fetches them.

use pep440_rs::Version;
use reeve_contracts::Digest;

use super::{
    lock::{LockedImport, RegistryPolicy, TRUST_FILE, TrustPolicy},
    resolve::version_range,
};
use crate::model::ModuleDescriptor;

/// No local import has a path that starts so.
const PULLED: &str = "//";

/// What can open a scenario's files and reach its registries.
pub trait Supplier {
    type Error;

    /// Gives `None` if there is no such file. `path` never leaves the root's folder, or else [`is_pulled`].
    fn read(&mut self, path: &str) -> Result<Option<String>, Self::Error>;

    /// The names of what is in a folder, which is named as for `read`. There are none if it is missing.
    fn list(&mut self, _folder: &str) -> Result<Vec<String>, Self::Error> {
        Ok(Vec::new())
    }

    /// Fetches a module and holds it to its pins and its policy. From then on, `read` gives its root file at
    /// [`Wanted::path`], and the files beside that under the same path.
    fn pull(&mut self, wanted: &Wanted) -> Result<Pulled, Self::Error>;
}

/// An `oci:` import from a registry that the trust policy lists.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Wanted {
    /// `HOST` or `HOST:PORT`.
    pub registry: String,
    pub repository: String,
    /// A PEP 440 specifier, or `*`.
    pub version: String,
    /// Each digest that the module's archive must have, and who says so.
    pub digests: Vec<(String, &'static str)>,
    pub locked: Option<LockedImport>,
    pub policy: RegistryPolicy,
    /// Ends in `/`.
    pub path: String,
}

/// What a lock file records of a module from a registry.
#[derive(Debug, Clone)]
pub struct Pulled {
    pub module: ModuleDescriptor,
    pub manifest_digest: Digest,
    pub content_digest: Digest,
    /// Empty if the policy asks for no signature.
    pub signer_id: String,
}

/// Whether a path of a bundle is inside a module from a registry.
pub fn is_pulled(path: &str) -> bool {
    path.starts_with(PULLED)
}

impl Wanted {
    /// `reference` is what follows `oci:`. The error is the message for the import's `source`.
    pub(super) fn new(
        reference: &str,
        version: &str,
        digests: Vec<(String, &'static str)>,
        locked: Option<&LockedImport>,
        trust: Option<&TrustPolicy>,
    ) -> Result<Self, String> {
        let reference = reference.split_once("://").map_or(reference, |(_, rest)| rest);
        let parts = reference.split_once('/').filter(|(host, repository)| is_host(host) && is_repository(repository));
        let (registry, repository) = parts.ok_or("write this as `oci:HOST/REPOSITORY`, with the tag in `version`")?;
        let policy = trust.and_then(|trust| trust.registries.get(registry));
        let policy = policy.ok_or_else(|| format!("`{TRUST_FILE}` does not list `{registry}` under `registries`"))?;
        version_range(version)?;
        let selector = locked.map_or(version, |locked| &locked.manifest_digest);
        Ok(Self {
            registry: registry.to_owned(),
            repository: repository.to_owned(),
            version: version.to_owned(),
            digests,
            locked: locked.cloned(),
            policy: policy.clone(),
            path: format!("{PULLED}{reference}@{selector}/"),
        })
    }

    /// The tag with the highest version that will do. For `*`, failing that, the last by name.
    pub fn choose<'a>(&self, tags: &'a [String]) -> Option<&'a str> {
        let range = version_range(&self.version).ok()?;
        let versions = tags.iter().filter_map(|tag| Some((tag.parse::<Version>().ok()?, tag)));
        let best = versions.filter(|(version, _)| range.as_ref().is_none_or(|range| range.contains(version))).max();
        best.map(|(_, tag)| tag).or_else(|| tags.iter().max().filter(|_| range.is_none())).map(String::as_str)
    }
}

fn is_host(host: &str) -> bool {
    !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
}

fn is_repository(repository: &str) -> bool {
    repository.split('/').all(|part| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    })
}
