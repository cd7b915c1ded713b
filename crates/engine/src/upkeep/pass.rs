//! One pass of the reconciler: look, record what is news, and decide whether to repair now.

use std::{collections::BTreeSet, sync::Arc};

use reeve_backend::{Hints, Presence};
use reeve_contracts::{Address, Digest, OperationId, OperationState};
use reeve_store::{EnvironmentRecord, OperationRecord, Owed, UpkeepRecord};
use reeve_wire::{Repair, RepairPolicy, Restraint, Setback};
use tokio::time::Instant;

use super::{
    keeper::Keeper,
    pacing::{self, Streak},
    policy::{Circumstances, Run},
    repairing::{self, Attempt},
    settings::own_policy,
    view::{Compiled, Sight, View},
};
use crate::{
    Environment, Error,
    job::{Job, Queue},
    lane::lock,
    now,
};

/// When the next pass is due.
pub(super) enum Next {
    /// There is nothing to keep, so no clock runs.
    WhenWoken,
    /// An operation is at work, and the hints that it causes mean nothing.
    AfterOperation,
    /// All was seen to be sound, and the backend tells of any change, so no clock runs.
    AtHint,
    /// Or sooner, at a hint.
    By(Instant),
}

pub(super) struct Reconciler {
    environment: Environment,
    keeper: Arc<Keeper>,
    view: Option<View>,
    compiled: Compiled,
    streak: Streak,
    /// Why the last attempt failed.
    complaint: String,
    /// The latest operation that `streak` accounts for.
    counted: Option<OperationId>,
    /// A repair that was cancelled only to make way for a request.
    yielded: Option<OperationId>,
    /// The journal record at which this drift was found to take a request. Drafting it again would show the same.
    beyond_repair: Option<(u64, Owed)>,
    /// The journal record at which repair was last resumed, as last read.
    resumed_after: u64,
    /// The journal record at which the environment was last seen sound.
    sound_at: u64,
}

impl Reconciler {
    pub(super) fn new(environment: Environment, keeper: Arc<Keeper>) -> Self {
        let (view, compiled, streak, complaint, counted, yielded, beyond_repair, resumed_after, sound_at) =
            Default::default();
        Self {
            environment,
            keeper,
            view,
            compiled,
            streak,
            complaint,
            counted,
            yielded,
            beyond_repair,
            resumed_after,
            sound_at,
        }
    }

    pub(super) fn hints(&mut self) -> Option<&mut Hints> {
        self.view.as_mut().map(|view| &mut view.hints)
    }

    pub(super) async fn pass(&mut self) -> Next {
        match self.try_pass().await {
            Ok(next) => next,
            Err(Error::ShuttingDown) => Next::WhenWoken,
            Err(error) => {
                (self.view, self.compiled) = Default::default();
                self.fail(BTreeSet::new(), error.to_string());
                let due = Instant::now() + self.keeper.config.backoff.pause(self.streak.failures());
                self.tell(None, Some(due));
                Next::By(due)
            }
        }
    }

    async fn try_pass(&mut self) -> Result<Next, Error> {
        let environment = self.environment.clone();
        let (store, name) = (environment.store(), environment.name.as_str());
        let turn = environment.engine.caretaker().reading.0.acquire().await;
        let (record, upkeep) = (store.environment(name).await?, store.upkeep(name).await?);
        let policy = self.keeper.policy(own_policy(&upkeep));
        let kept = record.filter(|_| policy != RepairPolicy::Off).and_then(|record| Some((record.desired?, record)));
        let Some((scenario, record)) = kept else {
            *self = Self::new(environment.clone(), self.keeper.clone());
            *lock(&self.keeper.account) = Default::default();
            return Ok(Next::WhenWoken);
        };
        // What an operation has half done is not drift, and its end is a wake-up.
        let queue = store.unfinished(name).await?;
        if queue.iter().any(|queued| Job::of(queued).is_ok_and(|job| job.queue() == Queue::Plans)) {
            return Ok(Next::AfterOperation);
        }

        let view = match self.view.take().filter(|view| view.sequence() == record.sequence) {
            Some(view) => {
                drop(turn);
                view
            }
            None => {
                let stored = environment.stored().await?;
                drop(turn);
                View::open(&environment, stored).await?
            }
        };
        let began = Instant::now();
        let sight = self.view.insert(view).look().await;
        let rest = Instant::now() + pacing::rest_after(began.elapsed(), self.keeper.config.interval);
        if store.environment(name).await?.is_none_or(|since| since.sequence != record.sequence) {
            return Ok(Next::By(Instant::now()));
        }
        record_news(&environment, &record, &sight).await?;
        if !sight.drifted.is_empty() {
            let sooner = self.respond(&record, scenario, sight.drifted, policy, &upkeep).await?;
            return Ok(Next::By(sooner.map_or(rest, |due| due.min(rest))));
        }
        self.streak.sound(Instant::now());
        self.sound_at = record.sequence;
        self.tell(None, None);
        let all_seen = !sight.observed.values().any(|seen| matches!(seen.presence, Presence::Unknown(_)));
        if all_seen && self.view.as_ref().is_some_and(View::is_watched) {
            return Ok(Next::AtHint);
        }
        // Done now, it delays no repair. If it fails, that is told when one is needed.
        let _ = self.compiled.of(&environment, scenario).await;
        Ok(Next::By(rest))
    }

    /// Repairs the drift, or says why not. Returns when to come back, if sooner than usual.
    async fn respond(
        &mut self,
        record: &EnvironmentRecord,
        scenario: Digest,
        drifted: Owed,
        policy: RepairPolicy,
        upkeep: &UpkeepRecord,
    ) -> Result<Option<Instant>, Error> {
        let Some(last) = repairing::last_change(&self.environment).await? else { return Ok(None) };
        let (id, addresses) = (last.status.operation_id, drifted.keys().cloned().collect::<BTreeSet<_>>());
        self.count(&last, &addresses);
        if std::mem::replace(&mut self.resumed_after, upkeep.resumed_after) != upkeep.resumed_after {
            self.streak = Streak::default();
        }
        let answered = self.yielded == Some(id) || last.number.0 <= upkeep.resumed_after;
        let cancelled = last.status.state == OperationState::Cancelled && !answered;
        let generation = self.compiled.of(&self.environment, scenario).await?;
        let run = match self.environment.has_active_run().await? {
            false => Run::None,
            true if generation.repairs_during_runs() => Run::AsksForRepair,
            true => Run::RecordsDrift,
        };
        let spares_an_agent =
            !generation.repairs_during_runs() && !self.environment.store().live_agents(&record.name).await?.is_empty();
        let circumstances = Circumstances { policy, paused: upkeep.paused, cancelled, run, spares_an_agent };
        let seen = Some((record.sequence, drifted));
        if let Some(restraint) =
            circumstances.restraint().or((self.beyond_repair == seen).then_some(Restraint::TakesRequest))
        {
            self.tell(Some(restraint), None);
            return Ok(None);
        }
        if let Some(due) = self.streak.due(&addresses, self.keeper.config.backoff, Instant::now()) {
            self.tell(None, Some(due));
            return Ok(Some(due));
        }

        lock(&self.keeper.account).restraint = None;
        let (status, drifted) = match repairing::attempt(&self.environment, record, scenario, generation, id).await? {
            Attempt::Overtaken => return Ok(Some(Instant::now())),
            Attempt::TakesRequest => {
                self.beyond_repair = seen;
                return Ok(Some(Instant::now()));
            }
            Attempt::Yielded(id) => {
                (self.yielded, self.counted) = (Some(id), Some(id));
                return Ok(Some(Instant::now()));
            }
            Attempt::Ended(status, drifted) => (status, drifted),
        };
        self.counted = Some(status.operation_id);
        match status.state {
            OperationState::Succeeded => self.streak.succeeded(Instant::now()),
            OperationState::Cancelled => {}
            _ => self.fail(addresses, repairing::why_it_failed(&status)),
        }
        lock(&self.keeper.account).last_repair =
            Some(Repair { operation_id: status.operation_id, state: status.state, drifted });
        Ok(Some(Instant::now()))
    }

    /// Any operation but our own starts the count afresh. One that failed and left drift is the first failure.
    fn count(&mut self, last: &OperationRecord, drifted: &BTreeSet<Address>) {
        if self.counted.replace(last.status.operation_id) != Some(last.status.operation_id) {
            self.streak = Streak::default();
            let failed = matches!(last.status.state, OperationState::Failed | OperationState::Indeterminate);
            if failed && last.number.0 > self.sound_at {
                self.fail(drifted.clone(), repairing::why_it_failed(&last.status));
            }
        }
    }

    fn fail(&mut self, drifted: BTreeSet<Address>, why: String) {
        self.streak.failed(drifted, Instant::now());
        tracing::warn!(failures = self.streak.failures(), why, "not repaired");
        self.complaint = why;
    }

    /// Publishes why drift remains: a restraint, or a wait until `due`.
    fn tell(&self, restraint: Option<Restraint>, due: Option<Instant>) {
        let setback = due.map(|due| {
            let (attempts, reason) = match self.streak.failures() {
                0 => (self.streak.attempts(), "it drifts again after each repair".to_owned()),
                failures => (failures, self.complaint.clone()),
            };
            Setback { attempts, reason, retry_at: now().saturating_add(due.saturating_duration_since(Instant::now())) }
        });
        let mut account = lock(&self.keeper.account);
        if let Some(restraint) = restraint.filter(|restraint| account.restraint != Some(*restraint)) {
            tracing::warn!("drift is left as it is, because {}", restraint.reason());
        }
        (account.restraint, account.setback) = (restraint, setback);
    }
}

/// Writes and logs only what has begun or ended since the last look.
async fn record_news(environment: &Environment, record: &EnvironmentRecord, sight: &Sight) -> Result<(), Error> {
    let (store, mut noticed) = (environment.store(), sight.drifted.clone());
    let unseen =
        |address: &Address| sight.observed.get(address).is_some_and(|it| matches!(it.presence, Presence::Unknown(_)));
    let lasting = store.lasting_drift(&record.name).await?.into_iter().map(|spell| spell.address);
    let ended: Vec<_> = lasting.filter(|address| noticed.remove(address).is_none() && !unseen(address)).collect();
    if noticed.is_empty() && ended.is_empty() {
        return Ok(());
    }
    noticed.iter().for_each(|(address, how)| tracing::warn!(%address, how, "drifted"));
    ended.iter().for_each(|address| tracing::info!(%address, "sound again"));
    Ok(store.record_drift(&environment.lane().lease(record), now(), noticed, ended).await?)
}
