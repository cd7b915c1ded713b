//! An envelope as it is written, and what makes it valid.

use std::num::NonZeroU64;

use serde_json::{Value, json};

use super::{Contract, Schema, digest, expression::Expression};
use crate::{
    Digest, ObservationStrength, Text,
    manifest::{
        OperatingSystem, ProcessLimitCapability,
        terms::{ARCHITECTURES, SUBSTRATES},
    },
    record::record,
    strict::{Checked, all_distinct, require},
};

crate::vocabulary! {
    enum Concern {
        Topology = "topology",
        Architecture = "architecture",
        Image = "image",
        ResourceAllocation = "resource-allocation",
        Network = "network",
        ContentPlacement = "content-placement",
        AccountPlacement = "account-placement",
        FeatureBinding = "feature-binding",
        Service = "service",
        Acl = "acl",
        ComputeSubstrate = "compute-substrate",
        OperatingSystem = "operating-system",
    }
}

crate::vocabulary! {
    enum Disposition {
        Realized = "realized",
        Transformed = "transformed",
        DescriptorOnly = "descriptor-only",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    enum Transformation {
        BoundedNormalization = "bounded-normalization",
        DefaultSubstitution = "default-substitution",
        DescriptorSubstitution = "descriptor-substitution",
        ImageSubstitution = "image-substitution",
        ServiceSynthesis = "service-synthesis",
    }
}

record! {
    #[schemars(rename = "EnvelopeDocument")]
    pub(super) struct Document where validate {
        #[serde(default)]
        schema_version: Schema,
        #[serde(default)]
        contract_id: Contract,
        id: Text,
        expression: Expression,
        pub(super) configuration: Configuration,
        concerns: Vec<Claim>,
        pub(super) digest: Digest,
    }

    #[schemars(rename = "EnvelopeConfiguration")]
    pub(super) struct Configuration where validate {
        mode: Text,
        pub(super) configuration_digest: Digest,
        architecture: Text,
        image_policy: Text,
        network_policy: Text,
        supported_node_types: Vec<Text>,
        supported_os_families: Vec<Text>,
        #[serde(default)]
        operating_systems: Vec<OperatingSystem>,
        #[serde(default)]
        supported_content_types: Vec<Text>,
        #[serde(default)]
        supported_account_features: Vec<Text>,
        #[serde(default)]
        supported_domain_profiles: Vec<Text>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub(super) process_resource_limits: Vec<ProcessLimitCapability>,
        #[serde(default)]
        supports_acls: bool,
        memory_mib: Bounds,
        vcpus: Bounds,
    }

    #[schemars(rename = "EnvelopeBounds")]
    struct Bounds where validate {
        minimum: NonZeroU64,
        maximum: Option<NonZeroU64>,
    }

    #[schemars(rename = "EnvelopeClaim")]
    struct Claim where validate {
        concern: Concern,
        disposition: Disposition,
        observation_strength: ObservationStrength,
        mechanism: Option<Text>,
        #[serde(default)]
        transformations: Vec<Transformation>,
    }
}

impl Document {
    fn validate(&self) -> Checked {
        let concerns = self.concerns.iter().map(|claim| claim.concern);
        let complete = self.concerns.len() == Concern::ALL.len() && all_distinct(concerns);
        require(complete, "concerns", "expected one claim about each of the twelve concerns")?;
        let mut system = self.concerns.iter().filter(|claim| claim.concern == Concern::OperatingSystem);
        let agrees = system.all(|claim| match claim.disposition {
            Disposition::Unsupported => self.configuration.operating_systems.is_empty(),
            Disposition::Realized => {
                !self.configuration.operating_systems.is_empty()
                    && claim.observation_strength == ObservationStrength::GuestObserved
            }
            _ => false,
        });
        require(agrees, "concerns", "listed operating systems, and no others, are realized and seen from the guest")?;
        require_own_digest(json!(self), "digest")
    }
}

impl Configuration {
    fn validate(&self) -> Checked {
        let (types, families) = (&self.supported_node_types, &self.supported_os_families);
        require(!types.is_empty() && !families.is_empty(), "", "expected a node type and an OS family")?;
        let lists = [
            types,
            families,
            &self.supported_content_types,
            &self.supported_account_features,
            &self.supported_domain_profiles,
        ];
        require(lists.into_iter().all(all_distinct), "", "a list repeats a term")?;
        ProcessLimitCapability::validate_all(&self.process_resource_limits)?;
        OperatingSystem::validate_all(&self.operating_systems, &|family| {
            families.iter().any(|ours| **ours == *family)
        })?;
        ARCHITECTURES.check("architecture", [&self.architecture])?;
        require_own_digest(json!(self), "configuration_digest")
    }
}

impl Bounds {
    fn validate(&self) -> Checked {
        require(self.maximum.is_none_or(|most| most >= self.minimum), "maximum", "this is below the minimum")
    }
}

impl Claim {
    fn validate(&self) -> Checked {
        let listed = (self.disposition == Disposition::Transformed) != self.transformations.is_empty();
        let at = "transformations";
        require(
            listed && all_distinct(&self.transformations),
            at,
            "only a transformed concern lists these, once each",
        )?;
        let supported = self.disposition != Disposition::Unsupported;
        let seen = self.observation_strength != ObservationStrength::None;
        let agree = supported == seen && supported == self.mechanism.is_some();
        require(agree, "", "a concern has a mechanism and is observed, unless it is unsupported")?;
        SUBSTRATES.check("mechanism", self.mechanism.iter().filter(|_| self.concern == Concern::ComputeSubstrate))
    }
}

fn require_own_digest(mut document: Value, field: &str) -> Checked {
    let stated = document.as_object_mut().and_then(|members| members.remove(field));
    require(stated == Some(json!(digest(&document))), field, "this is not the digest of the other members")
}
