use serde::{Deserialize, Serialize};

/// Why a backend call failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work was tried and did not succeed.
    #[default]
    Failed,
    /// The node or user that the call names is not there.
    NotFound,
    /// This host lacks something. The hint says how to get it.
    Host,
    /// This backend does not offer the call.
    Unsupported,
}

/// A failed backend call, in words for the person who wrote the scenario.
///
/// That person is already told which resource failed, so the message says what could not be done and why. Beside its
/// words, an error answers two questions of the engine's:
///
/// | Question | Unless it is said | To say otherwise |
/// |---|---|---|
/// | May the call have left something to clean up? | yes, for [`failed`](Self::failed) and [`host`](Self::host) | [`without_effect`](Self::without_effect) |
/// | Is it worth making again? | no | [`transient`](Self::transient) |
#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[serde(expecting = "an object with a `message`")]
pub struct Error {
    #[serde(default)]
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    #[serde(default = "unless_denied")]
    may_have_effect: bool,
    #[serde(default)]
    transient: bool,
}

fn unless_denied() -> bool {
    true
}

impl Error {
    /// A failure that may have changed something; see [`without_effect`](Self::without_effect).
    pub fn failed(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Failed, message: message.into(), hint: None, may_have_effect: true, transient: false }
    }

    /// The node or user that the call names is not there, so nothing was changed.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::NotFound, ..Self::failed(message).without_effect() }
    }

    /// The host lacks something, and `remedy` says exactly what to do about it.
    pub fn host(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Host, ..Self::failed(message).with_hint(remedy) }
    }

    /// The backend never does this, so nothing was changed. `what` completes "this backend cannot …".
    pub fn unsupported(what: &str) -> Self {
        Self { kind: ErrorKind::Unsupported, ..Self::failed(format!("this backend cannot {what}")).without_effect() }
    }

    /// Adds the next step for the user to take.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Vouches that the call changed nothing.
    #[must_use]
    pub fn without_effect(self) -> Self {
        Self { may_have_effect: false, ..self }
    }

    /// Says that the same call may well succeed in a moment. The engine then makes it again, a few times.
    #[must_use]
    pub fn transient(self) -> Self {
        Self { transient: true, ..self }
    }

    /// Whether it was marked [`transient`](Self::transient).
    pub fn is_transient(&self) -> bool {
        self.transient
    }

    /// Which constructor made it. Match on this, and never on the message.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The next step for the user, which `Display` leaves out.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// False only if the backend has vouched that the call changed nothing.
    pub fn may_have_effect(&self) -> bool {
        self.may_have_effect
    }
}
