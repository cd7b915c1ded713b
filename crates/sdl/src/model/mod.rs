//! The scenario language as types. Each serializes as RAES 5.0.0 dumps it, with every default filled in.

mod document;

pub use document::*;

pub use crate::decode::{Governed, Map, Var};

/// What a file of model types needs.
mod prelude {
    pub(crate) use serde_json::Value as Json;

    pub(crate) use crate::{
        decode::{Check, Governed, Map, Var, defaults, pattern, record, rules::*, tagged, words},
        name::{has_variable, is_extension, is_identifier, is_variable},
        reference::{Section, Target},
        tree::{Tree, Value},
    };
}
