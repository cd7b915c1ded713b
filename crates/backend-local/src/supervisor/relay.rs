//! A published port: a process that has a socket of the host's, and passes what arrives there to a node.

use std::{
    collections::HashMap,
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, OwnedFd},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::{
    process::{self, PidfdFlags, Signal},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags},
};
use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    task::JoinHandle,
    time::{sleep, timeout},
};

use crate::{
    fault::{Context, Result},
    protocol::Port,
    sys, wait,
    warden::{Errand, Warden},
};

/// How long a node has to accept a connection.
const PATIENCE: Duration = Duration::from_secs(60);
/// Past this many UDP clients, the one that has been silent for longest is forgotten.
const MOST_CLIENTS: usize = 1024;
const DATAGRAM_BYTES: usize = 64 << 10;

/// Dropping it ends the process, and returns once the host's port is free.
pub(super) struct Relay {
    pub wanted: Port,
    /// The same, with the number that it got.
    pub bound: Port,
    pub target: SocketAddr,
    process: OwnedFd,
}

impl Relay {
    /// It reaches `target` from the current network namespace. `number` is for a port that was written without one.
    pub(super) fn start(warden: &Warden, wanted: &Port, number: Option<u16>, target: SocketAddr) -> Result<Self> {
        let port = Port { host_port: wanted.host_port.or(number), ..wanted.clone() };
        let socket = warden.fetch(&Errand::Bind(port.clone()), &[])?;
        let start = || {
            if !port.udp {
                rustix::net::listen(&socket, i32::MAX)?;
            }
            let host_port = SocketAddr::try_from(rustix::net::getsockname(&socket)?).ok().map(|bound| bound.port());
            let child = sys::fork(UnshareFlags::empty(), &[socket.as_fd()], || drop(run(&socket, port.udp, target)))?;
            let process = process::pidfd_open(child, PidfdFlags::empty())?;
            io::Result::Ok(Self { wanted: wanted.clone(), bound: Port { host_port, ..port }, target, process })
        };
        start().doing(format_args!("publish port {}", wanted.node_port))
    }

    pub(super) fn is_running(&self) -> bool {
        wait::readable([self.process.as_fd()], Some(Instant::now())) == [false]
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = process::pidfd_send_signal(&self.process, Signal::KILL);
        while wait::readable([self.process.as_fd()], None) != [true] {}
    }
}

fn run(socket: &OwnedFd, udp: bool, target: SocketAddr) -> io::Result<()> {
    let _ = rustix::thread::set_name(c"reeve-port");
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    let socket = socket.try_clone()?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if udp {
            datagrams(Arc::new(UdpSocket::from_std(socket.into())?), target).await
        } else {
            connections(TcpListener::from_std(socket.into())?, target).await
        }
    })
}

async fn connections(listener: TcpListener, target: SocketAddr) -> io::Result<()> {
    loop {
        match listener.accept().await {
            Ok((client, _)) => drop(tokio::spawn(pass_on(client, target))),
            // Out of descriptors, most likely, until a connection ends.
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn pass_on(mut client: TcpStream, target: SocketAddr) -> io::Result<()> {
    let mut node = timeout(PATIENCE, TcpStream::connect(target)).await??;
    client.set_nodelay(true).and(node.set_nodelay(true))?;
    tokio::io::copy_bidirectional(&mut client, &mut node).await.map(drop)
}

/// One UDP client, with a socket of its own towards the node, by which the answers are told apart.
struct Client {
    inward: Arc<UdpSocket>,
    heard: Instant,
    answers: JoinHandle<()>,
}

impl Client {
    fn new(host: Arc<UdpSocket>, address: SocketAddr, target: SocketAddr) -> io::Result<Self> {
        let any = if target.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let inward = std::net::UdpSocket::bind(SocketAddr::new(any, 0))?;
        inward.connect(target).and(inward.set_nonblocking(true))?;
        let inward = Arc::new(UdpSocket::from_std(inward)?);
        let from_node = Arc::clone(&inward);
        let answers = tokio::spawn(async move {
            let mut answer = Vec::with_capacity(DATAGRAM_BYTES);
            loop {
                answer.clear();
                if from_node.recv_buf(&mut answer).await.is_ok() {
                    let _ = host.send_to(&answer, address).await;
                }
            }
        });
        Ok(Self { inward, heard: Instant::now(), answers })
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.answers.abort();
    }
}

async fn datagrams(host: Arc<UdpSocket>, target: SocketAddr) -> io::Result<()> {
    let (mut clients, mut datagram) = (HashMap::<SocketAddr, Client>::new(), vec![0; DATAGRAM_BYTES]);
    loop {
        let Ok((length, address)) = host.recv_from(&mut datagram).await else { continue };
        if !clients.contains_key(&address) {
            let oldest = || clients.iter().min_by_key(|(_, client)| client.heard).map(|(address, _)| *address);
            if let Some(oldest) = (clients.len() >= MOST_CLIENTS).then(oldest).flatten() {
                clients.remove(&oldest);
            }
            clients.extend(Client::new(Arc::clone(&host), address, target).map(|client| (address, client)));
        }
        if let Some(client) = clients.get_mut(&address) {
            client.heard = Instant::now();
            // The first try may only report that an earlier datagram was refused.
            if client.inward.send(&datagram[..length]).await.is_err() {
                let _ = client.inward.send(&datagram[..length]).await;
            }
        }
    }
}
