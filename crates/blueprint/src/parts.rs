//! The plain parts that a design is made of. Those that can hold a secret are not `Debug`.
#![allow(missing_debug_implementations)]

use std::time::Duration;

use ipnet::IpNet;
use reeve_backend::{
    Blob, Exit,
    layout::{Link, View},
};
use reeve_contracts::Address;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NetworkSpec {
    pub resource: Address,
    pub name: String,
    /// The router's address, with the network's prefix.
    pub gateway: IpNet,
}

/// One instance of a node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InstanceDesign {
    pub name: String,
    pub shape: Shape,
    pub links: Vec<Link>,
    pub down: crate::Down,
    pub view: View,
}

/// What cannot change while a node lives.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub hostname: String,
    pub mounts: Vec<Mount>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub target: String,
    pub source: MountSource,
    pub read_only: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum MountSource {
    Tmpfs {
        options: Vec<String>,
    },
    Volume(Address),
    /// Room for the files of one [`Delivery`].
    Artifact,
}

pub type Environment = Vec<(String, String)>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Placement {
    Nothing,
    Identities(Identities),
    /// A directory comes before what is in it.
    Content(Vec<Content>),
    Feature(Feature),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identities {
    pub users: Vec<User>,
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    /// Whether the scenario wrote the number. One that Reeve chose gives way to an image's.
    pub authored_id: bool,
    /// One of the groups that come with it.
    pub group: String,
    pub gecos: String,
    pub home: String,
    pub shell: String,
    pub disabled: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub authored_id: bool,
    pub members: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// Absolute, with no `.` or `..`.
    pub path: String,
    pub sensitive: bool,
    pub executable: bool,
    /// A directory has none.
    pub bytes: Option<Blob>,
    /// What is masked in the node's output.
    pub secrets: Vec<String>,
}

impl Content {
    /// That of a file, unless the inventory gives another.
    pub fn mode(&self) -> u32 {
        (if self.executable { 0o755 } else { 0o644 }) & if self.sensitive { 0o700 } else { 0o777 }
    }
}

/// The outputs of an artifact that one consumer gets as files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// The target of the read-only mount that they lie in. With none, they are among the node's own files.
    pub mount: Option<String>,
    /// An owner that the node does not have yet is root.
    pub files: Vec<(Entry, Blob)>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    pub launch: Launch,
    pub timeout: Duration,
}

/// A command, and how to run it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// What logs and errors call it.
    pub name: String,
    pub argv: Vec<String>,
    pub user: Option<String>,
    pub group: Option<String>,
    pub directory: Option<String>,
    /// On top of the node's.
    pub environment: Environment,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    pub inventory: Vec<Entry>,
    pub programs: Vec<Launch>,
    pub restart: Restart,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Restart {
    #[default]
    No,
    OnFailure,
    Always,
}

impl Restart {
    /// Whether a process that ended so is started again.
    pub fn follows(self, exit: Exit) -> bool {
        self == Self::Always || (self == Self::OnFailure && exit != Exit::SUCCESS)
    }
}

/// One entry of a filesystem inventory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub expect: Expect,
    pub owner: Option<Id>,
    pub group: Option<Id>,
    pub mode: Option<u32>,
    pub size: Option<u64>,
    pub sha256: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expect {
    Absent,
    Directory,
    File,
    Anything,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Id {
    Name(String),
    Number(u32),
}
