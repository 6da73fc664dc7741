//! How a job ended, and the exit status that stands for it.

use serde::{Deserialize, Serialize};

use crate::sys::signal::Signal;
use crate::units::Timestamp;

/// The exit statuses that shx gives a meaning of its own.
pub mod exit {
    pub const STILL_RUNNING: u8 = 75;
    pub const REFUSED: u8 = 77;
    pub const TIMED_OUT: u8 = 124;
    pub const FAILED: u8 = 125;
    pub const NOT_EXECUTABLE: u8 = 126;
    pub const NOT_FOUND: u8 = 127;
    pub const TERMINATED: u8 = 143;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub cause: Cause,
    /// What the kernel reported for the command, if anybody saw it end.
    pub status: Option<Status>,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Code(u8),
    Signal(Signal),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// shx had no hand in it.
    Natural,
    Killed,
    TimedOut,
    OutOfMemory,
    /// It kept ending, and shx stopped restarting it.
    CrashLoop,
    NotStarted(Failure),
    Lost,
}

impl Outcome {
    /// What `run` and `wait` exit with. Only a job that succeeded by itself gives 0.
    pub fn exit_status(&self) -> u8 {
        let own = match self.status {
            Some(Status::Code(code)) => code,
            Some(Status::Signal(signal)) => 128 | signal.0 as u8,
            None => 0,
        };
        match &self.cause {
            Cause::Natural => own,
            Cause::Killed | Cause::OutOfMemory if own == 0 => exit::TERMINATED,
            Cause::Killed | Cause::OutOfMemory => own,
            Cause::CrashLoop => own.max(1),
            Cause::TimedOut => exit::TIMED_OUT,
            Cause::NotStarted(failure) => failure.kind.exit_status(),
            Cause::Lost => exit::FAILED,
        }
    }
}

/// Why shx could not do what was asked, in words for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Other,
    NoSuchJob,
    /// By a permission rule, or for want of approval.
    Refused,
    NotExecutable,
    NotFound,
}

impl FailureKind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Other | Self::NoSuchJob => exit::FAILED,
            Self::Refused => exit::REFUSED,
            Self::NotExecutable => exit::NOT_EXECUTABLE,
            Self::NotFound => exit::NOT_FOUND,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { kind: self, message: message.into() }
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        FailureKind::Other.because(message)
    }

    /// "cannot `what`: the system's reason".
    pub fn cannot(what: impl std::fmt::Display, error: &std::io::Error) -> Self {
        Self::new(format!("cannot {what}: {}", crate::sys::reason(error)))
    }
}

impl From<crate::config::Error> for Failure {
    fn from(error: crate::config::Error) -> Self {
        Self::new(error.to_string())
    }
}
