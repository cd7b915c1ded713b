//! One apply: plan, start what is ready, enter what has ended, and plan again. The ledger is all of its state.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, PoisonError},
    time::Duration,
};

use reeve_contracts::{ChangeAction, Diagnostic, Json, OperationKind};
use reeve_engine::{Error, now};
use reeve_planner::Step;
use reeve_store::Write;
use reeve_wire::builds::{ApplyState, BuildProgress, BuildSpec, ContractOutcome, ContractResult, ContractState};
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};

use crate::{
    input::{Input, Unit},
    ledger::{Entry, Failure, Ledger},
    plan, status,
    work::{Job, Outcome, Site},
    workshop::Workshop,
};

/// Contracts that assume each other could refresh one another for ever.
const MOST_TURNS: u32 = 8;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Apply {
    site: Arc<Site>,
    spec: BuildSpec,
    ledger: Arc<Ledger>,
    progress: BuildProgress,
    news: watch::Sender<()>,
    /// The positions of the contracts that it is about.
    selected: BTreeSet<usize>,
    /// How often each has been started.
    turns: HashMap<String, u32>,
    /// For a contract that is being worked on, one that has changed since it began.
    overtaken: HashMap<String, String>,
}

/// A job's contract, its workshop's number, and what came of it.
type Ended = (String, u32, Result<Vec<Outcome>, Error>);

impl Apply {
    pub(crate) fn new(
        site: Site,
        (spec, ledger): (BuildSpec, Ledger),
        progress: BuildProgress,
        news: watch::Sender<()>,
    ) -> Result<Self, Error> {
        let is_chosen = |unit: &Unit| site.options.stage.is_none() || unit.contract.stage == site.options.stage;
        let selected = site.input.closure(site.input.units.iter().filter(|unit| is_chosen(unit)));
        if let Some(stage) = site.options.stage.as_ref().filter(|_| selected.is_empty()) {
            return Err(Error::Malformed(format!("no contract has the stage `{stage:.64}`")));
        }
        let (turns, overtaken) = Default::default();
        Ok(Self { site: site.into(), spec, ledger: ledger.into(), progress, news, selected, turns, overtaken })
    }

    /// Once this has returned, the apply is known to have begun.
    pub(crate) async fn begin(&mut self) -> Result<(), Error> {
        let Site { custody, actor, name, .. } = &*self.site.clone();
        let request = json!({"build": name, "apply": self.progress.number});
        let asked = ("apply-build", OperationKind::Orchestration, request);
        custody.environment().attest(actor, asked, None, async { Ok(()) }).await?;
        self.commit(Vec::new()).await
    }

    pub(crate) async fn run(mut self) -> Result<(), Error> {
        let (mut jobs, mut fault) = (JoinSet::<Ended>::new(), None);
        let mut idle: BTreeSet<u32> = (1..=self.progress.jobs).collect();
        loop {
            if fault.is_none() && !self.site.cancelled.is_cancelled() {
                fault = self.start_ready(&mut jobs, &mut idle).await.err();
            }
            let Some(ended) = jobs.join_next().await else { break };
            let entered = async {
                let (id, workshop, outcomes) = ended?;
                idle.insert(workshop);
                self.progress.building.retain(|other| *other != id);
                self.enter(&id, outcomes?).await
            };
            fault = fault.or(entered.await.err());
        }
        if fault.is_none() && !self.site.cancelled.is_cancelled() {
            fault = self.delete().await.err();
        }
        self.progress.state = match fault {
            // The next owner has nodes to remove, and ends the apply.
            Some(error) if self.site.custody.is_over() => return Err(error),
            _ if self.site.cancelled.is_cancelled() => ApplyState::Cancelled,
            Some(error) => {
                self.progress.problem = Some(error.to_string());
                ApplyState::Interrupted
            }
            None if self.is_done() => ApplyState::Succeeded,
            None => ApplyState::Failed,
        };
        (self.progress.ended_at, self.progress.building) = (Some(now()), Vec::new());
        // Whoever follows the apply waits for this write.
        loop {
            match self.commit(Vec::new()).await {
                Err(Error::StoreAway(_) | Error::StoreFull) => tokio::time::sleep(RETRY_PAUSE).await,
                ended => return ended,
            }
        }
    }

    async fn start_ready(&mut self, jobs: &mut JoinSet<Ended>, idle: &mut BTreeSet<u32>) -> Result<(), Error> {
        let (before, site) = (jobs.len(), self.site.clone());
        // To start a job changes no step.
        let steps = plan::steps(&site.input, &self.ledger);
        while let Some(&number) = idle.first()
            && let Some((position, is_refresh)) = self.next_ready(&steps)
        {
            let (site, id) = (self.site.clone(), self.site.input.units[position].id().clone());
            let workshop = Workshop::new(site.pipelines.gateway().engine(), site.key(), number)?;
            idle.remove(&number);
            *self.turns.entry(id.clone()).or_default() += 1;
            self.progress.building.push(id.clone());
            let job = Job { site, ledger: self.ledger.clone(), workshop };
            jobs.spawn(async move { (id, number, job.work_on(&job.site.input.units[position], is_refresh).await) });
        }
        if jobs.len() > before { self.commit(Vec::new()).await } else { Ok(()) }
    }

    /// The position of a contract that can be started now, and whether it is only refreshed.
    fn next_ready(&self, steps: &[Step<&Unit>]) -> Option<(usize, bool)> {
        let (input, ledger, building) = (&self.site.input, &*self.ledger, &self.progress.building);
        let states = status::states(input, ledger, steps, building);
        let is_due = |position: usize| {
            steps[position].action != ChangeAction::Unchanged && self.is_due(steps[position].resource)
        };
        // One that is pending and not due waits only for what it assumes.
        let is_settled = |id: &String| match states[input.positions[id]] {
            ContractState::Pending => !is_due(input.positions[id]),
            state => state == ContractState::Built,
        };
        let claimed: HashSet<_> = building.iter().flat_map(|id| claims(input.unit(id))).collect();
        let mut ready = self.selected.iter().copied().filter(|&position| {
            let unit = &input.units[position];
            is_due(position)
                && unit.contract.deps.iter().all(is_settled)
                && !claims(unit).any(|id| claimed.contains(id))
        });
        // Assumptions give no order, but to wait for them saves a second test.
        let is_still = |id: &String| {
            let state = states[input.positions[id]];
            state == ContractState::Blocked || (state != ContractState::Building && !is_due(input.positions[id]))
        };
        let first = ready.clone().next().filter(|_| building.is_empty());
        let position = ready.find(|&at| input.units[at].contract.assumption_deps.iter().all(is_still)).or(first)?;
        Some((position, plan::is_refresh(&steps[position])))
    }

    /// Whether this apply has yet to give it a turn, or has changed something below it since.
    fn is_due(&self, unit: &Unit) -> bool {
        let entry = self.ledger.entry(unit.id());
        let latest = entry.and_then(|entry| entry.latest.as_ref()).filter(|it| it.apply == self.progress.number);
        let turns = self.turns.get(unit.id()).copied().unwrap_or_default();
        latest.is_none_or(|it| it.result != ContractResult::Failed)
            && (turns == 0 || (turns < MOST_TURNS && entry.is_some_and(|entry| entry.owed.is_some())))
    }

    fn is_done(&self) -> bool {
        let (input, ledger) = (&self.site.input, &*self.ledger);
        let states = status::states(input, ledger, &plan::steps(input, ledger), &[]);
        self.selected.iter().all(|&position| states[position] == ContractState::Built)
    }

    /// Enters the outcomes of the job for `id` in one transaction, with the marks on all that they refresh.
    async fn enter(&mut self, id: &str, outcomes: Vec<Outcome>) -> Result<(), Error> {
        let (site, overtaken_by) = (self.site.clone(), self.overtaken.remove(id));
        let (store, key, input) = (site.custody.store(), site.key(), &site.input);
        let (mut ledger, mut touched, mut files) = (Ledger::clone(&self.ledger), BTreeSet::new(), Vec::new());
        let mut history = Vec::new();
        for Outcome { id: subject, run, verdict } in outcomes {
            let mut entry = ledger.entry(&subject).cloned().unwrap_or_default();
            let result = verdict.as_ref().map_or(ContractResult::Failed, |passed| passed.result);
            entry.latest = Some(ContractOutcome { apply: self.progress.number, result, run });
            if subject == id {
                entry.owed.clone_from(&overtaken_by);
            }
            match verdict {
                Ok(passed) => {
                    if entry.built.as_ref().is_none_or(|earlier| earlier.face() != passed.built.face()) {
                        self.mark_watchers(input, &subject, &mut ledger, &mut touched);
                    }
                    files.push(store.put_build_files(key, &subject, &Json::new(&passed.files))?);
                    ledger.edits.retain(|path, _| !passed.overwritten.contains(path));
                    self.progress.overwritten.extend(passed.overwritten);
                    (entry.built, entry.failure) = (Some(passed.built), None);
                }
                Err(reason) => entry.failure = Some(Failure { digest: input.unit(&subject).digest, reason }),
            }
            ledger.entries.insert(subject.clone(), entry.into());
            touched.insert(subject.clone());
            history.push((subject, result));
        }
        let entries = touched.iter().map(|id| store.put_build_entry(key, id, &Json::new(&ledger.entries[id])));
        let mut writes = entries.collect::<Result<Vec<_>, _>>()?;
        writes.extend(files);
        if ledger.edits.len() != self.spec.edits.len() {
            self.spec.edits.clone_from(&ledger.edits);
            writes.push(store.put_build(key, &Json::new(&self.spec))?);
        }
        self.commit(writes).await?;
        self.ledger = ledger.into();
        for (subject, result) in history {
            self.attest(&subject, result).await?;
        }
        Ok(())
    }

    fn mark_watchers(&mut self, input: &Input, changed: &str, ledger: &mut Ledger, touched: &mut BTreeSet<String>) {
        for id in plan::watchers(input, changed).map(Unit::id) {
            if self.progress.building.contains(id) {
                self.overtaken.insert(id.clone(), changed.to_owned());
            }
            if let Some(entry) = ledger.entries.get_mut(id).filter(|it| it.built.is_some() && it.owed.is_none()) {
                Arc::<Entry>::make_mut(entry).owed = Some(changed.to_owned());
                touched.insert(id.clone());
            }
        }
    }

    /// Deletes come last, and spare what a contract that could not be updated still uses.
    async fn delete(&mut self) -> Result<(), Error> {
        let (site, before) = (self.site.clone(), self.ledger.clone());
        let (input, stage, mut ledger) = (&site.input, &site.options.stage, Ledger::clone(&before));
        ledger.entries.retain(|id, entry| entry.built.is_some() || input.positions.contains_key(id));
        let mut users = HashMap::<&String, usize>::new();
        let built = before.entries.values().filter_map(|entry| entry.built.as_ref());
        built.flat_map(|built| &built.unit.contract.deps).for_each(|id| *users.entry(id).or_default() += 1);
        for unit in plan::deletes(input, &before).into_iter().map(|step| step.resource) {
            if (stage.is_none() || unit.contract.stage == *stage)
                && users.get(unit.id()).is_none_or(|count| *count == 0)
            {
                unit.contract.deps.iter().for_each(|id| *users.entry(id).or_insert(1) -= 1);
                ledger.entries.remove(unit.id());
                self.progress.deleted.push(unit.id().clone());
            }
        }
        let gone = before.entries.keys().filter(|id| !ledger.entries.contains_key(*id));
        let writes = gone.map(|id| site.custody.store().remove_build_entry(site.key(), id)).collect();
        self.commit(writes).await?;
        self.ledger = ledger.into();
        Ok(())
    }

    async fn commit(&mut self, mut writes: Vec<Write>) -> Result<(), Error> {
        let Site { custody, usage, .. } = &*self.site;
        let usage = usage.lock().unwrap_or_else(PoisonError::into_inner).clone();
        (self.progress.tokens, self.progress.micro_usd) = (usage.tokens, usage.micro_usd);
        let is_running = self.progress.state == ApplyState::Running;
        writes.push(custody.store().put_build_progress(self.site.key(), &Json::new(&self.progress), is_running)?);
        custody.write(writes).await?;
        self.news.send_replace(());
        Ok(())
    }

    /// Puts an outcome in the environment's history. The reason stays in the ledger, since it may quote a node.
    async fn attest(&self, id: &str, result: ContractResult) -> Result<(), Error> {
        let Site { custody, actor, name, input, .. } = &*self.site;
        let request = json!({"build": name, "contract": id, "digest": input.unit(id).digest, "result": result});
        let (asked, environment) = (("build-contract", OperationKind::Orchestration, request), custody.environment());
        if result == ContractResult::Failed {
            let why = Diagnostic::error("build.failed", "orchestration", "", format!("the contract {id} failed"));
            return environment.attest_failure(actor, asked, None, why).await.map(drop);
        }
        environment.attest(actor, asked, None, async { Ok(()) }).await.map(drop)
    }
}

/// The contracts whose files a job may change.
fn claims(unit: &Unit) -> impl Iterator<Item = &String> {
    unit.contract.deps.iter().filter(|_| unit.is_test()).chain([unit.id()])
}
