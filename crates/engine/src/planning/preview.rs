//! What `up` would do now, in words for a person.

use std::{collections::HashMap, path::Path, sync::Arc};

use reeve_backend::{Effect, Scope};
use reeve_contracts::{Address, ChangeAction, Json, ResourceType, Waiver};
use reeve_wire::Cause;

use super::{Draft, Obstacle, Plans, Step, fields};
use crate::{
    Actor, Config, Environment, EnvironmentName, Error, Order, Permission, directory,
    generation::{Generation, Loaded},
    stored::Stored,
    substrate::Substrate,
};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Preview {
    pub scenario_name: String,
    pub backend: String,
    /// The snapshot revision that it was made against.
    pub revision: u64,
    /// Those that are wanted in plan order, then the deletes.
    pub changes: Vec<PlannedChange>,
    pub unchanged: usize,
    /// Whether it is aimed at only a part of the scenario.
    pub is_targeted: bool,
    /// Whether its scenario is the desired one already.
    pub is_desired: bool,
    pub waivers: Vec<Waiver>,
    /// `up` goes ahead only if there are none.
    pub obstacles: Vec<Obstacle>,
    /// The same in RAES's form, with payloads as a snapshot holds them. They are not recorded.
    pub plans: Plans,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedChange {
    pub address: Address,
    pub resource_type: ResourceType,
    pub action: ChangeAction,
    /// A delete that calls the backend is in place; one that goes with its node is record-only.
    pub effect: Effect,
    /// The backend's words for what it will do.
    pub note: Option<String>,
    /// Why an update is one.
    pub cause: Option<Cause>,
}

/// Previews a scenario for an environment that has no state, and makes none. `state` is where that would go.
pub async fn preview(
    config: &Config,
    state: &Path,
    environment: &EnvironmentName,
    order: impl Into<Order>,
) -> Result<Preview, Error> {
    let (order, stored) = (order.into(), Stored::default());
    let directory = directory::backend_directory(state, environment.as_str());
    let scope = Scope::new("0", environment.as_str(), reeve_store::FIRST_FENCE, directory);
    let substrate =
        Substrate::new(config, stored.backend_for(order.desired.backend.as_deref(), config)?, scope).await?;
    let (draft, generation) =
        Draft::of_request(Loaded::of(order.desired).await?, order.directions, substrate, stored).await?;
    Ok(draft.preview(&generation))
}

impl Environment {
    /// What [`up`](Self::up) would do now, against the snapshot and what the backend sees. Nothing is written.
    pub async fn preview(&self, actor: &Actor, order: impl Into<Order>) -> Result<Preview, Error> {
        self.authorize(actor, Permission::Plan, "preview").await?;
        let (draft, generation) = self.draft_request(actor, order.into()).await?;
        let is_desired = self.desired().await? == Some(self.store().seal(&Json::new(&generation.desired))?.digest());
        Ok(Preview { is_desired, ..draft.preview(&generation) })
    }
}

impl Draft {
    pub(crate) fn preview(&self, generation: &Arc<Generation>) -> Preview {
        let causes = self.diff.changes().filter_map(|step| Some((&step.resource.address, step.cause.as_ref()?)));
        let causes: HashMap<_, _> = causes.collect();
        let describe = |step: &Step| PlannedChange {
            address: step.address().clone(),
            resource_type: step.resource.resource_type,
            action: step.action,
            effect: step.effect(),
            note: step.note.clone(),
            cause: causes.get(step.address()).map(|cause| self.explain(step, cause, generation)),
        };
        let changes: Vec<_> = self.changes().map(describe).collect();
        Preview {
            scenario_name: generation.name().to_owned(),
            backend: self.substrate.name().to_owned(),
            revision: self.revision,
            unchanged: self.steps.len() - changes.len(),
            is_targeted: !self.directions.targets.is_empty(),
            is_desired: false,
            changes,
            waivers: self.waivers.all().to_vec(),
            obstacles: self.obstacles.clone(),
            plans: Plans::of(self, generation, reeve_planner::Credentials::Withheld),
        }
    }

    fn explain(&self, step: &Step, cause: &reeve_planner::Cause, generation: &Generation) -> Cause {
        let address = step.address();
        let owed = self.owed.get(address).cloned().map(|reason| Cause::Owed { reason });
        match cause {
            _ if self.directions.replace.contains(address.as_str()) && step.effect() == Effect::Replace => {
                Cause::Owed { reason: "you asked for that".into() }
            }
            reeve_planner::Cause::Payload => {
                let payloads = self.entries.get(address).zip(generation.compiled.recorded(address));
                let fields =
                    payloads.map(|(before, after)| fields::changed(&before.payload, after, generation.secrets()));
                Cause::Edited { fields: fields.unwrap_or_default() }
            }
            reeve_planner::Cause::Credentials => Cause::Credentials,
            // A refresh alone does nothing, so it explains no real effect.
            reeve_planner::Cause::Refresh(source) => owed
                .filter(|_| step.effect() > Effect::RecordOnly)
                .unwrap_or_else(|| Cause::Refresh { address: source.clone() }),
            _ => owed.unwrap_or(Cause::Credentials),
        }
    }
}
