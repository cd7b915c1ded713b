//! A connection to a node's port. The init makes the socket, and no byte passes through it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reeve_backend::Connection;
use tokio::net::{TcpSocket, TcpStream};

use super::Client;
use crate::{
    fault::{Context, Fault, Result},
    protocol::{Activity, NodeCall, Socket, Sockets},
};

impl Client {
    pub(crate) async fn connect_to_port(&self, instance: &str, port: u16) -> Result<Connection> {
        let mut stream = self.dial(instance, Ipv4Addr::LOCALHOST.into(), port).await?;
        // The socket table is slow to read, so it comes second.
        if stream.is_none() {
            let Activity { sockets, .. } = self.ask(instance, &NodeCall::Activity(Sockets::Listed)).await?;
            let bound = sockets.into_iter().find_map(|socket| match socket {
                Socket::Tcp(IpAddr::V6(Ipv6Addr::UNSPECIFIED), its) if its == port => Some(Ipv6Addr::LOCALHOST.into()),
                Socket::Tcp(address, its) if its == port => Some(address),
                _ => None,
            });
            if let Some(address) = bound {
                stream = self.dial(instance, address, port).await?;
            }
        }
        let stream = stream.ok_or_else(|| Fault::Failed(format!("nothing in `{instance}` listens on port {port}")))?;
        stream.set_nodelay(true).doing("set a connection up")?;
        let (reader, writer) = stream.into_split();
        Ok(Connection::new(reader, writer))
    }

    /// `None` if nothing accepts the connection.
    async fn dial(&self, instance: &str, address: IpAddr, port: u16) -> Result<Option<TcpStream>> {
        let mut connection = self.enter(instance, &NodeCall::Socket(address)).await?;
        connection.receive::<()>().await?;
        let socket = connection.passed.pop().ok_or("too many open files").doing("take a socket")?;
        Ok(TcpSocket::from_std_stream(socket.into()).connect((address, port).into()).await.ok())
    }
}
