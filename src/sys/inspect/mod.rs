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
