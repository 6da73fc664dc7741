//! Confining a job with the kernel's own mechanisms. `man/sandbox.md` says what each level promises.
//!
//! The supervisor decides, as a [`Profile`]. At each start the keeper looks at the file system and
//! makes that a [`Layout`], which the job's own process applies with [`enter`].
//!
//! Landlock limits writes, signals, tracing and Unix sockets. A mount namespace hides credentials
//! and protects paths inside the project, which Landlock cannot do, since its rules only ever add
//! access. Seccomp closes what neither of them sees.

mod caches;
mod credentials;
mod denial;
mod filter;
mod gate;
mod git;
mod home;
mod layout;
mod level;
mod mounts;
mod plan;
mod profile;
mod resolve;
mod rules;
mod settings;

use std::path::Path;
use std::{fmt, io};

pub use credentials::credential_paths;
pub use gate::Gate;
pub use layout::Layout;
pub use level::{Level, describe, level, probe_if_asked};
pub use profile::{Error, Profile, Request};
use rustix::fd::OwnedFd;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::process::Pid;
use rustix::thread::CapabilitySet;
pub use settings::{Network, ProjectSettings, Settings};

/// Confines the calling process, which must have one thread, and all that it starts.
///
/// Its descriptors must be in place. It is left in `/`, and must change directory by path. After an
/// error it is half confined, and may only report that and exit.
pub fn enter(layout: &Layout, gate: Option<&Gate>) -> io::Result<()> {
    confine(layout, gate)
        .map_err(|error| io::Error::other(format!("cannot set up the sandbox: {error}")))
}

/// Keeps a job's mounts in being. Otherwise its last process takes them down as it exits, which
/// waits for every processor, and the exit is reported that much later.
pub fn hold_mounts(job: Pid) -> Option<OwnedFd> {
    std::fs::File::open(format!("/proc/{}/ns/mnt", job.as_raw_pid())).ok().map(OwnedFd::from)
}

fn confine(layout: &Layout, gate: Option<&Gate>) -> io::Result<()> {
    let level::Kernel { namespaces, .. } = layout.kernel;
    if namespaces {
        mounts::unshare()?;
    }
    let writable: Vec<OwnedFd> =
        layout.writable.iter().map(|path| open_exactly(path)).collect::<Result<_, _>>()?;
    let terminal = rules::terminal()?;
    if namespaces {
        mounts::arrange(layout, &writable, terminal)?;
    }
    // The old directory lies beneath the new mounts, where nothing is hidden.
    rustix::process::chdir("/").context("/")?;
    drop_privileges().context("dropping capabilities")?;
    rules::restrict(layout, &writable, terminal).context("Landlock")?;
    filter::restrict(layout, gate).context("seccomp")
}

/// Leaves root only its power over files and ids, and anyone else nothing. Under `no_new_privs`,
/// which Landlock sets, no later exec brings the rest back.
fn drop_privileges() -> io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= if rustix::process::geteuid().is_root() {
        CapabilitySet::CHOWN
            | CapabilitySet::DAC_OVERRIDE
            | CapabilitySet::FOWNER
            | CapabilitySet::FSETID
            | CapabilitySet::KILL
            | CapabilitySet::SETGID
            | CapabilitySet::SETUID
            | CapabilitySet::NET_BIND_SERVICE
    } else {
        CapabilitySet::empty()
    };
    sets.effective = sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// A handle on a path of the layout. Those hold no symbolic links but a last one, so a link that
/// another job has put there since is never followed.
fn open_exactly(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        .context(path.display())
}

trait Context<T> {
    /// Says which step or path an error is about.
    fn context(self, subject: impl fmt::Display) -> io::Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, subject: impl fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("{subject}: {error}")))
    }
}
