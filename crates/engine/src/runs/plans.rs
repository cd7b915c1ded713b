//! What plans do to a run: `down` and a changed scenario end it, and RAES's orchestration route starts things in it.

use std::collections::BTreeSet;

use reeve_contracts::{Address, Domain, OperationId};
use reeve_workflow::Input;

use super::{Podium, books::Books};
use crate::{
    Engine, Environment, Error,
    execution::Turn,
    job::Job,
    planning::{Draft, Step},
};

/// Comes before an operation's first effect.
pub(crate) async fn make_way(turn: &Turn<'_>, draft: &Draft) -> Result<(), Error> {
    let (environment, store) = (turn.environment, turn.environment.store());
    environment.lane().runs.monitor.halt().await;
    let reason = match &turn.job {
        Job::Down { .. } => "the environment was taken down",
        Job::Apply { domain: Domain::Orchestration, .. } | Job::Up { domain: Some(Domain::Orchestration), .. } => {
            if !draft.substrate.orchestrates() {
                store.add_cue(&turn.lease, turn.record.status.operation_id).await?;
            }
            return Ok(());
        }
        // A repair or a reset takes the desired scenario through its plans again, and the run goes on.
        Job::Up { scenario, domain: None, .. } if draft.steps.iter().any(Step::is_change) => {
            if environment.desired().await? == Some(*scenario) {
                return Ok(());
            }
            "the scenario was changed"
        }
        _ => return Ok(()),
    };
    let mut podium = Podium::take(environment).await;
    if let Some(driver) = podium.driver().await? {
        driver.tell(Input::Abort { reason: reason.into() }, None);
    }
    podium.commit().await
}

/// Takes up the runs and the probes that an earlier engine left.
pub(crate) async fn take_up(engine: &Engine) -> Result<(), Error> {
    for name in engine.store().with_runs().await? {
        attend(engine.environment(name.parse()?));
    }
    for name in engine.store().with_conditions().await? {
        probe(&engine.environment(name.parse()?)).await;
    }
    Ok(())
}

pub(crate) async fn probe(environment: &Environment) {
    environment.lane().runs.monitor.restart(environment).await;
}

/// Makes sure that a run which is going on has a driver, and that what is cued is started.
pub(crate) fn attend(environment: Environment) {
    environment.clone().spawn(async move { Podium::take(&environment).await.catch_up().await });
}

/// The pause is no work, so an engine that serves nobody leaves, and the next one takes the run up.
pub(super) fn attend_later(environment: Environment) {
    let pause = environment.engine.config().store_backoff.pause(environment.lane().runs.count_fault());
    tokio::spawn(async move {
        if environment.engine.closing().run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            attend(environment);
        }
    });
}

impl Podium {
    /// Follows the operation that was concluded while it was held.
    pub(crate) async fn plan_was_published(self) {
        probe(&self.environment).await;
        self.catch_up().await;
    }

    async fn catch_up(mut self) {
        match self.follow_plans().await {
            Ok(()) | Err(Error::ShuttingDown) => {}
            Err(error) => {
                tracing::error!(environment = %self.environment.name, "a run has stalled: {error}");
                attend_later(self.environment);
            }
        }
    }

    /// Brings the run into line with the published entries, and starts what is cued, in that run or in a new one.
    async fn follow_plans(&mut self) -> Result<(), Error> {
        let environment = self.environment.clone();
        let (cues, cued) = ended_cues(&environment).await?;
        let record = environment.on_record().await?;
        let basis = record.and_then(|record| Some((record.desired?, record.entries_since)));
        let driver = self.driver().await?;
        let is_behind = driver.as_ref().is_some_and(|it| it.setting.as_ref().map(|setting| setting.basis) != basis);
        let mut start = BTreeSet::new();
        if basis.is_some() && (is_behind || !cued.is_empty()) {
            if environment.engine.is_shutting_down() {
                return Err(Error::ShuttingDown);
            }
            let setting = environment.setting().await?;
            start = &setting.program.roots() & &cued;
            match (driver, cues.first()) {
                (Some(driver), _) if driver.run.takes_starts() => {
                    driver.follow(setting, start.clone(), cues.clone()).await?;
                }
                // The cues wait for the next run.
                (Some(driver), _) => driver.follow(setting, BTreeSet::new(), Vec::new()).await?,
                (None, Some(&cue)) if !start.is_empty() => {
                    let driver = self.begin(&setting, cue, 1.0).await?;
                    driver.adopt(setting, BTreeSet::new(), start.clone(), cues.clone());
                }
                (None, _) => {}
            }
        }
        self.commit().await?;
        for cue in cues.into_iter().filter(|_| start.is_empty()) {
            environment.store().drop_cue(&Books::of(&environment).await?.lease, cue).await?;
        }
        Ok(())
    }
}

/// The cues whose operations have ended, and all that those changed.
async fn ended_cues(environment: &Environment) -> Result<(Vec<OperationId>, BTreeSet<Address>), Error> {
    let (store, name) = (environment.store(), environment.name.as_str());
    let (mut cues, mut changed) = (Vec::new(), BTreeSet::new());
    for cue in store.cues(name).await? {
        let status = store.operation(name, cue).await?.map(|record| record.status);
        if status.as_ref().is_none_or(|status| status.state.is_terminal()) {
            cues.push(cue);
            changed.extend(status.into_iter().flat_map(|status| status.changed_addresses));
        }
    }
    Ok((cues, changed))
}
