//! The `docker` backend: containers, networks and volumes, through the Engine API alone.
//!
//! ```text
//! backend ── design       what to build, and what cannot be
//!    ├── networks         bridges on which the host has no address
//!    ├── router           one container that holds every gateway: ACLs, the way out, published ports
//!    └── node             a container for each instance: its links, files, accounts and processes
//! ```
//!
//! Nothing of Reeve's runs in a node but a few lines of `sh`. What takes `ip` or `nft` runs in a container of the
//! tools image that shares the namespace concerned, so no node ever has the right to change its links or rules.
//!
//! It is a part of the `reeve` program, and no interface for others.

#![doc(hidden)]

mod backend;
mod design;
mod engine;
mod images;
mod lab;
mod networks;
mod node;
mod recipe;
mod router;
mod settings;
mod target;
mod volumes;
mod watch;
mod wiring;

pub use backend::DockerBackend;
use reeve_blueprint::interior::Difference;

type Result<T, E = reeve_backend::Error> = std::result::Result<T, E>;
