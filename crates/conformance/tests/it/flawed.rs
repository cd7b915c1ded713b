//! `sim`, with one thing wrong.

use std::sync::atomic::{AtomicU32, Ordering};

use reeve_backend::{
    Address, Backend, Change, Decision, Effect, Error, Holding, Intent, Json, Observed, ObservedValue, Prepared,
    Presence, Proposal, Realized, Scope, Shortfall, Target, Waiver, async_trait,
};
use reeve_backend_sim::SimBackend;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    BuildsNothing,
    RefusesWhatExists,
    IgnoresEdits,
    DeletesNothing,
    RefusesToDeleteWhatIsGone,
    SeesEverything,
    SeesOnlyThatSomethingIsThere,
    ListsNoNode,
    ChoosesAgainEachTime,
    WritesWhilePreparing,
    KeepsItsDirectory,
    SetsArchitecture(&'static str),
    BreaksItsPromise,
    GivesNoEvidence,
    InstallsAnotherRelease,
    IgnoresFences,
    ReleasesForAnyone,
    IgnoresTheEnvironment,
    IgnoresTheStore,
    QuotesItsInputInErrors,
    KeepsSecretsInBindings,
    QuotesItsInputInNotes,
    Hangs,
    Panics,
    RefusesEverything,
    NeedsMoreOfTheHost,
    DeclaresNoSnapshots,
    ClaimsCapturesWithoutTheirContract,
}
use Flaw::*;

pub(crate) struct Flawed {
    flaw: Flaw,
    pub(crate) sim: SimBackend,
    choices: AtomicU32,
}

impl Flawed {
    pub(crate) fn new(flaw: Flaw) -> Self {
        Self { flaw, sim: SimBackend::new(), choices: AtomicU32::new(0) }
    }

    fn scope(&self, scope: &Scope) -> Scope {
        let (mut scope, store) = (scope.clone(), scope.directory.parent().unwrap());
        match self.flaw {
            IgnoresFences => scope.fence = 1,
            IgnoresTheEnvironment => scope.directory = store.join("all"),
            IgnoresTheStore => scope.directory = store.with_file_name(&scope.environment_id),
            _ => {}
        }
        scope
    }

    async fn exists(&self, scope: &Scope, intent: &Intent) -> bool {
        self.sim.observe(scope, intent).await.presence != Presence::Absent
    }

    fn account(&self, intent: &Intent, mut realized: Realized) -> Realized {
        match self.flaw {
            SetsArchitecture(json) => realized.payload = Some(with_architecture(&intent.resource.payload, json)),
            BreaksItsPromise => realized.payload = Some(with_architecture(&intent.resource.payload, "\"aarch64\"")),
            GivesNoEvidence => realized.observations.clear(),
            InstallsAnotherRelease => {
                for observation in &mut realized.observations {
                    if let Some(ObservedValue::OperatingSystem { version, .. }) = &mut observation.value {
                        *version = "3".into();
                    }
                }
            }
            _ => {}
        }
        realized
    }
}

fn with_architecture(planned: &Json, json: &str) -> Json {
    let mut payload: Value = planned.parse().unwrap();
    payload["architecture"] = serde_json::from_str(json).unwrap();
    Json::new(&payload)
}

#[async_trait]
impl Backend for Flawed {
    fn target(&self) -> Target {
        let target = self.sim.target();
        let dropped = match self.flaw {
            DeclaresNoSnapshots => "runtime-snapshot-v1",
            ClaimsCapturesWithoutTheirContract => "experiment-run-v1",
            _ => return target,
        };
        let mut manifest = target.manifest().clone();
        manifest.supported_contract_versions.retain(|contract| contract != dropped);
        Target::new(manifest, target.envelope().cloned()).unwrap()
    }

    async fn prepare(&self, scope: &Scope, proposal: &Proposal<'_>) -> Result<Prepared, Error> {
        let mut prepared = Prepared::default();
        for resource in proposal.wanted.iter().map(|wanted| &wanted.resource) {
            let mut bind =
                |it| prepared.decisions.insert(resource.address.clone(), Decision::new(it, Effect::RecordOnly));
            match self.flaw {
                ChoosesAgainEachTime => _ = bind(Json::new(&json!(self.choices.fetch_add(1, Ordering::Relaxed)))),
                KeepsSecretsInBindings => _ = bind(resource.payload.clone()),
                BreaksItsPromise => {
                    let decision = Decision::new(Json::default(), Effect::InPlace);
                    let choice = with_architecture(&resource.payload, "\"x86_64\"");
                    prepared.decisions.insert(resource.address.clone(), decision.with_choice(choice));
                }
                WritesWhilePreparing => std::fs::create_dir_all(scope.directory.join("cache")).unwrap(),
                RefusesEverything => {
                    prepared.shortfalls.push(Shortfall::Refused(Waiver::new(&resource.address, "all", "not today")));
                }
                NeedsMoreOfTheHost => return Err(Error::host("there is no hypervisor", "install one")),
                _ => {}
            }
        }
        Ok(prepared)
    }

    async fn apply(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        let (scope, payload) = (&self.scope(scope), change.intent.resource.payload.as_str());
        match self.flaw {
            BuildsNothing => return Ok(Realized::default()),
            IgnoresEdits if change.previous.is_some() => return Ok(Realized::default()),
            RefusesWhatExists if self.exists(scope, &change.intent).await => return Err(Error::failed("it exists")),
            QuotesItsInputInNotes => change.progress.waiting(payload),
            _ => {}
        }
        let applied = self.sim.apply(scope, change).await;
        match self.flaw {
            Hangs => std::future::pending().await,
            Panics => panic!("a flaw"),
            QuotesItsInputInErrors => applied.map_err(|error| error.with_hint(payload)),
            _ => Ok(self.account(&change.intent, applied?)),
        }
    }

    async fn start(&self, scope: &Scope, change: &Change) -> Result<Realized, Error> {
        if self.flaw == BuildsNothing {
            return Ok(Realized::default());
        }
        Ok(self.account(&change.intent, self.sim.start(&self.scope(scope), change).await?))
    }

    async fn delete(&self, scope: &Scope, holding: &Holding) -> Result<(), Error> {
        match self.flaw {
            DeletesNothing => Ok(()),
            RefusesToDeleteWhatIsGone if !self.exists(scope, holding.latest()).await => {
                Err(Error::failed("no such thing"))
            }
            _ => self.sim.delete(&self.scope(scope), holding).await,
        }
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        let seen = self.sim.observe(&self.scope(scope), intent).await;
        match (self.flaw, &seen.presence) {
            (SeesEverything, _) | (SeesOnlyThatSomethingIsThere, Presence::Different(_)) => {
                Presence::Present(Realized::default()).into()
            }
            _ => seen,
        }
    }

    async fn list(&self, scope: &Scope) -> Result<Vec<Address>, Error> {
        if self.flaw == ListsNoNode { Ok(Vec::new()) } else { self.sim.list(&self.scope(scope)).await }
    }

    async fn release(&self, scope: &Scope) -> Result<(), Error> {
        let mut scope = self.scope(scope);
        match self.flaw {
            KeepsItsDirectory => return Ok(()),
            ReleasesForAnyone => scope.fence = 2,
            _ => {}
        }
        self.sim.release(&scope).await
    }
}
