//! How a backend says what it builds.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{
    InvalidDocument, ObservationStrength, Provenance, RealizationEnvelope, Target, VerificationScope,
    manifest::{ArtifactSupport, ObservationCapability, ProcessLimitCapability, Provisioner, RealizationSupport},
    strict,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Builds the [`Target`] that plans for a backend are made against.
///
/// An offer starts with switches and Linux compute nodes. What it neither builds nor discloses is refused.
///
/// ```
/// use reeve_backend::{ObservationStrength::GuestObserved, Offer};
///
/// let target = Offer::new("example", "1.0.0", "operating-system-container")
///     .operating_system("linux", "debian", "13")
///     .content_types(["file", "directory"])
///     .concerns(["runtime-environment"], GuestObserved)
///     .disclosing(["runtime-mounts"])
///     .build()?;
/// assert!(target.discloses("runtime-mounts"));
/// # Ok::<(), reeve_backend::contracts::InvalidDocument>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Offer {
    name: String,
    version: String,
    substrate: String,
    /// Versions by family and distribution.
    systems: BTreeMap<(String, String), BTreeSet<String>>,
    architectures: Vec<String>,
    content_types: Vec<String>,
    account_features: Vec<String>,
    acls: bool,
    volumes: bool,
    artifact_kinds: Vec<String>,
    artifact_mechanisms: Vec<ArtifactSupport>,
    delivery_modes: Vec<String>,
    concerns: BTreeMap<String, ObservationStrength>,
    disclosed: Vec<String>,
}

fn owned<'a>(terms: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    terms.into_iter().map(str::to_owned).collect()
}

impl Offer {
    /// Offers switches and compute nodes, under the backend's own `name` and `version`.
    ///
    /// `substrate` is what nodes run on: `operating-system-container`, `virtual-machine`, `physical-device`, or
    /// `x-OWNER:TERM`.
    pub fn new(name: &str, version: &str, substrate: &str) -> Self {
        Self { name: name.into(), version: version.into(), substrate: substrate.into(), ..Self::default() }
    }

    /// Adds a release that a node can have. The backend must report an `operating-system` observation from inside.
    ///
    /// A distribution that RAES has no word for is written `x-OWNER:NAME`. With no release, a node cannot name an `os`.
    pub fn operating_system(mut self, family: &str, distribution: &str, version: &str) -> Self {
        self.systems.entry((family.into(), distribution.into())).or_default().insert(version.into());
        self
    }

    /// Sets the architectures that a node may name, of `x86_64` and `aarch64`.
    pub fn architectures<'a>(self, terms: impl IntoIterator<Item = &'a str>) -> Self {
        Self { architectures: owned(terms), ..self }
    }

    /// Sets the types of content that are placed, of `file`, `directory` and `dataset`.
    pub fn content_types<'a>(self, terms: impl IntoIterator<Item = &'a str>) -> Self {
        Self { content_types: owned(terms), ..self }
    }

    /// Offers accounts, with at least one of `groups`, `home`, `shell`, `disabled`, `mail`, `spn`, `auth_method` and
    /// `credential_bindings`.
    pub fn account_features<'a>(self, terms: impl IntoIterator<Item = &'a str>) -> Self {
        Self { account_features: owned(terms), ..self }
    }

    /// Offers to enforce the ACLs of switches and nodes. [`Layout::traffic`](crate::layout::Layout::traffic) says what
    /// they come to.
    pub fn acls(self) -> Self {
        Self { acls: true, ..self }
    }

    /// Offers volumes that outlive their nodes, which [`planned_volume`](crate::planned_volume) reads.
    pub fn persistent_volumes(self) -> Self {
        Self { volumes: true, ..self }
    }

    /// Offers generators such as `random_value`, delivered by any of `mount`, `environment`, `env_file` and
    /// `content_text`. The engine makes the values, and hands them over in [`Inputs`](crate::Inputs).
    pub fn generated_artifacts<'a>(
        self,
        kinds: impl IntoIterator<Item = &'a str>,
        delivery_modes: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self { artifact_kinds: owned(kinds), delivery_modes: owned(delivery_modes), ..self }
    }

    /// Adds a way to come by the artifact that a source requires. The result for such a resource must then say which
    /// one was used, as `artifact_satisfaction` in its payload.
    pub fn artifact_mechanism(mut self, support: ArtifactSupport) -> Self {
        self.artifact_mechanisms.push(support);
        self
    }

    /// Adds `runtime` concerns that are built, such as `runtime-processes`. The result for a node that writes one
    /// must carry an observation of its configuration, of this `strength`.
    pub fn concerns<'a>(mut self, kinds: impl IntoIterator<Item = &'a str>, strength: ObservationStrength) -> Self {
        self.concerns.extend(kinds.into_iter().map(|kind| (kind.to_owned(), strength)));
        self
    }

    /// Adds what is not built but does not stop a build: it is reported as not realized instead.
    ///
    /// A name is a concern (`runtime-mounts`, `operating-system`, `node-architecture`, `acls`, `accounts`,
    /// `generated-artifact`, `persistent-volume`), or one term of a list above, as `content-type.dataset`,
    /// `account-feature.mail`, `generated-artifact.rendered_config` or `delivery-mode.env_file`.
    /// The concerns that only describe software, such as `runtime-packages`, are always disclosed.
    ///
    /// A name that no part of a scenario has waives nothing. What every offer admits, such as a network's addresses, is
    /// disclosed from [`prepare`](crate::Backend::prepare) instead.
    pub fn disclosing<'a>(mut self, concerns: impl IntoIterator<Item = &'a str>) -> Self {
        self.disclosed.extend(owned(concerns));
        self
    }

    /// Writes the manifest and the realization envelope. It fails if a term is not one that RAES knows.
    pub fn build(self) -> Result<Target, InvalidDocument> {
        let provisioner: Provisioner = read(&self.provisioner())?;
        let support: RealizationSupport = read(&self.support())?;
        let limits: &[ProcessLimitCapability] = &support.process_resource_limits;
        let seen = ObservationStrength::DaemonObserved;
        let envelope = RealizationEnvelope::describe(&self.name, &self.substrate, seen, &provisioner, limits);

        // The rest of a manifest is what the engine does, whatever the backend.
        let mut manifest: Value = strict::from_slice(include_bytes!("offer.json"))?;
        manifest["identity"] = json!({ "name": self.name, "version": self.version });
        manifest["realization_support"] = json!([support]);
        manifest["realization_envelope"] = json!(envelope.identity());
        manifest["capabilities"]["provisioner"] = json!(provisioner);
        Ok(Target::new(read(&manifest)?, Some(envelope))?.disclosing(self.disclosed))
    }

    fn provisioner(&self) -> Value {
        let families: BTreeSet<&str> =
            self.systems.keys().map(|(family, _)| family.as_str()).chain(["linux"]).collect();
        let rows = self.systems.iter().map(|((family, distribution), versions)| {
            json!({ "family": family, "distribution": distribution, "versions": versions })
        });
        let random = self.artifact_kinds.iter().any(|kind| kind == "random_value");
        let scopes: &[&str] = if random { &["once", "per_instantiation", "per_run"] } else { &[] };
        json!({
            "name": self.name,
            "supported_node_types": ["compute", "switch"],
            "supported_os_families": families,
            "operating_systems": rows.collect::<Value>(),
            "supported_node_architectures": self.architectures,
            "supported_content_types": self.content_types,
            "supports_accounts": !self.account_features.is_empty(),
            "supported_account_features": self.account_features,
            "supports_acls": self.acls,
            "supports_persistent_volumes": self.volumes,
            "supports_generated_artifacts": !self.artifact_kinds.is_empty(),
            "supported_generated_artifact_kinds": self.artifact_kinds,
            "supported_generated_artifact_delivery_modes": self.delivery_modes,
            "supported_regeneration_scopes": scopes,
        })
    }

    fn support(&self) -> Value {
        let configuration = |strength| ObservationCapability::new(VerificationScope::Configuration, strength);
        let mut observed: BTreeMap<&str, _> =
            self.concerns.iter().map(|(kind, &strength)| (kind.as_str(), configuration(strength))).collect();
        if !self.systems.is_empty() {
            observed.insert("operating-system", configuration(ObservationStrength::GuestObserved));
        }
        // The planned value always lies within its own bounds, so whatever is built exactly is built within them.
        let scalars = ["node-type", "os-family", "os-distribution", "os-version", "node-architecture", "content-type"];
        let built = || self.concerns.keys().map(String::as_str);
        let artifacts = (!self.artifact_mechanisms.is_empty()).then_some("source-artifact");
        let constrained: Value =
            scalars.into_iter().chain(["compute-substrate"]).chain(artifacts).chain(built()).collect();
        let exact: Value = [RealizationSupport::EXACT_MATCH].into_iter().chain(built()).collect();
        let limits = ["open_file_descriptors", "locked_memory_bytes"]
            .into_iter()
            .filter(|_| self.concerns.contains_key("process-resource-limits"))
            .map(|resource| json!({ "resource": resource, "scopes": ["process", "subtree"], "supports_unlimited": true }));
        json!({
            "domain": Provenance::REALIZATION_DOMAIN,
            "support_mode": "open-realization",
            "supported_constraint_kinds": constrained,
            "supported_exact_requirement_kinds": exact,
            "disclosure_kinds": ["backend-manifest-v2", "operation-status-v1", "runtime-snapshot-v1"],
            "observation_capabilities": observed,
            "artifact_mechanisms": self.artifact_mechanisms,
            "process_resource_limits": limits.collect::<Value>(),
        })
    }
}

fn read<T: DeserializeOwned>(document: &Value) -> Result<T, InvalidDocument> {
    strict::from_slice(document.to_string().as_bytes())
}
