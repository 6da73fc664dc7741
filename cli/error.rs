//! The ways in which a command ends early.

use std::io;

use shx::job::Failure;

pub enum Error {
    Failed(Failure),
    /// Also a request for help or the version.
    Usage(clap::Error),
    /// Whoever read stdout has had enough, which is no fault.
    ReaderGone,
}

/// A command gives its exit status.
pub type Result<T = u8> = std::result::Result<T, Error>;

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<shx::config::Error> for Error {
    fn from(error: shx::config::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Error {
    pub fn writing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ReaderGone,
            _ => Self::Failed(Failure::cannot("write the output", &error)),
        }
    }
}
