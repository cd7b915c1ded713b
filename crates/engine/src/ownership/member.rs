//! The task that keeps an engine's lease, claims what has no owner, and hears what the other replicas commit.

use std::{convert::Infallible, sync::Arc, time::Duration};

use reeve_store::{Adoption, Claimant, Membership, Notice, ReplicaRecord};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{ReplicaConfig, Tenure};
use crate::{Engine, Error, runs, worker};

/// The most environments that one statement claims, so that a renewal never waits long behind it.
const BATCH: u64 = 256;
/// How long the other replicas have to claim their share of what is vacant, before this one takes the rest.
const COURTESY: Duration = Duration::from_millis(150);
/// How long an answer of the database may take when no lease hangs on it.
const PATIENCE: Duration = Duration::from_secs(10);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Member {
    engine: Engine,
    tenure: Arc<Tenure>,
    record: ReplicaRecord,
    period: Duration,
}

impl Member {
    /// Gives the engine a new tenure, which owns nothing and has no lease yet.
    pub(super) fn new(engine: Engine) -> Self {
        let (tenure, ReplicaConfig { lease, url, certificate }) =
            (Arc::new(Tenure::leased()), engine.config().replica.clone());
        let record = ReplicaRecord { id: tenure.lease.clone().unwrap_or_default(), url, certificate };
        engine.succeed(tenure.clone()).end();
        Self { engine, tenure, record, period: lease }
    }

    pub(super) async fn stay(&mut self, first: Membership) -> Infallible {
        let (mut connection, mut is_told) = (Some(first), false);
        loop {
            let serve = async {
                let mut connection = match connection.take() {
                    Some(connection) => connection,
                    None => self.connect().await?,
                };
                is_told = false;
                self.serve(&mut connection).await
            };
            let fault = self.within_lease(serve).await;
            if !self.tenure.warrant.holds() {
                tracing::error!(replica = self.record.id, "the lease has lapsed, so its environments are given up");
                *self = Self::new(self.engine.clone());
            } else if !std::mem::replace(&mut is_told, true) {
                tracing::warn!("cannot renew the lease: {fault}");
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    /// A database that does not answer must not keep the tenure's tasks alive past its end.
    async fn within_lease(&self, work: impl Future<Output = Result<Infallible, Error>>) -> Error {
        let warrant = &self.tenure.warrant;
        let lapse = async {
            while warrant.holds() {
                sleep_until(warrant.until().unwrap_or_else(|| Instant::now() + self.period / 2)).await;
            }
        };
        tokio::select! {
            Some(Err(fault)) = warrant.during(work) => fault,
            _ = warrant.during(lapse) => Error::TakenOver,
        }
    }

    pub(super) async fn connect(&self) -> Result<Membership, Error> {
        let mut connection = self.patiently(self.engine.store().membership()).await?;
        self.renew(&mut connection).await?;
        Ok(connection)
    }

    /// A connection that has gone silent is given up while there is still time to make another.
    async fn patiently<T>(&self, call: impl Future<Output = Result<T, reeve_store::Error>>) -> Result<T, Error> {
        let answer = timeout(if self.engine.lacks_lease() { PATIENCE } else { self.period / 2 }, call).await;
        Ok(answer.map_err(|_| Error::Store("the database does not answer".into()))??)
    }

    async fn renew(&self, connection: &mut Membership) -> Result<(), Error> {
        // The database counts from a later instant, and the tenth allows for clocks that run at different rates.
        let until = Instant::now() + self.period * 9 / 10;
        if self.patiently(connection.renew(&self.record, self.period)).await? {
            self.tenure.warrant.extend(until);
        } else {
            self.tenure.warrant.revoke();
        }
        self.tenure.warrant.holds().then_some(()).ok_or(Error::TakenOver)
    }

    /// One connection renews and listens, so a replica that keeps its lease has missed no notice.
    async fn serve(&self, connection: &mut Membership) -> Result<Infallible, Error> {
        // What happened while there was no connection was told to nobody.
        self.engine.wake_watchers();
        self.engine.replica().departures.send_replace(());
        for name in self.patiently(connection.with_work(&self.record.id)).await? {
            self.hear(Notice::Admitted(name));
        }
        let (mut renewal, mut search) = (Instant::now() + self.period / 4, Some(Search::for_a_share()));
        loop {
            tokio::select! {
                biased;
                () = sleep_until(renewal) => {
                    renewal = Instant::now() + self.period / 4;
                    self.renew(connection).await?;
                    self.patiently(connection.end_expired()).await?;
                    search.get_or_insert_with(Search::for_a_share);
                }
                () = sleep_until(search.map_or(renewal, |search| search.at)), if search.is_some() => {
                    search = self.search(connection, search.and_then(|search| search.quota)).await?;
                }
                wanted = self.engine.replica().wanted() => {
                    if self.claim(connection, Some(&wanted), u64::MAX).await? < wanted.len() as u64 {
                        search.get_or_insert_with(Search::for_the_rest);
                    }
                }
                notice = connection.notice() => {
                    let notice = notice?;
                    if notice == Notice::Departed {
                        search = Some(Search::for_a_share());
                    }
                    self.hear(notice);
                }
            }
        }
    }

    /// Claims a batch of what is vacant, and says when to go on.
    async fn search(&self, connection: &mut Membership, quota: Option<u64>) -> Result<Option<Search>, Error> {
        let vacancies = self.patiently(connection.vacancies(self.claimant())).await?;
        if vacancies.environments == 0 || self.engine.is_shutting_down() {
            return Ok(None);
        }
        let quota = quota.unwrap_or(vacancies.environments.div_ceil(vacancies.replicas.max(1)));
        let claimed = self.claim(connection, None, quota.min(BATCH)).await?;
        let goes_on = claimed == BATCH && quota > BATCH;
        Ok(Some(if goes_on {
            Search { at: Instant::now(), quota: Some(quota - BATCH) }
        } else {
            Search::for_the_rest()
        }))
    }

    async fn claim(&self, connection: &mut Membership, only: Option<&[String]>, most: u64) -> Result<u64, Error> {
        if self.engine.is_shutting_down() {
            return Ok(0);
        }
        // With no answer, the lease may own what this engine does not know of. Only its end frees that.
        let claimed = connection.claim(self.claimant(), only, most).await;
        let claimed = claimed.inspect_err(|_| self.tenure.warrant.revoke())?;
        for adoption in &claimed {
            self.adopt(adoption).await;
        }
        if !claimed.is_empty() {
            tracing::info!(environments = claimed.len(), "claimed");
            self.engine.replica().adoptions.send_replace(());
        }
        Ok(claimed.len() as u64)
    }

    fn claimant(&self) -> Claimant<'_> {
        Claimant { replica: &self.record, site: &self.engine.replica().site, roaming: self.engine.config().roaming() }
    }

    /// What [`Engine::open`] does for all of a directory's environments.
    async fn adopt(&self, Adoption { name, lease, is_up, has_conditions, has_work, has_run }: &Adoption) {
        let Ok(name) = name.parse() else { return };
        let environment = self.engine.environment(name);
        environment.lane().grant(lease.clone());
        if *is_up {
            environment.reconsider();
        }
        if *has_conditions {
            runs::probe(&environment).await;
        }
        if *has_run {
            runs::attend(environment.clone());
        }
        if *has_work {
            worker::wake(&environment);
        }
    }

    fn hear(&self, notice: Notice) {
        match notice {
            Notice::Changed(name) => name.parse().iter().for_each(|name| self.engine.wake_watchers_of(name)),
            Notice::Admitted(name) => {
                name.parse().into_iter().for_each(|it| worker::heed(&self.engine.environment(it)))
            }
            Notice::ExpiryChanged => self.engine.caretaker().expiry_changed(),
            Notice::TokenRevoked => self.engine.revocations().send_replace(()),
            Notice::Departed => self.engine.replica().departures.send_replace(()),
        }
    }

    pub(super) async fn resign(self) {
        self.tenure.end();
        let resigned = self.patiently(async { self.engine.store().membership().await?.resign(&self.record.id).await });
        if let Err(error) = resigned.await {
            tracing::warn!("cannot hand the environments over, so they wait for the lease to pass: {error}");
        }
    }
}

/// A look for environments that have no owner.
#[derive(Clone, Copy)]
struct Search {
    at: Instant,
    /// How many to claim at most, if not an even share.
    quota: Option<u64>,
}

impl Search {
    fn for_a_share() -> Self {
        Self { at: Instant::now(), quota: None }
    }

    fn for_the_rest() -> Self {
        Self { at: Instant::now() + COURTESY, quota: Some(u64::MAX) }
    }
}
