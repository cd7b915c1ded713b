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

#[cfg(target_os = "linux")]
mod backend;
#[cfg(target_os = "linux")]
mod client;
#[cfg(target_os = "linux")]
mod design;
#[cfg(target_os = "linux")]
mod fault;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod init;
#[cfg(target_os = "linux")]
mod mount;
#[cfg(target_os = "linux")]
mod protocol;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod sys;
#[cfg(target_os = "linux")]
mod target;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(target_os = "linux")]
mod wait;
#[cfg(target_os = "linux")]
mod warden;

#[cfg(target_os = "linux")]
pub use self::{backend::LocalBackend, supervisor::launch::run_if_supervisor};

#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(not(target_os = "linux"))]
pub use self::unsupported::{LocalBackend, run_if_supervisor};
