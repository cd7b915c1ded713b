//! Networks as switches, and a service's place on them.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};
use serde_json::{Value, json};

use super::{Fields, Translation, distinct};
use crate::{
    Place, Result,
    tree::{self, Entries, Node},
};

const DEFAULT: &str = "default";
/// Only a switch with a subnet can have a way out, so one without gets a /24 from here. Docker's own pools lie elsewhere.
const POOL: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 212, 0, 0), 14);

pub(super) struct Network {
    place: Place,
    is_internal: bool,
    /// With its gateway.
    subnet: Option<(Ipv4Net, Option<Ipv4Addr>)>,
    /// Once a service has joined it.
    switch: Option<String>,
}

#[derive(Default)]
pub(super) struct Attachment {
    pub links: Vec<String>,
    pub addresses: Vec<Value>,
    pub endpoints: Vec<Value>,
    /// The node whose network namespace it is in.
    pub shares: Option<String>,
}

impl Translation<'_> {
    pub(super) fn read_networks(&mut self, declared: Option<Node>, start: &Place) -> Result<()> {
        let mut declared = declared.map_or(Ok(Entries::new()), Node::into_entries)?;
        declared.entry(DEFAULT.into()).or_insert(Node::new(tree::Value::Null, start));
        for (name, network) in declared {
            let mut fields = Fields::of(network, format!("networks.{name}"), self.notes)?;
            // Every environment has networks of its own, whatever they are called.
            fields.take("name");
            fields.leave_unless("driver", &["bridge"], "the network is a bridge");
            fields.leave_unless(
                "external",
                &["false"],
                "the network is the scenario's own, and joins nothing outside it",
            );
            fields.leave_unless("enable_ipv6", &["false"], "the network has only IPv4");
            let (is_internal, subnet) = (fields.flag("internal")?.is_some(), subnet(&mut fields)?);
            self.networks.insert(name, Network { place: fields.place.clone(), is_internal, subnet, switch: None });
            fields.finish();
        }
        Ok(())
    }

    /// The switch of a network, which is declared when the first service joins it.
    fn switch(&mut self, name: &str) -> Result<String> {
        let Network { place, is_internal, subnet, switch } = &self.networks[name];
        if let Some(switch) = switch {
            return Ok(switch.clone());
        }
        let taken = Vec::from_iter(self.networks.values().filter_map(|network| Some(network.subnet?.0)));
        let is_free = |it: &Ipv4Net| taken.iter().all(|taken| !taken.contains(it) && !it.contains(taken));
        let subnet = subnet.or_else(|| Some((POOL.subnets(24).ok()?.find(is_free)?, None)));
        let (cidr, gateway) = subnet.ok_or_else(|| place.error("this network needs an `ipam` subnet of its own"))?;
        let properties = json!({
            "cidr": cidr, "gateway": gateway.or(cidr.hosts().next()), "internal": is_internal.then_some(true),
        });
        let wish = if self.services.contains_key(name) { format!("{name}-net") } else { name.to_owned() };
        let switch = self.names.claim_node(&wish, place);
        (self.networks[name].subnet, self.networks[name].switch) = (subnet, Some(switch.clone()));
        self.declare("nodes", &switch, json!({ "type": "switch" }));
        self.declare("infrastructure", &switch, json!({ "properties": properties }));
        Ok(switch)
    }

    pub(super) fn attach(&mut self, service: &str, fields: &mut Fields<'_>) -> Result<Attachment> {
        let mut attachment = Attachment::default();
        let own_names = Some(service.to_owned()).filter(|name| self.services[name] != *name);
        let linked = self.aliases.get(service).cloned().unwrap_or_default();
        let mut other_names: Vec<_> =
            own_names.into_iter().chain(fields.text("container_name")?).chain(linked).collect();
        other_names.retain(|name| *name != self.services[service]);
        if let Some(mode) = fields.take("network_mode") {
            match mode.text()? {
                "none" => return Ok(attachment),
                "" | "bridge" | DEFAULT => {}
                text if let Some(owner) = text.strip_prefix("service:") => {
                    return Ok(Attachment { shares: Some(self.node_of(owner, &mode)?), ..attachment });
                }
                _ => fields.note("network_mode", &mode.place, "the node is on the default network instead"),
            }
        }
        let mut joined = fields.settings("networks")?;
        if joined.is_empty() {
            joined.insert(DEFAULT.into(), Node::new(tree::Value::Null, &fields.place));
        }
        if let Some((name, node)) = joined.iter().find(|(name, _)| !self.networks.contains_key(*name)) {
            return Err(node.place.error(format!("the network `{name}` is not among the file's `networks`")));
        }
        // The first link is a node's way out.
        joined.sort_by_cached_key(|name, _| self.networks[name].is_internal);
        for (name, terms) in joined {
            let (switch, mut terms) = (self.switch(&name)?, fields.open(&format!("networks.{name}"), terms)?);
            let subnet = self.networks[&name].subnet.map(|(subnet, _)| subnet).unwrap_or_default();
            let within = |text: &str| text.parse().ok().filter(|address: &Ipv4Addr| subnet.contains(address));
            let address =
                terms.read("ipv4_address", |it| it.read("an address in the network's `ipam` subnet", within))?;
            let aliases = distinct(terms.texts("aliases")?.into_iter().chain(other_names.drain(..)));
            attachment.addresses.extend(address.map(|address| json!({ &switch: address })));
            attachment
                .endpoints
                .extend((!aliases.is_empty()).then(|| json!({ "network": switch, "aliases": aliases })));
            attachment.links.push(switch);
            terms.finish();
        }
        Ok(attachment)
    }
}

fn subnet(network: &mut Fields<'_>) -> Result<Option<(Ipv4Net, Option<Ipv4Addr>)>> {
    let (mut ipam, mut first) = (network.within("ipam")?, None);
    ipam.leave_unless("driver", &["default"], "Reeve gives out the addresses");
    for pool in ipam.items("config")? {
        let mut pool = ipam.open("config", pool)?;
        let read = |it: &Node| it.read("a network, such as `10.0.0.0/24`", |text| text.parse::<IpNet>().ok());
        let (Some(IpNet::V4(subnet)), None) = (pool.read("subnet", read)?, first) else {
            ipam.note("config", &pool.place, "it is left out, since a network has one subnet, of IPv4");
            continue;
        };
        let within = |text: &str| text.parse().ok().filter(|address: &Ipv4Addr| subnet.contains(address));
        first = Some((subnet.trunc(), pool.read("gateway", |it| it.read("an address in the subnet", within))?));
        pool.finish();
    }
    ipam.finish();
    Ok(first)
}
