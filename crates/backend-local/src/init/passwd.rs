//! A node's `/etc/passwd`, `/etc/group` and `/etc/shadow`, which its own processes may edit too.

use super::{
    files::{self, Ownership},
    root::Root,
};
use crate::fault::{Fault, Result};

/// One of the three files: lines of fields, of which the first is a name.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Table {
    path: &'static str,
    mode: u32,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn users() -> Self {
        Self::read("/etc/passwd", 0o644, 7)
    }

    pub(super) fn groups() -> Self {
        Self::read("/etc/group", 0o644, 4)
    }

    pub(super) fn passwords() -> Self {
        Self::read("/etc/shadow", 0o600, 9)
    }

    /// A line with the wrong count of fields is no row.
    fn read(path: &'static str, mode: u32, width: usize) -> Self {
        let text = files::read_text(path);
        let rows = text.lines().map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>());
        Self { path, mode, rows: rows.filter(|row| row.len() == width).collect() }
    }

    pub(super) fn write(&self, root: &mut Root) -> Result<()> {
        let text: String = self.rows.iter().map(|row| row.join(":") + "\n").collect();
        files::write(root, self.path, text.as_bytes(), Ownership::root(self.mode))
    }

    pub(super) fn row(&self, name: &str) -> Option<&[String]> {
        self.rows.iter().find(|row| row[0] == name).map(Vec::as_slice)
    }

    pub(super) fn row_mut(&mut self, name: &str) -> Option<&mut [String]> {
        self.rows.iter_mut().find(|row| row[0] == name).map(Vec::as_mut_slice)
    }

    /// The row of that name, which is added with the `rest` of its fields if there is none.
    pub(super) fn row_or(&mut self, name: &str, rest: &[&str]) -> &mut [String] {
        let index = self.rows.iter().position(|row| row[0] == name).unwrap_or_else(|| {
            self.rows.push([&[name], rest].concat().into_iter().map(str::to_owned).collect());
            self.rows.len() - 1
        });
        &mut self.rows[index]
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.rows.retain(|row| row[0] != name);
    }

    /// The id of a name, or the number that stands in for one.
    pub(super) fn id(&self, name: &str) -> Result<u32> {
        let id = self.row(name).map_or(name, |row| &row[2]).parse().ok().filter(|id| *id != u32::MAX);
        id.ok_or_else(|| Fault::Absent(format!("the node's {} has no `{name}`", self.path)))
    }

    pub(super) fn row_with_id(&self, id: u32) -> Option<&[String]> {
        self.rows.iter().find(|row| row[2].parse() == Ok(id)).map(Vec::as_slice)
    }
}

pub(super) fn members(group: &[String]) -> impl Iterator<Item = &str> {
    group[3].split(',').filter(|member| !member.is_empty())
}

/// Whom a command runs as.
#[derive(Clone)]
pub(super) struct Credentials {
    pub name: String,
    pub home: String,
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Credentials {
    /// `user` is a name or a number, with or without `:GROUP`. Root needs no entry.
    pub(super) fn resolve(user: Option<&str>, group: Option<&str>) -> Result<Self> {
        let user = user.unwrap_or("0");
        let (user, group) = user.split_once(':').map_or((user, group), |(user, group)| (user, Some(group)));
        let (users, groups) = (Table::users(), Table::groups());
        let uid = users.id(user)?;
        let row = users.row(user).or_else(|| users.row_with_id(uid));
        let field = |index: usize| row.map(|row| row[index].as_str());
        let name = field(0).unwrap_or(user);
        let gid = match group {
            Some(group) => groups.id(group)?,
            None => field(3).and_then(|gid| gid.parse().ok()).unwrap_or(uid),
        };
        let joined = groups.rows.iter().filter(|row| members(row).any(|member| member == name));
        let groups = [gid].into_iter().chain(joined.filter_map(|row| row[2].parse().ok())).collect();
        Ok(Self { name: name.to_owned(), home: field(5).unwrap_or("/").to_owned(), uid, gid, groups })
    }
}
