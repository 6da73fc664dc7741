//! Which of the facilities that shx relies on this kernel has.

use std::path::Path;

use rustix::process::{PidfdFlags, child_subreaper, geteuid, getpid, pidfd_open};

use super::process::read_text;

/// Why a keeper could not find or signal every process of its job, if it could not.
pub fn tree_obstacle() -> Option<&'static str> {
    if child_subreaper().is_err() {
        Some("this kernel has no subreapers")
    } else if !Path::new("/proc/thread-self/children").exists() {
        Some("/proc does not list children; the kernel needs CONFIG_PROC_CHILDREN")
    } else if pidfd_open(getpid(), PidfdFlags::empty()).is_err() {
        Some("pidfd_open is refused; it needs Linux 5.3, and a container that allows it")
    } else {
        None
    }
}

/// Why a keeper could not see that its job is blocked on input, if it could not.
pub fn input_obstacle() -> Option<&'static str> {
    let scope = read_text("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if !Path::new("/proc/self/syscall").exists() {
        Some("/proc does not show system calls")
    } else if scope.trim() == "3" || (scope.trim() == "2" && !geteuid().is_root()) {
        Some("kernel.yama.ptrace_scope is above 1")
    } else {
        None
    }
}
