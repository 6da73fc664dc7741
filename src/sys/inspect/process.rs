//! One process: its children, its threads, its clock and its `stat` line.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// Reads a /proc file. `fs::read` would first ask for a size, which these files do not have.
pub(super) fn read_text(path: &str) -> Option<String> {
    let mut bytes = Vec::with_capacity(512);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The entries of a /proc directory that are numbers.
fn numbered(directory: &str) -> Vec<u32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Every process of the machine, in order of pid.
pub fn every_pid() -> Vec<u32> {
    numbered("/proc")
}

pub(super) fn threads(pid: u32) -> Vec<u32> {
    let directory = format!("/proc/{pid}/task");
    // The directory has two links and one more a thread, so one call spares most listings.
    match fs::metadata(&directory) {
        Ok(metadata) if metadata.nlink() == 3 => vec![pid],
        Ok(_) => numbered(&directory),
        Err(_) => Vec::new(),
    }
}

/// The children of every thread of a process, zombies included, in order of pid.
pub fn children(pid: u32) -> Vec<u32> {
    let mut children: Vec<u32> = Vec::new();
    for thread in threads(pid) {
        let list = read_text(&format!("/proc/{pid}/task/{thread}/children")).unwrap_or_default();
        children.extend(list.split(' ').flat_map(str::parse::<u32>));
    }
    // A thread that ends hands its children to another, which then lists them again.
    children.sort_unstable();
    children.dedup();
    children
}

/// How long a process has run, to the nanosecond. It stands still only while every thread does.
pub fn cpu_clock(pid: u32) -> Option<Duration> {
    // What clock_getcpuclockid(3) returns, without the system call in which it checks the pid.
    const CPUCLOCK_SCHED: libc::clockid_t = 2;
    let clock = (!libc::clockid_t::try_from(pid).ok()? << 3) | CPUCLOCK_SCHED;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write, and an unknown clock is only an error.
    let found = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    found.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Resident memory, with each shared page divided among those who share it. The kernel walks the
/// process's page tables to tell. For one that may not be looked into, plain resident memory.
pub fn proportional_memory(pid: u32) -> Option<u64> {
    let field = |file: &str, name: &str| {
        let text = read_text(&format!("/proc/{pid}/{file}"))?;
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
    };
    field("smaps_rollup", "Pss:").or_else(|| field("status", "VmRSS:"))
}

/// The time since boot, which is the clock of [`Stat::started`].
pub fn uptime() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

pub fn cores() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}

/// The fields of proc_pid_stat(5) that shx needs.
#[derive(Debug)]
pub struct Stat {
    pub name: String,
    pub parent: u32,
    pub threads: u32,
    /// It has exited, and waits to be reaped.
    pub ended: bool,
    /// The CPU time of the children that it has reaped, and of theirs.
    pub reaped_cpu: Duration,
    /// Since boot.
    pub started: Duration,
    /// Its first thread is running, or waits only for a core or the disk.
    pub busy: bool,
    /// In an interruptible wait: neither running nor stopped.
    pub(super) asleep: bool,
    /// The device number of its controlling terminal.
    pub(super) terminal: u64,
    pub(super) in_foreground: bool,
}

impl Stat {
    pub fn of(pid: u32) -> Option<Self> {
        Self::parse(&read_text(&format!("/proc/{pid}/stat"))?)
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        // The name may hold anything, blanks and brackets too.
        let (name, rest) = line.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.splitn(21, ' ').collect();
        // Numbered as in the manual page.
        let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
        let ticks = |number| {
            let per_second = rustix::param::clock_ticks_per_second();
            Some(Duration::from_millis(field(number)?.max(0) as u64 * 1000 / per_second))
        };
        Some(Self {
            name: name.to_owned(),
            parent: field(4)? as u32,
            threads: field(20)? as u32,
            // A first thread that exits before the others reads as a zombie too.
            ended: matches!(fields[0], "Z" | "X") && field(20)? <= 1,
            reaped_cpu: ticks(16)? + ticks(17)?,
            started: ticks(22)?,
            busy: matches!(fields[0], "R" | "D"),
            asleep: fields[0] == "S",
            terminal: u64::from(field(7)? as u32),
            in_foreground: field(5)? == field(8)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields_after_it() {
        let line = "7 (a) Z 1 (b) S 42 7 7 34816 7 0 0 0 0 0 1 2 300 100 20 0 1 0 500 9 9\n";
        let stat = Stat::parse(line).unwrap();
        assert_eq!((stat.name.as_str(), stat.parent, stat.ended), ("a) Z 1 (b", 42, false));
        assert_eq!((stat.reaped_cpu.as_secs(), stat.started.as_secs()), (4, 5));
    }
}
