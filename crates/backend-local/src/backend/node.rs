//! Building, starting and looking at a node.

use std::net::IpAddr;

use futures_util::{StreamExt, TryStreamExt, stream};
use reeve_backend::{Error, Instance, Interface, Observed, Progress, Realized};
use reeve_blueprint::{InstanceDesign, NodeDesign, Port, await_ready, start_result};
use reeve_contracts::Address;
use tokio::time::Instant;

use super::{AT_ONCE, across_instances, after_effects, presence, with_nft};
use crate::{
    client::Client,
    design::Part,
    fault::{Fault, Result},
    protocol::{Call, Difference, Failure, NodeCall, NodeSight, NodeSpec, Socket, Sockets, WorkloadSight},
    target::configured_concerns,
};

fn spec_of(design: &NodeDesign, part: &Part, instance: &InstanceDesign) -> Result<NodeSpec> {
    let InstanceDesign { name, shape, links, mut view, .. } = instance.clone();
    let cut = links.iter().map(|link| link.network.clone()).filter(|network| instance.is_cut_from(network)).collect();
    let (resource, node, rules) = (design.resource.clone(), design.name.clone(), with_nft(design.rules.clone())?);
    view.networks.extend(part.shared_networks.iter().cloned());
    let is_first = design.instances.first().is_some_and(|first| first.name == name);
    let (confinement, ports) = (part.confinement.clone(), if is_first { part.ports.clone() } else { Vec::new() });
    Ok(NodeSpec {
        resource,
        node,
        instance: name,
        shape,
        links,
        cut,
        view,
        rules,
        confinement,
        limits: part.limits,
        ports,
    })
}

pub(super) async fn build(client: &Client, resource: &Address, design: &NodeDesign, part: &Part) -> Result<()> {
    let keep = design.instances.iter().map(|spec| spec.name.clone()).collect();
    client.call::<()>(Call::DeleteNodes { resource: resource.clone(), keep }).await?;
    let environment =
        NodeCall::SetEnvironment { environment: design.environment.clone(), secrets: design.secrets.clone() };
    let identities = NodeCall::Place(resource.clone(), design.own_identities());
    let resolver = NodeCall::SetResolver(part.resolver.clone());
    let build_one = async |spec: &InstanceDesign| {
        client.call::<()>(Call::PutNode(spec_of(design, part, spec)?)).await?;
        client.ask::<()>(&spec.name, &environment).await?;
        client.ask::<()>(&spec.name, &resolver).await?;
        client.ask::<Option<Failure>>(&spec.name, &identities).await?;
        deliver(client, design, spec).await
    };
    let building: Vec<_> = design.instances.iter().map(build_one).collect();
    stream::iter(building).buffer_unordered(AT_ONCE).try_collect().await
}

/// A node gets its generated files while it is empty, and they get their owners once its accounts are there.
async fn deliver(client: &Client, design: &NodeDesign, spec: &InstanceDesign) -> Result<()> {
    if design.deliveries.is_empty() {
        return Ok(());
    }
    client.ask(&spec.name, &NodeCall::Deliver(design.deliveries.clone())).await
}

pub(super) async fn start(
    client: &Client,
    design: &NodeDesign,
    part: &Part,
    progress: &Progress,
) -> Result<Realized, Error> {
    for spec in &design.instances {
        deliver(client, design, spec).await.map_err(after_effects)?;
        let call = if spec.down.is_stopped { NodeCall::Stop } else { NodeCall::Start };
        let call = call(design.workload_of(spec).into_owned());
        client.ask::<()>(&spec.name, &call).await.map_err(after_effects)?;
    }
    if !design.workload.programs.is_empty() || !design.listeners.is_empty() {
        let started = Instant::now();
        let call = NodeCall::Activity(if design.listeners.is_empty() { Sockets::Skipped } else { Sockets::Listed });
        for spec in design.running() {
            let look = || async { client.ask(&spec.name, &call).await.map_err(after_effects) };
            await_ready(&spec.name, &design.listeners, started, progress, look).await?;
        }
    }
    start_result(observe(client, design, part).await)
}

pub(super) async fn observe(client: &Client, design: &NodeDesign, part: &Part) -> Observed {
    let (mut seen, mut instances, mut os_release) = (Vec::new(), Vec::new(), String::new());
    for spec in &design.instances {
        let difference = look(client, design, part, spec).await.map(|sight| {
            instances.push(sight.instance);
            os_release = sight.os_release;
            sight.difference
        });
        seen.push((spec.name.as_str(), difference));
    }
    let evidence = || design.evidence(configured_concerns(), Some(&os_release));
    let mut observed = Observed::from(presence(across_instances(seen), evidence));
    observed.instances = instances;
    observed
}

struct Sight {
    instance: Instance,
    difference: Difference,
    os_release: String,
}

async fn look(client: &Client, design: &NodeDesign, part: &Part, spec: &InstanceDesign) -> Result<Sight> {
    let outside: NodeSight = client.call(Call::CheckNode(spec_of(design, part, spec)?)).await?;
    let sockets = if design.has_sockets() { Sockets::Listed } else { Sockets::Skipped };
    let call = NodeCall::CheckWorkload(design.workload_of(spec).into_owned(), design.environment.clone(), sockets);
    let WorkloadSight { difference, mut activity, os_release, is_stopped } = client.ask(&spec.name, &call).await?;
    // A socket outlives the address that it was bound to, and nothing can reach it then.
    let is_own = |bound: &IpAddr| outside.addresses.iter().any(|(_, own)| *own == bound.to_canonical());
    activity.sockets.retain(|socket| match socket {
        Socket::Tcp(bound, _) => is_own(bound) || bound.to_canonical().is_loopback() || bound.is_unspecified(),
        Socket::Udp(..) | Socket::Unix(_) => true,
    });
    let identities =
        match client.ask(&spec.name, &NodeCall::Check(design.resource.clone(), design.own_identities())).await {
            Err(Fault::Absent(_)) => Some("its users have not been made".to_owned()),
            checked => checked?,
        };
    let resolver = match part.resolver.as_str() {
        "" => None,
        text => client.ask::<Difference>(&spec.name, &NodeCall::CheckResolver(text.into())).await?,
    };
    let delivered = match &design.deliveries[..] {
        [] => None,
        all => client.ask(&spec.name, &NodeCall::CheckDeliveries(all.to_vec())).await?,
    };
    let astray = match (spec.down.is_stopped, is_stopped) {
        (true, _) if !is_stopped || !activity.idle => Some("it runs, and is meant to be stopped".to_owned()),
        (false, true) => Some("it is stopped".to_owned()),
        _ => None,
    };
    let difference = outside
        .difference
        .or(astray)
        .or(identities)
        .or(delivered)
        .or(resolver)
        .or(difference)
        .or(activity.closed_listener(design.listeners_of(spec)));

    let mut instance = Instance::new(&spec.name);
    instance.interfaces =
        outside.addresses.into_iter().map(|(network, address)| Interface::new(network, address)).collect();
    instance.ports = outside.ports.iter().filter_map(Port::as_published).collect();
    activity.show_in(&mut instance, &design.services);
    Ok(Sight { instance, difference, os_release })
}
