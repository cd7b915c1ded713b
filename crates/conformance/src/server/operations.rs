//! Follows each operation from its receipt to its end, under ADR-104.

use std::time::Duration;

use reeve_contracts::{OperationState, Receipt, Status};
use serde::Deserialize;
use serde_json::Value;

use super::http::{Http, Request};
use crate::halt::{Fault, Halt, Judged};

pub(super) const RECEIPT: &str = "operation-receipt-v1";

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub(super) fn typed<'a, T: Deserialize<'a>>(what: &str, document: &'a Value) -> Judged<T> {
    T::deserialize(document).map_err(|error| Fault::ContractBroken.because(format!("{what}: {error}")))
}

impl Http {
    pub(super) async fn status(&self, receipt: &Receipt) -> Judged<Status> {
        let request = Request::get(format!("/operations/{}", receipt.operation_id));
        let status: Status = typed("a status", &self.fetch(&request, "operation-status-v1").await?)?;
        let repeats = (status.operation_id, status.domain, status.submitted_at, &status.context)
            == (receipt.operation_id, receipt.domain, receipt.submitted_at, &receipt.context);
        Fault::WrongAnswer.unless(repeats, "a status has another id, domain, time or context than its receipt")?;
        Fault::WrongAnswer.unless(status.updated_at >= status.submitted_at, "a status is older than its receipt")?;
        Ok(status)
    }

    /// Polls an operation that was accepted until it ends.
    pub(super) async fn follow(&self, receipt: &Receipt) -> Judged<Status> {
        let poll = async {
            let (mut state, mut pause) = (OperationState::Accepted, FIRST_PAUSE);
            loop {
                let status = self.status(receipt).await?;
                // `running` may have come and gone between two polls.
                let from = if status.state.is_terminal() { OperationState::Running } else { state };
                if status.state != from {
                    from.advance(status.state).map_err(|illegal| Fault::IllegalTransition.because(illegal))?;
                }
                if status.state.is_terminal() {
                    return Ok(status);
                }
                state = status.state;
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        self.patience.wait(format!("the {} operation", receipt.context.operation_kind), poll).await?
    }

    /// A refusal has one diagnostic, and is not stored.
    pub(super) async fn check_refusal(&self, receipt: &Receipt) -> Judged {
        let count = receipt.diagnostics.len();
        Fault::WrongAnswer.unless(count == 1, format!("a refusal has {count} diagnostics, not one"))?;
        self.send(&Request::get(format!("/operations/{}", receipt.operation_id))).await?.expect(404).map(drop)
    }
}

/// How a mutation ended.
#[derive(Debug, Clone)]
pub(super) struct Ended {
    pub(super) receipt: Receipt,
    /// `None` if it was refused.
    pub(super) status: Option<Status>,
}

impl Ended {
    pub(super) fn state(&self) -> Option<OperationState> {
        self.status.as_ref().map(|status| status.state)
    }

    pub(super) fn codes(&self) -> impl Iterator<Item = &str> {
        self.diagnostics().iter().map(|diagnostic| diagnostic.code.as_str())
    }

    fn diagnostics(&self) -> &[reeve_contracts::Diagnostic] {
        self.status.as_ref().map_or(&self.receipt.diagnostics, |status| &status.diagnostics)
    }

    pub(super) fn unexpected(&self, fault: Fault, request: &Request, wanted: &str) -> Halt {
        let ending = self.state().map_or("was refused".into(), |state| format!("ended `{state}`"));
        let why = self.diagnostics().first().map(|it| format!(" ({}: {})", it.code, it.message)).unwrap_or_default();
        fault.because(format!("{request} {ending}, and should {wanted}{why}"))
    }

    pub(super) fn success(&self, request: &Request) -> Judged<&Status> {
        let status = self.status.as_ref().filter(|status| status.state == OperationState::Succeeded);
        status.ok_or_else(|| self.unexpected(Fault::CallFailed, request, "succeed"))
    }
}
