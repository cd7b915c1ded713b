//! The backend's side of a story: answers, errors, effects that come late, and drift.

use reeve_backend::{Error, Realized, Scope};
use reeve_contracts::Json;

use super::{Director, Next};
use crate::simulation::puppet::{Ask, Call, Reply};

impl Director<'_> {
    /// Answers all calls, or only some so that the others are overtaken, in any order.
    pub(super) async fn answer_calls(&mut self) -> Next {
        let mut calls = std::mem::take(&mut self.puppet.stage().waiting);
        self.rng.shuffle(&mut calls);
        let mut next = Next::OneRound;
        if calls.len() > 1 && self.rng.u8(..4) == 0 {
            self.puppet.stage().waiting = calls.split_off(self.rng.usize(1..calls.len()));
            next = Next::Anything;
        }
        let mut replies = Vec::new();
        for Call { ask, scope, reply } in calls {
            let answer = if self.befalls(self.troubles.errors, 4) {
                self.go_wrong(&ask, &scope).await
            } else {
                Some(self.perform(&ask, &scope).await)
            };
            if !matches!(answer, Some(Ok(_))) {
                next = Next::Anything;
            }
            replies.push((reply, answer));
        }
        // Only now, so that the engine gets them all at once.
        replies.into_iter().for_each(|(reply, answer)| reply.send(answer).unwrap());
        next
    }

    async fn perform(&mut self, ask: &Ask, scope: &Scope) -> Result<Realized, Error> {
        self.tell("effect", ask);
        self.model.witness(ask, &self.puppet.world.existing());
        self.puppet.perform(ask, scope).await
    }

    async fn go_wrong(&mut self, ask: &Ask, scope: &Scope) -> Reply {
        let (way, error) = (self.rng.u8(..6), Error::failed("a simulated failure"));
        self.model.schedule.hindered = true;
        self.tell("error", format_args!("of kind {way} in {ask}"));
        match way {
            0 => Some(Err(error.without_effect())),
            1 => Some(Err(error.without_effect().transient())),
            2 => Some(Err(error)),
            3 => Some(self.perform(ask, scope).await.and(Err(error.transient()))),
            4 => Some(self.perform(ask, scope).await.map(|it| it.with_payload(Json::new(&serde_json::json!({}))))),
            _ => self.perform(ask, scope).await.map_or_else(|error| Some(Err(error)), |_| None),
        }
    }

    /// A call that the engine has dropped, or died in, has had its effect, never has it, or has it later.
    ///
    /// If the engine `has_looked` for it already, any effect is a late one.
    pub(super) async fn drop_abandoned_calls(&mut self, has_looked: bool) {
        let dropped: Vec<_> = self.puppet.stage().waiting.extract_if(.., |call| call.reply.is_closed()).collect();
        for Call { ask, scope, .. } in dropped {
            self.tell("abandoned call", &ask);
            match self.rng.u8(..4) {
                0 => {}
                1 => self.stragglers.push((ask, scope)),
                _ if has_looked => self.land(&ask, &scope).await,
                _ => _ = self.perform(&ask, &scope).await,
            }
        }
    }

    pub(super) async fn land_a_straggler(&mut self) {
        if !self.stragglers.is_empty() && self.rng.u8(..3) == 0 {
            let (ask, scope) = self.stragglers.remove(0);
            self.land(&ask, &scope).await;
        }
    }

    async fn land(&mut self, ask: &Ask, scope: &Scope) {
        let before = self.puppet.world.existing();
        if self.puppet.perform(ask, scope).await.is_err() {
            return self.tell("late effect refused", ask);
        }
        self.tell("late effect", ask);
        self.model.schedule.hindered = true;
        let after = self.puppet.world.existing();
        self.model.disturb(before.into_iter().filter(|it| !after.contains(it)).chain(ask.address().cloned()));
    }

    pub(super) fn drift(&mut self) {
        let before = self.puppet.world.existing();
        let Some(victim) = self.rng.choice(&before) else { return };
        self.tell("drift", victim);
        self.puppet.world.destroy(victim).unwrap();
        let after = self.puppet.world.existing();
        self.model.disturb(before.into_iter().filter(|it| !after.contains(it)));
    }
}
