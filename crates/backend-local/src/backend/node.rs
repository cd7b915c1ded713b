//! Building, starting and looking at a node.

use std::{
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Error, Instance, Interface, Observed, Presence, ProcessState, Progress, Realized, Service};
use reeve_contracts::{Address, Observation, ObservationStrength, ObservedValue, VerificationScope::Configuration};
use tokio::time::{Instant, sleep};

use super::{AT_ONCE, across_instances, after_effects, presence, with_nft};
use crate::{
    client::Client,
    design::{Listener, NodeDesign},
    fault::{Fault, Result},
    protocol::{
        Activity, Call, Difference, Failure, Identities, NodeCall, NodeSight, NodeSpec, Placement, Socket, Sockets,
        WorkloadSight,
    },
    target::{SUBSTRATE, System},
};

const LISTENER_PATIENCE: Duration = Duration::from_secs(60);
/// With no listener to wait for, a new process is watched for this long before it counts as running.
const PROBATION: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A wait that is over sooner is not worth a progress note.
const NOTEWORTHY: Duration = Duration::from_secs(1);
const STDERR_LINES: usize = 10;

impl NodeDesign {
    fn spec(&self, instance: &NodeSpec) -> Result<NodeSpec> {
        Ok(NodeSpec { rules: with_nft(self.rules.clone())?, ..instance.clone() })
    }

    fn own_identities(&self) -> Placement {
        let identities = Some(&self.identities).filter(|identities| **identities != Identities::default());
        identities.cloned().map_or(Placement::Nothing, Placement::Identities)
    }
}

pub(super) async fn build(client: &Client, resource: &Address, design: &NodeDesign) -> Result<()> {
    let keep = design.instances.iter().map(|spec| spec.instance.clone()).collect();
    client.call::<()>(Call::DeleteNodes { resource: resource.clone(), keep }).await?;
    let environment =
        NodeCall::SetEnvironment { environment: design.environment.clone(), secrets: design.secrets.clone() };
    let identities = NodeCall::Place(resource.clone(), design.own_identities());
    let build_one = async |spec: &NodeSpec| {
        client.call::<()>(Call::PutNode(design.spec(spec)?)).await?;
        client.ask::<()>(&spec.instance, &environment).await?;
        client.ask::<Option<Failure>>(&spec.instance, &identities).await.map(drop)
    };
    let building: Vec<_> = design.instances.iter().map(build_one).collect();
    stream::iter(building).buffer_unordered(AT_ONCE).try_collect().await
}

/// Returns what is seen once the node is ready, and never what was merely asked for.
pub(super) async fn start(client: &Client, design: &NodeDesign, progress: &Progress) -> Result<Realized, Error> {
    let call = NodeCall::Start(design.workload.clone());
    for spec in &design.instances {
        client.ask::<()>(&spec.instance, &call).await.map_err(after_effects)?;
    }
    if !design.workload.programs.is_empty() || !design.listeners.is_empty() {
        let started = Instant::now();
        for spec in &design.instances {
            await_ready(client, &spec.instance, &design.listeners, started, progress).await?;
        }
    }
    match observe(client, design).await.presence {
        Presence::Present(realized) => Ok(realized),
        Presence::Absent => Err(Error::failed("the node ended as soon as it had started")),
        Presence::Different(how) | Presence::Unknown(how) => {
            Err(Error::failed(format!("the node is not ready: {how}")))
        }
    }
}

async fn await_ready(
    client: &Client,
    instance: &str,
    listeners: &[Listener],
    started: Instant,
    progress: &Progress,
) -> Result<(), Error> {
    let fail = |message| Error::failed(message).with_hint(format!("see what it wrote with `reeve logs {instance}`"));
    let call = NodeCall::Activity(if listeners.is_empty() { Sockets::Skipped } else { Sockets::Listed });
    let (mut pause, mut announced) = (FIRST_PAUSE, None);
    loop {
        let Activity { programs, sockets, idle } = client.ask(instance, &call).await.map_err(after_effects)?;
        if let Some((name, failure)) = programs.iter().find_map(|it| Some((&it.name, it.failure.as_ref()?))) {
            return Err(fail(describe(&format!("the process `{name}`"), instance, failure)));
        }
        let on_probation = listeners.is_empty() && started.elapsed() < PROBATION;
        match listeners.iter().find(|listener| !listener.is_among(&sockets)) {
            None if on_probation && programs.iter().any(|it| it.fresh && it.exit.is_none()) => {}
            None => return Ok(()),
            Some(listener) if idle => {
                return Err(fail(format!(
                    "every process of `{instance}` ended before anything listened on {listener}"
                )));
            }
            Some(listener) if started.elapsed() >= LISTENER_PATIENCE => {
                let open = open_ports(&sockets);
                return Err(fail(format!(
                    "after {LISTENER_PATIENCE:?} nothing in `{instance}` listens on {listener}{open}"
                )));
            }
            Some(listener) if started.elapsed() >= NOTEWORTHY && announced.replace(listener) != Some(listener) => {
                progress.waiting(format!("for {} to listen on {listener}", listener.name));
            }
            Some(_) => {}
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 5 / 4);
    }
}

/// What is listened on instead, which is often the whole explanation.
fn open_ports(sockets: &[Socket]) -> String {
    let open = sockets.iter().filter_map(|socket| match *socket {
        Socket::Tcp(address, port) | Socket::Udp(address, port) => Some(SocketAddr::new(address, port).to_string()),
        Socket::Unix(_) => None,
    });
    let open: Vec<_> = open.collect::<BTreeSet<_>>().into_iter().take(8).collect();
    if open.is_empty() { String::new() } else { format!(", but on {}", open.join(", ")) }
}

/// Says how a process ended, with its last words, which must not be able to drive a terminal.
pub(super) fn describe(process: &str, instance: &str, Failure { exit, stderr }: &Failure) -> String {
    let stderr = String::from_utf8_lossy(stderr).replace(|letter: char| letter.is_control() && letter != '\n', " ");
    let lines: Vec<_> = stderr.trim_end().lines().collect();
    let last: String =
        lines[lines.len().saturating_sub(STDERR_LINES)..].iter().map(|line| format!("\n  {line}")).collect();
    format!(
        "{process} {} in `{instance}`{}{last}",
        reeve_backend::Exit::from(*exit),
        if last.is_empty() { "" } else { ":" }
    )
}

pub(super) async fn observe(client: &Client, design: &NodeDesign) -> Observed {
    let (mut seen, mut instances, mut os_release) = (Vec::new(), Vec::new(), String::new());
    for spec in &design.instances {
        let difference = look(client, design, spec).await.map(|sight| {
            instances.push(sight.instance);
            os_release = sight.os_release;
            sight.difference
        });
        seen.push((spec.instance.as_str(), difference));
    }
    let mut observed = Observed::from(presence(across_instances(seen), || evidence(design, &os_release)));
    observed.instances = instances;
    observed
}

struct Sight {
    instance: Instance,
    difference: Difference,
    os_release: String,
}

async fn look(client: &Client, design: &NodeDesign, spec: &NodeSpec) -> Result<Sight> {
    let outside: NodeSight = client.call(Call::CheckNode(design.spec(spec)?)).await?;
    let sockets =
        if design.listeners.is_empty() && design.services.is_empty() { Sockets::Skipped } else { Sockets::Listed };
    let call = NodeCall::CheckWorkload(design.workload.clone(), design.environment.clone(), sockets);
    let WorkloadSight { difference, mut activity, os_release } = client.ask(&spec.instance, &call).await?;
    // A socket outlives the address that it was bound to, and nothing can reach it then.
    let is_own = |bound: &IpAddr| outside.addresses.iter().any(|(_, own)| *own == bound.to_canonical());
    activity.sockets.retain(|socket| match socket {
        Socket::Tcp(bound, _) => is_own(bound) || bound.to_canonical().is_loopback() || bound.is_unspecified(),
        Socket::Udp(..) | Socket::Unix(_) => true,
    });
    let identities =
        match client.ask(&spec.instance, &NodeCall::Check(spec.resource.clone(), design.own_identities())).await {
            Err(Fault::Absent(_)) => Some("its users have not been made".to_owned()),
            checked => checked?,
        };
    let closed = design.listeners.iter().find(|listener| !listener.is_among(&activity.sockets));
    let difference = outside
        .difference
        .or(identities)
        .or(difference)
        .or(closed.map(|it| format!("{} does not listen on {it}", it.name)));

    let mut instance = Instance::new(&spec.instance);
    instance.interfaces =
        outside.addresses.into_iter().map(|(network, address)| Interface::new(network, address)).collect();
    let service = |it: &Listener| Some(Service::new(&it.name, it.port()?, it.is_among(&activity.sockets)));
    instance.services = design.services.iter().filter_map(service).collect();
    let processes =
        activity.programs.iter().map(|it| ProcessState::new(&it.name, it.exit.map(Into::into), it.restarts));
    instance.processes = processes.collect();
    Ok(Sight { instance, difference, os_release })
}

/// What a look that found no difference has shown.
fn evidence(design: &NodeDesign, os_release: &str) -> Realized {
    let inside = |concern| Observation::new(concern, Configuration, ObservationStrength::GuestObserved);
    let System { distribution, version } = System::read(os_release);
    let system = ObservedValue::OperatingSystem { family: "linux".into(), distribution, version };
    let substrate = Observation::new("compute-substrate", Configuration, ObservationStrength::DaemonObserved);
    let valued = [
        inside("operating-system").with_value(system),
        substrate.with_value(ObservedValue::ComputeSubstrate(SUBSTRATE.into())),
    ];
    Realized::observed(design.concerns.iter().copied().map(inside).chain(valued).collect())
}
