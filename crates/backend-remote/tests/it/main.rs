//! Real programs on the other end: one made with the SDK, and shell scripts that misbehave.
#![allow(clippy::print_stdout, clippy::unwrap_used)]

mod misbehaving;
mod naming;
mod served;
mod support;
mod workshop;
