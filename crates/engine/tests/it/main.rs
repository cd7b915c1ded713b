//! The engine through its public interface, on a real SQLite store and the `sim` backend.
#![allow(clippy::unwrap_used)]

mod admission;
mod components;
mod convergence;
mod cost;
mod episodes;
mod gate;
#[path = "../../../store/tests/it/home.rs"]
#[allow(dead_code)]
mod home;
mod housekeeping;
mod interruption;
mod lab;
mod outages;
mod patience;
mod reconciler;
mod runs;
mod secrets;
mod simulation;
mod tools;
mod whole;
