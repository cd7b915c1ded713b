//! `reeve forward`: a port on this host that leads to one in a node.

use std::{net::SocketAddr, num::NonZeroU16, time::Duration};

use clap::Args;
use reeve_client::{Client, Error, wire::EnvironmentStatus};
use serde_json::json;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::{
    cli::{self, Place, Report},
    exit::{Exit, Failure, Outcome},
    patience::awaiting,
    terminal::{self, words::harmless},
};

/// How long to pause when the process is out of file descriptors, rather than spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, Args)]
pub(crate) struct Forward {
    /// A node or one instance of it, and a TCP port there
    #[arg(value_name = "NODE:PORT", value_parser = target)]
    target: Target,
    /// Where to listen: a port on loopback, or ADDRESS:PORT. Port 0 picks a free one
    #[arg(long, short, value_name = "[ADDRESS:]PORT", default_value = "0", value_parser = cli::address)]
    listen: SocketAddr,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Clone)]
struct Target {
    node: String,
    port: NonZeroU16,
}

fn target(text: &str) -> Result<Target, &'static str> {
    let (node, port) = text.split_once(':').filter(|(node, _)| !node.is_empty()).ok_or("write it as NODE:PORT")?;
    let port = port.parse().map_err(|_| "a port is 1 to 65535; --listen chooses the one on this host")?;
    Ok(Target { node: node.to_owned(), port })
}

pub(crate) async fn run(place: &Place, Forward { target, listen, report }: Forward) -> Outcome {
    let session = super::connect(place).await?;
    must_be_reachable(place, &session.client, &target.node).await?;
    let unable = |error| Failure::because(Exit::Unable, format!("cannot listen on {listen}"), &error);
    let listener = TcpListener::bind(listen).await.map_err(unable)?;
    let address = listener.local_addr().map_err(unable)?;
    report.format.print(&json!({ "address": address }), address)?;
    if !address.ip().is_loopback() {
        terminal::warn(format_args!("whoever can reach {address} reaches the node, with no token"));
    }
    terminal::say(format_args!("Forwarding {address} to {}:{}, until Ctrl-C.", harmless(&target.node), target.port));

    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((peer, _)) => _ = connections.spawn(pass_on(session.client.clone(), target.clone(), peer)),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(ended) = connections.join_next() => match ended {
                // The node may come back, and its program may yet listen.
                Ok(Err(Error::Refused { status, problem, .. })) if matches!(status.as_u16(), 404 | 429 | 502) => {
                    terminal::warn(harmless(&problem.detail));
                }
                Ok(Err(error)) => return Err(error.into()),
                _ => {}
            },
        }
    }
}

/// A trial connection would be one that the node's program sees, so this asks for the status instead.
async fn must_be_reachable(place: &Place, client: &Client, name: &str) -> Result<(), Failure> {
    let EnvironmentStatus { standing, nodes, .. } = awaiting("the backend to look", client.status()).await?;
    if !super::exec::has_terminals_and_ports(&standing) {
        return Err(Failure::new(Exit::Unable, "this backend cannot connect to a node's ports"));
    }
    let address = format!("provision.node.{name}");
    match nodes.iter().any(|node| node.name == name || node.status.address.as_str() == address) {
        true => Ok(()),
        false if nodes.is_empty() => Err(super::no_nodes(place)),
        false => Err(Failure::new(Exit::Refused, format!("there is no node `{name}`"))
            .with_hint(format!("`{}` lists them", place.command("status", "")))),
    }
}

/// Fails only if the port is not reached. How a connection ends is for its two ends to judge.
async fn pass_on(client: Client, Target { node, port }: Target, peer: TcpStream) -> Result<(), Error> {
    let _ = peer.set_nodelay(true);
    let _ = client.connect_to_port(&node, port.get()).await?.join(peer).await;
    Ok(())
}
