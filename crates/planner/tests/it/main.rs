#![allow(clippy::unwrap_used)]

mod admission;
mod authority;
mod diff;
mod gate;
mod order;
mod resources;
mod runtime;
mod sections;
mod support;
mod wire;
