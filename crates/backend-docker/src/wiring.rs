//! Addresses, the default route and the firewall of one network namespace, through a container of the tools image.

use std::{collections::HashMap, fmt::Write, net::IpAddr};

use bollard::models::{ContainerCreateBody, HostConfig};
use ipnet::IpNet;
use reeve_backend::{Error, layout::Ruleset};
use reeve_blueprint::interior::IDLE;
use serde::Deserialize;

use crate::{
    Difference, Result,
    lab::{Container, Lab},
    node::run_script,
};

/// The one table of Reeve's. The Engine has rules of its own in the namespace, for its resolver.
pub(crate) const TABLE: &str = "inet reeve0";

/// Prints the links, the default route, and the note of the last wiring if its rules are still in force.
const LOOK: &str = r#"
ip -json address; ip -json route show default
[ "$(nft --stateless list table inet reeve0 2>/dev/null)" = "$(cat /run/rules 2>/dev/null)" ] && cat /run/note 2>/dev/null
exit 0"#;

/// The rules come first, so that no address is ever without them.
const WIRE: &str = r#"
set -e; rm -f /run/note
nft --file -
printf %s "$1" | ip -batch -
nft --stateless list table inet reeve0 >/run/rules
printf %s "$2" >/run/note"#;

/// A container that does nothing, and may change the links and rules of the namespace that it is in.
pub(crate) fn tools_container(image: &str, host: HostConfig) -> ContainerCreateBody {
    let capabilities = |name: &str| Some(vec![name.to_owned()]);
    ContainerCreateBody {
        image: Some(image.into()),
        user: Some("0".into()),
        entrypoint: Some(IDLE.map(str::to_owned).into()),
        host_config: Some(HostConfig { cap_drop: capabilities("ALL"), cap_add: capabilities("NET_ADMIN"), ..host }),
        ..Default::default()
    }
}

/// What a namespace is to have.
#[derive(Debug)]
pub(crate) struct Wiring {
    /// The one address of each link, by the name of the Engine's network.
    pub addresses: Vec<(String, IpNet)>,
    /// The networks whose links are down on purpose.
    pub down: Vec<String>,
    pub gateway: Option<IpAddr>,
}

#[derive(Deserialize)]
struct Device {
    ifname: String,
    #[serde(default)]
    address: String,
    #[serde(default)]
    flags: Vec<String>,
    #[serde(default)]
    addr_info: Vec<DeviceAddress>,
}

#[derive(Deserialize)]
struct DeviceAddress {
    local: IpAddr,
    prefixlen: u8,
}

#[derive(Deserialize)]
struct Route {
    gateway: Option<IpAddr>,
}

/// A namespace as it is.
pub(crate) struct Sight {
    /// By the name of the Engine's network.
    devices: HashMap<String, Device>,
    gateway: Option<IpAddr>,
    /// What was noted with the rules, if they have not been changed since.
    pub note: String,
}

impl Device {
    fn is_up(&self) -> bool {
        self.flags.iter().any(|flag| flag == "UP")
    }

    fn has_only(&self, wanted: IpNet) -> bool {
        let held = self.addr_info.iter().filter(|it| it.local.is_ipv4()).map(|it| (it.local, it.prefixlen));
        self.is_up() && held.eq([(wanted.addr(), wanted.prefix_len())])
    }
}

impl Sight {
    /// `tools` is in the namespace, and `owner` is the container that the Engine connects to networks.
    pub(crate) async fn take(lab: &Lab, tools: &Container, owner: &Container) -> Result<Self> {
        let printed = run_script(lab, tools.id(), "read the links and rules", LOOK, &[], b"").await?;
        let mut lines = printed.lines();
        let unreadable = |_| Error::failed("the tools image's `ip` does not print JSON");
        let mut devices: Vec<Device> = serde_json::from_str(lines.next().unwrap_or_default()).map_err(unreadable)?;
        let routes: Vec<Route> = serde_json::from_str(lines.next().unwrap_or_default()).map_err(unreadable)?;
        let by_network = owner.endpoints().into_iter().filter_map(|(network, endpoint)| {
            let index = devices.iter().position(|device| Some(&device.address) == endpoint.mac_address.as_ref())?;
            Some((network, devices.swap_remove(index)))
        });
        let gateway = routes.first().and_then(|route| route.gateway);
        Ok(Self { devices: by_network.collect(), gateway, note: lines.collect() })
    }

    pub(crate) fn device(&self, network: &str) -> Option<&str> {
        self.devices.get(network).map(|device| device.ifname.as_str())
    }

    pub(crate) fn has(&self, network: &str, address: IpNet) -> bool {
        self.devices.get(network).is_some_and(|device| device.has_only(address))
    }

    /// The devices that are up, and are meant to be down.
    fn uncut<'a>(&'a self, wiring: &'a Wiring) -> impl Iterator<Item = &'a Device> {
        wiring.down.iter().filter_map(|network| self.devices.get(network)).filter(|device| device.is_up())
    }

    pub(crate) fn difference(&self, wiring: &Wiring, note: &str) -> Difference {
        let lost = wiring.addresses.iter().find(|(network, address)| !self.has(network, *address));
        let astray = wiring.gateway.filter(|gateway| self.gateway != Some(*gateway));
        lost.map(|(_, address)| format!("it lacks the address {address}"))
            .or(self.uncut(wiring).next().map(|device| format!("{} is up, and is meant to be down", device.ifname)))
            .or(astray.map(|gateway| format!("its default route is not by {gateway}")))
            .or((self.note != note).then(|| "its firewall rules differ".into()))
    }

    /// Swaps the rules in one transaction, and mends the addresses and the route. `note` is one line.
    pub(crate) async fn mend(
        &self,
        lab: &Lab,
        tools: &Container,
        wiring: &Wiring,
        rules: &str,
        note: &str,
    ) -> Result<()> {
        if self.difference(wiring, note).is_none() {
            return Ok(());
        }
        let mut commands: String = self.uncut(wiring).map(|it| format!("link set {} down\n", it.ifname)).collect();
        for (network, address) in wiring.addresses.iter().filter(|(network, address)| !self.has(network, *address)) {
            let device = self.device(network).ok_or_else(|| Error::failed(format!("the link to {network} is gone")))?;
            let _ = writeln!(commands, "address flush dev {device} scope global");
            let _ = writeln!(commands, "address add {address} brd + dev {device}\nlink set {device} up");
        }
        commands.extend(wiring.gateway.map(|gateway| format!("route replace default via {gateway}\n")));
        let rules = format!("add table {TABLE}\ndelete table {TABLE}\n{rules}");
        run_script(lab, tools.id(), "set the links and rules", WIRE, &[&commands, note], rules.as_bytes())
            .await
            .map(drop)
    }
}

/// A ruleset as one transaction on [`TABLE`].
pub(crate) fn script(ruleset: &Ruleset) -> String {
    ruleset.scripts(0..0).concat()
}
