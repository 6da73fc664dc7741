//! Keeping signals inside the sandbox, before Landlock ABI 6.
//!
//! A filter cannot know which pids are the job's own, and a pid namespace would cost the job its
//! pid. The keeper knows: the job is its descendants.

use rustix::io::Errno;
use rustix::process::{Pid, getpgid, getpgrp};

use crate::inspect::{ancestors, descendants};
use crate::sys::sandbox::Call;

/// The arguments judged are all in registers, so the caller cannot change them afterwards.
pub fn judge(call: &Call) -> Result<(), Errno> {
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
