//! The suite's own cases, which are data: `cases/GROUP.toml`, and the scenarios that they name.

mod stage;
mod steps;

use include_dir::{Dir, File, include_dir};
use reeve_contracts::Digest;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::{
    stage::{Edition, NOTHING, SECRET, Stage, Wish},
    steps::{Has, Move, Probe, Ran},
};
use crate::Corpus;

static CASES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/cases");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Backend,
    Server,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    contract: String,
    case: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    about: String,
    /// By default, only backends.
    on: Option<Vec<Kind>>,
    #[serde(default)]
    scenarios: Vec<String>,
    /// The one of `scenarios` that no subject may skip.
    required: Option<String>,
    #[serde(default)]
    even_if_disclosed: bool,
    steps: Vec<Value>,
}

/// One case, for one scenario.
#[derive(Debug)]
pub(crate) struct Script {
    pub(crate) group: String,
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) contract: String,
    pub(crate) required: bool,
    scenario: String,
    /// Whether it runs on a subject that does not build the scenario's `subject`, and says so.
    even_if_disclosed: bool,
    pub(crate) steps: Vec<Value>,
}

pub(crate) fn scripts(kind: Kind) -> Vec<Script> {
    let mut scripts = Vec::new();
    for file in CASES.files() {
        let group = file.path().file_stem().unwrap_or_default().to_string_lossy();
        let Group { contract, case } = toml::from_slice(file.contents()).expect("the suite's own cases are valid");
        for case in case.iter().filter(|case| case.on.as_deref().unwrap_or(&[Kind::Backend]).contains(&kind)) {
            let script = |name: String, scenario: &str| Script {
                group: group.to_string(),
                name,
                about: case.about.clone(),
                contract: contract.clone(),
                required: case.required.as_deref() == Some(scenario),
                scenario: scenario.to_owned(),
                even_if_disclosed: case.even_if_disclosed,
                steps: case.steps.clone(),
            };
            match case.scenarios.as_slice() {
                [] => scripts.push(script(case.name.clone(), NOTHING)),
                [only] => scripts.push(script(case.name.clone(), only)),
                several => scripts.extend(several.iter().map(|it| script(format!("{}/{it}", case.name), it))),
            }
        }
    }
    scripts
}

fn scenario(name: &str) -> Option<&'static str> {
    CASES.get_file(format!("scenarios/{name}.sdl.yaml"))?.contents_utf8()
}

pub(crate) fn corpus() -> Corpus {
    let files = CASES.files().chain(CASES.dirs().flat_map(Dir::files));
    let contents: Vec<_> = files.map(File::contents).collect();
    Corpus::new("reeve", Some(env!("CARGO_PKG_VERSION").into()), Digest::of(&contents.join(&0)))
}
