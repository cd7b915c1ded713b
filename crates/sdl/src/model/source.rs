use super::{ArtifactRequirement, prelude::*, runtime::ImageBuild};

record! {
    /// An image, package or template. `source: NAME` is short for `{name: NAME, version: "*"}`.
    pub struct Source [before(shorthand)] {
        name: String,
        version: String = "*",
        build?: Option<Box<ImageBuild>>,
        artifact_requirement?: Option<Box<ArtifactRequirement>>,
    }
    check = Self::check;
}

impl Source {
    fn check(&self, check: &mut Check<'_>) {
        let holds = self.artifact_requirement.as_ref().is_none_or(|needed| needed.admits(&self.name, &self.version));
        check.require(holds, "name", "the source's name and version must be those of its `exact_artifact`");
    }
}

/// Reads `source: NAME`.
fn shorthand(tree: &mut Tree) -> Result<(), String> {
    if tree.text().is_some() {
        tree.wrap_in_map("name");
        tree.insert("version", Tree::new(Value::Text("*".into()), tree.span));
    }
    Ok(())
}
