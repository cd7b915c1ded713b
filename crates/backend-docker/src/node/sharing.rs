//! A node in the network namespace of another.

use bollard::models::{ContainerCreateBody, HostConfig};
use reeve_backend::Error;

use super::keeper::{is_lodger, keeper_name};
use crate::{
    Difference, Result,
    engine::Answer,
    lab::{Container, Lab},
};

/// The container whose namespace the owner is in: its own, or its keeper.
async fn holder(lab: &Lab, owner: &str) -> Result<Option<Container>> {
    match lab.container(owner).await? {
        Some(container) if is_lodger(&container) => lab.container(&keeper_name(owner)).await,
        own => Ok(own),
    }
}

fn mode_of(holder: &Container) -> String {
    format!("container:{}", holder.id())
}

/// The Engine gives it the holder's names and name servers, and refuses any of its own.
pub(super) async fn join(lab: &Lab, owner: &str, body: ContainerCreateBody) -> Result<ContainerCreateBody> {
    let holder =
        holder(lab, owner).await?.ok_or_else(|| Error::failed(format!("the container of `{owner}` is gone")))?;
    let (network_mode, rest) = (Some(mode_of(&holder)), body.host_config.unwrap_or_default());
    let host = HostConfig { network_mode, dns: None, dns_options: None, dns_search: None, ..rest };
    Ok(ContainerCreateBody { host_config: Some(host), domainname: None, ..body })
}

/// Whether the container that it joined is no more. It can then never start again, and counts as gone itself.
pub(super) async fn is_orphan(lab: &Lab, owner: &str, container: &Container) -> Result<bool> {
    let mode = container.0.host_config.as_ref().and_then(|host| host.network_mode.clone());
    Ok(holder(lab, owner).await?.is_none_or(|holder| Some(mode_of(&holder)) != mode))
}

/// A holder that starts again has a new namespace, and leaves this container in the old one.
pub(super) async fn difference(lab: &Lab, owner: &str, container: &Container) -> Result<Difference> {
    // The Engine writes a time without its trailing zeros, so it sorts only without the zone.
    let start = |it: &Container| it.state().started_at.map(|time| time.trim_end_matches('Z').to_owned());
    let is_shared = holder(lab, owner).await?.is_some_and(|it| it.is_running() && start(&it) < start(container));
    Ok((!is_shared).then(|| format!("it has lost the network namespace of `{owner}`")))
}

/// Starts the container again if it runs in an old namespace.
pub(super) async fn rejoin(lab: &Lab, owner: &str, name: &str, container: Container) -> Result<Container> {
    if !container.is_running() || difference(lab, owner, &container).await?.is_none() {
        return Ok(container);
    }
    lab.docker().restart_container(container.id(), None).await.doing(format!("restart {name}"))?;
    lab.again(name).await
}
