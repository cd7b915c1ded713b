//! An error that can cross the supervisor's socket.

use std::fmt::Display;

use reeve_backend::Error;
use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Fault {
    Failed(String),
    /// The supervisor, node or user that the call names is not there.
    Absent(String),
    /// The supervisor in this directory serves an environment that is no more.
    Foreign,
    /// The supervisor has seen a higher fence than the caller's.
    Fenced,
    /// The supervisor speaks this other version of the protocol.
    Incompatible(u32),
    Host {
        message: String,
        remedy: String,
    },
    /// A node has a directory where a file must be, or the reverse.
    Obstructed(String),
}

impl Fault {
    /// Blames the host, and says what to do about it.
    pub(crate) fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self::Host { message: self.to_string(), remedy: remedy.into() }
    }

    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Absent(_) | Self::Foreign)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Failed(message) | Self::Absent(message) | Self::Obstructed(message) | Self::Host { message, .. } => {
                f.write_str(message)
            }
            Self::Foreign => f.write_str("the environment is not running"),
            Self::Incompatible(version) => {
                write!(f, "another version of Reeve built this environment (protocol {version})")
            }
            Self::Fenced => f.write_str("the environment has a newer owner"),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Failed(message) => Self::failed(message),
            Fault::Incompatible(_) => {
                Self::host(fault.to_string(), "use that version, or build it afresh with `reeve down` and `reeve up`")
                    .without_effect()
            }
            Fault::Fenced => Self::failed(fault.to_string()).without_effect(),
            Fault::Absent(_) | Fault::Foreign => Self::not_found(fault.to_string()),
            Fault::Host { message, remedy } => Self::host(message, remedy),
            Fault::Obstructed(message) => reeve_blueprint::obstructed(message),
        }
    }
}

pub(crate) trait Context<T> {
    /// `what` completes "cannot …".
    fn doing(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn doing(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Fault::Failed(format!("cannot {what}: {cause}")))
    }
}
