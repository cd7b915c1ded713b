//! The scenario language as types. Each serializes as RAES 5.0.0 dumps it, with every default filled in.

mod account;
mod content;
mod document;
mod entity;
mod feature;
mod infrastructure;
mod module;
mod node;
mod objective;
mod proposition;
pub(crate) mod quantity;
mod random_value;
mod realization;
mod relationship;
pub mod runtime;
mod sections;
mod source;
mod stateful;
mod timeline;
mod variable;
mod workflow;

pub use account::*;
pub use content::*;
pub use document::*;
pub use entity::*;
pub use feature::*;
pub use infrastructure::*;
pub use module::*;
pub use node::*;
pub use objective::*;
pub use proposition::*;
pub use random_value::*;
pub use realization::*;
pub use relationship::*;
pub use runtime::*;
pub use sections::*;
pub use source::*;
pub use stateful::*;
pub use timeline::*;
pub use variable::*;
pub use workflow::*;

pub use crate::decode::{Governed, Map, Var};

/// What a file of model types needs.
mod prelude {
    pub(crate) use serde_json::Value as Json;

    pub(crate) use crate::{
        decode::{Check, Governed, Map, Var, defaults, pattern, record, rules::*, tagged, words},
        name::{given, has_variable, is_extension, is_identifier, is_variable},
        reference::{Section, Target},
        tree::{Tree, Value},
    };
}
