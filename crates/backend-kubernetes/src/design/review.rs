//! What a cluster cannot give a network, a system, a name or a file.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reeve_backend::{PlannedNode, layout::Host};
use reeve_blueprint::{Placement, Shortfalls, namespace_owner};

use crate::{names::is_dns_label, settings::Enforcement};

/// The kubelet mounts these over a container's own.
const KUBELETS_FILES: [&str; 3] = ["/etc/hostname", "/etc/hosts", "/etc/resolv.conf"];
const CLUSTERS_ADDRESS: &str = "a pod has the one address that the cluster gives it; reach it by name";

/// Notes what will not be built of a switch, or of a node's place on the networks.
pub(super) fn network(planned: &PlannedNode, enforcement: Enforcement, shortfalls: &mut Shortfalls<'_>) {
    let infrastructure = &planned.infrastructure;
    if planned.node.is_switch() && infrastructure.subnet().is_some() {
        shortfalls.disclose("cidr", "its nodes have addresses of the cluster's, and no gateway of the scenario's");
    } else if !planned.node.is_switch() && infrastructure.addresses().next().is_some() {
        shortfalls.disclose("addresses", CLUSTERS_ADDRESS);
    }
    let mut endpoints = planned.runtime().and_then(|it| it.network.as_ref()).into_iter().flat_map(|it| &it.endpoints);
    if endpoints.any(|it| !it.ip_address.is_empty() || !it.gateway.is_empty() || it.ip_prefix_length.is_some()) {
        shortfalls.disclose("runtime-network-endpoints", CLUSTERS_ADDRESS);
    }
    if let Some(owner) = namespace_owner(planned) {
        let why = format!("a pod cannot join the network namespace of `{owner}`; its stand-in is on no network");
        shortfalls.refuse("runtime-container-namespaces", why);
    }
    if enforcement == Enforcement::Unenforced {
        let why = "the cluster does not enforce NetworkPolicy, so every pod and every address is within reach";
        shortfalls.disclose(if infrastructure.acls.is_empty() { "isolation" } else { "acls" }, why);
        return;
    }
    for (index, rule) in infrastructure.acls.iter().enumerate() {
        if rule.protocol.eq_ignore_ascii_case("icmp") {
            let label = if rule.name.is_empty() { (index + 1).to_string() } else { rule.name.clone() };
            let why = "a NetworkPolicy cannot name ICMP; in its stand-in, the network plugin decides";
            shortfalls.refuse(&format!("acls.{label}"), why);
        }
    }
}

/// A node without a `source` leaves its image to Reeve, which must not pick one that may be another system.
pub(super) fn system(planned: &PlannedNode, default: Option<&(String, String)>, shortfalls: &mut Shortfalls<'_>) {
    let node = &planned.node;
    let Some(wanted) = node.os_distribution.as_ref().filter(|_| node.source.is_none()) else { return };
    let why = match default {
        Some((name, version)) if name == wanted.as_str() && ["", version].contains(&node.os_version.as_str()) => return,
        Some((name, version)) => format!("the default image is {name} {version}"),
        None => "the default image's is not known; say it with `--backend-option image-os=debian:13`".into(),
    };
    shortfalls.refuse("operating-system", why);
}

/// The names of the instances. As in `/etc/hosts`, one that several claim is the first's, but a node keeps its own.
pub(super) struct Names {
    by_instance: HashMap<String, Vec<String>>,
    taken: BTreeSet<String>,
}

impl Names {
    pub(super) fn of(hosts: Vec<Host>) -> Self {
        let own = |host: Host| Some((host.names.first()?.clone(), host.names));
        let by_instance: HashMap<_, _> = hosts.into_iter().filter_map(own).collect();
        Self { taken: by_instance.keys().cloned().collect(), by_instance }
    }

    pub(super) fn of_node(
        &mut self,
        planned: &PlannedNode,
        shortfalls: &mut Shortfalls<'_>,
    ) -> BTreeMap<String, String> {
        let (mut names, mut unfit) = (BTreeMap::new(), Vec::new());
        for instance in planned.instances().filter(|_| !planned.infrastructure.links.is_empty()) {
            for name in self.by_instance.remove(&instance).unwrap_or_default() {
                let folded = name.to_ascii_lowercase();
                if !is_dns_label(&folded) {
                    unfit.push(name);
                } else if folded == instance || self.taken.insert(folded.clone()) {
                    names.insert(folded, instance.clone());
                } else if !names.contains_key(&folded) {
                    shortfalls.disclose("names", format!("`{name}` means another node"));
                }
            }
        }
        if let [first, others @ ..] = &unfit[..] {
            let others = if others.is_empty() { String::new() } else { format!(", nor {} more", others.len()) };
            let why = "a Service's name is at most 63 letters, digits and `-`, and begins with a letter";
            shortfalls.disclose("names", format!("`{first}` does not resolve{others}: {why}"));
        }
        names
    }
}

/// What is placed, of what was designed.
pub(crate) fn placeable<'a>(placement: &'a Placement, shortfalls: &mut Shortfalls<'_>) -> &'a Placement {
    let Placement::Content(all) = placement else { return placement };
    let Some(covered) = all.iter().find(|it| KUBELETS_FILES.contains(&it.path.as_str())) else { return placement };
    shortfalls.refuse("path", format!("the kubelet mounts {} over any file", covered.path));
    &Placement::Nothing
}
