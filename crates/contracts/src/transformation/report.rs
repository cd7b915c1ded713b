//! A report as it is written, and what makes it valid.

use super::{ArtifactKind, CheckOutcome, LossKind, PreservationOutcome, Status};
use crate::{
    Diagnostic, Digest,
    diagnostic::require_portable,
    record::record,
    strict::{Checked, require, require_filled},
    text::is_slug,
};

record! {
    /// What a transformation checked, renamed and lost, or why it was refused.
    pub struct Report where validate {
        #[serde(default = "version")]
        pub schema_version: String,
        pub operation_profile: String,
        pub status: Status,
        pub artifact_kind: ArtifactKind,
        pub source_profile: String,
        pub target_profile: String,
        pub canonicalization_profile: String,
        pub source_digest: Digest,
        /// `None` in a refusal.
        pub target_digest: Option<Digest>,
        pub policy_digest: Digest,
        /// Of the operation, its policy, its source and its request.
        pub derivation_digest: Digest,
        pub preconditions: Vec<Check>,
        #[serde(default)]
        pub postconditions: Vec<Check>,
        #[serde(default)]
        pub affected_identities: Vec<String>,
        #[serde(default)]
        pub identity_map: Vec<Renaming>,
        pub preservation: Preservation,
        #[serde(default)]
        pub losses: Vec<Loss>,
        #[serde(default)]
        pub diagnostics: Vec<Diagnostic>,
    }

    #[derive(PartialOrd, Ord)]
    pub struct Check where validate {
        pub check_id: String,
        pub outcome: CheckOutcome,
        #[serde(default)]
        pub diagnostic_codes: Vec<String>,
    }

    /// A declaration's address, before and after.
    #[derive(PartialOrd, Ord)]
    pub struct Renaming {
        pub before: String,
        pub after: String,
        pub declaration_kind: String,
    }

    /// Whether the result was shown to mean what the source did.
    pub struct Preservation where validate {
        pub profile: String,
        pub outcome: PreservationOutcome,
        #[serde(default)]
        pub evidence_digests: Vec<Digest>,
        #[serde(default)]
        pub limitations: Vec<String>,
    }

    /// What the source has and the result lacks.
    pub struct Loss {
        pub kind: LossKind,
        pub affected_identity: String,
        pub diagnostic: Diagnostic,
    }
}

pub(super) fn version() -> String {
    "artifact-transformation-report/v1".into()
}

fn require_ascending<T: PartialOrd>(at: &str, items: impl Iterator<Item = T>) -> Checked {
    require(items.is_sorted_by(|before, after| before < after), at, "expected distinct items, in order")
}

impl Report {
    fn validate(&self) -> Checked {
        require(self.schema_version == version(), "schema_version", "expected `artifact-transformation-report/v1`")?;
        let versioned = self.operation_profile.split_once("/v").is_some_and(|(name, number)| {
            is_slug(name, &['-'])
                && number.starts_with(|first| matches!(first, '1'..='9'))
                && number.parse::<u64>().is_ok()
        });
        require(versioned && self.operation_profile.len() <= 128, "operation_profile", "expected NAME/vNUMBER")?;
        require_filled(&[
            ("source_profile", &self.source_profile),
            ("target_profile", &self.target_profile),
            ("canonicalization_profile", &self.canonicalization_profile),
        ])?;
        require(!self.preconditions.is_empty(), "preconditions", "expected a check")?;
        let (whole, rule) = match self.status {
            Status::Success => (
                self.target_digest.is_some() && self.preservation.outcome != PreservationOutcome::Failed,
                "a success has a target, and its preservation has not failed",
            ),
            Status::Refused => (
                self.target_digest.is_none() && !self.diagnostics.is_empty(),
                "a refusal has a diagnostic, and no target",
            ),
        };
        require(whole, "status", rule)?;

        let renamed = self.identity_map.iter().flat_map(|it| [&it.before, &it.after, &it.declaration_kind]);
        let mut names =
            self.affected_identities.iter().chain(renamed).chain(self.losses.iter().map(|it| &it.affected_identity));
        require(names.all(|name| !name.is_empty()), "", "an identity is empty")?;
        require_portable(&self.diagnostics)?;
        self.losses
            .iter()
            .try_for_each(|loss| loss.diagnostic.check_portable())
            .map_err(|error| error.within("losses"))?;
        require_ascending("preconditions", self.preconditions.iter().map(|check| &check.check_id))?;
        require_ascending("postconditions", self.postconditions.iter().map(|check| &check.check_id))?;
        require_ascending("affected_identities", self.affected_identities.iter())?;
        require_ascending("identity_map", self.identity_map.iter())?;
        require_ascending("losses", self.losses.iter().map(|loss| (loss.kind, &loss.affected_identity)))?;
        require_ascending(
            "diagnostics",
            self.diagnostics.iter().map(|it| (&it.code, &it.address, it.severity.as_str(), &it.message)),
        )
    }
}

impl Check {
    fn validate(&self) -> Checked {
        let named = self.check_id.len() <= 128 && is_slug(&self.check_id, &['-']);
        require(named, "check_id", "expected up to 128 lower-case letters and digits, joined by dashes")?;
        require_ascending("diagnostic_codes", self.diagnostic_codes.iter())
    }
}

impl Preservation {
    fn validate(&self) -> Checked {
        require_filled(&[("profile", &self.profile)])?;
        let shown = self.outcome != PreservationOutcome::Verified || !self.evidence_digests.is_empty();
        require(shown, "evidence_digests", "what is verified has evidence")?;
        require(self.limitations.iter().all(|it| !it.is_empty()), "limitations", "one is empty")?;
        require_ascending("evidence_digests", self.evidence_digests.iter())?;
        require_ascending("limitations", self.limitations.iter())
    }
}
