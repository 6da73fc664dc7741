//! One-byte locks that belong to an open file, so they pass through fork, exec and sockets, and
//! end only when the last process that holds the file does.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};

#[derive(Clone, Copy)]
pub enum Hold {
    Shared,
    Exclusive,
}

/// Locks one byte. False if someone else's lock is in the way.
pub fn try_lock(file: impl AsFd, byte: u64, hold: Hold) -> io::Result<bool> {
    match call(file, libc::F_OFD_SETLK, byte..byte + 1, hold) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Whether another open file holds a lock on any of `bytes`.
pub fn is_locked(file: impl AsFd, bytes: Range<u64>) -> io::Result<bool> {
    call(file, libc::F_OFD_GETLK, bytes, Hold::Exclusive)
        .map(|lock| i32::from(lock.l_type) != libc::F_UNLCK)
}

fn call(file: impl AsFd, command: i32, bytes: Range<u64>, hold: Hold) -> io::Result<libc::flock> {
    let mut lock = libc::flock {
        l_type: match hold {
            Hold::Shared => libc::F_RDLCK,
            Hold::Exclusive => libc::F_WRLCK,
        } as _,
        l_whence: libc::SEEK_SET as _,
        l_start: bytes.start as _,
        l_len: (bytes.end - bytes.start) as _,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and both commands take a pointer to a `flock`.
    super::check(unsafe { libc::fcntl(file.as_fd().as_raw_fd(), command, &raw mut lock) })?;
    Ok(lock)
}
