//! The words that RAES 5.0.0 allows in each list of a manifest.

use crate::{
    InvalidDocument,
    strict::{all_distinct, require},
    text::is_slug,
};

/// A set of words, written with spaces between them.
#[derive(Clone, Copy)]
pub(crate) enum Terms {
    Closed(&'static str),
    /// Also admits extensions, spelt `x-OWNER:TERM`.
    Extensible(&'static str),
}

impl Terms {
    pub(crate) fn words(self) -> impl Iterator<Item = &'static str> {
        let (Self::Closed(words) | Self::Extensible(words)) = self;
        words.split(' ')
    }

    pub(crate) fn contains(self, term: &str) -> bool {
        self.words().any(|word| word == term) || (matches!(self, Self::Extensible(_)) && is_extension(term))
    }

    pub(crate) fn check<T: AsRef<str>>(
        self,
        at: &str,
        terms: impl IntoIterator<Item = T>,
    ) -> Result<(), InvalidDocument> {
        if terms.into_iter().all(|term| self.contains(term.as_ref())) {
            return Ok(());
        }
        let extension = matches!(self, Self::Extensible(_)).then_some("x-OWNER:TERM");
        let choices: Vec<_> = self.words().chain(extension).collect();
        Err(InvalidDocument::new(at, format!("expected one of {}", choices.join(", "))))
    }

    /// As [`check`](Self::check), for a list that may not be empty.
    pub(crate) fn check_some(self, at: &str, terms: &[String]) -> Result<(), InvalidDocument> {
        require(!terms.is_empty(), at, "expected at least one term")?;
        self.check(at, terms)
    }

    /// As [`check`](Self::check), for a list of at least `least` terms that repeats none.
    pub(crate) fn check_set(self, at: &str, terms: &[String], least: usize) -> Result<(), InvalidDocument> {
        require(terms.len() >= least, at, "expected at least one term")?;
        require(all_distinct(terms), at, "a term is repeated")?;
        self.check(at, terms)
    }
}

fn is_extension(term: &str) -> bool {
    let owner_and_name = term.strip_prefix("x-").and_then(|rest| rest.split_once(':'));
    owner_and_name.is_some_and(|(owner, name)| is_slug(owner, &['-']) && is_slug(name, &['-']))
}

/// The family that a well-known distribution belongs to.
pub(crate) fn family_of(distribution: &str) -> Option<&'static str> {
    match distribution {
        "ubuntu" | "debian" | "rocky-linux" | "red-hat-enterprise-linux" => Some("linux"),
        "windows-server" | "windows-client" => Some("windows"),
        "solaris" => Some("other"),
        _ => None,
    }
}

pub(crate) const CONTRACTS: Terms = Terms::Closed(
    "backend-manifest-v2 backend-realization-preparation-v1 realization-envelope-v1 plan-realization-profiles-v1 \
     artifact-requirement-v1 provisioning-plan-v1 orchestration-plan-v1 evaluation-plan-v1 operation-receipt-v1 \
     operation-status-v1 runtime-snapshot-v1 workflow-result-envelope-v1 workflow-history-event-stream-v1 \
     evaluation-result-envelope-v1 evaluation-history-event-stream-v1 proposition-truth-result-v1 \
     participant-episode-state-envelope-v1 participant-episode-history-event-stream-v1 \
     participant-behavior-history-event-stream-v1 participant-execution-binding-v1 \
     participant-execution-control-v1 participant-execution-service-state-v1 \
     participant-resource-budget-policy-v1 participant-resource-pool-capacity-v1 \
     participant-resource-budget-state-v1 participant-resource-budget-event-v1 participant-control-occurrence-v1 \
     participant-crossing-occurrence-v1 participant-flow-control-relation-v1 participant-lifecycle-event-v1 \
     participant-observation-envelope-v1 participant-shared-state-record-v1 participant-joint-action-record-v1 \
     participant-time-management-context-v1 participant-outcome-report-v1 experiment-binding-descriptors-v1 \
     experiment-capture-spec-v1 experiment-evidence-record-v1 experiment-derived-measure-v1 experiment-run-v1 \
     trial-cleanup-plan-v1 trial-cleanup-receipt-v1 time-model-v1 time-runtime-state-v1 realized-time-model-v1",
);
pub(crate) const CLEANUP_CONTRACTS: Terms = Terms::Closed("trial-cleanup-plan-v1 trial-cleanup-receipt-v1");
pub(crate) const TIME_CONTRACTS: Terms = Terms::Closed("time-model-v1 time-runtime-state-v1 realized-time-model-v1");
pub(crate) const CONCEPT_FAMILIES: Terms = Terms::Closed(
    "assets identities relationships observables actions-and-events tools-and-artifacts scenarios \
     tasks-runs-studies behavioral-relations episodes runtime-inventory apparatus-declarations \
     realization-and-disclosure provenance-and-evidence time-and-apparatus",
);
/// What a concept binding may name, below `capabilities.`.
pub(crate) const BINDING_SCOPES: Terms = Terms::Closed(
    "provisioner.supported_node_types provisioner.supported_os_families provisioner.supported_node_architectures \
     provisioner.supported_content_types provisioner.supported_account_features \
     provisioner.supported_domain_profiles provisioner.supported_service_materialization_profiles \
     orchestrator.supported_sections evaluator.supported_sections observation.supported_capture_kinds \
     observation.supported_channel_kinds observation.supported_sealing_modes \
     participant_runtime.supported_participant_roles participant_runtime.supported_behavior_features \
     participant_runtime.supported_interaction_features time.supported_domain_kinds \
     time.supported_authority_kinds time.supported_advancement_modes time.supported_synchronization_modes \
     time.supported_constraint_kinds",
);
pub(crate) const NODE_TYPES: Terms = Terms::Extensible("compute switch");
pub(crate) const SUBSTRATES: Terms = Terms::Extensible("virtual-machine operating-system-container physical-device");
pub(crate) const OS_FAMILIES: Terms = Terms::Extensible("linux windows macos freebsd other");
pub(crate) const DISTRIBUTIONS: Terms =
    Terms::Extensible("ubuntu debian rocky-linux red-hat-enterprise-linux windows-server windows-client solaris");
pub(crate) const ARCHITECTURES: Terms = Terms::Extensible("x86_64 aarch64");
pub(crate) const CONTENT_TYPES: Terms = Terms::Extensible("file dataset directory");
pub(crate) const ACCOUNT_FEATURES: Terms =
    Terms::Extensible("groups mail spn shell home disabled auth_method credential_bindings");
pub(crate) const DOMAIN_PROFILES: Terms = Terms::Extensible("active_directory");
pub(crate) const SERVICE_PROFILES: Terms = Terms::Extensible("service-content-v1 service-search-index-schema-v1");
pub(crate) const ARTIFACT_KINDS: Terms =
    Terms::Closed("certificate_bundle rendered_config ssh_key_bundle random_value");
pub(crate) const DELIVERY_MODES: Terms = Terms::Closed("mount environment env_file content_text");
pub(crate) const REGENERATION_SCOPES: Terms = Terms::Closed("per_run per_instantiation once");
pub(crate) const PROCESS_LIMITS: Terms = Terms::Closed("open_file_descriptors locked_memory_bytes");
pub(crate) const PROCESS_LIMIT_SCOPES: Terms = Terms::Closed("process subtree");
pub(crate) const ORCHESTRATOR_SECTIONS: Terms = Terms::Extensible("injects events scripts stories workflows");
pub(crate) const WORKFLOW_FEATURES: Terms = Terms::Closed(
    "decision switch retry call parallel-barrier failure-transitions cancellation timeouts compensation \
     objective-steps scaffolded-steps",
);
pub(crate) const STATE_PREDICATES: Terms = Terms::Closed("outcome-matching attempt-counts");
pub(crate) const EVALUATOR_SECTIONS: Terms = Terms::Extensible("conditions propositions assertions objectives");
pub(crate) const TRUTH_OUTCOMES: Terms = Terms::Closed("true false unknown unsupported");
pub(crate) const PARTICIPANT_ROLES: Terms = Terms::Extensible("blue green red white");
pub(crate) const BEHAVIOR_FEATURES: Terms = Terms::Extensible(
    "action_contracts autonomous_execution attribution_support behavior_history effects failure_classes \
     observation_boundaries outcome_interpretation preconditions state_transitions temporal_contracts \
     participant_declassification participant_directed_inject_delivery participant_egress_projection \
     participant_ingress_admission participant_intervention participant_predicate_opacity \
     participant_transformation participant_boundary_flow_resolution participant_final_sink_mediation \
     participant_quarantined_processing participant_processing_role_trust participant_monitor_topology",
);
pub(crate) const INTERACTION_FEATURES: Terms =
    Terms::Extensible("contention coordination interference shared_state_change");
pub(crate) const CAPTURE_KINDS: Terms = Terms::Extensible("artifact log observation packet-capture telemetry trace");
pub(crate) const CHANNEL_KINDS: Terms = Terms::Extensible(
    "backend-log evaluation-history file-artifact packet-capture participant-observation runtime-snapshot \
     workflow-history",
);
pub(crate) const SEALING_MODES: Terms = Terms::Extensible("digest immutable-store signed-attestation");
pub(crate) const AVAILABILITIES: Terms = Terms::Closed("available unsupported unavailable");
pub(crate) const FIDELITIES: Terms = Terms::Closed("complete lossy");
pub(crate) const DISCLOSURES: Terms = Terms::Closed("full redacted withheld");
pub(crate) const EXPORT_POLICIES: Terms = Terms::Closed("not-required available unavailable withheld prohibited");
pub(crate) const TIME_DOMAINS: Terms = Terms::Closed("wall_clock monotonic simulated logical external");
pub(crate) const TIME_AUTHORITIES: Terms = Terms::Closed("runtime backend system external");
pub(crate) const TIME_ADVANCEMENT: Terms = Terms::Closed("real_time dilated stepped event_driven externally_paced");
pub(crate) const TIME_SYNCHRONIZATION: Terms = Terms::Closed("none authority barrier conservative");
pub(crate) const TIME_MAPPINGS: Terms = Terms::Closed("identity affine_rational");
pub(crate) const TIME_CONSTRAINTS: Terms = Terms::Closed("precedence duration window deadline cadence");
pub(crate) const TIME_RESETS: Terms = Terms::Closed("unsupported new_segment_zero new_segment_preserve_value");
pub(crate) const TIME_REPLAYS: Terms = Terms::Closed("unsupported restart_from_anchor restore_recorded_advances");
pub(crate) const CLEANUP_ACTIONS: Terms = Terms::Closed("destroy reset restore compensate verify custom");
pub(crate) const STRATEGIES: Terms = Terms::Closed("ordered_cycle weighted");
pub(crate) const POLICY_PROFILES: Terms = Terms::Closed(
    "participant-autonomous-execution/v1 participant-autonomous-execution/v2 participant-autonomous-execution/v3",
);
pub(crate) const ACTIVITIES: Terms = Terms::Closed(
    "work-windows timing-variation weighted-selection dependencies bounded-retries cooldowns limited-bursts \
     occurrence-provenance",
);
pub(crate) const STREAM_PROFILES: Terms = Terms::Closed("blake3-xof-participant-v1");
pub(crate) const EXECUTION_CONTROLS: Terms = Terms::Closed("start pause resume drain reset teardown");
pub(crate) const ARTIFACT_MECHANISMS: Terms = Terms::Extensible(
    "backend-owned-artifact dynamic-composition exact-artifact materialization-specification published-candidate",
);
pub(crate) const ACQUISITIONS: Terms = Terms::Closed("pull copy import local-lookup none");
pub(crate) const ACQUISITION_TIMES: Terms = Terms::Closed("publication pack-ingestion backend-preparation realization");
