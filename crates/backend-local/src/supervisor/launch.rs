//! The launcher: `reeve` re-executed, which makes an environment's namespaces and leaves a process in them,
//! with its warden outside.
//!
//! It runs in the environment's directory, reads an [`Order`] on stdin, and has a `Result<()>` written to stdout.

use std::{
    env,
    fs::{self, File, Permissions, TryLockError},
    io::{self, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{fs::PermissionsExt, net::UnixStream},
    },
    path::Path,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use rustix::{
    fs::{Gid, Mode, Uid},
    net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType},
    process::{self, Pid, WaitOptions},
    thread::UnshareFlags,
};
use serde::{Deserialize, Serialize};

use super::{Supervisor, template::SHARED, volumes};
use crate::{
    fault::{Context, Fault, Result},
    host::{self, IdMap},
    protocol::{SOCKET, wire},
    sys,
    warden::{self, Warden, cgroups},
};

/// The only argument of a re-executed `reeve`.
pub(crate) const ARGUMENT: &str = "__local-supervisor";

/// The nodes' side of the environment's directory. Their root is not its owner, so it is open to all who can reach
/// it, which takes leave of the directory above.
pub(crate) const WORLD: &str = "world";

const LOCK: &str = "supervisor.lock";
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    /// See that a supervisor runs.
    Serve { ids: IdMap, owner: String },
    /// Remove the volumes that are not retained, whose files may belong to ids that the user cannot touch from outside.
    Sweep { ids: IdMap },
}

/// Becomes the supervisor if this process was started as one. Call it first in `main`, before any thread exists.
pub fn run_if_supervisor() -> Option<ExitCode> {
    if env::args_os().nth(1)? != ARGUMENT {
        return None;
    }
    let launched = wire::read(io::stdin()).doing("read the launcher's order").and_then(launch);
    if launched.is_err() {
        report(&launched);
    }
    Some(if launched.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Tells the backend how it went, and lets go of its pipes.
fn report(outcome: &Result<()>) {
    wire::answer(io::stdout(), outcome);
    let _ = io::stdout().flush();
    let_go();
}

fn let_go() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null).and(rustix::stdio::dup2_stdout(&null));
    }
}

fn launch(order: Order) -> Result<()> {
    process::setsid().doing("leave the terminal's session")?;
    process::umask(Mode::from_raw_mode(0o022));
    sys::shed_inheritance();
    let Some(lock) = take_lock()? else {
        return match order {
            Order::Serve { .. } => {
                report(&Ok(()));
                Ok(())
            }
            Order::Sweep { .. } => Err(Fault::Failed("the environment was started again".into())),
        };
    };
    match order {
        Order::Serve { ids, owner } => {
            cgroups::sweep(Path::new("."))?;
            let warden = || {
                if let Err(fault) = serve(ids, owner, &lock) {
                    report(&Err(fault));
                }
            };
            sys::fork(UnshareFlags::empty(), &[lock.as_fd()], warden).doing("start the warden").map(drop)
        }
        Order::Sweep { ids } => {
            let sweeper = in_namespaces(ids, &[], |entered| report(&entered.and_then(|()| volumes::sweep())))?;
            process::waitpid(Some(sweeper), WaitOptions::empty()).doing("wait for the sweep").map(drop)
        }
    }
}

/// Starts the supervisor, and is its warden until it ends.
fn serve(ids: IdMap, owner: String, lock: &File) -> Result<()> {
    let directory = File::open(".").doing("open the environment's directory")?;
    let socket = bind().doing("bind the supervisor's socket")?;
    let (line, theirs) = UnixStream::pair().doing("make the warden's socket")?;
    let supervise = |entered: Result<()>| {
        let warden = entered.and_then(|()| theirs.try_clone().map(Warden::new).doing("reach the warden"));
        match warden.and_then(|warden| Supervisor::new(&socket, warden, ids, owner)) {
            Ok(supervisor) => {
                report(&Ok(()));
                supervisor.run();
            }
            Err(fault) => report(&Err(fault)),
        }
    };
    let supervisor = in_namespaces(ids, &[lock.as_fd(), socket.as_fd(), theirs.as_fd()], supervise)?;
    drop((socket, theirs));
    let_go();
    if process::fchdir(directory).is_ok() {
        warden::attend(&line, supervisor);
    }
    Ok(())
}

/// Waits for the warden of a supervisor that has been killed, and removes what one that was killed too has left.
pub(crate) fn see_out(directory: &Path) -> Result<()> {
    let Ok(lock) = File::open(directory.join(LOCK)) else { return Ok(()) };
    let deadline = Instant::now() + LOCK_PATIENCE;
    while lock.try_lock().is_err() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    let swept = cgroups::sweep(directory);
    // Not left to its closing: a child that another thread is starting may have the descriptor too.
    let _ = lock.unlock();
    swept
}

/// Takes the lock that a supervisor and its warden hold for all their lives, or returns `None` once another one answers.
fn take_lock() -> Result<Option<File>> {
    let lock = File::create(LOCK).doing("create the supervisor's lock")?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::WouldBlock) if UnixStream::connect(SOCKET).is_ok() => return Ok(None),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
            Err(error) => return Err(error).doing("lock the environment's directory"),
        }
    }
}

/// Binds, but does not listen: callers learn the supervisor's pid from the kernel, as that of whoever did.
fn bind() -> io::Result<OwnedFd> {
    let _ = fs::remove_file(SOCKET);
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    rustix::net::bind(&socket, &SocketAddrUnix::new(SOCKET)?)?;
    fs::set_permissions(SOCKET, Permissions::from_mode(0o600))?;
    Ok(socket)
}

/// Runs `then` in [`WORLD`], as root and pid 1 of new user, mount, network and pid namespaces.
fn in_namespaces(ids: IdMap, keep: &[BorrowedFd<'_>], then: impl FnOnce(Result<()>)) -> Result<Pid> {
    fs::create_dir_all(format!("{WORLD}/{SHARED}"))
        .and_then(|()| fs::set_permissions(WORLD, Permissions::from_mode(0o777)))
        .and_then(|()| env::set_current_dir(WORLD))
        .doing("make the nodes' directory")?;
    let remedy = host::namespace_remedy(&env::current_exe().unwrap_or_default());
    let blame_host = |fault| match fault {
        Fault::Failed(_) => fault.with_remedy(&remedy),
        explained => explained,
    };
    let (mapped, mut announce) = io::pipe().doing("make a pipe")?;
    let namespaces = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWPID;
    let child = sys::fork(namespaces, &[keep, &[mapped.as_fd()]].concat(), || {
        if (&mapped).read_exact(&mut [0]).is_ok() {
            then(become_root(ids).map_err(blame_host));
        }
    });
    let child = child.doing("create a user namespace").map_err(blame_host)?;
    ids.install(child).map_err(blame_host)?;
    announce.write_all(&[1]).doing("wake the supervisor")?;
    Ok(child)
}

fn become_root(ids: IdMap) -> Result<()> {
    if ids.separates_accounts() {
        rustix::thread::set_thread_groups(&[]).doing("drop the user's groups")?;
    }
    rustix::thread::set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT)
        .and_then(|()| rustix::thread::set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT))
        .doing("become the nodes' root")?;
    // Every node's init inherits this, so that no process in a node can read its memory or descriptors.
    process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable).doing("refuse tracing")?;
    // Some hosts allow the namespace and forbid its use, so only a real mount tells.
    crate::mount::make_private().and_then(|()| crate::mount::proc("/proc"))
}
