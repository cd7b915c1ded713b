//! What `kubernetes` adds to the common design of a scenario: images, names, policies, and the pods' specs.

mod change;
mod mounts;
mod pod;
mod policy;
mod review;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use pod::{Node, WRITER, plain_pod};
pub(crate) use policy::is_policy;
use reeve_backend::{Json, Prepared, Proposal, ResourceType, planned_account};
use reeve_blueprint::{Design, Privilege, Roots, Shortfalls, Survey, interior::Credential};
pub(crate) use review::placeable;
use serde::{Deserialize, Serialize};

use self::policy::Policies;
use crate::{
    Result,
    settings::{Enforcement, Settings, Storage},
};

/// What the resources share.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub context: Option<String>,
    pub default_image: String,
    pub enforcement: Enforcement,
    pub storage: Storage,
}

/// This backend's part of a node's binding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct NodePart {
    pub image: String,
    /// Those that it asks for and may have.
    pub allowed: BTreeSet<Privilege>,
    /// Whether Reeve writes files in it.
    pub furnished: bool,
    /// Each name that a Service can have, with the instance that it means.
    pub names: BTreeMap<String, String>,
    /// Nodes with the same links and rules are of one class.
    pub class: String,
    /// The spec of its NetworkPolicy.
    pub policy: serde_json::Value,
}

pub(crate) fn prepare(proposal: &Proposal<'_>, settings: &Settings) -> Result<Prepared> {
    // Nothing shows what is in an image before a pod runs it.
    let mut survey = Survey::new(proposal, Survey::nodes_of(proposal)?, Roots::Images(&HashMap::new()))?;
    if !survey.prepared.errors.is_empty() {
        return Ok(survey.prepared);
    }
    let (mut names, planned) = (review::Names::of(survey.hosts()), std::mem::take(&mut survey.planned));
    let layout = std::mem::take(&mut survey.layout);
    let policies = Policies::of(&layout, &planned, settings.dns);
    let furnished: BTreeSet<_> = proposal.wanted.iter().filter_map(|wanted| wanted.resource.placed_on()).collect();
    for node in &planned {
        let (address, source) = (&node.address, node.node.source.as_ref());
        let shortfalls = &mut Shortfalls::new(address, &mut survey.prepared.shortfalls);
        review::network(node, settings.enforcement, shortfalls);
        if node.node.is_switch() {
            continue;
        }
        if source.is_some_and(|it| it.build.is_some() && settings.images.mapped(it).is_none()) {
            shortfalls.refuse("source.build", "no image is built; push one, and name it with `--image NAME=REF`");
        }
        review::system(node, settings.system.as_ref(), shortfalls);
        let (class, policy) = policies.of_node(address, shortfalls);
        let part = NodePart {
            image: settings.images.of(source),
            allowed: settings.allowed.grant(Privilege::wanted_by(node), shortfalls),
            furnished: furnished.contains(address) || survey.peopled.contains(address),
            names: names.of_node(node, shortfalls),
            class,
            policy,
        };
        survey.check_image_name(address, &part.image);
        survey.add_own_part(address, &part);
    }
    let mut noted = Vec::new();
    for resource in proposal.wanted.iter().map(|it| &it.resource) {
        if resource.resource_type == ResourceType::AccountPlacement {
            Credential::all_of(&planned_account(resource)?.spec, &mut Shortfalls::new(&resource.address, &mut noted));
        }
    }
    let mut prepared = survey.decide(|intent, design| {
        let shortfalls = &mut Shortfalls::new(&intent.resource.address, &mut noted);
        match design {
            Design::Node(node) => drop(Node::noting(intent, node, shortfalls)),
            Design::Placement(placed) => drop(placeable(&placed.placement, shortfalls)),
            _ => {}
        }
        change::classify(intent, design, proposal.held.get(&intent.resource.address))
    })?;
    prepared.shortfalls.extend(noted);
    let Settings { context, enforcement, storage, images, .. } = settings.clone();
    prepared.shared = Json::new(&Shared { context, default_image: images.default, enforcement, storage });
    Ok(prepared)
}
