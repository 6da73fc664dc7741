//! Which TCP ports a job listens on, and who listens on a port.

use serde::{Deserialize, Serialize};

use super::descendants;
use crate::sys::inspect::{Listener, SocketId, Stat, every_pid, listeners, sockets};

/// The TCP ports that the job listens on now, over IPv4 or IPv6, in order.
pub fn ports(keeper: u32) -> Vec<u16> {
    let mut held: Vec<_> =
        descendants(keeper).iter().flat_map(|member| sockets(member.pid)).collect();
    if held.is_empty() {
        return Vec::new();
    }
    held.sort_unstable();
    ports_among(&held, &listeners())
}

/// `held` is sorted.
pub(super) fn ports_among(held: &[SocketId], listeners: &[Listener]) -> Vec<u16> {
    let own = listeners.iter().filter(|listener| held.binary_search(&listener.socket).is_ok());
    let mut ports: Vec<u16> = own.map(|listener| listener.port).collect();
    ports.sort_unstable();
    ports.dedup();
    ports
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub name: String,
}

/// The process that listens on a port, unless it is another user's. Of several that share the
/// socket, it is the oldest, which forked the others.
///
/// This looks through every process of the machine: it is for explaining a failure.
pub fn listener(port: u16) -> Option<Holder> {
    let on_port = listeners().into_iter().filter(|listener| listener.port == port);
    let wanted: Vec<SocketId> = on_port.map(|listener| listener.socket).collect();
    if wanted.is_empty() {
        return None;
    }
    every_pid()
        .into_iter()
        .filter(|&pid| sockets(pid).iter().any(|socket| wanted.contains(socket)))
        .filter_map(|pid| Some((pid, Stat::of(pid)?)))
        .min_by_key(|(_, stat)| stat.started)
        .map(|(pid, stat)| Holder { pid, name: stat.name })
}
