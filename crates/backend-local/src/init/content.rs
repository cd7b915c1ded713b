//! The files and directories that the scenario places on a node, and the inventory that says whose they are.

use std::{
    collections::{BTreeMap, HashMap},
    mem,
    os::unix::fs::symlink,
    path::Path,
};

use reeve_blueprint::{Seen, Table};
use reeve_contracts::Address;
use rustix::fs::AtFlags;

use super::{
    files::{self, Found, Ownership},
    passwd,
    root::{Root, name_table},
};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Content, Difference, Entry, Expect},
};

/// A file or a directory that a content resource has put in place.
pub(super) struct Claim {
    /// That of a file. A directory has whatever mode it is given.
    mode: Option<u32>,
    /// A directory that was there before is not the scenario's to remove.
    removable: bool,
}

pub(super) struct Contents {
    ids: IdMap,
    serial: u64,
    /// By resource and path.
    pub claims: BTreeMap<Address, BTreeMap<String, Claim>>,
    /// How many claims each path has. Two resources may be swapping paths.
    claimants: HashMap<String, usize>,
    inventory: BTreeMap<String, Entry>,
}

impl Contents {
    pub(super) fn new(ids: IdMap, serial: u64) -> Self {
        Self { ids, serial, claims: BTreeMap::new(), claimants: HashMap::new(), inventory: BTreeMap::new() }
    }

    pub(super) fn place(&mut self, root: &mut Root, resource: &Address, contents: &[Content]) -> Result<()> {
        let wanted: HashMap<_, _> = contents.iter().map(|it| (it.path.as_str(), it.bytes.is_some())).collect();
        self.give_up(resource, |path, claim| wanted.get(path) != Some(&claim.mode.is_some()))?;
        for content @ Content { path, bytes, .. } in contents {
            let mode = bytes.as_ref().map(|_| content.mode());
            let new = || {
                *self.claimants.entry(path.clone()).or_default() += 1;
                Claim { mode, removable: mode.is_some() || Found::exactly_at(path).is_err() }
            };
            self.claims.entry(resource.clone()).or_default().entry(path.clone()).or_insert_with(new).mode = mode;
            match bytes {
                Some(bytes) => files::write(root, path, bytes, self.ownership(path, content.mode()))?,
                None => drop(files::make_directory(root, Path::new(path))?),
            }
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, resource: &Address) -> Result<()> {
        self.give_up(resource, |_, _| true)?;
        self.claims.remove(resource);
        Ok(())
    }

    /// Removes those of a resource's paths that `go`, each before the directory that it is in.
    fn give_up(&mut self, resource: &Address, go: impl Fn(&str, &Claim) -> bool) -> Result<()> {
        let Some(claims) = self.claims.get_mut(resource) else { return Ok(()) };
        let going = claims.iter().rev().filter(|(path, claim)| go(path, claim));
        for path in Vec::from_iter(going.map(|(path, _)| path.clone())) {
            let (claim, claimants) = (&claims[&path], self.claimants.entry(path.clone()).or_insert(1));
            if *claimants == 1 && claim.removable {
                files::remove(&path, if claim.mode.is_some() { AtFlags::empty() } else { AtFlags::REMOVEDIR })?;
                if path == "/etc/hosts" && Found::exactly_at(&path).is_err() {
                    symlink(name_table(self.serial), &path).doing("restore /etc/hosts")?;
                }
            }
            *claimants -= 1;
            claims.remove(&path);
        }
        Ok(())
    }

    pub(super) fn is_claimed(&self, path: &str) -> bool {
        self.claimants.get(path).is_some_and(|claims| *claims > 0)
    }

    pub(super) fn check(&self, resource: &Address, contents: &[Content]) -> Result<Difference> {
        let claims = self.claims.get(resource).ok_or_else(|| Fault::Absent("it has not been placed".into()))?;
        let difference = contents.iter().find_map(|content @ Content { path, bytes, .. }| {
            let found = if bytes.is_some() { Found::exactly_at(path) } else { Found::at(path) };
            let how = match (found, bytes) {
                _ if !claims.contains_key(path) => Some("has not been placed"),
                (Err(_), _) => Some("is missing"),
                (Ok(found), None) => (!found.metadata.is_dir()).then_some("is not a directory"),
                (Ok(found), Some(_)) if found.metadata.is_dir() => Some("is a directory"),
                (Ok(found), Some(bytes)) if !found.holds(bytes) => Some("has other bytes"),
                (Ok(found), Some(_)) => {
                    (found.ownership().mode != self.ownership(path, content.mode()).mode).then_some("has another mode")
                }
            };
            Some(format!("{path} {}", how?))
        });
        Ok(difference.or_else(|| (claims.len() > contents.len()).then(|| "an earlier version is in place".into())))
    }

    /// Root's, unless the inventory says otherwise. An owner who is gone is left for the next inventory to mend.
    fn ownership(&self, path: &str, mode: u32) -> Ownership {
        let plain = Ownership::root(mode);
        self.inventory.get(path).map_or(plain, |entry| {
            Owners::read(self.ids).apply(entry, plain).unwrap_or(Ownership::root(entry.mode.unwrap_or(mode)))
        })
    }

    /// Makes the inventory's directories and sets its owners and modes. The rest of it can only be checked.
    pub(super) fn take_inventory(&mut self, root: &mut Root, entries: &[Entry]) -> Result<()> {
        let inventory = entries.iter().map(|entry| (entry.path.clone(), entry.clone())).collect();
        let old = mem::replace(&mut self.inventory, inventory);
        for (path, claim) in self.claims.values().flatten().filter(|(it, _)| old.get(*it) != self.inventory.get(*it)) {
            if let (Some(mode), Ok(found)) = (claim.mode, Found::at(path)) {
                found.give(self.ownership(path, mode)).doing(format_args!("reset the owner of {path}"))?;
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        let owners = Owners::read(self.ids);
        for entry in entries.iter().filter(|entry| entry.expect != Expect::Absent) {
            if entry.expect == Expect::Directory {
                files::make_directory(root, Path::new(&entry.path))?;
            }
            if let Ok(found) = Found::at(&entry.path) {
                let what = format_args!("set the owner and mode of {}", entry.path);
                found.give(owners.apply(entry, found.ownership()).doing(what)?).doing(what)?;
            }
        }
        self.check_inventory(entries).map_or(Ok(()), |how| Err(Fault::Failed(how)))
    }

    pub(super) fn check_inventory(&self, entries: &[Entry]) -> Difference {
        let owners = (!entries.is_empty()).then(|| Owners::read(self.ids))?;
        entries.iter().find_map(|entry| Some(format!("{} {}", entry.path, owners.difference(entry)?)))
    }
}

/// The node's users and groups, if files can belong to them.
struct Owners(Option<(Table, Table)>);

impl Owners {
    fn read(ids: IdMap) -> Self {
        Self(ids.separates_accounts().then(|| (passwd::users(), passwd::groups())))
    }

    /// What an entry makes of a file's present ownership.
    fn apply(&self, entry: &Entry, present: Ownership) -> Result<Ownership> {
        Ok(match &self.0 {
            Some((users, groups)) => entry.ownership(present, users, groups)?,
            None => Ownership { mode: entry.mode.unwrap_or(present.mode), ..present },
        })
    }

    fn difference(&self, entry: &Entry) -> Option<&'static str> {
        let found =
            if entry.expect == Expect::Absent { Found::exactly_at(&entry.path) } else { Found::at(&entry.path) };
        let found = found.ok();
        let seen = found.as_ref().map(|found| Seen {
            is_directory: found.metadata.is_dir(),
            is_file: found.metadata.is_file(),
            size: found.metadata.len(),
            ownership: found.ownership(),
        });
        entry.difference(seen, |present| self.apply(entry, present).ok(), || found?.sha256().ok())
    }
}
