//! Callers that follow the log. Each asks for the next part when it has room, so a slow one holds nothing up.

use std::{
    io::Read,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

use super::log::Log;
use crate::protocol::wire;

#[derive(Default)]
pub(super) struct Followers(Vec<Follower>);

struct Follower {
    caller: UnixStream,
    seen: u64,
    is_waiting: bool,
}

impl Followers {
    pub(super) fn add(&mut self, caller: UnixStream) {
        self.0.push(Follower { caller, seen: 0, is_waiting: true });
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.iter().map(|follower| follower.caller.as_fd())
    }

    /// One that is readable has asked for more, or has hung up.
    pub(super) fn listen(&mut self, ready: &mut impl Iterator<Item = bool>) {
        self.0.retain_mut(|follower| {
            let has_spoken = ready.next() == Some(true);
            follower.is_waiting |= has_spoken;
            !has_spoken || follower.caller.read_exact(&mut [0]).is_ok()
        });
    }

    pub(super) fn tell(&mut self, log: &Log) {
        for follower in self.0.iter_mut().filter(|follower| follower.is_waiting) {
            let news = log.news(&mut follower.seen);
            if !news.is_empty() {
                follower.is_waiting = false;
                wire::answer(&follower.caller, &Ok(news));
            }
        }
    }
}
