//! A node's tables of users and groups, as they are now.

use reeve_blueprint::{Database, Table, Unlisted};

use super::files::read_text;
use crate::fault::Fault;

pub(super) fn users() -> Table {
    Table::users(&read_text(Table::USERS))
}

pub(super) fn groups() -> Table {
    Table::groups(&read_text(Table::GROUPS))
}

pub(super) fn database() -> Database {
    Database { users: users(), groups: groups(), passwords: Table::passwords(&read_text(Table::PASSWORDS)) }
}

impl From<Unlisted> for Fault {
    fn from(unlisted: Unlisted) -> Self {
        Self::Absent(unlisted.to_string())
    }
}
