//! Where a supervisor keeps its files.
//!
//! The place depends on nothing but the home directory and the machine. `XDG_RUNTIME_DIR` vanishes
//! at logout, and cron and ssh sessions lack the other `XDG_` variables, so honouring them would
//! give one user several supervisors.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::job::Failure;

#[derive(Clone, Debug)]
pub struct Paths {
    /// Holds the socket, the lock, the records and the output.
    pub state: PathBuf,
    /// `config.toml`.
    pub config: PathBuf,
}

impl Paths {
    /// The paths that this process's environment selects.
    pub fn from_env() -> io::Result<Self> {
        if let Some(home) = env::var_os("SHX_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(&std::path::absolute(home)?));
        }
        let home = env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or_else(|| io::Error::other("there is no home directory; set HOME or SHX_HOME"))?;
        let config = env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .filter(|dir| dir.is_absolute())
            .unwrap_or_else(|| home.join(".config"));
        Ok(Self {
            state: home.join(".local/state/shx").join(machine()),
            config: config.join("shx/config.toml"),
        })
    }

    /// The paths that `SHX_HOME=home` selects.
    pub fn under(home: &Path) -> Self {
        Self { state: home.join("state"), config: home.join("config.toml") }
    }

    /// Holds only sockets.
    pub fn runtime(&self) -> PathBuf {
        self.state.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.runtime().join("socket")
    }

    pub fn lock(&self) -> PathBuf {
        self.state.join("lock")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("supervisor.log")
    }

    pub fn output(&self) -> PathBuf {
        self.state.join("output")
    }
}

/// Names this machine, for a home directory that several share.
fn machine() -> String {
    // The id is meant to stay private, so only a part of it shows.
    let id = std::fs::read_to_string("/etc/machine-id").unwrap_or_default();
    match id.get(..12) {
        Some(part) => part.to_owned(),
        None => rustix::system::uname().nodename().to_string_lossy().replace('/', "-"),
    }
}

/// Creates a directory, and any missing parents, that only this user can enter.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// The directory that a job is to run in: `asked`, or else this process's own.
pub fn working_directory(asked: Option<&Path>) -> Result<PathBuf, Failure> {
    let Some(asked) = asked else {
        return env::current_dir()
            .map_err(|error| Failure::cannot("run in the current directory", &error));
    };
    // With the dot, a file that is not a directory is refused too.
    asked
        .join(".")
        .canonicalize()
        .map_err(|error| Failure::cannot(format_args!("run in {}", asked.display()), &error))
}

/// The project that `dir` belongs to: its git root, or else `dir` itself.
pub fn project_of(dir: &Path) -> &Path {
    dir.ancestors().find(|ancestor| ancestor.join(".git").symlink_metadata().is_ok()).unwrap_or(dir)
}
