//! What a job is: how it is asked for, how it lives, and how it is recorded and shown.

mod context;
mod info;
pub mod life;
mod os_text;
mod outcome;
mod record;
mod spec;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use context::{Context, Environment};
pub use info::{JobInfo, State};
pub use os_text::OsText;
pub use outcome::{Cause, Failure, FailureKind, Outcome, Status, exit};
pub use record::{Owner, Record};
pub use spec::{Command, Input, Port, Restart, RestartWhen, Spec, Streams, Until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A random number that the client draws for each job. It lets a request be sent again after a
/// crash without running twice, and every process of the job carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mark(pub u64);

impl Mark {
    pub fn draw() -> Self {
        // Far above any limit that a person would set, and exact as a JSON number.
        Self(crate::sys::random() >> 12 | 1 << 52)
    }
}

/// A job's name: never a number, and safe to print and to type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_alphanumeric() || "-_.:/@+".contains(c);
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            Err("a name needs a letter, or it would read as a job's id".to_owned())
        } else if text.len() > 100 || text.starts_with('-') || !text.chars().all(allowed) {
            Err("a name is up to 100 letters, digits and -_.:/@+, and does not start with -"
                .to_owned())
        } else {
            Ok(Self(text.to_owned()))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How a user points at a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobRef {
    Id(JobId),
    Name(Name),
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        Self::Id(id)
    }
}

impl FromStr for JobRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse()
            .map(|id| Self::Id(JobId(id)))
            .or_else(|_| text.parse().map(Self::Name))
            .map_err(|_| "not a job's id or name; `shx ls` lists them".to_owned())
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
