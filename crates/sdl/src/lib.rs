//! Reads RAES scenario files (SDL) into a checked, typed scenario.
//!
//! Nothing here does I/O.
#![allow(dead_code, unused_imports, unused_macros)]

mod decode;
mod graph;
pub mod model;
mod name;
mod reference;
mod report;
mod semantic;
mod tree;

pub use decode::{FromJson, InvalidModel};
pub use reference::Section;
