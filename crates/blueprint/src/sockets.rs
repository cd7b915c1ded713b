//! A node's listening sockets, from the kernel's tables.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

const TCP_LISTEN: &str = "0A";
const UDP_UNCONNECTED: &str = "07";
const UNIX_ACCEPTING: &str = "00010000";
const UNIX_DATAGRAM: &str = "0002";

/// A socket that accepts connections or datagrams.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Socket {
    Tcp(IpAddr, u16),
    Udp(IpAddr, u16),
    Unix(String),
}

impl Socket {
    /// The files of `/proc/net` that list sockets.
    pub const TABLES: [&str; 5] = ["tcp", "tcp6", "udp", "udp6", "unix"];

    /// The socket on one line of one of the [`TABLES`](Self::TABLES), if it listens.
    pub fn of_row(table: &str, row: &str) -> Option<Self> {
        match (table, &row.split_whitespace().collect::<Vec<_>>()[..]) {
            ("tcp" | "tcp6", [_, local, _, TCP_LISTEN, ..]) => endpoint(local).map(|(ip, port)| Self::Tcp(ip, port)),
            ("udp" | "udp6", [_, local, _, UDP_UNCONNECTED, ..]) => {
                endpoint(local).map(|(ip, port)| Self::Udp(ip, port))
            }
            ("unix", [_, _, _, UNIX_ACCEPTING, _, _, _, path @ ..] | [_, _, _, _, UNIX_DATAGRAM, _, _, path @ ..]) => {
                Some(Self::Unix(path.join(" ")))
            }
            _ => None,
        }
    }
}

/// The address is in words of four bytes, each printed as a number in the machine's byte order.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let printed = hex::decode(address).ok()?;
    let bytes: Vec<u8> =
        printed.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()).collect();
    let address =
        <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some((address.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
