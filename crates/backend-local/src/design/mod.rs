//! What `local` adds to the common design of a scenario.

mod confinement;
mod lending;
mod limits;
mod network;
mod unbuilt;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use reeve_backend::{
    Effect, Error, Intent, Prepared, Proposal,
    layout::{Host, Ruleset},
};
use reeve_blueprint::{Allowance, Roots, Shortfalls, Survey, classify, links_of, own_part};
use reeve_contracts::{Address, Digest, Json};
use serde::{Deserialize, Serialize};

use self::network::Networks;
use crate::{
    host,
    protocol::{Confinement, Facilities, Limits, Port, WayOut},
};

/// What the resources share.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub hosts: Vec<Host>,
    pub router_rules: Option<Ruleset>,
    pub acls: BTreeMap<Address, Digest>,
    pub way_out: Option<WayOut>,
}

/// This backend's part of a binding: what depends on the host and on the operator. Most resources have none.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Part {
    /// Of a network. The rest is a node's.
    pub has_way_out: bool,
    pub confinement: Confinement,
    pub limits: Limits,
    /// Those of the first instance, sorted.
    pub ports: Vec<Port>,
    /// The text of `/etc/resolv.conf`.
    pub resolver: String,
    /// Those of the node whose network namespace it shares.
    pub shared_networks: BTreeSet<String>,
}

impl Part {
    pub(crate) fn of(intent: &Intent) -> Self {
        own_part(intent).unwrap_or_default()
    }

    fn changes_from(&self, old: &Self) -> Vec<(bool, Effect, &'static str)> {
        let (was, is) = (&old.confinement, &self.confinement);
        let is_first_limit = old.limits == Limits::default() && self.limits != Limits::default();
        vec![
            (was.capabilities != is.capabilities, Effect::Replace, "its capabilities change"),
            (was.process_limits != is.process_limits, Effect::Replace, "its process limits change"),
            (was.veil != is.veil, Effect::Replace, "its read-only or masked paths change"),
            (was.binds != is.binds, Effect::Replace, "what it has of the host's changes"),
            (was.joins != is.joins, Effect::Replace, "its network namespace changes"),
            (is_first_limit, Effect::Replace, "what it already uses would not count towards its first limit"),
            (old.limits != self.limits, Effect::InPlace, "its limits change"),
            (old.ports != self.ports, Effect::InPlace, "its published ports change"),
            (old.resolver != self.resolver, Effect::InPlace, "its name servers change"),
            (old.shared_networks != self.shared_networks, Effect::InPlace, "the networks that it shares change"),
            (!old.has_way_out && self.has_way_out, Effect::InPlace, "it gets a way out"),
            (old.has_way_out && !self.has_way_out, Effect::InPlace, "it loses its way out"),
        ]
    }
}

/// Where a scenario is to be built.
pub(crate) struct Site<'a> {
    pub facilities: Facilities,
    pub allowance: Allowance,
    /// The environment's.
    pub directory: &'a Path,
}

pub(crate) fn prepare(proposal: &Proposal<'_>, site: &Site<'_>) -> Result<Prepared, Error> {
    let mut survey = Survey::new(proposal, Survey::nodes_of(proposal)?, Roots::Host)?;
    let mut ports = network::ports(&mut survey, &site.facilities.ports);
    if !survey.prepared.errors.is_empty() {
        return Ok(survey.prepared);
    }
    let networks = Networks::of(&mut survey, &site.allowance);
    let mut parts = Vec::new();
    for planned in &survey.planned {
        let (address, mut part) = (&planned.address, Part::default());
        let shortfalls = &mut Shortfalls::new(address, &mut survey.prepared.shortfalls);
        if planned.node.is_switch() {
            part.has_way_out = networks.has_way_out(&planned.name);
        } else {
            unbuilt::node(planned, shortfalls);
            if !site.facilities.ids.separates_accounts() {
                unbuilt::with_one_uid(planned, survey.peopled.contains(address), shortfalls);
            }
            part.confinement = confinement::of(planned, site, shortfalls);
            part.limits = limits::of_node(planned, &site.facilities.limiters, shortfalls);
            part.ports = ports.remove(address).unwrap_or_default();
            networks.fill_in(&mut part, planned, links_of(planned, &survey.layout), shortfalls);
        }
        parts.extend((part != Part::default()).then(|| (address.clone(), part)));
    }
    parts.iter().for_each(|(address, part)| survey.add_own_part(address, part));

    let shared = networks.shared(&survey);
    if shared.router_rules.is_some() || survey.layout.nodes.values().any(|node| node.ruleset().is_some()) {
        host::nft().map_err(|fault| Error::from(fault).without_effect())?;
    }
    survey.prepared.shared = Json::new(&shared);
    survey.decide(|intent, design| {
        let held = proposal.held.get(&intent.resource.address);
        classify(intent, design, held, |old| Part::of(intent).changes_from(&Part::of(old)))
    })
}
