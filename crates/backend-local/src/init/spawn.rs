//! How every command in a node starts.

use std::{
    env, fs,
    io::{self, Write},
    os::fd::OwnedFd,
    process::{Command, Stdio},
};

use reeve_blueprint::{Credentials, PATH};
use rustix::{
    fs::{Gid, Uid},
    process::{self, DumpableBehavior, Pid, WaitStatus},
    thread::{self, UnshareFlags},
};

use super::{
    bounds::Bounds,
    family::{Families, Family},
    files::Found,
    passwd,
};
use crate::{
    fault::{Context, Fault, Result},
    host::IdMap,
    protocol::{Environment, Exit, Launch, Window},
    sys, terminal,
};

pub(super) struct Spawner {
    ids: IdMap,
    bounds: Bounds,
    families: Families,
    pub environment: Environment,
}

pub(super) struct Child {
    pub life: Life,
    pub family: Family,
    pub stdin: Option<OwnedFd>,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Life {
    Running(Pid),
    Ended(Exit),
}

#[derive(Clone, Copy)]
pub(super) enum Input {
    Empty,
    Piped,
    /// The output goes there too.
    Terminal(Window),
}

impl Spawner {
    pub(super) fn new(ids: IdMap, bounds: Bounds) -> Self {
        Self { ids, bounds, families: Families::new(), environment: Environment::new() }
    }

    pub(super) fn has_escaped_limits(&self, program: &str, pid: Pid) -> bool {
        self.bounds.of_program(program).is_exceeded_by(pid)
    }

    /// For what builds the node, and so has to write where its processes may not.
    pub(super) fn unveiled<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let veil = std::mem::take(&mut self.bounds.veil);
        let done = work(self);
        self.bounds.veil = veil;
        done
    }

    /// As in a shell, a program that cannot be executed ends with 126 or 127 and a line on its stderr.
    pub(super) fn spawn(&mut self, launch: &Launch, input: Input) -> Result<Child> {
        let who =
            Credentials::resolve(&passwd::users(), &passwd::groups(), launch.user.as_deref(), launch.group.as_deref())?;
        let directory = launch.directory.clone().unwrap_or_else(|| "/".into());
        Found::at(&directory).doing(format_args!("use {directory} as the working directory of `{}`", launch.name))?;
        let (program, arguments) =
            launch.argv.split_first().ok_or_else(|| Fault::Failed("the command is empty".into()))?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs([("PATH", PATH), ("HOME", &who.home), ("USER", &who.name)]);
        command.envs(self.environment.iter().chain(&launch.environment).map(|(name, value)| (name, value)));

        let [(stdin, their_stdin), (stdout, their_stdout), (stderr, complaints)] = self.streams(&who, input)?;
        let (stdin, their_stdin) = match input {
            Input::Empty => (None, Stdio::null()),
            Input::Piped | Input::Terminal(_) => (Some(stdin), their_stdin.into()),
        };
        command.stdin(their_stdin).stdout(their_stdout).stderr(complaints.try_clone().doing("make a pipe")?);

        let (family, ids, bounds) = (self.families.found(), self.ids, self.bounds.of_program(&launch.name));
        sys::before_exec(&mut command, move || {
            process::setsid()?;
            if let Input::Terminal(_) = input {
                process::ioctl_tiocsctty(rustix::stdio::stdin())?;
            }
            family.join()?;
            bounds.enter()?;
            // A change of user ends the right to drop capabilities, and a new user namespace brings them back.
            if ids.separates_accounts() {
                bounds.drop_capabilities().and_then(|()| become_user(&who))?;
            } else {
                pose_as_user(&who).and_then(|()| bounds.drop_capabilities())?;
            }
            bounds.set_limits()?;
            env::set_current_dir(&directory)
        });
        let life = match command.spawn() {
            Ok(child) => Life::Running(Pid::from_child(&child)),
            Err(error) => {
                let _ = writeln!(fs::File::from(complaints), "cannot run {program:.200}: {error}");
                Life::Ended(Exit::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
            }
        };
        Ok(Child { life, family, stdin, stdout, stderr })
    }

    /// Our end and the command's, of its stdin, stdout and stderr.
    fn streams(&self, who: &Credentials, input: Input) -> Result<[(OwnedFd, OwnedFd); 3]> {
        let open = || -> io::Result<[(OwnedFd, OwnedFd); 3]> {
            let Input::Terminal(window) = input else {
                let (input, output, error) = (io::pipe()?, io::pipe()?, io::pipe()?);
                return Ok([
                    (input.1.into(), input.0.into()),
                    (output.0.into(), output.1.into()),
                    (error.0.into(), error.1.into()),
                ]);
            };
            let (master, slave) = terminal::open(window)?;
            Ok([(master.try_clone()?, slave.try_clone()?), (master.try_clone()?, slave.try_clone()?), (master, slave)])
        };
        let streams = open().doing("make the command's pipes or terminal")?;
        // They are the user's, or else they could not open one again as `/dev/stdout`.
        for (_, theirs) in streams.iter().filter(|_| self.ids.separates_accounts()) {
            std::os::unix::fs::fchown(theirs, Some(who.uid), None).doing(format_args!("act as uid {}", who.uid))?;
        }
        Ok(streams)
    }
}

fn become_user(who: &Credentials) -> io::Result<()> {
    let (uid, gid) = (Uid::from_raw(who.uid), Gid::from_raw(who.gid));
    thread::set_thread_groups(&who.groups.iter().copied().map(Gid::from_raw_unchecked).collect::<Vec<_>>())?;
    thread::set_thread_res_gid(gid, gid, gid)?;
    Ok(thread::set_thread_res_uid(uid, uid, uid)?)
}

/// With one uid to go round, a user namespace of the command's own shows that uid as the user's.
fn pose_as_user(who: &Credentials) -> io::Result<()> {
    if (who.uid, who.gid) == (0, 0) {
        return Ok(());
    }
    sys::unshare(UnshareFlags::NEWUSER)?;
    process::set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    fs::write("/proc/self/uid_map", format!("{} 0 1", who.uid))?;
    fs::write("/proc/self/gid_map", format!("{} 0 1", who.gid))?;
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub(super) fn exit_of(status: WaitStatus) -> Exit {
    status.terminating_signal().map_or_else(|| Exit::Code(status.exit_status().unwrap_or_default()), Exit::Signal)
}
