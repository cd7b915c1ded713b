//! One environment's simulated resources, kept as a log of changes so that they outlive the process.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, OpenOptions},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use reeve_backend::{Intent, Presence};
use reeve_contracts::{Address, Digest, Json, ResourceType};
use serde::{Deserialize, Serialize};

use crate::offer;

const LOG_FILE: &str = "simulated-world.jsonl";

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Object {
    /// Of the intent that made it, which itself may hold secrets.
    digest: Digest,
    node: Option<Address>,
    running: bool,
}

/// An address and what is there now, if anything.
type Record = (Address, Option<Object>);

#[derive(Debug)]
pub(crate) struct World {
    directory: PathBuf,
    fence: u64,
    objects: BTreeMap<Address, Object>,
    placed_on: BTreeMap<Address, BTreeSet<Address>>,
}

fn digest(intent: &Intent) -> Digest {
    Digest::of(Json::new(&(&intent.resource.payload, &intent.inputs)).as_str().as_bytes())
}

fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}

impl World {
    pub(crate) fn open(directory: &Path, fence: u64) -> io::Result<Self> {
        let (objects, placed_on) = Default::default();
        let mut world = Self { directory: directory.to_owned(), fence, objects, placed_on };
        // A line that a crash cut short is an effect that did not happen.
        let log = unless_missing(fs::read_to_string(directory.join(LOG_FILE)))?;
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).for_each(|record| world.replay(record));
        Ok(world)
    }

    pub(crate) fn admit(&mut self, fence: u64) -> io::Result<()> {
        if fence < self.fence {
            return Err(io::Error::other("a newer engine owns it"));
        }
        // Another engine may have owned it meanwhile.
        if fence > self.fence {
            *self = Self::open(&self.directory, fence)?;
        }
        Ok(())
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.objects.keys().cloned()
    }

    pub(crate) fn has(&self, address: &str) -> bool {
        self.objects.contains_key(address)
    }

    pub(crate) fn compare(&self, intent: &Intent) -> Presence {
        match self.objects.get(&intent.resource.address) {
            None => Presence::Absent,
            Some(object) if object.digest != digest(intent) => Presence::Different("it was built otherwise".into()),
            Some(object) if !object.running => Presence::Different("it is not started".into()),
            Some(_) => Presence::Present(offer::account_of(intent)),
        }
    }

    pub(crate) fn put(&mut self, intent: &Intent) -> io::Result<()> {
        let resource = &intent.resource;
        if let Some(needed) = resource.ordering_dependencies.iter().find(|needed| !self.objects.contains_key(*needed)) {
            return Err(io::Error::other(format!("{} needs {needed}, which is not there", resource.address)));
        }
        let running = resource.resource_type != ResourceType::Node;
        let object = Object { digest: digest(intent), node: resource.placed_on().cloned(), running };
        self.record((resource.address.clone(), Some(object)))
    }

    pub(crate) fn start(&mut self, node: &Address) -> io::Result<()> {
        let object = self.objects.get(node).ok_or_else(|| io::Error::other(format!("{node} is not there")))?;
        self.record((node.clone(), Some(Object { running: true, ..object.clone() })))
    }

    pub(crate) fn remove(&mut self, address: &Address) -> io::Result<()> {
        if self.objects.contains_key(address) { self.record((address.clone(), None)) } else { Ok(()) }
    }

    pub(crate) fn erase(&mut self) -> io::Result<()> {
        (self.objects, self.placed_on) = Default::default();
        unless_missing(fs::remove_dir_all(&self.directory))
    }

    fn record(&mut self, record: Record) -> io::Result<()> {
        if self.objects.is_empty() {
            fs::create_dir_all(&self.directory)?;
        }
        // It is not kept open, since an engine may hold more worlds than it may have open files.
        let mut log = OpenOptions::new().create(true).append(true).open(self.directory.join(LOG_FILE))?;
        // The newline comes first, so that this record is whole even after one that was cut short.
        log.write_all(format!("\n{}", Json::new(&record).as_str()).as_bytes())?;
        self.replay(record);
        Ok(())
    }

    fn replay(&mut self, (address, object): Record) {
        let former_node = self.objects.remove(&address).and_then(|former| former.node);
        if let Some(placed) = former_node.and_then(|node| self.placed_on.get_mut(&node)) {
            placed.remove(&address);
        }
        let Some(object) = object else {
            for lost in self.placed_on.remove(&address).into_iter().flatten() {
                self.objects.remove(&lost);
            }
            return;
        };
        if let Some(node) = &object.node {
            self.placed_on.entry(node.clone()).or_default().insert(address.clone());
        }
        self.objects.insert(address, object);
    }
}
