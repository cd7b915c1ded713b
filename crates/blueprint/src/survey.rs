//! The choices that need the whole scenario.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use reeve_backend::{
    Decision, Error, Intent, Placed, PlannedNode, Prepared, Proposal, Wanted,
    layout::{Host, Layout},
    model::{Account, ConsumerAccess},
    planned_account, planned_content, planned_feature, planned_node, planned_volume,
};
use reeve_contracts::{Address, Diagnostic, Digest, Json, ResourceType};

use crate::{
    Database, Design, Identities, Mount, MountSource, NodeBinding, PlacementBinding, Root, Shortfalls, User, Verdict,
    acl_digest, artifact::Projection, binding, content, identity::Directory, links_of, namespace_owner, node,
    node_path, unbuilt,
};

/// The most that a Linux bridge has.
const MAX_PORTS: usize = 1023;

/// What a backend's nodes start from.
#[derive(Debug, Clone, Copy)]
pub enum Roots<'a> {
    /// The host's programs, and no users.
    Host,
    /// Images. These are the tables of each node whose image is at hand.
    Images(&'a HashMap<Address, Database>),
}

impl Roots<'_> {
    /// Notes the `lack` of a user or group, unless the node's image has it.
    pub(crate) fn unless_given(
        self,
        node: &PlannedNode,
        has_it: impl Fn(&Database) -> bool,
        concern: &str,
        lack: String,
        shortfalls: &mut Shortfalls<'_>,
    ) {
        let Self::Images(tables) = self else { return shortfalls.refuse(concern, lack) };
        match tables.get(&node.address).map(has_it) {
            Some(true) => {}
            Some(false) => shortfalls.refuse(concern, lack),
            None => shortfalls.disclose(concern, format!("unless the image has it, which is not pulled yet: {lack}")),
        }
    }
}

/// What the scenario puts on one node.
#[derive(Default)]
struct Cargo<'a> {
    accounts: Vec<(&'a Address, Account)>,
    /// Each with its role.
    features: Vec<(&'a Address, Option<String>)>,
    scripted: bool,
    content: Vec<&'a Address>,
    /// Each path that is placed, with the first resource to claim it, if as a file.
    paths: HashMap<String, Option<&'a Address>>,
    volumes: Vec<Mount>,
    artifacts: Vec<(&'a Address, Projection)>,
    /// The users and groups that each resource had entered.
    held: BTreeMap<Address, Identities>,
}

impl<'a> Cargo<'a> {
    /// Takes a path and its parents for a resource, or says what it clashes with.
    fn claim(&mut self, path: &str, is_file: bool, address: &'a Address) -> Option<String> {
        let parents = path.match_indices('/').skip(1).map(|(end, _)| (&path[..end], None));
        parents.chain([(path, is_file.then_some(address))]).find_map(|(path, file)| {
            let earlier = self.paths.insert(path.to_owned(), file)?;
            let rival = earlier.map_or_else(|| "a directory".to_owned(), |other| format!("the file of {other}"));
            earlier.or(file).map(|_| format!("{path:?} is needed by {address}, and is already {rival}"))
        })
    }
}

/// A whole scenario, laid out and bound. A backend adds what is its own, and then has it [`decide`](Self::decide).
#[allow(missing_debug_implementations, reason = "it holds secrets")]
pub struct Survey<'a> {
    /// With an error here, the rest is incomplete.
    pub prepared: Prepared,
    /// The switches and the compute nodes.
    pub planned: Vec<PlannedNode>,
    pub layout: Layout,
    /// The nodes that get users of their own.
    pub peopled: BTreeSet<Address>,
    /// The nodes on which a feature's command runs.
    pub scripted: BTreeSet<Address>,
    /// The nodes that get generated files outside a mount.
    pub unmounted: BTreeSet<Address>,
    proposal: Proposal<'a>,
    /// By node.
    cargo: HashMap<Address, Cargo<'a>>,
    bindings: HashMap<Address, Json>,
}

impl<'a> Survey<'a> {
    /// The switches and the compute nodes that are wanted.
    pub fn nodes_of(proposal: &Proposal<'_>) -> Result<Vec<PlannedNode>, Error> {
        let is_laid_out =
            |wanted: &&Wanted| matches!(wanted.resource.resource_type, ResourceType::Network | ResourceType::Node);
        proposal.wanted.iter().filter(is_laid_out).map(|wanted| planned_node(&wanted.resource)).collect()
    }

    pub fn new(proposal: &Proposal<'a>, planned: Vec<PlannedNode>, roots: Roots<'_>) -> Result<Self, Error> {
        let mut survey = Self {
            prepared: Prepared::default(),
            planned: Vec::new(),
            layout: Layout::default(),
            peopled: BTreeSet::new(),
            scripted: BTreeSet::new(),
            unmounted: BTreeSet::new(),
            proposal: *proposal,
            cargo: HashMap::new(),
            bindings: HashMap::new(),
        };
        let held = survey.recall(proposal);
        let layout = Layout::new(&planned, &held, &mut survey.prepared);
        survey.count_ports(&layout);
        let by_name = planned.iter().map(|node| (node.name.as_str(), &node.address)).collect();
        proposal.wanted.iter().try_for_each(|wanted| survey.load(wanted, &by_name))?;
        if survey.prepared.errors.is_empty() {
            planned.iter().for_each(|each| survey.bind(each, &layout, roots));
        }
        Ok(Self { planned, layout, ..survey })
    }

    /// The table of names.
    pub fn hosts(&self) -> Vec<Host> {
        let mut hosts = Vec::new();
        for (each, node) in self.planned.iter().filter_map(|it| Some((it, self.layout.nodes.get(&it.address)?))) {
            let mut others = node::other_names(each);
            for instance in &node.instances {
                others.remove(instance.name.as_str());
                let names = [instance.name.as_str()].into_iter().chain(std::mem::take(&mut others)).map(str::to_owned);
                let links =
                    if namespace_owner(each).is_some() { links_of(each, &self.layout) } else { &instance.links };
                let addresses = links.iter().map(|link| (link.network.clone(), link.address.addr()));
                hosts.push(Host::new(names.collect(), addresses.collect()));
            }
        }
        hosts
    }

    /// The digest of each network's ACLs.
    pub fn acls(&self) -> BTreeMap<Address, Digest> {
        self.layout.networks.iter().map(|(address, it)| (address.clone(), acl_digest(it))).collect()
    }

    /// Keeps a backend's own choices for a network or a node in its binding, where [`own_part`](crate::own_part) finds
    /// them.
    pub fn add_own_part(&mut self, address: &Address, part: &impl serde::Serialize) {
        if let Some(binding) = self.bindings.get_mut(address) {
            let mut fields: serde_json::Map<_, _> = binding.parse().unwrap_or_default();
            fields.insert("own".into(), serde_json::json!(part));
            *binding = Json::new(&fields);
        }
    }

    /// Designs each resource, and has `judge` say what it takes to get there.
    pub fn decide(mut self, mut judge: impl FnMut(&Intent, &Design) -> Verdict) -> Result<Prepared, Error> {
        for wanted in self.proposal.wanted {
            let address = &wanted.resource.address;
            let binding = self.bindings.remove(address).unwrap_or_default();
            let intent = Intent::new(wanted.resource.clone(), wanted.inputs.clone(), binding);
            let (effect, note) = judge(&intent, &Design::noting(&intent, &mut self.shortfalls(address))?);
            let mut decision = Decision::new(intent.binding, effect);
            decision.note = note;
            self.prepared.decisions.insert(address.clone(), decision);
        }
        Ok(self.prepared)
    }

    fn shortfalls<'s>(&'s mut self, address: &'s Address) -> Shortfalls<'s> {
        Shortfalls::new(address, &mut self.prepared.shortfalls)
    }

    pub fn conflict(&mut self, code: &str, address: &Address, message: String) {
        self.prepared.errors.push(Diagnostic::error(&format!("provisioner.{code}"), "provisioning", address, message));
    }

    /// Reads the choices that were made before. A binding that cannot be read held none worth keeping.
    fn recall(&mut self, proposal: &Proposal<'_>) -> Layout {
        let mut layout = Layout::default();
        for (address, intent) in proposal.held.iter().map(|(address, held)| (address, held.latest())) {
            let (node, identities) = match intent.resource.resource_type {
                ResourceType::Network => {
                    layout.networks.extend(binding(intent).ok().map(|network| (address.clone(), network)));
                    continue;
                }
                ResourceType::Node => {
                    let Ok(NodeBinding { layout: node, identities, .. }) = binding(intent) else { continue };
                    layout.nodes.insert(address.clone(), node);
                    (Some(address), Some(identities))
                }
                _ => {
                    (intent.resource.placed_on(), binding::<PlacementBinding>(intent).ok().and_then(|it| it.identities))
                }
            };
            if let Some((node, identities)) = node.zip(identities) {
                self.cargo.entry(node.clone()).or_default().held.insert(address.clone(), identities);
            }
        }
        layout
    }

    fn count_ports(&mut self, layout: &Layout) {
        let mut ports = HashMap::<&str, usize>::new();
        for link in layout.nodes.values().flat_map(|node| &node.instances).flat_map(|instance| &instance.links) {
            *ports.entry(&link.network).or_default() += 1;
        }
        for (address, network) in &layout.networks {
            if let Some(count) = ports.get(network.name.as_str()).filter(|count| **count > MAX_PORTS) {
                let message =
                    format!("`{}` has {count} links, and a Linux bridge takes {MAX_PORTS}; split it", network.name);
                self.conflict("too-many-links", address, message);
            }
        }
    }

    fn load(&mut self, wanted: &'a Wanted, nodes: &HashMap<&str, &Address>) -> Result<(), Error> {
        let (resource, address) = (&wanted.resource, &wanted.resource.address);
        match resource.resource_type {
            ResourceType::AccountPlacement => {
                let Placed { node, spec, .. } = planned_account(resource)?;
                self.cargo.entry(node).or_default().accounts.push((address, spec));
            }
            ResourceType::FeatureBinding => {
                let Placed { node, spec, .. } = planned_feature(resource)?;
                let cargo = self.cargo.entry(node).or_default();
                cargo.features.push((address, spec.role));
                cargo.scripted |= wanted.inputs.command.is_some();
            }
            ResourceType::ContentPlacement => self.load_content(wanted)?,
            ResourceType::GeneratedArtifact => {
                for (node, projection) in Projection::all_of(resource, &wanted.inputs, &mut self.shortfalls(address))? {
                    if let Some(node) = nodes.get(node.as_str()) {
                        self.cargo.entry(Address::clone(node)).or_default().artifacts.push((address, projection));
                    }
                }
            }
            ResourceType::PersistentVolume => {
                for consumer in planned_volume(resource)?.consumers {
                    let target = self.shortfalls(address).mount_point("consumers", &consumer.mount_destination);
                    if let Some((node, target)) = nodes.get(consumer.node.as_str()).zip(target) {
                        let (source, read_only) =
                            (MountSource::Volume(address.clone()), consumer.access_mode == ConsumerAccess::ReadOnly);
                        self.cargo.entry(Address::clone(node)).or_default().volumes.push(Mount {
                            target,
                            source,
                            read_only,
                        });
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn load_content(&mut self, wanted: &'a Wanted) -> Result<(), Error> {
        let address = &wanted.resource.address;
        let Placed { node, spec, .. } = planned_content(&wanted.resource)?;
        let cargo = self.cargo.entry(node).or_default();
        cargo.content.push(address);
        let contents = content::of(spec, &wanted.inputs, &mut Shortfalls::new(address, &mut Vec::new()));
        let clash = contents.iter().flatten().find_map(|it| cargo.claim(&it.path, it.bytes.is_some(), address));
        clash.into_iter().for_each(|message| self.conflict("path-claimed-twice", address, message));
        Ok(())
    }

    /// Fits the artifacts' files among all else that is put on a node.
    fn project(&mut self, planned: &PlannedNode, cargo: &mut Cargo<'a>, users: &[User]) -> Vec<Projection> {
        let runtime = planned.runtime().into_iter();
        let authored = runtime.flat_map(|it| {
            it.mounts.iter().map(|mount| &mount.target).chain(it.filesystem_inventory.iter().map(|entry| &entry.path))
        });
        let mut others: BTreeSet<_> = authored.filter_map(|path| node_path(path).ok()).collect();
        others.extend(cargo.paths.keys().chain(cargo.volumes.iter().map(|volume| &volume.target)).cloned());
        let logs_in = |user: &&User| {
            cargo.accounts.iter().any(|(_, it)| it.username == user.name && !it.credential_bindings.is_empty())
        };
        others.extend(users.iter().filter(logs_in).map(|user| format!("{}/.ssh", user.home)));
        let mut artifacts = std::mem::take(&mut cargo.artifacts);
        // The innermost first, so that each knows of those inside it.
        artifacts.sort_by(|(_, one), (_, other)| other.target.cmp(&one.target));
        for (address, projection) in &mut artifacts {
            projection.fit(users, others.iter().map(String::as_str), &mut self.shortfalls(&planned.address));
            others.insert(projection.target.clone());
            self.unmounted.extend((!projection.is_mounted).then(|| planned.address.clone()));
            let clash = projection.paths().find_map(|path| cargo.claim(path, true, address));
            clash.into_iter().for_each(|message| self.conflict("path-claimed-twice", address, message));
        }
        artifacts.into_iter().map(|(_, projection)| projection).collect()
    }

    fn bind(&mut self, planned: &PlannedNode, layout: &Layout, roots: Roots<'_>) {
        let address = &planned.address;
        if let Some(network) = layout.networks.get(address) {
            unbuilt::switch(planned, &mut self.shortfalls(address));
            self.bindings.insert(address.clone(), Json::new(network));
        }
        let Some(node) = layout.nodes.get(address) else { return };
        let mut cargo = self.cargo.remove(address).unwrap_or_default();
        let instances: Vec<_> = node.instances.iter().map(|instance| instance.name.clone()).collect();
        let placed = |identities, user| Json::new(&PlacementBinding { instances: instances.clone(), identities, user });

        let mut directory = Directory::new(planned, cargo.held.values());
        let former_name = |account: &Address| Some(cargo.held.get(account)?.users.first()?.name.as_str());
        let named: Vec<_> = cargo.accounts.iter().map(|(address, account)| (former_name(address), account)).collect();
        directory.follow_renames(planned, &named);
        let mut identities = directory.local(planned, &mut self.shortfalls(address));
        cargo.accounts.iter().for_each(|(_, account)| directory.expect(account));
        let mut users = Vec::new();
        for (address, account) in &cargo.accounts {
            let entries = directory.account(account, &mut self.shortfalls(address));
            users.extend(entries.iter().flat_map(|entries| entries.users.iter().cloned()));
            self.bindings.insert(Address::clone(address), placed(entries, None));
        }
        directory.stand_ins(planned, cargo.scripted, roots, &mut identities, &mut self.shortfalls(address));
        for (address, role) in &cargo.features {
            let user = role.as_ref().and_then(|role| planned.node.roles.get(role)).map(|role| role.username.clone());
            self.bindings.insert(Address::clone(address), placed(None, user));
        }
        self.bindings.extend(cargo.content.iter().map(|address| (Address::clone(address), placed(None, None))));
        if !cargo.accounts.is_empty() || !identities.users.is_empty() {
            self.peopled.insert(address.clone());
        }
        self.scripted.extend(cargo.scripted.then(|| address.clone()));

        users.extend_from_slice(&identities.users);
        let artifacts = if cargo.artifacts.is_empty() { Vec::new() } else { self.project(planned, &mut cargo, &users) };

        let inventory = planned.runtime().into_iter().flat_map(|runtime| &runtime.filesystem_inventory);
        let supplied = inventory
            .filter_map(|entry| node_path(&entry.path).ok())
            .filter(|path| cargo.paths.contains_key(path))
            .collect();
        let binding = NodeBinding {
            layout: node.clone(),
            identities,
            supplied,
            volumes: cargo.volumes,
            artifacts,
            scripted: cargo.scripted,
            root: match (roots, &planned.node.source) {
                (Roots::Host, _) => Root::Host,
                (Roots::Images(_), None) => Root::DefaultImage,
                (Roots::Images(_), Some(_)) => Root::Source,
            },
        };
        self.bindings.insert(address.clone(), Json::new(&binding));
    }
}
