//! What the operating system knows about a job's processes.
//!
//! A job's keeper is a subreaper, so its descendants are exactly the job's processes, and every
//! question about a job starts from the keeper's pid.

mod busy_port;
mod command_line;
mod cpu;
mod ports;
mod sampler;
#[cfg(test)]
mod tests;
mod tree;

pub use busy_port::{BusyPort, busy_port};
pub use ports::{Holder, Listening, listener, listening};
pub use sampler::{Process, Sample, Sampler, Usage, Watch};
pub use tree::{Member, ancestors, descendants};

pub use crate::sys::inspect::InputId;
use crate::sys::inspect::proportional_memory;

/// The job's memory with a page that its processes share counted once. Far slower than a sample.
pub fn memory_counted_once(keeper: u32) -> u64 {
    descendants(keeper).iter().filter_map(|member| proportional_memory(member.pid)).sum()
}

/// Whether a process of the job is blocked reading `input`. Only the keeper itself can tell: Yama
/// shows a process's system call to its ancestors alone.
pub fn waiting_for_input(keeper: u32, input: InputId) -> bool {
    // The reader is most often a leaf.
    descendants(keeper).iter().rev().any(|member| input.is_awaited_by(member.pid))
}
