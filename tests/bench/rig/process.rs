//! What a process costs, from `/proc`.

use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Process(Pid);

impl Process {
    pub fn new(id: impl ToString) -> Self {
        Self(Pid::from_raw(id.to_string().trim().parse().unwrap()).unwrap())
    }

    pub fn all() -> impl Iterator<Item = Self> {
        fs::read_dir("/proc").unwrap().filter_map(|entry| {
            Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?).map(Self)
        })
    }

    pub fn parent(self) -> Option<Pid> {
        Pid::from_raw(field(&self.read("status")?, "PPid:")? as i32)
    }

    pub fn command_line(self) -> Option<String> {
        self.read("cmdline")
    }

    /// Proportional set size in bytes: a page shared by N processes counts 1/N. `None` once ended.
    pub fn memory(self) -> Option<u64> {
        Some(field(&self.read("smaps_rollup")?, "Pss:")? * 1024)
    }

    pub fn descriptors(self) -> u64 {
        fs::read_dir(format!("/proc/{}/fd", self.0)).unwrap().count() as u64
    }

    pub fn cpu_time(self) -> Duration {
        Duration::from_nanos(self.scheduled(0))
    }

    pub fn wake_ups(self) -> u64 {
        self.scheduled(2)
    }

    pub fn signal(self, signal: Signal) {
        kill_process(self.0, signal).unwrap();
    }

    /// One column of `schedstat`, summed over the threads.
    fn scheduled(self, column: usize) -> u64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).unwrap();
        threads
            .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok())
            .map(|line| line.split_whitespace().nth(column).unwrap().parse::<u64>().unwrap())
            .sum()
    }

    fn read(self, file: &str) -> Option<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.0)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn field(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}
