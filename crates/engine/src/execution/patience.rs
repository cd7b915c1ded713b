//! How long a backend call may take, and whether one that went wrong is made again. Nothing here has an effect.

use std::{collections::BTreeMap, time::Duration};

use reeve_backend::{Error, ErrorKind};
use reeve_contracts::Resource;

use crate::{
    Directions, Failure, Stage,
    planning::{Step, Work},
};

/// A feature's command has its own time limit on top of this.
pub(super) const BUILD_TIMEOUT: Duration = Duration::from_secs(600);
const DELETE_TIMEOUT: Duration = Duration::from_secs(60);
/// Unless the operator gives a number, only what a backend calls transient is retried.
const TRANSIENT_RETRIES: u32 = 3;

/// Why a call gave no result.
#[derive(Debug)]
pub(super) enum Setback {
    Failed(Error),
    /// It outlasted this limit and was dropped, and its effect was not to be seen.
    TimedOut(Duration),
}

impl Setback {
    pub(super) fn may_have_effect(&self) -> bool {
        match self {
            Self::Failed(error) => error.may_have_effect(),
            Self::TimedOut(_) => true,
        }
    }
}

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Failed(error) => error.into(),
            Setback::TimedOut(limit) => Self {
                hint: Some("if it only needs longer, allow that with --timeout".into()),
                may_have_effect: true,
                ..Self::new("runtime.backend-call-timed-out", format!("the backend gave no answer within {limit:?}"))
            },
        }
    }
}

/// The terms of one resource's call.
#[derive(Debug, Clone, Copy)]
pub(super) struct Patience {
    pub(super) timeout: Duration,
    /// As the operator asked.
    retries: Option<u32>,
    /// False for a command that must not run twice.
    repeatable: bool,
}

impl Patience {
    pub(super) fn with(step: &Step, stage: Stage, directions: &Directions) -> Self {
        let command = match &step.work {
            Work::Build { intent, .. } if stage == Stage::Apply => intent.inputs.command.as_ref(),
            _ => None,
        };
        let usual = match stage {
            Stage::Delete => DELETE_TIMEOUT,
            _ => BUILD_TIMEOUT.saturating_add(command.map_or(Duration::ZERO, |command| command.timeout)),
        };
        Self {
            timeout: setting(&directions.timeout_ms, &step.resource).map_or(usual, Duration::from_millis),
            retries: setting(&directions.retries, &step.resource),
            repeatable: command.is_none_or(|command| command.repeatable),
        }
    }

    /// How many times in all a call that meets this setback may be made again.
    pub(super) fn retries_after(self, setback: &Setback) -> u32 {
        match setback {
            _ if setback.may_have_effect() && !self.repeatable => 0,
            Setback::Failed(error) if error.is_transient() => self.retries.unwrap_or(TRANSIENT_RETRIES),
            // Trying again gives neither the host nor the backend what it lacks.
            Setback::Failed(error) if error.kind() != ErrorKind::Failed => 0,
            Setback::Failed(_) | Setback::TimedOut(_) => self.retries.unwrap_or(0),
        }
    }
}

/// The resource's own entry, or else its node's, or else the one for all.
fn setting<T: Copy>(settings: &BTreeMap<String, T>, resource: &Resource) -> Option<T> {
    let addresses = [&resource.address].into_iter().chain(resource.placed_on()).map(|address| address.as_str());
    addresses.chain([Directions::ALL]).find_map(|key| settings.get(key).copied())
}
