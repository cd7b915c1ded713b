//! A switch is a bridge on which the host has no address, so that it is a wire and nothing more.
//!
//! The Engine gives a subnet to one network only. Where the authored one is taken, the Engine is told of a *carrier*
//! subnet instead, and each node's addresses are set from inside its namespace.

use std::net::{IpAddr, Ipv4Addr};

use bollard::{
    models::{
        EndpointIpamConfig, EndpointSettings, Ipam, IpamConfig, Network, NetworkConnectRequest, NetworkCreateRequest,
        NetworkDisconnectRequest,
    },
    query_parameters::ListNetworksOptions,
};
use ipnet::{IpNet, Ipv4Net};
use reeve_backend::{Address, Error};
use reeve_blueprint::NetworkSpec;

use crate::{
    Result,
    design::NetworkPart,
    engine::{Answer, says},
    lab::{ADDRESS, Container, Lab, SHAPE, digest_of, label},
};

const CARRIED: &str = "reeve.carried";
const ATTEMPTS: usize = 16;

/// One of an environment's networks, as the Engine has it.
#[derive(Debug, Clone)]
pub(crate) struct Wire {
    pub id: String,
    pub name: String,
    pub is_carried: bool,
    pub resource: String,
    pub shape: String,
}

impl From<Network> for Wire {
    fn from(Network { id, name, labels, .. }: Network) -> Self {
        Self {
            id: id.unwrap_or_default(),
            name: name.unwrap_or_default(),
            is_carried: label(&labels, CARRIED) == "true",
            resource: label(&labels, ADDRESS).to_owned(),
            shape: label(&labels, SHAPE).to_owned(),
        }
    }
}

/// A container's place on a network. With no address, the Engine picks one.
#[derive(Debug, Clone)]
pub(crate) struct Plug {
    pub wire: Wire,
    pub address: Option<IpAddr>,
}

impl Plug {
    pub(crate) fn new(wire: &Wire, address: Option<IpAddr>) -> Self {
        Self { wire: wire.clone(), address: address.filter(|_| !wire.is_carried) }
    }

    /// An Engine that knows `gw_priority` routes by the `first`. An older one ignores it.
    pub(crate) fn settings(&self, is_first: bool) -> EndpointSettings {
        let fixed =
            |address: IpAddr| EndpointIpamConfig { ipv4_address: Some(address.to_string()), ..Default::default() };
        EndpointSettings {
            ipam_config: self.address.map(fixed),
            gw_priority: is_first.then_some(1),
            ..Default::default()
        }
    }

    pub(crate) fn is_met_by(&self, endpoint: &EndpointSettings) -> bool {
        let address = endpoint.ipam_config.as_ref().and_then(|it| it.ipv4_address.as_ref()?.parse().ok());
        // A container that has never run knows its networks only by name.
        address == self.address && endpoint.network_id.as_ref().is_none_or(|id| id.is_empty() || *id == self.wire.id)
    }
}

pub(crate) fn shape(spec: &NetworkSpec, part: &NetworkPart) -> String {
    digest_of(&(spec.gateway, part.sealed, part.needs_carrier))
}

pub(crate) async fn all(lab: &Lab) -> Result<Vec<Wire>> {
    let found = lab.docker().list_networks(Some(ListNetworksOptions { filters: lab.filter(&[]) })).await;
    Ok(found.doing("list networks")?.into_iter().map(Wire::from).collect())
}

pub(crate) fn named<'a>(lab: &Lab, wires: &'a [Wire], network: &str) -> Option<&'a Wire> {
    let name = lab.name(network);
    wires.iter().find(|wire| wire.name == name)
}

/// A network cannot be changed, so another shape is a new one, to which its nodes are then connected again.
pub(crate) async fn put(lab: &Lab, spec: &NetworkSpec, part: &NetworkPart) -> Result<()> {
    let (name, shape) = (lab.name(&spec.name), shape(spec, part));
    let mut there = all(lab).await?;
    there.retain(|wire| wire.name == name);
    if matches!(&there[..], [wire] if wire.shape == shape) {
        return Ok(());
    }
    for wire in there {
        remove(lab, &wire).await?;
    }
    let request = |subnet: IpNet, gateway: Option<IpAddr>| {
        let is_carried = gateway.is_none();
        let labels = [(SHAPE, shape.as_str()), (CARRIED, if is_carried { "true" } else { "false" })];
        let options = [("inhibit_ipv4", "true"), ("enable_ip_masquerade", "false"), ("gateway_mode_ipv4", "routed")];
        NetworkCreateRequest {
            // The Engine's rules for an internal network drop every address outside its subnet.
            internal: Some(part.sealed && !is_carried),
            labels: Some(lab.labels("network", Some(&spec.resource), &labels)),
            options: Some(
                options.map(|(key, value)| (format!("com.docker.network.bridge.{key}"), value.into())).into(),
            ),
            ..bridge(&name, subnet, gateway)
        }
    };
    let authored = (!part.needs_carrier).then(|| request(spec.gateway.trunc(), Some(spec.gateway.addr())));
    let carriers = std::iter::repeat_with(|| request(random_subnet([240, 0, 0, 0], 8, 21), None));
    create_first(lab, authored.into_iter().chain(carriers)).await
}

/// The router's way to the outside, which is the Engine's ordinary network: the host is its gateway, with NAT.
pub(crate) async fn put_uplink(lab: &Lab, name: &str, is_used: bool) -> Result<()> {
    let request = || NetworkCreateRequest {
        internal: Some(!is_used),
        labels: Some(lab.labels("uplink", None, &[])),
        // The host gets a route to it, so it comes from the range that is set aside for test networks.
        ..bridge(&lab.name(name), random_subnet([198, 18, 0, 0], 15, 29), None)
    };
    create_first(lab, std::iter::repeat_with(request)).await
}

fn bridge(name: &str, subnet: IpNet, gateway: Option<IpAddr>) -> NetworkCreateRequest {
    let gateway = gateway.map(|gateway| gateway.to_string());
    let config = IpamConfig { subnet: Some(subnet.to_string()), gateway, ..Default::default() };
    let ipam = Ipam { config: Some(vec![config]), ..Default::default() };
    NetworkCreateRequest { name: name.into(), driver: Some("bridge".into()), ipam: Some(ipam), ..Default::default() }
}

fn random_subnet(pool: [u8; 4], pool_prefix: u8, prefix: u8) -> IpNet {
    let address = u32::from_be_bytes(pool) | (fastrand::u32(..) >> pool_prefix);
    Ipv4Net::new_assert(Ipv4Addr::from(address), prefix).trunc().into()
}

/// Makes the first of these whose subnet is free.
async fn create_first(lab: &Lab, requests: impl Iterator<Item = NetworkCreateRequest>) -> Result<()> {
    for request in requests.take(ATTEMPTS) {
        let what = format!("create the network {}", request.name);
        match lab.docker().create_network(request).await {
            Err(fault) if says(&fault, "overlap") => {}
            created => return created.doing(what).map(drop),
        }
    }
    Err(Error::failed("the Engine has no free subnet for another network").without_effect())
}

pub(crate) async fn delete(lab: &Lab, resource: &Address) -> Result<()> {
    for wire in all(lab).await?.iter().filter(|wire| wire.resource == resource.as_str()) {
        remove(lab, wire).await?;
    }
    Ok(())
}

/// Unplugs the environment's own containers first. Another's container keeps the network, and the error says so.
pub(crate) async fn remove(lab: &Lab, wire: &Wire) -> Result<()> {
    for container in lab.containers(&[]).await? {
        if container.network_settings.and_then(|it| it.networks).is_some_and(|on| on.contains_key(&wire.name)) {
            unplug(lab, &container.id.unwrap_or_default(), &wire.name).await?;
        }
    }
    lab.docker().remove_network(&wire.id).await.if_there(format!("remove the network {}", wire.name)).map(drop)
}

async fn unplug(lab: &Lab, container: &str, network: &str) -> Result<()> {
    let request = NetworkDisconnectRequest { container: container.into(), force: Some(true) };
    match lab.docker().disconnect_network(network, request).await {
        Err(fault) if says(&fault, "is not connected") => Ok(()),
        done => done.if_there(format!("disconnect a container from {network}")).map(drop),
    }
}

/// Connects a container to exactly these networks, in order. Returns whether that changed anything.
pub(crate) async fn connect(lab: &Lab, container: &Container, plugs: &[Plug]) -> Result<bool> {
    let (mut endpoints, mut changed) = (container.endpoints(), false);
    for (network, endpoint) in endpoints.clone() {
        let stays = plugs.iter().any(|plug| plug.wire.name == network && plug.is_met_by(&endpoint));
        if !stays && (network != "none" || !plugs.is_empty()) {
            unplug(lab, container.id(), &network).await?;
            changed |= endpoints.remove(&network).is_some();
        }
    }
    for (index, plug) in plugs.iter().enumerate().filter(|(_, plug)| !endpoints.contains_key(&plug.wire.name)) {
        let request = NetworkConnectRequest {
            container: container.id().into(),
            endpoint_config: Some(plug.settings(index == 0)),
        };
        let connected = lab.docker().connect_network(&plug.wire.name, request).await;
        connected.doing(format!("connect a container to {}", plug.wire.name))?;
        changed = true;
    }
    Ok(changed)
}
