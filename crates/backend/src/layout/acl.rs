//! An ACL's rules, with every name resolved. Nothing in a [`Rule`] but a network's name is the author's text.

use std::collections::BTreeMap;

use ipnet::IpNet;
use reeve_contracts::Waiver;
use reeve_sdl::model::{AclAction, AclRule};
use serde::{Deserialize, Serialize};

use crate::{PlannedNode, Prepared, Shortfall};

/// One rule of a switch or a node. It is opaque: [`Layout::traffic`](super::Layout::traffic) says what rules come to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// Both, if `None`. Every such field matches anything when it is left out.
    pub(super) direction: Option<Direction>,
    pub(super) from: Option<Subnet>,
    pub(super) to: Option<Subnet>,
    pub(super) protocol: Option<Protocol>,
    pub(super) ports: Vec<u16>,
    pub(super) allow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Direction {
    In,
    Out,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Protocol {
    Tcp,
    Udp,
    Icmp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Subnet {
    pub name: String,
    pub cidr: IpNet,
}

/// A rule that cannot be enforced exactly is refused. If that is waived, it still lets nothing through that it might
/// have stopped: an `allow` is left out, and in a `deny` the doubtful part matches anything.
pub(super) fn resolve(owner: &PlannedNode, subnets: &BTreeMap<String, IpNet>, prepared: &mut Prepared) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (index, authored) in owner.infrastructure.acls.iter().enumerate() {
        let (rule, doubts) = read(authored, subnets);
        if !doubts.is_empty() {
            let stand_in = if rule.allow { "allows nothing" } else { "denies all that it might mean" };
            let label = if authored.name.is_empty() { (index + 1).to_string() } else { authored.name.clone() };
            let reason = format!("{}; its stand-in {stand_in}", doubts.join(", and "));
            prepared.shortfalls.push(Shortfall::Refused(Waiver::new(&owner.address, format!("acls.{label}"), reason)));
        }
        if doubts.is_empty() || !rule.allow {
            rules.push(rule);
        }
    }
    rules
}

fn read(authored: &AclRule, subnets: &BTreeMap<String, IpNet>) -> (Rule, Vec<String>) {
    let mut doubts = Vec::new();
    let direction = match authored.direction.to_lowercase().as_str() {
        "" | "inout" => None,
        "in" => Some(Direction::In),
        "out" => Some(Direction::Out),
        other => doubt(&mut doubts, format!("the direction {other:?} is not `in`, `out` or `inout`")),
    };
    let protocol = match (authored.protocol.to_lowercase().as_str(), authored.ports.is_empty()) {
        ("tcp", _) => Some(Protocol::Tcp),
        ("udp", _) => Some(Protocol::Udp),
        ("icmp", true) => Some(Protocol::Icmp),
        ("" | "any", true) => None,
        ("" | "any" | "icmp", false) => doubt(&mut doubts, "`ports` need the protocol `tcp` or `udp`".into()),
        (other, _) => doubt(&mut doubts, format!("the protocol {other:?} is not `tcp`, `udp`, `icmp` or `any`")),
    };
    let [from, to] = [&authored.from_net, &authored.to_net].map(|name| match subnets.get(name) {
        Some(cidr) => Some(Subnet { name: name.clone(), cidr: *cidr }),
        None if name.is_empty() => None,
        None => doubt(&mut doubts, format!("{name:?} is not a switch")),
    });
    let mut ports: Vec<u16> = authored.ports.iter().filter_map(|port| port.value()?.try_into().ok()).collect();
    ports.sort_unstable();
    ports.dedup();
    (Rule { direction, from, to, protocol, ports, allow: authored.action == AclAction::Allow }, doubts)
}

fn doubt<T>(doubts: &mut Vec<String>, why: String) -> Option<T> {
    doubts.push(why);
    None
}
