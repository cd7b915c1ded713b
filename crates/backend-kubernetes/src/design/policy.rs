//! Networks and ACLs as NetworkPolicy, which only allows, and knows pods by their labels.
//!
//! Nodes with the same links and rules are of one *class*. A node's policy says what each class may send it, and what
//! it may send each class, so a connection passes only if both ends' policies agree.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ipnet::IpNet;
use reeve_backend::{
    Address, PlannedNode,
    layout::{Layout, Node, Traffic},
};
use reeve_blueprint::{Shortfalls, digest_of, is_open_network};
use serde_json::{Value, json};

use crate::{
    names::{ADDRESS, CLASS, key},
    objects::Object,
};

/// A way out does not lead to where clusters keep their pods, hosts and credentials.
const PRIVATE: [&str; 5] = ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"];

pub(super) struct Policies<'a> {
    class_of: HashMap<&'a Address, String>,
    by_class: HashMap<String, Rules>,
}

#[derive(Default)]
struct Rules {
    ingress: Vec<Value>,
    egress: Vec<Value>,
    /// Whether the ACLs let a ping in or out, where its policy cannot.
    loses_icmp: bool,
}

impl<'a> Policies<'a> {
    pub(super) fn of(layout: &'a Layout, planned: &[PlannedNode], dns: Option<IpNet>) -> Self {
        let class = |node: &Node| format!("{:.16}", digest_of(&(Vec::from_iter(node.networks()), &node.rules)));
        let class_of: HashMap<_, _> = layout.nodes.iter().map(|(address, node)| (address, class(node))).collect();
        let classes: BTreeMap<_, _> = layout.nodes.iter().map(|(address, node)| (&class_of[address], node)).collect();
        let open: BTreeSet<_> = planned.iter().filter(|it| is_open_network(it)).map(|it| &*it.name).collect();
        let name_server = dns.map_or_else(
            || json!({ "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": "kube-system" } } }),
            |address| json!({ "ipBlock": { "cidr": address } }),
        );
        let mut by_class = HashMap::new();
        for (class, node) in &classes {
            let mut rules = Rules::default();
            for (other_class, other) in &classes {
                let peer = json!({ "podSelector": { "matchLabels": { CLASS: other_class } } });
                rules.allow("from", &peer, &layout.traffic(other, node));
                rules.allow("to", &peer, &layout.traffic(node, other));
            }
            if let Some(first) = node.networks().next() {
                let ports = ["UDP", "TCP"].map(|protocol| json!({ "protocol": protocol, "port": 53 }));
                rules.egress.push(json!({ "to": [name_server], "ports": ports }));
                if open.contains(first) {
                    let world = json!({ "ipBlock": { "cidr": "0.0.0.0/0", "except": PRIVATE } });
                    rules.allow("to", &world, &layout.traffic_out(node));
                }
            }
            by_class.insert(String::clone(class), rules);
        }
        Self { class_of, by_class }
    }

    /// Its class, and the spec of its policy.
    pub(super) fn of_node(&self, node: &Address, shortfalls: &mut Shortfalls<'_>) -> (String, Value) {
        let class = self.class_of.get(node).cloned().unwrap_or_default();
        let none = Rules::default();
        let Rules { ingress, egress, loses_icmp } = self.by_class.get(&class).unwrap_or(&none);
        if *loses_icmp {
            shortfalls.disclose("icmp", "where only some ports are open, a NetworkPolicy cannot let ICMP through");
        }
        let own = json!({ "matchLabels": { ADDRESS: key(node) } });
        (
            class,
            json!({ "podSelector": own, "policyTypes": ["Ingress", "Egress"], "ingress": ingress, "egress": egress }),
        )
    }
}

impl Rules {
    fn allow(&mut self, side: &str, peer: &Value, traffic: &Traffic) {
        let mut rule = json!({ side: [peer] });
        if !traffic.is_everything() {
            self.loses_icmp |= traffic.icmp;
            let ranges = [("TCP", &traffic.tcp), ("UDP", &traffic.udp)].into_iter();
            let ranges =
                ranges.flat_map(|(protocol, all)| all.iter().map(move |it| (protocol, *it.start(), *it.end())));
            let ports = ranges.map(|(protocol, first, last)| match (first, last) {
                (1, u16::MAX) => json!({ "protocol": protocol }),
                _ if first == last => json!({ "protocol": protocol, "port": first }),
                _ => json!({ "protocol": protocol, "port": first, "endPort": last }),
            });
            let ports: Vec<_> = ports.chain(traffic.others.then(|| json!({ "protocol": "SCTP" }))).collect();
            // A rule with no ports would allow all.
            if ports.is_empty() {
                return;
            }
            rule["ports"] = ports.into();
        }
        (if side == "from" { &mut self.ingress } else { &mut self.egress }).push(rule);
    }
}

/// Whether a policy has this spec. The server leaves out a list that is empty.
pub(crate) fn is_policy(found: &Object, spec: &Value) -> bool {
    spec.as_object().into_iter().flatten().all(|(field, wanted)| match &found.at("/spec")[field] {
        Value::Null => *wanted == json!([]),
        found => found == wanted,
    })
}
