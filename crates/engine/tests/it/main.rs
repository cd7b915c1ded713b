//! The engine through its public interface, on a real SQLite store and the `sim` backend.
#![allow(clippy::unwrap_used)]

mod admission;
mod convergence;
mod cost;
mod housekeeping;
mod interruption;
mod lab;
mod patience;
mod reconciler;
mod runs;
mod secrets;
mod simulation;
mod tools;
mod whole;
