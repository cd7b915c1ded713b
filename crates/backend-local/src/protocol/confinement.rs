//! What a node has of the host's, and what its commands may not do.

use serde::{Deserialize, Serialize};

/// None of this can change while the node lives: a process that runs keeps what it was started with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Confinement {
    /// The kernel's bits for those of the node's root, if they are not the usual ones.
    pub capabilities: Option<u64>,
    /// One that names a program wins over one that does not.
    pub process_limits: Vec<ProcessLimit>,
    pub veil: Veil,
    pub binds: Vec<HostBind>,
    /// The instance whose network namespace it shares.
    pub joins: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ProcessLimit {
    pub of: Limited,
    /// `None` is unlimited.
    pub soft: Option<u64>,
    pub hard: Option<u64>,
    /// The process that it binds, with its descendants. With none, it binds every command.
    pub program: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Limited {
    OpenFiles,
    LockedMemory,
}

impl Limited {
    pub(crate) fn resource(self) -> rustix::process::Resource {
        match self {
            Self::OpenFiles => rustix::process::Resource::Nofile,
            Self::LockedMemory => rustix::process::Resource::Memlock,
        }
    }
}

/// How commands see the node's files. The init sees them as they are, and so can always place and check them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Veil {
    pub read_only_root: bool,
    pub read_only: Vec<String>,
    pub masked: Vec<String>,
}

/// A file, directory, socket or device of the host's, and where the node sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct HostBind {
    pub source: String,
    pub target: String,
    pub read_only: bool,
}
