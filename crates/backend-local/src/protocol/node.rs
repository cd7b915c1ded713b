//! Calls to a node's init. None of these types is `Debug` if it can hold a secret.

use std::{net::IpAddr, time::Duration};

pub(crate) use reeve_backend::{Exit, Window};
pub(crate) use reeve_blueprint::{
    Activity, Content, Delivery, Entry, Environment, Expect, Failure, Feature, Identities, Launch, Placement,
    ProgramState, Restart, Socket, Workload,
};
use reeve_contracts::Address;
use serde::{Deserialize, Serialize};

use super::Difference;

/// Each call but `Exec` is idempotent, and answers `()` unless it says otherwise.
#[derive(Serialize, Deserialize)]
pub(crate) enum NodeCall {
    /// Sets the environment of every later command, and names the values to be masked in what they write.
    SetEnvironment { environment: Environment, secrets: Vec<String> },
    /// Sets the text of `/etc/resolv.conf`, unless content has that path. With none, names are only in `/etc/hosts`.
    SetResolver(String),
    /// Answers a [`Difference`].
    CheckResolver(String),
    /// Replaces what one resource has placed on the node, and answers an `Option<Failure>`: that of a feature's
    /// command, once it has ended.
    Place(Address, Placement),
    /// Answers a [`Difference`], or `Fault::Absent` if that resource has placed nothing.
    Check(Address, Placement),
    /// Writes the files of generated artifacts.
    Deliver(Vec<Delivery>),
    /// Answers a [`Difference`].
    CheckDeliveries(Vec<Delivery>),
    /// Answers the addresses of all that is placed.
    List,
    /// Applies the inventory and brings the processes into line.
    Start(Workload),
    /// `Start` for a workload with no program. It also ends every other process, and refuses commands until a `Start`.
    Stop(Workload),
    /// Answers a [`WorkloadSight`].
    CheckWorkload(Workload, Environment, Sockets),
    /// Answers an [`Activity`].
    Activity(Sockets),
    /// Answers with the command's three pipes, and again with its [`Exit`]. Hanging up kills it.
    /// With a `terminal`, each of the three is its master.
    Exec { launch: Launch, timeout: Option<Duration>, terminal: Option<Window> },
    /// Answers with a TCP socket of the node's, for this kind of address.
    Socket(IpAddr),
    /// Answers [`Output`].
    Logs,
    /// Answers [`Output`] once there is some, and again with what is new after each byte that the caller sends.
    FollowLogs,
}

/// Each process's name with lines that it wrote.
pub(crate) type Output = Vec<(String, Vec<u8>)>;

/// Whether to read the socket tables, which takes the kernel a walk over the whole host's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sockets {
    Listed,
    Skipped,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WorkloadSight {
    pub difference: Difference,
    pub activity: Activity,
    pub os_release: String,
    pub is_stopped: bool,
}
