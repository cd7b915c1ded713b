//! What crosses an environment's edge: the way out, published ports and name lookups. Also shared namespaces.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    net::IpAddr,
    path::PathBuf,
};

use reeve_backend::{
    PlannedNode,
    layout::{Link, is_host_name},
    model::runtime::Container,
};
use reeve_blueprint::{Allowance, Privilege, Shortfalls, Survey, is_open_network, links_of};
use reeve_contracts::Address;
use rustix::fs::Access;

use super::{Part, Shared};
use crate::{
    host::find_program,
    init::RESOLVER_FILE,
    protocol::{Port, WayOut},
    warden::{pasta::RESOLVER, ports::bind},
};

const PORTS: &str = "published-ports";

/// The ports that each node gets. `own` are those that the environment has already.
pub(super) fn ports(survey: &mut Survey<'_>, own: &[Port]) -> BTreeMap<Address, Vec<Port>> {
    let trouble = |port: &Port| if own.iter().any(|own| own.clashes_with(port)) { None } else { bind(port).err() };
    let mut published = survey.publish(|node, port| {
        let is_taken = node.node.source.is_none() && trouble(port)?.kind() == ErrorKind::AddrInUse;
        is_taken.then(|| "is taken by another program or environment".into())
    });
    for planned in &survey.planned {
        let Some(ports) = published.get_mut(&planned.address) else { continue };
        let shortfalls = &mut Shortfalls::new(&planned.address, &mut survey.prepared.shortfalls);
        let link = links_of(planned, &survey.layout).first();
        let network = link.and_then(|link| survey.layout.networks.values().find(|it| it.name == link.network));
        ports.retain(|port| {
            let (inner, address) = (port.node_port, port.host_address);
            if planned.node.source.is_some() {
                shortfalls.disclose(PORTS, "they lead to a program of the image's");
            } else if network.is_some_and(|network| network.denies_strangers(port.udp, inner)) {
                shortfalls.disclose(PORTS, format!("its network's ACLs deny port {inner}"));
            } else if let Some(error) = trouble(port) {
                shortfalls.refuse(PORTS, format!("port {inner} cannot be published on {address}: {error}"));
            } else {
                return true;
            }
            false
        });
        ports.sort();
        ports.dedup();
    }
    published
}

pub(super) struct Networks {
    way_out: Option<WayOut>,
}

impl Networks {
    pub(super) fn of(survey: &mut Survey<'_>, allowance: &Allowance) -> Self {
        let (pasta, mut networks) = (pasta(allowance), BTreeSet::new());
        for planned in survey.planned.iter().filter(|it| is_open_network(it)) {
            let Some(network) = survey.layout.networks.get(&planned.address) else { continue };
            match if network.gateway.addr().is_ipv6() { &Err("only IPv4 is let out") } else { &pasta } {
                Ok(_) => drop(networks.insert(network.name.clone())),
                Err(why) => Shortfalls::new(&planned.address, &mut survey.prepared.shortfalls)
                    .disclose("internal", format!("the network has no way out: {why}")),
            }
        }
        let way_out = pasta.ok().filter(|_| !networks.is_empty()).map(|pasta| WayOut { pasta, networks });
        Self { way_out }
    }

    pub(super) fn has_way_out(&self, network: &str) -> bool {
        self.way_out.as_ref().is_some_and(|way_out| way_out.networks.contains(network))
    }

    /// Adds what a node's networks decide.
    pub(super) fn fill_in(
        &self,
        part: &mut Part,
        planned: &PlannedNode,
        links: &[Link],
        shortfalls: &mut Shortfalls<'_>,
    ) {
        if part.confinement.joins.is_some() {
            part.shared_networks = links.iter().map(|link| link.network.clone()).collect();
        }
        let default_route = links.iter().find(|link| link.gateway.is_ipv4());
        let forwarder = default_route.filter(|link| self.has_way_out(&link.network)).map(|_| RESOLVER.into());
        if part.confinement.binds.iter().all(|bind| bind.target != RESOLVER_FILE) {
            part.resolver = resolver(planned.runtime().and_then(|it| it.container.as_deref()), forwarder, shortfalls);
        }
    }

    pub(super) fn shared(self, survey: &Survey<'_>) -> Shared {
        let router_rules = match &self.way_out {
            Some(way_out) => Some(survey.layout.router_ruleset_with_uplink(&way_out.networks).with_nat(RESOLVER)),
            None => survey.layout.router_ruleset(),
        };
        Shared { hosts: survey.hosts(), router_rules, acls: survey.acls(), way_out: self.way_out }
    }
}

fn pasta(allowance: &Allowance) -> Result<PathBuf, &'static str> {
    if !allowance.has(Privilege::Egress) {
        return Err("that needs `--allow egress`");
    }
    let pasta = find_program("pasta").ok_or("`pasta`, of the package `passt`, is not installed")?;
    find_program("nft").ok_or("`nft`, of the package `nftables`, is not installed")?;
    let tun = rustix::fs::access("/dev/net/tun", Access::READ_OK | Access::WRITE_OK);
    tun.map(|()| pasta).map_err(|_| "Reeve's user may not open /dev/net/tun")
}

/// The name servers that the scenario gives a node, or else the `forwarder` of its way out.
fn resolver(container: Option<&Container>, forwarder: Option<IpAddr>, shortfalls: &mut Shortfalls<'_>) -> String {
    let mut usable = |concern, pick: fn(&Container) -> &Vec<String>, what, is_usable: fn(&str) -> bool| {
        let (usable, others): (Vec<_>, Vec<_>) =
            container.into_iter().flat_map(pick).cloned().partition(|it| is_usable(it));
        others.iter().for_each(|other| shortfalls.disclose(concern, format!("{other:?} is not {what}")));
        usable
    };
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    let mut servers = usable("runtime-container-dns", |it| &it.dns, "an IP address", |it| it.parse::<IpAddr>().is_ok());
    let search = usable("runtime-container-dns-search", |it| &it.dns_search, "a domain", is_host_name);
    let options = usable("runtime-container-dns-options", |it| &it.dns_options, "one word", is_word);
    if servers.is_empty() {
        servers.extend(forwarder.map(|address| address.to_string()));
    }
    let lists = [("search", search), ("options", options)].into_iter().filter(|(_, words)| !words.is_empty());
    let lists = lists.map(|(key, words)| format!("{key} {}\n", words.join(" ")));
    servers.iter().map(|server| format!("nameserver {server}\n")).chain(lists).collect()
}
