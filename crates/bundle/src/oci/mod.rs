//! Pulls modules from OCI registries.
//!
//! Nothing is parsed before its digest is checked, and nothing is unpacked before its pins and signature are. Modules
//! are unpacked in memory only.

mod archive;
mod cache;
mod client;
mod config;

use std::{collections::HashMap, env, fmt, path::PathBuf};

use cache::Cache;
use client::Client;
use config::Config;
use reeve_contracts::Digest;
use reeve_sdl::registry::{Pulled, Wanted};
use serde::{Deserialize, de::DeserializeOwned};

const ARCHIVE_TYPE: &str = "application/vnd.raes.module.bundle.v1+tar+gzip";

/// The size of a manifest, a configuration or a list of tags.
const METADATA_BYTES: u64 = 8 << 20;
const ARCHIVE_BYTES: u64 = 128 << 20;

/// Why a module could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PullError {
    /// Trying again may help.
    #[error("the registry gave no answer: {0}")]
    Unreachable(String),
    #[error("the registry refuses access; put USER:PASSWORD@HOST in REEVE_REGISTRY_LOGIN")]
    Denied,
    #[error("the registry has no {0}")]
    Missing(String),
    #[error("it is not both locked and in the cache; `reeve lock` sees to both")]
    NotCached,
    /// It is not what a digest, a size or a signature says.
    #[error("{0}")]
    Untrusted(String),
    #[error("{0}")]
    Malformed(String),
}

/// Where pulled modules are kept, and how to log in to registries. `Debug` shows no password.
///
/// The default has no cache and no login.
#[derive(Clone, Default)]
pub struct Registries {
    cache: Cache,
    /// `USER:PASSWORD`, by registry.
    logins: HashMap<String, String>,
    is_offline: bool,
}

impl Registries {
    /// Caches in `reeve/oci` under `XDG_CACHE_HOME` or `~/.cache`, and takes each `USER:PASSWORD@HOST` that
    /// `REEVE_REGISTRY_LOGIN` has between spaces.
    pub fn from_env() -> Self {
        let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
        let logins = env::var("REEVE_REGISTRY_LOGIN").unwrap_or_default();
        let logins = logins.split_whitespace().filter_map(|login| login.rsplit_once('@'));
        Self {
            cache: Cache(caches.map(|caches| caches.join("reeve/oci"))),
            logins: logins.map(|(login, registry)| (registry.to_owned(), login.to_owned())).collect(),
            is_offline: false,
        }
    }

    /// Keeps what is pulled in `folder`, which is made when it is needed and may be deleted at any time.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Cache(Some(folder.into())), ..self }
    }

    /// Dials no registry, so only modules that are locked and cached can be had.
    #[must_use]
    pub fn offline(self) -> Self {
        Self { is_offline: true, ..self }
    }

    /// `registry` is `HOST` or `HOST:PORT`, as imports spell it. The login also goes to its token service.
    #[must_use]
    pub fn with_login(mut self, registry: &str, user: &str, password: &str) -> Self {
        self.logins.insert(registry.to_owned(), format!("{user}:{password}"));
        self
    }
}

impl fmt::Debug for Registries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registries").field("cache", &self.cache.0).finish_non_exhaustive()
    }
}

#[derive(Deserialize)]
struct Manifest {
    config: Blob,
    layers: Vec<Blob>,
}

#[derive(Deserialize)]
struct Blob {
    #[serde(rename = "mediaType", default)]
    media_type: String,
    digest: Digest,
    size: u64,
}

pub(crate) struct Puller<'a> {
    registries: &'a Registries,
    /// By a module's path. A tag is looked up once, so that all imports of it agree.
    manifests: HashMap<String, Vec<u8>>,
    files: HashMap<String, Vec<u8>>,
    /// How much more may be unpacked, for all of a scenario's modules.
    budget: u64,
}

impl<'a> Puller<'a> {
    pub(crate) fn new(registries: &'a Registries) -> Self {
        Self { registries, manifests: HashMap::new(), files: HashMap::new(), budget: archive::UNPACKED_BYTES }
    }

    pub(crate) fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    pub(crate) fn pull(&mut self, wanted: &Wanted) -> Result<Pulled, PullError> {
        let mut client = Client::new(wanted, self.registries.logins.get(&wanted.registry));
        if !self.manifests.contains_key(&wanted.path) {
            self.manifests.insert(wanted.path.clone(), self.manifest(wanted, &mut client)?);
        }
        let manifest = &self.manifests[&wanted.path];
        let (manifest_digest, Manifest { config, layers }) = (Digest::of(manifest), parse(manifest, "manifest")?);
        let archive = layers.iter().find(|layer| layer.media_type == ARCHIVE_TYPE);
        let archive = archive.ok_or_else(|| PullError::Malformed("this is not a RAES module".into()))?;
        let config = Config::parse(&self.blob(&config, METADATA_BYTES, &mut client)?)?;
        config.check_pins(wanted, archive.digest)?;
        let signer_id = config.signer(&wanted.policy, archive.digest)?;
        if !self.files.contains_key(&wanted.path) {
            let bytes = self.blob(archive, ARCHIVE_BYTES, &mut client)?;
            let files = archive::unpack(&bytes, &config.root_file, &mut self.budget)?;
            self.files.extend(files.into_iter().map(|(path, bytes)| (format!("{}{path}", wanted.path), bytes)));
        }
        Ok(Pulled { module: config.module, manifest_digest, content_digest: archive.digest, signer_id })
    }

    fn manifest(&self, wanted: &Wanted, client: &mut Client<'_>) -> Result<Vec<u8>, PullError> {
        let Some(locked) = &wanted.locked else {
            self.may_dial()?;
            let tags = client.tags()?;
            let missing = || PullError::Missing(format!("tag for the version `{}`", wanted.version));
            let manifest = client.manifest(wanted.choose(&tags).ok_or_else(missing)?)?;
            self.registries.cache.put(&manifest);
            return Ok(manifest);
        };
        let malformed = |error| PullError::Malformed(format!("the lock file's `manifest_digest` is wrong: {error}"));
        let digest = locked.manifest_digest.parse().map_err(malformed)?;
        self.verified(digest, || client.manifest(&locked.manifest_digest))
    }

    fn blob(&self, blob: &Blob, limit: u64, client: &mut Client<'_>) -> Result<Vec<u8>, PullError> {
        if blob.size > limit {
            return Err(PullError::Malformed(format!("{} is larger than {} MiB", blob.digest, limit >> 20)));
        }
        let bytes = self.verified(blob.digest, || client.blob(blob.digest, blob.size))?;
        if bytes.len() as u64 != blob.size {
            return Err(PullError::Untrusted(format!("{} has not the size that its manifest gives", blob.digest)));
        }
        Ok(bytes)
    }

    fn may_dial(&self) -> Result<(), PullError> {
        if self.registries.is_offline { Err(PullError::NotCached) } else { Ok(()) }
    }

    /// The bytes that have this digest.
    fn verified(
        &self,
        digest: Digest,
        fetch: impl FnOnce() -> Result<Vec<u8>, PullError>,
    ) -> Result<Vec<u8>, PullError> {
        if let Some(bytes) = self.registries.cache.get(digest) {
            return Ok(bytes);
        }
        self.may_dial()?;
        let bytes = fetch()?;
        if Digest::of(&bytes) != digest {
            return Err(PullError::Untrusted(format!("what the registry sent for {digest} has another digest")));
        }
        self.registries.cache.put(&bytes);
        Ok(bytes)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, PullError> {
    reeve_contracts::strict::from_slice(bytes)
        .map_err(|error| PullError::Malformed(format!("its {what} is malformed: {error}")))
}
