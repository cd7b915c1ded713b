//! A backend that applies only whole plans.

use std::sync::{Arc, Mutex};

use reeve_backend::{
    Backend, Change, Error, Holding, Intent, Observed, Outcomes, PlanProvisioner, Realized, Scope, Target, WholePlan,
    async_trait,
};
use reeve_backend_sim::{Call, Fault, SimBackend};
use reeve_contracts::{ChangeAction, OperationState};
use serde_json::json;

use crate::lab::{ALL, CACHE, DB, LAN, Lab, PAGE, ROWS, at, codes, engine_life, names, shop, shop_with, succeeded};

/// The simulator behind one call.
#[derive(Clone, Default)]
struct AtOnce {
    sim: SimBackend,
    plans: Arc<Mutex<Vec<WholePlan>>>,
}

impl AtOnce {
    async fn lab(&self) -> Lab {
        Lab::configured(|config| config.with_backend("sim", self.clone())).await
    }

    /// What the RAES plan of the one call since the last changes.
    fn asked(&self) -> Vec<(ChangeAction, String)> {
        let [whole] = std::mem::take(&mut *self.plans.lock().unwrap()).try_into().unwrap();
        assert!(whole.plan.operation_id.is_some());
        let changes = whole.plan.operations.into_iter().filter(|step| step.action != ChangeAction::Unchanged);
        changes.map(|step| (step.action, step.address.to_string())).collect()
    }
}

#[async_trait]
impl Backend for AtOnce {
    fn target(&self) -> Target {
        self.sim.target()
    }

    async fn apply(&self, _: &Scope, _: &Change) -> Result<Realized, Error> {
        Err(Error::unsupported("make one resource"))
    }

    async fn delete(&self, _: &Scope, _: &Holding) -> Result<(), Error> {
        Err(Error::unsupported("delete one resource"))
    }

    async fn observe(&self, scope: &Scope, intent: &Intent) -> Observed {
        self.sim.observe(scope, intent).await
    }

    fn plan_provisioner(&self) -> Option<&dyn PlanProvisioner> {
        Some(self)
    }
}

#[async_trait]
impl PlanProvisioner for AtOnce {
    async fn apply_plan(&self, scope: &Scope, whole: &WholePlan) -> Result<Outcomes, Error> {
        self.plans.lock().unwrap().push(whole.clone());
        let mut outcomes = Outcomes::new();
        for holding in &whole.deletes {
            let outcome = self.sim.delete(scope, holding).await.map(|()| Realized::default());
            outcomes.insert(holding.latest().resource.address.clone(), outcome);
        }
        for change in &whole.builds {
            let made = self.sim.apply(scope, change).await;
            if made.is_ok() {
                self.sim.start(scope, change).await?;
            }
            outcomes.insert(change.intent.resource.address.clone(), made);
        }
        Ok(outcomes)
    }
}

#[tokio::test]
async fn each_operation_is_one_call() {
    let backend = AtOnce::default();
    let lab = backend.lab().await;
    succeeded(lab.try_up(&shop()).await);
    assert_eq!((backend.asked().len(), lab.entries().await), (ALL.len(), ALL.map(String::from).into()));

    let edited = shop_with(&["content", "page", "text"], json!("closed"));
    succeeded(lab.try_up(&edited).await);
    succeeded(lab.try_up(&edited).await);
    assert_eq!(backend.asked(), [(ChangeAction::Update, PAGE.into())]);

    succeeded(lab.down().await);
    let deletes = backend.asked();
    assert_eq!((deletes.len(), deletes.last()), (ALL.len(), Some(&(ChangeAction::Delete, LAN.into()))));
    assert!(lab.entries().await.is_empty() && backend.sim.existing().is_empty());
}

#[tokio::test]
async fn each_outcome_is_gated_and_kept_by_itself() {
    let backend = AtOnce::default();
    let lab = backend.lab().await;
    backend.sim.inject(Call::Apply, &at(CACHE), Fault::Stray);
    backend.sim.inject(Call::Apply, &at(ROWS), Fault::FailBefore);
    let status = lab.try_up(&shop()).await;
    assert_eq!((status.state, status.changed_addresses.len()), (OperationState::Failed, ALL.len() - 2));
    assert!(codes(&status.diagnostics).contains(&"runtime.backend-contract-invalid"));
    let held = lab.column("SELECT address FROM holdings").await;
    assert!(held.contains(&CACHE.into()) && !held.contains(&ROWS.into()));

    assert_eq!(names(&succeeded(lab.try_up(&shop()).await).changed_addresses), [ROWS, CACHE]);
}

#[test]
fn what_a_crash_in_the_call_left_is_known_to_the_next_engine() {
    let (state, backend) = (tempfile::TempDir::new().unwrap(), AtOnce::default());
    backend.sim.take_calls();
    backend.sim.inject(Call::Apply, &at(DB), Fault::HangAfter);
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let whole = |config: reeve_engine::Config| config.with_backend("sim", backend.clone());
        let lab = Lab::open_with(state.path(), backend.sim.clone(), whole).await;
        lab.until_called(lab.begin_up(&shop()).await, Call::Apply, DB).await;
    });
    assert!(backend.sim.existing().contains(&at(DB)));
    engine_life(state.path(), backend.sim.clone(), async |lab| succeeded(lab.down().await));
    assert!(backend.sim.take_calls().contains(&(Call::Delete, at(DB))));
}
