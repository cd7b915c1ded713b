//! A node's `source.build`: the image's name, and what is sent to the Engine to build it.

use std::collections::BTreeMap;

use reeve_backend::{BuildContext, PlannedNode, model::runtime::Sensitivity};
use reeve_blueprint::interior::Archive;
use reeve_blueprint::{Ownership, Shortfalls};
use serde::Serialize;

use crate::{Result, lab::digest_of};

/// What a `source.build` says of how to build. An argument may be a secret.
#[derive(Default, Serialize)]
pub(crate) struct Terms {
    pub arguments: BTreeMap<String, String>,
    /// The stage to build, or nothing for the last.
    pub target: String,
}

impl Terms {
    pub(crate) fn of(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Self {
        let mut terms = Self::default();
        let Some(build) = planned.node.source.as_ref().and_then(|source| source.build.as_ref()) else { return terms };
        for argument in &build.build_args {
            if let Some(Sensitivity::Redacted | Sensitivity::OperatorSecret) = argument.value_classification.value() {
                shortfalls.disclose("source.build", format!("the scenario withholds the value of {:?}", argument.name));
            } else {
                terms.arguments.insert(argument.name.clone(), argument.value.clone());
            }
        }
        // RAES has no field for it.
        let target = build.source_inputs.iter().find(|input| input.identifier == "target");
        Self { target: target.map(|input| input.source_path.clone()).unwrap_or_default(), ..terms }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub context: &'a BuildContext,
    pub terms: &'a Terms,
}

impl Recipe<'_> {
    /// It follows from all that goes into the build, so an image that has it is up to date, and is nobody else's.
    pub(crate) fn tag(self) -> String {
        format!("reeve-build:{:.24}", digest_of(&(self.context, self.terms)))
    }

    pub(crate) fn archive(self) -> Result<Vec<u8>> {
        let mut archive = Archive::default();
        for (path, file) in &self.context.files {
            let ownership = Ownership::root(if file.executable || file.bytes.is_none() { 0o755 } else { 0o644 });
            match &file.bytes {
                Some(bytes) => archive.file(&format!("/{path}"), bytes, ownership)?,
                None => archive.directory(&format!("/{path}"), ownership)?,
            }
        }
        archive.finish()
    }

    /// The images that its `FROM` lines name, whose registries may want credentials.
    pub(crate) fn bases(self) -> Vec<String> {
        let dockerfile = self.context.files.get(&self.context.dockerfile).and_then(|file| file.bytes.as_deref());
        let base = |line: &str| {
            let mut words = line.split_whitespace();
            words.next().filter(|first| first.eq_ignore_ascii_case("from"))?;
            words.find(|word| !word.starts_with("--")).map(str::to_owned)
        };
        String::from_utf8_lossy(dockerfile.unwrap_or_default()).lines().filter_map(base).collect()
    }
}
