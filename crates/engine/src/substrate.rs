//! A backend bound to one environment. Backends are not trusted, so a panic in one is only a failed call.

use std::{collections::BTreeMap, fmt, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use reeve_backend::{
    Backend, Change, Command, EpisodeMove, Error, Holding, Intent, Observed, Outcomes, Prepared, Presence, Process,
    Proposal, Realized, Report, Reports, Scope, WholePlan,
};
use reeve_contracts::{Address, Domain, Json, Plan, Target};

use crate::{Config, Environment, ownership::Warrant, stored::Stored};

#[derive(Clone)]
pub(crate) struct Substrate {
    name: Arc<str>,
    backend: Arc<dyn Backend>,
    scope: Arc<Scope>,
    /// Without it, the backend is only asked to `prepare`, which any replica may do.
    warrant: Warrant,
}

/// What a panic said is dropped: it may hold a secret.
async fn guarded<T>(call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    AssertUnwindSafe(call).catch_unwind().await.unwrap_or_else(|_| Err(Error::failed("the backend panicked")))
}

impl Substrate {
    pub(crate) async fn new(config: &Config, name: &str, scope: Scope) -> Result<Self, crate::Error> {
        Ok(Self {
            name: name.into(),
            backend: config.backend(name).await?,
            scope: Arc::new(scope),
            warrant: Warrant::default(),
        })
    }

    async fn warranted<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.warrant
            .during(guarded(call))
            .await
            .unwrap_or_else(|| Err(Error::failed(crate::Error::TakenOver.to_string())))
    }

    pub(crate) fn is_warranted(&self) -> bool {
        self.warrant.holds()
    }

    pub(crate) fn fence(&self) -> u64 {
        self.scope.fence
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn target(&self) -> Target {
        self.backend.target()
    }

    pub(crate) fn operator_options(&self) -> Vec<String> {
        self.backend.operator_options()
    }

    pub(crate) async fn prepare(&self, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        guarded(self.backend.prepare(&self.scope, proposal)).await
    }

    pub(crate) async fn fetch(&self, change: &Change) -> Result<(), Error> {
        self.warranted(self.backend.fetch(&self.scope, change)).await
    }

    pub(crate) async fn begin(&self, shared: &Json) -> Result<(), Error> {
        self.warranted(self.backend.begin(&self.scope, shared)).await
    }

    pub(crate) async fn apply(&self, change: &Change) -> Result<Realized, Error> {
        self.warranted(self.backend.apply(&self.scope, change)).await
    }

    pub(crate) async fn start(&self, change: &Change) -> Result<Realized, Error> {
        self.warranted(self.backend.start(&self.scope, change)).await
    }

    pub(crate) async fn delete(&self, holding: &Holding) -> Result<(), Error> {
        self.warranted(self.backend.delete(&self.scope, holding)).await
    }

    pub(crate) async fn exec(&self, node: &str, command: Command) -> Result<Process, Error> {
        self.warranted(self.backend.exec(&self.scope, node, command)).await
    }

    /// Whether it runs workflows itself.
    pub(crate) fn orchestrates(&self) -> bool {
        self.backend.orchestrator().is_some()
    }

    /// Whether it judges conditions and objectives itself.
    pub(crate) fn evaluates(&self) -> bool {
        self.backend.evaluator().is_some()
    }

    /// Whether it gives episodes an effect of its own.
    pub(crate) fn runs_episodes(&self) -> bool {
        self.backend.participant_runtime().is_some()
    }

    pub(crate) fn builds_outages(&self) -> bool {
        self.backend.builds_outages()
    }

    pub(crate) fn hints_at_all_drift(&self) -> bool {
        self.backend.hints_at_all_drift()
    }

    pub(crate) fn applies_whole_plans(&self) -> bool {
        self.backend.plan_provisioner().is_some()
    }

    pub(crate) async fn apply_plan(&self, whole: &WholePlan) -> Result<Outcomes, Error> {
        let provisioner = self.backend.plan_provisioner().ok_or_else(|| Error::unsupported("apply a whole plan"))?;
        self.warranted(provisioner.apply_plan(&self.scope, whole)).await
    }

    pub(crate) async fn hand_over(&self, plan: &Plan) -> Result<Reports, Error> {
        match (plan, self.backend.orchestrator(), self.backend.evaluator()) {
            (Plan::Orchestration(plan), Some(orchestrator), _) => {
                self.warranted(orchestrator.start(&self.scope, plan)).await
            }
            (Plan::Evaluation(plan), _, Some(evaluator)) => self.warranted(evaluator.start(&self.scope, plan)).await,
            _ => Err(Error::unsupported("take that plan")),
        }
    }

    /// Where these entries of `domain` stand now, if that is the backend's to say.
    pub(crate) async fn reports(&self, domain: Domain, entries: &[Address]) -> Result<Reports, Error> {
        match (domain, self.backend.orchestrator(), self.backend.evaluator()) {
            _ if entries.is_empty() => Ok(Reports::new()),
            (Domain::Orchestration, Some(own), _) => self.warranted(own.reports(&self.scope, entries)).await,
            (Domain::Evaluation, _, Some(own)) => self.warranted(own.reports(&self.scope, entries)).await,
            _ => Ok(Reports::new()),
        }
    }

    pub(crate) async fn move_episode(
        &self,
        participant: &Address,
        request: &EpisodeMove,
        before: Option<&Report>,
    ) -> Result<Report, Error> {
        let runtime = self.backend.participant_runtime().ok_or_else(|| Error::unsupported("run episodes"))?;
        self.warranted(runtime.control(&self.scope, participant, request, before)).await
    }

    pub(crate) async fn release(&self) -> Result<(), Error> {
        self.warranted(self.backend.release(&self.scope)).await
    }

    pub(crate) async fn list(&self) -> Result<Vec<Address>, Error> {
        self.warranted(self.backend.list(&self.scope)).await
    }

    pub(crate) async fn discard(&self, address: &Address) -> Result<(), Error> {
        self.warranted(self.backend.discard(&self.scope, address)).await
    }

    pub(crate) async fn watch(&self) -> Result<reeve_backend::Hints, Error> {
        self.warranted(self.backend.watch(&self.scope)).await
    }

    /// One look at all of `intents`, however many they are.
    pub(crate) async fn observe(&self, intents: &[&Intent]) -> BTreeMap<Address, Observed> {
        let mut seen = Vec::new();
        if !intents.is_empty() {
            seen = self.warranted(self.backend.observe_all(&self.scope, intents).map(Ok)).await.unwrap_or_default();
        }
        if seen.len() != intents.len() {
            seen = vec![Presence::Unknown("the backend gave no answer".into()).into(); intents.len()];
        }
        intents.iter().map(|intent| intent.resource.address.clone()).zip(seen).collect()
    }

    pub(crate) async fn survey(&self, held: &BTreeMap<Address, Holding>) -> BTreeMap<Address, Observed> {
        self.observe(&held.values().map(Holding::latest).collect::<Vec<_>>()).await
    }
}

impl fmt::Debug for Substrate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Substrate").field(&self.name).finish()
    }
}

impl Environment {
    /// The backend that it is on, without reading what it holds.
    pub(crate) async fn current_substrate(&self) -> Result<Substrate, crate::Error> {
        self.substrate(&Stored { record: self.on_record().await?, ..Default::default() }, None).await
    }

    /// The backend that a request for `asked` gets, under this engine's fence.
    pub(crate) async fn substrate(&self, stored: &Stored, asked: Option<&str>) -> Result<Substrate, crate::Error> {
        let config = self.engine.config();
        let (fence, warrant) = match &stored.record {
            None => (reeve_store::FIRST_FENCE, self.tenure.warrant.clone()),
            Some(record) if self.is_owned() => (self.lane().lease(record).fence(), self.tenure.warrant.clone()),
            Some(record) => (record.fence, Warrant::void()),
        };
        let scope = self.engine.scope(self.name.as_str(), fence);
        Ok(Substrate { warrant, ..Substrate::new(config, stored.backend_for(asked, config)?, scope).await? })
    }
}
