use std::{collections::BTreeMap, fmt};

use reeve_contracts::ScopeId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{BuildContext, Directions, SourceFiles};

/// A scenario with all that it needs: the body of `PUT /scenario`, `POST /scenario/preview` and `POST /plans`.
///
/// The server opens no path and fetches nothing, so what the scenario imports must be in `files`.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario {
    /// The text of the scenario file.
    pub sdl: String,
    /// The name by which messages refer to `sdl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The texts of other files, by their paths from the scenario's folder. The side file goes in `side_file`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    /// The files that content copies, by the `name` of its `source`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, SourceFiles>,
    /// What each `source.build` is built from, by the name of its node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub build_contexts: BTreeMap<String, BuildContext>,
    /// The text of `NAME.reeve.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side_file: Option<String>,
    /// Values of the scenario's variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Map<String, Value>>,
    /// Build what can be built where the backend would refuse, and disclose the rest.
    #[serde(default)]
    pub stand_in: bool,
    /// What to build on. An environment remembers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// Options for the backend, such as `image:NAME`, which maps a node's source to an image. They hold for this
    /// scenario only. `allow` is refused to every token.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub backend_options: BTreeMap<String, String>,
    /// Go on only if the environment is as it was at this snapshot revision, such as a [`Preview`](super::Preview)'s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<u64>,
    /// `POST /plans` takes none.
    #[serde(default, skip_serializing_if = "Directions::is_empty")]
    pub directions: Directions,
    /// A value that is generated `per_run` is renewed when this changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<ScopeId>,
    /// The same for `per_instantiation`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instantiation_id: Option<ScopeId>,
}

impl Scenario {
    /// A scenario of one file, with no side file and no values for its variables.
    pub fn new(sdl: impl Into<String>) -> Self {
        Self {
            sdl: sdl.into(),
            path: None,
            files: BTreeMap::new(),
            sources: BTreeMap::new(),
            build_contexts: BTreeMap::new(),
            side_file: None,
            parameters: None,
            stand_in: false,
            backend: None,
            backend_options: BTreeMap::new(),
            base_revision: None,
            directions: Directions::default(),
            run_id: None,
            instantiation_id: None,
        }
    }
}

/// Texts and parameters may hold secrets, so they are left out.
impl fmt::Debug for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scenario").field("path", &self.path).field("backend", &self.backend).finish_non_exhaustive()
    }
}
