//! Whose a file is, and how it compares with its entry in the inventory.

use reeve_backend::Error;

use crate::{Entry, Expect, Id, Table, Unlisted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ownership {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
}

impl Ownership {
    pub fn root(mode: u32) -> Self {
        Self { uid: 0, gid: 0, mode }
    }
}

/// What was found at a path.
#[derive(Debug, Clone, Copy)]
pub struct Seen {
    pub is_directory: bool,
    pub is_file: bool,
    pub size: u64,
    pub ownership: Ownership,
}

/// The failure where a node has a directory in the place of a declared file, or the reverse.
///
/// Reeve removes neither, since either may hold a volume's data.
pub fn obstructed(message: String) -> Error {
    Error::failed(message).with_hint(
        "move it away with `reeve exec`; or, if it is in no volume, replace the node with `reeve reset NODE`",
    )
}

impl Entry {
    /// What the entry makes of a file's present ownership, given the node's users and groups.
    pub fn ownership(&self, present: Ownership, users: &Table, groups: &Table) -> Result<Ownership, Unlisted> {
        let resolve = |id: &Option<Id>, table: &Table, present: u32| match id {
            None => Ok(present),
            Some(Id::Number(id)) => Ok(*id),
            Some(Id::Name(name)) => table.id(name),
        };
        Ok(Ownership {
            uid: resolve(&self.owner, users, present.uid)?,
            gid: resolve(&self.group, groups, present.gid)?,
            mode: self.mode.unwrap_or(present.mode),
        })
    }

    /// How what is at the path differs. `wanted` is its [`ownership`](Self::ownership), if that could be resolved.
    pub fn difference(
        &self,
        seen: Option<Seen>,
        wanted: impl FnOnce(Ownership) -> Option<Ownership>,
        sha256: impl FnOnce() -> Option<String>,
    ) -> Option<&'static str> {
        if self.expect == Expect::Absent {
            return seen.map(|_| "exists, and is expected to be absent");
        }
        let Some(seen) = seen else { return Some("is missing") };
        let differences = [
            (self.expect == Expect::Directory && !seen.is_directory, "is not a directory"),
            (self.expect == Expect::File && !seen.is_file, "is not a file"),
            (wanted(seen.ownership) != Some(seen.ownership), "has another owner or mode than the inventory gives"),
            (self.size.is_some_and(|size| size != seen.size), "has another size than the inventory gives"),
            (self.sha256.is_some() && self.sha256 != sha256(), "has another digest than the inventory gives"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, how)| how)
    }
}
