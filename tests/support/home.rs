//! A test's own world: directories, environment, user and supervisor.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{lchown, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::Signal;
use tempfile::TempDir;

use super::outcome::excerpt;
use super::waiting::{PATIENCE, within};

const BINARY: &str = env!("CARGO_BIN_EXE_shx");
const NOBODY: u32 = 65534;
/// How long processes get to go, once the supervisor has been stopped.
const LINGER: Duration = Duration::from_secs(15);

pub struct Home {
    root: TempDir,
    environment: BTreeMap<String, OsString>,
    other_user: Option<u32>,
}

impl Home {
    pub fn new() -> Self {
        Self::create(&env::temp_dir(), None)
    }

    /// A home whose commands run without privileges, even when the tests run as root.
    pub fn ordinary_user() -> Self {
        Self::create(&env::temp_dir(), rustix::process::geteuid().is_root().then_some(NOBODY))
    }

    fn create(parent: &Path, other_user: Option<u32>) -> Self {
        let root = TempDir::with_prefix_in("shx-test-", parent.canonicalize().unwrap()).unwrap();
        let mut home = Self { root, environment: BTreeMap::new(), other_user };
        home.hand_over(home.root());
        for dir in ["bin", "home", "project", "shx", "tmp"] {
            home.mkdir(home.root().join(dir));
        }
        let shx = home.bin().join("shx");
        if other_user.is_some() {
            // The build directory may be closed to that user. A copy written by this process could
            // be open in another thread's fork, and so be busy when it is run.
            assert!(Command::new("install").arg(BINARY).arg(shx).status().unwrap().success());
        } else {
            symlink(BINARY, shx).unwrap();
        }
        home.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", home.bin().display()));
        home.set_env("HOME", home.user_home());
        home.set_env("SHX_HOME", home.root().join("shx"));
        home.set_env("TMPDIR", home.root().join("tmp"));
        home.set_env("LANG", "C.UTF-8");
        home
    }

    /// Sets a variable for every later command. `SHX_HOME` must stay under [`Self::root`].
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub(super) fn environment(&self) -> &BTreeMap<String, OsString> {
        &self.environment
    }

    pub(super) fn other_user(&self) -> Option<u32> {
        self.other_user
    }

    /// Holds all the other directories.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// First on PATH.
    pub fn bin(&self) -> PathBuf {
        self.root().join("bin")
    }

    /// `HOME`.
    pub fn user_home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// Where commands start. It is not a git repository.
    pub fn project(&self) -> PathBuf {
        self.root().join("project")
    }

    /// `SHX_HOME`.
    pub fn shx_home(&self) -> PathBuf {
        PathBuf::from(&self.environment["SHX_HOME"])
    }

    /// The socket, the journal, the log and the output are under this.
    pub fn state(&self) -> PathBuf {
        self.shx_home().join("state")
    }

    /// `path`, taken from the project directory unless it is absolute, as in the methods below.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project().join(path)
    }

    /// Creates a directory and its parents.
    pub fn mkdir(&self, dir: impl AsRef<Path>) -> PathBuf {
        let dir = self.path(dir);
        if !dir.exists() {
            self.mkdir(dir.parent().unwrap());
            fs::create_dir(&dir).unwrap();
            self.hand_over(&dir);
        }
        dir
    }

    /// Writes a file, creating its directory.
    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path(file);
        self.mkdir(file.parent().unwrap());
        fs::write(&file, content).unwrap();
        self.hand_over(&file);
        file
    }

    /// Writes a program. Another process does the writing, for the reason given in `create`.
    pub fn write_program(&self, file: impl AsRef<Path>, content: &str) -> PathBuf {
        let file = self.path(file);
        self.program("install", &["-D", "/dev/null"]).arg(&file).run().ok();
        self.program("tee", &[]).arg(&file).feed(content).ok();
        file
    }

    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Writes `config.toml`.
    pub fn configure(&self, toml: &str) {
        self.write(self.shx_home().join("config.toml"), toml);
    }

    /// Makes `path` belong to the user that this home's commands run as.
    pub(super) fn hand_over(&self, path: &Path) {
        lchown(path, self.other_user, self.other_user).unwrap();
    }

    /// Whether all of the home's processes go within `limit`; `each_round` gets those still there.
    fn empties(&self, limit: Duration, each_round: impl Fn(&super::Process)) -> bool {
        // One look can miss a process that is between fork and exec.
        let empty = || self.processes().iter().inspect(|process| each_round(process)).count() == 0;
        within(limit, || (empty() && empty()).then_some(())).is_some()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        let mut left = Vec::new();
        if !thread::panicking() && !self.processes().is_empty() {
            let stop = || self.call(&["daemon", "stop", "--kill"]).cwd(self.root()).run();
            let stopped = catch_unwind(AssertUnwindSafe(stop));
            if !self.empties(LINGER, |_| {}) {
                eprintln!("{stopped:?}");
                left = self.processes();
            }
        }
        self.empties(PATIENCE, |process| process.signal(Signal::KILL));
        if (thread::panicking() || !left.is_empty())
            && let Ok(log) = fs::read_to_string(self.state().join("supervisor.log"))
        {
            eprintln!("--- supervisor.log\n{}", excerpt(&log));
        }
        assert!(left.is_empty(), "processes outlived `shx daemon stop --kill`: {left:#?}");
    }
}
