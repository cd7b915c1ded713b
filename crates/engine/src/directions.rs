//! How an operator wants one operation to go. None of it becomes part of the desired scenario.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use reeve_contracts::{Resource, ResourceType};
use serde::{Deserialize, Serialize};

use crate::{Desired, Error};

/// Each resource is named as in its scenario (`web`), with its kind (`node.web`), or by its address.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Directions {
    /// If there are any, only these are changed, with what they need and what is placed on them.
    pub targets: BTreeSet<String>,
    /// Nodes, and things placed on nodes, to delete and make again though nothing is wrong with them.
    pub replace: BTreeSet<String>,
    /// How long one backend call may take. A node's entry covers what is placed on it, and [`ALL`](Self::ALL) the rest.
    pub timeouts: BTreeMap<String, Duration>,
    /// How often a call that fails is made again, keyed as `timeouts` is.
    pub retries: BTreeMap<String, u32>,
}

/// A scenario, and how to go about it this once.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Order {
    pub desired: Desired,
    pub directions: Directions,
}

impl Order {
    pub fn new(desired: Desired, directions: Directions) -> Self {
        Self { desired, directions }
    }
}

impl From<Desired> for Order {
    fn from(desired: Desired) -> Self {
        Self::new(desired, Directions::default())
    }
}

impl Directions {
    /// The key that stands for every resource that has no entry of its own.
    pub const ALL: &str = "*";
    /// More retries than this would hold an environment for hours.
    pub const MAX_RETRIES: u32 = 100;

    /// Whether they change which work is done, and not only how patiently.
    pub(crate) fn pick_resources(&self) -> bool {
        !self.targets.is_empty() || !self.replace.is_empty()
    }

    /// The same directions by address. A target may be something that is only `held`, which deletes it.
    pub(crate) fn resolve(self, wanted: &[&Resource], held: &[&Resource]) -> Result<Self, Error> {
        if self.retries.values().any(|&retries| retries > Self::MAX_RETRIES) {
            return Err(Error::Malformed(format!("a call is retried at most {} times", Self::MAX_RETRIES)));
        }
        if self == Self::default() {
            return Ok(self);
        }
        let (known, wanted) = (Names::of(wanted.iter().chain(held).copied()), Names::of(wanted.iter().copied()));
        let address = |name: String| Ok::<_, Error>(known.find(&name, "resource")?.address.to_string());
        let key = |name: String| if name == Self::ALL { Ok(name) } else { address(name) };
        let replaceable = |name: String| match wanted.find(&name, "resource")? {
            it if it.resource_type == ResourceType::Node || it.resource_type.is_placement() => {
                Ok(it.address.to_string())
            }
            it => Err(Error::Malformed(format!(
                "`{name}` is a {}, which nodes stand on; only a node or what is placed on one can be replaced",
                it.resource_type
            ))),
        };
        let replace: BTreeSet<_> = self.replace.into_iter().map(replaceable).collect::<Result<_, _>>()?;
        let mut targets: BTreeSet<_> = self.targets.into_iter().map(address).collect::<Result<_, _>>()?;
        if !targets.is_empty() {
            targets.extend(replace.iter().cloned());
        }
        Ok(Self {
            targets,
            replace,
            timeouts: self.timeouts.into_iter().map(|(at, it)| Ok((key(at)?, it))).collect::<Result<_, Error>>()?,
            retries: self.retries.into_iter().map(|(at, it)| Ok((key(at)?, it))).collect::<Result<_, Error>>()?,
        })
    }
}

/// Resources under each name that they go by.
pub(crate) struct Names<'a>(BTreeMap<&'a str, Vec<&'a Resource>>);

impl<'a> Names<'a> {
    pub(crate) fn of(resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut names = BTreeMap::<_, Vec<&Resource>>::new();
        for resource in resources {
            let tails = std::iter::successors(Some(resource.address.as_str()), |name| Some(name.split_once('.')?.1));
            for name in tails.take(3) {
                let bearers = names.entry(name).or_default();
                if bearers.iter().all(|bearer| bearer.address != resource.address) {
                    bearers.push(resource);
                }
            }
        }
        Self(names)
    }

    /// A name that a node shares with something else means the node.
    pub(crate) fn find(&self, name: &str, kind: &str) -> Result<&'a Resource, Error> {
        let bearers = self.0.get(name).ok_or_else(|| self.unknown(name, kind))?;
        match (bearers.iter().find(|bearer| bearer.resource_type == ResourceType::Node), bearers.as_slice()) {
            (Some(one), _) | (None, [one]) => Ok(one),
            (None, several) => {
                let addresses: Vec<_> = several.iter().map(|bearer| bearer.address.as_str()).collect();
                Err(Error::Malformed(format!("`{name}` could be {}; give the address", addresses.join(" or "))))
            }
        }
    }

    fn unknown(&self, name: &str, kind: &str) -> Error {
        let name: String = name.chars().take(128).collect();
        let lower = name.to_lowercase();
        let nearest = self.0.keys().min_by_key(|known| strsim::osa_distance(&lower, known));
        let hint = nearest.map(|nearest| format!("; the nearest is `{nearest}`")).unwrap_or_default();
        Error::Malformed(format!("there is no {kind} `{name}`{hint}"))
    }
}
