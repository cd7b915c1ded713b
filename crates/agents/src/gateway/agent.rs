//! One participant, in one episode.

use std::{
    fmt,
    sync::{Arc, Mutex, atomic::AtomicU64},
    time::Duration,
};

use reeve_contracts::{Address, Timestamp};
use reeve_engine::{Environment, Error, Scene, now};
use reeve_sdl::side_file::Participant;
use reeve_store::{AgentRecord, Store, Write};
use reeve_wire::agents::{Driver, Ending, Join};
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::{Failure, Gateway, Grants, Shell, Venue, books::Books, decode, flights::Flights, lock};
use crate::records::Ledger;

/// A live episode, and the right to act in it. Clones share it.
#[derive(Clone)]
pub struct Agent(pub(super) Arc<Life>);

pub(super) struct Life {
    pub(super) venue: Arc<Venue>,
    pub(super) scene: Arc<Scene>,
    pub(super) grants: Grants,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) series: String,
    pub(super) enrolment: Enrolment,
    pub(super) joined_at: Timestamp,
    pub(super) parent: Option<Agent>,
    pub(super) state: watch::Sender<State>,
    pub(super) seen_at: Mutex<Timestamp>,
    /// Cancelled to stop its calls, and with its delegator's.
    pub(super) killed: CancellationToken,
    pub(super) flights: Flights,
    ledger: Ledger,
    /// Held while it is paused, resumed or steered.
    pub(super) helm: tokio::sync::Mutex<()>,
    /// One for each command that may run at once.
    pub(super) slots: Arc<Semaphore>,
    /// The calls that were refused before they were paid for.
    pub(super) strays: AtomicU64,
}

/// What is fixed as an agent joins.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Enrolment {
    pub(crate) episode_id: String,
    pub(crate) driver: Driver,
    pub(crate) join: Join,
    pub(crate) parent: Option<Parent>,
    /// The agent whose spending it goes on from, after a restore, and the microseconds that that one had used.
    pub(crate) predecessor: Option<(String, u64)>,
    pub(crate) series_began_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) assignment: Option<super::Assignment>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parent {
    pub(crate) id: String,
    pub(crate) participant: String,
    /// What it asked for.
    pub(crate) task: String,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) paused_at: Option<Timestamp>,
    /// The microseconds of earlier pauses.
    pub(super) paused_for: u64,
    pub(super) notices: Vec<String>,
    /// How many of them a caller has been handed.
    pub(super) noticed: usize,
    /// By call, how many it would be handed with an answer that nobody has taken yet.
    pub(super) carried: std::collections::HashMap<String, usize>,
    pub(super) ending: Option<Ending>,
    /// Its episode is terminated in the snapshot.
    pub(super) is_closed: bool,
}

impl Enrolment {
    pub(super) fn open_account(&self, books: &mut Books, record: &AgentRecord) {
        let payer = self.parent.as_ref().map(|parent| parent.id.as_str());
        books.open(&record.series, &record.id, payer, self.predecessor.as_ref().map(|(id, _)| id.as_str()));
        books.spend(&record.id, record.spent);
    }
}

/// The time from joining until `at`, without pauses.
pub(super) fn active_time(
    joined_at: Timestamp,
    paused_at: Option<Timestamp>,
    paused_for: u64,
    at: Timestamp,
) -> Duration {
    paused_at.unwrap_or(at).saturating_duration_since(joined_at).saturating_sub(Duration::from_micros(paused_for))
}

impl Agent {
    /// It does nothing until it is [launched](Self::launch). Its account is open.
    pub(super) fn new(
        venue: &Arc<Venue>,
        scene: Arc<Scene>,
        grants: Grants,
        record: &AgentRecord,
        parent: Option<&Self>,
        notices: Vec<String>,
    ) -> Result<Self, Error> {
        let enrolment: Enrolment = decode(&record.enrolment)?;
        let killed = parent.map_or_else(CancellationToken::new, |parent| parent.0.killed.child_token());
        if enrolment.parent.is_some() && parent.is_none() {
            killed.cancel();
        }
        let mut books = lock(&venue.books);
        books.limit(&record.id, &format!("`{}`", record.participant), &grants.budget);
        books.limit_series(&record.series, &scene.scenario().side_file().budget);
        let state = State {
            paused_at: record.paused_at,
            paused_for: record.paused_for,
            notices,
            noticed: record.noticed as usize,
            carried: Default::default(),
            ending: record.ending.as_ref().map(decode).transpose()?,
            is_closed: false,
        };
        Ok(Self(Arc::new(Life {
            venue: venue.clone(),
            scene,
            slots: Semaphore::new(grants.settings.limits.calls_at_once as usize).into(),
            grants,
            id: record.id.clone(),
            name: record.participant.clone(),
            series: record.series.clone(),
            enrolment,
            joined_at: record.joined_at,
            parent: parent.cloned(),
            state: watch::Sender::new(state),
            seen_at: record.seen_at.into(),
            killed,
            flights: Flights::default(),
            helm: Default::default(),
            ledger: Ledger::default(),
            strays: AtomicU64::new(0),
        })))
    }

    /// `agent-` and 8 hexadecimal digits. Each episode has its own.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its name in the scenario.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn address(&self) -> &Address {
        &self.0.grants.address
    }

    pub(crate) fn episode_id(&self) -> &str {
        &self.0.enrolment.episode_id
    }

    pub(crate) fn driver(&self) -> Driver {
        self.0.enrolment.driver
    }

    /// What its client said of itself.
    pub(crate) fn client(&self) -> &Join {
        &self.0.enrolment.join
    }

    pub(crate) fn joined_at(&self) -> Timestamp {
        self.0.joined_at
    }

    pub(crate) fn is_restored(&self) -> bool {
        self.0.enrolment.predecessor.is_some()
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// The agent that delegated to it.
    pub(crate) fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Itself, and then each delegator above it.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |agent| agent.parent())
    }

    /// Its table in the side file, as it was when it joined.
    pub(crate) fn settings(&self) -> &Participant {
        &self.0.grants.settings
    }

    /// The first is the default.
    pub(crate) fn shells(&self) -> &[Shell] {
        &self.0.grants.shells
    }

    pub fn scene(&self) -> &Scene {
        &self.0.scene
    }

    pub(crate) fn gateway(&self) -> &Gateway {
        &self.venue().gateway
    }

    pub fn environment(&self) -> &Environment {
        self.venue().environment()
    }

    pub(crate) fn store(&self) -> &Store {
        self.venue().store()
    }

    pub(crate) fn venue(&self) -> &Arc<Venue> {
        &self.0.venue
    }

    /// One transaction, under the environment's fence.
    pub(crate) async fn write(&self, writes: Vec<Write>) -> Result<(), Error> {
        self.venue().write(writes).await
    }

    /// Changes after each write of any agent of this environment. Subscribe before reading the store.
    pub(crate) fn writes(&self) -> watch::Receiver<()> {
        self.venue().writes()
    }

    /// Says that it is alive, as any call does.
    pub async fn heartbeat(&self) -> Result<(), Failure> {
        self.check_live()?;
        Ok(self.write(vec![self.charge(Default::default())]).await?)
    }

    /// An operator's texts after the first `seen` of them. They are never taken back.
    pub(crate) fn steering(&self, seen: usize) -> Vec<String> {
        self.0.state.borrow().notices.iter().skip(seen).cloned().collect()
    }

    /// Resolves once it is not paused.
    pub(crate) async fn unpaused(&self) -> Result<(), Failure> {
        self.while_live(self.until(|state| state.paused_at.is_none())).await
    }

    pub(super) async fn until(&self, holds: impl FnMut(&State) -> bool) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.0.state.subscribe().wait_for(holds).await;
    }

    pub(super) fn active_time(&self) -> Duration {
        let state = self.0.state.borrow();
        active_time(self.0.joined_at, state.paused_at, state.paused_for, now())
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Agent").field(&self.name()).field(&self.id()).finish()
    }
}
