//! What it takes for a backend to support a feature of participants.

use super::{
    BackendManifest, SupportLevel,
    rules::has,
    terms::{BEHAVIOR_FEATURES, CONTRACTS, INTERACTION_FEATURES, Terms},
};

/// The contracts that only a processor or a participant implements.
const OTHER_CONTRACTS: Terms = Terms::Closed(
    "participant-configuration-result-v1 participant-decision-surface-v2 participant-implementation-manifest-v1 \
     participant-implementation-provenance-v1 processor-manifest-v2 workflow-cancellation-request-v1",
);

const HISTORY: &str = "participant-behavior-history-event-stream-v1 runtime-snapshot-v1";
const JOINT_ACTION: &str =
    "participant-joint-action-record-v1 participant-shared-state-record-v1 participant-time-management-context-v1";
const OPERATIONS: &str = "operation-receipt-v1 operation-status-v1";
const EXECUTION: &str =
    "participant-execution-binding-v1 participant-execution-control-v1 participant-execution-service-state-v1";
const EPISODES: &str = "participant-episode-history-event-stream-v1 participant-episode-state-envelope-v1";
const CROSSING: &str = "participant-crossing-occurrence-v1";
const CONTROL: &str = "participant-control-occurrence-v1";
const EXPERIMENTS: &str =
    "experiment-capture-spec-v1 experiment-evidence-record-v1 experiment-derived-measure-v1 experiment-run-v1";
const OBSERVATION: &str = "participant-observation-envelope-v1";

/// Whether a scenario may ask a participant runtime for this feature.
pub fn is_participant_feature(name: &str) -> bool {
    BEHAVIOR_FEATURES.contains(name) || INTERACTION_FEATURES.contains(name)
}

/// Whether RAES 5.0.0 publishes this contract.
pub fn is_published_contract(id: &str) -> bool {
    CONTRACTS.contains(id) || OTHER_CONTRACTS.contains(id)
}

/// Whether a feature guards what flows to and from a participant, so that a bare claim of it is not enough.
pub(super) fn guards(feature: &str) -> bool {
    feature.starts_with("participant_")
}

pub(super) fn contracts_behind(feature: &str) -> impl Iterator<Item = &'static str> {
    let groups: &[&str] = match feature.strip_prefix("participant_") {
        Some("predicate_opacity") => &[HISTORY, OPERATIONS, EPISODES, CROSSING, CONTROL, OBSERVATION],
        Some("directed_inject_delivery") => &[CROSSING, "orchestration-plan-v1"],
        Some("egress_projection") => &[CROSSING, OBSERVATION],
        Some("ingress_admission" | "intervention" | "processing_role_trust") => &[CROSSING, CONTROL],
        Some("boundary_flow_resolution" | "final_sink_mediation" | "quarantined_processing") => {
            &[CROSSING, "participant-flow-control-relation-v1"]
        }
        Some("monitor_topology") => &["experiment-evidence-record-v1"],
        Some(_) => &[CROSSING],
        None if feature.starts_with("x-") => &[],
        None if feature == "autonomous_execution" => &[HISTORY, JOINT_ACTION, OPERATIONS, EXECUTION],
        None if INTERACTION_FEATURES.contains(feature) => &[HISTORY, JOINT_ACTION],
        None => &[HISTORY],
    };
    groups.iter().flat_map(|group| group.split(' '))
}

impl BackendManifest {
    /// A sentence for each claim of a role, a feature or a capture whose contracts the manifest does not list.
    pub fn capability_gaps(&self) -> Vec<String> {
        let mut claims: Vec<(&str, Vec<&str>)> = Vec::new();
        if let Some(runtime) = &self.capabilities.participant_runtime {
            let roles = runtime.supported_participant_roles.iter().filter(|role| !role.starts_with("x-"));
            claims.extend(
                roles.map(|role| (role.as_str(), EPISODES.split(' ').chain(["runtime-snapshot-v1"]).collect())),
            );
            let features = runtime.supported_behavior_features.iter().chain(&runtime.supported_interaction_features);
            claims.extend(features.map(|feature| (feature.as_str(), contracts_behind(feature).collect())));
        }
        if let Some(capture) = &self.capabilities.observation {
            let evidence = capture.supported_evidence_contracts.iter().map(String::as_str);
            claims.push(("observation", EXPERIMENTS.split(' ').chain(evidence).collect()));
        }
        let gap = |(claim, needed): (&str, Vec<&str>)| {
            let missing = needed.into_iter().filter(|id| !has(&self.supported_contract_versions, id));
            let missing = Vec::from_iter(missing.collect::<std::collections::BTreeSet<_>>());
            (!missing.is_empty()).then(|| format!("`{claim}` needs {}", missing.join(", ")))
        };
        claims.into_iter().filter_map(gap).collect()
    }

    /// Whether the participant runtime supports `feature` exactly, with the contracts and evidence that it takes.
    pub fn supports_participant_feature(&self, feature: &str) -> bool {
        let Some(runtime) = &self.capabilities.participant_runtime else { return false };
        let needs_evidence = guards(feature);
        let Some(declared) = runtime.feature_support.iter().find(|declared| declared.feature == feature) else {
            let mut listed = runtime.supported_behavior_features.iter().chain(&runtime.supported_interaction_features);
            return !needs_evidence && listed.any(|name| name == feature);
        };
        declared.support_level == SupportLevel::Exact
            && !(needs_evidence && declared.evidence_refs.is_empty())
            && contracts_behind(feature).all(|id| has(&self.supported_contract_versions, id))
    }
}
