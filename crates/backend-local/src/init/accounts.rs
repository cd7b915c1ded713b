//! The users and groups that the scenario places on a node, beside any that its processes add.

use std::{collections::BTreeMap, path::Path};

use reeve_contracts::Address;

use super::{
    files::{self, Found, Ownership},
    passwd::{Table, members},
    root::Root,
};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Difference, Group, Identities, User},
};

/// Every node has these, whatever the scenario takes away.
const BUILT_IN: [&str; 3] = ["root", "nobody", "nogroup"];

pub(super) struct Accounts {
    ids: IdMap,
    pub placed: BTreeMap<Address, Identities>,
}

impl Accounts {
    pub(super) fn new(ids: IdMap) -> Self {
        Self { ids, placed: BTreeMap::new() }
    }

    pub(super) fn place(&mut self, root: &mut Root, resource: &Address, wanted: Option<Identities>) -> Result<()> {
        let before = Database::read();
        let mut database = before.clone();
        let old = self.placed.remove(resource).unwrap_or_default();
        self.placed.extend(wanted.map(|wanted| (resource.clone(), wanted)));
        database.withdraw(&old, &self.placed);
        let new = self.placed.get(resource);
        new.into_iter().for_each(|new| database.enter(new));
        database.write_changes(&before, root)?;
        new.into_iter().flat_map(|new| &new.users).try_for_each(|user| self.make_home(root, &database, user))
    }

    pub(super) fn check(&self, resource: &Address, wanted: &Identities) -> Result<Difference> {
        let placed = self.placed.get(resource).ok_or_else(|| Fault::Absent("it has not been placed".into()))?;
        let found = Database::read();
        let mut mended = found.clone();
        mended.enter(wanted);
        let homeless = |user: &User| found.home_of(user).is_some_and(|home| Found::at(home).is_err());
        Ok(if placed != wanted || mended != found {
            Some("its entries in /etc/passwd, /etc/group or /etc/shadow differ".into())
        } else {
            wanted.users.iter().find(|user| homeless(user)).map(|user| format!("`{}` has no home", user.name))
        })
    }

    fn make_home(&self, root: &mut Root, database: &Database, user: &User) -> Result<()> {
        let Some(home) = database.home_of(user) else { return Ok(()) };
        files::make_directory(root, Path::new(home))?;
        if !self.ids.separates_accounts() {
            return Ok(());
        }
        let (uid, gid) = (database.users.id(&user.name)?, database.groups.id(&user.group)?);
        Found::at(home)
            .and_then(|found| found.give(Ownership { uid, gid, ..Ownership::of(&found.metadata) }))
            .doing(format_args!("give {home} to `{}`", user.name))
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Database {
    users: Table,
    groups: Table,
    passwords: Table,
}

impl Database {
    fn read() -> Self {
        Self { users: Table::users(), groups: Table::groups(), passwords: Table::passwords() }
    }

    fn write_changes(&self, before: &Self, root: &mut Root) -> Result<()> {
        let tables =
            [(&self.groups, &before.groups), (&self.passwords, &before.passwords), (&self.users, &before.users)];
        tables.into_iter().filter(|(now, before)| now != before).try_for_each(|(now, _)| now.write(root))
    }

    /// The home that is to be the user's own. Service accounts are often parked in one of the system's directories.
    fn home_of(&self, user: &User) -> Option<&str> {
        let home = self.users.row(&user.name)?[5].as_str();
        let parked = ["/", "/bin", "/dev", "/etc", "/nonexistent", "/proc", "/run", "/sbin", "/tmp", "/usr", "/var"];
        let parked_below = ["/dev/", "/proc/", "/sys/", "/usr/bin", "/usr/sbin", "/var/tmp"];
        let is_parked = parked.contains(&home) || parked_below.iter().any(|prefix| home.starts_with(prefix));
        (home.starts_with('/') && !is_parked).then_some(home)
    }

    fn enter(&mut self, identities: &Identities) {
        identities.groups.iter().for_each(|group| self.enter_group(group));
        identities.users.iter().for_each(|user| self.enter_user(user));
    }

    fn enter_group(&mut self, group: &Group) {
        let row = self.groups.row_or(&group.name, &["x", "", ""]);
        row[2] = group.gid.to_string();
        let missing = group.members.iter().map(String::as_str).filter(|name| members(row).all(|known| known != *name));
        row[3] = members(row).chain(missing).collect::<Vec<_>>().join(",");
    }

    fn enter_user(&mut self, user: &User) {
        let gid = self.groups.row(&user.group).map(|row| row[2].clone()).unwrap_or_default();
        let row = self.users.row_or(&user.name, &["x", "", "", "", "", ""]);
        row[2..].clone_from_slice(&[
            user.uid.to_string(),
            gid,
            user.gecos.clone(),
            user.home.clone(),
            user.shell.clone(),
        ]);
        // The password is locked, and stays whatever the node makes it. Day 1 is the customary date of expiry.
        let row = self.passwords.row_or(&user.name, &["!", "", "", "", "", "", "", ""]);
        row[7] = if user.disabled { "1" } else { "" }.to_owned();
    }

    /// Takes out what `old` entered and nothing that is `placed` still wants.
    fn withdraw(&mut self, old: &Identities, placed: &BTreeMap<Address, Identities>) {
        for user in old.users.iter().filter(|user| !BUILT_IN.contains(&user.name.as_str())) {
            if placed.values().flat_map(|other| &other.users).all(|other| other.name != user.name) {
                self.users.remove(&user.name);
                self.passwords.remove(&user.name);
            }
        }
        for group in &old.groups {
            let claims: Vec<_> =
                placed.values().flat_map(|other| &other.groups).filter(|other| other.name == group.name).collect();
            let lists = |group: &Group, name: &str| group.members.iter().any(|member| member == name);
            if claims.is_empty() && !BUILT_IN.contains(&group.name.as_str()) {
                self.groups.remove(&group.name);
            } else if let Some(row) = self.groups.row_mut(&group.name) {
                let stays = |name: &&str| !lists(group, name) || claims.iter().any(|claim| lists(claim, name));
                row[3] = members(row).filter(stays).collect::<Vec<_>>().join(",");
            }
        }
    }
}
