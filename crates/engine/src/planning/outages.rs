//! Taking a node or a link down on purpose, and bringing it back.
//!
//! An outage is part of its node's intent. So it is durable before its effect, every later draft carries it on, and
//! the backend observes the node against it.

use std::{collections::BTreeSet, sync::Arc};

use reeve_backend::{Effect, Holding, Outage, PlannedNode, planned_node};
use reeve_contracts::{Resource, ResourceType};
use reeve_wire::Request;
use serde::{Deserialize, Serialize};

use super::{Draft, Extent, Work};
use crate::{Environment, Error, directions::Names, generation::Generation};

/// A request to take something down, or to bring it back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    node: String,
    network: Option<String>,
    to: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Position {
    Down,
    Up,
}

impl Switch {
    /// One instance, or all those of a node.
    pub fn node(node: String, to: Position) -> Self {
        Self { node, network: None, to }
    }

    pub fn link(node: String, network: String, to: Position) -> Self {
        Self { node, network: Some(network), to }
    }

    pub(crate) fn request(&self) -> Request {
        match (&self.network, self.to) {
            (None, Position::Down) => Request::Stop,
            (None, Position::Up) => Request::Start,
            (Some(_), Position::Down) => Request::LinkDown,
            (Some(_), Position::Up) => Request::LinkUp,
        }
    }

    pub(crate) fn subject(&self) -> String {
        self.network.iter().fold(self.node.clone(), |node, network| format!("{node} {network}"))
    }

    /// The node that it concerns, and the outages that it begins or ends there.
    fn resolve(&self, generation: &Generation) -> Result<(PlannedNode, BTreeSet<Outage>), Error> {
        let nodes = || generation.compiled.resources().iter().filter(|it| it.resource_type == ResourceType::Node);
        let names = Names::of(nodes());
        let named = |name: &str| Ok::<_, Error>(planned_node(names.find(name, "node")?)?);
        let owner = self.node.rsplit_once('-').and_then(|(node, _)| named(node).ok());
        let (instances, node) = match owner.filter(|node| node.has_instance(&self.node)) {
            Some(node) => (vec![self.node.clone()], node),
            None => named(&self.node).map(|node| (node.instances().collect(), node))?,
        };
        let links = &node.infrastructure.links;
        if let Some(network) = self.network.as_ref().filter(|network| !links.contains(network)) {
            let own = if links.is_empty() { "it has none".into() } else { format!("it is on {}", links.join(", ")) };
            return Err(Error::Malformed(format!("`{}` has no link to `{network:.128}`; {own}", node.name)));
        }
        let outage = |instance| match self.network.clone() {
            Some(network) => Outage::Link { instance, network },
            None => Outage::Stopped { instance },
        };
        Ok((node, instances.into_iter().map(outage).collect()))
    }
}

/// The outages of a held node that last through an edit: those of the instances and links that it still has.
pub(super) fn lasting(wanted: &Resource, held: Option<&Holding>) -> BTreeSet<Outage> {
    let mut outages = held.map(|holding| holding.latest().inputs.outages.clone()).unwrap_or_default();
    if !outages.is_empty()
        && let Ok(node) = planned_node(wanted)
    {
        outages.retain(|outage| match outage {
            Outage::Stopped { instance } => node.has_instance(instance),
            Outage::Link { instance, network } => {
                node.has_instance(instance) && node.infrastructure.links.contains(network)
            }
            _ => true,
        });
    }
    outages
}

impl Environment {
    /// It changes the one node, and neither what is placed on it nor what it needs, however those have drifted.
    pub(crate) async fn draft_switch(&self, generation: Arc<Generation>, switch: &Switch) -> Result<Draft, Error> {
        let stored = self.stored().await?;
        let substrate = self.substrate(&stored, Some(generation.backend())).await?;
        if !substrate.builds_outages() {
            return Err(reeve_backend::Error::unsupported("take a node or a link down").into());
        }
        let (node, switched) = switch.resolve(&generation)?;
        let held = stored.held.get(&node.address).map(|holding| &holding.latest().inputs.outages);
        let outages = match (held.cloned().unwrap_or_default(), switch.to) {
            (held, Position::Down) => &held | &switched,
            (held, Position::Up) => &held - &switched,
        };
        let draft = Draft::converge(generation, substrate, stored, Extent::Outages(&node.address, &outages)).await?;
        if draft.steps.iter().all(|step| keeps_the_node(&step.work)) {
            return Ok(draft);
        }
        Err(Error::Conflict(format!(
            "`{}` is missing, or not built as its scenario has it; `up` mends that",
            node.name
        )))
    }
}

fn keeps_the_node(work: &Work) -> bool {
    let Work::Build { intent, effect, previous } = work else { return true };
    !matches!(effect, Effect::Create | Effect::Replace)
        && previous.as_ref().is_some_and(|held| held.latest().resource.payload == intent.resource.payload)
}
