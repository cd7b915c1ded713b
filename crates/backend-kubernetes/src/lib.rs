//! The `kubernetes` backend: a namespace for each environment, through the API server alone.
//!
//! ```text
//! backend ── design        what to build, and what cannot be
//!    ├── lab               the namespace, which holds the fence, and its objects
//!    ├── enforcement       whether the cluster heeds a NetworkPolicy
//!    ├── networks, volumes
//!    └── node              a pod for each instance, with its names and its policy, and a shell in it
//! ```
//!
//! All that matters is kept in the cluster, so any replica that reaches it can take an environment over.
//!
//! It is a part of the `reeve` program, and no interface for others.

#![doc(hidden)]

mod backend;
mod cluster;
mod design;
mod enforcement;
mod lab;
mod look;
mod names;
mod networks;
mod node;
mod objects;
mod pods;
mod settings;
mod target;
mod volumes;
mod watch;

pub use backend::KubernetesBackend;

type Result<T, E = reeve_backend::Error> = std::result::Result<T, E>;
