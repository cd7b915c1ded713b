//! The container that holds every network's gateway address. It exists only where something has to cross a boundary.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Write,
};

use bollard::models::{ContainerCreateBody, HostConfig, PortBinding};
use reeve_backend::{
    Address, Progress, PublishedPort,
    layout::{UPLINK, device_name},
};
use reeve_blueprint::{NetworkSpec, Port};
use reeve_contracts::Digest;
use serde::{Deserialize, Serialize};

use crate::{
    Difference, Result,
    design::Router,
    lab::{Container, Lab, SHAPE, digest_of},
    networks::{self, Plug, Wire},
    wiring::{self, Sight, TABLE, Wiring},
};

const NAME: &str = "Router";
/// The Engine routes and publishes by the network whose name sorts first, and no name of a scenario's begins so.
const UPLINK_NAME: &str = "-Uplink";
/// Published ports reach the router on consecutive ports from here.
const FIRST_PORT: usize = 1025;

/// Kept in the router beside its rules.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    rules: String,
    acls: BTreeMap<Address, Digest>,
}

/// Makes, changes or removes the router, and joins it to whichever of its networks exist.
pub(crate) async fn converge(lab: &Lab) -> Result<()> {
    let _turn = lab.common.router.lock().await;
    let shared = lab.shared()?;
    let Some(router) = &shared.router else { return remove(lab).await };
    let image = lab.engine.images.tools(&shared.tools, &Progress::default()).await?;
    let mut container = start(lab, router, &image).await?;

    let wires = networks::all(lab).await?;
    let legs = router.legs.iter().filter_map(|leg| {
        Some((leg, networks::named(lab, &wires, &leg.network).filter(|wire| wire.shape == leg.shape)?))
    });
    let legs: Vec<_> = legs.collect();
    let uplink = networks::named(lab, &wires, UPLINK_NAME).map(|wire| Plug::new(wire, None));
    let plugs: Vec<_> = uplink.into_iter().chain(legs.iter().map(|(leg, wire)| Plug::new(wire, leg.spare))).collect();
    if networks::connect(lab, &container, &plugs).await? {
        container = lab.again(NAME).await?;
    }
    let sight = Sight::take(lab, &container, &container).await?;
    let mut rules = wiring::script(&router.ruleset) + &translation(router);
    // The Engine names the devices, so the names that the rules assume give way to those.
    let assumed = legs.iter().map(|(leg, wire)| (device_name(&leg.network), wire.name.clone()));
    for (assumed, network) in assumed.chain([(UPLINK.to_owned(), lab.name(UPLINK_NAME))]) {
        if let Some(device) = sight.device(&network) {
            rules = rules.replace(&format!("\"{assumed}\""), &format!("\"{device}\""));
        }
    }
    let wiring = Wiring {
        addresses: legs.iter().map(|(leg, wire)| (wire.name.clone(), leg.gateway)).collect(),
        down: Vec::new(),
        gateway: None,
    };
    let note = serde_json::json!(Note { rules: digest_of(&rules), acls: router.acls.clone() }).to_string();
    sight.mend(lab, &container, &wiring, &rules, &note).await
}

/// The router's own port for the published one at this place, as the Engine spells it.
fn own_port(index: usize, port: &Port) -> String {
    format!("{}/{}", FIRST_PORT + index, port.protocol())
}

/// Those of a node's ports that the router has, with their numbers on the host.
pub(crate) async fn published(lab: &Lab, ports: &[(usize, Port)]) -> Result<Vec<PublishedPort>> {
    let router = if ports.is_empty() { None } else { lab.container(NAME).await? };
    let bound = router.and_then(|router| router.0.network_settings?.ports).unwrap_or_default();
    let read = |(index, port): &(usize, Port)| {
        let number = bound.get(&own_port(*index, port))?.as_ref()?.first()?.host_port.as_ref()?.parse().ok();
        Port { host_port: number, ..port.clone() }.as_published()
    };
    Ok(ports.iter().filter_map(read).collect())
}

/// Published ports cannot be changed, so other ports are another router.
async fn start(lab: &Lab, router: &Router, image: &str) -> Result<Container> {
    let ports = router.forwards.iter().enumerate().map(|(index, (port, _))| {
        let (host_ip, host_port) = (Some(port.host_address.to_string()), port.host_port.map(|it| it.to_string()));
        (own_port(index, port), Some(vec![PortBinding { host_ip, host_port }]))
    });
    let ports: HashMap<_, _> = ports.collect();
    let shape = digest_of(&(&ports, router.uses_uplink));
    if let Some(container) = lab.container(NAME).await?.filter(|container| container.label(SHAPE) == shape) {
        return lab.start(NAME, container).await;
    }
    remove(lab).await?;
    networks::put_uplink(lab, UPLINK_NAME, router.uses_uplink).await?;
    // `arp_notify` tells the nodes of a new router at once, where they would call the old one's MAC for a minute.
    let sysctls = [("ip_forward", "1"), ("conf.default.arp_notify", "1")];
    let host = HostConfig {
        network_mode: Some(lab.name(UPLINK_NAME)),
        sysctls: Some(sysctls.map(|(key, value)| (format!("net.ipv4.{key}"), value.into())).into()),
        port_bindings: Some(ports.clone()),
        ..Default::default()
    };
    let body = ContainerCreateBody {
        exposed_ports: Some(ports.into_keys().collect()),
        labels: Some(lab.labels("router", None, &[(SHAPE, &shape)])),
        ..wiring::tools_container(image, host)
    };
    lab.start(NAME, lab.create(NAME, body).await?).await
}

/// What leaves takes the uplink's address, and what comes in takes the gateway's, so that any node can answer.
fn translation(router: &Router) -> String {
    let mut rules = format!(
        "add chain {TABLE} published {{ type nat hook prerouting priority -100; }}\n\
         add chain {TABLE} disguised {{ type nat hook postrouting priority 100; }}\n\
         add rule {TABLE} disguised oifname \"{UPLINK}\" masquerade\n\
         add rule {TABLE} disguised iifname \"{UPLINK}\" masquerade\n"
    );
    for (index, (port, node)) in router.forwards.iter().enumerate() {
        let (protocol, from, to) = (port.protocol(), FIRST_PORT + index, port.node_port);
        let _ = writeln!(
            rules,
            "add rule {TABLE} published iifname \"{UPLINK}\" {protocol} dport {from} dnat ip to {node}:{to}"
        );
    }
    rules
}

async fn remove(lab: &Lab) -> Result<()> {
    if let Some(container) = lab.container(NAME).await? {
        lab.remove(container.id()).await?;
    }
    match networks::named(lab, &networks::all(lab).await?, UPLINK_NAME) {
        Some(uplink) => networks::remove(lab, uplink).await,
        None => Ok(()),
    }
}

/// The router's namespace, if it runs.
pub(crate) async fn look(lab: &Lab) -> Result<Option<Sight>> {
    match lab.container(NAME).await?.filter(Container::is_running) {
        Some(container) => Sight::take(lab, &container, &container).await.map(Some),
        None => Ok(None),
    }
}

/// How the router's part in one network differs.
pub(crate) fn difference(sight: Option<&Sight>, wire: &Wire, spec: &NetworkSpec, acls: Digest) -> Difference {
    let Some(sight) = sight else { return Some("its router is not running".into()) };
    let note: Note = serde_json::from_str(&sight.note).unwrap_or_default();
    if !sight.has(&wire.name, spec.gateway) {
        return Some("its gateway is gone".into());
    }
    (note.acls.get(&spec.resource) != Some(&acls)).then(|| "its router's rules differ".into())
}
