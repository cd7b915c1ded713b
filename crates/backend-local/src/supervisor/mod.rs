//! The supervisor: pid 1 of one environment's namespaces.
//!
//! It is the router, and the parent of every node's init, so that killing it ends them all. It has one thread, since
//! it forks, and never waits for a child. All that it knows is in memory, and is true for as long as it lives.

pub(crate) mod alarm;
mod firewall;
pub(crate) mod launch;
mod limits;
pub(crate) mod names;
mod netlink;
mod network;
mod node;
mod nodes;
mod relay;
pub(crate) mod template;
mod uplink;
pub(crate) mod volumes;

use std::{
    collections::HashMap,
    fs,
    io::Write,
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::{UnixListener, UnixStream},
    },
    time::{Duration, Instant},
};

use reeve_contracts::Digest;
use rustix::process::{self, Pid, Resource, Rlimit, WaitStatus};

use self::{
    alarm::Alarm,
    firewall::{Firewall, Load},
    names::Names,
    network::Router,
    node::Means,
    nodes::Nodes,
};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Call, Difference, Envelope, Facilities, NetworkSpec, NodeSpec, Roster, Routing, VERSION, wire},
    sys::{self, ChildExits},
    wait,
    warden::{Errand, Warden},
};

/// How long a caller that has begun a message may keep the others waiting for the rest of it.
const PATIENCE: Duration = Duration::from_secs(10);

/// How long the supervisor has to be idle before it tidies up.
const LULL: Duration = Duration::from_millis(50);

/// Whose firewall a call is waiting for.
enum Guarded {
    Router,
    Node(String),
}

struct Supervisor {
    listener: UnixListener,
    warden: Warden,
    exits: ChildExits,
    /// Connections whose call has not arrived.
    callers: Vec<UnixStream>,
    /// The calls that wait for an `nft`.
    pending: HashMap<Pid, (Guarded, UnixStream)>,
    owner: String,
    fence: u64,
    ids: IdMap,
    router: Router,
    routing: Routing,
    firewall: Firewall,
    names: Names,
    nodes: Nodes,
    alarm: Alarm,
}

impl Supervisor {
    fn new(socket: &OwnedFd, warden: Warden, ids: IdMap, owner: String) -> Result<Self> {
        let _ = rustix::thread::set_name(c"reeve-local");
        sys::exit_on_terminate();
        let files = process::getrlimit(Resource::Nofile).maximum;
        process::setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files })
            .doing("raise the file limit")?;
        if ids.separates_accounts() {
            // With a user namespace of its own, a node's process could mount things after all.
            fs::write("/proc/sys/user/max_user_namespaces", "0").doing("forbid nested user namespaces")?;
        }
        template::prepare()?;
        let (router, exits) = (Router::new()?, ChildExits::watch().doing("watch for children")?);
        rustix::net::listen(socket, i32::MAX).doing("listen")?;
        let listener = UnixListener::from(socket.try_clone().doing("listen")?);
        listener.set_nonblocking(true).doing("listen")?;
        Ok(Self {
            listener,
            warden,
            exits,
            callers: Vec::new(),
            pending: HashMap::new(),
            owner,
            fence: 0,
            ids,
            router,
            routing: Routing::default(),
            firewall: Firewall::default(),
            names: Names::default(),
            nodes: Nodes::default(),
            alarm: Alarm::new()?,
        })
    }

    /// Returns only if the warden has gone, without which nothing could be cleaned up.
    fn run(mut self) {
        loop {
            let own = [self.exits.as_fd(), self.listener.as_fd(), self.warden.as_fd()];
            let lull = (!self.router.is_tidy()).then(|| Instant::now() + LULL);
            let watched = self.alarm.descriptors().chain(self.callers.iter().map(AsFd::as_fd)).chain(own);
            let ready = wait::readable(watched, lull);
            if ready.last() == Some(&true) {
                return;
            }
            if !ready.contains(&true) {
                self.router.tidy();
            }
            let mut ready = ready.into_iter();
            self.alarm.relay(&mut ready);
            for caller in wait::take_ready(&mut self.callers, &mut ready) {
                self.reap();
                if let Ok(envelope) = wire::read(&caller) {
                    self.serve(envelope, caller);
                }
            }
            self.reap();
            self.accept();
        }
    }

    fn accept(&mut self) {
        while let Ok((mut caller, _)) = self.listener.accept() {
            let patient = caller.set_read_timeout(Some(PATIENCE)).and(caller.set_write_timeout(Some(PATIENCE)));
            if patient.and_then(|()| caller.write_all(&VERSION.to_le_bytes())).is_ok() {
                self.callers.push(caller);
            }
        }
    }

    fn authorize(&mut self, owner: &str, fence: u64) -> Result<()> {
        if owner != self.owner {
            return Err(Fault::Foreign);
        }
        if fence < self.fence {
            return Err(Fault::Fenced);
        }
        self.fence = fence;
        Ok(())
    }

    fn serve(&mut self, Envelope { owner, fence, call }: Envelope, caller: UnixStream) {
        if let refused @ Err(_) = self.authorize(&owner, fence) {
            return wire::answer(&caller, &refused);
        }
        match call {
            Call::Hello => wire::answer(&caller, &Ok(())),
            Call::Facilities => wire::answer(&caller, &self.facilities()),
            Call::List => wire::answer(&caller, &Ok(self.roster())),
            Call::Names(hosts) => wire::answer(&caller, &self.names.replace(hosts)),
            Call::Route(routing) => self.route(routing, caller),
            Call::PutNetwork(spec) => wire::answer(&caller, &self.router.put_network(spec)),
            Call::CheckNetwork { spec, acls, has_way_out } => {
                wire::answer(&caller, &self.check_network(&spec, &acls, has_way_out))
            }
            Call::DeleteNetwork(resource) => wire::answer(&caller, &self.router.delete_network(&resource)),
            Call::PutVolume { resource, retain } => wire::answer(&caller, &volumes::put(&resource, retain)),
            Call::CheckVolume(resource) => wire::answer(&caller, &volumes::check(&resource)),
            Call::DeleteVolume(resource) => wire::answer(&caller, &volumes::delete(&resource)),
            Call::PutNode(spec) => self.put_node(spec, caller),
            Call::CheckNode(spec) => wire::answer(&caller, &self.nodes.check(&spec, &self.router)),
            Call::DeleteNodes { resource, keep } => self.nodes.delete(&resource, &keep, &mut self.router, caller),
            Call::Watch => self.alarm.enlist(caller),
            Call::Enter(name) => wire::answer(&caller, &self.nodes.find(&name).and_then(|node| node.admit(&caller))),
        }
    }

    fn facilities(&self) -> Result<Facilities> {
        let ports = self.nodes.iter().flat_map(|node| node.open_relays()).map(|relay| relay.bound.clone()).collect();
        Ok(Facilities { ids: self.ids, limiters: self.warden.ask(&Errand::Limiters, &[])?, ports })
    }

    fn roster(&self) -> Roster {
        let specs = || self.nodes.iter().map(|node| &node.spec);
        Roster {
            resources: self
                .router
                .networks()
                .chain(specs().map(|spec| &spec.resource))
                .cloned()
                .chain(volumes::list())
                .collect(),
            instances: specs().map(|spec| (spec.instance.clone(), spec.node.clone())).collect(),
        }
    }

    /// Nothing is forwarded while there are no rules to say what may be, and nothing leaves unless they know the way out.
    fn route(&mut self, routing: Routing, caller: UnixStream) {
        self.routing = routing;
        let closed = if self.routing.rules.is_some() { Ok(()) } else { Router::set_forwarding(false) };
        let closed = closed.and(if self.routing.way_out.is_some() { Ok(()) } else { uplink::close(&self.warden) });
        let load = closed.and_then(|()| self.firewall.load(self.routing.rules.clone()));
        self.answer_when_loaded(load, Guarded::Router, caller);
    }

    fn forward(&self) -> Result<()> {
        Router::set_forwarding(self.routing.rules.is_some())?;
        self.routing.way_out.as_ref().map_or(Ok(()), |way_out| uplink::open(&self.warden, &way_out.pasta))
    }

    fn check_network(&self, spec: &NetworkSpec, acls: &Digest, has_way_out: bool) -> Result<Difference> {
        let is_let_out = self.routing.way_out.as_ref().is_some_and(|way_out| way_out.networks.contains(&spec.name));
        let guarded =
            self.routing.acls.get(&spec.resource) == Some(acls) && self.firewall.enforces(self.routing.rules.as_ref());
        let differences = [
            (!guarded, "its ACLs differ"),
            (Router::forwards() != self.routing.rules.is_some(), "the router's forwarding has been switched"),
            (has_way_out != (is_let_out && uplink::is_open()), "its way out differs, or is down"),
        ];
        let difference = differences.into_iter().find_map(|(differs, how)| differs.then(|| how.into()));
        Ok(self.router.check_network(spec)?.or(difference))
    }

    fn put_node(&mut self, spec: NodeSpec, caller: UnixStream) {
        let guarded = Guarded::Node(spec.instance.clone());
        let load = self.build_node(spec);
        self.answer_when_loaded(load, guarded, caller);
    }

    fn build_node(&mut self, spec: NodeSpec) -> Result<Load> {
        self.nodes.vacate_ports(&spec);
        let means = Means { ids: self.ids, bell: self.alarm.bell(), warden: &self.warden };
        let node = self.nodes.ensure(&spec, &mut self.router, means)?;
        self.names.show(node.serial, &spec.view)?;
        node.spec = spec;
        node.limit(&self.warden)?;
        self.router.connect(&mut node.stack, &node.spec.links)?;
        self.router.cut(&mut node.stack, &node.spec.cut)?;
        node.publish(&self.router, &self.warden)?;
        self.router.within(&node.stack.namespace, || node.firewall.load(node.spec.rules.clone()))
    }

    fn answer_when_loaded(&mut self, load: Result<Load>, guarded: Guarded, caller: UnixStream) {
        match (load, guarded) {
            (Ok(Load::Awaiting(nft)), guarded) => drop(self.pending.insert(nft, (guarded, caller))),
            (Ok(Load::Done), Guarded::Router) => wire::answer(caller, &self.forward()),
            (settled, _) => wire::answer(caller, &settled.map(drop)),
        }
    }

    fn reap(&mut self) {
        for (pid, status) in self.exits.reap() {
            match self.pending.remove(&pid) {
                Some((guarded, caller)) => {
                    let load = self.resume_load(&guarded, pid, status);
                    self.answer_when_loaded(load, guarded, caller);
                }
                None => {
                    self.nodes.bury(pid, &mut self.router);
                    self.alarm.bell().ring();
                }
            }
        }
    }

    fn resume_load(&mut self, guarded: &Guarded, nft: Pid, status: WaitStatus) -> Result<Load> {
        let Guarded::Node(instance) = guarded else { return self.firewall.resume(nft, status) };
        let node = self.nodes.get_mut(instance)?;
        self.router.within(&node.stack.namespace, || node.firewall.resume(nft, status))
    }
}
