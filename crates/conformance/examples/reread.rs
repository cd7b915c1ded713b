//! Reads documents and writes them again, for `conformance/differential/contract_*.py`.
//!
//! Each line of input is `[KIND, DOCUMENT]`, where KIND is a contract's id or a type of `docs/contracts.md`. Each line
//! of output is `{"written": DOCUMENT}` or `{"refused": WHY}`.

use std::{
    error::Error,
    io::{self, BufRead, Write},
};

use reeve_contracts::*;
use serde_json::{Value, json};

fn reread(kind: &str, document: &Json) -> Option<Result<Json, String>> {
    macro_rules! types {
        ($($type:ty),+ $(,)?) => {$(
            if kind == stringify!($type) {
                return Some(document.read::<$type>().map(|read| Json::new(&read)).map_err(|error| error.to_string()));
            }
        )+};
    }
    types! {
        ApplyResult, AuthorityBound, AuthorityEntry, AuthorityMode, AuthoritySource, ChangeAction, Diagnostic, Domain,
        PlanOperation, Provenance, Receipt, RuntimeSnapshot, Severity, SnapshotEntry, Status, SubstrateConstraint,
        episode::ControlAction, episode::Episode, episode::EpisodeEvent, episode::EpisodeEventType,
        episode::EpisodeStatus, episode::Initialize, episode::Reset, episode::Restart, episode::TerminalReason,
        episode::Terminate,
        evaluation::EvaluationEvent, evaluation::EvaluationEventType, evaluation::EvaluationResult,
        evaluation::EvaluationStatus, evaluation::ExecutionContract, evaluation::ResultContract,
        participant::control::ControlIntent, participant::execution::ExecutionControl,
        plan::EvaluationPlan, plan::OrchestrationPlan, plan::ProvisioningPlan,
        transformation::ArtifactKind, transformation::Check, transformation::CheckOutcome, transformation::Loss,
        transformation::LossKind, transformation::Preservation, transformation::PreservationOutcome,
        transformation::Renaming, transformation::Report, transformation::Status,
        workflow::Attempt, workflow::CancellationRequest, workflow::CompensationStatus, workflow::ExecutionContract,
        workflow::ResultContract, workflow::StepLifecycle, workflow::StepOutcome, workflow::StepState,
        workflow::WorkflowEvent, workflow::WorkflowEventType, workflow::WorkflowResult, workflow::WorkflowStatus,
        Resource,
    }
    let read = reeve_conformance::fixtures::read(kind, document.as_str().as_bytes())?;
    Some(read.map_err(|diagnostics| diagnostics.into_iter().map(|diagnostic| diagnostic.message).collect()))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines() {
        let (kind, document): (String, Json) = serde_json::from_str(&line?)?;
        let answer: Value = match reread(&kind, &document).ok_or_else(|| format!("nothing reads `{kind}`"))? {
            Ok(written) => json!({ "written": written }),
            Err(why) => json!({ "refused": why }),
        };
        writeln!(output, "{answer}")?;
    }
    Ok(())
}
