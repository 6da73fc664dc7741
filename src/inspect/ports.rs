//! Which TCP ports a job listens on, and who listens on a port.

use std::time::Duration;

use super::{ancestors, descendants};
use crate::sys::inspect::{Listener, SocketId, Stat, cpu_clock, every_pid, listeners, sockets};

/// More CPU time than it takes to open a port and close it again.
const LONGEST_PROBE: Duration = Duration::from_millis(3);

/// A socket on which a process was seen listening.
#[derive(Clone, Copy, Debug)]
pub struct Listening {
    listener: Listener,
    pid: u32,
    clock: Duration,
}

impl Listening {
    pub fn port(&self) -> u16 {
        self.listener.port
    }

    /// Whether this is a server, given an `earlier` look. Vite and others first open the port and
    /// close it again, to see whether it is free. A server keeps the very same socket, and either
    /// sleeps on it or works on; one that has only been waiting for a core has shown nothing yet.
    pub fn has_lasted_since(&self, earlier: &Self) -> bool {
        let has_settled = self.clock.saturating_sub(earlier.clock) >= LONGEST_PROBE
            || Stat::of(self.pid).is_some_and(|stat| !stat.busy);
        // It may have closed the socket since this look began, and only then gone to sleep.
        self.is_same(earlier) && has_settled && sockets(self.pid).contains(&self.listener.socket)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.listener, self.pid) == (other.listener, other.pid)
    }
}

/// The TCP sockets that the job listens on now, over IPv4 or IPv6, once for each process that has one.
pub fn listening(keeper: u32) -> Vec<Listening> {
    let mut all = None;
    let mut found = Vec::new();
    for pid in descendants(keeper).into_iter().map(|member| member.pid) {
        let held = sockets(pid);
        if let Some(clock) = cpu_clock(pid).filter(|_| !held.is_empty()) {
            let all = all.get_or_insert_with(listeners).iter();
            let own = all.filter(|listener| held.contains(&listener.socket));
            found.extend(own.map(|&listener| Listening { listener, pid, clock }));
        }
    }
    found
}

/// `held` is sorted.
pub(super) fn ports_among(held: &[SocketId], listeners: &[Listener]) -> Vec<u16> {
    let own = listeners.iter().filter(|listener| held.binary_search(&listener.socket).is_ok());
    let mut ports: Vec<u16> = own.map(|listener| listener.port).collect();
    ports.sort_unstable();
    ports.dedup();
    ports
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holder {
    Process {
        pid: u32,
        name: String,
    },
    /// One that this user may not look into.
    Hidden,
}

/// Who listens on a port. Of processes that share the socket, it is the one that forked the others.
///
/// This may look through every process of the machine: it is for explaining a failure.
pub fn listener(port: u16) -> Option<Holder> {
    let on_port = listeners().into_iter().filter(|listener| listener.port == port);
    let wanted: Vec<SocketId> = on_port.map(|listener| listener.socket).collect();
    if wanted.is_empty() {
        return None;
    }
    let holds = |pid: &u32| sockets(*pid).iter().any(|socket| wanted.contains(socket));
    // A stray dev server is most likely among the newest.
    let process = every_pid().into_iter().rev().find(holds).and_then(|found| {
        let pid = ancestors(found).take_while(holds).last().unwrap_or(found);
        Some(Holder::Process { pid, name: Stat::of(pid)?.name })
    });
    Some(process.unwrap_or(Holder::Hidden))
}
