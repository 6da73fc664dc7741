//! What shx holds, in memory and on disk, while a job prints without restraint.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use super::figure::Figure;
use super::report::Bound::AtMost;
use super::report::Report;
use super::tool::Tool;

/// The bytes that the files under `path` take on disk.
pub fn disk_use(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| disk_use(&entry.path())).sum(),
        Err(_) => path.symlink_metadata().map_or(0, |file| file.blocks() * 512),
    }
}

/// Reports the peaks during `work` against the limits for one job.
pub fn judge(report: &mut Report, what: &str, shx: &Tool, work: impl FnOnce() + Send) {
    let (supervisor, output) = (shx.supervisor().unwrap(), shx.path("state/output"));
    let (mut memory, mut disk) = (0, 0);
    thread::scope(|scope| {
        let work = scope.spawn(work);
        while !work.is_finished() {
            thread::sleep(Duration::from_millis(20));
            memory = memory.max(supervisor.memory().unwrap());
            disk = disk.max(disk_use(&output));
        }
    });
    assert!(disk > 0, "no output reached {}", output.display());
    for (part, peak, limit) in
        [("supervisor's memory", memory, 30_000_000), ("output on disk", disk, 64 << 20)]
    {
        let limit = AtMost(Figure::bytes(limit));
        report.goal(&format!("{what}: peak of the {part}"), Figure::bytes(peak), limit);
    }
}
