//! An operator's ways to go back. Each is `up` on a scenario that the store already has.

use reeve_contracts::{Receipt, ResourceType};

use crate::{
    Actor, Directions, Environment, Error, Order, Permission, Preview, directions::Names, job::Purpose,
    planning::StoredPlan,
};

impl Environment {
    /// Deletes one node and makes it again, with all that is placed on it, as the desired scenario has it.
    pub async fn reset(&self, actor: &Actor, node: &str, key: Option<&str>) -> Result<Receipt, Error> {
        self.authorize(actor, Permission::Plan, "reset").await?;
        let generation = self.generation(self.desired().await?.ok_or_else(|| self.nothing_up())?).await?;
        let nodes = generation.compiled.resources().iter().filter(|it| it.resource_type == ResourceType::Node);
        let names = Names::of(nodes);
        let address = names.find(node, "node").map_err(|unknown| as_instance(&names, node).unwrap_or(unknown))?;
        let address = address.address.clone();

        let mut directions = Directions::default();
        directions.targets.insert(address.to_string());
        directions.replace.insert(address.to_string());
        self.converge_on(actor, Order::new(generation.desired, directions), Purpose::Reset(address), None, key).await
    }

    /// Makes the scenario that the environment had at `revision` the desired one again. Lost files stay lost.
    pub async fn rollback(
        &self,
        actor: &Actor,
        revision: u64,
        base_revision: Option<u64>,
        key: Option<&str>,
    ) -> Result<Receipt, Error> {
        self.authorize(actor, Permission::Plan, "rollback").await?;
        self.converge_on(actor, self.order_at(revision).await?, Purpose::Rollback(revision), base_revision, key).await
    }

    /// What [`rollback`](Self::rollback) would do now. Nothing is written.
    pub async fn preview_rollback(&self, actor: &Actor, revision: u64) -> Result<Preview, Error> {
        self.authorize(actor, Permission::Plan, "preview").await?;
        self.preview(actor, self.order_at(revision).await?).await
    }

    async fn order_at(&self, revision: u64) -> Result<Order, Error> {
        let latest = self.revision().await?;
        if revision > latest {
            return Err(Error::NotFound(format!("there is no revision {revision}; the latest is {latest}")));
        }
        let empty = || Error::Conflict(format!("nothing was up at revision {revision}; `down` leads back there"));
        let forgotten = || Error::NotFound(format!("the history no longer has revision {revision}"));
        let plan = self.store().plan_behind(self.name.as_str(), revision).await?;
        let plan = plan.ok_or_else(|| if revision == 0 { empty() } else { forgotten() })?;
        let (scenario, _) = StoredPlan::read(&self.store().plan(plan).await?)?.scenario.ok_or_else(empty)?;
        Ok(self.sealed_scenario(scenario).await?.into())
    }
}

/// The refusal of a name that `status` shows, and that is only one instance of a node.
fn as_instance(nodes: &Names<'_>, name: &str) -> Option<Error> {
    let (owner, _) = name.rsplit_once('-')?;
    let node = reeve_backend::planned_node(nodes.find(owner, "node").ok()?).ok()?;
    let why = format!("`{name}` is an instance of `{owner}`, and those are reset together: name `{owner}`");
    node.has_instance(name).then_some(Error::Malformed(why))
}
