//! The uids and gids of one node.

use std::collections::{BTreeMap, BTreeSet};

const FIRST_USER: u32 = 1000;
/// Apart from the users' own groups, so that those can have their user's number.
const FIRST_GROUP: u32 = 5000;

/// The numbers of users, or of groups.
#[derive(Debug, Clone, Default)]
struct Numbers {
    by_name: BTreeMap<String, u32>,
    taken: BTreeSet<u32>,
    /// Nothing between the first number and this one is free.
    searched: u32,
}

impl Numbers {
    fn fix(&mut self, name: &str, number: u32) -> u32 {
        self.taken.insert(number);
        *self.by_name.entry(name.to_owned()).or_insert(number)
    }

    fn keep(&mut self, name: &str, number: u32) {
        if !self.taken.contains(&number) {
            self.fix(name, number);
        }
    }

    fn rename(&mut self, old: &str, new: &str) {
        if !self.by_name.contains_key(new)
            && let Some(number) = self.by_name.remove(old)
        {
            self.by_name.insert(new.to_owned(), number);
        }
    }

    fn allot(&mut self, name: &str, first: u32) -> u32 {
        if let Some(number) = self.by_name.get(name) {
            return *number;
        }
        self.searched = (self.searched.max(first)..).find(|number| !self.taken.contains(number)).unwrap_or(first);
        self.fix(name, self.searched)
    }
}

/// Gives one node's users and groups their ids: from 1000 and from 5000.
///
/// First `fix` those that are written or built in, then `keep` those that were given before, and then ask.
#[derive(Debug, Clone, Default)]
pub struct Ids {
    users: Numbers,
    groups: Numbers,
}

impl Ids {
    /// Gives a user this uid, even if another has it too. The first that is fixed for a name stands.
    pub fn fix_user(&mut self, name: &str, uid: u32) {
        self.users.fix(name, uid);
    }

    /// As [`fix_user`](Self::fix_user), for a group.
    pub fn fix_group(&mut self, name: &str, gid: u32) {
        self.groups.fix(name, gid);
    }

    /// Gives a user the uid that they had, unless it is taken.
    ///
    /// Keep even a user who is leaving, or a newcomer would inherit their files.
    pub fn keep_user(&mut self, name: &str, uid: u32) {
        self.users.keep(name, uid);
    }

    /// As [`keep_user`](Self::keep_user), for a group.
    pub fn keep_group(&mut self, name: &str, gid: u32) {
        self.groups.keep(name, gid);
    }

    /// Passes a kept uid on to the user's new name, unless that has one of its own.
    pub fn rename_user(&mut self, old: &str, new: &str) {
        self.users.rename(old, new);
    }

    /// As [`rename_user`](Self::rename_user), for a group.
    pub fn rename_group(&mut self, old: &str, new: &str) {
        self.groups.rename(old, new);
    }

    /// The uid that was fixed or kept, or else the lowest that is free.
    ///
    /// A group of the user's name gets the same number if it can, so ask for users before groups.
    pub fn uid(&mut self, name: &str) -> u32 {
        let uid = self.users.allot(name, FIRST_USER);
        self.groups.keep(name, uid);
        uid
    }

    /// The gid that was fixed or kept, or else the lowest that is free.
    pub fn gid(&mut self, name: &str) -> u32 {
        self.groups.allot(name, FIRST_GROUP)
    }
}
