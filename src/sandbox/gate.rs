//! Keeping signals inside the sandbox where Landlock cannot, before Linux 6.12.
//!
//! A filter cannot know which pids are the job's own, and a pid namespace would cost the job its
//! pid. So the kernel holds each such call and asks the keeper, whose descendants are the job.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixDatagram;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use rustix::process::{Pid, getpgid, getpgrp};

use super::Profile;
use crate::inspect::{ancestors, descendants};
use crate::sys::sandbox::{Call, Listener};

/// Made by the keeper before it forks the job, and served until the job's tree is empty.
pub struct Gate {
    keeper_end: UnixDatagram,
    job_end: UnixDatagram,
    listener: Option<Listener>,
}

impl Gate {
    /// Nothing, where the kernel needs no help.
    pub fn open(profile: &Profile) -> io::Result<Option<Self>> {
        if profile.kernel.scopes_signals() {
            return Ok(None);
        }
        let (keeper_end, job_end) = UnixDatagram::pair()?;
        Ok(Some(Self { keeper_end, job_end, listener: None }))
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
            let _ = listener.answer(&call, judge(&call));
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

/// The arguments judged are all in registers, so the caller cannot change them afterwards.
fn judge(call: &Call) -> Result<(), Errno> {
    let target = match call.number {
        // A descriptor could be exchanged after the check. Programs fall back on kill(2).
        libc::SYS_pidfd_send_signal => return Err(Errno::NOSYS),
        libc::SYS_fcntl => call.args[2],
        _ => call.args[0],
    };
    match target as i32 {
        -1 => Err(Errno::PERM),
        // The caller's group, which the filter keeps apart from the keeper's.
        0 => Ok(()),
        group @ ..0 => judge_group(Pid::from_raw(group.saturating_neg()).ok_or(Errno::SRCH)?),
        pid => judge_process(Pid::from_raw(pid).ok_or(Errno::SRCH)?),
    }
}

fn judge_process(pid: Pid) -> Result<(), Errno> {
    let (keeper, raw) = (std::process::id(), pid.as_raw_pid() as u32);
    // The way up breaks off when a parent exits meanwhile, so it gets a second try.
    if (0..2).any(|_| ancestors(raw).any(|ancestor| ancestor == keeper)) {
        return Ok(());
    }
    rustix::process::test_kill_process(pid).and(Err(Errno::PERM))
}

/// A group lies in one session, and the keeper is the only outsider in any of the job's.
fn judge_group(group: Pid) -> Result<(), Errno> {
    let members = descendants(std::process::id());
    let mut groups = members.iter().flat_map(|member| getpgid(Pid::from_raw(member.pid as i32)));
    if group != getpgrp() && groups.any(|own| own == group) {
        return Ok(());
    }
    rustix::process::test_kill_process_group(group).and(Err(Errno::PERM))
}
