//! Finding programs, and running them with their results checked.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;

/// Without the directories that are closed to this user, which every search would pay for.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let path = env::var_os("PATH").unwrap();
    env::join_paths(env::split_paths(&path).filter(|dir| dir.is_dir())).unwrap()
});

pub fn find(name: &str) -> Option<PathBuf> {
    env::split_paths(&*PATH).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// This benchmark, which is also the program that most jobs run.
pub fn this() -> PathBuf {
    env::current_exe().unwrap()
}

/// `program` is made absolute first, so that it is spawned without a search and without a fork.
pub fn command(
    program: impl AsRef<Path>,
    args: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Command {
    let name = program.as_ref().to_str().unwrap();
    let mut command = Command::new(find(name).unwrap_or_else(|| panic!("{name} is not installed")));
    command.args(args).env("PATH", &*PATH).stdin(Stdio::null());
    command
}

pub fn bash(script: &str) -> Command {
    command("bash", ["-c", script])
}

pub trait Checked {
    /// Runs to the end, which must come with `status`. Returns the time taken and stdout.
    fn ends_with(&mut self, status: i32) -> (Duration, String);

    fn timed(&mut self) -> (Duration, String) {
        self.ends_with(0)
    }

    fn text(&mut self) -> String {
        self.timed().1
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The time taken to print exactly `expected`.
    fn prints(&mut self, expected: &str) -> Duration {
        let (time, text) = self.timed();
        assert_eq!(text, expected);
        time
    }
}

impl Checked for Command {
    fn ends_with(&mut self, expected: i32) -> (Duration, String) {
        let start = Instant::now();
        let Output { status, stdout, stderr } = self.output().unwrap();
        let time = start.elapsed();
        let stderr = String::from_utf8_lossy(&stderr);
        assert_eq!(status.code(), Some(expected), "{:.400}: {stderr}", format!("{self:?}"));
        (time, String::from_utf8_lossy(&stdout).into_owned())
    }
}

/// Polls until `condition` holds.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(30), "the condition never held");
        thread::sleep(Duration::from_millis(2));
    }
}
