//! The words of a crossing.

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Direction { Ingress = "ingress", Egress = "egress" }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Interaction {
        ActionProposal = "action-proposal",
        ConstrainedFormSubmission = "constrained-form-submission",
        CandidateSelection = "candidate-selection",
        Approval = "approval",
        Denial = "denial",
        ExternalDirection = "external-direction",
        Intervention = "intervention",
        Handoff = "handoff",
        Override = "override",
        Cancellation = "cancellation",
        ParticipantInjectDelivery = "participant-inject-delivery",
        Observation = "observation",
        DecisionSurfaceProjection = "decision-surface-projection",
        RedactedOutput = "redacted-output",
        Disclosure = "disclosure",
        DeliveryReceipt = "delivery-receipt",
        ActionResult = "action-result",
        StatusProjection = "status-projection",
        HistoryProjection = "history-projection",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum SubjectKind {
        ControlOccurrence = "participant-control-occurrence",
        ActionContract = "participant-action-contract",
        ActionAdmission = "participant-action-admission",
        ActionAttempt = "participant-action-attempt",
        ActionResult = "participant-action-result",
        LifecycleEvent = "participant-lifecycle-event",
        Observation = "participant-observation",
        DecisionSurface = "participant-decision-surface",
        Exposure = "participant-exposure",
        InjectDelivery = "participant-inject-delivery",
        ContextView = "participant-context-view",
        HistoryView = "participant-history-view",
        StatusView = "participant-status-view",
        ExperimentEvidence = "experiment-evidence",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum Operation {
        Admission = "admission",
        Withholding = "withholding",
        Projection = "projection",
        Masking = "masking",
        Redaction = "redaction",
        Transformation = "transformation",
        Declassification = "declassification",
        Disclosure = "disclosure",
        Delivery = "delivery",
        Concealment = "concealment",
        Revocation = "revocation",
        AuditRetention = "audit-retention",
    }
}

impl Operation {
    /// Whether it makes a new subject of an old one.
    pub const fn transforms(self) -> bool {
        matches!(
            self,
            Self::Projection | Self::Masking | Self::Redaction | Self::Transformation | Self::Declassification
        )
    }
}

crate::vocabulary! {
    /// What one check said.
    #[non_exhaustive]
    pub enum Gate {
        Permit = "permit",
        Deny = "deny",
        NotApplicable = "not-applicable",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    /// What the checks came to.
    #[non_exhaustive]
    pub enum Verdict {
        Permit = "permit",
        Deny = "deny",
        Transform = "transform",
        Withhold = "withhold",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum BackendPosture {
        Exact = "exact",
        Bounded = "bounded",
        DisclosedWeak = "disclosed-weak",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum LossKind {
        None = "none",
        FidelityLoss = "fidelity-loss",
        GuaranteeWeakening = "guarantee-weakening",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum AttemptOutcome {
        Attempted = "attempted",
        Failed = "failed",
        Withheld = "withheld",
        Unsupported = "unsupported",
    }
}

crate::vocabulary! {
    #[non_exhaustive]
    pub enum DeliveryOutcome {
        Delivered = "delivered",
        Failed = "failed",
        Unknown = "unknown",
        Unsupported = "unsupported",
    }
}
