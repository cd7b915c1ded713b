//! One operation's turn, from `accepted` to a terminal state.

use std::sync::Arc;

use reeve_contracts::{Diagnostic, Digest, Json, OperationState};
use reeve_store::{Admission, Commencement, DesiredScenario, Lease, NewOperation, OperationRecord, Room};

use super::{
    Ledger,
    run::Run,
    stop::{Reason, Stop},
};
use crate::{
    Directions, Environment, Error, Failure, Happening,
    admission::new_receipt,
    error::REJECTED,
    job::{Job, Purpose},
    now,
    planning::{Draft, Extent, StoredPlan, Waivers, coherence},
    runs,
};

pub(crate) struct Turn<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) lease: Lease,
    pub(crate) record: OperationRecord,
    pub(crate) job: Job,
}

/// Why an operation stops before it has any effect.
enum Unfit {
    Failed(Vec<Failure>),
    /// Through no fault of its own, so it is left to recovery.
    Interrupted(Error),
}

impl From<Diagnostic> for Unfit {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(vec![Failure::new(&diagnostic.code, diagnostic.message)])
    }
}

impl From<Error> for Unfit {
    fn from(error: Error) -> Self {
        Self::Failed(vec![match error {
            Error::StoreAway(_) => return Self::Interrupted(error),
            Error::Backend(error) => error.into(),
            error => Failure::new(REJECTED, error.to_string()),
        }])
    }
}

impl From<reeve_store::Error> for Unfit {
    fn from(error: reeve_store::Error) -> Self {
        Error::from(error).into()
    }
}

impl<'a> Turn<'a> {
    pub(crate) async fn new(environment: &'a Environment, record: OperationRecord) -> Result<Self, Error> {
        if let Some(lease) = environment.lane().known_lease() {
            return Ok(Self { environment, lease, job: Job::of(&record)?, record });
        }
        let owner = environment.on_record().await?;
        let owner = owner.ok_or_else(|| Error::Store("an operation has lost its environment".into()))?;
        Ok(Self { environment, lease: environment.lane().lease(&owner), job: Job::of(&record)?, record })
    }

    pub(crate) fn stop(&self) -> Stop {
        let (environment, yields_to_down) = (self.environment, !matches!(self.job, Job::Down { .. }));
        Stop::new(self.record.number, yields_to_down, environment.lane().stops(), environment.engine.closing().clone())
    }

    pub(crate) async fn run(&self) -> Result<(), Error> {
        let Self { environment, lease, record, job } = self;
        let lane = environment.lane();
        let admitted_with = lane.take_draft(record.status.operation_id);
        let mut stop = self.stop();
        let state = match stop.reason() {
            Some(Reason::Shutdown) => return Ok(()),
            Some(Reason::Down | Reason::Cancel) => OperationState::Cancelled,
            None => OperationState::Running,
        };
        let sequence = environment.store().leave_queue(lease, record.number, state, now()).await?;
        lane.committed();
        let Some(sequence) = sequence.filter(|_| state == OperationState::Running) else { return Ok(()) };

        // The draft made at admission still holds if the only records since are that admission and this start.
        let current =
            admitted_with.filter(|draft| draft.sequence + 2 == sequence && draft.substrate.fence() == lease.fence());
        let mut ledger = Ledger::new(self, None, Waivers::default());
        let mut rest = job.clone();
        let state = match stop.or(self.draft(current)).await {
            None => OperationState::Cancelled,
            Some(Ok(None)) => OperationState::Succeeded,
            Some(Err(Unfit::Interrupted(error))) => return Err(error),
            Some(Err(Unfit::Failed(failures))) => {
                failures.into_iter().for_each(|failure| ledger.fail(None, failure));
                OperationState::Failed
            }
            Some(Ok(Some(draft))) => {
                ledger = Ledger::new(self, draft.generation.clone(), draft.waivers.clone());
                runs::make_way(self, &draft).await?;
                let mark = self.commence(&draft, &mut ledger).await?;
                rest = rest.remainder();
                let state =
                    Run::new(&draft, &mut ledger, &mut stop, environment.engine.config(), mark).finish().await?;
                if state == OperationState::Succeeded {
                    runs::first_results(environment, &draft, &mut ledger, &mut stop).await?;
                    // These come last, so that they crowd out no error.
                    draft.unseen.iter().for_each(|(address, why)| ledger.warn_of_unseen(address, why));
                }
                state
            }
        };
        if state != OperationState::Succeeded && stop.reason() == Some(Reason::Shutdown) {
            self.leave_to_a_child(rest).await?;
        }
        ledger.conclude(state).await
    }

    /// The work of this operation, as things stand now. A job that asks for nothing has none.
    async fn draft(&self, current: Option<Draft>) -> Result<Option<Draft>, Unfit> {
        let environment = self.environment;
        let draft = match &self.job {
            Job::Nothing | Job::Act(_) => return Ok(None),
            Job::Down { timeout_ms } => {
                let stored = environment.stored().await?;
                let backend = stored.record.as_ref().map(|record| record.backend.as_str());
                let mut draft = Draft::down(environment.substrate(&stored, backend).await?, stored);
                draft.directions.timeout_ms.extend(timeout_ms.map(|limit| (Directions::ALL.into(), limit)));
                draft
            }
            Job::Up { scenario, domain, base_revision, directions, purpose, .. } => {
                if let Purpose::Reset(node) = purpose {
                    self.still_desired(*scenario, node.as_str(), "reset").await?;
                }
                let draft = match current {
                    Some(draft) => draft,
                    None => {
                        self.converge(*scenario, domain.map_or(Extent::Directed(directions), Extent::Domain)).await?
                    }
                };
                coherence::at_revision(*base_revision, &draft)?;
                crate::planning::saved::as_reviewed(purpose, &draft)?;
                draft
            }
            Job::Repair { scenario, .. } => match current {
                Some(draft) => draft,
                None => environment.draft_repair(Arc::new(environment.generation(*scenario).await?)).await?,
            },
            Job::Switch { scenario, switch, .. } => {
                self.still_desired(*scenario, "", "request").await?;
                match current {
                    Some(draft) => draft,
                    None => {
                        environment.draft_switch(Arc::new(environment.generation(*scenario).await?), switch).await?
                    }
                }
            }
            Job::Apply { plan, scenario, domain, revision, .. } => {
                let plan = StoredPlan::read(&environment.store().plan(*plan).await?)?;
                let mut draft = self.converge(*scenario, Extent::Recorded(*domain, &plan.deletes())).await?;
                let changed = environment.store().changed_since(&self.record.environment, *revision).await?;
                plan.govern(&mut draft, *domain, &changed)?;
                draft
            }
        };
        if draft.obstacles.is_empty() {
            return Ok(Some(draft));
        }
        let failures = draft.obstacles.into_iter().map(|obstacle| {
            let Diagnostic { code, address, message, .. } = obstacle.diagnostic;
            Failure { place: obstacle.place, ..Failure::new(&code, format!("{address}: {message}")) }
        });
        Err(Unfit::Failed(failures.collect()))
    }

    /// So that a job which names no scenario of its own never undoes another request.
    async fn still_desired(&self, scenario: Digest, address: &str, what: &str) -> Result<(), Unfit> {
        if self.environment.desired().await? == Some(scenario) {
            return Ok(());
        }
        Err(coherence::stale(address, &format!("the scenario changed while the {what} waited")).into())
    }

    async fn converge(&self, scenario: Digest, extent: Extent<'_>) -> Result<Draft, Error> {
        let generation = Arc::new(self.environment.generation(scenario).await?);
        let stored = self.environment.stored().await?;
        let substrate = self.environment.substrate(&stored, Some(generation.backend())).await?;
        Draft::converge(generation, substrate, stored, extent).await
    }

    /// Stores the plan, the desired state and what was found owed. Returns the mark of those debts.
    async fn commence(&self, draft: &Draft, ledger: &mut Ledger<'_>) -> Result<u64, Error> {
        let plan = StoredPlan::of(draft, self.job.scenario());
        ledger.journal(None, &Happening::Planned { changes: plan.changes.len() });
        draft.owed.iter().for_each(|(address, why)| ledger.owe(address, why));
        let backend = draft.substrate.name().to_owned();
        let commencement = Commencement {
            desired: plan.scenario.clone().map(|(scenario, name)| DesiredScenario { scenario, name, backend }),
            plan: Json::new(&plan),
            disclosed: draft.newly_disclosed(),
            no_longer_disclosed: draft.no_longer_disclosed(),
            batch: ledger.take_batch(),
        };
        let mark = self.environment.store().commence(&self.lease, self.record.number, now(), commencement).await?;
        self.environment.lane().committed();
        Ok(mark)
    }

    /// Queues an operation for what this one leaves undone, unless one that is already queued covers it.
    ///
    /// It comes before this one ends, so that no crash can lose the rest; the queue keeps a crash from doubling it.
    pub(crate) async fn leave_to_a_child(&self, rest: Job) -> Result<(), Error> {
        let Self { environment, record, .. } = self;
        let id = record.status.operation_id;
        let covers = |later: &OperationRecord| {
            later.status.context.parent_operation_id == Some(id)
                || Job::of(later).is_ok_and(|job| job.supersedes(&self.job))
        };
        loop {
            let mut later = environment.store().unfinished(&record.environment).await?;
            later.retain(|queued| queued.number > record.number);
            if rest == Job::Nothing || later.iter().any(covers) {
                return Ok(());
            }
            let child = NewOperation {
                charge: None,
                environment: record.environment.clone(),
                backend: environment.engine.config().default_backend().to_owned(),
                receipt: new_receipt(record.status.context.clone().child_of(id)),
                job: Json::new(&rest),
                sealed: None,
                claim: None,
                action: "resume".into(),
                // Behind a request that arrived just now, the child would undo it.
                room: Room::RightAfter(later.last().unwrap_or(record).number),
            };
            if let Admission::Stored(_) = environment.store().admit_as_owner(&self.lease, child).await? {
                return Ok(());
            }
        }
    }
}
