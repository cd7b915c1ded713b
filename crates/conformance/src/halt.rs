//! Why a case, or a whole run, did not reach its end.

use std::{fmt::Display, time::Duration};

use tokio_util::sync::CancellationToken;

/// Why a run gave no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("no case is named `{0}`, nor any group")]
    UnknownCase(String),
    /// The backend says that this host lacks something.
    #[error(transparent)]
    Host(reeve_backend::Error),
    #[error("cannot make a scratch directory")]
    Scratch(#[source] std::io::Error),
    /// No connection to the server could be made.
    #[error(transparent)]
    Unreachable(reeve_client::Error),
    #[error("the server answers {0} to the token, and the suite needs an operator's")]
    Unauthorized(u16),
    #[error("the environment is in use: {0}")]
    Occupied(String),
    /// There is no manifest to choose cases by.
    #[error("cannot learn what the subject offers: {0}")]
    NoManifest(String),
    #[error("interrupted before the first case")]
    Interrupted,
}

reeve_contracts::vocabulary! {
    /// The kinds of fault, as the codes of diagnostics.
    pub(crate) enum Fault {
        CallFailed = "conformance.call-failed",
        Panicked = "conformance.call-panicked",
        Hung = "conformance.call-hung",
        OutsideAuthority = "conformance.outside-authority",
        Misobserved = "conformance.observation-untrue",
        Unstable = "conformance.never-converges",
        Leftover = "conformance.leftover",
        FenceIgnored = "conformance.fence-ignored",
        SecretDisclosed = "conformance.secret-disclosed",
        ClaimUntrue = "conformance.claim-untrue",
        ContractBroken = "conformance.contract-broken",
        WrongAnswer = "conformance.wrong-answer",
        IllegalTransition = "conformance.illegal-transition",
        ContractUndeclared = "conformance.unsupported-contract-declaration",
        ComponentMissing = "conformance.unsupported-surface",
        ClaimUnbacked = "conformance.unsupported-capability-claim",
        /// The suite's own data is wrong.
        CaseInvalid = "conformance.case-invalid",
    }
}

#[derive(Debug)]
pub(crate) enum Halt {
    Broke(Fault, String),
    /// The case needs something that the subject does not claim.
    Skipped(String),
    Interrupted,
    Unable(Error),
}

pub(crate) type Judged<T = ()> = Result<T, Halt>;

impl Fault {
    pub(crate) fn because(self, why: impl Display) -> Halt {
        Halt::Broke(self, why.to_string())
    }

    pub(crate) fn unless(self, holds: bool, why: impl Display) -> Judged {
        if holds { Ok(()) } else { Err(self.because(why)) }
    }
}

/// For calls that are allowed to fail. A hang, a panic or a spilt secret is still a fault.
pub(crate) fn succeeds<T>(judged: Judged<T>) -> Judged<bool> {
    match judged {
        Err(Halt::Broke(Fault::CallFailed, _)) => Ok(false),
        judged => judged.map(|_| true),
    }
}

/// How long one call is waited for, and whether the user has asked to stop.
#[derive(Debug, Clone)]
pub(crate) struct Patience {
    pub(crate) limit: Duration,
    pub(crate) interrupt: CancellationToken,
}

impl Patience {
    /// How long a call in flight may go on after an interrupt. Cleaning up is surer once it has ended by itself.
    const GRACE: Duration = Duration::from_secs(10);

    /// For cleaning up, which an interrupt does not stop.
    pub(crate) fn deaf(&self) -> Self {
        Self { limit: self.limit, interrupt: CancellationToken::new() }
    }

    pub(crate) fn go_on(&self) -> Judged {
        if self.interrupt.is_cancelled() { Err(Halt::Interrupted) } else { Ok(()) }
    }

    pub(crate) async fn wait<T>(&self, what: impl Display, work: impl Future<Output = T>) -> Judged<T> {
        let grace = async {
            self.interrupt.cancelled().await;
            tokio::time::sleep(Self::GRACE).await;
        };
        tokio::select! {
            done = tokio::time::timeout(self.limit, work) => {
                done.map_err(|_| Fault::Hung.because(format!("{what} did not end within {:?}", self.limit)))
            }
            () = grace => Err(Halt::Interrupted),
        }
    }
}
