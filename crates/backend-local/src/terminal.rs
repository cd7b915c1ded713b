//! A pseudo-terminal, which an init opens and the backend resizes.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
};

use rustix::{
    pty::{self, OpenptFlags},
    termios::{self, Winsize},
};

use crate::protocol::Window;

/// Its master and its slave.
pub(crate) fn open(window: Window) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = pty::openpt(flags)?;
    pty::unlockpt(&master)?;
    resize(&master, window)?;
    let slave = pty::ioctl_tiocgptpeer(&master, flags)?;
    Ok((master, slave))
}

pub(crate) fn resize(master: impl AsFd, Window { rows, columns, .. }: Window) -> io::Result<()> {
    Ok(termios::tcsetwinsize(master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}
