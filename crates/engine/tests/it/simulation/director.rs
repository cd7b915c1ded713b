//! Runs one seed: waits until the engine is still, makes one move, and waits again.

mod answers;
mod requests;

use std::{collections::BTreeMap, path::Path, time::Duration};

use fastrand::Rng;
use reeve_backend::Scope;
use reeve_engine::{Backoff, Config, Engine, Environment, EnvironmentName, StateDirectory};

use super::{
    SCHEDULES,
    model::{self, Model, Rule, Verdict, require},
    puppet::{Ask, Puppet},
    records::{self, Records},
    script::{Scenario, Troubles},
};

/// What a seed came to.
#[derive(Default)]
pub(super) struct Story {
    /// Every move, and then the whole journal.
    pub(super) lines: Vec<String>,
    pub(super) tally: BTreeMap<String, usize>,
    pub(super) broken: Option<(Rule, String)>,
}

struct Director<'a> {
    state: &'a Path,
    rng: Rng,
    puppet: Puppet,
    records: Records,
    model: Model,
    story: Story,
    schedules_begun: usize,
    troubles: Troubles,
    /// How many more troubles this schedule may meet. With none left, the engine is let finish.
    budget: u8,
    /// The last scenario that was asked for.
    latest: Option<Scenario>,
    /// Calls that the engine has dropped, and whose effects are still on their way.
    stragglers: Vec<(Ask, Scope)>,
}

/// What a move leaves the engine to do.
#[derive(PartialEq)]
enum Next {
    /// One commit and the calls that follow it, and nothing in the meantime.
    OneRound,
    Anything,
    Die,
    End,
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
}

pub(super) fn simulate(seed: u64, sabotage: Option<&str>) -> Story {
    let folder = records::state_directory();
    let state = folder.path();
    let records = runtime().block_on(async {
        let mut records = Records::open(state).await;
        records.run(sabotage.unwrap_or_default()).await;
        records
    });
    let (puppet, model, story, schedules_begun, troubles, budget, latest, stragglers) = Default::default();
    let rng = Rng::with_seed(seed);
    let mut director =
        Director { state, rng, puppet, records, model, story, schedules_begun, troubles, budget, latest, stragglers };
    // Dropping a runtime ends every task where it stands, as `kill -9` does.
    let broken = loop {
        match runtime().block_on(director.life()) {
            Ok(Next::Die) => {}
            end => break end.err(),
        }
    };
    let journal = "SELECT concat_ws(' ', sequence, operation, kind, address, detail) FROM journal ORDER BY sequence";
    let journal = runtime().block_on(director.records.column(journal));
    director.story.lines.extend(journal.iter().map(|line| line.replace(state.to_str().unwrap(), "STATE")));
    Story { broken, ..director.story }
}

impl Director<'_> {
    /// One engine, from its start to its death or the end of the story.
    async fn life(&mut self) -> Result<Next, (Rule, String)> {
        // Whatever a dead engine's calls were going to do, they do before the next one looks, or are fenced off.
        self.drop_abandoned_calls(false).await;
        let mut config = Config::new("sim", self.puppet.clone());
        // No timer may decide anything: a retry comes at once, and a stopped worker only when it is woken.
        config.call_backoff = Backoff { first: Duration::ZERO, longest: Duration::ZERO };
        config.store_backoff = Backoff { first: Duration::MAX, longest: Duration::MAX };
        let engine = Engine::open(StateDirectory::claim(self.state).unwrap(), config).await.unwrap();
        let environment = engine.environment(EnvironmentName::default());
        let mut next = Next::OneRound;
        while matches!(next, Next::OneRound | Next::Anything) {
            self.until_still(&engine, &next).await;
            self.drop_abandoned_calls(engine.stalls().is_empty()).await;
            next = if self.puppet.is_awaited() {
                self.intervene(&engine, &environment).await?
            } else if engine.is_shutting_down() {
                Next::Die
            } else if let Some(fault) = engine.stalls().pop() {
                self.end_outage(&environment, &fault).await?
            } else {
                self.next_schedule(&environment).await?
            };
        }
        Ok(next)
    }

    /// Returns once the engine is idle, or has nothing to do but wait for the backend.
    async fn until_still(&mut self, engine: &Engine, after: &Next) {
        let mut quiet_commits = 0;
        loop {
            tokio::select! {
                biased;
                () = engine.idle() => return,
                () = self.puppet.until_awaited() => let_tasks_run().await,
            }
            let (calls_made, dropped_one) = {
                let stage = self.puppet.stage();
                (stage.calls_made, stage.waiting.iter().any(|call| call.reply.is_closed()))
            };
            // A retry takes two commits, the first of which no call follows.
            if (*after == Next::OneRound && !dropped_one) || (quiet_commits == 2 && self.puppet.is_awaited()) {
                return;
            }
            // Writes are answered in order, so once this one is, so is any that the engine was waiting for.
            engine.record_denial(None, None, "wait", "for the engine").await.unwrap();
            let_tasks_run().await;
            let is_quiet = self.puppet.stage().calls_made == calls_made && self.puppet.is_awaited();
            quiet_commits = if is_quiet { quiet_commits + 1 } else { 0 };
        }
    }

    /// A move while calls are in flight.
    async fn intervene(&mut self, engine: &Engine, environment: &Environment) -> Result<Next, (Rule, String)> {
        let Troubles { crashes, meddling, drift, .. } = self.troubles;
        if self.befalls(crashes, 4) {
            return self.crash().await;
        } else if self.befalls(crashes && !engine.is_shutting_down(), 16) {
            self.tell("shutdown", "");
            engine.begin_shutdown();
        } else if self.befalls(meddling && !engine.is_shutting_down(), 3) {
            self.meddle(environment).await;
        } else if self.befalls(drift, 8) {
            self.model.schedule.hindered = true;
            self.drift();
        } else {
            self.land_a_straggler().await;
            return Ok(self.answer_calls().await);
        }
        Ok(Next::Anything)
    }

    async fn crash(&mut self) -> Result<Next, (Rule, String)> {
        self.tell("crash", "");
        self.model.check_holdings(&self.puppet, &mut self.records).await?;
        Ok(Next::Die)
    }

    /// A write has failed. That is also how the engine comes to die just before any record of its journal.
    async fn end_outage(
        &mut self,
        environment: &Environment,
        fault: &reeve_engine::Error,
    ) -> Result<Next, (Rule, String)> {
        require!(NothingIsLost, fault.to_string().contains("a simulated outage"), "the engine is stuck: {fault}");
        self.tell("store failure", "");
        // The next may strike in recovery.
        let again = self.befalls(true, 3).then(|| self.rng.u8(1..8));
        self.records.fail_after(again).await;
        if self.rng.bool() {
            return self.crash().await;
        }
        requests::wake(environment).await;
        Ok(Next::Anything)
    }

    /// Judges the schedule that has ended, and begins the next. The last is a plain `down`.
    async fn next_schedule(&mut self, environment: &Environment) -> Result<Next, (Rule, String)> {
        if self.troubles.outages {
            self.records.fail_after(None).await;
        }
        self.judge(environment).await?;
        self.sweep(environment).await?;
        self.schedules_begun += 1;
        if self.schedules_begun > SCHEDULES + 1 {
            return model::check_transitions(&mut self.records).await.map(|()| Next::End);
        }
        if self.schedules_begun > SCHEDULES {
            (self.troubles, self.puppet.stage().blind) = Default::default();
            while !self.stragglers.is_empty() {
                self.land_a_straggler().await;
            }
            self.model.schedule.hindered = false;
            self.take_down(environment).await;
            return Ok(Next::Anything);
        }
        (self.troubles, self.budget) = (Troubles::random(&mut self.rng), self.rng.u8(1..=4));
        self.tell("schedule", format!("{:?}", self.troubles));
        self.puppet.stage().blind = self.troubles.blindness;
        self.model.schedule.hindered = self.troubles.blindness;
        if self.troubles.drift {
            self.drift();
        }
        if self.troubles.outages {
            let range = if self.rng.bool() { 0..8 } else { 0..24 };
            self.records.fail_after(Some(self.rng.u8(range))).await;
        }
        // A refusal would make it no schedule at all.
        while !self.request(environment).await {}
        Ok(Next::OneRound)
    }

    async fn judge(&mut self, environment: &Environment) -> Verdict {
        let history = environment.history(None, 16).await.unwrap();
        for entry in self.model.check_at_rest(history, &self.puppet, &mut self.records).await? {
            self.tell(&format!("ended {}", entry.status.state), format!("{} {:?}", entry.number, entry.request));
            if entry.status.context.parent_operation_id.is_some() {
                self.tell("child", "");
            }
        }
        Ok(())
    }

    /// Whether a trouble that the schedule `allows` comes now, at one in `odds`.
    fn befalls(&mut self, allows: bool, odds: u8) -> bool {
        let comes = allows && self.budget > 0 && self.rng.u8(..odds) == 0;
        self.budget -= u8::from(comes);
        comes
    }

    fn tell(&mut self, what: &str, detail: impl std::fmt::Display) {
        *self.story.tally.entry(what.to_owned()).or_default() += 1;
        self.story.lines.push(format!("{what} {detail}"));
    }
}

/// A yield comes back once every other task waits, or after some dozens of polls.
async fn let_tasks_run() {
    for _ in 0..3 {
        tokio::task::yield_now().await;
    }
}
