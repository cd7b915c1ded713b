//! Matches each evidence requirement with the backend's capture offers.

use reeve_contracts::{Target, manifest::CaptureOffer};
use reeve_sdl::model::{Document, EvidenceChannel, EvidenceRedaction, EvidenceRequirement, Var};

use crate::finding::Finding;

/// For each requirement, by name, what the closest offer lacks.
pub(super) fn findings(scenario: &Document, target: &Target) -> Vec<Finding> {
    let capture = target.manifest().capabilities.observation.as_ref();
    let offers = capture.map_or(&[][..], |capture| &capture.capture_offers);
    let mut requirements: Vec<_> = scenario.evidence_requirements.iter().collect();
    requirements.retain(|(_, requirement)| requirement.observation_demand.as_ref().is_none_or(|rule| rule.required));
    requirements.sort_by_key(|(name, _)| *name);

    let mut findings = Vec::new();
    for (name, requirement) in requirements {
        let closest = offers.iter().map(|offer| shortfalls(requirement, offer));
        let gaps = match closest.min_by(|a, b| (a.len(), a).cmp(&(b.len(), b))) {
            _ if !requirement.capture_spec_ref.is_empty() => {
                vec![("reference-unresolved", "the capture specification is unknown")]
            }
            None => vec![("offer-missing", "the backend captures no evidence")],
            Some(gaps) => gaps.into_iter().map(|gap| (gap, "no capture offer of the backend covers this")).collect(),
        };
        findings.extend(gaps.into_iter().map(|(gap, message)| {
            let place = format!("evidence_requirements.{name}");
            Finding::unbuilt(&format!("capture.{gap}"), "capture", place, "capture", message)
        }));
    }
    findings
}

/// How a manifest names what a channel captures, and the channel itself.
fn manifest_terms(channel: EvidenceChannel) -> (&'static str, &'static str) {
    match channel {
        EvidenceChannel::PacketCapture => ("packet-capture", "packet-capture"),
        EvidenceChannel::Log => ("log", "backend-log"),
        EvidenceChannel::Trace => ("trace", "backend-log"),
        EvidenceChannel::Metric => ("telemetry", "runtime-snapshot"),
        EvidenceChannel::FileArtifact | EvidenceChannel::ScreenCapture => ("artifact", "file-artifact"),
        EvidenceChannel::ApiResponse | EvidenceChannel::ParticipantOutput => ("observation", "participant-observation"),
        EvidenceChannel::DatabaseRecord => ("observation", "file-artifact"),
        _ => ("other", "backend-log"),
    }
}

/// Whether all that is needed is offered, by name or by `*`. An empty text needs nothing.
fn covers<T: AsRef<str>>(offered: &[String], needed: impl IntoIterator<Item = T>) -> bool {
    let is_offered = |term: &str| term.is_empty() || offered.iter().any(|offer| offer == term || offer == "*");
    needed.into_iter().all(|term| is_offered(term.as_ref()))
}

/// The codes of what `offer` lacks, sorted.
fn shortfalls(need: &EvidenceRequirement, offer: &CaptureOffer) -> Vec<&'static str> {
    let (kind, channel) = need.channel.as_ref().and_then(Var::value).map(manifest_terms).unzip();
    let redaction = (need.redaction != EvidenceRedaction::None).then(|| need.redaction.as_str());
    let windows: [&str; 3] =
        [&need.window, if need.trigger_ref.is_empty() { "" } else { "event" }, &need.boundary_kind];
    let has_fields = offer.field_selectors.iter().any(String::is_empty)
        || need.field_selectors.iter().all(|selector| offer.field_selectors.contains(selector));
    let has_media =
        need.media_types.is_empty() || need.media_types.iter().any(|media| offer.media_types.contains(media));
    let checks = [
        ("artifact-role-mismatch", covers(&offer.artifact_roles, [&need.artifact_role])),
        ("availability-insufficient", offer.availability == "available"),
        ("capture-kind-mismatch", kind.is_none_or(|kind| offer.capture_kind == kind)),
        ("channel-mismatch", covers(&offer.channel_kinds, channel)),
        ("channel-ref-mismatch", covers(&offer.channel_refs, &need.channel_refs)),
        ("disclosure-insufficient", offer.disclosure == if redaction.is_some() { "redacted" } else { "full" }),
        ("fidelity-insufficient", offer.fidelity == "complete"),
        ("field-selector-missing", has_fields),
        ("integrity-mismatch", covers(&offer.integrity_modes, [need.integrity.as_str()])),
        ("media-type-mismatch", has_media),
        ("output-contract-mismatch", need.output_contract.is_empty() || offer.output_contract == need.output_contract),
        ("redaction-policy-mismatch", offer.redaction_policy.as_deref() == redaction),
        ("retention-mismatch", covers(&offer.retention_policy_refs, [need.retention.as_str()])),
        ("scope-mismatch", covers(&offer.scopes, [&need.scope])),
        ("scope-ref-mismatch", need.scope_refs.iter().all(|scope| offer.scope_refs.contains(scope))),
        ("sensitivity-mismatch", covers(std::slice::from_ref(&offer.sensitivity), [need.sensitivity.as_str()])),
        ("source-class-mismatch", covers(&offer.source_classes, need.source_class.as_ref().map(Var::as_str))),
        ("source-ref-mismatch", covers(&offer.source_refs, &need.source_refs)),
        ("window-mismatch", covers(&offer.window_kinds, windows)),
    ];
    checks.into_iter().filter(|(_, holds)| !holds).map(|(code, _)| code).collect()
}
