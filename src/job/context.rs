//! What a job inherits from its caller. It is held in memory only.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{CStr, OsStr};
use std::fmt;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::Mode;
use serde::{Deserialize, Serialize};

use crate::sys::limits::ResourceLimits;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub environment: Environment,
    pub umask: u32,
    pub limits: ResourceLimits,
    pub niceness: i32,
    /// Only to compare: a job cannot be given groups that the supervisor lacks.
    pub groups: BTreeSet<u32>,
}

impl Context {
    /// This process's own. Reading the umask briefly changes it, so call this before starting threads.
    pub fn capture() -> Self {
        let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
        rustix::process::umask(umask);
        let mut environment = Environment::default();
        for (name, value) in std::env::vars_os() {
            environment.push(name.as_bytes(), value.as_bytes());
        }
        Self {
            environment,
            umask: umask.bits(),
            limits: ResourceLimits::current(),
            niceness: rustix::process::getpriority_process(None).unwrap_or(0),
            groups: crate::sys::limits::groups(),
        }
    }
}

/// `NAME=value` entries, each ended by a zero byte: one copy on the wire, and ready for exec.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Environment(#[serde(with = "serde_bytes")] Vec<u8>);

impl Environment {
    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        let name = name.as_ref().as_bytes();
        self.entries()
            .find_map(|entry| entry.to_bytes().strip_prefix(name)?.strip_prefix(b"="))
            .map(OsStr::from_bytes)
    }

    /// A value ends at a zero byte, as it would in any process's environment.
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.remove(&name);
        let value = value.as_ref().as_bytes();
        let end = memchr::memchr(0, value).unwrap_or(value.len());
        self.push(name.as_ref().as_bytes(), &value[..end]);
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        if self.get(&name).is_some() {
            let kept = self.entries().filter(|entry| name_of(entry) != name.as_ref().as_bytes());
            self.0 = kept.map(CStr::to_bytes_with_nul).collect::<Vec<_>>().concat();
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &CStr> {
        let mut rest = self.0.as_slice();
        std::iter::from_fn(move || {
            let entry = CStr::from_bytes_until_nul(rest).ok()?;
            rest = &rest[entry.count_bytes() + 1..];
            Some(entry)
        })
    }

    /// The names of the variables that only one has, or that have different values.
    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        let (ours, theirs): (HashSet<_>, HashSet<_>) =
            (self.entries().collect(), other.entries().collect());
        ours.symmetric_difference(&theirs)
            .map(|entry| String::from_utf8_lossy(name_of(entry)).into_owned())
            .collect()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    fn push(&mut self, name: &[u8], value: &[u8]) {
        for part in [name, b"=", value, b"\0"] {
            self.0.extend_from_slice(part);
        }
    }
}

fn name_of(entry: &CStr) -> &[u8] {
    entry.to_bytes().split(|&byte| byte == b'=').next().unwrap_or_default()
}

/// Shows no values, so that no log or panic message can.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Environment({} bytes)", self.0.len())
    }
}
