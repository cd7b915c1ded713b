//! What a node runs, and how to tell that it is ready.

use std::{fmt, net::IpAddr};

use reeve_backend::{
    PlannedNode,
    model::{
        RuntimeConfiguration, ServicePort,
        runtime::{ActiveState, ListenerProtocol, Process, RestartPolicy, ServiceListener},
    },
};

use crate::{Launch, Restart, Socket};
use crate::{Shortfalls, given};

const MAIN: &str = "main";
const PROCESSES: &str = "runtime-processes";
const UNITS: &str = "runtime-service-manager-units";
const LISTENERS: &str = "service-listeners";

/// An image or a main process is all that a node starts. Its `processes` and units then only describe.
pub(crate) fn programs(
    runtime: &RuntimeConfiguration,
    has_image: bool,
    runs_image: bool,
    shortfalls: &mut Shortfalls<'_>,
) -> Vec<Launch> {
    let container = runtime.container.as_deref();
    let (entrypoint, command) = container.map_or((&[][..], &[][..]), |it| (&it.entrypoint[..], &it.command[..]));
    let parts = [("runtime-container-entrypoint", entrypoint), ("runtime-container-command", command)];
    let main: Vec<_> = parts.iter().filter(|(_, words)| !words.is_empty()).map(|(concern, _)| *concern).collect();
    if !has_image && main.is_empty() {
        let mut programs: Vec<_> =
            runtime.processes.iter().enumerate().filter_map(|it| process(it, shortfalls)).collect();
        programs.extend(units(runtime, shortfalls));
        return programs;
    }
    let starter = if has_image { "the image" } else { "the main process" };
    let only_main =
        runtime.processes.len() == usize::from(main_process(runtime).is_some() && (runs_image || !has_image));
    let described = [(PROCESSES, only_main), (UNITS, runtime.service_manager_units.is_empty())];
    for (concern, _) in described.into_iter().filter(|(_, is_empty)| !is_empty) {
        shortfalls.disclose(concern, format!("these are for {starter} to start, and are not looked for"));
    }
    if has_image {
        if !runs_image {
            main.iter().for_each(|concern| shortfalls.disclose(concern, "it is a program of the image's"));
        }
        return Vec::new();
    }
    let argv = main_command(entrypoint, command).map(|parts| parts.concat());
    let launch = launch(MAIN, argv, main[0], shortfalls);
    Vec::from_iter(launch.map(|launch| match main_process(runtime) {
        Some(authored) => as_authored(authored, launch),
        None => launch,
    }))
}

/// The entry that gives the main process its user and its directory, for which `container` has no field.
pub fn main_process(runtime: &RuntimeConfiguration) -> Option<&Process> {
    runtime.processes.iter().find(|process| process.name == MAIN && process.command.is_empty())
}

fn as_authored(authored: &Process, launch: Launch) -> Launch {
    let (user, group, directory) = (given(&authored.user), given(&authored.group), given(&authored.working_directory));
    Launch { user, group, directory, ..launch }
}

/// The processes that are started for a node, and not by its image.
pub fn started_programs(planned: &PlannedNode) -> Vec<Launch> {
    let (has_image, unheard) = (planned.node.source.is_some(), &mut Vec::new());
    let started = |runtime| programs(runtime, has_image, has_image, &mut Shortfalls::new(&planned.address, unheard));
    planned.runtime().map(started).unwrap_or_default()
}

/// The entrypoint and the command that a node gives its image. Either is empty if the image's own is to apply.
pub fn image_command(planned: &PlannedNode, shortfalls: &mut Shortfalls<'_>) -> [Vec<String>; 2] {
    let container = planned.runtime().and_then(|it| it.container.as_deref()).filter(|_| planned.node.source.is_some());
    let Some(container) = container else { return Default::default() };
    main_command(&container.entrypoint, &container.command).unwrap_or_else(|| {
        shortfalls.refuse("runtime-container-command", "the entrypoint or the command has an open quote");
        Default::default()
    })
}

/// The words of an entrypoint and those of its command, unless a quote is left open.
fn main_command(entrypoint: &[String], command: &[String]) -> Option<[Vec<String>; 2]> {
    let entrypoint = words(entrypoint)?;
    // After `sh -c`, one string is one script.
    let command = if entrypoint.last().is_some_and(|last| last == "-c") { command.to_vec() } else { words(command)? };
    Some([entrypoint, command])
}

/// A command of one string is split as a shell would split it, and no more: nothing in it is expanded.
fn words(command: &[String]) -> Option<Vec<String>> {
    if let [line] = command { shlex::split(line) } else { Some(command.to_vec()) }
}

fn launch(name: &str, argv: Option<Vec<String>>, concern: &str, shortfalls: &mut Shortfalls<'_>) -> Option<Launch> {
    let argv = argv.filter(|argv| !argv.is_empty() && argv.iter().all(|word| !word.contains('\0')));
    if argv.is_none() {
        shortfalls.refuse(concern, format!("the command of {name:?} is blank, or has an open quote or a NUL"));
    }
    Some(Launch { name: name.to_owned(), argv: argv?, ..Launch::default() })
}

pub(crate) fn is_started(process: &Process) -> bool {
    !process.command.is_empty() && process.parent_pid.is_none()
}

fn process((index, authored): (usize, &Process), shortfalls: &mut Shortfalls<'_>) -> Option<Launch> {
    let name = given(&authored.name).unwrap_or_else(|| format!("process-{}", index + 1));
    if !is_started(authored) {
        shortfalls.disclose(PROCESSES, format!("{name:?} has a parent or no command, and is not looked for"));
        return None;
    }
    if authored.pid.is_some() {
        shortfalls.disclose(PROCESSES, format!("{name:?} gets whatever pid is next"));
    }
    Some(as_authored(authored, launch(&name, words(&authored.command), PROCESSES, shortfalls)?))
}

fn units(runtime: &RuntimeConfiguration, shortfalls: &mut Shortfalls<'_>) -> Vec<Launch> {
    if !runtime.service_manager_units.is_empty() {
        shortfalls.disclose(UNITS, "no service manager runs; each active unit's `exec_start` is run as a process");
    }
    let active = runtime.service_manager_units.iter().filter(|unit| unit.active_state == ActiveState::Active);
    let commands = active.filter_map(|unit| Some((unit, given(&unit.exec_start.as_ref()?.command)?)));
    commands.filter_map(|(unit, command)| launch(&unit.unit_name, shlex::split(&command), UNITS, shortfalls)).collect()
}

pub(crate) fn restart(runtime: &RuntimeConfiguration) -> Restart {
    match runtime.operational_policy.as_ref().and_then(|policy| policy.restart.value()) {
        Some(RestartPolicy::Always | RestartPolicy::UnlessStopped) => Restart::Always,
        Some(RestartPolicy::OnFailure) => Restart::OnFailure,
        _ => Restart::No,
    }
}

pub(crate) fn listeners(
    runtime: &RuntimeConfiguration,
    may_listen: bool,
    shortfalls: &mut Shortfalls<'_>,
) -> Vec<Listener> {
    let mut listeners = Vec::new();
    for authored in &runtime.service_listeners {
        let name = &authored.service_listener_id;
        match Listener::of(authored) {
            _ if !may_listen => shortfalls.disclose(LISTENERS, format!("nothing is started that could open `{name}`")),
            None => shortfalls.disclose(LISTENERS, format!("`{name}` is not TCP, UDP or a Unix socket")),
            Some(listener) => listeners.push(listener),
        }
        if authored.readiness.as_ref().is_some_and(|it| !it.probe.is_empty() || !it.criteria.is_empty()) {
            shortfalls
                .disclose("readiness", format!("`{name}` is ready once it listens; its `readiness` is not tried"));
        }
    }
    listeners
}

/// A socket that is to be open.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listener {
    pub name: String,
    endpoint: Endpoint,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Endpoint {
    /// With no address, any will do.
    Tcp(Option<IpAddr>, u16),
    Udp(Option<IpAddr>, u16),
    Unix(String),
}

impl Listener {
    fn of(authored: &ServiceListener) -> Option<Self> {
        let address = if authored.address == "*" { Some(IpAddr::from([0; 4])) } else { authored.address.parse().ok() };
        let port = || authored.port.as_ref()?.value()?.try_into().ok();
        let endpoint = match authored.protocol.known()? {
            ListenerProtocol::Tcp => Endpoint::Tcp(address, port()?),
            ListenerProtocol::Udp => Endpoint::Udp(address, port()?),
            ListenerProtocol::Unix => Endpoint::Unix(authored.socket_path.clone()),
            _ => return None,
        };
        Some(Self { name: authored.service_listener_id.clone(), endpoint })
    }

    pub(crate) fn of_service(service: &ServicePort) -> Option<Self> {
        let endpoint = if service.protocol.eq_ignore_ascii_case("udp") { Endpoint::Udp } else { Endpoint::Tcp };
        Some(Self { name: service.name.clone(), endpoint: endpoint(None, service.port.value()?.try_into().ok()?) })
    }

    pub fn port(&self) -> Option<u16> {
        if let Endpoint::Tcp(_, port) | Endpoint::Udp(_, port) = self.endpoint { Some(port) } else { None }
    }

    /// A socket on every address serves any one of them.
    pub fn is_among(&self, sockets: &[Socket]) -> bool {
        sockets.iter().any(|socket| match (&self.endpoint, socket) {
            (Endpoint::Tcp(wanted, port), Socket::Tcp(address, bound))
            | (Endpoint::Udp(wanted, port), Socket::Udp(address, bound)) => {
                port == bound && (address.is_unspecified() || wanted.is_none_or(|wanted| wanted == *address))
            }
            (Endpoint::Unix(path), Socket::Unix(bound)) => path == bound,
            _ => false,
        })
    }
}

/// Where it listens.
impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.endpoint {
            Endpoint::Tcp(Some(address), port) | Endpoint::Udp(Some(address), port) => {
                write!(f, "{}", std::net::SocketAddr::new(*address, *port))
            }
            Endpoint::Tcp(None, port) | Endpoint::Udp(None, port) => write!(f, "{port}"),
            Endpoint::Unix(path) => f.write_str(path),
        }
    }
}
