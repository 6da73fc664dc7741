//! Whether a process is blocked reading a given pipe or terminal.
//!
//! /proc/PID/task/TID/syscall names the call that a thread sleeps in, with its arguments. Reading
//! it, or the memory that the arguments point to, takes the right to trace the process, which Yama
//! gives to ancestors alone.

use std::ffi::{c_long, c_ulong};
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxFlags, makedev, minor};
use rustix::termios::{LocalModes, isatty, tcgetattr};

use super::process::{Stat, read_text, threads};

/// The most descriptors of one `poll` or `select` that are looked at.
const MOST_WATCHED: u64 = 4096;
/// The kernel's own limit on epoll sets inside one another.
const DEEPEST_EPOLL: u8 = 5;

/// Names a job's input without holding it open, which would keep its end from the writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputId {
    /// The file system's device and the inode.
    file: (u64, u64),
    /// The device number, if it is a terminal.
    terminal: Option<u64>,
}

impl InputId {
    /// `fd` is the job's end of its input pipe, or the slave of its pty.
    pub fn of(fd: BorrowedFd<'_>) -> io::Result<Self> {
        let stat = rustix::fs::fstat(fd)?;
        Ok(Self { file: (stat.st_dev, stat.st_ino), terminal: isatty(fd).then_some(stat.st_rdev) })
    }

    /// Whether some thread of the process sleeps until this input has data.
    pub fn is_awaited_by(self, pid: u32) -> bool {
        threads(pid).into_iter().any(|thread| {
            Thread::asleep(format!("/proc/{pid}/task/{thread}"), self).is_some_and(Thread::waits)
        })
    }

    /// Whole lines without echo: the mode in which programs ask for a password.
    fn hides_typing(self) -> Option<bool> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let path = format!("/dev/pts/{}", minor(self.terminal?));
        let modes = tcgetattr(rustix::fs::open(path, flags, Mode::empty()).ok()?).ok()?.local_modes;
        Some(modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO))
    }
}

/// Whether a process's first thread sleeps where no pipe or terminal is read. Unlike the system
/// call, the place is open to any process of the user. A name that is not known here proves nothing.
pub fn waits_for_something_else(pid: u32) -> bool {
    const PLACES: [&str; 6] =
        ["nanosleep", "do_wait", "futex", "accept", "unix_stream", "sigsuspend"];
    let place = read_text(&format!("/proc/{pid}/wchan")).unwrap_or_default();
    PLACES.iter().any(|name| place.contains(name))
}

/// A sleeping thread that is entitled to the input.
struct Thread {
    directory: String,
    input: InputId,
    /// The input is its controlling terminal, so /dev/tty is another name for it.
    controlled: bool,
}

impl Thread {
    fn asleep(directory: String, input: InputId) -> Option<Self> {
        let stat = Stat::parse(&read_text(&format!("{directory}/stat"))?)?;
        let controlled = input.terminal == Some(stat.terminal);
        let entitled = !controlled || stat.in_foreground;
        (stat.asleep && entitled).then_some(Self { directory, input, controlled })
    }

    fn read(&self, file: &str) -> Option<String> {
        read_text(&format!("{}/{file}", self.directory))
    }

    fn waits(self) -> bool {
        match self.read("syscall") {
            Some(call) => self.awaited(&call).into_iter().flatten().any(|fd| self.is_input(fd, 0)),
            // sudo, su and ssh-add cannot be traced, but the terminal's mode shows their prompt.
            None => self.controlled && self.input.hides_typing() == Some(true),
        }
    }

    /// The descriptors from which a call, as /proc spells it, is waiting to read.
    fn awaited(&self, call: &str) -> Option<Vec<u32>> {
        let mut words = call.split(' ');
        let number: c_long = words.next()?.parse().ok()?;
        let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
        let (first, second) = (argument()?, argument()?);
        match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_preadv2 => Some(vec![first as u32]),
            libc::SYS_splice | libc::SYS_tee => Some(vec![first as u32]),
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => self.in_epoll(first as u32),
            libc::SYS_ppoll => self.in_poll(first, second),
            libc::SYS_pselect6 => self.in_select(first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => self.in_epoll(first as u32),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => self.in_poll(first, second),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => self.in_select(first, second),
            // After a pause, `poll` goes on under this number with its arguments still in place.
            // So do `nanosleep` and `futex`, and only the place where it sleeps tells them apart.
            libc::SYS_restart_syscall if self.read("wchan")?.contains("poll") => {
                self.in_poll(first, second)
            }
            _ => None,
        }
    }

    fn memory(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        let memory = File::open(format!("{}/mem", self.directory)).ok()?;
        memory.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }

    fn in_poll(&self, array: u64, count: u64) -> Option<Vec<u32>> {
        let bytes = self.memory(array, count.min(MOST_WATCHED) * 8)?;
        // A `struct pollfd` is a descriptor, the events asked for, and the events that came.
        let readers = bytes.as_chunks().0.iter().filter_map(|&[a, b, c, d, e, f, _, _]| {
            let reads = i16::from_ne_bytes([e, f]) & (libc::POLLIN | libc::POLLRDNORM) != 0;
            reads.then_some(u32::from_ne_bytes([a, b, c, d]))
        });
        Some(readers.collect())
    }

    fn in_select(&self, count: u64, read_set: u64) -> Option<Vec<u32>> {
        let count = (count as u32).min(MOST_WATCHED as u32);
        let length = count.next_multiple_of(c_ulong::BITS) / 8;
        let bytes = self.memory(read_set, length.into())?;
        let words = bytes.as_chunks().0;
        let is_set = |fd: &u32| {
            let word = c_ulong::from_ne_bytes(words[(fd / c_ulong::BITS) as usize]);
            (word >> (fd % c_ulong::BITS)) & 1 == 1
        };
        Some((0..count).filter(is_set).collect())
    }

    /// Empty for a descriptor that is not an epoll set.
    fn in_epoll(&self, fd: u32) -> Option<Vec<u32>> {
        // tfd:        0 events:       19 data: ...
        let reader = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let fd = words.next()?.parse().ok()?;
            let events = u32::from_str_radix(words.nth(1)?, 16).ok()?;
            (events & libc::EPOLLIN as u32 != 0).then_some(fd)
        };
        Some(self.read(&format!("fdinfo/{fd}"))?.lines().filter_map(reader).collect())
    }

    fn is_input(&self, fd: u32, depth: u8) -> bool {
        let path = format!("{}/fd/{fd}", self.directory);
        // Without DONT_SYNC, a file on a dead network mount would hang the keeper.
        let flags = AtFlags::STATX_DONT_SYNC;
        let Ok(file) = rustix::fs::statx(CWD, path, flags, StatxFlags::INO | StatxFlags::TYPE)
        else {
            return false;
        };
        let is_dev_tty = (file.stx_rdev_major, file.stx_rdev_minor) == (5, 0);
        let is_anonymous = u32::from(file.stx_mode) & libc::S_IFMT == 0;
        let holds_input = || {
            let members = self.in_epoll(fd).unwrap_or_default();
            members.into_iter().any(|member| self.is_input(member, depth + 1))
        };
        (makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino) == self.input.file
            || (is_dev_tty && self.controlled)
            || (is_anonymous && depth < DEEPEST_EPOLL && holds_input())
    }
}
