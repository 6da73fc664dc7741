//! Programs that a test needs and a machine may lack.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, thread};

use super::Home;

/// Reports that the current test cannot run here. Under `CI=true` that is a failure.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(env::var_os("CI").is_none_or(|ci| ci != "true"), "cannot run in full: {reason}");
    // Not `eprintln!`, whose output is hidden when a test passes.
    let line = format!("SKIPPED {}: {reason}\n", thread::current().name().unwrap_or("a test"));
    io::stderr().write_all(line.as_bytes()).unwrap();
}

impl Home {
    /// Puts `tool` on the home's PATH, or else reports the test as skipped:
    /// `if home.lacks("python3") { return; }`
    #[track_caller]
    #[must_use]
    pub fn lacks(&self, tool: &str) -> bool {
        let reachable = || self.bash(&format!("test -x \"$(type -P {tool})\"")).code == 0;
        if !reachable() {
            if let Some(path) = locate(tool) {
                std::os::unix::fs::symlink(path, self.bin().join(tool)).unwrap();
            }
            if !reachable() {
                skip(&format!("{tool} is not installed"));
                return true;
            }
        }
        false
    }
}

/// Where `tool` is for the person who runs the tests. A version manager's shim does not work in a
/// scrubbed environment, so interpreters are asked for their real place.
fn locate(tool: &str) -> Option<PathBuf> {
    let question = match tool {
        "python3" => "python3 -c 'import sys; print(sys.executable)'",
        "node" => "node -p process.execPath",
        _ => &format!("type -P {tool}"),
    };
    let answer = Command::new("bash").args(["-c", question]).output().unwrap();
    answer.status.success().then(|| String::from_utf8_lossy(&answer.stdout).trim_end().into())
}
