//! Commands that a caller runs in the node. Their pipes go to the caller, so no output passes through the init.

use std::{
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    time::{Duration, Instant},
};

use rustix::process::Pid;

use super::{
    family::{self, Family},
    spawn::{Input, Life, Spawner},
};
use crate::{
    protocol::{Exit, Launch, wire},
    wait,
};

#[derive(Default)]
pub(super) struct Commands(Vec<Running>);

struct Running {
    pid: Pid,
    family: Family,
    deadline: Option<Instant>,
    caller: UnixStream,
}

impl Commands {
    pub(super) fn run(
        &mut self,
        launch: &Launch,
        timeout: Option<Duration>,
        input: Input,
        caller: UnixStream,
        spawner: &mut Spawner,
    ) {
        let child = match spawner.spawn(launch, input) {
            Ok(child) => child,
            Err(fault) => return wire::answer::<()>(caller, &Err(fault)),
        };
        let pipes: Vec<_> = child.stdin.iter().chain([&child.stdout, &child.stderr]).map(AsFd::as_fd).collect();
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        match (wire::answer_with(&caller, &pipes), child.life) {
            (Err(_), _) => family::kill(&[child.family]),
            (Ok(()), Life::Ended(exit)) => wire::answer(caller, &Ok(exit)),
            (Ok(()), Life::Running(pid)) => self.0.push(Running { pid, family: child.family, deadline, caller }),
        }
    }

    /// A caller sends nothing more, so one that is readable has hung up.
    pub(super) fn callers(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.iter().map(|command| command.caller.as_fd())
    }

    pub(super) fn kill_abandoned(&mut self, ready: &mut impl Iterator<Item = bool>) {
        family::kill(&wait::take_ready(&mut self.0, ready).iter().map(|command| command.family).collect::<Vec<_>>());
    }

    /// What a command that ends by itself has left in the background runs on.
    pub(super) fn exited(&mut self, pid: Pid, exit: Exit) {
        self.0.extract_if(.., |command| command.pid == pid).for_each(|command| wire::answer(command.caller, &Ok(exit)));
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.0.iter().filter_map(|command| command.deadline).min()
    }

    pub(super) fn expire(&mut self) {
        let now = Instant::now();
        for command in self.0.extract_if(.., |command| command.deadline.is_some_and(|deadline| deadline <= now)) {
            family::kill(&[command.family]);
            wire::answer(command.caller, &Ok(Exit::TimedOut));
        }
    }
}
