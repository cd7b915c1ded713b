//! ACLs as nftables rules. They suit the routers of Reeve's own backends, and are no part of the SDK's promise.
//!
//! The text is made of constants, numbers, addresses and digests: never of anything that an author wrote.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

use ipnet::IpNet;
use reeve_contracts::Digest;

use super::{
    Layout, Network, Node, Rule, Ruleset,
    acl::{Direction, Protocol, Subnet},
    ruleset::{NAT_HOOK, SET_MEMBERS},
};

const REPLIES: &str = "ct state established,related accept";

/// What the router's rules take its interface to the outside to be called.
#[doc(hidden)]
pub const UPLINK: &str = "uplink";

/// What the router's rules take its interface on a network to be called.
#[doc(hidden)]
pub fn device_name(network: &str) -> String {
    format!("n{:.14}", Digest::of(network.as_bytes()).hex())
}

fn quoted_device(network: &str) -> String {
    format!("\"{}\"", device_name(network))
}

fn family(subnet: IpNet) -> &'static str {
    if subnet.addr().is_ipv4() { "ip" } else { "ip6" }
}

/// The members, in as many sets as it takes.
fn sets(members: impl IntoIterator<Item = String>) -> Vec<String> {
    let members: Vec<_> = members.into_iter().collect();
    members.chunks(SET_MEMBERS).map(|members| format!("{{ {} }}", members.join(", "))).collect()
}

impl Rule {
    fn lines(&self, ends: [Option<String>; 2], allowed: &str) -> Vec<String> {
        let protocol = match self.protocol {
            Some(Protocol::Tcp) => Some("tcp"),
            Some(Protocol::Udp) => Some("udp"),
            Some(Protocol::Icmp) => Some("{ 1, 58 }"),
            None => (!self.ports.is_empty()).then_some("{ tcp, udp }"),
        };
        let protocol = protocol.map(|protocol| format!("meta l4proto {protocol}"));
        let matches: String = ends.into_iter().chain([protocol]).flatten().map(|words| words + " ").collect();
        let verdict = if self.allow { allowed } else { "drop" };
        if self.ports.is_empty() {
            return vec![matches + verdict];
        }
        let ports = sets(self.ports.iter().map(u16::to_string));
        ports.iter().map(|ports| format!("{matches}th dport {ports} {verdict}")).collect()
    }

    /// A node knows a network by its addresses. No packet goes from one IP version to the other.
    fn in_node(&self) -> Vec<String> {
        if self.from.as_ref().zip(self.to.as_ref()).is_some_and(|(from, to)| family(from.cidr) != family(to.cidr)) {
            return Vec::new();
        }
        let end = |subnet: &Option<Subnet>, field| {
            subnet.as_ref().map(|it| format!("{} {field} {}", family(it.cidr), it.cidr))
        };
        self.lines([end(&self.from, "saddr"), end(&self.to, "daddr")], "accept")
    }

    /// The router knows a network by its interface. An `allow` ends its own list only, and leaves a mark.
    fn in_router(&self) -> Vec<String> {
        let end =
            |subnet: &Option<Subnet>, field| subnet.as_ref().map(|it| format!("{field} {}", quoted_device(&it.name)));
        self.lines([end(&self.from, "iifname"), end(&self.to, "oifname")], "meta mark set 1 return")
    }
}

fn list(rules: &[Rule], direction: Direction) -> impl Iterator<Item = &Rule> {
    rules.iter().filter(move |rule| rule.direction.is_none_or(|only| only == direction))
}

impl Node {
    /// The rules for the node's own namespace, unless it denies nothing.
    #[doc(hidden)]
    pub fn ruleset(&self) -> Option<Ruleset> {
        self.rules.iter().find(|rule| !rule.allow)?;
        let mut ruleset = Ruleset::default();
        for (hook, direction, interface) in [("input", Direction::In, "iifname"), ("output", Direction::Out, "oifname")]
        {
            let mut lines = vec![
                format!("{interface} \"lo\" accept"),
                REPLIES.to_owned(),
                "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept".to_owned(),
                // Link-local addresses belong to no network, and would be a way round every rule that names one.
                "ip6 saddr fe80::/10 drop".to_owned(),
            ];
            lines.extend(list(&self.rules, direction).flat_map(Rule::in_node));
            ruleset.chains.push((hook.to_owned(), lines));
            ruleset.hooks.push(hook.to_owned());
        }
        Some(ruleset)
    }
}

impl Network {
    /// Whether its list drops what comes for this TCP or UDP port from outside the scenario.
    #[doc(hidden)]
    pub fn denies_strangers(&self, udp: bool, port: u16) -> bool {
        let protocol = if udp { Protocol::Udp } else { Protocol::Tcp };
        let first = list(&self.rules, Direction::In).find(|rule| {
            rule.from.is_none()
                && rule.to.as_ref().is_none_or(|to| to.name == self.name)
                && rule.protocol.is_none_or(|only| only == protocol)
                && (rule.ports.is_empty() || rule.ports.contains(&port))
        });
        first.is_some_and(|rule| !rule.allow)
    }
}

impl Ruleset {
    /// A router's rules, where what leaves takes the address of the [`UPLINK`]. Nothing leaves for a link-local
    /// address but `resolver`: a cloud keeps its host's credentials at one.
    #[must_use]
    pub fn with_nat(mut self, resolver: Ipv4Addr) -> Self {
        let link_local = format!("oifname \"{UPLINK}\" ip daddr 169.254.0.0/16 ip daddr != {resolver} drop");
        for (_, rules) in self.chains.iter_mut().filter(|(chain, _)| chain == "forward") {
            rules.insert(0, link_local.clone());
        }
        self.chains.push((NAT_HOOK.to_owned(), vec![format!("oifname \"{UPLINK}\" masquerade")]));
        self.hooks.push(NAT_HOOK.to_owned());
        self
    }
}

/// The lists that a connection meets in the router, and how it finds each.
#[derive(Default)]
struct Lists {
    /// Equal lists share a chain.
    chains: BTreeMap<Vec<String>, String>,
    /// For each way to look a packet up, the chain under each key.
    lookups: BTreeMap<String, Vec<String>>,
}

impl Lists {
    fn add(&mut self, lookup: String, key: &str, lines: Vec<String>) {
        if !lines.is_empty() {
            let next = format!("list{}", self.chains.len());
            let chain = self.chains.entry(lines).or_insert(next);
            self.lookups.entry(lookup).or_default().push(format!("{key} : jump {chain}"));
        }
    }
}

impl Layout {
    /// The rules for the router, unless nothing may pass between networks, in which case it must not forward.
    #[doc(hidden)]
    pub fn router_ruleset(&self) -> Option<Ruleset> {
        let all =
            self.networks.values().map(|network| &network.rules).chain(self.nodes.values().map(|node| &node.rules));
        all.flatten().find(|rule| rule.allow && self.networks.len() > 1)?;
        Some(self.forwarding(Vec::new()))
    }

    /// The rules for a router that also has an [`UPLINK`]. The networks named in `open` may connect out through it,
    /// and only what was sent to a published port comes in. A `deny` stops either.
    #[doc(hidden)]
    pub fn router_ruleset_with_uplink(&self, open: &BTreeSet<String>) -> Ruleset {
        let out = sets(open.iter().map(|network| quoted_device(network)));
        let mut outside: Vec<_> =
            out.iter().map(|open| format!("iifname {open} oifname \"{UPLINK}\" accept")).collect();
        outside.push(format!("iifname \"{UPLINK}\" ct status dnat accept"));
        outside.extend(["iifname", "oifname"].map(|side| format!("{side} \"{UPLINK}\" drop")));
        self.forwarding(outside)
    }

    fn forwarding(&self, outside: Vec<String>) -> Ruleset {
        let Lists { chains, lookups } = self.lists();
        let mut forward = vec![REPLIES.to_owned()];
        // Where the host filters bridged traffic too, that arrives here.
        let inside = sets(self.networks.values().map(|network| format!("{0} . {0}", quoted_device(&network.name))));
        forward.extend(inside.iter().map(|pairs| format!("iifname . oifname {pairs} accept")));
        for (lookup, jumps) in lookups {
            forward.extend(sets(jumps).iter().map(|jumps| format!("{lookup} vmap {jumps}")));
        }
        forward.extend(outside);
        forward.push("meta mark != 1 drop".to_owned());
        let chains = chains.into_iter().map(|(lines, name)| (name, lines)).chain([("forward".to_owned(), forward)]);
        Ruleset { chains: chains.collect(), hooks: vec!["forward".to_owned()] }
    }

    fn lists(&self) -> Lists {
        let lines = |rules, direction| list(rules, direction).flat_map(Rule::in_router).collect::<Vec<_>>();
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
                let key = format!("{} . {}", quoted_device(&link.network), link.address.addr());
                let ip = family(link.address);
                lists.add(format!("iifname . {ip} saddr"), &key, lines(&node.rules, Direction::Out));
                lists.add(format!("oifname . {ip} daddr"), &key, lines(&node.rules, Direction::In));
            }
        }
        lists
    }
}
