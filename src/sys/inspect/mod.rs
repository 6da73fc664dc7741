//! What Linux tells about other processes, through /proc, CPU clocks and netlink.
//!
//! A process may end at any moment, so here a failed read means "gone", not an error.

mod input;
mod process;
mod sockets;
mod support;

pub use input::{InputId, waits_for_something_else};
pub use process::{Stat, children, cores, cpu_clock, every_pid, proportional_memory, uptime};
pub use sockets::{Listener, SocketId, listeners, sockets};
pub use support::{input_obstacle, tree_obstacle};

/// Fails where a job's processes could not be found or signalled, so that `kill` never only seems to work.
pub fn check_kernel() -> std::io::Result<()> {
    let lacking = |what: &str, error: std::io::Error| {
        std::io::Error::other(format!("shx needs {what}: {}", super::reason(&error)))
    };
    std::fs::metadata("/proc/thread-self/children")
        .map_err(|error| lacking("/proc, from a kernel with CONFIG_PROC_CHILDREN", error))?;
    super::signal::Process::open(std::process::id())
        .map(drop)
        .map_err(|error| lacking("pidfd_open, from Linux 5.3 or later", error))
}
