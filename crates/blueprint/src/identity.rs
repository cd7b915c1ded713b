//! The users and groups of one node: its accounts, its `local_identity`, and stand-ins for those that it only names.

use std::collections::{BTreeMap, BTreeSet};

use reeve_backend::{
    PlannedNode,
    layout::Ids,
    model::{
        Account,
        runtime::{Count, LocalGroup, LocalUser},
    },
};

use crate::{Group, ID_COUNT, Identities, User};
use crate::{Roots, Shortfalls, given, node_path, workload::is_started};

const LOCAL: &str = "runtime-local-identity";
const NOBODY: u32 = 65_534;
const NO_LOGIN: &str = "/usr/sbin/nologin";

/// Whether a text stays one field of `/etc/passwd`.
fn is_field(text: &str) -> bool {
    !text.contains(|letter: char| letter == ':' || letter.is_control())
}

fn is_name(name: &str) -> bool {
    let is_plain = is_field(name) && !name.contains([',', '/']) && !name.starts_with(['-', '+', '#']);
    is_plain && (1..=255).contains(&name.len()) && name.trim() == name && ![".", ".."].contains(&name)
}

fn number(id: &Count) -> Option<u32> {
    id.as_ref()?.value()?.try_into().ok().filter(|id| *id < ID_COUNT)
}

/// A user as any part of the scenario describes one.
#[derive(Default)]
struct Wish<'a> {
    name: &'a str,
    group: Option<String>,
    groups: &'a [String],
    gecos: &'a str,
    home: &'a str,
    shell: &'a str,
    disabled: bool,
    no_login: bool,
}

pub(crate) struct Directory {
    ids: Ids,
    /// Several parts of a scenario may describe one user, and the first decides.
    users: BTreeMap<String, User>,
    groups: BTreeSet<String>,
    /// The users, and the groups, whose numbers the scenario wrote.
    authored: [BTreeSet<String>; 2],
}

impl Directory {
    pub(crate) fn new<'a>(node: &PlannedNode, held: impl IntoIterator<Item = &'a Identities>) -> Self {
        let mut ids = Ids::default();
        for (user, group, id) in [("root", "root", 0), ("nobody", "nogroup", NOBODY)] {
            ids.fix_user(user, id);
            ids.fix_group(group, id);
        }
        let (users, groups) = local_identity(node);
        groups.iter().for_each(|group| number(&group.gid).into_iter().for_each(|gid| ids.fix_group(&group.name, gid)));
        for user in users {
            number(&user.uid).into_iter().for_each(|uid| ids.fix_user(&user.username, uid));
            number(&user.primary_gid).into_iter().for_each(|gid| ids.fix_group(&primary_group(user, groups), gid));
        }
        for identities in held {
            identities.users.iter().for_each(|user| ids.keep_user(&user.name, user.uid));
            identities.groups.iter().for_each(|group| ids.keep_group(&group.name, group.gid));
        }
        let primaries = users.iter().filter(|it| it.primary_gid.is_some()).map(|it| primary_group(it, groups));
        let authored = [
            users.iter().filter(|it| it.uid.is_some()).map(|it| it.username.clone()).collect(),
            groups.iter().filter(|it| it.gid.is_some()).map(|it| it.name.clone()).chain(primaries).collect(),
        ];
        Self { ids, users: BTreeMap::new(), groups: ["root", "nogroup"].map(str::to_owned).into(), authored }
    }

    /// Lets each account whose `username` has changed keep its uid, and its own group's gid. Each comes with the name
    /// that it had. A name that is still declared keeps its number instead.
    pub(crate) fn follow_renames(&mut self, node: &PlannedNode, accounts: &[(Option<&str>, &Account)]) {
        let (local_users, local_groups) = local_identity(node);
        let mut users = BTreeSet::from(["root", "nobody"]);
        users.extend(accounts.iter().map(|(_, account)| account.username.as_str()));
        users.extend(local_users.iter().map(|user| user.username.as_str()));
        let mut groups = BTreeSet::from(["nogroup"]);
        groups.extend(accounts.iter().flat_map(|(_, account)| &account.groups).map(String::as_str));
        groups.extend(local_groups.iter().map(|group| group.name.as_str()));
        for user in local_users {
            groups.extend(user.supplemental_groups.iter().chain([&user.primary_group]).map(String::as_str));
        }
        for (old, account) in accounts {
            let Some(old) = old.filter(|old| !users.contains(old)) else { continue };
            self.ids.rename_user(old, &account.username);
            if !groups.contains(old) {
                self.ids.rename_group(old, &account.username);
            }
        }
    }

    /// Call it for every account before entering any, so that a group named after a user has that user's number.
    pub(crate) fn expect(&mut self, account: &Account) {
        self.ids.uid(&account.username);
    }

    pub(crate) fn account(&mut self, account: &Account, shortfalls: &mut Shortfalls<'_>) -> Option<Identities> {
        let Account { username: name, groups, home, shell, .. } = account;
        let mut entries = Identities::default();
        let wish = Wish { name, groups, home, shell, disabled: account.disabled == true, ..Wish::default() };
        self.user(&wish, &mut entries, "account", shortfalls);
        (!entries.users.is_empty()).then_some(entries)
    }

    pub(crate) fn local(&mut self, node: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Identities {
        let (users, groups) = local_identity(node);
        let ids = users.iter().flat_map(|user| [&user.uid, &user.primary_gid]).chain(groups.iter().map(|it| &it.gid));
        if ids.into_iter().any(|id| id.is_some() && number(id).is_none()) {
            shortfalls.refuse(LOCAL, format!("a node's ids end at {}", ID_COUNT - 1));
        }
        let mut entries = Identities::default();
        for user in users {
            let LocalUser { username: name, gecos, home, shell, supplemental_groups, .. } = user;
            let (group, disabled, no_login) =
                (Some(primary_group(user, groups)), user.disabled == true, user.no_login == true);
            let wish = Wish { name, group, groups: supplemental_groups, gecos, home, shell, disabled, no_login };
            self.user(&wish, &mut entries, LOCAL, shortfalls);
        }
        groups.iter().for_each(|group| self.group(&group.name, &group.members, &mut entries, LOCAL, shortfalls));
        entries
    }

    /// Refuses each user or group that the node names and nothing declares, and adds a stand-in to `entries`.
    pub(crate) fn stand_ins(
        &mut self,
        node: &PlannedNode,
        scripted: bool,
        roots: Roots<'_>,
        entries: &mut Identities,
        shortfalls: &mut Shortfalls<'_>,
    ) {
        let mut named: Vec<_> = node.node.roles.values().map(|role| ("roles", role.username.as_str(), "")).collect();
        // A feature's command may add these, and an image has its own.
        if let Some(runtime) = node.runtime().filter(|_| !scripted) {
            let started = runtime.processes.iter().filter(|it| is_started(it) && node.node.source.is_none());
            named.extend(started.map(|process| {
                let (user, group) = process.user.split_once(':').unwrap_or((&process.user, &process.group));
                ("runtime.processes.user", user, group)
            }));
            named.extend(runtime.filesystem_inventory.iter().map(|entry| {
                let user = if entry.uid.is_none() { entry.owner_user.as_str() } else { "" };
                (
                    "runtime.filesystem_inventory.owner",
                    user,
                    if entry.gid.is_none() { entry.owner_group.as_str() } else { "" },
                )
            }));
        }
        let given: Vec<_> = self.users.keys().take(5).map(String::as_str).collect();
        let given = if given.is_empty() { String::new() } else { format!(" (this node has {})", given.join(", ")) };
        let is_word = |name: &str| !name.is_empty() && name.parse::<u32>().is_err();
        for (concern, name, group) in named {
            if is_word(name) && !self.users.contains_key(name) && !["root", "nobody"].contains(&name) {
                let lack = format!("no account gives the user {name:?}{given}; its stand-in is a plain user");
                roots.unless_given(node, |image| image.users.row(name).is_some(), concern, lack, shortfalls);
                self.user(&Wish { name, ..Wish::default() }, entries, concern, shortfalls);
            }
            if is_word(group) && !self.groups.contains(group) {
                let lack = format!("no account gives the group {group:?}; its stand-in is empty");
                roots.unless_given(node, |image| image.groups.row(group).is_some(), concern, lack, shortfalls);
                self.group(group, &[], entries, concern, shortfalls);
            }
        }
    }

    fn user(&mut self, wish: &Wish<'_>, entries: &mut Identities, concern: &str, shortfalls: &mut Shortfalls<'_>) {
        let name = wish.name;
        if !is_name(name) || !wish.group.as_deref().is_none_or(is_name) {
            return shortfalls.refuse(concern, format!("{name:?} cannot be a user of /etc/passwd"));
        }
        let mut field = |authored: &str, is_sound: bool| {
            let fits = authored.is_empty() || (is_sound && is_field(authored));
            if !fits {
                shortfalls.refuse(concern, format!("{authored:?} cannot be the home, shell or full name of {name:?}"));
                return None;
            }
            given(authored)
        };
        let home = field(wish.home, wish.home.starts_with('/')).map(|home| node_path(&home).unwrap_or(home));
        let (shell, gecos) = (field(wish.shell, wish.shell.starts_with('/')), field(wish.gecos, true));
        let described = User {
            name: name.to_owned(),
            uid: self.ids.uid(name),
            authored_id: self.authored[0].contains(name),
            group: wish.group.clone().unwrap_or_else(|| if name == "nobody" { "nogroup" } else { name }.to_owned()),
            gecos: gecos.unwrap_or_default(),
            home: home.unwrap_or_else(|| if name == "root" { "/root".into() } else { format!("/home/{name}") }),
            shell: shell.unwrap_or_else(|| if wish.disabled || wish.no_login { NO_LOGIN } else { "/bin/sh" }.into()),
            disabled: wish.disabled,
        };
        let user = self.users.entry(name.to_owned()).or_insert_with(|| described.clone()).clone();
        let overruled = |authored: &str, ours: &str, theirs: &str| !authored.is_empty() && ours != theirs;
        if overruled(wish.home, &described.home, &user.home)
            || overruled(wish.shell, &described.shell, &user.shell)
            || described.disabled != user.disabled
        {
            shortfalls.disclose(concern, format!("{name:?} is as another entry for that user describes"));
        }
        self.group(&user.group, &[], entries, concern, shortfalls);
        wish.groups.iter().for_each(|group| self.group(group, &[name.to_owned()], entries, concern, shortfalls));
        entries.users.push(user);
    }

    fn group(
        &mut self,
        name: &str,
        members: &[String],
        entries: &mut Identities,
        concern: &str,
        shortfalls: &mut Shortfalls<'_>,
    ) {
        if !is_name(name) || !members.iter().all(|member| is_name(member)) {
            return shortfalls.refuse(concern, format!("{name:?}, or one of its members, cannot stand in /etc/group"));
        }
        self.groups.insert(name.to_owned());
        let (gid, authored_id) = (self.ids.gid(name), self.authored[1].contains(name));
        entries.groups.push(Group { name: name.to_owned(), gid, authored_id, members: members.to_vec() });
    }
}

fn local_identity(node: &PlannedNode) -> (&[LocalUser], &[LocalGroup]) {
    let identity = node.runtime().and_then(|runtime| runtime.local_identity.as_deref());
    identity.map_or((&[], &[]), |identity| (&identity.users, &identity.groups))
}

fn primary_group(user: &LocalUser, groups: &[LocalGroup]) -> String {
    let by_number = || groups.iter().find(|group| group.gid.is_some() && group.gid == user.primary_gid);
    given(&user.primary_group).unwrap_or_else(|| by_number().map_or(&user.username, |group| &group.name).clone())
}
