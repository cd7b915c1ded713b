//! The table of running nodes, and their ends.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    os::unix::net::UnixStream,
    rc::Rc,
};

use reeve_contracts::Address;
use rustix::process::{Pid, Signal};

use super::{
    firewall::Firewall,
    limits::Cgroup,
    names::Names,
    network::{Router, Stack},
    node::{Means, Node},
};
use crate::{
    fault::{Fault, Result},
    host::{ID_COUNT, IdMap},
    protocol::{NodeSight, NodeSpec, Port, wire},
};

#[derive(Default)]
pub(super) struct Nodes {
    by_instance: BTreeMap<String, Node>,
    by_init: HashMap<Pid, String>,
    by_resource: HashMap<Address, BTreeSet<String>>,
    created: u64,
    dying: HashMap<Pid, Dying>,
    /// For each instance whose network namespace others have joined, how many have.
    joined: HashMap<String, usize>,
    /// The namespaces of those that have died. The next of the name takes its own back, so the others are not disturbed.
    bequeathed: HashMap<String, (Stack, Firewall)>,
}

struct Dying {
    serial: u64,
    cgroup: Option<Cgroup>,
    /// Whoever waits for this node and others, to be answered with the last of them.
    mourner: Option<Rc<UnixStream>>,
}

fn absent(name: &str) -> Fault {
    Fault::Absent(format!("no node named `{name}` is running"))
}

impl Nodes {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Node> {
        self.by_instance.values()
    }

    pub(super) fn get(&self, instance: &str) -> Result<&Node> {
        self.by_instance.get(instance).ok_or_else(|| absent(instance))
    }

    pub(super) fn get_mut(&mut self, instance: &str) -> Result<&mut Node> {
        self.by_instance.get_mut(instance).ok_or_else(|| absent(instance))
    }

    /// An instance, or the first of a node that has several.
    pub(super) fn find(&self, name: &str) -> Result<&Node> {
        let first = || self.by_instance.get(&format!("{name}-1")).filter(|node| node.spec.node == name);
        self.by_instance.get(name).or_else(first).ok_or_else(|| absent(name))
    }

    /// The running instance of that name and shape, which is made if there is none.
    pub(super) fn ensure(&mut self, spec: &NodeSpec, router: &mut Router, means: Means<'_>) -> Result<&mut Node> {
        let fits = |Node { spec: built, .. }: &Node| {
            (&built.resource, &built.shape, &built.confinement) == (&spec.resource, &spec.shape, &spec.confinement)
        };
        if !self.by_instance.get(&spec.instance).is_some_and(fits) {
            self.kill(&spec.instance, router, None);
            self.created += 1;
            let (stack, firewall) = self.network_for(spec, router, means.ids)?;
            let process = Node::begin(self.created, spec, &stack, router, means);
            let node = match process {
                Ok(process) => Node::new(self.created, spec.clone(), process, stack, firewall),
                Err(fault) => {
                    self.leave_network(spec, stack, firewall, router);
                    return Err(fault);
                }
            };
            self.by_init.insert(node.init, spec.instance.clone());
            self.by_resource.entry(spec.resource.clone()).or_default().insert(spec.instance.clone());
            self.by_instance.insert(spec.instance.clone(), node);
        }
        self.get_mut(&spec.instance)
    }

    fn network_for(&mut self, spec: &NodeSpec, router: &Router, ids: IdMap) -> Result<(Stack, Firewall)> {
        if let Some(owner) = &spec.confinement.joins {
            let stack = self.stack_of(owner)?.share()?;
            *self.joined.entry(owner.clone()).or_default() += 1;
            return Ok((stack, Firewall::default()));
        }
        let last_gid = if ids.separates_accounts() { ID_COUNT - 1 } else { 0 };
        let fresh = || Ok((router.new_stack(&format!("0 {last_gid}"))?, Firewall::default()));
        self.bequeathed.remove(&spec.instance).map_or_else(fresh, Ok)
    }

    fn leave_network(&mut self, spec: &NodeSpec, stack: Stack, firewall: Firewall, router: &mut Router) {
        match &spec.confinement.joins {
            Some(owner) => {
                self.joined.entry(owner.clone()).and_modify(|count| *count -= 1);
                if self.joined.get(owner) == Some(&0) {
                    self.joined.remove(owner);
                    self.bequeathed.remove(owner).into_iter().for_each(|(stack, _)| router.disconnect(stack));
                }
            }
            None if self.joined.contains_key(&spec.instance) => {
                self.bequeathed.insert(spec.instance.clone(), (stack, firewall));
            }
            None => router.disconnect(stack),
        }
    }

    fn stack_of(&self, instance: &str) -> Result<&Stack> {
        self.bequeathed.get(instance).map_or_else(|| Ok(&self.get(instance)?.stack), |(stack, _)| Ok(stack))
    }

    /// A node that shares a network namespace has its owner's addresses.
    pub(super) fn check(&self, wanted: &NodeSpec, router: &Router) -> Result<NodeSight> {
        let node = self.get(&wanted.instance)?;
        let mut sight = node.check(wanted, router)?;
        if let Some(owner) = &node.spec.confinement.joins {
            let links = router.links(self.stack_of(owner)?)?.into_iter().flatten();
            sight.addresses = links.map(|link| (link.network.clone(), link.address.addr())).collect();
        }
        Ok(sight)
    }

    /// Takes the ports that a node is to have from the nodes that had them, which the plan has given others.
    pub(super) fn vacate_ports(&mut self, spec: &NodeSpec) {
        let is_wanted = |port: &Port| spec.ports.iter().any(|wanted| wanted.clashes_with(port));
        if !spec.ports.is_empty() {
            for node in self.by_instance.values_mut() {
                node.relays.retain(|relay| {
                    !is_wanted(&relay.bound) || (node.spec.instance == spec.instance && is_wanted(&relay.wanted))
                });
            }
        }
    }

    pub(super) fn delete(&mut self, resource: &Address, keep: &[String], router: &mut Router, caller: UnixStream) {
        let mut unwanted = self.by_resource.get(resource).cloned().unwrap_or_default();
        for instance in keep {
            unwanted.remove(instance);
        }
        let caller = Rc::new(caller);
        for instance in unwanted {
            self.kill(&instance, router, Some(Rc::clone(&caller)));
        }
        answer_if_last(caller);
    }

    fn kill(&mut self, instance: &str, router: &mut Router, mourner: Option<Rc<UnixStream>>) {
        if let Some((init, dying)) = self.unlist(instance, router) {
            let _ = rustix::process::kill_process(init, Signal::KILL);
            self.dying.insert(init, Dying { mourner, ..dying });
        }
    }

    fn unlist(&mut self, instance: &str, router: &mut Router) -> Option<(Pid, Dying)> {
        let node = self.by_instance.remove(instance)?;
        self.by_init.remove(&node.init);
        self.by_resource.entry(node.spec.resource.clone()).or_default().remove(instance);
        self.leave_network(&node.spec, node.stack, node.firewall, router);
        Some((node.init, Dying { serial: node.serial, cgroup: node.cgroup, mourner: None }))
    }

    /// Notes that a child has been reaped. An init is reaped only after every process of its node.
    pub(super) fn bury(&mut self, pid: Pid, router: &mut Router) {
        let unbidden = self.by_init.get(&pid).cloned().and_then(|instance| self.unlist(&instance, router));
        let dead = self.dying.remove(&pid).or(unbidden.map(|(_, dying)| dying));
        if let Some(Dying { serial, cgroup, mourner }) = dead {
            drop(cgroup);
            Names::forget(serial);
            mourner.into_iter().for_each(answer_if_last);
        }
    }
}

fn answer_if_last(caller: Rc<UnixStream>) {
    if let Some(caller) = Rc::into_inner(caller) {
        wire::answer(&caller, &Ok(()));
    }
}
