//! Who has the ports of the Engine's host.

use std::{
    io::ErrorKind,
    net::{TcpListener, UdpSocket},
};

use bollard::{models::PortSummaryTypeEnum, query_parameters::ListContainersOptions};
use reeve_backend::PlannedNode;
use reeve_blueprint::Port;

use crate::{Result, engine::Answer, lab::Lab};

#[derive(Default)]
pub(super) struct HostPorts {
    /// Those of running containers, each with the container's name unless it is the environment's own.
    published: Vec<(Port, Option<String>)>,
    /// Only then can other programs be found out, by trying the port.
    is_this_host: bool,
}

impl HostPorts {
    pub(super) async fn of(lab: &Lab, planned: &[PlannedNode]) -> Result<Self> {
        if planned.iter().filter_map(|it| it.runtime()?.network.as_ref()).all(|it| it.published_ports.is_empty()) {
            return Ok(Self::default());
        }
        let running = lab.docker().list_containers(None::<ListContainersOptions>).await.doing("list containers")?;
        let published = running.iter().flat_map(|container| {
            let name = container.names.iter().flatten().next().map_or("", |name| name.trim_start_matches('/'));
            container.ports.iter().flatten().filter_map(move |it| {
                let (udp, host_address) = (it.typ == Some(PortSummaryTypeEnum::UDP), it.ip.as_ref()?.parse().ok()?);
                let port = Port { udp, host_address, host_port: it.public_port, node_port: it.private_port };
                Some((port, (!lab.owns(&container.labels)).then(|| name.to_owned())))
            })
        });
        Ok(Self { published: published.collect(), is_this_host: lab.engine.host.starts_with("unix://") })
    }

    /// Completes "the host's port 80 …", if it cannot be had.
    pub(super) fn obstacle(&self, port: &Port) -> Option<String> {
        if let Some((_, holder)) = self.published.iter().find(|(other, _)| other.clashes_with(port)) {
            return holder.as_ref().map(|name| format!("is taken by the container {name}"));
        }
        let address = (port.host_address, port.host_port.filter(|_| self.is_this_host)?);
        let refusal = if port.udp { UdpSocket::bind(address).err() } else { TcpListener::bind(address).err() };
        (refusal?.kind() == ErrorKind::AddrInUse).then(|| "is taken by another program".into())
    }
}
