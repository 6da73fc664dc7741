//! System calls that wait for another process's verdict: seccomp_unotify(2).

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem};

use rustix::io::Errno;
use seccompiler::sock_filter;

use super::checked;

pub struct Listener(OwnedFd);

/// A system call that is being held.
pub struct Call {
    id: u64,
    pub number: i64,
    pub args: [u64; 6],
}

impl Listener {
    /// Puts the calling process under `program`.
    pub fn install(program: &[sock_filter]) -> io::Result<Self> {
        let len = u16::try_from(program.len()).map_err(io::Error::other)?;
        let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut().cast() };
        // SAFETY: seccompiler's instructions have the kernel's layout, and it only reads `len` of them.
        let fd = checked(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
                &raw const program,
            )
        })?;
        // SAFETY: the call returned a new descriptor, which nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(fd as RawFd) }))
    }

    /// Waits for a call.
    pub fn receive(&self) -> io::Result<Call> {
        // SAFETY: it holds only integers, and the kernel wants them zero.
        let mut notice: libc::seccomp_notif = unsafe { mem::zeroed() };
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        // SAFETY: `notice` is valid for the write, whose size is part of the request's number.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut notice) }.into())?;
        Ok(Call { id: notice.id, number: notice.data.nr.into(), args: notice.data.args })
    }

    /// Lets the call go ahead, or makes it fail.
    pub fn answer(&self, call: &Call, verdict: Result<(), Errno>) -> io::Result<()> {
        let (error, flags) = match verdict {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno.raw_os_error(), 0),
        };
        let reply = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: `reply` is valid for the read, whose size is part of the request's number.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const reply) }.into())
            .map(drop)
    }
}

impl From<OwnedFd> for Listener {
    fn from(fd: OwnedFd) -> Self {
        Self(fd)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
