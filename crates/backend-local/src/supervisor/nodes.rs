//! The table of running nodes, and their ends.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    os::unix::net::UnixStream,
    rc::Rc,
};

use reeve_contracts::Address;
use rustix::process::{Pid, Signal};

use super::{alarm::Bell, names::Names, network::Router, node::Node};
use crate::{
    fault::{Fault, Result},
    host::IdMap,
    protocol::{NodeSpec, wire},
};

#[derive(Default)]
pub(super) struct Nodes {
    by_instance: BTreeMap<String, Node>,
    by_init: HashMap<Pid, String>,
    by_resource: HashMap<Address, BTreeSet<String>>,
    created: u64,
    dying: HashMap<Pid, Dying>,
}

struct Dying {
    serial: u64,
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
    pub(super) fn ensure(
        &mut self,
        spec: &NodeSpec,
        router: &mut Router,
        ids: IdMap,
        bell: Bell<'_>,
    ) -> Result<&mut Node> {
        let fits = |node: &Node| node.spec.resource == spec.resource && node.spec.shape == spec.shape;
        if !self.by_instance.get(&spec.instance).is_some_and(fits) {
            self.kill(&spec.instance, router, None);
            self.created += 1;
            let node = Node::create(self.created, spec.clone(), router, ids, bell)?;
            self.by_init.insert(node.init, spec.instance.clone());
            self.by_resource.entry(spec.resource.clone()).or_default().insert(spec.instance.clone());
            self.by_instance.insert(spec.instance.clone(), node);
        }
        self.get_mut(&spec.instance)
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
        if let Some((init, serial)) = self.unlist(instance, router) {
            let _ = rustix::process::kill_process(init, Signal::KILL);
            self.dying.insert(init, Dying { serial, mourner });
        }
    }

    fn unlist(&mut self, instance: &str, router: &mut Router) -> Option<(Pid, u64)> {
        let node = self.by_instance.remove(instance)?;
        self.by_init.remove(&node.init);
        self.by_resource.entry(node.spec.resource).or_default().remove(instance);
        router.disconnect(node.stack);
        Some((node.init, node.serial))
    }

    /// Notes that a child has been reaped. An init is reaped only after every process of its node.
    pub(super) fn bury(&mut self, pid: Pid, router: &mut Router) {
        let unbidden = self.by_init.get(&pid).cloned().and_then(|instance| self.unlist(&instance, router));
        let dead = self.dying.remove(&pid).or(unbidden.map(|(_, serial)| Dying { serial, mourner: None }));
        if let Some(Dying { serial, mourner }) = dead {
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
