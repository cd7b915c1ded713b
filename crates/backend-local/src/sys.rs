//! The system calls that have no safe wrapper. All of the crate's `unsafe` is here.
//!
//! These run only in the launcher and its descendants, each of which has one thread for all its life.

#![allow(unsafe_code)]

use std::{
    ffi::CString,
    fs::File,
    io::{self, Read},
    mem,
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd},
        unix::process::CommandExt,
    },
    panic::{self, AssertUnwindSafe},
    process::Command,
    ptr,
};

use rustix::{
    process::{Pid, Resource, WaitOptions, WaitStatus},
    thread::UnshareFlags,
};

fn checked(result: impl Into<libc::c_long>) -> io::Result<libc::c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Runs `child` in a copy of this process, in new `namespaces`, with no descriptor open but the first three and `keep`.
///
/// The copy exits when `child` returns, so nothing that the caller owns is used or dropped twice.
pub(crate) fn fork(namespaces: UnshareFlags, keep: &[BorrowedFd<'_>], child: impl FnOnce()) -> io::Result<Pid> {
    let flags = libc::c_ulong::from(namespaces.bits()) | libc::SIGCHLD as libc::c_ulong;
    // SAFETY: with no stack and no shared memory this is `fork`, and this process has no other thread to hold a lock.
    let pid = checked(unsafe { libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })?;
    if let Some(pid) = Pid::from_raw(pid as i32) {
        return Ok(pid);
    }
    // SAFETY: the default disposition runs no code of ours.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
    let ran = close_all_but(keep).is_ok() && panic::catch_unwind(AssertUnwindSafe(child)).is_ok();
    // SAFETY: `_exit` has no precondition, and runs none of the parent's exit handlers.
    unsafe { libc::_exit(i32::from(!ran)) }
}

fn close_all_but(keep: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut kept: Vec<u32> = keep.iter().map(|fd| fd.as_raw_fd().cast_unsigned()).collect();
    kept.sort_unstable();
    let mut first = 3;
    for next in kept.into_iter().chain([u32::MAX]) {
        if first < next {
            // SAFETY: the owners of these descriptors are on frames to which a forked child never returns.
            checked(unsafe { libc::syscall(libc::SYS_close_range, first, next - 1, 0) })?;
        }
        first = first.max(next.saturating_add(1));
    }
    Ok(())
}

/// Forgets what whoever started Reeve ignored, such as `SIGHUP` under `nohup`, and leaves their keys behind.
pub(crate) fn shed_inheritance() {
    for signal in (1..libc::SIGRTMIN()).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: the default disposition runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    // SAFETY: a null name asks for a new keyring. A kernel that refuses has no keys to leak.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, ptr::null::<libc::c_char>()) };
}

/// A pid 1 ignores the signals that it does not handle, and would hold up the host's shutdown.
pub(crate) fn exit_on_terminate() {
    extern "C" fn exit(_: libc::c_int) {
        // SAFETY: `_exit` may be called in a signal handler.
        unsafe { libc::_exit(0) }
    }
    // SAFETY: the handler has the type that `signal` expects, and touches no state.
    unsafe { libc::signal(libc::SIGTERM, exit as *const () as libc::sighandler_t) };
}

pub(crate) fn block_only(signals: &[libc::c_int]) -> io::Result<libc::sigset_t> {
    // SAFETY: the set is plain data, and is initialized before it is read.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&raw mut set);
        for &signal in signals {
            libc::sigaddset(&raw mut set, signal);
        }
        checked(libc::sigprocmask(libc::SIG_SETMASK, &raw const set, ptr::null_mut()))?;
        Ok(set)
    }
}

/// Becomes readable when a child has ended.
#[derive(Debug)]
pub(crate) struct ChildExits(File);

impl ChildExits {
    pub(crate) fn watch() -> io::Result<Self> {
        let set = block_only(&[libc::SIGCHLD])?;
        // SAFETY: the set is initialized.
        let fd = checked(unsafe { libc::signalfd(-1, &raw const set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) })?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(Self(unsafe { File::from_raw_fd(fd as i32) }))
    }

    /// Reaps every child that has ended. Until then its pid is not reused, and so is safe to signal.
    pub(crate) fn reap(&self) -> Vec<(Pid, WaitStatus)> {
        let _ = (&self.0).read(&mut [0; size_of::<libc::signalfd_siginfo>()]);
        std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten()).collect()
    }
}

impl AsFd for ChildExits {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Has the command's process unblock its signals and call `prepare`, just before it executes the program.
pub(crate) fn before_exec(command: &mut Command, prepare: impl Fn() -> io::Result<()> + Send + Sync + 'static) {
    // SAFETY: the process that forks has one thread, so the child may do whatever its parent could.
    unsafe { command.pre_exec(move || block_only(&[]).and_then(|_| prepare())) };
}

/// Moves this process into new namespaces.
pub(crate) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only a descriptor table that threads share makes this unsound, and there are no threads.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Which mounts at a path are meant.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reach {
    Top = 0,
    AllBeneath = libc::AT_RECURSIVE as isize,
}

/// Makes mounts read-only and blind to set-id bits. A remount would have to repeat the flags that the host has locked.
pub(crate) fn seal_mounts(path: &str, reach: Reach) -> io::Result<()> {
    change_mounts(rustix::fs::CWD, path, reach, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)
}

/// As [`seal_mounts`], for the mount that a descriptor holds.
pub(crate) fn seal(mount: impl AsFd, reach: Reach) -> io::Result<()> {
    change_mounts(mount.as_fd(), "", reach, libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID, 0)
}

/// Makes one mount writable again.
pub(crate) fn unseal(mount: impl AsFd) -> io::Result<()> {
    change_mounts(mount.as_fd(), "", Reach::Top, 0, libc::MOUNT_ATTR_RDONLY)
}

fn change_mounts(at: BorrowedFd<'_>, path: &str, reach: Reach, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let (path, flags) = (CString::new(path)?, reach as libc::c_int | libc::AT_EMPTY_PATH);
    let attributes = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (at, size) = (at.as_raw_fd(), size_of_val(&attributes));
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), flags, &raw const attributes, size) })
        .map(drop)
}

/// A hard limit of any process that this one may inspect.
pub(crate) fn hard_limit(pid: Pid, of: Resource) -> io::Result<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: nothing is set, and the result is written to a live value.
    checked(unsafe { libc::prlimit64(pid.as_raw_pid(), of as _, ptr::null(), &raw mut limit) })?;
    Ok(limit.rlim_max)
}
