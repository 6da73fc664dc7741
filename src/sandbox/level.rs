//! What this system lets the sandbox do.
//!
//! Only an attempt tells: Ubuntu, for one, grants a user namespace and then refuses the mounts in
//! it. So a child of the same program enters a trial sandbox, once in a process's life.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Mutex;
use std::{env, fmt, io};

use serde::{Deserialize, Serialize};

use super::layout::Cover;
use super::{Gate, Layout, Network, Settings};
use crate::sys::sandbox::landlock_abi;

const PROBE: &str = "--probe-sandbox";
/// A probe's status when the kernel refused, as opposed to the probe not having run.
const REFUSED: u8 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Level {
    Full,
    Basic,
    /// The system should have a sandbox, and this is why it cannot be set up.
    Broken(String),
    /// The platform has none.
    None,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "full",
            Self::Basic => "basic",
            Self::Broken(_) => "broken",
            Self::None => "none",
        })
    }
}

/// The mechanisms in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Kernel {
    pub namespaces: bool,
    pub abi: u8,
}

impl Kernel {
    /// Whether Landlock can keep signals inside.
    pub fn scopes_signals(self) -> bool {
        self.abi >= 6
    }

    /// Whether Landlock can tell the job's own Unix sockets from a daemon's.
    pub fn scopes_sockets(self) -> bool {
        self.abi >= 9
    }

    /// The best that works here, or why nothing does.
    pub fn find(settings: &Settings) -> Result<Self, String> {
        let full = Self::with_namespaces(settings)?;
        let Err(reason) = full.trial()? else { return Ok(full) };
        // Before ABI 3, only a read-only mount stops a file from being truncated.
        if full.abi < 3 {
            return Err(format!(
                "{reason}; without namespaces it takes Landlock ABI 3 (Linux 6.2), and this is ABI {}",
                full.abi
            ));
        }
        let basic = Self { namespaces: false, ..full };
        basic.trial()?.map(|()| basic)
    }

    fn with_namespaces(settings: &Settings) -> Result<Self, String> {
        let abi = landlock_abi().map_err(|error| {
            format!("Landlock is not available ({error}); it must be in the kernel's lsm= list")
        })?;
        match abi.min(settings.max_landlock_abi.unwrap_or(abi)) {
            // ABI 1 forbids every move between directories, which no build survives.
            abi @ ..2 => {
                Err(format!("it takes Landlock ABI 2 (Linux 5.19), and this is ABI {abi}"))
            }
            abi => Ok(Self { namespaces: true, abi }),
        }
    }

    /// The kernel's answer. The outer error, a probe that did not run, is not remembered: a
    /// shortage of processes must not lower the level.
    fn trial(self) -> Result<Result<(), String>, String> {
        static ANSWERS: Mutex<BTreeMap<Kernel, Result<(), String>>> = Mutex::new(BTreeMap::new());
        let mut answers = ANSWERS.lock().expect("no holder panics");
        if let Some(answer) = answers.get(&self) {
            return Ok(answer.clone());
        }
        let output = Command::new("/proc/self/exe")
            .args([PROBE, &self.namespaces.to_string(), &self.abi.to_string()])
            .stdin(Stdio::null())
            .output()
            .map_err(|error| format!("cannot start the sandbox's probe: {error}"))?;
        let answer = match output.status.code() {
            Some(0) => Ok(()),
            Some(code) if code == i32::from(REFUSED) => {
                Err(String::from_utf8_lossy(&output.stderr).trim().to_owned())
            }
            _ => return Err(format!("the sandbox's probe ended with {}", output.status)),
        };
        Ok(answers.entry(self).or_insert(answer).clone())
    }
}

pub fn level(settings: &Settings) -> Level {
    match Kernel::find(settings) {
        Ok(Kernel { namespaces: true, .. }) => Level::Full,
        Ok(_) => Level::Basic,
        Err(reason) => Level::Broken(reason),
    }
}

/// What a person should know of the sandbox here besides its level, a sentence each.
pub fn describe(settings: &Settings) -> Vec<String> {
    let kernel = match Kernel::find(settings) {
        Ok(kernel) => kernel,
        Err(reason) => return vec![reason],
    };
    let mut facts = vec![format!("Landlock ABI {}", kernel.abi)];
    if let Ok(Err(reason)) = (Kernel { namespaces: true, ..kernel }).trial() {
        facts.push(format!("paths inside the project are not protected ({reason})"));
    }
    if !kernel.scopes_sockets() {
        facts.push("a job's own Unix sockets work only in its $TMPDIR (before ABI 9)".into());
    }
    if !settings.enabled {
        facts.push("agent calls run outside it, since config.toml has enabled = false".into());
    }
    facts
}

/// Runs the probe and returns its status, if that is what this process was started for.
pub fn probe_if_asked() -> Option<ExitCode> {
    let mut args = env::args_os().skip(1);
    args.next().filter(|first| first == PROBE)?;
    let namespaces = args.next()?.to_str()?.parse().ok()?;
    let abi = args.next()?.to_str()?.parse().ok()?;
    Some(match probe(Kernel { namespaces, abi }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(REFUSED)
        }
    })
}

fn probe(kernel: Kernel) -> io::Result<()> {
    // Any directory that is sure to exist will do, since nothing runs in this sandbox.
    let dir = PathBuf::from("/etc").canonicalize()?;
    let layout = Layout {
        kernel,
        network: Network::On,
        project: dir.clone(),
        temp: dir.clone(),
        writable: vec![dir.clone()],
        covers: BTreeMap::from([(dir, Cover::Hidden)]),
    };
    super::confine(&layout, Gate::open(&layout)?.as_ref())
}
