//! A descriptor whose readiness the supervisor's runtime reports.

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub struct Watched(AsyncFd<Rc<OwnedFd>>);

impl Watched {
    pub fn new(fd: impl Into<Rc<OwnedFd>>, interest: Interest) -> io::Result<Self> {
        // SAFETY: the `Rc` keeps the descriptor open, and with no mutable access nothing can swap it.
        Ok(Self(unsafe { AsyncFd::register_with_interest(fd.into(), interest) }?))
    }
}

impl std::ops::Deref for Watched {
    type Target = AsyncFd<Rc<OwnedFd>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
