//! What Reeve remembers of one container. It is a file in the container, so it lasts exactly as long as it is true.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    sync::{Arc, PoisonError},
};

use reeve_backend::Address;
use reeve_blueprint::{Entry, Environment, Identities, Ownership};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use super::{Archive, Guest, content::Claims, features::Install, programs::Started};
use crate::{Result, design::OWN_DIRECTORY};

const FILE: &str = "/memory.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// That of every command.
    pub environment: Environment,
    /// What is masked in the node's output.
    pub secrets: BTreeSet<String>,
    pub identities: BTreeMap<Address, Identities>,
    /// The users, and the groups, that Reeve added. Any other is the image's or the node's own, and is left as it is.
    pub added: [BTreeSet<String>; 2],
    /// The password hashes that Reeve set, by user.
    pub passwords: BTreeMap<String, String>,
    pub contents: BTreeMap<Address, Claims>,
    pub features: BTreeMap<Address, Install>,
    pub inventory: Vec<Entry>,
    pub started: Option<Started>,
}

/// The memories that have been read, by container. Holding one is the right to change that container.
#[derive(Default)]
pub(crate) struct Memories(std::sync::Mutex<HashMap<String, Arc<Mutex<Option<Memory>>>>>);

impl fmt::Debug for Memories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Memories")
    }
}

impl Memories {
    fn slot(&self, container: &str) -> Arc<Mutex<Option<Memory>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(container.to_owned()).or_default().clone()
    }

    /// A new container has nothing to read.
    pub(super) async fn begin(&self, container: &str) {
        *self.slot(container).lock().await = Some(Memory::default());
    }

    pub(crate) fn forget(&self, container: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(container);
    }
}

pub(super) type Held = OwnedMappedMutexGuard<Option<Memory>, Memory>;

impl Guest<'_> {
    pub(super) async fn memory(&self) -> Result<Held> {
        let mut slot = self.lab.common.memories.slot(self.container.id()).lock_owned().await;
        if slot.is_none() {
            // If the node's root has spoilt the file, all that was placed is placed again.
            *slot = serde_json::from_str(&self.files().text(&format!("{OWN_DIRECTORY}{FILE}")).await?).ok();
        }
        Ok(OwnedMutexGuard::map(slot, Option::get_or_insert_default))
    }

    /// Changes the memory, in the container first.
    pub(super) async fn remember(&self, held: &mut Held, change: impl FnOnce(&mut Memory)) -> Result<()> {
        let mut memory = held.clone();
        change(&mut memory);
        if memory != **held {
            let text = serde_json::json!(memory).to_string();
            self.put_own(|archive, base| {
                archive.file(&format!("{base}{FILE}"), text.as_bytes(), Ownership::root(0o600))
            })
            .await?;
            **held = memory;
        }
        Ok(())
    }

    /// Writes files of Reeve's own, whose paths `pack` begins with the base that it is given.
    pub(super) async fn put_own(&self, pack: impl FnOnce(&mut Archive, &str) -> Result<()>) -> Result<()> {
        // The Engine unpacks nothing at a read-only root, so there the directory is a volume.
        let is_volume = self.container.0.host_config.as_ref().is_some_and(|host| host.readonly_rootfs == Some(true));
        let (directory, base) = if is_volume { (OWN_DIRECTORY, "") } else { ("/", OWN_DIRECTORY) };
        let mut archive = Archive::default();
        pack(&mut archive, base)?;
        self.files().put(directory, archive).await
    }
}
