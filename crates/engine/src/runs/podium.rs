//! The exclusive right to move an environment's run, and the task that brings the run its answers.

use std::{collections::BTreeSet, time::Duration};

use reeve_contracts::{
    OperationId,
    run::{RunState, RunSummary},
};
use reeve_workflow::Input;
use tokio::{
    sync::{OwnedMutexGuard, mpsc},
    time::Instant,
};

use super::{
    Driver,
    books::Books,
    performer::Answer,
    plans::{attend, attend_later},
    setting::Setting,
};
use crate::{Environment, Error, now};

/// The most answers that share one commit.
const BATCH: usize = 256;
/// How long a closing engine waits for actions that could not be repeated.
const GRACE: Duration = Duration::from_secs(10);

/// While it is held, no other task moves the run, and no plan is published.
///
/// The driver goes back only by [`commit`](Self::commit). On any other way out it is dropped, which kills its
/// commands, and the run is recovered from its journal as after a crash. So memory is never ahead of the store.
pub(crate) struct Podium {
    pub(super) environment: Environment,
    place: OwnedMutexGuard<Option<Driver>>,
    taken: Option<Driver>,
}

impl Podium {
    pub(crate) async fn take(environment: &Environment) -> Self {
        let place = environment.lane().runs.driver.clone().lock_owned().await;
        Self { environment: environment.clone(), place, taken: None }
    }

    /// The driver of the run that is going on, if one is, to change it.
    pub(super) async fn driver(&mut self) -> Result<Option<&mut Driver>, Error> {
        self.taken = self.taken.take().or_else(|| self.place.take());
        if self.taken.is_none() {
            self.taken = self.recover().await?;
        }
        Ok(self.taken.as_mut().filter(|driver| !driver.run.summary().state.has_ended()))
    }

    /// Begins a run, where none is going on. It has yet to be given its setting.
    pub(super) async fn begin(&mut self, setting: &Setting, by: OperationId, speed: f64) -> Result<&mut Driver, Error> {
        // A run that has just ended gives up its place first.
        self.commit().await?;
        let latest = self.environment.store().runs(self.environment.name.as_str(), None, 1).await?;
        let summary = RunSummary {
            number: latest.first().map_or(1, |latest| latest.number + 1),
            operation_id: by,
            scenario_name: setting.instruments.generation.name().to_owned(),
            state: RunState::Running,
            speed,
            started_at: now(),
            ended_at: None,
            outcome: None,
        };
        let books = Books::of(&self.environment).await?;
        Ok(self.taken.insert(new_driver(&self.environment, books, summary)))
    }

    /// Makes what the run was told durable, and lets it act.
    pub(super) async fn commit(&mut self) -> Result<(), Error> {
        let Some(mut driver) = self.taken.take() else { return Ok(()) };
        driver.commit(&self.environment).await?;
        self.environment.lane().committed();
        *self.place = Some(driver).filter(|driver| !driver.run.summary().state.has_ended());
        Ok(())
    }

    async fn recover(&self) -> Result<Option<Driver>, Error> {
        let (environment, store) = (&self.environment, self.environment.store());
        let Some(record) = store.live_run(environment.name.as_str()).await? else { return Ok(None) };
        if environment.engine.is_shutting_down() {
            return Err(Error::ShuttingDown);
        }
        let mut driver = new_driver(environment, Books::of(environment).await?, record.summary.clone());
        driver.recover(&record).await?;
        match environment.setting().await {
            Ok(setting) => driver.follow(setting, BTreeSet::new(), Vec::new()).await?,
            Err(error) if error.is_the_stores() || matches!(error, Error::ShuttingDown) => return Err(error),
            Err(error) => driver.tell(Input::Abort { reason: error.to_string() }, None),
        }
        Ok(Some(driver))
    }
}

/// A run is work, so the engine stays for as long as the driver does.
fn new_driver(environment: &Environment, books: Books, summary: RunSummary) -> Driver {
    let (sender, answers) = mpsc::unbounded_channel();
    let (number, listener) = (summary.number, environment.clone());
    environment.spawn(async move {
        if let Err(error) = listen(&listener, number, answers).await {
            tracing::error!(environment = %listener.name, "a run has stalled: {error}");
        }
        match listener.run_summary(number).await {
            _ if listener.engine.is_shutting_down() => {}
            // Something may have been cued while it was ending.
            Ok(run) if run.state.has_ended() => attend(listener),
            _ => attend_later(listener),
        }
    });
    Driver::new(books, summary, sender)
}

/// Brings a run the answers of its tasks, until its driver is dropped or the engine closes.
async fn listen(
    environment: &Environment,
    run: u64,
    mut answers: mpsc::UnboundedReceiver<Answer>,
) -> Result<(), Error> {
    let (closing, mut heard) = (environment.engine.closing(), Vec::new());
    while let Some(count) = closing.run_until_cancelled(answers.recv_many(&mut heard, BATCH)).await {
        if count == 0 {
            return Ok(());
        }
        move_run(environment, run, |driver| heard.drain(..).for_each(|answer| driver.hear(answer))).await?;
        environment.lane().runs.clear_faults();
    }

    // The scenario's clock is put on record, and actions that could not be repeated get some time to end.
    let deadline = Instant::now() + GRACE;
    let mut can_leave = move_run(environment, run, |driver| driver.tell(Input::Tick, None)).await?;
    while !can_leave && let Ok(Some(answer)) = tokio::time::timeout_at(deadline, answers.recv()).await {
        if matches!(answer.0, Input::Acted(..)) {
            can_leave = move_run(environment, run, |driver| driver.hear(answer)).await?;
        }
    }
    Podium::take(environment).await.place.take_if(|driver| driver.run.summary().number == run);
    Ok(())
}

/// Changes and commits a run, if its driver is in memory. Returns whether dropping that would then lose nothing.
async fn move_run(environment: &Environment, run: u64, change: impl FnOnce(&mut Driver)) -> Result<bool, Error> {
    let mut podium = Podium::take(environment).await;
    podium.taken = podium.place.take_if(|driver| driver.run.summary().number == run);
    podium.taken.as_mut().map(change);
    podium.commit().await?;
    Ok(podium.place.as_ref().is_none_or(Driver::can_be_dropped))
}
