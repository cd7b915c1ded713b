//! Getting what replacements need before anything is deleted, so that a mistyped image costs no node its files.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use reeve_backend::{Change, Effect, Progress};
use tokio::sync::mpsc;

use super::{NOTES, Run};
use crate::{
    Config, Error, Failure, Stage,
    execution::{
        flight::{rest, within},
        patience::{Patience, Setback},
    },
    planning::Work,
    substrate::Substrate,
};

impl Run<'_, '_> {
    /// Returns whether all was fetched. These calls change no resource, so they need no intent.
    pub(super) async fn fetch_for_replacements(&mut self) -> Result<bool, Error> {
        let (draft, config) = (self.draft, self.config);
        let (notify, mut notes) = mpsc::channel::<(usize, String)>(NOTES);
        let mut calls = Vec::new();
        for (at, step) in draft.steps.iter().enumerate() {
            let Work::Build { intent, effect: Effect::Replace, previous } = &step.work else { continue };
            let notify = notify.clone();
            let progress = Progress::new(move |note| _ = notify.try_send((at, note)));
            let change = Change::new(intent.clone(), Effect::Replace, previous.clone(), progress);
            let patience = Patience::with(step, Stage::Apply, &draft.directions);
            calls.push(async move { (at, fetch(&draft.substrate, &change, patience, config).await) });
        }
        let mut answers = stream::iter(calls).buffer_unordered(config.concurrency.get());
        loop {
            tokio::select! {
                biased;
                answer = answers.next() => match answer {
                    None => return Ok(true),
                    Some((_, Ok(()))) => {}
                    Some((at, Err(setback))) => {
                        let failure = Failure { may_have_effect: false, ..setback.into() };
                        self.ledger.fail(Some(draft.steps[at].address()), failure);
                        return Ok(false);
                    }
                },
                Some((at, note)) = notes.recv() => {
                    self.ledger.waiting(draft.steps[at].address(), &note);
                    self.ledger.commit().await?;
                }
                () = self.stop.abandon(Duration::ZERO) => return Ok(false),
            }
        }
    }
}

async fn fetch(substrate: &Substrate, change: &Change, patience: Patience, config: &Config) -> Result<(), Setback> {
    let mut failures = 0;
    loop {
        let setback = match within(patience.timeout, substrate.fetch(change)).await {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => Setback::Failed(error),
            None => Setback::TimedOut(patience.timeout),
        };
        if failures >= patience.retries_after(&setback) {
            return Err(setback);
        }
        failures += 1;
        rest(config.call_backoff.pause(failures)).await;
    }
}
