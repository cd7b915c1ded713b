//! The scenario and project of a workshop: the built-in files, and the user's in place of any of the same name.

use std::collections::BTreeMap;

use reeve_sdl::{Bundle, side_file::SideFile};
use serde_json::{Value, json};

pub(crate) const PIPELINE: &str = "contract-build";

macro_rules! built_in {
    ($($path:literal),+ $(,)?) => { [$(($path, include_str!(concat!("../project/", $path)))),+] };
}

const FILES: [(&str, &str); 6] = built_in![
    "agents/builder.agent.yaml",
    "agents/test-author.agent.yaml",
    "contracts/contract-answer.contract.yaml",
    "contracts/contract-verdict.contract.yaml",
    "pipelines/contract-build.pipeline.yaml",
    "scripts/contract-stages.py",
];

pub(crate) fn workshop(side_file: &SideFile, own: &BTreeMap<String, String>) -> Bundle {
    let settings = json!({"project": side_file.project, "model": side_file.model, "budget": side_file.build.budget});
    let mut bundle = Bundle::new("workshop.sdl.yaml", include_str!("../workshop/workshop.sdl.yaml"))
        .with_side_file(assignments(&settings).join("\n"));
    let folder = reeve_sdl::project::prefix(side_file.project.as_deref());
    for (path, text) in FILES {
        bundle = bundle.with_file(format!("{folder}{path}"), text);
    }
    own.iter().fold(bundle, |bundle, (path, text)| bundle.with_file(path, &**text))
}

/// A table as TOML, which writes texts and numbers as JSON does, but for DEL. These tables hold no list.
fn assignments(table: &Value) -> Vec<String> {
    let scalar = |value: &Value| value.to_string().replace('\x7f', "\\u007f");
    let given = table.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let assign = |(key, value): (&String, &Value)| match value {
        Value::Object(_) => format!("{} = {{{}}}", scalar(&json!(key)), assignments(value).join(", ")),
        _ => format!("{} = {}", scalar(&json!(key)), scalar(value)),
    };
    given.map(assign).collect()
}
