//! What a process or a directory uses.

use std::fs;
use std::path::{Path, PathBuf};

use super::Process;

impl Process {
    /// A number from `/proc/PID/status`, such as `VmHWM` (in KiB).
    pub fn statistic(&self, name: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }

    pub fn descriptors(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap().count()
    }
}

/// Everything under `dir`, at any depth. What is removed meanwhile is left out.
pub fn entries_under(dir: &Path) -> Vec<(PathBuf, fs::Metadata)> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.is_dir() {
            entries.extend(entries_under(&entry.path()));
        }
        entries.push((entry.path(), metadata));
    }
    entries
}

/// The total size of the files under `dir`.
pub fn bytes_under(dir: &Path) -> u64 {
    entries_under(dir).iter().filter(|(_, file)| file.is_file()).map(|(_, file)| file.len()).sum()
}
