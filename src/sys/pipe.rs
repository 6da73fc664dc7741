//! Pipes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

/// Moves bytes from a pipe into a file in one step, so that a crash finds each in one or the other.
pub fn move_to_file(
    pipe: BorrowedFd,
    file: impl AsFd,
    mut at: u64,
    length: usize,
) -> io::Result<usize> {
    Ok(splice(pipe, None, file, Some(&mut at), length, SpliceFlags::NONBLOCK)?)
}

/// False if the kernel refuses: the user's quota is spent, or the pipe holds more than `bytes`.
pub fn resize(pipe: impl AsFd, bytes: usize) -> bool {
    fcntl_setpipe_size(pipe, bytes).is_ok()
}

/// How many bytes can be read now.
pub fn unread(pipe: impl AsFd) -> usize {
    rustix::io::ioctl_fionread(pipe).unwrap_or(0) as usize
}
