//! What `docker` adds to the common design of a scenario: images, a router, and the containers' settings.

mod change;
mod container;
mod images;
mod ports;
mod routing;
mod sharing;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use container::ContainerDesign;
use reeve_backend::{
    Address, Json, PlannedNode, Prepared, Proposal, ResourceType,
    layout::{Host, View},
    model::runtime::MountSourceKind,
    planned_account, planned_content,
};
use reeve_blueprint::{
    Design, Limits, Port, Privilege, Roots, Shortfalls, Survey, interior::Credential, namespace_owner,
};
pub(crate) use routing::Router;
use serde::{Deserialize, Serialize};

use self::{images::Catalogue, ports::HostPorts, routing::Routing, sharing::Joined};
use crate::{Result, images::Tools, lab::Lab, settings::Settings};

/// The Engine mounts these over a container's own.
const ENGINES_FILES: [&str; 4] = ["/etc/hostname", "/etc/hosts", "/etc/resolv.conf", "/dev/shm"];

/// What the resources share.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub hosts: Vec<Host>,
    /// By instance.
    pub views: BTreeMap<String, View>,
    pub router: Option<Router>,
    pub tools: Tools,
    pub default_image: String,
}

/// This backend's part of a network's binding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NetworkPart {
    /// Whether it is an internal network to the Engine too, which no routed packet can cross.
    pub sealed: bool,
    pub has_router: bool,
    /// The router must have an address that the Engine knows of, and the Engine gives nobody the gateway's.
    pub spare: Option<std::net::IpAddr>,
    /// The subnet has no such address left.
    pub needs_carrier: bool,
}

/// This backend's part of a node's binding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NodePart {
    pub image: String,
    /// Whether the image is built from the files that came with the scenario.
    pub is_built: bool,
    /// Unknown until the image has been pulled.
    pub image_id: Option<String>,
    /// The registry's digest of it, if it came from one.
    pub image_digest: Option<String>,
    /// Those that it asks for and may have.
    pub allowed: BTreeSet<Privilege>,
    pub links: routing::Links,
    /// Those that are published, each with its place among the router's.
    pub ports: Vec<(usize, Port)>,
    pub joins: Option<Joined>,
    /// Whether another node joins its network namespace.
    pub is_joined: bool,
    /// Whether a feature's command runs on it.
    pub scripted: bool,
    /// Whether Reeve writes files in it.
    pub furnished: bool,
    /// Whether it is not furnished and never was, so that nothing of an earlier design can be left in it.
    pub is_bare: bool,
}

/// This backend's part of the binding of content that it cannot place.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Unplaced {}

pub(crate) async fn prepare(lab: &Lab, proposal: &Proposal<'_>, settings: &Settings) -> Result<Prepared> {
    let planned = Survey::nodes_of(proposal)?;
    let catalogue = Catalogue::of(lab, &planned, proposal.wanted, settings).await?;
    let taken = HostPorts::of(lab, &planned).await?;

    let mut survey = Survey::new(proposal, planned, Roots::Images(&catalogue.databases()))?;
    let routing = Routing::of(&mut survey, &taken);
    catalogue.refuse_bad_names(&mut survey);
    if !survey.prepared.errors.is_empty() {
        return Ok(survey.prepared);
    }
    let furnished: BTreeSet<_> = proposal.wanted.iter().filter_map(|wanted| wanted.resource.placed_on()).collect();
    let planned = std::mem::take(&mut survey.planned);
    let owners: BTreeSet<_> = planned.iter().filter_map(namespace_owner).collect();
    for node in &planned {
        let address = &node.address;
        if let Some(part) = routing.networks.get(address) {
            survey.add_own_part(address, part);
            continue;
        }
        let shortfalls = &mut Shortfalls::new(address, &mut survey.prepared.shortfalls);
        let (image, image_id, image_digest) = catalogue.review(node, shortfalls);
        let is_furnished = furnished.contains(address)
            || survey.peopled.contains(address)
            || survey.unmounted.contains(address)
            || node.runtime().is_some_and(|runtime| !runtime.filesystem_inventory.is_empty());
        let mut earlier = proposal.held.get(address).into_iter().flat_map(|holding| holding.intents());
        let was_bare = earlier.all(|intent| reeve_blueprint::own_part(intent).is_ok_and(|part: NodePart| part.is_bare));
        let part = NodePart {
            image,
            is_built: catalogue.builds(address),
            image_id,
            image_digest,
            allowed: settings.allowed.grant(Privilege::wanted_by(node), shortfalls),
            links: routing.links_of(node),
            ports: routing.ports.get(address).cloned().unwrap_or_default(),
            joins: Joined::by(node, &survey.layout, shortfalls),
            is_joined: owners.contains(node.name.as_str()),
            scripted: survey.scripted.contains(address),
            furnished: is_furnished,
            is_bare: was_bare && !is_furnished,
        };
        container::review(node, &part, lab.engine.abilities(Limits::of(node)).await?, shortfalls);
        survey.add_own_part(address, &part);
    }
    review_placements(&mut survey, proposal, &planned)?;
    survey.planned.clone_from(&planned);

    let (hosts, mut views) = (survey.hosts(), BTreeMap::new());
    let mut prepared = survey.decide(|intent, design| {
        if let Design::Node(node) = design {
            views.extend(node.instances.iter().map(|instance| (instance.name.clone(), instance.view.clone())));
        }
        change::classify(intent, design, proposal.held.get(&intent.resource.address))
    })?;
    sharing::follow_owners(&planned, &mut prepared);
    // Its `/etc/hosts` is its owner's very file.
    for joiner in planned.iter().filter(|node| namespace_owner(node).is_some()) {
        views.remove(joiner.name.as_str());
    }
    let tools =
        settings.tools_image.clone().map_or_else(|| Tools::MadeFrom(settings.images.default.clone()), Tools::Given);
    prepared.shared = Json::new(&Shared {
        hosts,
        views,
        router: routing.router,
        tools,
        default_image: settings.images.default.clone(),
    });
    Ok(prepared)
}

fn review_placements(survey: &mut Survey<'_>, proposal: &Proposal<'_>, planned: &[PlannedNode]) -> Result<()> {
    let nodes: HashMap<&Address, _> = planned.iter().map(|node| (&node.address, node)).collect();
    for resource in proposal.wanted.iter().map(|wanted| &wanted.resource) {
        let shortfalls = &mut Shortfalls::new(&resource.address, &mut survey.prepared.shortfalls);
        match resource.resource_type {
            ResourceType::AccountPlacement => drop(Credential::all_of(&planned_account(resource)?.spec, shortfalls)),
            ResourceType::ContentPlacement => {
                let content = planned_content(resource)?;
                let mounts =
                    nodes.get(&content.node).and_then(|node| node.runtime()).into_iter().flat_map(|it| &it.mounts);
                let in_memory =
                    mounts.filter(|it| it.source_kind == MountSourceKind::Tmpfs || it.filesystem_type == "tmpfs");
                let path = if content.spec.path.is_empty() { &content.spec.destination } else { &content.spec.path };
                let mut covers = in_memory.map(|mount| mount.target.as_str()).chain(ENGINES_FILES);
                if let Some(mount) = covers.find(|mount| std::path::Path::new(path).starts_with(mount)) {
                    shortfalls.refuse("path", format!("the Engine mounts {mount} as it starts a node, over any file"));
                    survey.add_own_part(&resource.address, &Unplaced {});
                }
            }
            _ => {}
        }
    }
    Ok(())
}
