//! The users and groups that the scenario places on a node, beside any that its processes add.

use std::{collections::BTreeMap, path::Path};

use reeve_blueprint::{Database, User};
use reeve_contracts::Address;

use super::{
    files::{self, Found, Ownership},
    passwd,
    root::Root,
};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Difference, Identities},
};

pub(super) struct Accounts {
    ids: IdMap,
    pub placed: BTreeMap<Address, Identities>,
}

impl Accounts {
    pub(super) fn new(ids: IdMap) -> Self {
        Self { ids, placed: BTreeMap::new() }
    }

    pub(super) fn place(&mut self, root: &mut Root, resource: &Address, wanted: Option<Identities>) -> Result<()> {
        let before = passwd::database();
        let mut database = before.clone();
        let old = self.placed.remove(resource).unwrap_or_default();
        self.placed.extend(wanted.map(|wanted| (resource.clone(), wanted)));
        database.withdraw(&old, &self.placed);
        let new = self.placed.get(resource);
        new.into_iter().for_each(|new| database.enter(new));
        for table in database.changes(&before) {
            files::write(root, table.path, table.text().as_bytes(), Ownership::root(table.mode))?;
        }
        new.into_iter().flat_map(|new| &new.users).try_for_each(|user| self.make_home(root, &database, user))
    }

    pub(super) fn check(&self, resource: &Address, wanted: &Identities) -> Result<Difference> {
        let placed = self.placed.get(resource).ok_or_else(|| Fault::Absent("it has not been placed".into()))?;
        let found = passwd::database();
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
            .and_then(|found| found.give(Ownership { uid, gid, ..found.ownership() }))
            .doing(format_args!("give {home} to `{}`", user.name))
    }
}
