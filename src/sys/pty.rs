//! Pseudo-terminals.

pub mod job_control;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{InputModes, OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};

pub struct Pty {
    /// Does not block.
    pub master: OwnedFd,
    pub slave: OwnedFd,
}

pub fn open(rows: u16, cols: u16) -> io::Result<Pty> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    let slave = ioctl_tiocgptpeer(&master, flags)?;
    fcntl_setfl(&master, OFlags::NONBLOCK)?;
    // Without this, backspace in line mode erases one byte of a character.
    let mut modes = tcgetattr(&slave)?;
    modes.input_modes |= InputModes::IUTF8;
    tcsetattr(&slave, OptionalActions::Now, &modes)?;
    resize(&master, rows, cols)?;
    Ok(Pty { master, slave })
}

pub fn resize(terminal: impl AsFd, rows: u16, cols: u16) -> io::Result<()> {
    Ok(tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 })?)
}

/// Gives up the controlling terminal, so that this session can take another.
pub fn disown(slave: impl AsFd) {
    // SAFETY: the request takes no argument.
    unsafe { libc::ioctl(slave.as_fd().as_raw_fd(), libc::TIOCNOTTY) };
}

/// Whether the other end of a terminal or a local socket has yet to take something written to it.
pub fn has_unsent(fd: impl AsFd) -> bool {
    let mut unsent: libc::c_int = 0;
    // SAFETY: the request writes one int, and `unsent` is one.
    unsafe { libc::ioctl(fd.as_fd().as_raw_fd(), libc::TIOCOUTQ, &raw mut unsent) };
    unsent > 0
}
