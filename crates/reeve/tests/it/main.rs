//! Tests of the real binary.
#![allow(clippy::print_stderr, clippy::unwrap_used)]

mod authoring;
mod building;
mod engine;
mod harness;
mod layers;
#[cfg(target_os = "linux")]
mod local_network;
#[cfg(target_os = "linux")]
mod local_nodes;
mod nodes;
mod remote;
mod serving;
mod stateless;
mod streams;
