//! What outlives a node: generated artifacts and volumes.

use std::collections::HashSet;

use super::{ProfileBinding, RandomValue, prelude::*};
use crate::{
    decode::{Cx, Decode, Shape},
    reference::Renames,
};

/// The least entropy of a random value that is marked secret, in bits.
const SECRET_ENTROPY: i64 = 128;

words! {
    pub enum GeneratorKind {
        CertificateBundle = "certificate_bundle",
        RenderedConfig = "rendered_config",
        SshKeyBundle = "ssh_key_bundle",
        RandomValue = "random_value",
    }

    pub enum ArtifactLifecycle { RegenerateOnChange = "regenerate_on_change", ReuseValid = "reuse_valid" }

    pub enum RegenerationScope { PerRun = "per_run", PerInstantiation = "per_instantiation", Once = "once" }

    pub enum OutputSensitivity { Public = "public", Restricted = "restricted", Secret = "secret" }

    pub enum OutputDisposition { ConsumerSelected = "consumer_selected", ProducerPrivate = "producer_private" }

    pub enum ConsumerAccess { ReadOnly = "read_only", ReadWrite = "read_write" }

    pub enum VolumeLifecycle { Retain = "retain", Ephemeral = "ephemeral" }

    pub enum VolumeAccess {
        ReadWriteOnce = "read_write_once",
        ReadWriteMany = "read_write_many",
        ReadOnlyMany = "read_only_many",
    }
}

const MOUNT_POINT: Rule = text(
    |path| path.strip_prefix('/').is_some_and(is_plain_path),
    "be an absolute path below `/`, with no `.`, `..` or empty part",
);
const DEPENDENCY: Rule = refers_to(Target::Custom(follow_dependency));

record! {
    /// Keys, certificates, configuration or a random value, made when the environment is built.
    pub struct GeneratedArtifact {
        generator: Generator,
        lifecycle: ArtifactLifecycle,
        regeneration_scope?: Option<RegenerationScope> [omit_blank()],
        random_value?: Option<RandomValue> [omit_blank()],
        provenance: String [non_empty()],
        outputs: Vec<ArtifactOutput> [min_items(1)],
        consumers?: Vec<ArtifactConsumer>,
        ordering_dependencies?: Vec<String> [unique(), DEPENDENCY],
        refresh_dependencies?: Vec<String> [unique(), DEPENDENCY],
    }
    check = Self::check;

    /// One file of a [`GeneratedArtifact`].
    pub struct ArtifactOutput {
        name: String [identifier()],
        path: String [text(is_plain_path, "be a relative path with no `.`, `..` or empty part")],
        sensitivity: OutputSensitivity,
        disposition: OutputDisposition = OutputDisposition::ConsumerSelected,
    }

    /// A node that mounts outputs of a [`GeneratedArtifact`], always read-only.
    pub struct ArtifactConsumer {
        node: String [refers(Section::Nodes)],
        mount_destination: String [MOUNT_POINT],
        access_mode: ConsumerAccess,
        selected_outputs?: Vec<String> [min_items(1), identifier(), unique(), omit_blank()],
    }

    /// One output of a generated artifact, in place of a literal value.
    pub struct GeneratedValue {
        generated_artifact: String [non_empty(), refers_qualifiable(Section::GeneratedArtifacts)],
        output: String [identifier()],
    }

    /// Storage that outlives the nodes that mount it.
    pub struct PersistentVolume {
        lifecycle: VolumeLifecycle,
        access_mode: VolumeAccess,
        consumers: Vec<VolumeConsumer> [min_items(1)],
        ordering_dependencies?: Vec<String> [unique(), DEPENDENCY],
        refresh_dependencies?: Vec<String> [unique(), DEPENDENCY],
    }
    check = Self::check;

    /// A node that mounts a [`PersistentVolume`], and where.
    pub struct VolumeConsumer {
        node: String [refers(Section::Nodes)],
        mount_destination: String [MOUNT_POINT],
        access_mode: ConsumerAccess,
    }
}

/// What makes a [`GeneratedArtifact`]: one of the language's own kinds, or a domain profile.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Generator {
    Kind(GeneratorKind),
    Profile(Box<ProfileBinding>),
}

impl Decode for Generator {
    fn shape() -> Shape {
        Shape::OneOf(&[GeneratorKind::shape, ProfileBinding::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        match tree.value {
            Value::Map(_) => Decode::decode(tree, cx).map(Self::Profile),
            _ => Decode::decode(tree, cx).map(Self::Kind),
        }
    }
}

impl GeneratedArtifact {
    /// By its `name`, as a [`GeneratedValue`] gives it.
    pub fn output(&self, name: &str) -> Option<&ArtifactOutput> {
        self.outputs.iter().find(|output| output.name == name)
    }

    fn check(&self, check: &mut Check<'_>) {
        check.distinct("outputs", "output name", self.outputs.iter().map(|output| Some(&output.name)));
        check.distinct("outputs", "output path", self.outputs.iter().map(|output| Some(&output.path)));
        check.distinct("consumers", "mount", self.consumers.iter().map(|it| Some((&it.node, &it.mount_destination))));
        self.check_recipe(check);
        self.check_consumers(check);
    }

    fn check_recipe(&self, check: &mut Check<'_>) {
        let is_random = self.generator == Generator::Kind(GeneratorKind::RandomValue);
        let parts =
            [("random_value", self.random_value.is_some()), ("regeneration_scope", self.regeneration_scope.is_some())];
        for (field, _) in parts.into_iter().filter(|(_, is_set)| *is_set != is_random) {
            check.refuse(field, format!("the `random_value` generator needs `{field}`, and no other takes it"));
        }
        let Some(recipe) = self.random_value.as_ref().filter(|_| is_random) else { return };
        check.require(self.outputs.len() == 1, "outputs", "a random value has exactly one output");
        let is_secret = self.outputs.iter().any(|output| output.sensitivity == OutputSensitivity::Secret);
        if is_secret && recipe.entropy() < SECRET_ENTROPY as f64 {
            check.refuse("random_value", format!("a secret needs at least {SECRET_ENTROPY} bits of entropy"));
        }
    }

    fn check_consumers(&self, check: &mut Check<'_>) {
        let is_ssh = self.generator == Generator::Kind(GeneratorKind::SshKeyBundle);
        let must_select = is_ssh || matches!(self.generator, Generator::Profile(_));
        let offered = self.outputs.iter().filter(|output| output.disposition == OutputDisposition::ConsumerSelected);
        let offered: HashSet<_> = offered.map(|output| &output.name).collect();
        for (index, consumer) in self.consumers.iter().enumerate() {
            let path = format!("consumers/{index}");
            let reads_only = consumer.access_mode == ConsumerAccess::ReadOnly;
            check.require(reads_only, &format!("{path}/access_mode"), "a generated artifact is mounted `read_only`");
            let selects = !consumer.selected_outputs.is_empty();
            check.require(selects || !must_select, &path, "a consumer of this generator needs `selected_outputs`");
            for (at, name) in consumer.selected_outputs.iter().enumerate().filter(|(_, name)| !offered.contains(name)) {
                let message = format!("`{name}` is not an output that a consumer can select");
                check.refuse(&format!("{path}/selected_outputs/{at}"), message);
            }
        }
        let selected: HashSet<_> = self.consumers.iter().flat_map(|consumer| &consumer.selected_outputs).collect();
        for (index, ArtifactOutput { name, .. }) in self.outputs.iter().enumerate() {
            if is_ssh && offered.contains(name) && !selected.contains(name) {
                let message = format!("no consumer selects the key `{name}`");
                check.refuse(&format!("outputs/{index}"), message).hint("select it, or make it `producer_private`");
            }
        }
    }
}

impl PersistentVolume {
    fn check(&self, check: &mut Check<'_>) {
        check.distinct("consumers", "mount", self.consumers.iter().map(|it| Some((&it.node, &it.mount_destination))));
        let writers = self.consumers.iter().filter(|consumer| consumer.access_mode == ConsumerAccess::ReadWrite);
        let writers = writers.map(|consumer| &consumer.node).collect::<HashSet<_>>().len();
        let (holds, message) = match self.access_mode {
            VolumeAccess::ReadOnlyMany => (writers == 0, "no node may write to a `read_only_many` volume"),
            VolumeAccess::ReadWriteOnce => (writers <= 1, "only one node may write to a `read_write_once` volume"),
            VolumeAccess::ReadWriteMany => return,
        };
        check.require(holds, "access_mode", message);
    }
}

fn is_plain_path(path: &str) -> bool {
    !path.contains(|c: char| c == '\\' || c.is_ascii_control())
        && path.split('/').all(|part| !["", ".", ".."].contains(&part))
}

fn follow_dependency(reference: &str, renames: &Renames) -> Option<String> {
    [Section::GeneratedArtifacts, Section::PersistentVolumes]
        .into_iter()
        .find_map(|it| renames.qualifiable(it, reference))
}
