//! Signals: masks, dispositions, names, and sending to a process that may have been replaced.

use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, OwnedFd};
use std::{fmt, io, ptr};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal(pub i32);

impl Signal {
    pub const CONT: Self = Self(libc::SIGCONT);
    pub const INT: Self = Self(libc::SIGINT);
    pub const KILL: Self = Self(libc::SIGKILL);
    pub const PIPE: Self = Self(libc::SIGPIPE);
    pub const STOP: Self = Self(libc::SIGSTOP);
    pub const TERM: Self = Self(libc::SIGTERM);
    pub const TSTP: Self = Self(libc::SIGTSTP);
    pub const WINCH: Self = Self(libc::SIGWINCH);

    fn name(self) -> Option<&'static str> {
        signal_hook::low_level::signal_name(self.0)
    }

    fn named(self) -> io::Result<rustix::process::Signal> {
        rustix::process::Signal::from_named_raw(self.0).ok_or(io::ErrorKind::InvalidInput.into())
    }

    /// Sends to a process group. Safe only while a member is an unreaped child of this process.
    pub fn send_to_group(self, group: Pid) -> io::Result<()> {
        Ok(rustix::process::kill_process_group(group, self.named()?)?)
    }

    /// Whether this process was started with the signal ignored, as `nohup` and `&` arrange.
    pub fn is_ignored(self) -> bool {
        let mut action = MaybeUninit::<libc::sigaction>::zeroed();
        // SAFETY: a null new action only reads, and all zeros is a valid `sigaction` if that fails.
        unsafe {
            libc::sigaction(self.0, ptr::null(), action.as_mut_ptr());
            action.assume_init().sa_sigaction == libc::SIG_IGN
        }
    }
}

impl std::str::FromStr for Signal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let upper = text.to_ascii_uppercase();
        let wanted = upper.strip_prefix("SIG").unwrap_or(&upper);
        (1..32)
            .map(Self)
            .find(|signal| {
                signal.name().is_some_and(|name| &name[3..] == wanted)
                    || wanted.parse() == Ok(signal.0)
            })
            .ok_or_else(|| {
                "not a signal: use a name such as HUP, INT or STOP, or its number".to_owned()
            })
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "signal {}", self.0),
        }
    }
}

/// One process, whatever later takes its pid. Open it first and check who it is afterwards.
pub struct Process(pub OwnedFd);

impl Process {
    pub fn open(pid: u32) -> io::Result<Self> {
        let pid = Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(Self(pidfd_open(pid, PidfdFlags::empty())?))
    }

    pub fn send(&self, signal: Signal) -> io::Result<()> {
        Ok(pidfd_send_signal(&self.0, signal.named()?)?)
    }

    pub fn has_exited(&self) -> bool {
        poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }
}

fn set_of(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> i32) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `fill` is `sigemptyset` or `sigfillset`, which initialise the set they are given.
    unsafe {
        fill(set.as_mut_ptr());
        set.assume_init()
    }
}

fn set_mask(set: &libc::sigset_t) {
    // SAFETY: the set is initialised, and the old mask is not asked for.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, set, ptr::null_mut()) };
}

pub fn block_all() {
    set_mask(&set_of(libc::sigfillset));
}

pub fn unblock_all() {
    set_mask(&set_of(libc::sigemptyset));
}

/// Undoes whatever was ignored by the processes that led to this one: that survives exec.
pub fn restore_defaults() {
    for signal in 1..=libc::SIGRTMAX() {
        // The C library refuses to touch the two signals that it keeps for itself, though its own
        // posix_spawn leaves them ignored.
        let default = [0usize; 4];
        // SAFETY: all zeros is the kernel's `sigaction` for the default, in any order of fields.
        unsafe {
            libc::syscall(libc::SYS_rt_sigaction, signal, &raw const default, 0usize, 8usize)
        };
    }
}

#[derive(Clone, Copy)]
pub enum Children {
    /// The kernel reaps them, and their statuses are gone.
    Discarded,
    Awaited,
}

pub fn treat_children(children: Children) {
    let disposition = match children {
        Children::Discarded => libc::SIG_IGN,
        Children::Awaited => libc::SIG_DFL,
    };
    // SAFETY: neither disposition runs any code.
    unsafe { libc::signal(libc::SIGCHLD, disposition) };
}

/// A descriptor that is readable when a child has changed state. SIGCHLD must be blocked.
pub fn child_events() -> io::Result<OwnedFd> {
    let mut set = set_of(libc::sigemptyset);
    // SAFETY: the set is initialised, and a descriptor that `signalfd` returns has no other owner.
    unsafe {
        libc::sigaddset(&raw mut set, libc::SIGCHLD);
        let fd = super::check(libc::signalfd(
            -1,
            &raw const set,
            libc::SFD_CLOEXEC | libc::SFD_NONBLOCK,
        ))?;
        Ok(OwnedFd::from_raw_fd(fd))
    }
}
