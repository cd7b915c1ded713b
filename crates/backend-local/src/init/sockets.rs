//! The node's listening sockets, from the kernel's tables.

use std::{fs, net::IpAddr};

use crate::protocol::Socket;

const TCP_LISTEN: &str = "0A";
const UDP_UNCONNECTED: &str = "07";
const UNIX_ACCEPTING: &str = "00010000";
const UNIX_DATAGRAM: &str = "0002";

pub(super) fn listening() -> Vec<Socket> {
    let tcp = ["tcp", "tcp6"].into_iter().flat_map(|table| bound(table, TCP_LISTEN));
    let udp = ["udp", "udp6"].into_iter().flat_map(|table| bound(table, UDP_UNCONNECTED));
    let unix = rows("unix", |fields| match fields {
        [_, _, _, UNIX_ACCEPTING, _, _, _, path @ ..] | [_, _, _, _, UNIX_DATAGRAM, _, _, path @ ..] => {
            Some(Socket::Unix(path.join(" ")))
        }
        _ => None,
    });
    let tcp = tcp.map(|(address, port)| Socket::Tcp(address, port));
    tcp.chain(udp.map(|(address, port)| Socket::Udp(address, port))).chain(unix).collect()
}

fn rows<T>(table: &str, read: impl Fn(&[&str]) -> Option<T>) -> Vec<T> {
    let bytes = fs::read(format!("/proc/net/{table}")).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().skip(1).filter_map(|line| read(&line.split_whitespace().collect::<Vec<_>>())).collect()
}

fn bound(table: &str, wanted: &str) -> Vec<(IpAddr, u16)> {
    rows(table, |fields| match fields {
        [_, local, _, state, ..] if *state == wanted => endpoint(local),
        _ => None,
    })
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
