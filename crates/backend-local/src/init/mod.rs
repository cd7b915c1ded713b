//! A node's init: pid 1 of the node, and all that is ever done inside it.
//!
//! It works from within the node's root, so no path of the scenario's or the node's making can lead it out. What it
//! remembers of the node's files lasts exactly as long as they do.

mod accounts;
mod bounds;
mod commands;
mod content;
mod deliveries;
mod family;
mod features;
mod files;
mod followers;
mod log;
mod passwd;
mod programs;
mod resolver;
mod root;
mod spawn;

use std::{
    net::IpAddr,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use reeve_contracts::Address;
use rustix::{
    net::{AddressFamily, SocketFlags, SocketType},
    thread::CapabilitySet,
};

use self::{
    accounts::Accounts,
    bounds::Bounds,
    commands::Commands,
    content::Contents,
    features::Features,
    followers::Followers,
    log::Log,
    programs::Programs,
    resolver::Resolver,
    root::Root,
    spawn::{Input, Spawner},
};
pub(crate) use self::{bounds::USUAL_CAPABILITIES, resolver::RESOLVER_FILE};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{
        Activity, Confinement, Difference, Environment, Failure, NodeCall, Placement, Shape, Socket, Sockets, Workload,
        WorkloadSight, wire,
    },
    supervisor::alarm::Bell,
    sys::ChildExits,
    wait,
};

/// What an init is told by the supervisor that forks it.
pub(crate) struct Birth<'a> {
    pub serial: u64,
    pub shape: &'a Shape,
    pub confinement: &'a Confinement,
    /// For each of its binds, a mount that is attached nowhere yet.
    pub binds: &'a [OwnedFd],
    pub ids: IdMap,
    pub bell: Bell<'a>,
}

impl Birth<'_> {
    fn capabilities(&self) -> CapabilitySet {
        self.confinement.capabilities.map_or(USUAL_CAPABILITIES, CapabilitySet::from_bits_retain)
    }
}

/// Serves the connections that come through `door`. If the node cannot be built, it tells its first caller and ends.
pub(crate) fn run(door: BorrowedFd<'_>, birth: &Birth<'_>) {
    let _ = rustix::thread::set_name(c"reeve-init");
    match Init::new(birth) {
        Ok(init) => init.run(door, birth.bell),
        Err(fault) => {
            if let Some(caller) = admit(door) {
                let _ = wire::read::<NodeCall>(&caller);
                wire::answer::<()>(caller, &Err(fault));
            }
        }
    }
}

fn admit(door: BorrowedFd<'_>) -> Option<UnixStream> {
    let mut passed = Vec::new();
    wire::receive_descriptors(door, &mut [0], &mut passed).ok()?;
    passed.pop().map(UnixStream::from)
}

struct Init {
    root: Root,
    ids: IdMap,
    exits: ChildExits,
    /// Connections whose call has not arrived.
    callers: Vec<UnixStream>,
    accounts: Accounts,
    contents: Contents,
    resolver: Resolver,
    spawner: Spawner,
    log: Log,
    followers: Followers,
    features: Features,
    programs: Programs,
    commands: Commands,
    is_stopped: bool,
}

impl Init {
    fn new(birth: &Birth<'_>) -> Result<Self> {
        Ok(Self {
            root: Root::enter(birth)?,
            ids: birth.ids,
            exits: ChildExits::watch().doing("watch for children")?,
            callers: Vec::new(),
            accounts: Accounts::new(birth.ids),
            contents: Contents::new(birth.ids, birth.serial),
            resolver: Resolver::default(),
            spawner: Spawner::new(birth.ids, Bounds::new(birth)),
            log: Log::default(),
            followers: Followers::default(),
            features: Features::default(),
            programs: Programs::default(),
            commands: Commands::default(),
            is_stopped: false,
        })
    }

    fn run(mut self, door: BorrowedFd<'_>, bell: Bell<'_>) -> ! {
        loop {
            self.followers.tell(&self.log);
            let watched = self.commands.callers().chain(self.followers.callers());
            let watched = watched.chain(self.callers.iter().map(AsFd::as_fd));
            let watched = watched.chain([door, self.exits.as_fd()]).chain(self.log.pipes());
            let alarms = [self.programs.next_restart(), self.features.next_deadline(), self.commands.next_deadline()];
            let mut ready = wait::readable(watched, alarms.into_iter().flatten().min()).into_iter();

            self.commands.kill_abandoned(&mut ready);
            self.followers.listen(&mut ready);
            let calling = wait::take_ready(&mut self.callers, &mut ready);
            if ready.next() == Some(true) {
                self.callers.extend(admit(door));
            }
            self.tend(bell);
            for caller in calling {
                if let Ok(call) = wire::read(&caller) {
                    self.serve(call, caller);
                }
            }
        }
    }

    /// Takes in output and exits, and does whatever has come due.
    fn tend(&mut self, bell: Bell<'_>) {
        self.log.collect();
        for (pid, status) in self.exits.reap() {
            let exit = spawn::exit_of(status);
            self.commands.exited(pid, exit);
            self.features.exited(pid, exit, &mut self.log);
            if self.programs.exited(pid, exit, &mut self.log) {
                bell.ring();
            }
        }
        self.commands.expire();
        self.features.expire(&mut self.log);
        self.programs.restart_due(&mut self.spawner, &mut self.log);
    }

    fn serve(&mut self, call: NodeCall, caller: UnixStream) {
        match call {
            NodeCall::SetEnvironment { environment, secrets } => {
                secrets.iter().flat_map(|secret| secret.lines()).for_each(|line| self.log.mask(line));
                self.spawner.environment = environment;
                wire::answer(caller, &Ok(()));
            }
            NodeCall::SetResolver(text) => {
                wire::answer(caller, &self.resolver.set(&mut self.root, &self.contents, &text))
            }
            NodeCall::CheckResolver(text) => wire::answer(caller, &Ok(Resolver::check(&self.contents, &text))),
            NodeCall::Place(resource, placement) => self.place(resource, placement, caller),
            NodeCall::Check(resource, placement) => wire::answer(caller, &self.check(&resource, &placement)),
            NodeCall::Deliver(all) => wire::answer(caller, &deliveries::deliver(&mut self.root, self.ids, &all)),
            NodeCall::CheckDeliveries(all) => wire::answer(caller, &Ok(deliveries::check(self.ids, &all))),
            NodeCall::List => wire::answer(caller, &Ok(self.placed())),
            NodeCall::Start(workload) => wire::answer(caller, &self.start(workload)),
            NodeCall::Stop(workload) => wire::answer(caller, &self.stop(workload)),
            NodeCall::CheckWorkload(workload, environment, sockets) => {
                let difference = self.check_workload(&workload, &environment);
                let (activity, os_release) = (self.activity(sockets), files::read_text("/etc/os-release"));
                wire::answer(
                    caller,
                    &Ok(WorkloadSight { difference, activity, os_release, is_stopped: self.is_stopped }),
                );
            }
            NodeCall::Activity(sockets) => wire::answer(caller, &Ok(self.activity(sockets))),
            NodeCall::Exec { .. } | NodeCall::Socket(_) if self.is_stopped => {
                wire::answer::<()>(caller, &Err(Fault::Absent("the node is stopped".into())));
            }
            NodeCall::Exec { launch, timeout, terminal } => {
                let input = terminal.map_or(Input::Piped, Input::Terminal);
                self.commands.run(&launch, timeout, input, caller, &mut self.spawner);
            }
            NodeCall::Socket(address) => hand_out_socket(address, &caller),
            NodeCall::Logs => wire::answer(caller, &Ok(self.log.all())),
            NodeCall::FollowLogs => self.followers.add(caller),
        }
    }

    fn place(&mut self, resource: Address, placement: Placement, caller: UnixStream) {
        let placed = match placement {
            Placement::Nothing => self.remove(&resource),
            Placement::Identities(wanted) => self.accounts.place(&mut self.root, &resource, Some(wanted)),
            Placement::Content(contents) => {
                contents.iter().flat_map(|content| &content.secrets).for_each(|secret| self.log.mask(secret));
                self.contents.place(&mut self.root, &resource, &contents)
            }
            Placement::Feature(feature) => {
                return self.features.install(resource, feature, caller, &mut self.spawner, &mut self.log);
            }
        };
        wire::answer(caller, &placed.map(|()| None::<Failure>));
    }

    fn check(&self, resource: &Address, placement: &Placement) -> Result<Difference> {
        match placement {
            Placement::Nothing => {
                Ok(self.placed().contains(&resource).then(|| "an earlier version is in place".into()))
            }
            Placement::Identities(wanted) => self.accounts.check(resource, wanted),
            Placement::Content(contents) => self.contents.check(resource, contents),
            Placement::Feature(feature) => self.features.check(resource, feature),
        }
    }

    fn remove(&mut self, resource: &Address) -> Result<()> {
        self.features.remove(resource);
        if self.accounts.placed.contains_key(resource) {
            self.accounts.place(&mut self.root, resource, None)?;
        }
        self.contents.remove(resource)
    }

    fn placed(&self) -> Vec<&Address> {
        self.accounts.placed.keys().chain(self.contents.claims.keys()).chain(self.features.installs.keys()).collect()
    }

    fn stop(&mut self, workload: Workload) -> Result<()> {
        self.start(workload)?;
        self.is_stopped = true;
        family::stop_all();
        Ok(())
    }

    fn start(&mut self, workload: Workload) -> Result<()> {
        self.is_stopped = false;
        self.contents.take_inventory(&mut self.root, &workload.inventory)?;
        self.programs.start(workload, &mut self.spawner, &mut self.log)
    }

    fn check_workload(&self, workload: &Workload, environment: &Environment) -> Difference {
        let stale = || (self.spawner.environment != *environment).then(|| "its environment differs".into());
        self.programs
            .check(workload, environment)
            .or_else(stale)
            .or_else(|| self.programs.check_limits(&self.spawner))
            .or_else(|| self.contents.check_inventory(&workload.inventory))
    }

    fn activity(&self, sockets: Sockets) -> Activity {
        Activity {
            programs: self.programs.states(),
            sockets: if sockets == Sockets::Listed { listening() } else { Vec::new() },
            idle: family::processes().next().is_none(),
        }
    }
}

/// A socket stays in the network namespace where it was made, whoever connects it.
fn hand_out_socket(address: IpAddr, caller: &UnixStream) {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    match rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None) {
        Ok(socket) => drop(wire::answer_with(caller, &[socket.as_fd()])),
        failed => wire::answer(caller, &failed.map(drop).doing("make a socket")),
    }
}

fn listening() -> Vec<Socket> {
    let of_table = |table: &str| {
        let rows = std::fs::read(format!("/proc/net/{table}")).unwrap_or_default();
        String::from_utf8_lossy(&rows).lines().filter_map(|row| Socket::of_row(table, row)).collect::<Vec<_>>()
    };
    Socket::TABLES.into_iter().flat_map(of_table).collect()
}
