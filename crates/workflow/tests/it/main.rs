//! The machines through their public interface, on compiled scenarios and in a world with a clock of its own.
#![allow(clippy::unwrap_used)]

mod conditions;
mod objectives;
mod propositions;
mod random;
mod timeline;
mod workflows;
mod world;
