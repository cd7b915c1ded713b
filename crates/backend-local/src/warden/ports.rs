//! The host's side of a published port.

use std::{io, net::SocketAddr, os::fd::OwnedFd};

use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use crate::protocol::Port;

/// Binds, and does not listen, so it also tells whether the port is free without letting anyone in.
pub(crate) fn bind(port: &Port) -> io::Result<OwnedFd> {
    let address = SocketAddr::new(port.host_address, port.host_port.unwrap_or(0));
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let kind = if port.udp { SocketType::DGRAM } else { SocketType::STREAM };
    let socket = net::socket_with(family, kind, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    // For TCP that only overlooks closed connections. For UDP it would share the port.
    sockopt::set_socket_reuseaddr(&socket, !port.udp)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    net::bind(&socket, &address)?;
    Ok(socket)
}
