use super::{ArtifactRequirement, ContainerImageBuildProvenance, prelude::*};

record! {
    /// An image, package or template. `source: NAME` is short for `{name: NAME, version: "*"}`.
    pub struct Source {
        name: String,
        version: String = "*",
        build?: Option<Box<ContainerImageBuildProvenance>>,
        artifact_requirement?: Option<Box<ArtifactRequirement>>,
    }
}
