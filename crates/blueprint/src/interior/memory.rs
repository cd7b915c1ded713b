//! What Reeve remembers of one container. It is a file in the container, so it lasts exactly as long as it is true.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    sync::{Arc, PoisonError},
};

use crate::{Credentials, Entry, Environment, Identities, Launch, Mask, Ownership, PATH};
use reeve_backend::Address;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, OwnedMappedMutexGuard, OwnedMutexGuard};

use super::{Archive, Interior, OWN_DIRECTORY, Result, content::Claims, features::Install, programs::Started};

const FILE: &str = "/memory.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Memory {
    /// That of every command.
    pub environment: Environment,
    /// What is masked in the node's output.
    pub secrets: BTreeSet<String>,
    pub(super) identities: BTreeMap<Address, Identities>,
    /// The users, and the groups, that Reeve added. Any other is the image's or the node's own, and is left as it is.
    pub(super) added: [BTreeSet<String>; 2],
    /// The password hashes that Reeve set, by user.
    pub(super) passwords: BTreeMap<String, String>,
    pub(super) contents: BTreeMap<Address, Claims>,
    pub(super) features: BTreeMap<Address, Install>,
    pub(super) inventory: Vec<Entry>,
    pub(super) started: Option<Started>,
}

impl Memory {
    /// The variables of a command, of which a later one wins. A node that `has_image` keeps the `PATH` of that.
    pub fn variables<'a>(
        &'a self,
        launch: &'a Launch,
        who: &'a Credentials,
        has_image: bool,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let usual = [("HOME", who.home.as_str()), ("USER", &who.name)].into_iter();
        let own = self.environment.iter().chain(&launch.environment).map(|(name, value)| (&**name, &**value));
        usual.chain((!has_image).then_some(("PATH", PATH))).chain(own)
    }

    pub fn add_secrets_to(&self, mask: &mut Mask) {
        self.secrets.iter().for_each(|secret| mask.add(secret));
    }

    pub fn masked(&self, text: &[u8]) -> Vec<u8> {
        let mut mask = Mask::default();
        self.add_secrets_to(&mut mask);
        mask.apply(text)
    }
}

/// The memories that have been read, by container. Holding one is the right to change that container.
#[derive(Default)]
pub struct Memories(std::sync::Mutex<HashMap<String, Arc<Mutex<Option<Memory>>>>>);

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
    pub async fn begin(&self, container: &str) {
        *self.slot(container).lock().await = Some(Memory::default());
    }

    pub fn forget(&self, container: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(container);
    }
}

pub type Held = OwnedMappedMutexGuard<Option<Memory>, Memory>;

impl Interior<'_> {
    pub async fn memory(&self) -> Result<Held> {
        let mut slot = self.0.memories().slot(self.0.id()).lock_owned().await;
        if slot.is_none() {
            // If the node's root has spoilt the file, all that was placed is placed again.
            *slot = serde_json::from_str(&self.0.text(&format!("{OWN_DIRECTORY}{FILE}")).await?).ok();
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
    pub async fn put_own(&self, pack: impl FnOnce(&mut Archive, &str) -> Result<()>) -> Result<()> {
        let (directory, base) = if self.0.has_read_only_root() { (OWN_DIRECTORY, "") } else { ("/", OWN_DIRECTORY) };
        let mut archive = Archive::default();
        pack(&mut archive, base)?;
        self.0.put(directory, archive).await
    }
}
