//! `artifact-transformation-report-v1`: what a pure, all-or-none transformation did, or why it did nothing.

mod report;

use serde_json::{Value, json};

pub use self::report::{Check, Loss, Preservation, Renaming, Report};
use crate::{Diagnostic, Digest, InvalidDocument, Severity, canonical, strict};

const DOMAIN: &str = "artifact-transformation";
const SDL_PROFILE: &str = "sdl-authoring-input/v1";

crate::vocabulary! {
    /// A transformation is done whole or not at all.
    pub enum Status { Success = "success", Refused = "refused" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum ArtifactKind { SdlAuthoring = "sdl-authoring", PortableContract = "portable-contract" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum CheckOutcome { Passed = "passed", Failed = "failed", NotApplicable = "not-applicable" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum PreservationOutcome { Verified = "verified", Failed = "failed", NotApplicable = "not-applicable" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum LossKind { DeclarationRemoved = "declaration-removed", SemanticOmission = "semantic-omission" }
}

crate::vocabulary! {
    /// Why a scenario was left as it was. A diagnostic's code is this after `artifact-transformation.`.
    #[non_exhaustive]
    pub enum Refusal {
        /// The address is not `SECTION.NAME` of a declaration.
        TargetNotExact = "target-not-exact",
        /// The new name is not one that the declaration can have.
        TargetUnsupported = "target-unsupported",
        IdentityCollision = "identity-collision",
        LossNotAuthorized = "loss-not-authorized",
        /// The result would not be a valid scenario.
        TargetInvalid = "target-invalid",
        /// Undoing the result would not give the scenario back.
        PreservationFailed = "preservation-failed",
    }
}

/// What is asked of a scenario. An address is `SECTION.NAME`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request<'a> {
    Rename { address: &'a str, new_name: &'a str },
    Remove { address: &'a str, allows_loss: bool },
}

impl Renaming {
    pub fn new(declaration_kind: &str, before: String, after: String) -> Self {
        Self { before, after, declaration_kind: declaration_kind.to_owned() }
    }
}

impl Report {
    /// Of a request that made the scenario with the digest `source` into that with `target`.
    pub fn success(request: Request<'_>, source: Digest, target: Digest, mut identity_map: Vec<Renaming>) -> Self {
        let mut report = Self { status: Status::Success, target_digest: Some(target), ..Self::of(request, source) };
        report.preservation.evidence_digests = vec![source.min(target), source.max(target)];
        report.preservation.evidence_digests.dedup();
        match request {
            Request::Rename { .. } => {
                identity_map.sort();
                report.affected_identities = identity_map.iter().map(|renaming| renaming.before.clone()).collect();
                report.identity_map = identity_map;
                report.preservation.outcome = PreservationOutcome::Verified;
                report.postconditions =
                    passed(&["identity-map-bijective", "linked-artifacts-retargeted", ROUND_TRIP, ADMITTED]);
            }
            Request::Remove { address, .. } => {
                report.losses = vec![Loss::of(address, Severity::Warning)];
                report.postconditions = passed(&[ADMITTED]);
            }
        }
        report.preconditions.retain(|check| !report.postconditions.contains(check));
        report
    }

    pub fn refusal(request: Request<'_>, source: Digest, refusal: Refusal, message: impl Into<String>) -> Self {
        let (code, failed) = (format!("{DOMAIN}.{refusal}"), refusal.check());
        let mut report = Self::of(request, source);
        let earlier: Vec<_> = request.checks().iter().copied().take_while(|check| *check != failed).collect();
        report.diagnostics.push(Diagnostic::error(&code, DOMAIN, "/request/target_address", message).portable());
        report.preconditions = passed(&earlier);
        report.preconditions.push(Check {
            check_id: failed.into(),
            outcome: CheckOutcome::Failed,
            diagnostic_codes: vec![code],
        });
        report.preconditions.sort();
        match (request, refusal) {
            (Request::Rename { .. }, Refusal::TargetNotExact) => report.affected_identities.clear(),
            (Request::Rename { .. }, _) | (_, Refusal::TargetNotExact) => {}
            (Request::Remove { address, .. }, _) => report.losses.push(Loss::of(address, Severity::Error)),
        }
        report
    }

    /// What does not depend on the outcome.
    fn of(request: Request<'_>, source: Digest) -> Self {
        let (operation, address, details, allowed, preservation) = match request {
            Request::Rename { address, new_name } => {
                let limitation = "The check is of structure and references, and not of what commands and files say.";
                let preservation =
                    Preservation::new("sdl-declaration-identity-transport/v1", PreservationOutcome::Failed, limitation);
                let details = json!({"target_address": address, "new_local_name": new_name});
                ("rename-sdl-declaration/v1", address, details, None, preservation)
            }
            Request::Remove { address, allows_loss } => {
                let limitation = "What is removed is lost.";
                let preservation =
                    Preservation::new("explicit-loss-accounting/v1", PreservationOutcome::NotApplicable, limitation);
                let allowed = allows_loss.then_some(LossKind::DeclarationRemoved);
                ("remove-sdl-declaration/v1", address, json!({"target_address": address}), allowed, preservation)
            }
        };
        Self {
            preconditions: passed(request.checks()),
            affected_identities: vec![address.to_owned()],
            ..Self::new(operation, source, allowed, ("request", details), preservation)
        }
    }

    fn new(
        operation: &str,
        source: Digest,
        allowed: Option<LossKind>,
        (key, subject): (&str, Value),
        preservation: Preservation,
    ) -> Self {
        let digest = |texts: Value| canonical::digest(&texts).expect("only a number can lack a canonical form");
        let policy = digest(json!({"allowed_loss_kinds": allowed.as_slice()}));
        let derivation =
            json!({"operation_profile": operation, "policy_digest": policy, "source_digest": source, key: subject});
        Self {
            schema_version: report::version(),
            operation_profile: operation.into(),
            status: Status::Refused,
            artifact_kind: ArtifactKind::SdlAuthoring,
            source_profile: SDL_PROFILE.into(),
            target_profile: SDL_PROFILE.into(),
            canonicalization_profile: "raes-sdl-semantic/v2".into(),
            source_digest: source,
            target_digest: None,
            policy_digest: policy,
            derivation_digest: digest(derivation),
            preconditions: Vec::new(),
            postconditions: Vec::new(),
            affected_identities: Vec::new(),
            identity_map: Vec::new(),
            preservation,
            losses: Vec::new(),
            diagnostics: Vec::new(),
        }
    }
}

/// The RFC 8785 bytes of a contract document, which names its contract in `schema_version` or `profile`.
///
/// # Errors
/// If it names none, or is not a JSON object that every reader takes to mean the same.
pub fn canonicalize(document: &[u8]) -> Result<(Vec<u8>, Report), InvalidDocument> {
    let document: Value = strict::from_slice(document)?;
    let named = |key| document[key].as_str().filter(|profile| !profile.is_empty());
    let profile = named("schema_version").or_else(|| named("profile"));
    let profile =
        profile.ok_or_else(|| InvalidDocument::new("", "a contract has a `schema_version` or a `profile`"))?;
    let bytes = canonical::to_vec(&document).map_err(|error| InvalidDocument::new("", error.to_string()))?;
    let source = Digest::of(&bytes);
    let reread = canonical::digest(&strict::from_slice(&bytes)?).ok();
    strict::require(reread == Some(source), "", "the canonical form does not read back as itself")?;
    let limitation = "The document is taken as written: it is not checked against its contract, nor given defaults.";
    let preservation = Preservation {
        evidence_digests: vec![source],
        ..Preservation::new("canonical-artifact-identity", PreservationOutcome::Verified, limitation)
    };
    let report = Report {
        status: Status::Success,
        artifact_kind: ArtifactKind::PortableContract,
        source_profile: profile.into(),
        target_profile: profile.into(),
        canonicalization_profile: "rfc8785-jcs-sha256/v1".into(),
        target_digest: reread,
        preconditions: passed(&[SOURCE]),
        postconditions: passed(&["canonical-identity", ADMITTED]),
        ..Report::new(
            "canonicalize-portable-contract/v1",
            source,
            None,
            ("source_profile", profile.into()),
            preservation,
        )
    };
    Ok((bytes, report))
}

const SOURCE: &str = "source-admitted";
const EXACT: &str = "target-exact";
const SUPPORTED: &str = "target-supported";
const INJECTIVE: &str = "target-injective";
const AUTHORIZED: &str = "loss-authorized";
const ADMITTED: &str = "target-admitted";
const ROUND_TRIP: &str = "round-trip-canonical-identity";

impl Request<'_> {
    /// In the order in which they are made.
    fn checks(self) -> &'static [&'static str] {
        match self {
            Self::Rename { .. } => {
                &[SOURCE, EXACT, SUPPORTED, INJECTIVE, ADMITTED, "linked-artifacts-current", ROUND_TRIP]
            }
            Self::Remove { .. } => &[SOURCE, EXACT, AUTHORIZED, ADMITTED],
        }
    }
}

impl Refusal {
    fn check(self) -> &'static str {
        match self {
            Self::TargetNotExact => EXACT,
            Self::TargetUnsupported => SUPPORTED,
            Self::IdentityCollision => INJECTIVE,
            Self::LossNotAuthorized => AUTHORIZED,
            Self::TargetInvalid => ADMITTED,
            Self::PreservationFailed => ROUND_TRIP,
        }
    }
}

impl Preservation {
    fn new(profile: &str, outcome: PreservationOutcome, limitation: &str) -> Self {
        Self { profile: profile.into(), outcome, evidence_digests: Vec::new(), limitations: vec![limitation.into()] }
    }
}

impl Loss {
    fn of(address: &str, severity: Severity) -> Self {
        let kind = LossKind::DeclarationRemoved;
        let diagnostic =
            Diagnostic::error(&format!("{DOMAIN}.{kind}"), DOMAIN, "", "The result lacks this declaration.");
        Self { kind, affected_identity: address.into(), diagnostic: diagnostic.with_severity(severity) }
    }
}

fn passed(checks: &[&str]) -> Vec<Check> {
    let check =
        |id: &&str| Check { check_id: (*id).into(), outcome: CheckOutcome::Passed, diagnostic_codes: Vec::new() };
    let mut checks: Vec<_> = checks.iter().map(check).collect();
    checks.sort();
    checks
}
