//! Probing each condition binding at its interval, whether or not a run is going on.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, future::try_join_all, stream::FuturesUnordered};
use reeve_contracts::{
    ChangeAction, Json, ResourceType,
    evaluation::{EvaluationEvent, EvaluationResult, EvaluationStatus},
};
use reeve_store::{HistoryField, NewEvidence, RecordField, ResultWrite};
use reeve_workflow::{Probe, Smoother};
use tokio::{sync::Mutex, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{LONGEST_WAIT, books::Books, setting::Instruments};
use crate::{
    Environment, Error,
    error::decode,
    execution::{Ledger, Stop},
    now, off_thread,
    planning::Draft,
};

/// A history that reaches this length starts again, so that a condition that flaps for weeks stays readable.
const LONGEST_HISTORY: u64 = 200;
/// No interval is shorter, and an engine that serves one command has left by then.
const SETTLING: Duration = Duration::from_secs(1);

/// The task that probes an environment's conditions. It is no work: it never keeps an engine from leaving.
#[derive(Debug, Default)]
pub(super) struct Monitor(Mutex<Option<AbortOnDropHandle<()>>>);

impl Monitor {
    pub(super) fn is_probing(&self) -> bool {
        !self.0.try_lock().is_ok_and(|task| task.as_ref().is_none_or(|task| task.is_finished()))
    }

    /// Once this returns, it writes nothing more.
    pub(super) async fn halt(&self) {
        if let Some(task) = self.0.lock().await.take() {
            task.abort();
            let _ = task.await;
        }
    }

    /// Starts it afresh, on the entries as they are then.
    pub(super) async fn restart(&self, environment: &Environment) {
        let (engine, name) = (environment.engine.downgrade(), environment.name.clone());
        let (closing, began) = (environment.engine.closing().clone(), Instant::now());
        let monitor = async move {
            loop {
                tokio::time::sleep(SETTLING).await;
                let Some(environment) = engine().map(|engine| engine.environment(name.clone())) else { return };
                match monitor(environment, began).await {
                    Err(error) if error.is_the_stores() => tracing::warn!(%name, "cannot probe: {error}"),
                    _ => return,
                }
            }
        };
        let warrant = environment.tenure.warrant.clone();
        let task =
            tokio::spawn(async move { _ = closing.run_until_cancelled(warrant.during(Box::pin(monitor))).await });
        *self.0.lock().await = Some(AbortOnDropHandle::new(task));
    }
}

async fn monitor(environment: Environment, began: Instant) -> Result<(), Error> {
    if !environment.store().has_conditions(environment.name.as_str()).await? {
        return Ok(());
    }
    let (setting, books) = (environment.setting().await?, Books::of(&environment).await?);
    drop(environment);
    let follow = async |probe| -> Result<(), Error> {
        let mut tracker = Tracker::new(probe, books.result(probe).await?);
        let mut latest = began;
        loop {
            tokio::time::sleep_until(latest + tracker.pause()).await;
            latest = Instant::now();
            if let Some(Change { evidence, writes }) = tracker.sample(&setting.instruments, &books).await? {
                books.store.add_evidence(&books.lease, now(), evidence, writes).await?;
            }
        }
    };
    let probes: Vec<_> = setting.instruments.measures.probes().map(follow).collect();
    try_join_all(probes).await.map(drop)
}

/// Probes the condition bindings of an operation that has built all it had to, until each has a result.
///
/// The results are published with the operation, so whoever waits for that finds them.
pub(crate) async fn first_results(
    environment: &Environment,
    draft: &Draft,
    ledger: &mut Ledger<'_>,
    stop: &mut Stop,
) -> Result<(), Error> {
    let steps = draft.steps.iter().filter(|step| step.resource.resource_type == ResourceType::ConditionBinding);
    let steps: Vec<_> = steps.filter(|step| step.action != ChangeAction::Delete).collect();
    let Some(generation) = draft.generation.clone().filter(|_| !steps.is_empty() && !draft.substrate.evaluates())
    else {
        return Ok(());
    };
    let run_id = generation.desired.run_id().unwrap_or("default").to_owned();
    let (bindings, substrate): (Vec<_>, _) =
        (steps.iter().map(|it| it.resource.clone()).collect(), draft.substrate.clone());
    let instruments = off_thread(move || Instruments::new(generation, substrate, &bindings)).await?;
    let books = Books::of(environment).await?;

    let mut awaited = BTreeSet::new();
    let mut probing = FuturesUnordered::new();
    for step in steps {
        let Some(probe) = instruments.measures.probe(step.address()) else { continue };
        let fresh = EvaluationResult::pending(ResourceType::ConditionBinding, &run_id, now());
        let result = if step.is_change() { fresh } else { books.result(probe).await? };
        awaited.insert(&probe.address);
        probing.push(Tracker::new(probe, result).first_result(&instruments, &books));
    }
    let (mut evidence, mut writes, mut patience) = (Vec::new(), Vec::new(), SETTLING);
    loop {
        tokio::select! {
            // What is still pending is left to the monitor.
            () = stop.abandon(Duration::ZERO) => break,
            probed = probing.next() => {
                let Some((probe, change)) = probed.transpose()? else { break };
                awaited.remove(&probe.address);
                evidence.extend(change.evidence);
                writes.extend(change.writes);
            }
            () = tokio::time::sleep(patience) => {
                patience = LONGEST_WAIT;
                awaited.iter().for_each(|address| ledger.waiting(address, "for its first result"));
                ledger.commit().await?;
            }
        }
    }
    if !evidence.is_empty() {
        books.store.add_evidence(&books.lease, now(), evidence, Vec::new()).await?;
    }
    ledger.add_results(writes);
    Ok(())
}

impl Books {
    async fn result(&self, probe: &Probe) -> Result<EvaluationResult, Error> {
        let stored = self.store.result(&self.environment, RecordField::Evaluation, probe.address.as_str()).await?;
        let fresh = || EvaluationResult::pending(ResourceType::ConditionBinding, "default", now());
        stored.map_or_else(|| Ok(fresh()), |result| decode(&result, "result"))
    }

    async fn history_is_full(&self, probe: &Probe) -> Result<bool, Error> {
        let (field, key) = (HistoryField::Evaluation, probe.address.as_str());
        let history = self.store.result_history(&self.environment, field, key, 0, LONGEST_HISTORY).await?;
        Ok(history.len() as u64 == LONGEST_HISTORY)
    }
}

/// One binding's result, as it is probed again and again.
struct Tracker<'a> {
    probe: &'a Probe,
    result: EvaluationResult,
    smoother: Smoother,
}

#[derive(Default)]
struct Change {
    evidence: Vec<NewEvidence>,
    writes: Vec<ResultWrite>,
}

impl<'a> Tracker<'a> {
    fn new(probe: &'a Probe, result: EvaluationResult) -> Self {
        Self { probe, smoother: Smoother::new(&result, now()), result }
    }

    fn pause(&self) -> Duration {
        self.smoother.pause(self.probe, now()).min(LONGEST_WAIT)
    }

    async fn first_result(mut self, instruments: &Instruments, books: &Books) -> Result<(&'a Probe, Change), Error> {
        let mut all = Change::default();
        loop {
            let Change { evidence, writes } = self.sample(instruments, books).await?.unwrap_or_default();
            all.evidence.extend(evidence);
            all.writes.extend(writes);
            if self.smoother.has_result() {
                return Ok((self.probe, all));
            }
            tokio::time::sleep(self.pause()).await;
        }
    }

    /// Probes once. Most samples change nothing, and those are not written.
    async fn sample(&mut self, instruments: &Instruments, books: &Books) -> Result<Option<Change>, Error> {
        let ran = instruments.probe(self.probe).await;
        let at = self.result.updated_at.instant().map_or_else(now, |latest| latest.max(now()));
        let verdict = self.smoother.take(self.probe, ran.as_ref().map(|ran| &ran.reading), at);
        let is_first = self.result.status == EvaluationStatus::Pending;
        if verdict.is_none() && !is_first {
            return Ok(None);
        }
        let (key, mut writes) = (self.probe.address.to_string(), Vec::new());
        let evidence = ran.filter(|_| verdict.is_some()).map(|ran| ran.evidence).into_iter().collect();
        let starts = is_first || books.history_is_full(self.probe).await?;
        writes.extend(starts.then(|| ResultWrite::Clear(HistoryField::Evaluation, key.clone())));
        for event in starts.then(|| EvaluationEvent::started(at)).into_iter().chain(verdict) {
            self.result.apply(&event);
            writes.push(ResultWrite::Append(HistoryField::Evaluation, key.clone(), Json::new(&event)));
        }
        writes.push(ResultWrite::Put(RecordField::Evaluation, key, Json::new(&self.result)));
        Ok(Some(Change { evidence, writes }))
    }
}
