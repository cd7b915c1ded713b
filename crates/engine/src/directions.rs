//! How an operator wants one operation to go. None of it becomes part of the desired scenario.

use std::collections::BTreeMap;

use reeve_contracts::{Resource, ResourceType};
use reeve_wire::Directions;

use crate::{Desired, Error};

/// More retries than this would hold an environment for hours.
const MAX_RETRIES: u32 = 100;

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

/// The same directions by address. A target may be something that is only `held`, which deletes it.
pub(crate) fn resolve(
    mut directions: Directions,
    wanted: &[&Resource],
    held: &[&Resource],
) -> Result<Directions, Error> {
    if directions.retries.values().any(|&retries| retries > MAX_RETRIES) {
        return Err(Error::Malformed(format!("a call is retried at most {MAX_RETRIES} times")));
    }
    if directions.is_empty() {
        return Ok(directions);
    }
    let (known, wanted) = (Names::of(wanted.iter().chain(held).copied()), Names::of(wanted.iter().copied()));
    let address = |name: &String| Ok::<_, Error>(known.find(name, "resource")?.address.to_string());
    let replaceable = |name: &String| match wanted.find(name, "resource")? {
        it if it.resource_type == ResourceType::Node || it.resource_type.is_placement() => Ok(it.address.to_string()),
        it => Err(Error::Malformed(format!(
            "`{name}` is a {}, which nodes stand on; only a node or what is placed on one can be replaced",
            it.resource_type
        ))),
    };
    directions.replace = directions.replace.iter().map(replaceable).collect::<Result<_, _>>()?;
    directions.targets = directions.targets.iter().map(address).collect::<Result<_, _>>()?;
    if !directions.targets.is_empty() {
        directions.targets.extend(directions.replace.iter().cloned());
    }
    directions.timeout_ms = by_address(directions.timeout_ms, &known)?;
    directions.retries = by_address(directions.retries, &known)?;
    Ok(directions)
}

fn by_address<T>(settings: BTreeMap<String, T>, known: &Names<'_>) -> Result<BTreeMap<String, T>, Error> {
    let resolve = |(name, setting): (String, T)| match name.as_str() {
        Directions::ALL => Ok((name, setting)),
        _ => Ok((known.find(&name, "resource")?.address.to_string(), setting)),
    };
    settings.into_iter().map(resolve).collect()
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
        let distances = self.0.keys().map(|known| (strsim::osa_distance(&lower, known), known));
        let nearest = distances.min().filter(|(distance, _)| *distance <= lower.len().div_ceil(2));
        let hint = nearest.map(|(_, nearest)| format!("; the nearest is `{nearest}`")).unwrap_or_default();
        Error::Malformed(format!("there is no {kind} `{name}`{hint}"))
    }
}
