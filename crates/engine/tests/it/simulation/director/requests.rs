//! The operator's side of a story.

use reeve_contracts::{Domain, Receipt};
use reeve_engine::{Actor, Environment, Error, Order};
use serde_json::json;

use super::Director;
use crate::{
    lab::{at, desired, plan},
    simulation::{
        model::{Goal, Rule, Verdict, require},
        script::Request,
    },
};

impl Director<'_> {
    /// Makes a request. Returns false if it made no sense, such as a rollback to nothing.
    pub(super) async fn request(&mut self, environment: &Environment) -> bool {
        let (owner, revision) = (Actor::owner(), self.model.revision());
        let request = Request::random(&mut self.rng, self.latest.as_ref(), revision, self.troubles);
        let (mut replace, mut hasty) = (Vec::new(), false);
        let (answer, goal) = match request {
            Request::Up(scenario, directions) => {
                let is_targeted = !directions.targets.is_empty();
                (replace, hasty) = (directions.replace.iter().cloned().collect(), !directions.timeout_ms.is_empty());
                let what = if is_targeted { "target" } else { ["replace", "up"][usize::from(replace.is_empty())] };
                self.tell(what, format_args!("{} {directions:?}", scenario.document));
                let answer =
                    environment.up(&owner, Order::new(desired(&scenario.document), directions), None, None).await;
                (answer, if is_targeted { Goal::Part(scenario) } else { Goal::Whole(scenario) })
            }
            Request::Down(timeout) => {
                hasty = timeout.is_some();
                self.tell("down", format_args!("{timeout:?}"));
                (environment.down_within(&owner, timeout, None).await, Goal::Empty)
            }
            Request::Reset(node) => {
                let answer = environment.reset(&owner, &node, None).await;
                if matches!(answer, Err(Error::NotFound(_) | Error::Malformed(_))) {
                    return false;
                }
                self.tell("reset", &node);
                replace.push(node);
                (answer, Goal::Reset)
            }
            Request::Rollback(revision) => {
                let Some(scenario) = self.model.scenario_at(revision).cloned() else { return false };
                self.tell("rollback", revision);
                (environment.rollback(&owner, revision, None, None).await, Goal::Whole(scenario))
            }
        };
        self.model.schedule.hindered |= hasty;
        if answer.is_ok() {
            self.model.schedule.to_replace = replace.iter().map(|address| at(address)).collect();
        }
        self.acknowledge(answer, goal);
        true
    }

    pub(super) async fn take_down(&mut self, environment: &Environment) {
        if self.latest.is_some() {
            self.acknowledge(environment.down(&Actor::owner(), None).await, Goal::Empty);
        }
    }

    /// A late effect can leave something that is on no record. `gc` must find and remove exactly that.
    pub(super) async fn sweep(&mut self, environment: &Environment) -> Verdict {
        if !self.model.is_disturbed() {
            return Ok(());
        }
        let (held, orphans) = (self.records.held().await, environment.orphans().await.unwrap());
        let before = self.puppet.world.existing();
        if !orphans.is_empty() {
            self.tell("gc", format_args!("{orphans:?}"));
            let receipt = environment.collect(&Actor::owner(), orphans.clone(), None).await.unwrap();
            environment.wait(receipt.operation_id).await.unwrap();
        }
        let after = self.puppet.world.existing();
        require!(NothingLeaks, after.iter().all(|it| held.contains(it.as_str())), "gc left some of {after:?}");
        // What was placed on an orphan goes with it.
        self.model.disturb(before.into_iter().filter(|it| !after.contains(it)));
        Ok(())
    }

    fn acknowledge(&mut self, answer: Result<Receipt, Error>, goal: Goal) {
        let receipt = match answer {
            Err(Error::Store(_)) => return self.tell("not acknowledged", ""),
            answer => answer.unwrap(),
        };
        assert!(receipt.accepted, "{receipt:?}");
        if let Goal::Whole(scenario) | Goal::Part(scenario) = &goal {
            self.latest = Some(scenario.clone());
        }
        self.model.acknowledge(receipt.operation_id, goal);
    }

    /// Cancels an operation, or queues another.
    pub(super) async fn meddle(&mut self, environment: &Environment) {
        if self.rng.bool() {
            self.request(environment).await;
        } else if let Some(victim) = self.rng.choice(environment.queue().await.unwrap()) {
            self.tell("cancel", victim.number);
            self.model.schedule.hindered = true;
            // In an outage it may be refused, and take effect all the same.
            let _ = environment.cancel(&Actor::owner(), victim.status.operation_id).await;
        }
    }
}

/// Does what the pause after a failure of the store would, by admitting a plan that asks for nothing.
pub(super) async fn wake(environment: &Environment) {
    let nothing = plan(Domain::Orchestration, &json!({}));
    environment.submit(&Actor::owner(), nothing, None).await.unwrap();
}
