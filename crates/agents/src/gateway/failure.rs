use reeve_engine::Error;
use reeve_wire::gateway::{Refusal, RefusalCode};

/// Why an agent did not get what it asked for.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Refused(Refusal),
    /// Reeve's own, for which the agent is not to blame.
    #[error(transparent)]
    Fault(#[from] Error),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<reeve_store::Error> for Failure {
    fn from(error: reeve_store::Error) -> Self {
        Self::Fault(error.into())
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Fault(error) => RefusalCode::Unavailable.because(error.to_string()),
        }
    }
}

/// For an operator's request, which is no call.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(refusal) => Self::Conflict(refusal.detail),
            Failure::Fault(error) => error,
        }
    }
}
