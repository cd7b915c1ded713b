//! What one environment's requests and its workers share in memory.
//!
//! The queue itself is the store. Nothing here is needed after a crash: it only says when to look, and when to stop.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use reeve_contracts::OperationId;
use reeve_store::{EnvironmentRecord, Lease, OperationNumber};
use tokio::sync::watch;

use crate::{EnvironmentName, Error, job::Queue, planning::Draft};

/// Changes after every commit in an environment. It holds the error that stopped the worker, if one did.
pub(crate) type Progress = watch::Sender<Option<Error>>;

#[derive(Debug, Default)]
pub(crate) struct Lane {
    pub(crate) runs: crate::runs::Stand,
    /// One for each queue.
    workers: [Mutex<Worker>; 2],
    /// The draft that the latest admission made, to save making it again if nothing has happened since.
    draft: Mutex<Option<(OperationId, Draft)>>,
    lease: OnceLock<Lease>,
    /// Whether the lease comes with the lock on the directory, and needs no claim.
    is_sole: bool,
    stops: watch::Sender<Stops>,
    progress: Progress,
    /// The error that stopped each worker. Unlike `progress`, it stands while the worker tries again.
    stalls: Mutex<[Option<Error>; 2]>,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum Worker {
    #[default]
    Absent,
    Working,
    /// Something was admitted since it last read the queue.
    Summoned,
}

/// The operations that have been asked to stop.
#[derive(Debug, Default)]
pub(crate) struct Stops {
    cancelled: BTreeSet<OperationNumber>,
    /// The latest `down`, which cancels whatever precedes it.
    down: Option<OperationNumber>,
}

impl Stops {
    pub(crate) fn cancels(&self, operation: OperationNumber) -> bool {
        self.cancelled.contains(&operation)
    }

    pub(crate) fn takes_down(&self, operation: OperationNumber) -> bool {
        self.down.is_some_and(|down| operation < down)
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Forgets what is not in use, when a table is about to grow. So environments that come and go take no more memory than
/// those that are at work, and the search costs each of them a constant.
pub(crate) fn prune<T>(table: &mut HashMap<EnvironmentName, T>, is_in_use: impl Fn(&T) -> bool) {
    const NOT_WORTH_IT: usize = 200;
    if table.len() > NOT_WORTH_IT && table.len() == table.capacity() {
        table.retain(|_, entry| is_in_use(entry));
        table.shrink_to_fit();
        table.reserve(table.len());
    }
}

impl Lane {
    pub(crate) fn new(progress: Progress, is_sole: bool) -> Self {
        Self { progress, is_sole, ..Self::default() }
    }

    /// Whether a new lane would not do as well. A claimed lease is known only here.
    pub(crate) fn is_in_use(self: &Arc<Self>) -> bool {
        let is_needed = !self.is_sole || lock(&self.draft).is_some() || self.stall().is_some();
        is_needed || Arc::strong_count(self) > 1 || self.runs.is_in_use()
    }

    /// Says that there is work. Returns whether a worker must be started for it.
    pub(crate) fn summon(&self, queue: Queue) -> bool {
        let mut worker = lock(&self.workers[queue as usize]);
        let absent = *worker == Worker::Absent;
        *worker = if absent { Worker::Working } else { Worker::Summoned };
        self.progress.send_replace(None);
        absent
    }

    /// The worker has run out of work, or met `fault`. Returns whether it must look again.
    pub(crate) fn dismiss(&self, queue: Queue, fault: Option<Error>) -> bool {
        let mut worker = lock(&self.workers[queue as usize]);
        let summoned = *worker == Worker::Summoned;
        lock(&self.stalls)[queue as usize].clone_from(&fault);
        *worker = if summoned { Worker::Working } else { Worker::Absent };
        // The other queue's fault stands until both are summoned again.
        self.progress.send_modify(|standing| *standing = fault.filter(|_| !summoned).or(standing.take()));
        summoned
    }

    /// The lease under which this tenure works here, or one that no write passes with. A takeover ends it for good.
    pub(crate) fn lease(&self, record: &EnvironmentRecord) -> Lease {
        let lease = if self.is_sole { Some(self.lease.get_or_init(|| record.lease())) } else { self.lease.get() };
        lease.cloned().unwrap_or_else(|| record.void_lease())
    }

    pub(crate) fn known_lease(&self) -> Option<Lease> {
        self.lease.get().cloned()
    }

    pub(crate) fn grant(&self, lease: Lease) {
        self.lease.get_or_init(|| lease);
    }

    pub(crate) fn is_granted(&self) -> bool {
        self.lease.get().is_some()
    }

    pub(crate) fn offer_draft(&self, operation: OperationId, draft: Draft) {
        *lock(&self.draft) = Some((operation, draft));
    }

    pub(crate) fn take_draft(&self, operation: OperationId) -> Option<Draft> {
        lock(&self.draft).take_if(|(id, _)| *id == operation).map(|(_, draft)| draft)
    }

    pub(crate) fn cancel(&self, operation: OperationNumber) {
        self.stops.send_modify(|stops| _ = stops.cancelled.insert(operation));
    }

    pub(crate) fn take_down(&self, down: OperationNumber) {
        self.stops.send_modify(|stops| stops.down = stops.down.max(Some(down)));
    }

    /// Drops the requests to stop operations that have ended.
    pub(crate) fn forget_before(&self, operation: OperationNumber) {
        self.stops.send_modify(|stops| stops.cancelled = stops.cancelled.split_off(&operation));
    }

    pub(crate) fn stops(&self) -> watch::Receiver<Stops> {
        self.stops.subscribe()
    }

    /// What keeps operations from running here, if anything does.
    pub(crate) fn stall(&self) -> Option<Error> {
        lock(&self.stalls).iter().flatten().find(|fault| !matches!(fault, Error::ShuttingDown)).cloned()
    }

    pub(crate) fn committed(&self) {
        *lock(&self.stalls) = Default::default();
        self.progress.send_modify(|_| ());
    }

    /// Subscribe before reading the store, and no commit is missed.
    pub(crate) fn progress(&self) -> watch::Receiver<Option<Error>> {
        self.progress.subscribe()
    }
}
