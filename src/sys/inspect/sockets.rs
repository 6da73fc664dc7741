//! Listening TCP sockets, and the sockets that a process holds.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::process::read_text;

/// A socket's inode number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SocketId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listener {
    pub socket: SocketId,
    pub port: u16,
}

/// The sockets of any kind that a process has open. None for another user's process.
pub fn sockets(pid: u32) -> Vec<SocketId> {
    let mut sockets = Vec::new();
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(directory) = rustix::fs::open(format!("/proc/{pid}/fd"), flags, Mode::empty()) else {
        return sockets;
    };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&directory, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if entry.file_name().to_bytes().starts_with(b".") {
            continue;
        }
        // The link's text, not a `stat` through it, which could hang on a dead network mount.
        let mut link = [0; 32];
        if let Ok(length) = rustix::fs::readlinkat_raw(&directory, entry.file_name(), &mut link)
            && let Some(inode) = link[..length].strip_prefix(b"socket:[")
            && let Ok(inode) = String::from_utf8_lossy(inode).trim_end_matches(']').parse()
        {
            sockets.push(SocketId(inode));
        }
    }
    sockets
}

/// Every listening TCP socket in this network namespace, IPv4 and IPv6.
pub fn listeners() -> Vec<Listener> {
    // sock_diag is a kernel module, which small kernels and container sandboxes leave out.
    from_netlink().unwrap_or_else(|_| from_tables())
}

const TCP_LISTEN: u32 = 10;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
/// The size of `struct nlmsghdr`.
const HEADER: usize = 16;

/// Asks for listeners alone, so the kernel skips its far larger table of connections.
fn from_netlink() -> io::Result<Vec<Listener>> {
    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    let mut listeners = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        rustix::net::send(&socket, &request(family as u8), SendFlags::empty())?;
        receive(&socket, &mut listeners)?;
    }
    Ok(listeners)
}

/// A `struct nlmsghdr` and a `struct inet_diag_req_v2`, as in sock_diag(7).
fn request(family: u8) -> [u8; 72] {
    let mut request = [0; 72];
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    request[0..4].copy_from_slice(&72_u32.to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&flags.to_ne_bytes());
    request[HEADER] = family;
    request[HEADER + 1] = libc::IPPROTO_TCP as u8;
    request[HEADER + 4..HEADER + 8].copy_from_slice(&(1_u32 << TCP_LISTEN).to_ne_bytes());
    request
}

fn receive(socket: &OwnedFd, listeners: &mut Vec<Listener>) -> io::Result<()> {
    // netlink(7): with 8 KiB, no message of a dump is cut short.
    let mut buffer = [0; 8192];
    loop {
        let (length, _) = rustix::net::recv(socket, &mut buffer, RecvFlags::empty())?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let size = u32::from_ne_bytes(field(rest, 0)?) as usize;
            if u16::from_ne_bytes(field(rest, 4)?) != SOCK_DIAG_BY_FAMILY {
                // NLMSG_DONE and NLMSG_ERROR both open with zero or a negated errno.
                return match i32::from_ne_bytes(field(rest, HEADER)?) {
                    0 => Ok(()),
                    error => Err(io::Error::from_raw_os_error(-error)),
                };
            }
            // `id.idiag_sport` and `idiag_inode` of a `struct inet_diag_msg`.
            listeners.push(Listener {
                port: u16::from_be_bytes(field(rest, HEADER + 4)?),
                socket: SocketId(u32::from_ne_bytes(field(rest, HEADER + 68)?)),
            });
            rest = rest.get(size.max(HEADER).next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

fn field<const N: usize>(message: &[u8], at: usize) -> io::Result<[u8; N]> {
    let bytes = message.get(at..).and_then(<[u8]>::first_chunk);
    bytes.copied().ok_or_else(|| io::ErrorKind::InvalidData.into())
}

fn from_tables() -> Vec<Listener> {
    let listener = |row: &str| {
        let columns: Vec<&str> = row.split_whitespace().collect();
        let listening = u32::from_str_radix(columns.get(3)?, 16) == Ok(TCP_LISTEN);
        let port = u16::from_str_radix(columns[1].rsplit_once(':')?.1, 16).ok()?;
        listening.then_some(Listener { port, socket: SocketId(columns.get(9)?.parse().ok()?) })
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(read_text);
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(listener).collect()
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn netlink_and_the_tables_agree_on_more_listeners_than_fit_one_message() {
        let open: Vec<_> = (0..150).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let expected = open.iter().map(|socket| Listener {
            port: socket.local_addr().unwrap().port(),
            socket: SocketId(rustix::fs::fstat(socket).unwrap().st_ino as u32),
        });
        let (netlink, tables) = (from_netlink().unwrap(), from_tables());
        let held = sockets(std::process::id());
        for listener in expected {
            assert!(netlink.contains(&listener) && tables.contains(&listener), "{listener:?}");
            assert!(held.contains(&listener.socket), "{listener:?}");
        }
    }
}
