//! A run from its first call to the state in which its operation ends.

use reeve_backend::Effect;
use reeve_contracts::{Domain, OperationState};

use super::{Attempt, Run};
use crate::{
    Error, Failure, Stage,
    execution::{
        Held, Open,
        components::{self, Handover},
        flight::within,
        graph,
        patience::{BUILD_TIMEOUT, Setback},
        stop::Reason,
        whole,
    },
    planning::{Step, TO_BE_REPLACED, Work},
};

impl Run<'_, '_> {
    /// Does all the work that can be done, and returns the state in which the operation ends.
    pub(in crate::execution) async fn finish(mut self) -> Result<OperationState, Error> {
        let draft = self.draft;
        let (provisioning, entries): (Vec<_>, Vec<_>) =
            draft.changes().partition(|step| step.resource.domain() == Domain::Provisioning);
        let calls_backend = draft.steps.iter().any(|step| step.effect() > Effect::RecordOnly);
        let mut sound = draft.empties
            || !calls_backend
            || (self.fetch_for_replacements().await? && self.call_once(draft.substrate.begin(&draft.shared)).await);
        let mut unobservable = false;
        if sound && draft.substrate.applies_whole_plans() {
            unobservable = whole::provision(draft, self.ledger, self.stop, self.planned_mark).await?;
        } else if sound && !provisioning.is_empty() {
            // Deletes go first, since what is new may take their addresses and paths.
            self.drive(graph::deletes(&draft.steps)).await?;
            self.drive(graph::builds(&draft.steps)).await?;
        }
        let is_done = |run: &Self| !run.ledger.has_errors() && provisioning.iter().all(|step| run.has_ended(step));
        let mut reported = Vec::new();
        if sound && is_done(&self) {
            match components::hand_over(draft, self.ledger, self.stop).await? {
                Handover::Taken(writes) => reported = writes,
                Handover::Failed => return Ok(self.fall_short(unobservable)),
                Handover::Unobservable => return Ok(self.fall_short(true)),
            }
        }
        if draft.empties {
            // A `down` does not stop at a delete that fails or hangs: releasing the backend is the stronger means.
            let insists = !self.withheld.is_empty() && self.stop.reason().is_none();
            sound = (is_done(&self) || insists) && self.release().await?;
        }
        if sound && is_done(&self) {
            entries.into_iter().for_each(|step| self.ledger.enter(&step.into()));
            self.ledger.add_results(reported);
            return Ok(OperationState::Succeeded);
        }
        unobservable |= self.settle_open_calls().await;
        Ok(self.fall_short(unobservable))
    }

    fn has_ended(&self, step: &Step) -> bool {
        self.ledger.has_ended(step.address())
    }

    /// Makes a call that concerns the whole environment. Returns whether it succeeded.
    async fn call_once(&mut self, call: impl Future<Output = Result<(), reeve_backend::Error>>) -> bool {
        let setback = match self.stop.or(within(BUILD_TIMEOUT, call)).await {
            Some(Some(Ok(()))) => return true,
            Some(Some(Err(error))) => Setback::Failed(error),
            Some(None) => Setback::TimedOut(BUILD_TIMEOUT),
            None => return false,
        };
        self.ledger.fail(None, setback.into());
        false
    }

    /// Releases the backend, and takes off the books whatever was still to be deleted and is now seen to be gone.
    async fn release(&mut self) -> Result<bool, Error> {
        let draft = self.draft;
        // The call takes everything, and a look afterwards may not tell what went.
        for step in draft.changes().filter(|step| step.resource.domain() == Domain::Provisioning) {
            if !self.has_ended(step) {
                self.ledger.owe(step.address(), "its lab was being taken down");
            }
        }
        self.ledger.commit().await?;
        if !self.call_once(draft.substrate.release()).await {
            return Ok(false);
        }
        let left = draft.steps.iter().filter(|step| !self.has_ended(step));
        let left =
            left.filter_map(|step| Some(Open { change: step.into(), intent: step.doomed()?.latest(), held: None }));
        let left: Vec<_> = left.collect();
        self.stop.look(self.ledger.observe(&draft.substrate, &left)).await;
        for step in draft.steps.iter().filter(|step| step.doomed().is_none()) {
            if !self.has_ended(step) && step.resource.placed_on().is_some_and(|node| self.ledger.has_ended(node)) {
                self.ledger.enter(&step.into());
            }
        }
        Ok(true)
    }

    /// Accounts for every change that was not made.
    fn fall_short(mut self, unobservable: bool) -> OperationState {
        let steps = &self.draft.steps;
        for (at, failure) in std::mem::take(&mut self.withheld) {
            if !self.has_ended(&steps[at]) {
                self.ledger.fail(Some(steps[at].address()), failure);
            }
        }
        let reason = self.stop.reason();
        for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.is_change()) {
            // Whoever cancels a replacement does not want the next operation to go through with it.
            let was_marked = self.draft.owed.get(step.address()).is_some_and(|why| why == TO_BE_REPLACED);
            if reason == Some(Reason::Cancel) && was_marked && !self.has_ended(step) {
                self.ledger.owe(step.address(), "its replacement was cancelled");
            }
            self.ledger.skip(step.address(), self.stopped_by.get(&at).map(|&failed| steps[failed].address()));
        }
        match reason {
            _ if unobservable => OperationState::Indeterminate,
            Some(_) => OperationState::Cancelled,
            None if self.ledger.has_errors() => OperationState::Failed,
            None => {
                let message = "what is left waits on itself: a store is ordered after something that needs it";
                self.ledger.fail(None, Failure::new("provisioning.ordering-cycle", message));
                OperationState::Failed
            }
        }
    }

    /// Finds out what became of the calls that were given up. Returns whether any cannot be told.
    async fn settle_open_calls(&mut self) -> bool {
        let open = self.open.iter().filter_map(|(&at, &stage)| {
            let step = &self.draft.steps[at];
            let held = self.attempts.get(&at).map(|&Attempt { digest, mark, .. }| Held { digest, mark });
            let intent = match &step.work {
                Work::Build { intent, .. } if stage != Stage::Delete => intent,
                _ => step.doomed()?.latest(),
            };
            Some(Open { change: step.into(), intent, held })
        });
        whole::observe(self.draft, self.ledger, self.stop, &open.collect::<Vec<_>>()).await
    }
}
