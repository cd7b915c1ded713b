//! Reads RAES scenario files (SDL) into a checked, typed scenario.
//!
//! Nothing here does I/O.
//!
//! ```
//! use reeve_sdl::{Bundle, Parameters};
//!
//! let bundle = Bundle::from_text("{name: lab, nodes: {web: {type: compute}}}");
//! let scenario = reeve_sdl::load(&bundle, &Parameters::new())?;
//! assert!(!scenario.nodes["web"].is_switch());
//! # Ok::<(), reeve_sdl::Report>(())
//! ```
//!
//! The stages, each a module: `read` (YAML and old spellings), `decode` (into [`model`]), `compose` (imports),
//! `semantic`, `bind` (variables) and `lint`. All work on one `tree`, which knows where each value was written.

pub mod assist;
mod bind;
pub mod build;
mod bundle;
mod compose;
mod declaration;
mod decode;
mod designation;
mod digest;
mod format;
mod graph;
pub mod limits;
mod lint;
pub mod model;
mod name;
mod parameters;
pub mod pipeline;
pub mod project;
mod read;
mod reference;
mod report;
mod rewrite;
mod scenario;
mod semantic;
pub mod side_file;
mod sources;
pub mod template;
mod transform;
mod tree;
mod written;

pub use bundle::Bundle;
pub use compose::{lock, registry, resolution::Resolution};
pub use declaration::{Declaration, Declarations};
pub use decode::{FromJson, InvalidModel, scenario_schema, side_file_schema};
pub use designation::Designations;
pub use digest::digest;
pub use format::{Formatted, Migration, format};
pub use parameters::Parameters;
pub use reference::Section;
pub use report::{Place, Problem, Related, Report, Severity, Style};
pub use scenario::{Scenario, load, validate, variables};
pub use transform::{Transformed, transform};
pub use written::{Explicitness, Written};
