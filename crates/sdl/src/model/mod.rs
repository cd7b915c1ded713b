//! The scenario language as types, starting from [`Document`].
//!
//! - A field has the name that it has in a file. One that was left out has its default: for most texts, `""`.
//! - A field that may be written as `${name}` is a [`Var`] or a [`Governed`]. In a loaded scenario it has a value.
//! - Each type serializes as RAES 5.0.0 dumps it, with every default filled in, and [`FromJson`](crate::FromJson)
//!   reads that back.
//! - A struct's `Debug` shows no field, because any of them may hold a secret.
//! - The language grows, so every type is `#[non_exhaustive]`.

mod account;
mod artifact;
mod content;
mod deployment;
mod document;
mod entity;
mod evidence;
mod feature;
mod identity;
pub(crate) mod infrastructure;
mod materialization;
mod module;
mod node;
mod objective;
mod participant;
mod profile;
mod proposition;
pub(crate) mod quantity;
mod random_value;
mod realization;
mod relationship;
pub mod runtime;
mod source;
mod stateful;
mod time;
mod timeline;
mod topology;
mod variable;
mod variation;
mod workflow;

pub use account::*;
pub use artifact::*;
pub use content::*;
pub use deployment::*;
pub use document::*;
pub use entity::*;
pub use evidence::*;
pub use feature::*;
pub use identity::*;
pub use infrastructure::*;
pub use materialization::*;
pub use module::*;
pub use node::*;
pub use objective::*;
pub use participant::*;
pub use profile::*;
pub use proposition::*;
pub use random_value::*;
pub use realization::*;
pub use relationship::*;
pub use runtime::RuntimeConfiguration;
pub use source::*;
pub use stateful::*;
pub use time::*;
pub use timeline::*;
pub use topology::*;
pub use variable::*;
pub use variation::*;
pub use workflow::*;

pub use crate::decode::{Governed, Map, Var};

/// What a file of model types needs.
pub(crate) mod prelude {
    pub(crate) use serde_json::Value as Json;

    pub(crate) use crate::{
        decode::{Check, Governed, Map, Var, defaults, pattern, record, rules::*, tagged, words},
        name::{given, has_variable, is_extension, is_identifier, is_variable},
        reference::{Section, Target},
        tree::{Tree, Value},
    };
}
