//! Doing for an older kernel what its Landlock cannot: telling the job's own processes and Unix
//! sockets from everyone else's. The kernel holds each such call, and the keeper answers it.

mod signals;
mod sockets;

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

use super::Layout;
use crate::sys::sandbox::{Answer, Listener};

/// Made by the keeper before it forks the job, and served until the job's tree is empty.
pub struct Gate {
    keeper_end: UnixStream,
    job_end: UnixStream,
    listener: Option<Listener>,
    temp: PathBuf,
}

impl Gate {
    /// Nothing, where the kernel needs no help.
    pub fn open(layout: &Layout) -> io::Result<Option<Self>> {
        if layout.kernel.scopes_sockets() {
            return Ok(None);
        }
        let (keeper_end, job_end) = UnixStream::pair()?;
        Ok(Some(Self { keeper_end, job_end, listener: None, temp: layout.temp.clone() }))
    }

    /// Called in the job's process.
    pub(super) fn hand_over(&self, listener: &Listener) -> io::Result<()> {
        let fds = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&fds));
        let byte = [IoSlice::new(&[0])];
        rustix::net::sendmsg(&self.job_end, &byte, &mut control, SendFlags::empty())?;
        Ok(())
    }

    /// Deals with an event on the descriptor, without blocking. Returns whether more may come.
    pub fn serve(&mut self) -> bool {
        let Some(listener) = &self.listener else {
            self.listener = self.take_over();
            return true;
        };
        // Receiving blocks unless a call is waiting.
        let mut fds = [PollFd::new(listener, PollFlags::IN)];
        let _ = rustix::event::poll(&mut fds, Some(&Timespec::default()));
        // Either step fails only when the caller has been interrupted meanwhile.
        if fds[0].revents().contains(PollFlags::IN)
            && let Ok(call) = listener.receive()
        {
            let answer = match call.number {
                libc::SYS_socket => sockets::create(&call),
                libc::SYS_bind | libc::SYS_connect => sockets::address(&call, &self.temp),
                _ => signals::judge(&call).map(|()| Answer::Proceed),
            };
            let _ = listener.answer(&call, answer);
        }
        !fds[0].revents().contains(PollFlags::HUP)
    }

    fn take_over(&self) -> Option<Listener> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        rustix::net::recvmsg(
            &self.keeper_end,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            flags,
        )
        .ok()?;
        match control.drain().next()? {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next().map(Listener::from),
            _ => None,
        }
    }
}

/// The descriptor to poll for input. It is another one after [`Gate::serve`].
impl AsFd for Gate {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_ref().map_or(self.keeper_end.as_fd(), Listener::as_fd)
    }
}
