//! ACLs as input for `nft -f`, which swaps a namespace's rules in one transaction.
//!
//! The text is made of constants, numbers, addresses and digests: never of anything that an author wrote.

use std::collections::BTreeMap;

use ipnet::IpNet;
use reeve_contracts::Digest;

use super::{
    Layout, Node, Rule,
    acl::{Direction, Protocol, Subnet},
};

/// Removes the rules that any other text has loaded. Naming the table first makes it safe to delete.
pub const NO_RULES: &str = "table inet reeve\ndelete table inet reeve\n";

const REPLIES: &str = "ct state established,related accept";

/// What the router's rules take its interface on a network to be called.
pub fn device_name(network: &str) -> String {
    format!("n{:.14}", Digest::of(network.as_bytes()).hex())
}

fn quoted_device(network: &str) -> String {
    format!("\"{}\"", device_name(network))
}

fn family(subnet: IpNet) -> &'static str {
    if subnet.addr().is_ipv4() { "ip" } else { "ip6" }
}

fn set(members: impl IntoIterator<Item = String>) -> String {
    format!("{{ {} }}", members.into_iter().collect::<Vec<_>>().join(", "))
}

fn chain(name: &str, lines: &[String]) -> String {
    format!("  chain {name} {{\n{}  }}\n", lines.iter().map(|line| format!("    {line}\n")).collect::<String>())
}

fn table(chains: &str) -> String {
    format!("{NO_RULES}table inet reeve {{\n{chains}}}\n")
}

impl Rule {
    fn line(&self, ends: [Option<String>; 2], allowed: &str) -> String {
        let protocol = match self.protocol {
            Some(Protocol::Tcp) => Some("tcp"),
            Some(Protocol::Udp) => Some("udp"),
            Some(Protocol::Icmp) => Some("{ 1, 58 }"),
            None => (!self.ports.is_empty()).then_some("{ tcp, udp }"),
        };
        let protocol = protocol.map(|protocol| format!("meta l4proto {protocol}"));
        let ports =
            (!self.ports.is_empty()).then(|| format!("th dport {}", set(self.ports.iter().map(u16::to_string))));
        let verdict = Some(if self.allow { allowed } else { "drop" }.to_owned());
        ends.into_iter().chain([protocol, ports, verdict]).flatten().collect::<Vec<_>>().join(" ")
    }

    /// A node knows a network by its addresses. No packet goes from one IP version to the other.
    fn in_node(&self) -> Option<String> {
        let end = |subnet: &Option<Subnet>, field| {
            subnet.as_ref().map(|it| format!("{} {field} {}", family(it.cidr), it.cidr))
        };
        let mixed =
            self.from.as_ref().zip(self.to.as_ref()).is_some_and(|(from, to)| family(from.cidr) != family(to.cidr));
        (!mixed).then(|| self.line([end(&self.from, "saddr"), end(&self.to, "daddr")], "accept"))
    }

    /// The router knows a network by its interface. An `allow` ends its own list only, and leaves a mark.
    fn in_router(&self) -> String {
        let end =
            |subnet: &Option<Subnet>, field| subnet.as_ref().map(|it| format!("{field} {}", quoted_device(&it.name)));
        self.line([end(&self.from, "iifname"), end(&self.to, "oifname")], "meta mark set 1 return")
    }
}

fn list(rules: &[Rule], direction: Direction) -> impl Iterator<Item = &Rule> {
    rules.iter().filter(move |rule| rule.direction.is_none_or(|only| only == direction))
}

impl Node {
    /// The rules for the node's own namespace, unless it denies nothing.
    pub fn ruleset(&self) -> Option<String> {
        let guard = |(hook, direction, interface): (&str, _, &str)| {
            let preamble = [
                format!("type filter hook {hook} priority 0; policy accept;"),
                format!("{interface} \"lo\" accept"),
                REPLIES.to_owned(),
                "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept".to_owned(),
                // Link-local addresses belong to no network, and would be a way round every rule that names one.
                "ip6 saddr fe80::/10 drop".to_owned(),
            ];
            let rules = list(&self.rules, direction).filter_map(Rule::in_node);
            chain(hook, &preamble.into_iter().chain(rules).collect::<Vec<_>>())
        };
        let hooks = [("input", Direction::In, "iifname"), ("output", Direction::Out, "oifname")];
        self.rules.iter().any(|rule| !rule.allow).then(|| table(&hooks.map(guard).concat()))
    }
}

/// The lists that a connection meets in the router, and how it finds each.
#[derive(Default)]
struct Lists {
    /// Equal lists share a chain.
    chains: BTreeMap<Vec<String>, usize>,
    /// For each way to look a packet up, the chain under each key.
    lookups: BTreeMap<String, Vec<String>>,
}

impl Lists {
    fn add(&mut self, lookup: String, key: &str, lines: Vec<String>) {
        if !lines.is_empty() {
            let next = self.chains.len();
            let chain = self.chains.entry(lines).or_insert(next);
            self.lookups.entry(lookup).or_default().push(format!("{key} : jump list{chain}"));
        }
    }
}

impl Layout {
    /// The rules for the router, unless nothing may pass between networks, in which case it need not forward.
    pub fn router_ruleset(&self) -> Option<String> {
        let all =
            self.networks.values().map(|network| &network.rules).chain(self.nodes.values().map(|node| &node.rules));
        all.flatten().find(|rule| rule.allow && self.networks.len() > 1)?;

        let lines = |rules, direction| list(rules, direction).map(Rule::in_router).collect::<Vec<_>>();
        let mut lists = Lists::default();
        for network in self.networks.values() {
            let (device, subnet) = (quoted_device(&network.name), network.gateway.trunc());
            // A node with two links must not speak on one with the address of the other.
            let impostors = format!("{} saddr != {subnet} drop", family(subnet));
            lists.add("iifname".into(), &device, [vec![impostors], lines(&network.rules, Direction::Out)].concat());
            lists.add("oifname".into(), &device, lines(&network.rules, Direction::In));
        }
        for node in self.nodes.values().filter(|node| !node.rules.is_empty()) {
            for link in node.instances.iter().flat_map(|instance| &instance.links) {
                let (key, ip) =
                    (format!("{} . {}", quoted_device(&link.network), link.address.addr()), family(link.address));
                lists.add(format!("iifname . {ip} saddr"), &key, lines(&node.rules, Direction::Out));
                lists.add(format!("oifname . {ip} daddr"), &key, lines(&node.rules, Direction::In));
            }
        }

        let inside = self.networks.values().map(|network| format!("{0} . {0}", quoted_device(&network.name)));
        let mut forward = vec![
            "type filter hook forward priority 0; policy drop;".to_owned(),
            REPLIES.to_owned(),
            // Where the host filters bridged traffic too, that arrives here.
            format!("iifname . oifname {} accept", set(inside)),
        ];
        forward.extend(lists.lookups.into_iter().map(|(lookup, jumps)| format!("{lookup} vmap {}", set(jumps))));
        forward.push("meta mark 1 accept".to_owned());
        let chains: String =
            lists.chains.iter().map(|(lines, number)| chain(&format!("list{number}"), lines)).collect();
        Some(table(&(chains + &chain("forward", &forward))))
    }
}
