//! What a node or a network shares with others: a namespace, or a way out.

use reeve_backend::{
    PlannedNode,
    layout::{Layout, Link},
};

/// The node whose network namespace this one joins.
pub fn namespace_owner(planned: &PlannedNode) -> Option<&str> {
    let owner = planned.runtime()?.network_namespace_ref()?;
    Some(owner.strip_prefix("nodes.").unwrap_or(owner))
}

/// The links of the namespace that a node's first instance is in, whoever owns that.
pub fn links_of<'a>(planned: &PlannedNode, layout: &'a Layout) -> &'a [Link] {
    let instance = match namespace_owner(planned) {
        // An owner has a count of 1, so its instance has its name.
        Some(owner) => layout.nodes.values().flat_map(|node| &node.instances).find(|instance| instance.name == owner),
        None => layout.nodes.get(&planned.address).and_then(|node| node.instances.first()),
    };
    instance.map_or(&[], |instance| &instance.links)
}

/// Whether it is a switch that asks for a way out.
pub fn is_open_network(planned: &PlannedNode) -> bool {
    planned.node.is_switch() && planned.infrastructure.subnet().is_some_and(|subnet| subnet.internal != true)
}
