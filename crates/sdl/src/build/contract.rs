//! One contract, whichever form it was written in.

use reeve_contracts::Digest;
use serde::{Deserialize, Deserializer, de};
use serde_json::json;

use crate::{FromJson, model::prelude::*};

/// The lists that the nested form puts under `interface`.
pub(super) const INTERFACE: [&str; 4] = ["exports", "assumptions", "guarantees", "raises"];

words! {
    pub enum Kind { Feature = "feature", Glue = "glue", Test = "test" }

    pub enum EdgeKind { Structural = "structural", Assumption = "assumption" }
}

record! {
    /// What one unit of a program must do. It serializes as the flat form.
    pub struct Contract {
        node_id: String,
        r#type: Kind = Kind::Feature,
        description?: String,
        /// A label to select it by.
        stage?: Option<String> [before(number_as_text), omit_blank()],
        /// What it uses, and so is built after. Sorted, once loaded.
        deps?: Vec<String>,
        /// What it only relies on. Sorted, once loaded.
        assumption_deps?: Vec<String> [omit_blank()],
        /// With none, its test author proposes them.
        exports?: Vec<String> [non_blank()],
        assumptions?: Vec<String>,
        guarantees?: Vec<String>,
        raises?: Vec<String>,
    }

    /// `from` depends on `to`.
    pub struct Edge {
        from: String,
        to: String,
        r#type: EdgeKind = EdgeKind::Structural,
    }
}

fn number_as_text(tree: &mut Tree) -> Result<(), String> {
    if let Value::Int(number) = tree.value {
        tree.value = Value::Text(number.to_string());
    }
    Ok(())
}

impl Contract {
    /// The same for both forms. `stage` only selects, so it is left out.
    pub fn digest(&self) -> Digest {
        Digest::of(reeve_contracts::Json::new(&Self { stage: None, ..self.clone() }).as_str().as_bytes())
    }

    pub fn nested(&self) -> Json {
        let mut nested = json!({"node_id": self.node_id, "type": self.r#type, "description": self.description});
        if let Some(stage) = &self.stage {
            nested["stage"] = json!(stage);
        }
        nested["structural_deps"] = json!(self.deps);
        nested["assumption_deps"] = json!(self.assumption_deps);
        let lists = [&self.exports, &self.assumptions, &self.guarantees, &self.raises];
        nested["interface"] = INTERFACE.into_iter().zip(lists).map(|(name, list)| (name, json!(list))).collect();
        nested
    }
}

/// Reads what it serializes as.
impl<'de> Deserialize<'de> for Contract {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Json::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
