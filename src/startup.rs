//! Finding the supervisor, and the lock under which a client or a keeper starts one.
//!
//! The lock file holds no data; a held lock is liveness.
//! - Byte 0 is the supervisor's. Whoever starts one takes it first and passes it on as stdin, so it
//!   is never free in between.
//! - Byte 1 is the roll. Each supervisor opens the file once more, takes a shared lock there, and
//!   gives that open file to its keepers in place of their last. When no other open file holds the
//!   byte, every earlier keeper has either been adopted or died.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use crate::paths::{Paths, create_private_dir};
use crate::store::open_private;
use crate::sys::lock::{Hold, is_locked, try_lock};
use crate::sys::socket;

/// The first arguments that select the binary's internal roles.
pub const SUPERVISOR: &str = "__supervisor";
pub const ZYGOTE: &str = "__zygote";
/// The running binary, even if its file has since been replaced or removed.
pub const OWN_BINARY: &str = "/proc/self/exe";

/// The arguments of an internal process, from the zeroth.
pub fn arguments(role: &str, paths: &Paths) -> [OsString; 4] {
    ["shx".into(), role.into(), paths.state.clone().into(), paths.config.clone().into()]
}

/// Connects to the supervisor. `None` means that nobody listens, and nothing else does.
pub fn connect(paths: &Paths) -> io::Result<Option<OwnedFd>> {
    match socket::connect(&paths.socket()) {
        Ok(socket) => socket::own_users_peer(socket.as_fd()).map(|_| Some(socket)),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

pub struct Lock(pub File);

impl Lock {
    /// Creates the state directory if need be.
    pub fn open(paths: &Paths) -> io::Result<Self> {
        create_private_dir(&paths.state)?;
        open_private(&paths.lock()).map(Self)
    }

    pub fn existing(path: &Path) -> Option<Self> {
        File::open(path).ok().map(Self)
    }

    /// Takes the supervisor's place, if it is free.
    pub fn claim(&self) -> io::Result<bool> {
        try_lock(&self.0, 0, Hold::Exclusive)
    }

    pub fn has_supervisor(&self) -> bool {
        is_locked(&self.0, 0..1).unwrap_or(false)
    }

    /// Whether any keeper is on a roll that this open file does not hold itself.
    pub fn has_other_keepers(&self) -> bool {
        is_locked(&self.0, 1..2).unwrap_or(false)
    }

    /// Makes this open file a new roll.
    pub fn open_roll(&self) -> io::Result<()> {
        try_lock(&self.0, 1, Hold::Shared).map(drop)
    }
}
