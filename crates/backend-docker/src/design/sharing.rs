//! Nodes that share a network namespace. The Engine ties one container to another for life.

use std::collections::HashMap;

use reeve_backend::{
    Effect, PlannedNode, Prepared,
    layout::{Layout, Link},
};
use reeve_blueprint::{Shortfalls, links_of, namespace_owner};
use serde::{Deserialize, Serialize};

/// The namespace that a node joins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Joined {
    pub owner: String,
    pub links: Vec<Link>,
}

impl Joined {
    pub(super) fn by(node: &PlannedNode, layout: &Layout, shortfalls: &mut Shortfalls<'_>) -> Option<Self> {
        let (owner, runtime) = (namespace_owner(node)?, node.runtime()?);
        let (container, network) = (runtime.container.as_deref()?, runtime.network.as_ref());
        let is_named = network.is_some_and(|it| !it.hostname.is_empty());
        let lost = [
            (if is_named { "runtime-network-hostname" } else { "hostname" }, true),
            ("runtime-network-domainname", network.is_some_and(|it| !it.domainname.is_empty())),
            ("runtime-container-extra-hosts", !container.extra_hosts.is_empty()),
            ("runtime-container-dns", !container.dns.is_empty()),
            ("runtime-container-dns-options", !container.dns_options.is_empty()),
            ("runtime-container-dns-search", !container.dns_search.is_empty()),
        ];
        for (concern, _) in lost.into_iter().filter(|(_, is_lost)| *is_lost) {
            shortfalls.disclose(concern, format!("the Engine gives it the names and name servers of `{owner}`"));
        }
        Some(Self { owner: owner.to_owned(), links: links_of(node, layout).to_vec() })
    }
}

/// Replaces the nodes that have joined one which is replaced.
pub(super) fn follow_owners(planned: &[PlannedNode], prepared: &mut Prepared) {
    let addresses: HashMap<_, _> = planned.iter().map(|node| (node.name.as_str(), &node.address)).collect();
    for (node, owner) in planned.iter().filter_map(|node| Some((node, namespace_owner(node)?))) {
        let effect = addresses.get(owner).and_then(|owner| prepared.decisions.get(*owner)).map(|it| it.effect);
        if let Some(decision) = prepared.decisions.get_mut(&node.address)
            && effect == Some(Effect::Replace)
            && decision.effect != Effect::Create
        {
            decision.effect = Effect::Replace;
            decision.note = Some(format!("it shares the network namespace of `{owner}`, which is replaced"));
        }
    }
}
