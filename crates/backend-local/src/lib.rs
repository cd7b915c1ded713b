//! The `local` backend: real networks, firewalls, files, accounts and processes, from Linux namespaces.
//!
//! ```text
//! engine ── backend ── design        what to build, and what cannot be
//!              │
//!              │          warden     stays on the host: cgroups, ports and the way out
//!              │            │
//!            client ═══ supervisor   one per environment: the router, bridges, ACLs and names
//!                           │
//!                          init      one per node: its files, accounts and processes
//! ```
//!
//! The supervisor is the calling program, executed again: see [`run_if_supervisor`]. Nodes share the host's kernel,
//! and are no boundary against hostile code.
//!
//! It is a part of the `reeve` program, and no interface for others.

#![doc(hidden)]

// A module, since rustfmt does not follow a `mod` inside `cfg_select!`.
#[cfg(target_os = "linux")]
#[path = "."]
mod system {
    pub(crate) mod backend;
    pub(crate) mod client;
    pub(crate) mod design;
    pub(crate) mod fault;
    pub(crate) mod host;
    pub(crate) mod init;
    pub(crate) mod mount;
    pub(crate) mod protocol;
    pub(crate) mod supervisor;
    pub(crate) mod sys;
    pub(crate) mod target;
    pub(crate) mod terminal;
    pub(crate) mod wait;
    pub(crate) mod warden;

    pub use self::{backend::LocalBackend, supervisor::launch::run_if_supervisor};
}

#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod system;

pub use system::*;
