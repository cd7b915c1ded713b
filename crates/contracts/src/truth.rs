//! Whether an assertion holds, and on what evidence (`proposition-truth-result-v1`).

use serde_json::Value;

use crate::{
    Digest, InvalidDocument, Json,
    record::record,
    strict::{Checked, is_name_set, require, require_filled},
    vocabulary::constant,
};

constant!(Version = "proposition-truth-result/v1");

crate::vocabulary! {
    /// Only `true` and `false` are verdicts: `unknown` lacks evidence, and `unsupported` a way to get any.
    pub enum Truth { True = "true", False = "false", Unknown = "unknown", Unsupported = "unsupported" }
}

impl Truth {
    pub const fn is_decided(self) -> bool {
        matches!(self, Self::True | Self::False)
    }

    /// The truth of an assertion whose proposition has this truth.
    #[must_use]
    pub const fn under(self, polarity: Polarity) -> Self {
        match (polarity, self) {
            (Polarity::Negative, Self::True) => Self::False,
            (Polarity::Negative, Self::False) => Self::True,
            _ => self,
        }
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

crate::vocabulary! {
    /// Whether an assertion says that its proposition holds, or that it does not.
    pub enum Polarity { Positive = "positive", Negative = "negative" }
}

crate::vocabulary! {
    /// Whether a proposition is judged by the plan, or by a look at what runs.
    pub enum Basis { DeclaredState = "declared_state", ObservedState = "observed_state" }
}

crate::vocabulary! {
    /// Why a proposition is `unknown`.
    #[non_exhaustive]
    pub enum Indeterminacy {
        MissingEvidence = "missing_evidence",
        StaleEvidence = "stale_evidence",
        PartialEvidence = "partial_evidence",
        ConflictingEvidence = "conflicting_evidence",
        RedactedEvidence = "redacted_evidence",
        LossyEvidence = "lossy_evidence",
        ProbeFailure = "probe_failure",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum LossKind {
        Missing = "missing",
        Stale = "stale",
        Partial = "partial",
        Conflicting = "conflicting",
        Redacted = "redacted",
        Lossy = "lossy",
        ProbeFailure = "probe_failure",
    }
}

record! {
    /// The truth of one assertion.
    pub struct TruthResult where validate {
        #[serde(default)]
        schema_version: Version,
        pub result_id: String,
        pub proposition_address: String,
        pub assertion_address: String,
        pub assertion_polarity: Polarity,
        pub proposition_outcome: Truth,
        pub assertion_outcome: Truth,
        pub evaluation_basis: Basis,
        pub indeterminacy_reason: Option<Indeterminacy>,
        pub probe_binding: Option<ProbeBinding>,
        #[serde(default)]
        pub evidence_refs: Vec<String>,
        pub declared_artifact_digest: Option<Digest>,
        pub temporal_context: Option<TemporalContext>,
        #[serde(default)]
        pub loss_disclosures: Vec<LossDisclosure>,
        #[serde(default)]
        pub unsupported_capability_refs: Vec<String>,
    }

    /// What measured a proposition.
    pub struct ProbeBinding {
        pub binding_id: String,
        pub implementation_id: String,
        pub implementation_version: String,
        pub artifact_digest: Digest,
        pub backend_manifest_ref: String,
        pub proposition_address: String,
        pub capability_refs: Vec<String>,
    }

    /// When, and by whose clock, a proposition was measured.
    pub struct TemporalContext {
        pub boundary_ref: String,
        pub time_domain: String,
        pub clock_authority: String,
    }

    /// What the evidence lacks.
    pub struct LossDisclosure {
        pub kind: LossKind,
        pub within_admissible_bound: bool,
    }
}

impl TruthResult {
    /// The code of the diagnostic about a result that breaks a rule.
    pub const INVALID: &str = "runtime.proposition-truth-contract-invalid";

    /// A result with the truth `outcome` of its proposition. The caller adds the evidence or the reason.
    pub fn new(
        result_id: impl Into<String>,
        assertion_address: impl Into<String>,
        assertion_polarity: Polarity,
        proposition_address: impl Into<String>,
        evaluation_basis: Basis,
        outcome: Truth,
    ) -> Self {
        Self {
            schema_version: Version::Only,
            result_id: result_id.into(),
            proposition_address: proposition_address.into(),
            assertion_address: assertion_address.into(),
            assertion_polarity,
            proposition_outcome: outcome,
            assertion_outcome: outcome.under(assertion_polarity),
            evaluation_basis,
            indeterminacy_reason: None,
            probe_binding: None,
            evidence_refs: Vec::new(),
            declared_artifact_digest: None,
            temporal_context: None,
            loss_disclosures: Vec::new(),
            unsupported_capability_refs: Vec::new(),
        }
    }

    /// Checks the rules that need nothing but this result. One that was read has passed them.
    pub fn validate(&self) -> Result<(), InvalidDocument> {
        require_filled(&[
            ("result_id", &self.result_id),
            ("proposition_address", &self.proposition_address),
            ("assertion_address", &self.assertion_address),
        ])?;
        let (truth, lacking) = (self.proposition_outcome, &self.unsupported_capability_refs);
        let follows = self.assertion_outcome == truth.under(self.assertion_polarity);
        require(follows, "assertion_outcome", "this follows from the proposition's outcome and the polarity")?;
        let explained = (truth == Truth::Unknown) == self.indeterminacy_reason.is_some();
        require(explained, "indeterminacy_reason", "`unknown` has a reason, and no other outcome has")?;
        let named = (truth == Truth::Unsupported) != lacking.is_empty() && is_name_set(lacking);
        require(
            named,
            "unsupported_capability_refs",
            "`unsupported` names what is lacking, and no other outcome does",
        )?;
        require(is_name_set(&self.evidence_refs), "evidence_refs", "expected distinct names")?;
        if let Some(probe) = &self.probe_binding {
            probe.validate(&self.proposition_address).map_err(|error| error.within("probe_binding"))?;
        }
        self.temporal_context
            .iter()
            .try_for_each(TemporalContext::validate)
            .map_err(|e| e.within("temporal_context"))?;
        if truth.is_decided() { self.validate_evidence() } else { Ok(()) }
    }

    /// Checks all that RAES asks of a result, given the payloads of its assertion and its proposition.
    pub fn check(&self, assertion: &Json, proposition: &Json) -> Result<(), InvalidDocument> {
        self.validate()?;
        let (assertion, proposition): (Value, Value) = (assertion.read()?, proposition.read()?);
        let problem = "the plan says otherwise";
        require(assertion["proposition_address"] == *self.proposition_address, "proposition_address", problem)?;
        require(assertion["polarity"] == self.assertion_polarity.as_str(), "assertion_polarity", problem)?;
        require(proposition["evaluation_basis"] == self.evaluation_basis.as_str(), "evaluation_basis", problem)
    }

    fn validate_evidence(&self) -> Checked {
        let admissible = self.loss_disclosures.iter().all(|loss| loss.within_admissible_bound);
        require(admissible, "loss_disclosures", "a loss beyond its bound leaves a proposition undecided")?;
        match self.evaluation_basis {
            Basis::DeclaredState => {
                require(self.declared_artifact_digest.is_some(), "declared_artifact_digest", "a decision needs this")
            }
            Basis::ObservedState => {
                let shown =
                    self.probe_binding.is_some() && self.temporal_context.is_some() && !self.evidence_refs.is_empty();
                require(
                    shown,
                    "",
                    "a decided observation needs `probe_binding`, `evidence_refs` and `temporal_context`",
                )
            }
        }
    }
}

impl ProbeBinding {
    /// `implementation` is a name and a version.
    pub fn new(
        binding_id: impl Into<String>,
        implementation: (&str, &str),
        artifact_digest: Digest,
        backend_manifest_ref: impl Into<String>,
        proposition_address: impl Into<String>,
        capability_refs: Vec<String>,
    ) -> Self {
        Self {
            binding_id: binding_id.into(),
            implementation_id: implementation.0.to_owned(),
            implementation_version: implementation.1.to_owned(),
            artifact_digest,
            backend_manifest_ref: backend_manifest_ref.into(),
            proposition_address: proposition_address.into(),
            capability_refs,
        }
    }

    fn validate(&self, proposition: &str) -> Checked {
        require_filled(&[
            ("binding_id", &self.binding_id),
            ("implementation_id", &self.implementation_id),
            ("implementation_version", &self.implementation_version),
            ("backend_manifest_ref", &self.backend_manifest_ref),
        ])?;
        require(
            self.proposition_address == proposition,
            "proposition_address",
            "this is not the result's proposition",
        )?;
        let capabilities = &self.capability_refs;
        require(!capabilities.is_empty() && is_name_set(capabilities), "capability_refs", "expected distinct names")
    }
}

impl TemporalContext {
    pub fn new(boundary_ref: impl Into<String>, time_domain: &str, clock_authority: &str) -> Self {
        Self {
            boundary_ref: boundary_ref.into(),
            time_domain: time_domain.into(),
            clock_authority: clock_authority.into(),
        }
    }

    fn validate(&self) -> Checked {
        require_filled(&[
            ("boundary_ref", &self.boundary_ref),
            ("time_domain", &self.time_domain),
            ("clock_authority", &self.clock_authority),
        ])
    }
}

impl LossDisclosure {
    pub const fn new(kind: LossKind, within_admissible_bound: bool) -> Self {
        Self { kind, within_admissible_bound }
    }
}
