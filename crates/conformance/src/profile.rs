//! RAES's backend profiles: which contracts and components each one takes.

use reeve_contracts::BackendManifest;

reeve_contracts::vocabulary! {
    /// A named set of contracts that a backend may claim to honour.
    #[non_exhaustive]
    pub enum Profile {
        ProvisioningOnly = "provisioning-only",
        OrchestrationCapable = "orchestration-capable",
        OrchestrationEvaluation = "orchestration-evaluation",
        FullRemoteControlPlane = "full-remote-control-plane",
        ObservabilityEvidence = "observability-evidence",
    }
}

const OPERATIONS: &str = "operation-receipt-v1 operation-status-v1 runtime-snapshot-v1";
const WORKFLOWS: &str = "workflow-result-envelope-v1 workflow-history-event-stream-v1";
const EVALUATION: &str = "evaluation-result-envelope-v1 evaluation-history-event-stream-v1";
const PLANS: &str = "provisioning-plan-v1 orchestration-plan-v1 evaluation-plan-v1";
const PARTICIPANTS: &str = "participant-episode-state-envelope-v1 participant-episode-history-event-stream-v1 \
    participant-behavior-history-event-stream-v1 participant-control-occurrence-v1 participant-crossing-occurrence-v1 \
    participant-lifecycle-event-v1 participant-observation-envelope-v1 participant-shared-state-record-v1";
const EXPERIMENTS: &str =
    "experiment-capture-spec-v1 experiment-evidence-record-v1 experiment-derived-measure-v1 experiment-run-v1";

impl Profile {
    /// The widest profile for which a manifest has the components.
    pub fn of(manifest: &BackendManifest) -> Self {
        let can = &manifest.capabilities;
        match (&can.orchestrator, &can.evaluator, &can.participant_runtime) {
            (None, ..) => Self::ProvisioningOnly,
            (Some(_), None, _) => Self::OrchestrationCapable,
            (Some(_), Some(_), None) => Self::OrchestrationEvaluation,
            (Some(_), Some(_), Some(_)) => Self::FullRemoteControlPlane,
        }
    }

    /// The contracts that it requires in RAES 5.0.0.
    pub fn contracts(self) -> impl Iterator<Item = &'static str> {
        let groups: &[&str] = match self {
            Self::ProvisioningOnly => &[OPERATIONS],
            Self::OrchestrationCapable => &[OPERATIONS, WORKFLOWS],
            Self::OrchestrationEvaluation => &[OPERATIONS, WORKFLOWS, EVALUATION],
            Self::FullRemoteControlPlane => &[OPERATIONS, WORKFLOWS, EVALUATION, PLANS, PARTICIPANTS],
            Self::ObservabilityEvidence => &[EXPERIMENTS],
        };
        ["backend-manifest-v2"].into_iter().chain(groups.iter().flat_map(|group| group.split(' ')))
    }
}
