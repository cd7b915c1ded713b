//! Calls to a node's init. None of these types is `Debug` if it can hold a secret.

use std::{net::IpAddr, time::Duration};

use reeve_contracts::Address;
use serde::{Deserialize, Serialize};

use super::Difference;

/// Each call but `Exec` is idempotent, and answers `()` unless it says otherwise.
#[derive(Serialize, Deserialize)]
pub(crate) enum NodeCall {
    /// Sets the environment of every later command, and names the values to be masked in what they write.
    SetEnvironment { environment: Environment, secrets: Vec<String> },
    /// Replaces what one resource has placed on the node, and answers an `Option<Failure>`: that of a feature's
    /// command, once it has ended.
    Place(Address, Placement),
    /// Answers a [`Difference`], or `Fault::Absent` if that resource has placed nothing.
    Check(Address, Placement),
    /// Answers the addresses of all that is placed.
    List,
    /// Applies the inventory and brings the processes into line.
    Start(Workload),
    /// Answers a [`WorkloadSight`].
    CheckWorkload(Workload, Environment, Sockets),
    /// Answers an [`Activity`].
    Activity(Sockets),
    /// Answers with the command's three pipes, and again with its [`Exit`]. Hanging up kills it.
    Exec { launch: Launch, timeout: Option<Duration> },
    /// Answers each process's name with a line that it wrote.
    Logs,
}

/// Whether to read the socket tables, which takes the kernel a walk over the whole host's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sockets {
    Listed,
    Skipped,
}

pub(crate) type Environment = Vec<(String, String)>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Placement {
    Nothing,
    Identities(Identities),
    Content(Content),
    Feature(Feature),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identities {
    pub users: Vec<User>,
    pub groups: Vec<Group>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct User {
    pub name: String,
    pub uid: u32,
    /// One of the groups that come with it.
    pub group: String,
    pub gecos: String,
    pub home: String,
    pub shell: String,
    pub disabled: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    /// Absolute, with no `.` or `..`.
    pub path: String,
    pub sensitive: bool,
    /// A directory has none.
    pub text: Option<String>,
}

impl Content {
    /// That of a file, unless the inventory gives another.
    pub(crate) fn mode(&self) -> u32 {
        if self.sensitive { 0o600 } else { 0o644 }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub launch: Launch,
    pub timeout: Duration,
}

/// A command, and how to run it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Launch {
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
pub(crate) struct Workload {
    pub inventory: Vec<Entry>,
    pub programs: Vec<Launch>,
    pub restart: Restart,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Restart {
    #[default]
    No,
    OnFailure,
    Always,
}

/// One entry of a filesystem inventory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub path: String,
    pub expect: Expect,
    pub owner: Option<Id>,
    pub group: Option<Id>,
    pub mode: Option<u32>,
    pub size: Option<u64>,
    pub sha256: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Expect {
    Absent,
    Directory,
    File,
    Anything,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Id {
    Name(String),
    Number(u32),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WorkloadSight {
    pub difference: Difference,
    pub activity: Activity,
    pub os_release: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Activity {
    pub programs: Vec<ProgramState>,
    pub sockets: Vec<Socket>,
    /// Whether the node has no process but its init.
    pub idle: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProgramState {
    pub name: String,
    /// `None` while it runs.
    pub exit: Option<Exit>,
    pub restarts: u32,
    /// Whether the last `Start` started it.
    pub fresh: bool,
    /// Its latest bad end since the last `Start`.
    pub failure: Option<Failure>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub exit: Exit,
    /// The end of what it wrote to stderr.
    pub stderr: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Exit {
    pub(crate) const SUCCESS: Self = Self::Code(0);
}

impl From<Exit> for reeve_backend::Exit {
    fn from(exit: Exit) -> Self {
        match exit {
            Exit::Code(code) => Self::Code(code),
            Exit::Signal(signal) => Self::Signal(signal),
            Exit::TimedOut => Self::TimedOut,
        }
    }
}

/// A socket that accepts connections or datagrams.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Socket {
    Tcp(IpAddr, u16),
    Udp(IpAddr, u16),
    Unix(String),
}
