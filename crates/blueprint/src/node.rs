//! A compute node.

use std::{collections::BTreeSet, net::IpAddr};

use reeve_backend::{
    Error, Inputs, Intent, PlannedNode,
    layout::{self, Instance, Ruleset, View, is_host_name},
    model::{
        RuntimeConfiguration,
        runtime::{self, MountSourceKind, NetworkEndpoint, Sensitivity},
    },
    planned_node,
};
use reeve_contracts::Address;

use crate::{
    Delivery, Environment, Identities, InstanceDesign, Mount, MountSource, Placement, Shape, Workload, artifact,
};
use crate::{Listener, NodeBinding, Root, Shortfalls, binding, inventory, unbuilt, workload};

const MAX_HOSTNAME_BYTES: usize = 64;

#[derive(PartialEq)]
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct NodeDesign {
    pub resource: Address,
    pub name: String,
    pub instances: Vec<InstanceDesign>,
    pub rules: Option<Ruleset>,
    pub identities: Identities,
    pub environment: Environment,
    pub secrets: Vec<String>,
    pub deliveries: Vec<Delivery>,
    pub workload: Workload,
    pub listeners: Vec<Listener>,
    /// Shown, and never awaited.
    pub services: Vec<Listener>,
    /// What a node that is as designed is evidence of.
    pub concerns: Vec<&'static str>,
}

impl NodeDesign {
    pub(crate) fn new(intent: &Intent, shortfalls: &mut Shortfalls<'_>) -> Result<Self, Error> {
        let (planned, binding) = (planned_node(&intent.resource)?, binding::<NodeBinding>(intent)?);
        unbuilt::node(&planned, shortfalls);
        let generated = intent.inputs.generated.values().flat_map(|outputs| outputs.values());
        let mut design = Self {
            instances: instances(&planned, &binding, shortfalls),
            rules: binding.layout.ruleset(),
            services: planned.node.services.iter().filter_map(Listener::of_service).collect(),
            resource: planned.address.clone(),
            name: planned.name.clone(),
            identities: binding.identities.clone(),
            environment: Environment::new(),
            secrets: generated.flat_map(|output| output.secrets.iter().cloned()).collect(),
            deliveries: Vec::new(),
            workload: Workload::default(),
            listeners: Vec::new(),
            concerns: Vec::new(),
        };
        if let Some(runtime) = planned.runtime() {
            design.read_environment(runtime, &intent.inputs, shortfalls);
            design.workload = Workload {
                inventory: inventory::entries(runtime, &binding, shortfalls),
                programs: workload::programs(
                    runtime,
                    planned.node.source.is_some(),
                    binding.root == Root::Source,
                    shortfalls,
                ),
                restart: workload::restart(runtime),
            };
            let may_listen = binding.scripted || binding.root == Root::Source || !design.workload.programs.is_empty();
            design.listeners = workload::listeners(runtime, may_listen, shortfalls);
            design.concerns = crate::evidence::concerns_of(runtime).collect();
        }
        let deliveries = binding.artifacts.iter().map(|it| it.deliver(&intent.inputs, &design.workload.inventory));
        design.deliveries = deliveries.collect();
        design.take_down(&intent.inputs.outages, shortfalls);
        Ok(design)
    }

    /// The users and groups that come with the node itself.
    pub fn own_identities(&self) -> Placement {
        let identities = Some(&self.identities).filter(|identities| **identities != Identities::default());
        identities.cloned().map_or(Placement::Nothing, Placement::Identities)
    }

    fn read_environment(&mut self, runtime: &RuntimeConfiguration, inputs: &Inputs, shortfalls: &mut Shortfalls<'_>) {
        const CONCERN: &str = "runtime-environment";
        for (name, value) in runtime.environment_files.iter().flat_map(|it| artifact::variables(it, inputs, shortfalls))
        {
            self.environment.retain(|(earlier, _)| *earlier != name);
            self.environment.push((name, value));
        }
        self.environment.retain(|(name, _)| runtime.environment.iter().all(|variable| variable.name != *name));
        for variable in &runtime.environment {
            let (name, value) = (&variable.name, &variable.value);
            match variable.value_classification.value() {
                _ if name.contains('\0') || value.contains('\0') => {
                    shortfalls.refuse(CONCERN, format!("{name:?} holds a NUL"));
                }
                _ if let Some(source) = &variable.value_from => match inputs.value_of(source) {
                    Some(output) => self.environment.push((name.clone(), output.text.clone())),
                    None => shortfalls.disclose(CONCERN, format!("the value of {name:?} is not generated")),
                },
                Some(Sensitivity::Redacted | Sensitivity::OperatorSecret) => {
                    shortfalls.disclose(CONCERN, format!("the scenario withholds the value of {name:?}"));
                }
                class => {
                    self.environment.push((name.clone(), value.clone()));
                    self.secrets.extend((class == Some(Sensitivity::SecretFixture)).then(|| value.clone()));
                }
            }
        }
    }
}

fn instances(planned: &PlannedNode, binding: &NodeBinding, shortfalls: &mut Shortfalls<'_>) -> Vec<InstanceDesign> {
    check_names(planned, &binding.layout, shortfalls);
    let authored = planned.runtime().into_iter().flat_map(|runtime| &runtime.mounts);
    let mut mounts: Vec<_> = authored.filter_map(|authored| tmpfs(authored, binding, shortfalls)).collect();
    mounts.extend_from_slice(&binding.volumes);
    let projected = binding.artifacts.iter().filter(|it| it.is_mounted).map(|it| it.target.clone());
    mounts.extend(projected.map(|target| Mount { target, source: MountSource::Artifact, read_only: true }));
    // A mount inside another has to follow it.
    mounts.sort_by(|one, other| one.target.cmp(&other.target));
    let extra_hosts = extra_hosts(planned, shortfalls);

    let spec = |instance: &Instance| {
        let hostname = hostname(planned).unwrap_or(&instance.name);
        let hostname = hostname.get(..MAX_HOSTNAME_BYTES).unwrap_or(hostname).to_owned();
        let networks: BTreeSet<_> = instance.links.iter().map(|link| link.network.clone()).collect();
        // With no address, a node is in no table, and many programs need their own name to resolve.
        let itself = networks.is_empty().then(|| (hostname.clone(), IpAddr::from([127, 0, 1, 1])));
        InstanceDesign {
            name: instance.name.clone(),
            shape: Shape { hostname, mounts: mounts.clone() },
            links: instance.links.clone(),
            down: Default::default(),
            view: View::new(networks, extra_hosts.iter().cloned().chain(itself).collect()),
        }
    };
    binding.layout.instances.iter().map(spec).collect()
}

fn endpoints(planned: &PlannedNode) -> impl Iterator<Item = &NetworkEndpoint> {
    planned.runtime().and_then(|runtime| runtime.network.as_ref()).into_iter().flat_map(|network| &network.endpoints)
}

fn authored_hostname(planned: &PlannedNode) -> Option<&str> {
    Some(planned.runtime()?.network.as_ref()?.hostname.as_str()).filter(|name| !name.is_empty())
}

fn hostname(planned: &PlannedNode) -> Option<&str> {
    authored_hostname(planned).filter(|name| is_host_name(name) && name.len() <= MAX_HOSTNAME_BYTES)
}

fn aliases(endpoint: &NetworkEndpoint) -> impl Iterator<Item = &str> {
    endpoint.aliases.iter().chain(&endpoint.dns_names).map(String::as_str)
}

/// The names of a node's first instance, besides its own.
pub(crate) fn other_names(planned: &PlannedNode) -> BTreeSet<&str> {
    let aliases = endpoints(planned).flat_map(aliases).filter(|name| is_host_name(name));
    aliases.chain(hostname(planned)).chain([planned.name.as_str()]).collect()
}

fn check_names(planned: &PlannedNode, layout: &layout::Node, shortfalls: &mut Shortfalls<'_>) {
    if authored_hostname(planned) != hostname(planned) {
        shortfalls.refuse("runtime-network-hostname", "a host name is at most 64 letters, digits, `-`, `_` and `.`");
    } else if hostname(planned).is_none() && layout.instances.iter().any(|it| it.name.len() > MAX_HOSTNAME_BYTES) {
        shortfalls.disclose("hostname", "the host name is the first 64 bytes of the node's name");
    }
    for endpoint in endpoints(planned) {
        let link =
            layout.instances.first().and_then(|it| it.links.iter().find(|link| link.network == endpoint.network));
        let agrees = |authored: &str, built: IpAddr| authored.is_empty() || authored.parse() == Ok(built);
        let unbuilt = link.map_or(Some("the node has no link to it"), |link| {
            let prefix = endpoint.ip_prefix_length.as_ref().and_then(|length| length.value());
            let differences = [
                (!agrees(&endpoint.ip_address, link.address.addr()), "the address is the one in `infrastructure`"),
                (!agrees(&endpoint.gateway, link.gateway), "the gateway is the switch's"),
                (
                    prefix.is_some_and(|length| length != i64::from(link.address.prefix_len())),
                    "the prefix is the switch's",
                ),
                (!endpoint.mac_address.is_empty(), "the MAC address follows from the IP address"),
                (endpoint.backend.is_some(), "the driver is a Linux bridge"),
                (!aliases(endpoint).all(is_host_name), "an alias is not a host name"),
            ];
            differences.into_iter().find(|(differs, _)| *differs).map(|(_, why)| why)
        });
        if let Some(why) = unbuilt {
            shortfalls.disclose("runtime-network-endpoints", format!("on {:?}, {why}", endpoint.network));
        }
    }
}

fn extra_hosts(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> Vec<(String, IpAddr)> {
    let container = planned.runtime().and_then(|runtime| runtime.container.as_ref());
    let read = |host: &runtime::ExtraHost| {
        let address = host.address.parse().ok().filter(|_| is_host_name(&host.hostname));
        if address.is_none() {
            let reason = format!("{:?} is not a host name with an IP address", host.hostname);
            shortfalls.disclose("runtime-container-extra-hosts", reason);
        }
        Some((host.hostname.clone(), address?))
    };
    container.into_iter().flat_map(|container| &container.extra_hosts).filter_map(read).collect()
}

fn tmpfs(authored: &runtime::Mount, binding: &NodeBinding, shortfalls: &mut Shortfalls<'_>) -> Option<Mount> {
    const CONCERN: &str = "runtime-mounts";
    let target = &authored.target;
    if authored.source_kind == MountSourceKind::Bind {
        // Whether the host's files may be bound is for each backend to say.
        return None;
    }
    if authored.source_kind != MountSourceKind::Tmpfs && authored.filesystem_type != "tmpfs" {
        // An engine that runs images has volumes of its own.
        let is_native = authored.source_kind == MountSourceKind::Volume && binding.root != Root::Host;
        if !is_native && binding.volumes.iter().all(|volume| volume.target != *target) {
            shortfalls.disclose(CONCERN, format!("{target:?} is neither a tmpfs nor a persistent volume"));
        }
        return None;
    }
    let mut options = Vec::new();
    for option in &authored.options {
        let is_number = |value: &str, units: &[char]| value.trim_end_matches(units).parse::<u64>().is_ok();
        match option.split_once('=').unwrap_or((option, "")) {
            ("rw" | "ro" | "nosuid" | "nodev" | "exec" | "relatime", "") => {}
            ("noexec", "") => options.push(option.clone()),
            ("mode", value) if is_number(value, &[]) => options.push(option.clone()),
            ("size" | "nr_inodes", value) if is_number(value, &['k', 'K', 'm', 'M', 'g', 'G']) => {
                options.push(option.clone())
            }
            _ => shortfalls.disclose(CONCERN, format!("{target:?} has an option that is not applied")),
        }
    }
    let read_only = is_read_only(authored);
    Some(Mount { target: shortfalls.mount_point(CONCERN, target)?, source: MountSource::Tmpfs { options }, read_only })
}

pub fn is_read_only(mount: &runtime::Mount) -> bool {
    mount.read_only == true || mount.options.iter().any(|option| option == "ro")
}

impl Shortfalls<'_> {
    pub fn mount_point(&mut self, concern: &str, authored: &str) -> Option<String> {
        let path = self.path(concern, authored)?;
        if ["/", "/etc", "/usr", "/bin", "/lib", "/lib64", "/sbin"].contains(&path.as_str()) {
            self.refuse(concern, format!("a mount on {path} would hide what the node runs on"));
            return None;
        }
        Some(path)
    }
}
