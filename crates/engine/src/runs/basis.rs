//! What a run ran on, in a form that may be handed to anyone.

use std::collections::{BTreeMap, BTreeSet};

use reeve_contracts::{Domain, Json, Timestamp, Waiver};
use reeve_planner::{Baseline, Credentials};
use reeve_wire::{HistoryEntry, Request, RunBasis};

use super::redaction;
use crate::{Actor, Environment, Error, Permission, generation::Generation, off_thread, planning::StoredPlan};

const MOST_OPERATIONS: usize = 1000;

impl Environment {
    /// It holds the scenario's text, which may give an exercise away, so it takes as much as entering a node.
    pub async fn run_basis(&self, actor: &Actor, run: u64) -> Result<RunBasis, Error> {
        self.authorize(actor, Permission::Enter, "read-run-basis").await?;
        let going_on = || Error::Conflict(format!("run {run} is still going on"));
        let ended_at = self.run_summary(run).await?.ended_at.ok_or_else(going_on)?;
        let (store, name) = (self.store(), self.name.as_str());
        let forgotten = || Error::NotFound(format!("the history no longer has what run {run} ran on"));
        let (scenario, revision) = store.run_basis(name, run).await?.ok_or_else(forgotten)?;
        let mut snapshot = store.snapshot_at(name, revision).await?.ok_or_else(forgotten)?;
        let (not_realized, operations) = (self.waivers_at(revision).await?, self.operations_until(ended_at).await?);
        let generation = self.generation(scenario).await?;
        off_thread(move || {
            for entry in snapshot.entries.values_mut() {
                entry.payload = redaction::payload(generation.secrets(), &entry.payload)?;
            }
            let (files, parameters) = redaction::sources(&generation).unwrap_or_default();
            let (backend, plans) = (generation.backend().to_owned(), plans(&generation)?);
            Ok(RunBasis { backend, files, parameters, plans, revision, snapshot, not_realized, operations })
        })
        .await
    }

    async fn waivers_at(&self, revision: u64) -> Result<Vec<Waiver>, Error> {
        let Some(plan) = self.store().plan_behind(self.name.as_str(), revision).await? else { return Ok(Vec::new()) };
        Ok(StoredPlan::read(&self.store().plan(plan).await?)?.waivers)
    }

    /// The operations from the `down` before `end` to `end`, oldest first.
    async fn operations_until(&self, end: Timestamp) -> Result<Vec<HistoryEntry>, Error> {
        let (mut found, mut before) = (Vec::new(), None);
        'pages: while let page @ [_, ..] = self.history(before, MOST_OPERATIONS as u64).await?.as_slice() {
            before = page.last().map(|oldest| oldest.number);
            for entry in page.iter().filter(|entry| entry.status.submitted_at <= end) {
                // A `down` that was under way at the end is what ended the run.
                if found.len() == MOST_OPERATIONS || (entry.request == Request::Down && !found.is_empty()) {
                    break 'pages;
                }
                found.push(entry.clone());
            }
        }
        found.reverse();
        Ok(found)
    }
}

fn plans(generation: &Generation) -> Result<BTreeMap<String, Json>, Error> {
    let from_nothing = generation.compiled.diff(&Baseline::default(), &BTreeSet::new());
    let plans = generation.compiled.plans(&from_nothing, Credentials::Withheld);
    let plan = |domain: Domain| {
        Ok((domain.to_string(), redaction::plan(generation.secrets(), &Json::new(&plans.plan(domain)))?))
    };
    [Domain::Provisioning, Domain::Orchestration, Domain::Evaluation].into_iter().map(plan).collect()
}
