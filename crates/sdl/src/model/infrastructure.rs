use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::prelude::*;
use crate::decode::{Cx, Decode, Shape};

words! {
    pub enum AclAction { Allow = "allow", Deny = "deny" }
}

record! {
    /// How a node is deployed. `NODE: 3` is short for `NODE: {count: 3}`.
    pub struct InfraNode [before(count_shorthand)] {
        count: Var<i64> [min(1)] = 1,
        /// The switches that the node joins.
        links?: Vec<String> [unique(), refers(Section::Infrastructure)],
        /// The nodes that must be ready first.
        dependencies?: Vec<String> [unique(), refers(Section::Infrastructure)],
        properties?: Option<InfraProperties>,
        acls?: Vec<AclRule>,
        description?: String,
    }
    check = Self::check;

    /// The addresses of a switch.
    pub struct Subnet {
        cidr: String [text(|text| parse_network(text).is_some(), "be a network such as `10.0.0.0/24`").or_variable()],
        gateway: String [text(|text| parse_address(text).is_some(), "be an IP address").or_variable()],
        /// Whether the network has no way out.
        internal?: Var<bool>,
    }
    check = Self::check;

    /// A firewall rule.
    pub struct AclRule {
        name?: String [identifier().or_empty()],
        direction?: String,
        from_net?: String,
        to_net?: String,
        protocol: String = "any",
        ports?: Vec<Var<i64>> [min(1), max(65535)],
        action: Var<AclAction> = AclAction::Allow,
        description?: String,
    }
}

/// The addresses of a switch, or those of a host.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum InfraProperties {
    Subnet(Subnet),
    /// A host's static addresses, each under the name of its link.
    Addresses(Vec<Map<String>>),
}

impl Decode for InfraProperties {
    fn shape() -> Shape {
        Shape::OneOf(&[Subnet::shape, Vec::<Map<String>>::shape])
    }

    fn decode(tree: &mut Tree, cx: &mut Cx<'_>) -> Option<Self> {
        if let Some(list) = addresses_as_list(tree) {
            cx.must(tree, "be a list, to give a node's addresses").hint(format!("write `{list}`"));
            return None;
        }
        if tree.items().is_none() {
            return Subnet::decode(tree, cx).map(Self::Subnet);
        }
        for address in tree.children_mut().flat_map(Tree::children_mut) {
            address.key_target = Some(Target::Bare(Section::Infrastructure));
        }
        Decode::decode(tree, cx).map(Self::Addresses)
    }
}

/// How to write a mapping that is no subnet, because it has only links and their addresses.
fn addresses_as_list(tree: &Tree) -> Option<String> {
    let item = |(link, address): (&String, &Tree)| {
        let fields = ["cidr", "subnet", "gateway", "internal"];
        let is_link = !fields.contains(&link.as_str()) && crate::name::nearest(link, fields).is_none();
        match address.text().filter(|_| is_link)? {
            text if is_variable(text) => Some(format!("{{{link}: \"{text}\"}}")),
            text => parse_address(text).map(|_| format!("{{{link}: {text}}}")),
        }
    };
    let items: Vec<_> = tree.entries()?.iter().map(item).collect::<Option<_>>()?;
    (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
}

impl InfraNode {
    /// The addresses of a switch, if its `properties` give them.
    pub fn subnet(&self) -> Option<&Subnet> {
        if let Some(InfraProperties::Subnet(subnet)) = &self.properties { Some(subnet) } else { None }
    }

    /// Each static address as written, after the name of its link.
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.indexed_addresses().map(|(_, link, address)| (link, address))
    }

    /// The same, after its index in `properties`.
    pub(crate) fn indexed_addresses(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let entries = if let Some(InfraProperties::Addresses(entries)) = &self.properties { &entries[..] } else { &[] };
        let entries = entries.iter().enumerate();
        entries.flat_map(|(index, entry)| entry.iter().map(move |(link, address)| (index, &**link, &**address)))
    }

    fn check(&self, check: &mut Check<'_>) {
        check.distinct("acls", "rule name", self.acls.iter().map(|rule| given(&rule.name)));
    }
}

impl Subnet {
    /// `cidr` without its host bits. `None` only while it is a variable.
    pub fn network(&self) -> Option<IpNet> {
        parse_network(&self.cidr).map(|network| network.trunc())
    }

    /// `None` only while `gateway` is a variable.
    pub fn gateway_address(&self) -> Option<IpAddr> {
        parse_address(&self.gateway)
    }

    fn check(&self, check: &mut Check<'_>) {
        if let (Some(network), Some(gateway)) = (self.network(), self.gateway_address())
            && !network.contains(&gateway)
        {
            let cidr = check.span("cidr");
            let message = format!("the gateway {gateway} is outside {network}");
            check.refuse("gateway", message).hint(usable_range(network)).also(cidr, "the network");
        }
    }
}

/// The hint for an address that does not fit.
pub(crate) fn usable_range(network: IpNet) -> String {
    let (first, last) = (network.hosts().next(), network.hosts().next_back());
    format!("use an address from {} to {}", first.unwrap_or(network.addr()), last.unwrap_or(network.addr()))
}

/// An IP address. The zone of an IPv6 address is ignored.
pub(crate) fn parse_address(text: &str) -> Option<IpAddr> {
    match text.split_once('%') {
        Some((address, zone)) if !zone.is_empty() && !zone.contains(['%', '/']) => address.parse().ok().map(IpAddr::V6),
        _ => text.parse().ok(),
    }
}

/// An address, alone or with a prefix length, a network mask or a host mask. Host bits are kept.
pub(crate) fn parse_network(text: &str) -> Option<IpNet> {
    let Some((address, prefix)) = text.split_once('/') else { return parse_address(text).map(IpNet::from) };
    let address = parse_address(address)?;
    if prefix.bytes().all(|digit| digit.is_ascii_digit()) {
        return IpNet::new(address, prefix.parse().ok()?).ok();
    }
    let mask: Ipv4Addr = prefix.parse().ok().filter(|_| address.is_ipv4())?;
    [mask, !mask].into_iter().find_map(|mask| IpNet::with_netmask(address, mask.into()).ok())
}

fn count_shorthand(tree: &mut Tree) -> Result<(), String> {
    if matches!(tree.value, Value::Int(_)) || tree.text().is_some_and(is_variable) {
        tree.wrap_in_map("count");
    }
    Ok(())
}
