//! The warden: the supervisor's parent, and the only part of an environment that stays on the host.
//!
//! It runs errands that need the user's own rights or the host's network, and undoes them when the supervisor ends,
//! however that happens. The supervisor in turn ends with its warden.

pub(crate) mod cgroups;
pub(crate) mod pasta;
pub(crate) mod ports;

use std::{
    fs,
    io::{self, Write},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    rc::Rc,
};

use rustix::{
    fs::{Mode, OFlags, ResolveFlags},
    process::{self, Pid, WaitOptions},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::{cgroups::Cgroups, pasta::Pasta};
use crate::{
    fault::{Context, Fault, Result},
    protocol::{Limits, Port, wire},
    sys,
};

/// Each answers `()` unless it says otherwise.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Errand {
    /// Answers each [`Limiter`](cgroups::Limiter) that is to be had.
    Limiters,
    /// With a pidfd of the node's init, which then is in a cgroup with these limits.
    Limit {
        node: u64,
        limits: Limits,
    },
    /// With the same pidfd. Answers whether all is as `Limit` left it.
    CheckLimits {
        node: u64,
    },
    /// Once the node's processes are gone.
    RemoveCgroup {
        node: u64,
    },
    /// Answers with the socket.
    Bind(Port),
    /// With the supervisor's root directory. Answers with what is at the path, which the nodes' ids may not reach.
    Find(String),
    /// With the router's network and user namespaces.
    StartPasta(PathBuf),
    /// Fails with its last words if it has ended.
    CheckPasta,
    StopPasta,
}

/// The supervisor's end of its line to the warden.
#[derive(Clone)]
pub(crate) struct Warden(Rc<UnixStream>);

impl Warden {
    pub(crate) fn new(line: UnixStream) -> Self {
        Self(Rc::new(line))
    }

    /// `T` is what [`Errand`] says that the errand answers.
    pub(crate) fn ask<T: DeserializeOwned>(&self, errand: &Errand, with: &[BorrowedFd<'_>]) -> Result<T> {
        self.exchange(errand, with)?.0
    }

    /// For an errand that answers with a descriptor.
    pub(crate) fn fetch(&self, errand: &Errand, with: &[BorrowedFd<'_>]) -> Result<OwnedFd> {
        let (answer, mut passed) = self.exchange::<()>(errand, with)?;
        answer.and_then(|()| passed.pop().ok_or_else(lost))
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        errand: &Errand,
        with: &[BorrowedFd<'_>],
    ) -> Result<(Result<T>, Vec<OwnedFd>)> {
        send(&self.0, errand, with).and_then(|()| receive(&self.0)).doing("reach the environment's warden")
    }
}

/// It says nothing unasked, so it is readable only once it has gone.
impl AsFd for Warden {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn lost() -> Fault {
    Fault::Failed("a descriptor was lost: too many files are open".into())
}

fn send(mut line: &UnixStream, message: &impl Serialize, with: &[BorrowedFd<'_>]) -> io::Result<()> {
    wire::send_descriptors(line, &[0], with)?;
    line.write_all(&wire::encode(message)?)
}

fn receive<T: DeserializeOwned>(line: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut passed = Vec::new();
    wire::receive_descriptors(line, &mut [0], &mut passed)?;
    Ok((wire::read(line)?, passed))
}

/// Runs errands in the environment's directory until the supervisor has ended, and then cleans up after it.
pub(crate) fn attend(line: &UnixStream, supervisor: Pid) {
    let _ = rustix::thread::set_name(c"reeve-warden");
    // At the host's shutdown it must outlast the supervisor.
    let _ = sys::block_only(&[libc::SIGTERM]);
    let mut errands = Errands { line, cgroups: Cgroups::find(), pasta: None };
    while receive(line).and_then(|(errand, passed)| errands.run(errand, &passed)).is_ok() {}
    drop(errands);
    let _ = process::kill_process(supervisor, process::Signal::KILL);
    let _ = process::waitpid(Some(supervisor), WaitOptions::empty());
    let _ = cgroups::sweep(Path::new("."));
}

struct Errands<'a> {
    line: &'a UnixStream,
    cgroups: Cgroups,
    pasta: Option<Pasta>,
}

impl Errands<'_> {
    fn run(&mut self, errand: Errand, passed: &[OwnedFd]) -> io::Result<()> {
        let line = self.line;
        let answer = |outcome: Result<()>| send(line, &outcome, &[]);
        let answer_with = |outcome: Result<OwnedFd>| match outcome {
            Ok(descriptor) => send(line, &Result::<()>::Ok(()), &[descriptor.as_fd()]),
            Err(fault) => answer(Err(fault)),
        };
        match (errand, passed) {
            (Errand::Limiters, _) => send(line, &Result::<_>::Ok(self.cgroups.limiters()), &[]),
            (Errand::Limit { node, limits }, [init]) => {
                answer(pid_of(init).and_then(|init| self.cgroups.limit(node, init, limits)))
            }
            (Errand::CheckLimits { node }, [init]) => {
                send(line, &pid_of(init).map(|init| self.cgroups.holds(node, init)), &[])
            }
            (Errand::RemoveCgroup { node }, _) => answer(self.cgroups.remove(node)),
            (Errand::Bind(port), _) => {
                let (address, number) = (port.host_address, port.host_port.unwrap_or_default());
                answer_with(ports::bind(&port).doing(format_args!("take the host's port {number} on {address}")))
            }
            (Errand::Find(path), [root]) => {
                let (flags, rules) =
                    (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS);
                let found = rustix::fs::openat2(root, &path, flags, Mode::empty(), rules);
                answer_with(found.doing(format_args!("find the host's {path:?}")))
            }
            (Errand::StartPasta(program), [network, user]) => {
                self.pasta = None;
                answer(Pasta::start(&program, network, user).map(|pasta| self.pasta = Some(pasta)).doing("run pasta"))
            }
            (Errand::CheckPasta, _) => answer(self.pasta.as_mut().map_or(Ok(()), Pasta::check)),
            (Errand::StopPasta, _) => {
                self.pasta = None;
                answer(Ok(()))
            }
            _ => answer(Err(lost())),
        }
    }
}

/// The pid that the process behind a pidfd has on the host.
fn pid_of(process: &OwnedFd) -> Result<u32> {
    let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", process.as_raw_fd())).doing("identify a node")?;
    let pid = about.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok());
    pid.filter(|pid| *pid > 0).ok_or_else(|| Fault::Absent("the node has ended".into()))
}
