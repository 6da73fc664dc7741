//! Resource limits: a caller's, the supervisor's own, and the one that marks a job's processes.

use std::{fs, ptr};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

/// The limits that a job takes from its caller. Their order is part of both protocols.
const PASSED: [(Resource, &str); 15] = [
    (Resource::Cpu, "CPU time"),
    (Resource::Fsize, "file size"),
    (Resource::Data, "data size"),
    (Resource::Stack, "stack size"),
    (Resource::Core, "core file size"),
    (Resource::Rss, "resident size"),
    (Resource::Nproc, "processes"),
    (Resource::Nofile, "open files"),
    (Resource::Memlock, "locked memory"),
    (Resource::As, "virtual memory"),
    (Resource::Sigpending, "pending signals"),
    (Resource::Msgqueue, "message queues"),
    (Resource::Nice, "scheduling priority"),
    (Resource::Rtprio, "real-time priority"),
    (Resource::Rttime, "real-time CPU time"),
];

/// Soft and hard values; `None` is unlimited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ResourceLimits(Vec<(Option<u64>, Option<u64>)>);

impl ResourceLimits {
    pub fn current() -> Self {
        let read = |&(resource, _): &(Resource, &str)| {
            let limit = getrlimit(resource);
            (limit.current, limit.maximum)
        };
        Self(PASSED.iter().map(read).collect())
    }

    /// Lowers these to what a process under `ceiling` can grant, and names each whose soft value,
    /// the one in force, had to fall.
    pub fn clamp(&mut self, ceiling: &Self) -> Vec<(&'static str, u64)> {
        let mut lowered = Vec::new();
        for (((soft, hard), &(_, most)), (_, name)) in self.0.iter_mut().zip(&ceiling.0).zip(PASSED)
        {
            let Some(most) = most else { continue };
            if soft.is_none_or(|soft| soft > most) {
                *soft = Some(most);
                lowered.push((name, most));
            }
            *hard = Some(hard.map_or(most, |hard| hard.min(most)));
        }
        lowered
    }

    /// Allocates nothing, so it may run between clone and exec.
    pub fn apply(&self) -> rustix::io::Result<()> {
        for (&(current, maximum), (resource, _)) in self.0.iter().zip(PASSED) {
            setrlimit(resource, Rlimit { current, maximum })?;
        }
        Ok(())
    }
}

/// Sheds as much of the first caller's limits as this user may.
pub fn raise() {
    const KERNEL_MOST_FILES: u64 = 1 << 20;
    for (resource, _) in PASSED {
        let now = getrlimit(resource);
        let most =
            (resource == Resource::Nofile).then(|| now.maximum.unwrap_or(0).max(KERNEL_MOST_FILES));
        // The stack limit decides the address layout, and nobody wants core files by surprise.
        let keep = matches!(resource, Resource::Stack | Resource::Core);
        let _ = [most, now.maximum].into_iter().find(|&maximum| {
            let current = if keep { now.current } else { maximum };
            setrlimit(resource, Rlimit { current, maximum }).is_ok()
        });
    }
    set_mark(None);
}

/// Sheds a first caller's `nice`, `taskset` and `ionice`, which would slow every later job.
pub fn reset_scheduling() {
    const IOPRIO_WHO_PROCESS: libc::c_long = 1;
    let _ = rustix::process::setpriority_process(None, 0);
    let mut all = rustix::thread::CpuSet::new();
    (0..rustix::thread::CpuSet::MAX_CPU).for_each(|cpu| all.set(cpu));
    let _ = rustix::thread::sched_setaffinity(None, &all);
    // SAFETY: it takes only numbers: this process, and the default class.
    unsafe { libc::syscall(libc::SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0usize, 0usize) };
}

/// Asks for the shortest time slice, for this thread but not its children. It gets no more CPU for
/// that, but on waking it runs at once, and not when the job that it has just started next pauses.
/// Kernels before 6.12 ignore the slice.
pub fn prefer_latency() {
    const SLICE_NANOS: u64 = 100_000;
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: libc::SCHED_OTHER as u32,
        sched_flags: libc::SCHED_FLAG_RESET_ON_FORK as u64,
        sched_nice: rustix::process::getpriority_process(None).unwrap_or(0),
        sched_priority: 0,
        sched_runtime: SLICE_NANOS,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the structure outlives the call, and states its own size.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0usize, &raw const attributes, 0usize) };
}

/// The groups that this process acts with.
pub fn groups() -> std::collections::BTreeSet<u32> {
    let extra = rustix::process::getgroups().unwrap_or_default();
    extra.into_iter().chain([rustix::process::getegid()]).map(|group| group.as_raw()).collect()
}

/// Marks this process and all that it starts.
///
/// Linux has ignored the limit on file locks since 2.4, yet still passes it down. Unlike a variable,
/// a session or a descriptor, no daemon thinks to shed it, so it finds a job's processes when the
/// keeper that knew them is dead.
pub fn set_mark(mark: Option<u64>) {
    let maximum = getrlimit(Resource::Locks).maximum;
    let _ = setrlimit(Resource::Locks, Rlimit { current: mark.or(maximum), maximum });
}

/// The mark of a process, if this user may read it.
pub fn mark_of(pid: u32) -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: a null new limit only reads, into a structure that outlives the call.
    let result =
        unsafe { libc::prlimit64(pid as _, libc::RLIMIT_LOCKS, ptr::null(), &raw mut limit) };
    (result == 0 && limit.rlim_cur != libc::RLIM64_INFINITY).then_some(limit.rlim_cur)
}

/// Every marked process on the machine, with its mark.
pub fn marked() -> std::io::Result<impl Iterator<Item = (u32, u64)>> {
    Ok(fs::read_dir("/proc")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter_map(|pid| Some((pid, mark_of(pid)?))))
}
