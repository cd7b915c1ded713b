//! A backend that makes a directory for each node and network, and puts a node's content in it.
//!
//!     reeve up lab.sdl.yaml --backend remote:reeve-example-directories

use std::{
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
    process::ExitCode,
};

use reeve_backend::{
    Address, Backend, Change, Error, Holding, Intent, Observed, Offer, Prepared, Presence, Proposal, Realized,
    Resource, ResourceType, Scope, Shortfall, Target, Waiver, async_trait, planned_content, tokio::fs,
};

fn main() -> ExitCode {
    reeve_backend::serve(|_options| Ok(Directories))
}

struct Directories;

#[async_trait]
impl Backend for Directories {
    fn target(&self) -> Target {
        let offer = Offer::new("directories", env!("CARGO_PKG_VERSION"), "x-example:directory");
        offer.content_types(["file", "directory"]).build().expect("RAES knows these terms")
    }

    /// Says, before anything is made, what will not be.
    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let mut prepared = Prepared::default();
        for resource in proposal.wanted.iter().map(|wanted| &wanted.resource) {
            let waiver = |concern, reason| Waiver::new(&resource.address, concern, reason);
            prepared.shortfalls.extend(match Entry::of(scope, resource)? {
                Some(Entry::Root(_)) => {
                    Some(Shortfall::Disclosed(waiver("machine", "it is one directory; nothing runs")))
                }
                Some(Entry::Directory(_) | Entry::File(..)) => None,
                None => {
                    Some(Shortfall::Refused(waiver("content", "only text and directories at plain paths are placed")))
                }
            });
        }
        Ok(prepared)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        scope.claim()?;
        let entry = Entry::of(scope, &change.intent.resource)?;
        for earlier in change.previous.iter().flat_map(Holding::intents) {
            if let Some(moved) = Entry::of(scope, &earlier.resource)?.filter(|earlier| Some(earlier) != entry.as_ref())
            {
                moved.remove().await.map_err(failed)?;
            }
        }
        if let Some(entry) = entry {
            entry.make().await.map_err(failed)?;
        }
        Ok(Realized::default())
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        scope.claim()?;
        for intent in holding.intents() {
            if let Some(entry) = Entry::of(scope, &intent.resource)? {
                entry.remove().await.map_err(failed)?;
            }
        }
        Ok(())
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        let matches = match Entry::of(scope, &intent.resource) {
            Ok(Some(entry)) => entry.matches().await,
            Ok(None) => Ok(true),
            Err(error) => Err(io::Error::other(error)),
        };
        Observed::from(match matches {
            Ok(true) => Presence::Present(Realized::default()),
            Ok(false) => Presence::Different("something else is at its path".into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Presence::Absent,
            Err(error) => Presence::Unknown(error.to_string()),
        })
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        let mut entries = match fs::read_dir(&scope.directory).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(failed)?,
        };
        let mut roots = Vec::new();
        while let Some(entry) = entries.next_entry().await.map_err(failed)? {
            roots.extend(entry.file_name().to_str().and_then(|name| name.parse().ok()));
        }
        Ok(roots)
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        scope.claim()?;
        fs::remove_dir_all(&scope.directory).await.map_err(failed)
    }
}

/// What a resource is on disk.
#[derive(PartialEq)]
enum Entry {
    /// A node or a network, named by its address.
    Root(PathBuf),
    Directory(PathBuf),
    File(PathBuf, String),
}

impl Entry {
    /// `None` for what this backend does not build.
    fn of(scope: &Scope, resource: &Resource) -> Result<Option<Self>, Error> {
        let root = |address: &Address| scope.directory.join(address.as_str());
        let content = match resource.resource_type {
            ResourceType::Node | ResourceType::Network => return Ok(Some(Self::Root(root(&resource.address)))),
            ResourceType::ContentPlacement => planned_content(resource)?,
            _ => return Ok(None),
        };
        // A path with `..` could lead out of its node.
        let inside = |path: &str| {
            let path = Path::new(path).strip_prefix("/").ok().filter(|path| path.file_name().is_some())?;
            path.components().all(|part| matches!(part, Component::Normal(_))).then(|| root(&content.node).join(path))
        };
        let spec = &content.spec;
        Ok(match spec.r#type.as_str() {
            _ if spec.source.is_some() || spec.text_from.is_some() => None,
            "file" => inside(&spec.path).map(|path| Self::File(path, spec.text.clone().unwrap_or_default())),
            "directory" => inside(&spec.destination).map(Self::Directory),
            _ => None,
        })
    }

    async fn make(&self) -> io::Result<()> {
        match self {
            Self::Root(path) | Self::Directory(path) => fs::create_dir_all(path).await,
            Self::File(path, text) => {
                fs::create_dir_all(path.parent().unwrap_or(path)).await?;
                fs::write(path, text).await
            }
        }
    }

    async fn matches(&self) -> io::Result<bool> {
        match self {
            Self::Root(path) | Self::Directory(path) => Ok(fs::metadata(path).await?.is_dir()),
            Self::File(path, text) => Ok(fs::read(path).await? == text.as_bytes()),
        }
    }

    /// That it is already gone is success. A directory that still holds other content stays.
    async fn remove(&self) -> io::Result<()> {
        let removed = match self {
            Self::Root(path) => fs::remove_dir_all(path).await,
            Self::Directory(path) => fs::remove_dir(path).await,
            Self::File(path, _) => fs::remove_file(path).await,
        };
        match removed {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => Ok(()),
            removed => removed,
        }
    }
}

fn failed(error: io::Error) -> Error {
    Error::failed(error.to_string())
}

#[test]
fn conforms() {
    reeve_conformance::assert_conforms(Directories);
}
