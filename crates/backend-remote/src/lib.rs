//! A backend that is another program, which speaks the protocol of `docs/remote.md` on its stdin and stdout.
//!
//! A [`Program`] says how to start it, a [`Remote`] is the [`Backend`](reeve_backend::Backend) that drives it, and a
//! [`Registry`] remembers programs by name, so that a name is all that an environment or a request ever holds.
//!
//! It is a part of the `reeve` program, and no interface for others: what is promised is the protocol.

#![doc(hidden)]

mod components;
mod connection;
mod process;
mod program;
mod registry;
mod remote;
mod session;
mod streams;

pub use program::Program;
pub use registry::Registry;
pub use remote::Remote;
pub use session::Patience;

/// What begins the name of every remote backend, and a command on the command line.
pub const PREFIX: &str = "remote:";

/// The source of the Python program that runs a RAES backend. Its one argument is `MODULE:FACTORY`.
pub const BRIDGE: &str = include_str!("../bridge/reeve_bridge.py");
