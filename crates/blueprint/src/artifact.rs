//! Generated artifacts: where in a node their outputs go. The engine makes the values.

use std::path::Path;

use reeve_backend::{
    Error, Inputs, Resource,
    model::{Generator, GeneratorKind, OutputDisposition, OutputSensitivity, runtime::EnvironmentFile},
    planned_artifact,
};
use serde::{Deserialize, Serialize};

use crate::{Delivery, Entry, Environment, Expect, Id, Ownership, Shortfalls, Table, User};

const CONCERN: &str = "generated-artifact";

/// One consumer of an artifact, as its node's binding has it. It holds no value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Projection {
    artifact: String,
    pub target: String,
    pub is_mounted: bool,
    /// By output.
    files: Vec<(String, Entry)>,
}

/// Notes the outputs that have no value.
pub(crate) fn review(resource: &Resource, inputs: &Inputs, shortfalls: &mut Shortfalls<'_>) -> Result<(), Error> {
    let (name, artifact) = planned_artifact(resource)?;
    let Some(values) = inputs.generated.get(&name) else {
        // The planner refuses any other generator.
        if artifact.generator == Generator::Kind(GeneratorKind::RenderedConfig) {
            shortfalls.disclose(CONCERN, "there is no template to render");
        }
        return Ok(());
    };
    let unmade = artifact.outputs.iter().filter(|output| !values.contains_key(&output.name));
    let unmade: Vec<_> = unmade.map(|output| format!("`{}`", output.name)).collect();
    if !unmade.is_empty() {
        shortfalls.disclose(CONCERN, format!("only keys and certificates are made, and not {}", unmade.join(", ")));
    }
    Ok(())
}

impl Projection {
    /// Each consumer that gets a file, with the name of its node.
    pub(crate) fn all_of(
        resource: &Resource,
        inputs: &Inputs,
        shortfalls: &mut Shortfalls<'_>,
    ) -> Result<Vec<(String, Self)>, Error> {
        let (name, artifact) = planned_artifact(resource)?;
        let Some(values) = inputs.generated.get(&name) else { return Ok(Vec::new()) };
        let mut projections = Vec::new();
        for consumer in artifact.consumers {
            let Some(target) = shortfalls.path("consumers", &consumer.mount_destination) else { continue };
            let selected = &consumer.selected_outputs;
            let given = artifact.outputs.iter().filter(|output| {
                output.disposition != OutputDisposition::ProducerPrivate
                    && (selected.is_empty() || selected.contains(&output.name))
                    && values.contains_key(&output.name)
            });
            let files = given.filter_map(|output| {
                let path = shortfalls.path("outputs", &format!("{target}/{}", output.path))?;
                let mode = Some(if output.sensitivity == OutputSensitivity::Public { 0o644 } else { 0o600 });
                let (owner, group, size, sha256) = Default::default();
                Some((output.name.clone(), Entry { path, expect: Expect::File, owner, group, mode, size, sha256 }))
            });
            let projection = Self { artifact: name.clone(), files: files.collect(), target, is_mounted: true };
            projections.extend((!projection.files.is_empty()).then_some((consumer.node, projection)));
        }
        Ok(projections)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, entry)| entry.path.as_str())
    }

    /// Gives a file in a user's home to that user, and gives up the mount if it would cover one of `others`.
    pub(crate) fn fit<'a>(
        &mut self,
        users: &'a [User],
        others: impl Iterator<Item = &'a str>,
        shortfalls: &mut Shortfalls<'_>,
    ) {
        for (_, entry) in &mut self.files {
            let homes = users.iter().filter(|user| user.home != "/" && Path::new(&entry.path).starts_with(&user.home));
            if let Some(user) = homes.max_by_key(|user| user.home.len()) {
                (entry.owner, entry.group) = (Some(Id::Name(user.name.clone())), Some(Id::Name(user.group.clone())));
            }
        }
        let is_systems = Shortfalls::new(shortfalls.address, &mut Vec::new()).mount_point("", &self.target).is_none();
        let mut needed = users.iter().map(|user| user.home.as_str()).chain(others);
        let covered =
            needed.find(|path| Path::new(path).starts_with(&self.target) && self.paths().all(|it| it != *path));
        if let Some(covered) = covered.or(is_systems.then_some("what the node runs on")) {
            let Self { artifact, target, .. } = self;
            let reason =
                format!("the files of `{artifact}` are not read-only, since a mount on {target} would hide {covered}");
            shortfalls.disclose("generated-artifact-mount", reason);
            self.is_mounted = false;
        }
    }

    /// The `inventory` has the last word on a file's owner and mode.
    pub(crate) fn deliver(&self, inputs: &Inputs, inventory: &[Entry]) -> Delivery {
        let file = |(output, entry): &(String, Entry)| {
            let mut entry = entry.clone();
            if let Some(listed) = inventory.iter().find(|listed| listed.path == entry.path).cloned() {
                (entry.owner, entry.group) = (listed.owner.or(entry.owner), listed.group.or(entry.group));
                entry.mode = listed.mode.or(entry.mode);
            }
            Some((entry, inputs.generated.get(&self.artifact)?.get(output)?.text.clone().into()))
        };
        let mount = self.is_mounted.then(|| self.target.clone());
        Delivery { mount, files: self.files.iter().filter_map(file).collect() }
    }
}

impl Entry {
    /// Whose a delivered file is, given the users and groups that the node has by now.
    pub fn delivered_to(&self, users: &Table, groups: &Table) -> Ownership {
        let plain = Ownership::root(self.mode.unwrap_or(0o600));
        self.ownership(plain, users, groups).unwrap_or(plain)
    }
}

/// The variables of a generated file, each of whose lines is `NAME=VALUE`.
pub(crate) fn variables(file: &EnvironmentFile, inputs: &Inputs, shortfalls: &mut Shortfalls<'_>) -> Environment {
    let setting = |line: &str| {
        let (name, value) = line.split_once('=')?;
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_name.then(|| (name.to_owned(), value.to_owned()))
    };
    let why = match inputs.value_of(&file.value_from).map(|output| output.text.lines().map(setting).collect()) {
        Some(Some(variables)) => return variables,
        Some(None) => "is not `NAME=VALUE`; give a random value a `format.prefix` such as `TOKEN=`",
        None => "is not generated",
    };
    shortfalls.disclose("runtime.environment_files", format!("`{}` sets nothing, since its value {why}", file.name));
    Environment::new()
}
