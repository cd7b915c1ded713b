//! Tells those who watch an environment that something in it may have changed.

use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    event::{EventfdFlags, eventfd},
    net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType, netlink},
};

use crate::{
    fault::{Context, Result},
    protocol::wire,
};

/// What the supervisor and every init ring. Rings merge, and ringing never waits.
#[derive(Clone, Copy)]
pub(crate) struct Bell<'a>(pub(crate) BorrowedFd<'a>);

impl Bell<'_> {
    pub(crate) fn ring(self) {
        let _ = rustix::io::write(self.0, &1u64.to_ne_bytes());
    }
}

pub(super) struct Alarm {
    bell: OwnedFd,
    watchers: Vec<UnixStream>,
    /// The kernel's news of the router's links, addresses and rules. It is asked for only while someone watches.
    news: Vec<OwnedFd>,
}

impl Alarm {
    pub(super) fn new() -> Result<Self> {
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).doing("make the nodes' bell")?;
        Ok(Self { bell, watchers: Vec::new(), news: Vec::new() })
    }

    pub(super) fn bell(&self) -> Bell<'_> {
        Bell(self.bell.as_fd())
    }

    pub(super) fn enlist(&mut self, watcher: UnixStream) {
        if self.news.is_empty() {
            let links = (libc::RTMGRP_LINK | libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR).cast_unsigned();
            let rules = 1 << (libc::NFNLGRP_NFTABLES - 1);
            // What this kernel will not tell is left to the looks that need no hint.
            self.news
                .extend([subscribe(None, links), subscribe(Some(netlink::NETFILTER), rules)].into_iter().flatten());
        }
        wire::answer(&watcher, &Ok(()));
        self.watchers.push(watcher);
    }

    /// A watcher says nothing, so it is readable only once it has gone.
    pub(super) fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.watchers.iter().map(AsFd::as_fd).chain(self.news.iter().chain([&self.bell]).map(AsFd::as_fd))
    }

    /// Takes in what has happened, given which of the [`descriptors`](Self::descriptors) are readable.
    pub(super) fn relay(&mut self, ready: &mut impl Iterator<Item = bool>) {
        self.watchers.retain(|_| ready.next() != Some(true));
        if ready.take(self.news.len() + 1).filter(|is_ready| *is_ready).count() > 0 {
            let _ = rustix::io::read(&self.bell, &mut [0; 8]);
            for socket in &self.news {
                while net::recv(socket, &mut [0; 1], RecvFlags::DONTWAIT).is_ok() {}
            }
            // A watcher whose buffer is full has hints enough.
            for watcher in &self.watchers {
                let _ = net::send(watcher, &[0], SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
            }
        }
        if self.watchers.is_empty() {
            self.news.clear();
        }
    }
}

fn subscribe(protocol: Option<Protocol>, groups: u32) -> io::Result<OwnedFd> {
    let socket = net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    net::bind(&socket, &netlink::SocketAddrNetlink::new(0, groups))?;
    Ok(socket)
}
