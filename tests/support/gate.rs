//! Holds a job at a known point until the test lets it go on.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::sync::OnceLock;

use rustix::fs::{CWD, Mode, mkfifoat};

use super::Home;

/// A named pipe: opening it to read blocks, with no polling and no child process, until the gate is
/// released. It displays as a shell command that does so.
pub struct Gate {
    path: PathBuf,
    writer: OnceLock<File>,
}

impl Home {
    pub fn gate(&self) -> Gate {
        let path = self.root().join(format!("gate-{:x}", fastrand::u64(..)));
        mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
        self.hand_over(&path);
        Gate { path, writer: OnceLock::new() }
    }
}

impl Gate {
    /// Lets through all who wait, and all who come for as long as this value lives.
    pub fn release(&self) {
        self.writer
            .get_or_init(|| File::options().read(true).write(true).open(&self.path).unwrap());
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "true <{}", shlex::try_quote(self.path.to_str().unwrap()).unwrap())
    }
}
