//! Reads RAES scenario files (SDL) into a checked, typed scenario.
//!
//! Nothing here does I/O: each function takes a [`Bundle`] of texts, which the crate `reeve-bundle` reads from disk.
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
//! | To | Call | It gives |
//! |---|---|---|
//! | use a scenario | [`load`] | a [`Scenario`], whose parts are the types of [`model`] |
//! | find its mistakes | [`validate`] | a [`Report`], which places each by file and line |
//! | rewrite its old spellings | [`format()`] | the new text, with its comments |
//! | rename or remove a declaration | [`transform()`] | the edited bundle |
//! | tell whether two say the same | [`digest()`] | a digest that ignores layout |

// The stages, each a module: `read` (YAML and old spellings), `decode` (into `model`), `compose` (imports),
// `semantic`, `bind` (variables) and `lint`. All work on one `tree`, which knows where each value was written.

#[doc(hidden)]
pub mod assist;
mod bind;
#[doc(hidden)]
pub mod build;
mod bundle;
mod compose;
mod declaration;
mod decode;
mod designation;
mod digest;
mod format;
mod graph;
#[doc(hidden)]
pub mod limits;
mod lint;
pub mod model;
mod name;
mod parameters;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod project;
mod read;
mod reference;
mod report;
mod rewrite;
mod scenario;
mod semantic;
#[doc(hidden)]
pub mod side_file;
mod sources;
#[doc(hidden)]
pub mod template;
mod transform;
mod tree;
mod written;

pub use bundle::Bundle;
pub use decode::{FromJson, InvalidModel, scenario_schema, side_file_schema};
pub use digest::digest;
pub use format::{Formatted, Migration, format};
pub use parameters::Parameters;
pub use report::{Place, Problem, Related, Report, Severity, Style};
pub use scenario::{Scenario, load, validate, variables};
pub use transform::{Transformed, transform};

// What only Reeve's own crates need, as with the hidden modules above.
#[doc(hidden)]
pub use self::{
    compose::{lock, registry, resolution::Resolution},
    declaration::{Declaration, Declarations},
    designation::Designations,
    reference::Section,
    written::{Explicitness, Written},
};
