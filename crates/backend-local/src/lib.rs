//! The `local` backend: real networks, firewalls, files, accounts and processes, from Linux namespaces.

mod unsupported;

pub use unsupported::{LocalBackend, run_if_supervisor};
