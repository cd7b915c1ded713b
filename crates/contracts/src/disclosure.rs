//! SEM-218 disclosures, as a snapshot has them: what was seen of a concern, and which artifact met a requirement.

use crate::{
    Address, Digest, EnvelopeIdentity, InvalidDocument, Names, Observation, ObservationStrength, ObservedValue,
    Provenance, SomeNames, SubstrateConstraint, Text, VerificationScope,
    manifest::{ArtifactMechanism, ArtifactRoute, Identity, OperatingSystem, terms::SUBSTRATES},
    record::record,
    strict::{Checked, require, require_filled},
};

record! {
    /// How closely, and from where, one concern of one resource was seen. Only two concerns disclose a value.
    pub struct ObservationDisclosure where validate {
        pub address: Address,
        pub field_path: Text,
        pub domain: Text,
        pub requirement_kind: Text,
        pub verification_scope: VerificationScope,
        pub observation_strength: ObservationStrength,
        /// The mechanism of a `compute-substrate`.
        pub observed_value: Option<Text>,
        pub operating_system: Option<ObservedSystem>,
        pub operation_id: Option<Text>,
        pub envelope_digest: Option<Digest>,
        pub configuration_digest: Option<Digest>,
        pub observer_version: Option<Text>,
        pub sequence: Option<u64>,
        #[serde(default)]
        pub binding_verified: bool,
    }

    pub struct ObservedSystem where validate {
        pub family: Text,
        pub distribution: Text,
        pub version: Text,
    }

    /// The artifact that a backend used for a requirement, and why it may be trusted.
    pub struct ArtifactSatisfaction(route: ArtifactRoute) where validate {
        pub requirement_id: Text,
        pub artifact: ArtifactIdentity,
        pub mechanism: ArtifactMechanism,
        pub backend: Identity,
        pub candidate_id: Option<Text>,
        pub materialization_specification_id: Option<Text>,
        pub materialization_specification_digest: Option<Digest>,
        #[serde(default)]
        pub satisfied_constraint_ids: Names,
        #[serde(default)]
        pub locked_input_ids: Names,
        pub integrity_refs: SomeNames,
        #[serde(default)]
        pub authenticity_refs: Names,
        #[serde(default)]
        pub admission_refs: Names,
        pub provenance_refs: SomeNames,
        #[serde(default)]
        pub evidence_refs: Names,
    }

    pub struct ArtifactIdentity {
        pub artifact_id: Text,
        pub version: Text,
        pub digest: Digest,
        pub media_type: Text,
    }
}

/// What ties an observed value to one operation on one backend.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Witness<'a> {
    pub operation_id: &'a str,
    pub envelope: &'a EnvelopeIdentity,
    pub observer_version: &'a str,
    pub sequence: u64,
}

impl ObservationDisclosure {
    /// Discloses what a backend saw. Fails if RAES would not accept that, as a substrate with no value.
    #[doc(hidden)]
    pub fn new(
        address: Address,
        field_path: &str,
        seen: &Observation,
        witness: Witness<'_>,
    ) -> Result<Self, InvalidDocument> {
        let (observed_value, operating_system) = match &seen.value {
            None => (None, None),
            Some(ObservedValue::ComputeSubstrate(mechanism)) => (Some(mechanism.parse()?), None),
            Some(ObservedValue::OperatingSystem { family, distribution, version }) => {
                let system = ObservedSystem {
                    family: family.parse()?,
                    distribution: distribution.parse()?,
                    version: version.parse()?,
                };
                system.validate()?;
                (None, Some(system))
            }
        };
        let witness = seen.value.as_ref().map(|_| witness);
        let disclosure = Self {
            address,
            field_path: field_path.parse()?,
            domain: Text::known(Provenance::REALIZATION_DOMAIN),
            requirement_kind: seen.concern.parse()?,
            verification_scope: seen.scope,
            observation_strength: seen.strength,
            observed_value,
            operating_system,
            operation_id: witness.map(|it| it.operation_id.parse()).transpose()?,
            envelope_digest: witness.map(|it| it.envelope.digest),
            configuration_digest: witness.map(|it| it.envelope.configuration_digest),
            observer_version: witness.map(|it| it.observer_version.parse()).transpose()?,
            sequence: witness.map(|it| it.sequence),
            binding_verified: witness.is_some(),
        };
        disclosure.validate().map(|()| disclosure)
    }

    fn validate(&self) -> Checked {
        require_filled(&[
            ("field_path", self.field_path.trim()),
            ("domain", self.domain.trim()),
            ("requirement_kind", self.requirement_kind.trim()),
        ])?;
        let is_substrate = *self.requirement_kind == *SubstrateConstraint::CONCERN;
        let is_system = *self.requirement_kind == *"operating-system";
        let least = if is_system { ObservationStrength::GuestObserved } else { ObservationStrength::DriverReported };
        require(self.observation_strength >= least, "observation_strength", "this is too weak to disclose")?;
        require(
            is_substrate == self.observed_value.is_some(),
            "observed_value",
            "a substrate has one, and nothing else",
        )?;
        SUBSTRATES.check("observed_value", &self.observed_value)?;
        require(
            is_system == self.operating_system.is_some(),
            "operating_system",
            "that concern has one, and no other",
        )?;
        let binding = [
            self.operation_id.is_some(),
            self.envelope_digest.is_some(),
            self.configuration_digest.is_some(),
            self.observer_version.is_some(),
            self.sequence.is_some(),
            self.binding_verified,
        ];
        require(
            binding == [is_substrate || is_system; 6],
            "",
            "a value, and nothing else, is bound to its operation and envelope",
        )
    }
}

impl ObservedSystem {
    fn validate(&self) -> Checked {
        OperatingSystem::validate_release("", &self.family, &self.distribution, &self.version)
    }
}

impl ArtifactSatisfaction {
    fn validate(&self) -> Checked {
        self.route.validate()?;
        self.mechanism.validate().map_err(|error| error.within("mechanism"))?;
        require_filled(&[("backend.name", self.backend.name.trim()), ("backend.version", self.backend.version.trim())])
    }
}
