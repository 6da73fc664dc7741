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
    /// The thread that made it.
    pub thread: u32,
    pub number: i64,
    pub args: [u64; 6],
}

pub enum Answer {
    /// The kernel carries the call out.
    Proceed,
    /// The call returns this as a new descriptor.
    Give { file: OwnedFd, close_on_exec: bool },
    /// The call returns 0, and this has taken the place of descriptor `number`.
    Replace { number: u32, file: OwnedFd, close_on_exec: bool },
}

impl Listener {
    /// Puts the calling process under `program`.
    pub fn install(program: &[sock_filter]) -> io::Result<Self> {
        let len = u16::try_from(program.len()).map_err(io::Error::other)?;
        let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut().cast() };
        // A call that a signal interrupted and restarted would be carried out twice.
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: seccompiler's instructions have the kernel's layout, and it only reads `len` of them.
        let fd = checked(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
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
        Ok(Call {
            id: notice.id,
            thread: notice.pid,
            number: notice.data.nr.into(),
            args: notice.data.args,
        })
    }

    pub fn answer(&self, call: &Call, answer: Result<Answer, Errno>) -> io::Result<()> {
        let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        let outcome = answer.and_then(|answer| match answer {
            Answer::Proceed => {
                reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                Ok(0)
            }
            Answer::Give { file, close_on_exec } => self.pass(call, &file, None, close_on_exec),
            Answer::Replace { number, file, close_on_exec } => {
                self.pass(call, &file, Some(number), close_on_exec).map(|_| 0)
            }
        });
        match outcome {
            Ok(value) => reply.val = value.into(),
            Err(errno) => reply.error = -errno.raw_os_error(),
        }
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: `reply` is valid for the read, whose size is part of the request's number.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const reply) }.into())
            .map(drop)
    }

    /// Puts `file` among the caller's descriptors, and returns its number there.
    fn pass(
        &self,
        call: &Call,
        file: &OwnedFd,
        number: Option<u32>,
        close_on_exec: bool,
    ) -> Result<RawFd, Errno> {
        let addition = libc::seccomp_notif_addfd {
            id: call.id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: number.unwrap_or(0),
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
        // SAFETY: `addition` is valid for the read, whose size is part of the request's number.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw const addition) } {
            ..0 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            number => Ok(number),
        }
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
