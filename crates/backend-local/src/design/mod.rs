//! What `local` adds to the common design of a scenario.

mod unbuilt;

use std::collections::BTreeMap;

use reeve_backend::{
    Error, Prepared, Proposal,
    layout::{Host, Ruleset},
};
use reeve_blueprint::{Roots, Shortfalls, Survey, classify};
use reeve_contracts::{Address, Digest, Json};
use serde::{Deserialize, Serialize};

use crate::host;

/// What the resources share.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Shared {
    pub hosts: Vec<Host>,
    pub router_rules: Option<Ruleset>,
    pub acls: BTreeMap<Address, Digest>,
}

pub(crate) fn prepare(proposal: &Proposal<'_>, separates_accounts: bool) -> Result<Prepared, Error> {
    let mut survey = Survey::new(proposal, Survey::nodes_of(proposal)?, Roots::Host)?;
    if !survey.prepared.errors.is_empty() {
        return Ok(survey.prepared);
    }
    for planned in &survey.planned {
        let shortfalls = &mut Shortfalls::new(&planned.address, &mut survey.prepared.shortfalls);
        if planned.node.is_switch() {
            unbuilt::switch(planned, shortfalls);
            continue;
        }
        unbuilt::node(planned, shortfalls);
        if !separates_accounts {
            unbuilt::with_one_uid(planned, survey.peopled.contains(&planned.address), shortfalls);
        }
    }
    let shared = Shared { hosts: survey.hosts(), router_rules: survey.layout.router_ruleset(), acls: survey.acls() };
    if shared.router_rules.is_some() || survey.layout.nodes.values().any(|node| node.ruleset().is_some()) {
        host::nft().map_err(|fault| Error::from(fault).without_effect())?;
    }
    survey.prepared.shared = Json::new(&shared);
    survey.decide(|intent, design| classify(intent, design, proposal.held.get(&intent.resource.address)))
}
