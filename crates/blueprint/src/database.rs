//! Entering a scenario's users and groups in a node's tables, beside any others that are there.

use std::collections::BTreeMap;

use reeve_contracts::Address;

use crate::{Group, Identities, Table, User, passwd::members};

/// Every node has these, whatever the scenario takes away.
const BUILT_IN: [&str; 3] = ["root", "nobody", "nogroup"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Database {
    pub users: Table,
    pub groups: Table,
    pub passwords: Table,
}

impl Database {
    /// The tables that differ from `before`, in the order in which to write them.
    pub fn changes<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a Table> {
        let tables =
            [(&self.groups, &before.groups), (&self.passwords, &before.passwords), (&self.users, &before.users)];
        tables.into_iter().filter(|(now, before)| now != before).map(|(now, _)| now)
    }

    /// The home that is to be the user's own. Service accounts are often parked in one of the system's directories.
    pub fn home_of(&self, user: &User) -> Option<&str> {
        let home = self.users.row(&user.name)?[5].as_str();
        let parked = ["/", "/bin", "/dev", "/etc", "/nonexistent", "/proc", "/run", "/sbin", "/tmp", "/usr", "/var"];
        let parked_below = ["/dev/", "/proc/", "/sys/", "/usr/bin", "/usr/sbin", "/var/tmp"];
        let is_parked = parked.contains(&home) || parked_below.iter().any(|prefix| home.starts_with(prefix));
        (home.starts_with('/') && !is_parked).then_some(home)
    }

    pub fn enter(&mut self, identities: &Identities) {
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
    pub fn withdraw(&mut self, old: &Identities, placed: &BTreeMap<Address, Identities>) {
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
