//! `ports` and `expose`.

use std::{collections::BTreeSet, net::IpAddr, ops::RangeInclusive};

use serde_json::{Value, json};

use super::{Fields, distinct};
use crate::{Result, tree::Node};

const FORM: &str = "`[[ADDRESS:]HOST:]PORT[/PROTOCOL]`, with ports from 1 to 65535";
/// A scenario lists each port of a range.
const MAX_PORTS: usize = 1024;

type Ports = RangeInclusive<u16>;

struct Mapping {
    address: Option<IpAddr>,
    published: Option<Ports>,
    target: Ports,
    protocol: String,
}

/// A node's `published_ports` and its `services`.
pub(super) fn read(fields: &mut Fields<'_>) -> Result<(Vec<Value>, Vec<Value>)> {
    let (mut published, mut services, mut on_loopback) = (Vec::new(), BTreeSet::new(), None);
    let under = |key: &'static str| move |entry| (key, entry);
    let entries = fields.items("ports")?.into_iter().map(under("ports"));
    for (key, entry) in entries.chain(fields.items("expose")?.into_iter().map(under("expose"))) {
        let place = entry.place.clone();
        let mapping = if entry.is_map() { long(fields.open(key, entry)?)? } else { entry.read(FORM, short)? };
        let Mapping { address, published: host, target, protocol } = mapping;
        if services.len().max(published.len()) + target.len() > MAX_PORTS {
            fields.note(key, &place, format!("it is left out, since it makes more than {MAX_PORTS} ports"));
            continue;
        }
        services.extend(target.clone().map(|port| (port, protocol.clone())));
        if key == "expose" {
            continue;
        }
        match host.as_ref().map(ExactSizeIterator::len) {
            Some(2..) if target.len() == 1 => {
                fields.note(key, &place, "it is published on the first port of the range")
            }
            Some(count) if count != target.len() => return Err(place.error("the two ranges are not of one length")),
            _ => {}
        }
        let mut host = host.into_iter().flatten();
        published.extend(target.map(|port| {
            let protocol = Some(&protocol).filter(|protocol| *protocol != "tcp");
            json!({ "container_port": port, "protocol": protocol, "host_ip": address, "host_port": host.next() })
        }));
        on_loopback = on_loopback.or(address.is_none().then_some(place));
    }
    if let Some(place) = on_loopback {
        fields.note(
            "ports",
            &place,
            "a port with no address is published on loopback; `host_ip: 0.0.0.0` opens it to all",
        );
    }
    let service =
        |(port, protocol): (u16, String)| json!({ "port": port, "protocol": Some(protocol).filter(|it| it != "tcp") });
    Ok((distinct(published), services.into_iter().map(service).collect()))
}

fn short(text: &str) -> Option<Mapping> {
    let (text, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    let mut parts = text.rsplitn(3, ':');
    let target = ports(parts.next()?)?;
    let published = host_ports(parts.next().unwrap_or_default())?;
    let address = parts.next().filter(|it| !it.is_empty()).map_or(Some(None), |it| address(it).map(Some))?;
    Some(Mapping { address, published, target, protocol: protocol_of(protocol)? })
}

fn long(mut terms: Fields<'_>) -> Result<Mapping> {
    let mapping = Mapping {
        target: terms.need("target")?.read("a port", ports)?,
        published: terms.read("published", |it| it.read("a port, or a range of them", host_ports))?.flatten(),
        address: terms.read("host_ip", |it| it.read("an IP address", address))?,
        protocol: terms
            .read("protocol", |it: &Node| it.read("`tcp`, `udp` or `sctp`", protocol_of))?
            .unwrap_or("tcp".into()),
    };
    // On one host, both modes are the same.
    terms.take("mode");
    terms.finish();
    Ok(mapping)
}

fn ports(text: &str) -> Option<Ports> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty() && *range.start() > 0)
}

/// None, or 0, means any that is free.
fn host_ports(text: &str) -> Option<Option<Ports>> {
    if ["", "0"].contains(&text) { Some(None) } else { ports(text).map(Some) }
}

fn address(text: &str) -> Option<IpAddr> {
    text.trim_matches(['[', ']']).parse().ok()
}

fn protocol_of(text: &str) -> Option<String> {
    Some(text.to_lowercase()).filter(|protocol| ["tcp", "udp", "sctp"].contains(&protocol.as_str()))
}
