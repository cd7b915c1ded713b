use crate::Diagnostic;

crate::vocabulary! {
    /// The states of ADR-104.
    pub enum OperationState {
        Accepted = "accepted",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
        Indeterminate = "indeterminate",
    }
}

/// A move that ADR-104 does not allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("an operation cannot go from {from} to {to}")]
#[non_exhaustive]
pub struct IllegalTransition {
    pub from: OperationState,
    pub to: OperationState,
}

const CODE_PREFIX: &str = "runtime.control-plane.operation-";

impl OperationState {
    /// The whole of the ADR-104 table.
    pub const fn advance(self, to: Self) -> Result<Self, IllegalTransition> {
        use OperationState::*;
        match (self, to) {
            (Accepted, Running | Cancelled) | (Running, Succeeded | Failed | Cancelled | Indeterminate) => Ok(to),
            (from, to) => Err(IllegalTransition { from, to }),
        }
    }

    /// Whether the operation has ended, well or not. Its status then never changes.
    pub const fn is_terminal(self) -> bool {
        !matches!(self, Self::Accepted | Self::Running)
    }

    /// The diagnostic that a status in this state must carry, and no other status may.
    pub fn diagnostic(self) -> Option<Diagnostic> {
        // The schema of `operation-status-v1` pins these messages, so they are wire constants.
        let message = match self {
            Self::Failed => "Operation completed with a known failure.",
            Self::Cancelled => "Operation was cancelled without an unclassified backend effect.",
            Self::Indeterminate => "Operation outcome could not be established; explicit resolution is required.",
            Self::Accepted | Self::Running | Self::Succeeded => return None,
        };
        Some(Diagnostic::error(&format!("{CODE_PREFIX}{self}"), "runtime", "/state", message))
    }

    /// Whether `code` is that of a state's own [diagnostic](Self::diagnostic).
    pub fn reserves(code: &str) -> bool {
        let state = code.strip_prefix(CODE_PREFIX).and_then(|word| word.parse::<Self>().ok());
        state.and_then(Self::diagnostic).is_some()
    }
}
