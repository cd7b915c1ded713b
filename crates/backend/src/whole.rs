//! For a backend that cannot build one resource at a time.

use std::collections::BTreeMap;

use async_trait::async_trait;
use reeve_contracts::{Address, plan::ProvisioningPlan};
use serde::{Deserialize, Serialize};

use crate::{Change, Error, Holding, Realized, Scope};

/// All the provisioning of one operation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WholePlan {
    /// As RAES gives it to a provisioner: with its credentials, its authority and its `operation_id`.
    pub plan: ProvisioningPlan,
    /// What to remove first. It includes what a failed attempt may have left, of which `plan` knows nothing.
    pub deletes: Vec<Holding>,
    /// What to make, in plan order. The backend itself replaces what is to be replaced, and starts the nodes.
    pub builds: Vec<Change>,
}

impl WholePlan {
    /// The engine makes one for each operation; a test of a provisioner can make its own.
    pub fn new(plan: ProvisioningPlan, deletes: Vec<Holding>, builds: Vec<Change>) -> Self {
        Self { plan, deletes, builds }
    }
}

/// How each delete and each build of a [`WholePlan`] ended. One that is left out has failed.
pub type Outcomes = BTreeMap<Address, Result<Realized, Error>>;

/// Applies a whole plan in one call, in place of `apply`, `start` and `delete`.
///
/// Offer it from [`Backend::plan_provisioner`](crate::Backend::plan_provisioner).
///
/// Every intent is durable before the call, and each outcome passes the gate by itself. What is lost is the engine's
/// part in between: its order, its concurrency, its retries, and progress resource by resource.
#[async_trait]
pub trait PlanProvisioner: Send + Sync {
    /// Does the deletes and then the builds, and says how each ended. An `Err` is the outcome of them all.
    async fn apply_plan(&self, scope: &Scope, whole: &WholePlan) -> Result<Outcomes, Error>;
}
