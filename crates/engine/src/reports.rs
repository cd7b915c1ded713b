//! What a backend's own orchestrator and evaluator report, on its way through the gate to the store.

use std::collections::BTreeMap;

use reeve_backend::Report;
use reeve_contracts::{Address, Diagnostic, Domain, Json, Resource, ResourceType};
use reeve_planner::gate;
use reeve_store::{HistoryField, RecordField, ResultWrite};

use crate::{Error, Failure, execution::Turn, generation::Generation};

pub(crate) fn unasked(address: &Address) -> Failure {
    Failure::breach(format!("the backend reported on {address}, which it was not asked about"))
}

/// The writes that make a report the entry's result, if it passes the gate. `known` is the history that is stored.
pub(crate) fn admit(
    generation: &Generation,
    entry: &Resource,
    report: &Report,
    known: &[Json],
) -> Result<Vec<ResultWrite>, Failure> {
    let judged = gate::judge_report(&generation.compiled, entry, &report.result, &report.history);
    let gate::Reported { result, history, .. } = judged.map_err(|breach| Failure::breach(breach.message))?;
    let (record, events) = match entry.resource_type {
        ResourceType::Workflow => (RecordField::Workflow, HistoryField::Workflow),
        ResourceType::Assertion => (RecordField::Truth, HistoryField::Evaluation),
        _ => (RecordField::Evaluation, HistoryField::Evaluation),
    };
    let (key, secrets) = (entry.address.to_string(), generation.secrets());
    let history: Vec<_> = history.iter().map(|event| secrets.mask_prose(event)).collect();
    let mut writes = vec![ResultWrite::Put(record, key.clone(), secrets.mask_prose(&result))];
    let news = history.strip_prefix(known).unwrap_or_else(|| {
        writes.push(ResultWrite::Clear(events, key.clone()));
        &history
    });
    writes.extend(news.iter().map(|event| ResultWrite::Append(events, key.clone(), event.clone())));
    Ok(writes)
}

/// Asks the backend's own components for news, and publishes what passes the gate. Returns what went wrong.
pub(crate) async fn refresh(turn: &Turn<'_>) -> Result<Vec<Diagnostic>, Error> {
    let (environment, substrate) = (turn.environment, turn.environment.current_substrate().await?);
    if !substrate.orchestrates() && !substrate.evaluates() {
        return Ok(Vec::new());
    }
    let Some(generation) = environment.desired_generation().await? else { return Ok(Vec::new()) };
    let (_, mut snapshot) = environment.snapshot().await?;
    // The first ending stands, be it a cancel or a timeout of which the backend knows nothing.
    let is_open = |entry: &Resource| {
        let has_ended =
            snapshot.orchestration_results.get(&entry.address).is_some_and(|it| it.workflow_status.is_terminal());
        (gate::needs_report(entry) || entry.resource_type == ResourceType::Assertion) && !has_ended
    };
    let entries = std::mem::take(&mut snapshot.entries).into_values().map(Resource::from).filter(is_open);
    let entries: BTreeMap<_, _> = entries.map(|entry| (entry.address.clone(), entry)).collect();
    let known = |address: &Address| -> Vec<Json> {
        let workflow = snapshot.orchestration_history.get(address).into_iter().flatten().map(Json::new);
        workflow.chain(snapshot.evaluation_history.get(address).into_iter().flatten().map(Json::new)).collect()
    };

    let (mut writes, mut problems) = (Vec::new(), Vec::new());
    let mut complain = |address: &str, failure: Failure| {
        let message = generation.secrets().mask(&failure.message);
        problems.push(Diagnostic::error(&failure.code, "runtime", address, message).portable());
    };
    for domain in [Domain::Evaluation, Domain::Orchestration] {
        let asked: Vec<_> = entries.keys().filter(|address| domain.owns(address)).cloned().collect();
        let answer = turn.stop().look(substrate.reports(domain, &asked)).await;
        let reports = answer.unwrap_or_else(|| Err(reeve_backend::Error::failed("the backend gave no answer")));
        let reports = reports.map_err(|error| complain("", error.into())).unwrap_or_default();
        for (address, report) in &reports {
            let entry = entries.get(address).filter(|_| domain.owns(address)).ok_or_else(|| unasked(address));
            match entry.and_then(|entry| admit(&generation, entry, report, &known(address))) {
                Ok(more) => writes.extend(more),
                Err(breach) => complain(address.as_str(), breach),
            }
        }
    }
    environment.store().write_results(&turn.lease, writes).await?;
    problems.truncate(crate::execution::MAX_DIAGNOSTICS);
    Ok(problems)
}
