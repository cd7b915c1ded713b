//! What a backend is asked to build, and what it answers.

use std::{fmt, sync::Arc};

use reeve_contracts::{Json, Observation, Resource};
use serde::{Deserialize, Serialize};

use crate::{Effect, Inputs};

/// Everything that building one resource takes. It is stored before the call, and leaves no choice open.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Intent {
    /// The planned resource, with its secret values.
    pub resource: Resource,
    /// What came with it from outside its payload.
    pub inputs: Inputs,
    /// What [`prepare`](crate::Backend::prepare) decided; `null` if it decided nothing.
    pub binding: Json,
    /// The payload that `prepare` [chose](crate::Decision::choice), if it chose one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Json>,
}

impl Intent {
    /// An intent with no [`choice`](Self::choice). The engine makes them; a test of a backend can make its own.
    pub fn new(resource: Resource, inputs: Inputs, binding: Json) -> Self {
        Self { resource, inputs, binding, choice: None }
    }
}

/// A part of a node that is meant to be down. It is built and observed like the rest: that it is up is drift.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outage {
    /// The instance runs no process and answers on no network. It keeps its files.
    Stopped { instance: String },
    /// The instance's link to this network carries nothing. It keeps its address.
    Link { instance: String, network: String },
}

impl Outage {
    /// The concern under which a backend discloses what it leaves down.
    #[doc(hidden)]
    pub const CONCERN: &str = "down-on-purpose";
}

/// The command that installs a feature on a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeatureCommand {
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// After this long the backend kills it, and the feature fails.
    pub timeout: std::time::Duration,
    /// Whether it may run again in the same node when an interruption left its outcome unknown.
    pub repeatable: bool,
}

impl FeatureCommand {
    pub fn new(argv: Vec<String>, timeout: std::time::Duration, repeatable: bool) -> Self {
        Self { argv, timeout, repeatable }
    }
}

/// The intents whose effects may exist at one address. There is at least one.
///
/// A success leaves only its own intent. Each call that fails or is interrupted adds one, since any part of it may have
/// been made: so clean up after all of [`intents`](Self::intents), and not only the [`latest`](Self::latest).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Holding {
    latest: Intent,
    earlier: Vec<Intent>,
    settled: bool,
}

impl Holding {
    /// An intent that succeeded.
    pub fn settled(intent: Intent) -> Self {
        Self { latest: intent, earlier: Vec::new(), settled: true }
    }

    /// An intent that failed or was interrupted.
    pub fn attempted(intent: Intent) -> Self {
        Self { settled: false, ..Self::settled(intent) }
    }

    /// Adds a later intent that failed or was interrupted.
    pub fn attempt(&mut self, intent: Intent) {
        self.earlier.push(std::mem::replace(&mut self.latest, intent));
        self.settled = false;
    }

    /// The intent that was last acted on, whether or not that succeeded.
    pub fn latest(&self) -> &Intent {
        &self.latest
    }

    /// The one intent, if it succeeded and nothing has been attempted since.
    pub fn as_settled(&self) -> Option<&Intent> {
        self.settled.then_some(&self.latest)
    }

    /// All of them, oldest first.
    pub fn intents(&self) -> impl DoubleEndedIterator<Item = &Intent> {
        self.earlier.iter().chain([&self.latest])
    }
}

/// One resource's part in an operation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// What is to be there when the call returns.
    pub intent: Intent,
    /// Never [`Effect::RecordOnly`]. For [`Effect::Replace`] the engine has already called `delete`.
    pub effect: Effect,
    /// What was asked for before at this address, whose leftovers the call removes.
    pub previous: Option<Holding>,
    /// Where to say why the call is slow.
    #[serde(skip)]
    pub progress: Progress,
}

impl Change {
    /// The engine makes one for each call; a test of a backend can make its own.
    pub fn new(intent: Intent, effect: Effect, previous: Option<Holding>, progress: Progress) -> Self {
        Self { intent, effect, previous, progress }
    }
}

/// Tells the user what a slow call is waiting for. The default tells nobody.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl Progress {
    /// Hands each note to `report`, which must not block.
    pub fn new(report: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    /// `what` completes "waiting …", as in "for http to listen on 80". Each note is stored, so send few.
    pub fn waiting(&self, what: impl Into<String>) {
        if let Some(report) = &self.0 {
            report(what.into());
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}

/// A backend's account of one resource, which the gate holds to the plan. The default says "as planned".
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Realized {
    /// The planned payload with the backend's choices filled in, where the plan left any open.
    pub payload: Option<Json>,
    /// Evidence for each concern whose authority asks for it.
    pub observations: Vec<Observation>,
}

impl Realized {
    /// "As planned", with evidence: of the operating system, say, or of a `runtime` concern that is offered.
    pub fn observed(observations: Vec<Observation>) -> Self {
        Self { payload: None, observations }
    }

    /// Reports the values that the backend chose. Any other difference from the planned payload fails the operation.
    #[must_use]
    pub fn with_payload(self, payload: Json) -> Self {
        Self { payload: Some(payload), ..self }
    }

    /// The account of `apply` followed by that of `start`. Where both speak of one thing, `later` wins.
    #[must_use]
    pub fn then(mut self, later: Self) -> Self {
        self.observations.retain(|old| later.observations.iter().all(|new| new.concern != old.concern));
        self.observations.extend(later.observations);
        Self { payload: later.payload.or(self.payload), ..self }
    }
}
