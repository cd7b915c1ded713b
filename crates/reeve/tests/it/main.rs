//! Tests of the real binary.
#![allow(dead_code, unused_imports, unused_macros, clippy::unwrap_used)]

mod harness;
mod layers;
#[cfg(target_os = "linux")]
mod local_network;
#[cfg(target_os = "linux")]
mod local_nodes;
