//! A scenario and the nodes that were built from it, for a layer above the engine that runs commands in them.

use reeve_backend::{Command, Observed, Presence, Process};
use reeve_contracts::{Address, Digest};
use reeve_sdl::{Bundle, Scenario};

use crate::{Custody, Environment, Error, generation::Generation, substrate::Substrate};

/// It is costly to make and cheap to use. Nothing done through it is authorized or audited: its holder does that.
#[derive(Debug)]
pub struct Scene {
    digest: Digest,
    generation: Generation,
    substrate: Substrate,
    environment: Environment,
}

impl Custody {
    /// `scenario` is one that was [desired](Self::desired). The store keeps it while any table names it.
    pub async fn scene(&self, scenario: Digest) -> Result<Scene, Error> {
        let environment = self.environment().clone();
        let substrate = environment.current_substrate().await?;
        Ok(Scene { digest: scenario, generation: environment.generation(scenario).await?, substrate, environment })
    }
}

impl Scene {
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn scenario(&self) -> &Scenario {
        self.generation.scenario()
    }

    pub fn bundle(&self) -> &Bundle {
        &self.generation.desired.bundle
    }

    pub fn backend(&self) -> &str {
        self.substrate.name()
    }

    /// `text` without the scenario's secret values.
    pub fn mask(&self, text: &str) -> String {
        self.generation.secrets().mask(text)
    }

    pub async fn exec(&self, node: &str, command: Command) -> Result<Process, Error> {
        Ok(self.substrate.exec(node, command).await?)
    }

    /// One look at one node. `None` if it, or a link of its, is down on purpose.
    pub async fn observe(&self, node: &str) -> Result<Option<Observed>, Error> {
        let address: Address = format!("provision.node.{node}").parse().map_err(|_| self.environment.nothing_up())?;
        let stored = self.environment.stored().await?;
        let Some(intent) = stored.held.get(&address).map(|holding| holding.latest()) else {
            return Ok(Some(Presence::Absent.into()));
        };
        if !intent.inputs.outages.is_empty() {
            return Ok(None);
        }
        Ok(self.substrate.observe(&[intent]).await.remove(&address))
    }
}
