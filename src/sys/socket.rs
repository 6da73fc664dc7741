//! Local sockets: any length of path, the peer's identity, and descriptors in transit.

use std::collections::VecDeque;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use interprocess::local_socket::{
    ConnectOptions, GenericFilePath, ListenerOptions, Name, ToFsName,
};
pub use interprocess::os::unix::uds_local_socket::{Listener, Stream};
use rustix::fs::{Mode, OFlags};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags,
    SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg,
    sendmsg,
};

/// The most descriptors that one write carries.
const MOST_FDS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Block,
    Never,
}

pub fn connect(path: &Path) -> io::Result<OwnedFd> {
    with_name(path, |name| ConnectOptions::new().name(name).connect_sync_as::<Stream>())
        .map(OwnedFd::from)
}

/// As `connect`, but fails if the listener's queue is full, where that would wait.
pub fn connect_now(path: &Path) -> io::Result<OwnedFd> {
    let at_once = interprocess::ConnectWaitMode::Deferred;
    with_name(path, |name| {
        ConnectOptions::new().name(name).wait_mode(at_once).connect_sync_as::<Stream>()
    })
    .map(OwnedFd::from)
}

/// Listens at `path`, in place of whatever is there.
pub fn listen(path: &Path) -> io::Result<Listener> {
    let _ = std::fs::remove_file(path);
    let listener = with_name(path, |name| {
        ListenerOptions::new().name(name).reclaim_name(false).create_sync_as::<Listener>()
    })?;
    rustix::fs::chmod(path, Mode::RUSR | Mode::WUSR)?;
    Ok(listener)
}

/// An address holds about a hundred bytes, so a longer path goes through its open directory.
fn with_name<T>(path: &Path, act: impl FnOnce(Name) -> io::Result<T>) -> io::Result<T> {
    const LONGEST_ADDRESS: usize = 100;
    match (path.parent(), path.file_name()) {
        (Some(dir), Some(file)) if path.as_os_str().len() > LONGEST_ADDRESS => {
            let dir = rustix::fs::open(dir, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            let short = Path::new(&format!("/proc/self/fd/{}", dir.as_raw_fd())).join(file);
            act(short.to_fs_name::<GenericFilePath>()?)
        }
        _ => act(path.to_fs_name::<GenericFilePath>()?),
    }
}

pub fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(rustix::net::socketpair(
        AddressFamily::UNIX,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    )?)
}

/// The pid at the other end (0 if it is in another pid namespace). Fails for another user's process.
pub fn own_users_peer(socket: BorrowedFd) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    // SAFETY: the option fills a `ucred`, whose size it is told. rustix's form cannot hold a pid of 0.
    super::check(unsafe {
        let peer = (&raw mut peer).cast();
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            peer,
            &raw mut length,
        )
    })?;
    if peer.uid != rustix::process::geteuid().as_raw() {
        let whose = format!("it belongs to another user (uid {})", peer.uid);
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, whose));
    }
    Ok(peer.pid as u32)
}

pub fn send(
    socket: BorrowedFd,
    bytes: &[u8],
    fds: &[BorrowedFd],
    patience: Patience,
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FDS))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() && !control.push(SendAncillaryMessage::ScmRights(fds)) {
        return Err(io::Error::other("too many descriptors for one message"));
    }
    let mut flags = SendFlags::NOSIGNAL;
    flags.set(SendFlags::DONTWAIT, patience == Patience::Never);
    Ok(rustix::io::retry_on_intr(|| sendmsg(socket, &[IoSlice::new(bytes)], &mut control, flags))?)
}

pub struct Received {
    pub bytes: usize,
    /// Descriptors were sent, and this process had no room for them.
    pub lost_fds: bool,
}

pub fn receive(
    socket: BorrowedFd,
    bytes: &mut [u8],
    fds: &mut VecDeque<OwnedFd>,
    patience: Patience,
) -> io::Result<Received> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_FDS))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut flags = RecvFlags::CMSG_CLOEXEC;
    flags.set(RecvFlags::DONTWAIT, patience == Patience::Never);
    let message = rustix::io::retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, flags)
    })?;
    for part in control.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = part {
            fds.extend(received);
        }
    }
    if fds.len() > 2 * MOST_FDS {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "descriptors that no message claims",
        ));
    }
    Ok(Received { bytes: message.bytes, lost_fds: message.flags.contains(ReturnFlags::CTRUNC) })
}
