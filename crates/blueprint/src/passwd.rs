//! A node's `/etc/passwd`, `/etc/group` and `/etc/shadow`, which its own processes may edit too.

/// A name that a node's table lacks.
#[derive(Debug, thiserror::Error)]
#[error("the node's {path} has no `{name}`")]
pub struct Unlisted {
    path: &'static str,
    name: String,
}

/// One of the three files: lines of fields, of which the first is a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    pub path: &'static str,
    /// The mode of a new file.
    pub mode: u32,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub const USERS: &str = "/etc/passwd";
    pub const GROUPS: &str = "/etc/group";
    pub const PASSWORDS: &str = "/etc/shadow";

    pub fn users(text: &str) -> Self {
        Self::parse(Self::USERS, 0o644, 7, text)
    }

    pub fn groups(text: &str) -> Self {
        Self::parse(Self::GROUPS, 0o644, 4, text)
    }

    pub fn passwords(text: &str) -> Self {
        Self::parse(Self::PASSWORDS, 0o600, 9, text)
    }

    /// A line with the wrong count of fields is no row.
    fn parse(path: &'static str, mode: u32, width: usize, text: &str) -> Self {
        let rows = text.lines().map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>());
        Self { path, mode, rows: rows.filter(|row| row.len() == width).collect() }
    }

    pub fn text(&self) -> String {
        self.rows.iter().map(|row| row.join(":") + "\n").collect()
    }

    pub fn row(&self, name: &str) -> Option<&[String]> {
        self.rows.iter().find(|row| row[0] == name).map(Vec::as_slice)
    }

    pub(crate) fn row_mut(&mut self, name: &str) -> Option<&mut [String]> {
        self.rows.iter_mut().find(|row| row[0] == name).map(Vec::as_mut_slice)
    }

    /// The row of that name, which is added with the `rest` of its fields if there is none.
    pub(crate) fn row_or(&mut self, name: &str, rest: &[&str]) -> &mut [String] {
        let index = self.rows.iter().position(|row| row[0] == name).unwrap_or_else(|| {
            self.rows.push([&[name], rest].concat().into_iter().map(str::to_owned).collect());
            self.rows.len() - 1
        });
        &mut self.rows[index]
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.rows.retain(|row| row[0] != name);
    }

    /// The id of a name, or the number that stands in for one.
    pub fn id(&self, name: &str) -> Result<u32, Unlisted> {
        let id = self.row(name).map_or(name, |row| &row[2]).parse().ok().filter(|id| *id != u32::MAX);
        id.ok_or_else(|| Unlisted { path: self.path, name: name.to_owned() })
    }

    pub(crate) fn row_with_id(&self, id: u32) -> Option<&[String]> {
        self.rows.iter().find(|row| row[2].parse() == Ok(id)).map(Vec::as_slice)
    }
}

pub(crate) fn members(group: &[String]) -> impl Iterator<Item = &str> {
    group[3].split(',').filter(|member| !member.is_empty())
}

/// Whom a command runs as.
#[derive(Debug, Clone)]
pub struct Credentials {
    pub name: String,
    pub home: String,
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Credentials {
    /// `user` is a name or a number, with or without `:GROUP`. Root needs no entry.
    pub fn resolve(users: &Table, groups: &Table, user: Option<&str>, group: Option<&str>) -> Result<Self, Unlisted> {
        let user = user.unwrap_or("0");
        let (user, group) = user.split_once(':').map_or((user, group), |(user, group)| (user, Some(group)));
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
